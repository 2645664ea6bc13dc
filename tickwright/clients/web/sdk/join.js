// Getting a connection into a match, and the totals that outlast each connection.

import { Backoff, jitter } from "./backoff.js";
import { TickwrightError, lost, isTransient } from "./errors.js";
import { Link } from "./link.js";

/** @import { MatchJoined } from "./descriptors.js" */
/** @typedef {{url: string, ticket: string, epoch: number}} Route */

const ANY_HOST = ["0.0.0.0", "[::]"];
const MOVED_CODES = ["MATCH_NOT_FOUND", "BAD_TICKET"];
const GONE_CODES = ["NOT_IN_ROOM", "ROOM_NOT_FOUND", "NOT_FOUND"];
const ASK_EVERY_MS = 1000;

/**
 * The WebSocket address and ticket by which to join a match. Throws if the ticket has no such address.
 * @param {{urls: string[], ticket: string, epoch: number | bigint}} ticket
 * @param {string} gatewayUrl @returns {Route}
 */
export function routeOf({ urls, ticket, epoch }, gatewayUrl) {
  // After an encrypted login, a ticket never travels in the clear.
  const secure = new URL(gatewayUrl).protocol === "wss:";
  const offered = urls.find((url) => (secure ? /^wss:/ : /^wss?:/).test(url));
  if (!offered) throw lost(`the battle worker has no ${secure ? "encrypted " : ""}WebSocket`);
  const url = new URL(offered);
  if (ANY_HOST.includes(url.hostname)) url.hostname = new URL(gatewayUrl).hostname;
  return { url: url.href, ticket, epoch: Number(epoch) };
}

/** A match's measurements and totals, at zero. */
export function newStats() {
  return {
    /** How early inputs reach the server; negative is late. */
    inputMarginMs: 0,
    /** How far behind the feed `interpolated` draws, as of its last call. */
    interpolationDelayMs: 0,
    /** Times that the server disagreed with the prediction. */
    corrections: 0,
    /** Times that events were missed, because the client was too far behind. */
    eventGaps: 0,
    inputsSent: 0,
    inputsRefused: 0,
    reconnects: 0,
    bytesIn: 0,
    bytesOut: 0,
  };
}

/** Knows where a match is, and connects there. While it cannot, it asks if the match has moved. */
export class Rejoiner {
  #route;
  #ask;
  #isGatewayOpen;
  /** The worker's own ticket lasts, while the gateway's must be replaced as it ages. */
  #hasResumeTicket = false;
  /** Cuts short the attempts on the present route. @type {((error?: Error) => void) | null} */
  #interrupt = null;

  /** @param {Route} route @param {() => Promise<Route | undefined>} [ask] */
  constructor(route, ask, isGatewayOpen = () => false) {
    this.#isGatewayOpen = isGatewayOpen;
    this.#route = route;
    this.#ask = ask;
  }

  /** Take a route from the gateway, and return whether it leads to a later worker. @param {Route} route */
  offer(route) {
    if (route.epoch === this.#route.epoch && !this.#hasResumeTicket) this.#route = route;
    if (route.epoch <= this.#route.epoch) return false;
    this.#route = route;
    this.#hasResumeTicket = false;
    this.#interrupt?.();
    return true;
  }

  /** Make a `join` that is under way reject. */
  close() {
    this.#interrupt?.(lost("the match was closed"));
  }

  /**
   * Connect and join, trying again and following moves, and resolve with what `adopt` returns.
   * `adopt` is called at once, since the first state may be in the same WebSocket message.
   * @template T
   * @param {ReturnType<typeof newStats>} stats @param {object} from Where to resume.
   * @param {(link: Link, joined: MatchJoined) => T} adopt
   * @param {Error} [drop] What ended the last connection, if there was one.
   * @returns {Promise<T>}
   */
  join(stats, from, adopt, drop) {
    return new Promise((resolve, reject) => {
      let round = 0;
      /** @type {Backoff | undefined} */
      let backoff;
      // Until the gateway has said where the match is, a worker's silence is no reason to give up.
      let awaitsGateway = false;
      const stop = () => {
        round++;
        backoff?.interrupt();
        this.#interrupt = null;
        clearTimeout(asking);
      };
      /** @param {Error} error */
      const fail = (error) => {
        stop();
        reject(error);
      };
      /** @param {Error} [after] */
      const begin = async (after) => {
        const mine = ++round;
        const wanted = () => mine === round;
        /** @param {Link} link @param {MatchJoined} joined */
        const arrive = (link, joined) => {
          if (!wanted()) return link.close();
          this.#route.ticket = joined.resume_ticket;
          this.#hasResumeTicket = true;
          const adopted = adopt(link, joined);
          stop();
          resolve(adopted);
        };
        backoff?.interrupt();
        const tries = (backoff = new Backoff(wanted, { mustKeepTrying: () => awaitsGateway }));
        try {
          if (after) await tries.pauseAfterDrop(after);
          await tries.run(() => this.#attempt(stats, from, arrive));
        } catch (error) {
          if (wanted()) fail(/** @type {Error} */ (error));
        }
      };
      // A player is also pushed a ticket, but a spectator is not, and a push can be lost.
      const interrupt = (this.#interrupt = (error) => (error ? fail(error) : begin()));
      const ask = async () => {
        try {
          awaitsGateway = true;
          const route = await this.#ask?.();
          awaitsGateway = false;
          if (route && this.#interrupt === interrupt) this.offer(route);
        } catch (error) {
          awaitsGateway = isTransient(error) && this.#isGatewayOpen();
          const isGone = error instanceof TickwrightError && GONE_CODES.includes(error.code);
          if (isGone && this.#interrupt === interrupt) fail(error);
        }
        if (this.#interrupt === interrupt)
          asking = setTimeout(ask, jitter(0.75, 1.25) * ASK_EVERY_MS);
      };
      let asking = setTimeout(ask, jitter(0.2, 0.3) * ASK_EVERY_MS);
      begin(drop);
    });
  }

  /**
   * @param {ReturnType<typeof newStats>} stats @param {object} from
   * @param {(link: Link, joined: MatchJoined) => void} arrive
   */
  async #attempt(stats, from, arrive) {
    const { url, ticket } = this.#route;
    const link = await Link.open(url, stats);
    return new Promise((resolve, reject) => {
      link.onDrop = (error) => {
        // A world can outlast even the worker's ticket.
        if (error instanceof TickwrightError && error.code === "BAD_TICKET")
          this.#hasResumeTicket = false;
        // Only the gateway can say whether the match is gone for good.
        const moved =
          this.#ask && error instanceof TickwrightError && MOVED_CODES.includes(error.code);
        reject(moved ? new TickwrightError("MATCH_MOVED", error.message) : error);
      };
      link.onMessage = (type, message) => type === "MatchJoined" && resolve(arrive(link, message));
      link.send("JoinMatch", { ticket, ...from });
    });
  }
}
