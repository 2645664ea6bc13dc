// The matches that a client has open, and the gateway's part in them: tickets and stored results.

import { isTransient } from "./errors.js";
import { Rejoiner, routeOf } from "./join.js";
import { Match } from "./match.js";

/** @import { MatchResult, Ticket } from "./descriptors.js" */
/** @import { GameTypes } from "./game_types.js" */
/** @import { GatewayLink } from "./gateway_link.js" */
/** @import { MatchOptions } from "./match.js" */

/**
 * Opens matches, and passes on to each what the gateway says about it.
 * @template {GameTypes} G
 */
export class OpenMatches {
  /** The id of the match that the player has joined from their present room, or "". */
  enteredId = "";
  #link;
  #gatewayUrl;
  #returnToMatch;
  /** @type {Set<Match<G>>} */
  #matches = new Set();

  /**
   * @param {GatewayLink} link @param {string} gatewayUrl
   * @param {(matchId: string) => Promise<unknown>} returnToMatch Wakes a match and enters its room.
   */
  constructor(link, gatewayUrl, returnToMatch) {
    this.#link = link;
    this.#gatewayUrl = gatewayUrl;
    this.#returnToMatch = returnToMatch;
  }

  /** The match that the player has joined from their present room, if it is still open. */
  get entered() {
    return [...this.#matches].find(({ id, seat }) => id === this.enteredId && seat >= 0);
  }

  /**
   * Join the match that a ticket is for.
   * @param {Ticket} ticket @param {() => Promise<Ticket>} getTicket Gets another, after a drop.
   * @param {MatchOptions<G>} [options]
   */
  async open(ticket, getTicket, options) {
    const rejoiner = new Rejoiner(
      routeOf(ticket, this.#gatewayUrl),
      () => this.#findRoute(ticket, getTicket),
      () => !this.#link.failure,
    );
    const match = await Match.open(rejoiner, options);
    if (match.status !== "closed") this.#matches.add(match);
    match.on("status", (status) => status === "closed" && this.#matches.delete(match));
    if (this.#link.failure) match.close();
    return match;
  }

  /** Note that a match is the one of the player's room. @param {Match<G>} match */
  markEntered(match) {
    this.enteredId = match.id;
    match.on("status", (status) => {
      const canJoinAgain = status === "closed" && !match.result;
      if (canJoinAgain && this.enteredId === match.id) this.forgetEntered();
    });
  }

  /** Let `Client.match` join the room's present match again. */
  forgetEntered() {
    this.enteredId = "";
  }

  /** Pass a ticket from the gateway to its match, which may have moved. @param {Ticket} ticket */
  receiveTicket(ticket) {
    for (const match of this.#matches)
      if (match.id === ticket.match_id) match.follow(routeOf(ticket, this.#gatewayUrl));
  }

  /** Pass a result that the gateway has stored to its match. @param {MatchResult} result */
  receiveResult(result) {
    for (const match of this.#matches) if (match.id === result.match_id) match.settle(result);
  }

  /** Close the match with this id, if it is open. @param {string | undefined} matchId */
  close(matchId) {
    for (const match of this.#matches) if (match.id === matchId) match.close();
  }

  /** Close every open match. */
  closeAll() {
    for (const match of this.#matches) match.close();
  }

  /**
   * Ask the gateway where a match is now. There is no route if the room has gone on to another.
   * @param {Ticket} first @param {() => Promise<Ticket>} getTicket
   */
  async #findRoute(first, getTicket) {
    const ticket = await getTicket().catch(async (error) => {
      if (error.code !== "NOT_IN_ROOM" || !first.keeps_seat) throw error;
      // During a long drop the match may have gone to sleep, and its room with it.
      await this.#returnToMatch(first.match_id).catch((refusal) => {
        throw isTransient(refusal) ? refusal : error;
      });
      return getTicket();
    });
    return ticket.match_id === first.match_id ? routeOf(ticket, this.#gatewayUrl) : undefined;
  }
}
