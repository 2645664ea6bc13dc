// The connection to a match's worker, across drops and moves.

/** @import { MatchJoined, Viewport } from "./descriptors.js" */
/** @import { Rejoiner, Route, newStats } from "./join.js" */
/** @import { Link } from "./link.js" */

const VIEWPORT_EVERY_MS = 100;

/** Holds whichever `Link` a match has now. What is sent while it has none is dropped. */
export class MatchLink {
  /** The epoch of the worker that sent the newest state, which is the one to resume from. */
  #stateEpoch;
  #rejoiner;
  #stats;
  /** @type {Link | null} */
  #link = null;
  /** @type {Viewport | null} */
  #viewport = null;
  #viewportTimer = 0;

  /** @param {Rejoiner} rejoiner @param {MatchJoined} joined @param {ReturnType<typeof newStats>} stats */
  constructor(rejoiner, joined, stats) {
    this.#rejoiner = rejoiner;
    this.#stats = stats;
    this.#stateEpoch = Number(joined.epoch);
  }

  /** Whether the match has a link now. */
  get isConnected() {
    return this.#link !== null;
  }

  /** The present link's round trip, or 0 if there is no link. */
  get roundTripMs() {
    return this.#link?.roundTripMs ?? 0;
  }

  /** Use a link that has just joined the match. @param {Link} link */
  adopt(link) {
    this.#link = link;
  }

  /**
   * Note that a worker has sent a state. Joining a worker does not count, because until its first
   * state the client has only what the last worker sent.
   * @param {number} epoch
   */
  noteState(epoch) {
    this.#stateEpoch = epoch;
  }

  /**
   * Send a message on the present link.
   * @param {string} type @param {Record<string, any>} [message]
   */
  send(type, message) {
    this.#link?.send(type, message);
  }

  /** Send a tick's input, as `Link.stream` does. @param {string} type @param {Record<string, any>} message */
  stream(type, message) {
    this.#link?.stream(type, message);
  }

  /** Send a viewport soon, merging calls that come close together. @param {Viewport} viewport */
  setViewport(viewport) {
    this.#viewport = viewport;
    this.#viewportTimer ||= setTimeout(() => {
      this.#viewportTimer = 0;
      this.sendViewport();
    }, VIEWPORT_EVERY_MS);
  }

  /** Send the newest viewport now, if one has been set. */
  sendViewport() {
    if (this.#viewport) this.send("Viewport", this.#viewport);
  }

  /** Take a route from the gateway, and return whether it leads to a later worker. @param {Route} route */
  offer(route) {
    return this.#rejoiner.offer(route);
  }

  /**
   * Join the match again, as `Rejoiner.join` does.
   * @param {object | null} progress The fields of JoinMatch that say what the client has, if anything.
   * @param {(link: Link, joined: MatchJoined) => void} adopt @param {Error} [drop]
   */
  async rejoin(progress, adopt, drop) {
    const from = progress ? { epoch: this.#stateEpoch, ...progress } : {};
    await this.#rejoiner.join(this.#stats, from, adopt, drop);
    this.#stats.reconnects++;
  }

  /** Close the present link, if there is one. */
  disconnect() {
    this.#link?.close();
    this.#link = null;
  }

  /** Make a `rejoin` that is under way reject. */
  stopRejoining() {
    this.#rejoiner.close();
  }
}
