// `client.wallet` and `client.leaderboards`. A player can only read them. Every amount and score is
// within Number.MAX_SAFE_INTEGER, so it arrives as an exact number and never as a bigint.

/** @import { LeaderboardInfo, LeaderboardPage, Ledger } from "./descriptors.js" */
/** @import { GatewayLink } from "./gateway_link.js" */

/** Your own wallet. */
export class Wallet {
  #link;

  /** @param {GatewayLink} link */
  constructor(link) {
    this.#link = link;
  }

  /**
   * Your balances by currency. One that you have never had is left out.
   * @returns {Promise<Record<string, number>>}
   */
  async balances() {
    return (await this.#link.request("GetWallet")).balances;
  }

  /**
   * Your changes, newest first: 20, or up to 100. `after` is an earlier page's `next`.
   * @param {{after?: string, limit?: number}} [options]
   * @returns {Promise<Ledger>}
   */
  ledger({ after, limit } = {}) {
    return this.#link.request("GetLedger", { after, limit });
  }
}

/** The server's leaderboards. A page has 20 entries, or a `limit` of up to 100. */
export class Leaderboards {
  #link;
  #ownId;

  /** @param {GatewayLink} link @param {() => string} ownId */
  constructor(link, ownId) {
    this.#link = link;
    this.#ownId = ownId;
  }

  /** Every board, in order of name. @returns {Promise<LeaderboardInfo[]>} */
  async list() {
    return (await this.#link.request("ListLeaderboards")).leaderboards;
  }

  /**
   * The best entries, or those that follow an earlier page's `next`.
   * @param {string} name @param {{limit?: number, after?: string, periodsAgo?: number}} [options]
   * @returns {Promise<LeaderboardPage>}
   */
  top(name, { limit, after, periodsAgo } = {}) {
    return this.#link.request("GetLeaderboard", { name, limit, after, periods_ago: periodsAgo });
  }

  /**
   * Your entry, or another player's, among its neighbours. With no entry, the page is empty.
   * @param {string} name @param {{userId?: string, limit?: number, periodsAgo?: number}} [options]
   * @returns {Promise<LeaderboardPage>}
   */
  around(name, { userId, limit, periodsAgo } = {}) {
    const around = userId || this.#ownId();
    return this.#link.request("GetLeaderboard", { name, around, limit, periods_ago: periodsAgo });
  }
}
