// Keeps a player's room up to date from what the gateway pushes.

import { Backoff } from "./backoff.js";
import { Emitter } from "./emitter.js";
import { TickwrightError } from "./errors.js";
import { changedRoom } from "./room_changes.js";

/** @import { RoomChange, RoomState } from "./descriptors.js" */
/** @import { GatewayLink } from "./gateway_link.js" */
/**
 * @typedef {object} RoomTrackerEvents
 * @property {[RoomState]} changed
 * @property {[reason: string]} left
 */

/**
 * Applies each change to the room, and fetches the whole room again after missing one.
 * @extends {Emitter<RoomTrackerEvents>}
 */
export class RoomTracker extends Emitter {
  /** Why the player is out of their last room, until they have another. @type {TickwrightError | null} */
  departure = null;
  #link;
  /** @type {RoomState | null} */
  #room = null;
  #hasMissedChange = false;
  #isFetching = false;

  /** @param {GatewayLink} link */
  constructor(link) {
    super();
    this.#link = link;
  }

  /** Forget why the player left their last room, so that it is not blamed for a later failure. */
  forgetDeparture() {
    this.departure = null;
  }

  /** Take the whole room, from a login or a push. @param {RoomState} room */
  receiveRoom(room) {
    this.#hasMissedChange = false;
    this.#setRoom(room);
  }

  /**
   * Apply a change to the room. If an earlier change was missed, fetch the whole room instead.
   * @param {RoomChange} change
   */
  receiveChange(change) {
    const room = this.#room && changedRoom(this.#room, change);
    if (room) return this.#setRoom(room);
    this.#hasMissedChange = true;
    // If that fails, the next change leads back here.
    if (!this.#isFetching) this.#fetchRoom().catch(() => {});
  }

  /** The server says that the player has no room. @param {string} reason */
  receiveNoRoom(reason, code = "UNSPECIFIED") {
    this.#hasMissedChange = false;
    if (!this.#room) return;
    this.departure = new TickwrightError(code === "UNSPECIFIED" ? "NOT_IN_ROOM" : code, reason);
    this.#room = null;
    this.emit("left", reason);
  }

  /** @param {RoomState} room */
  #setRoom(room) {
    this.#room = room;
    this.departure = null;
    this.emit("changed", room);
  }

  /** Have the whole room pushed again. */
  async #fetchRoom() {
    const ask = async () => {
      await this.#link.ready(); // Logging in again brings the room too.
      if (this.#hasMissedChange) await this.#link.request("GetRoom");
    };
    this.#isFetching = true;
    try {
      while (this.#hasMissedChange) await new Backoff(() => !this.#link.failure).run(ask);
    } finally {
      this.#isFetching = false;
    }
  }
}
