// Getting a connection into a match, and the totals that outlast each connection.

import { Link } from "./link.js";

/** @import { MatchJoined } from "./descriptors.js" */

export function newStats() {
  return {
    /** How early inputs reach the server; negative is late. */
    inputMarginMs: 0,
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

/**
 * `adopt` is called at once, since the first state may be in the same WebSocket message.
 * @template T
 * @param {string} url @param {ReturnType<typeof newStats>} stats @param {object} request
 * @param {(link: Link, joined: MatchJoined) => T} adopt
 * @returns {Promise<T>}
 */
export async function join(url, stats, request, adopt) {
  const link = await Link.open(url, stats);
  return new Promise((resolve, reject) => {
    link.onDrop = reject;
    link.onMessage = (type, message) => type === "MatchJoined" && resolve(adopt(link, message));
    link.send("JoinMatch", request);
  });
}
