import { TickwrightError } from "./errors.js";

/** @import { ColumnSchema } from "./descriptors.js" */
/** @typedef {{sequence: number, tick: number, values: number[], view_tick: number}} Stamped */

const MAX_QUEUED_COMMANDS = 64;
// Fewer than the server's burst allowance, so that a stall never ends in a refusal.
const MAX_UNACKNOWLEDGED = 100;

/** A player's inputs, from when they are set until the server says that they have applied. */
export class Outbox {
  sequence = 0;
  /** @type {Stamped[]} */
  unacknowledged = [];
  #fields;
  #held;
  #heldOnServer;
  #heldAsSent;
  /** @type {number[][]} */
  #commands = [];
  /** @type {number[][]} */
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

  get full() {
    return this.unacknowledged.length >= MAX_UNACKNOWLEDGED;
  }

  /** Whether the next input would change anything. */
  get hasChange() {
    const isQueued = this.#retries.length > 0 || this.#commands.length > 0;
    return isQueued || String(this.#held) !== String(this.#heldAsSent);
  }

  /** @param {Record<string, unknown>} changes */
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
    if (this.#hasCommand(values)) {
      if (this.#commands.length >= MAX_QUEUED_COMMANDS) {
        const why = `${MAX_QUEUED_COMMANDS} commands are already waiting to be sent`;
        throw new TickwrightError("RATE_LIMITED", why);
      }
      this.#commands.push(values);
    }
    this.#held = this.#withoutCommand(values);
  }

  /** @param {number} tick @param {number} viewTick */
  stamp(tick, viewTick) {
    const values = this.#retries.shift() ?? this.#commands.shift() ?? this.#held;
    const stamped = { sequence: ++this.sequence, tick, values, view_tick: viewTick };
    this.unacknowledged.push(stamped);
    this.#heldAsSent = this.#withoutCommand(values);
    return stamped;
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
    this.#held = this.#withoutCommand(carried(this.#held));
    this.#heldAsSent = this.#withoutCommand(carried(this.#heldAsSent));
    this.#heldOnServer = this.#withoutCommand(carried(this.#heldOnServer));
    this.#commands = this.#commands.map(carried);
    this.#retries = this.#retries.map(carried);
    for (const input of this.unacknowledged) input.values = carried(input.values);
  }

  reconnected() {
    this.#again = "";
    // The server lets go of held inputs when their player drops.
    if (this.#held.some(Boolean)) this.#heldAsSent = [];
  }

  /** @param {Stamped} input @returns {[type: string, message: object]} */
  messageFor(input) {
    const { sequence, tick, values, view_tick: viewTick } = input;
    const again = this.#again === String([sequence, tick, viewTick, values]);
    this.#again = String([sequence + 1, tick + 1, viewTick && viewTick + 1, values]);
    return again ? ["InputAgain", {}] : ["Input", input];
  }

  /** @param {number} sequence */
  acknowledge(sequence) {
    while (this.unacknowledged[0]?.sequence <= sequence) {
      this.#heldOnServer = this.#withoutCommand(this.unacknowledged.splice(0, 1)[0].values);
    }
  }

  /** Ranges are checked here first, so it was a matter of timing: a command goes again. @param {number} sequence */
  refused(sequence) {
    const place = this.unacknowledged.findIndex((each) => each.sequence === sequence);
    if (place < 0) return;
    const [{ values }] = this.unacknowledged.splice(place, 1);
    if (this.#hasCommand(values)) this.#retries.push(values);
  }

  /**
   * The input for each tick from `first` to `last`, as the server is expected to apply it: those
   * due together merge, the last one winning, except that each command gets a tick to itself.
   * @param {number} first @param {number} last
   * @returns {Generator<[tick: number, input: Record<string, number>]>}
   */
  *plan(first, last) {
    let [values, next] = [this.#heldOnServer, 0];
    for (let tick = first; tick <= last; tick++) {
      values = this.#withoutCommand(values);
      while (this.unacknowledged[next]?.tick <= tick && !this.#hasCommand(values)) {
        values = this.unacknowledged[next++].values;
      }
      yield [
        tick,
        Object.fromEntries(this.#fields.map(({ name }, place) => [name, values[place]])),
      ];
    }
  }

  /** @param {number[]} values */
  #hasCommand(values) {
    return this.#fields.some((field, place) => field.once && values[place] !== 0);
  }

  /** @param {number[]} values */
  #withoutCommand(values) {
    return values.map((value, place) => (this.#fields[place].once ? 0 : value));
  }
}
