// Slows the page's connections on purpose, so that a developer can feel a game under lag.

import { toast } from "./dom.js";

const MAX_LATENCY_MS = 2000;

/**
 * Add a round trip to every WebSocket that the page opens from now on.
 * @param {string | null} given Milliseconds, as the page's address has them.
 * @returns {number} The milliseconds added: 0 if none were given, or they are out of range.
 */
export function addLatency(given) {
  const roundTripMs = Number(given);
  if (!(roundTripMs >= 0 && roundTripMs <= MAX_LATENCY_MS)) {
    toast(`latency must be a number from 0 to ${MAX_LATENCY_MS}`);
    return 0;
  }
  if (roundTripMs) globalThis.WebSocket = delayedSocket(roundTripMs / 2);
  return roundTripMs;
}

/**
 * A WebSocket class that holds back what passes each way. Timers of one length keep their order.
 * @param {number} delayMs
 */
function delayedSocket(delayMs) {
  return class extends WebSocket {
    /** @param {string | URL} url @param {string | string[]} [protocols] */
    constructor(url, protocols) {
      super(url, protocols);
      this.addEventListener("message", (event) =>
        this.#holdBack(event, new MessageEvent("message", { data: event.data })),
      );
      this.addEventListener("close", (event) =>
        this.#holdBack(event, new CloseEvent("close", event)),
      );
    }

    /** Hide the browser's own event, and send its copy later. @param {Event} event @param {Event} copy */
    #holdBack(event, copy) {
      if (!event.isTrusted) return;
      event.stopImmediatePropagation();
      setTimeout(() => this.dispatchEvent(copy), delayMs);
    }

    /** @override @param {Parameters<WebSocket["send"]>[0]} data */
    send(data) {
      setTimeout(() => {
        if (this.readyState === WebSocket.OPEN) super.send(data);
      }, delayMs);
    }

    /** @override @param {number} [code] @param {string} [reason] */
    close(code, reason) {
      setTimeout(() => super.close(code, reason), delayMs);
    }
  };
}
