// One WebSocket: version agreement, heartbeats and the round trip.

import { TickwrightError, lost, refusalOf } from "./errors.js";
import { FrameDecoder, PROTOCOL_VERSION, encodeFrame } from "./frames.js";

const BEAT_MS = 1000;
// After the first few, since a ping costs the server as much as several inputs.
const BEATS_A_PING = 3;
const STREAMING_MS = 250;
const SILENT_BEATS = 6;

/** A WebSocket that carries frames. It drops if the server is silent for about six seconds. */
export class Link {
  roundTripMs = 0;
  /** What the server has said of coming back after a drop, which matters only if encrypted. */
  welcome = { handshake_wait_ms: 0, longest_backoff_ms: 0 };
  /**
   * Called with each message from the server, other than a Pong.
   * @type {(type: string, message: any) => void}
   */
  onMessage = () => {};
  /** Called once, unless this side closed on purpose. @type {(error: Error) => void} */
  onDrop = () => {};
  #socket;
  #traffic;
  #decoder = new FrameDecoder();
  #askedAt = 0;
  #silentBeats = 0;
  #answers = 0;
  #beatsAPing = BEATS_A_PING;
  #pingTimer = 0;
  #pingDue = false;
  #streamedAt = -Infinity;
  #watchdog;
  #closed = false;

  /**
   * Connect, and resolve once the server has sent its Welcome.
   * @param {string} url
   * @param {{bytesIn: number, bytesOut: number}} [traffic] Totals to add to.
   * @returns {Promise<Link>}
   */
  static open(url, traffic = { bytesIn: 0, bytesOut: 0 }) {
    return new Promise((resolve, reject) => {
      const link = new Link(url, traffic);
      link.onMessage = (type) => type === "Welcome" && resolve(link);
      link.onDrop = (error) => {
        const unreachable = error instanceof TickwrightError && error.code === "DISCONNECTED";
        reject(unreachable ? lost(`cannot connect to ${url}`) : error);
      };
    });
  }

  /** @private @param {string} url @param {{bytesIn: number, bytesOut: number}} traffic */
  constructor(url, traffic) {
    this.#traffic = traffic;
    const socket = (this.#socket = new WebSocket(url));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#askedAt = performance.now();
      this.send("Hello", { min_version: PROTOCOL_VERSION, max_version: PROTOCOL_VERSION });
    };
    socket.onmessage = ({ data }) => this.#receive(new Uint8Array(data));
    socket.onclose = () => this.#drop(lost("the connection was lost"));
    // Counting beats rather than seconds means that a pause of our own is not taken for silence.
    this.#watchdog = setInterval(() => {
      if (++this.#silentBeats > SILENT_BEATS) this.#drop(lost("the server has gone silent"));
    }, BEAT_MS);
  }

  /** Send one message. @param {string} type @param {Record<string, any>} [message] */
  send(type, message = {}) {
    this.#write(encodeFrame(type, message));
  }

  /**
   * Send a tick's input. Pings ride with it, as a server times each read only once.
   * @param {string} type @param {Record<string, any>} message
   */
  stream(type, message) {
    this.#streamedAt = performance.now();
    const frame = encodeFrame(type, message);
    this.#write(this.#pingDue ? Uint8Array.of(...frame, ...this.#ping()) : frame);
  }

  /** @param {Uint8Array<ArrayBuffer>} frames */
  #write(frames) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#traffic.bytesOut += frames.length;
    this.#socket.send(frames);
  }

  #ping() {
    clearTimeout(this.#pingTimer);
    this.#pingDue = false;
    this.#askedAt = performance.now();
    return encodeFrame("Ping", {});
  }

  /** Whether the link has been closed. */
  get closed() {
    return this.#closed;
  }

  /** Close the socket, and stop the link's timers. */
  close() {
    this.#closed = true;
    clearInterval(this.#watchdog);
    clearTimeout(this.#pingTimer);
    this.#socket.close();
  }

  /** @param {Error} error */
  #drop(error) {
    if (this.#closed) return;
    this.close();
    this.onDrop(error);
  }

  /** @param {Uint8Array} bytes */
  #receive(bytes) {
    this.#traffic.bytesIn += bytes.length;
    this.#silentBeats = 0;
    try {
      for (const [type, message] of this.#decoder.feed(bytes)) {
        if (this.#closed) return;
        if (type === "Goodbye") throw lost("the server closed the connection");
        if (type === "Error" && message.fatal) throw refusalOf(message);
        if (type === "Welcome") this.welcome = message;
        if (type === "Welcome" && message.idle_timeout_ms < 3 * BEATS_A_PING * BEAT_MS)
          this.#beatsAPing = 1;
        if (type === "Welcome" || type === "Pong")
          this.#noteRoundTrip((message.held_us ?? 0) / 1000);
        if (type !== "Pong") this.onMessage(type, message);
      }
    } catch (error) {
      this.#drop(/** @type {Error} */ (error));
    }
  }

  /** Measure the round trip, and schedule the next ping. @param {number} heldMs How long the server kept our message before reading it. */
  #noteRoundTrip(heldMs) {
    const tookMs = Math.max(performance.now() - this.#askedAt - heldMs, 0);
    this.roundTripMs += (tookMs - this.roundTripMs) / (this.#answers > 1 ? 2 : 1);
    const waitMs = BEAT_MS * (++this.#answers > BEATS_A_PING ? this.#beatsAPing : 1);
    // Set from a reply, not from a timer: a hidden tab runs a chain of timers only once a minute.
    clearTimeout(this.#pingTimer);
    this.#pingTimer = setTimeout(() => {
      const alone = () => this.#write(this.#ping());
      this.#pingDue = performance.now() - this.#streamedAt < STREAMING_MS;
      if (this.#pingDue) this.#pingTimer = setTimeout(alone, STREAMING_MS);
      else alone();
    }, waitMs);
  }
}
