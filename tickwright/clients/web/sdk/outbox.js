// A player's inputs on their way to the server.

import { TickwrightError } from "./errors.js";

/** @import { ColumnSchema } from "./descriptors.js" */
/** @typedef {{sequence: number, tick: number, values: number[], view_tick: number}} TimedInput */

const MAX_QUEUED_ONCE_INPUTS = 64;
// Fewer than the server's burst allowance, so that a stall never ends in a refusal.
const MAX_UNACKNOWLEDGED = 100;

/** A player's inputs, from when they are set until the server says that they have applied. */
export class Outbox {
  sequence = 0;
  /** @type {TimedInput[]} */
  unacknowledged = [];
  #fields;
  /** The held fields: as last set, as the server last applied them, and as last sent. */
  #held;
  #heldOnServer;
  #heldAsSent;
  /** Inputs that set a `once` field, each of which gets a tick to itself. @type {number[][]} */
  #onceInputs = [];
  /** Such inputs that the server refused, to send again. @type {number[][]} */
  #retries = [];
  /** What InputAgain would stand for. */
  #again = "";
  /** By name, the fields as they were before an upgrade. @type {Map<string, ColumnSchema>} */
  #formerFields = new Map();

  /** @param {ColumnSchema[]} fields */
  constructor(fields) {
    this.#fields = fields;
    this.#held = this.#heldOnServer = this.#heldAsSent = fields.map(() => 0);
  }

  /** Whether so many inputs are unacknowledged that no more should be sent. */
  get full() {
    return this.unacknowledged.length >= MAX_UNACKNOWLEDGED;
  }

  /** Whether the next input would change anything. */
  get hasChange() {
    const isQueued = this.#retries.length > 0 || this.#onceInputs.length > 0;
    return isQueued || String(this.#held) !== String(this.#heldAsSent);
  }

  /** Change fields of the next input. Throws a RangeError for a bad name or value. @param {Record<string, unknown>} changes */
  set(changes) {
    const names = this.#fields.map((field) => field.name);
    const unknown = Object.keys(changes).find(
      (name) => !names.includes(name) && !this.#formerFields.has(name),
    );
    if (unknown) throw new RangeError(`there is no input ${unknown}, only ${names.join(", ")}`);
    const values = this.#fields.map(({ name, low, high }, place) => {
      // Every object inherits some names, such as `constructor`.
      const isLeftOut = name in Object.prototype && !Object.hasOwn(changes, name);
      const value = Number(isLeftOut ? this.#held[place] : (changes[name] ?? this.#held[place]));
      if (Number.isInteger(value) && low <= value && value <= high) return value;
      // Code that was written for earlier rules may set fields that have gone or narrowed.
      const former = this.#formerFields.get(name);
      if (former && Number.isInteger(value) && former.low <= value && value <= former.high)
        return 0;
      throw new RangeError(`input ${name} must be an integer from ${low} to ${high}, not ${value}`);
    });
    if (this.#setsOnceField(values)) {
      if (this.#onceInputs.length >= MAX_QUEUED_ONCE_INPUTS) {
        const why = `${MAX_QUEUED_ONCE_INPUTS} inputs with once fields are already waiting`;
        throw new TickwrightError("RATE_LIMITED", why);
      }
      this.#onceInputs.push(values);
    }
    this.#held = this.#heldPartOf(values);
  }

  /** Number the next input for a tick, and keep it until it is acknowledged. @param {number} tick @param {number} viewTick */
  takeInput(tick, viewTick) {
    const values = this.#retries.shift() ?? this.#onceInputs.shift() ?? this.#held;
    const input = { sequence: ++this.sequence, tick, values, view_tick: viewTick };
    this.unacknowledged.push(input);
    this.#heldAsSent = this.#heldPartOf(values);
    return input;
  }

  /** Match every input to new fields, by name. A value that does not fit is at rest. @param {ColumnSchema[]} fields */
  followUpgrade(fields) {
    const former = this.#fields;
    for (const field of former) this.#formerFields.set(field.name, field);
    this.#fields = fields;
    /** @param {number[]} values */
    const carried = (values) =>
      fields.map(({ name, low, high }) => {
        const value = values[former.findIndex((field) => field.name === name)] ?? 0;
        return low <= value && value <= high ? value : 0;
      });
    this.#held = this.#heldPartOf(carried(this.#held));
    this.#heldAsSent = this.#heldPartOf(carried(this.#heldAsSent));
    this.#heldOnServer = this.#heldPartOf(carried(this.#heldOnServer));
    this.#onceInputs = this.#onceInputs.map(carried);
    this.#retries = this.#retries.map(carried);
    for (const input of this.unacknowledged) input.values = carried(input.values);
  }

  /** A new connection is up. @param {number} lastInput The last sequence that the server has. */
  reconnected(lastInput = 0) {
    this.sequence = Math.max(this.sequence, lastInput);
    this.#again = "";
    // The server lets go of held inputs when their player drops.
    if (this.#held.some(Boolean)) this.#heldAsSent = [];
  }

  /** The message for an input, which is InputAgain if it only repeats the last. @param {TimedInput} input @returns {[type: string, message: object]} */
  messageFor(input) {
    const { sequence, tick, values, view_tick: viewTick } = input;
    const again = this.#again === String([sequence, tick, viewTick, values]);
    this.#again = String([sequence + 1, tick + 1, viewTick && viewTick + 1, values]);
    return again ? ["InputAgain", {}] : ["Input", input];
  }

  /**
   * Forget the inputs up to this sequence, which the server has applied.
   * @param {number} sequence
   */
  acknowledge(sequence) {
    while (this.unacknowledged[0]?.sequence <= sequence) {
      this.#heldOnServer = this.#heldPartOf(this.unacknowledged.splice(0, 1)[0].values);
    }
  }

  /**
   * Drop an input that the server refused. Ranges are checked here first, so the cause was timing,
   * and one that sets a `once` field is sent again.
   * @param {number} sequence
   */
  refused(sequence) {
    const place = this.unacknowledged.findIndex((each) => each.sequence === sequence);
    if (place < 0) return;
    const [{ values }] = this.unacknowledged.splice(place, 1);
    if (this.#setsOnceField(values)) this.#retries.push(values);
  }

  /**
   * The input for each tick from `first` to `last`, as the server is expected to apply it: those
   * due together merge, the last one winning, except that a `once` field gets its own tick.
   * @param {number} first @param {number} last
   * @returns {Generator<[tick: number, input: Record<string, number>]>}
   */
  *plan(first, last) {
    let values = this.#heldOnServer;
    let next = 0;
    for (let tick = first; tick <= last; tick++) {
      values = this.#heldPartOf(values);
      while (this.unacknowledged[next]?.tick <= tick && !this.#setsOnceField(values)) {
        values = this.unacknowledged[next++].values;
      }
      yield [
        tick,
        Object.fromEntries(this.#fields.map(({ name }, place) => [name, values[place]])),
      ];
    }
  }

  /** @param {number[]} values */
  #setsOnceField(values) {
    return this.#fields.some((field, place) => field.once && values[place] !== 0);
  }

  /** @param {number[]} values */
  #heldPartOf(values) {
    return values.map((value, place) => (this.#fields[place].once ? 0 : value));
  }
}
