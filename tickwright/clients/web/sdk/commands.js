// A player's typed commands, from when they are made until their promises are settled.

import { carriedValues, cellsFrom } from "./cells.js";
import { TickwrightError, lost } from "./errors.js";

/** @import { CommandReply, SendCommand, TableSchema } from "./descriptors.js" */
/**
 * @typedef {object} Pending
 * @property {number} type
 * @property {(number | bigint)[]} values
 * @property {(tick: number) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {CommandReply} [reply] It is held until its tick is shown.
 * @property {Error} [unfit] Why it does not fit the rules that the match has been upgraded to.
 */

const MAX_UNANSWERED = 32;
const NO_TYPE = 2 ** 32 - 1;

/** Numbers commands, sends each again until it has a reply, and settles its promise. */
export class CommandOutbox {
  #schemas;
  #sequence = 0;
  /** The highest sequence sent on the present connection, and on any. */
  #sentThrough = 0;
  #everSentThrough = 0;
  /**
   * The commands whose promises are unsettled, by sequence and oldest first.
   * @type {Map<number, Pending>}
   */
  #pending = new Map();

  /** @param {TableSchema[]} schemas */
  constructor(schemas) {
    this.#schemas = schemas;
  }

  /** The lowest sequence that has no reply, or 0 if all have one. */
  get oldestUnanswered() {
    return this.#unanswered()[0]?.[0] ?? 0;
  }

  /** Whether a command may have reached the server, and has no reply. */
  get isInDoubt() {
    return 0 < this.oldestUnanswered && this.oldestUnanswered <= this.#everSentThrough;
  }

  /**
   * Number a command. Throws if it does not fit the game, or if too many have no reply.
   * @param {string} name @param {Record<string, unknown>} fields @returns {Promise<number>}
   */
  add(name, fields) {
    const type = this.#typeOf(name);
    if (typeof fields !== "object" || fields === null) {
      throw new TickwrightError("INVALID_ARGUMENT", `the fields of ${name} must be an object`);
    }
    const values = cellsFrom(this.#schemas[type], fields);
    if (this.#unanswered().length >= MAX_UNANSWERED) {
      const why = `${MAX_UNANSWERED} commands are already waiting for their replies`;
      throw new TickwrightError("RATE_LIMITED", why);
    }
    return new Promise((resolve, reject) =>
      this.#pending.set(++this.#sequence, { type, values, resolve, reject }),
    );
  }

  /**
   * Match the commands that have no reply to new rules, by name. One that no longer fits may have
   * applied before the upgrade, so it is still sent, with a type that no game has. The server then
   * gives its earlier reply, or refuses it.
   * @param {TableSchema[]} schemas
   */
  followUpgrade(schemas) {
    const earlier = this.#schemas;
    this.#schemas = schemas;
    for (const [, pending] of this.#unanswered().filter(([, { unfit }]) => !unfit)) {
      const old = earlier[pending.type];
      try {
        const type = this.#typeOf(old.name);
        const values = cellsFrom(schemas[type], carriedValues(old, pending.values, schemas[type]));
        Object.assign(pending, { type, values });
      } catch (unfit) {
        Object.assign(pending, { type: NO_TYPE, values: [], unfit });
      }
    }
  }

  /** A connection is up, on which every command that has no reply must go again. @param {number} lastCommand */
  reconnected(lastCommand) {
    this.#sequence = Math.max(this.#sequence, lastCommand);
    this.#sentThrough = 0;
  }

  /** The commands to send on the present connection, in order. @returns {SendCommand[]} */
  takeUnsent() {
    const oldest = this.oldestUnanswered;
    const unsent = this.#unanswered().filter(([sequence]) => sequence > this.#sentThrough);
    this.#sentThrough = unsent.at(-1)?.[0] ?? this.#sentThrough;
    this.#everSentThrough = Math.max(this.#everSentThrough, this.#sentThrough);
    return unsent.map(([sequence, { type, values }]) => ({
      sequence,
      type,
      values,
      oldest_unanswered: oldest,
    }));
  }

  /** Keep a reply until its tick is shown. A repeat, or one for an earlier client, is ignored. @param {CommandReply} reply */
  receive(reply) {
    const pending = this.#pending.get(reply.sequence);
    if (pending) pending.reply ??= reply;
    this.settleThrough(0);
  }

  /** The match's view shows this tick, so settle the replies up to it. @param {number} tick */
  settleThrough(tick) {
    for (const [sequence, { reply, resolve, reject, unfit }] of this.#pending) {
      if (!reply || reply.tick > tick) continue;
      this.#pending.delete(sequence);
      if (reply.code === "UNSPECIFIED") resolve(reply.tick);
      else reject(unfit && !reply.tick ? unfit : errorOf(reply));
    }
  }

  /**
   * Settle every promise. A worker sends all its replies before it sends the result.
   * @param {{hasResult: boolean, hasAllReplies: boolean}} ending
   */
  close({ hasResult, hasAllReplies }) {
    this.settleThrough(Infinity);
    for (const [sequence, { reject }] of this.#pending) {
      const isInDoubt = sequence <= this.#everSentThrough && !hasAllReplies;
      if (isInDoubt)
        reject(lost("the match closed with no reply, so the command may have applied"));
      else reject(tooLate(hasResult));
    }
    this.#pending.clear();
  }

  /** @param {string} name */
  #typeOf(name) {
    const names = this.#schemas.map((schema) => schema.name);
    if (names.includes(name)) return names.indexOf(name);
    const why = `there is no command ${name}; the game has ${names.join(", ") || "none"}`;
    throw new TickwrightError("INVALID_ARGUMENT", why);
  }

  #unanswered() {
    return [...this.#pending].filter(([, { reply }]) => !reply);
  }
}

/** The error for a command that did not apply, because its match is closed. @param {boolean} hasResult */
export const tooLate = (hasResult) =>
  hasResult
    ? new TickwrightError("MATCH_ENDED", "the match ended before the command")
    : lost("the match closed before the command was sent");

/** @param {CommandReply} reply */
function errorOf({ code, message, reason, field, tick }) {
  return Object.assign(new TickwrightError(code, message), { reason, field, tick });
}
