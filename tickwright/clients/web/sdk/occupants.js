// Who has had each seat of a match, and since when.

/** @import { MatchJoined, Occupant } from "./descriptors.js" */

const MAX_OCCUPANTS_A_SEAT = 4096;

/** The history of a match's seats. In a drop-in world, a seat passes from player to player. */
export class Occupants {
  /** Each seat's occupants, oldest first. @type {Map<number, Occupant[]>} */
  #bySeat = new Map();

  /** Add the history that comes with a new connection. @param {MatchJoined} joined */
  addAll({ occupants, members }) {
    // An older server says only who sits where now.
    const fromTheStart = members.map((member) => ({ since_tick: 0, member }));
    for (const each of occupants.length ? occupants : fromTheStart) this.add(each);
  }

  /**
   * Add an occupant, in place of any from its tick on, since a reconnection repeats those.
   * @param {Occupant} occupant
   */
  add(occupant) {
    const seat = occupant.member?.seat ?? 0;
    const known = this.#bySeat.get(seat) ?? [];
    const earlier = known.filter((each) => each.since_tick < occupant.since_tick);
    this.#bySeat.set(seat, [...earlier, occupant].slice(-MAX_OCCUPANTS_A_SEAT));
  }

  /** Who had a seat at a tick, or had last had it. @param {number} seat @param {number} tick */
  memberAt(seat, tick) {
    return this.#bySeat.get(seat)?.findLast((each) => each.since_tick <= tick)?.member;
  }
}
