// Named events, and waiting on them.

/** Calls handlers by the name of an event. @template {Record<string, any[]>} Events */
export class Emitter {
  /** @type {Map<keyof Events, Set<Function>>} */
  #handlers = new Map();

  /**
   * Call `handler` at each event of this name. Returns a function that stops the calls.
   * @template {keyof Events} Name
   * @param {Name} name @param {(...values: Events[Name]) => void} handler
   */
  on(name, handler) {
    const handlers = this.#handlers.get(name) ?? new Set();
    this.#handlers.set(name, handlers.add(handler));
    return () => void handlers.delete(handler);
  }

  /**
   * Call an event's handlers. What one of them throws is reported, and stops no other.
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

/**
 * Resolves with the first truthy value that `find` returns, or rejects with what it throws. It is
 * called at once, and then at each of the named events.
 * @template {Record<string, any[]>} Events
 * @template T
 * @param {Emitter<Events>} emitter @param {(keyof Events)[]} names
 * @param {() => T | null | false} find @returns {Promise<T>}
 */
export function until(emitter, names, find) {
  return new Promise((resolve, reject) => {
    const check = () => {
      try {
        const found = find();
        if (!found) return;
        resolve(found);
      } catch (error) {
        reject(error);
      }
      for (const stop of stops) stop();
    };
    const stops = names.map((name) => emitter.on(name, check));
    check();
  });
}
