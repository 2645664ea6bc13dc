/** @template {Record<string, any[]>} Events */
export class Emitter {
  /** @type {Map<keyof Events, Set<Function>>} */
  #handlers = new Map();

  /**
   * Returns a function that stops the calls.
   * @template {keyof Events} Name
   * @param {Name} name @param {(...values: Events[Name]) => void} handler
   */
  on(name, handler) {
    const handlers = this.#handlers.get(name) ?? new Set();
    this.#handlers.set(name, handlers.add(handler));
    return () => void handlers.delete(handler);
  }

  /**
   * @protected
   * @template {keyof Events} Name
   * @param {Name} name @param {Events[Name]} values
   */
  emit(name, ...values) {
    for (const handler of [...(this.#handlers.get(name) ?? [])]) {
      try {
        handler(...values);
      } catch (error) {
        // A fault in the caller's code must not close the connection.
        reportError(error);
      }
    }
  }
}
