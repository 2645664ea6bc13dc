// The timer that runs a player's ticks.

/** Calls a function at the earliest time that has been asked for since it last fired. */
export class TickTimer {
  #onDue;
  #timeout = 0;
  #dueAt = Infinity;

  /** @param {() => void} onDue */
  constructor(onDue) {
    this.#onDue = onDue;
  }

  /** Fire no later than a time on the clock of `performance.now`. @param {number} dueAt */
  fireBy(dueAt) {
    if (dueAt >= this.#dueAt) return;
    clearTimeout(this.#timeout);
    this.#dueAt = dueAt;
    const fire = () => {
      this.#dueAt = Infinity;
      this.#onDue();
    };
    this.#timeout = setTimeout(fire, Math.ceil(dueAt - performance.now()));
  }

  /** Do not fire until `fireBy` is called again. */
  cancel() {
    clearTimeout(this.#timeout);
    this.#dueAt = Infinity;
  }
}
