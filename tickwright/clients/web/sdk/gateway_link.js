// The connection to the gateway: requests and replies, and logging in again after a drop.

import { Backoff, RESUME_FOR_MS } from "./backoff.js";
import { Emitter, until } from "./emitter.js";
import { TickwrightError, lost, isTransient, refusalOf, retryAfterMs } from "./errors.js";
import { Link } from "./link.js";

/** @import { Waiting } from "./backoff.js" */
/** @import { Queued } from "./descriptors.js" */
/** @typedef {"connected" | "reconnecting" | "closed"} Status */

const RENEW_EVERY_MS = 6 * 3600 * 1000;

/**
 * Open the first socket to a gateway.
 * @param {string} url @param {boolean} waitIfBusy
 * @param {(waiting: Waiting | null) => void} [onWaiting]
 */
export async function openFirstSocket(url, waitIfBusy, onWaiting) {
  let hasWaited = false;
  const onWait = (/** @type {Waiting} */ waiting) => {
    hasWaited = true;
    onWaiting?.(waiting);
  };
  try {
    const backoff = new Backoff(() => true, { onWait });
    return await backoff.run(() => Link.open(url), whileBusy(waitIfBusy));
  } finally {
    if (hasWaited) onWaiting?.(null);
  }
}

/**
 * Which failures of a first connection or login are tried again. Once a server has said "later",
 * it may also leave a handshake unanswered, or be restarting.
 * @param {boolean} waitIfBusy
 */
function whileBusy(waitIfBusy) {
  let wasToldToWait = false;
  return (/** @type {unknown} */ error) => {
    const isBusy = retryAfterMs(error) > 0;
    const isUnreachable = error instanceof TickwrightError && error.code === "DISCONNECTED";
    wasToldToWait ||= isBusy;
    return waitIfBusy && (isBusy || (wasToldToWait && isUnreachable));
  };
}

/**
 * @typedef {object} GatewayLinkEvents
 * @property {[Status, Error?]} status
 * @property {[Waiting | null]} waiting
 */

/**
 * Matches replies to requests, keeps the token fresh, and resumes the login after a drop.
 * @extends {Emitter<GatewayLinkEvents>}
 */
export class GatewayLink extends Emitter {
  token = "";
  /** The largest document that may be stored, as the server said at the last login. */
  maxDocumentBytes = 0;
  /** @type {Status} */
  status = "connected";
  /** @type {Waiting | null} */
  waiting = null;
  /** Why it has closed, once it has. @type {Error | undefined} */
  failure;

  #url;
  #socket;
  #waitIfBusy;
  #onMessage;
  #isPlaying;
  /** Sent back on resuming, so that a login which has been replaced meanwhile stays so. */
  #loginMs = 0;
  /** The tries to log in, while there are any. @type {Backoff | null} */
  #backoff = null;
  #renewal = 0;
  #requests = 0;
  /** @type {Map<number, {resolve: (reply: any) => void, reject: (error: Error) => void}>} */
  #replies = new Map();

  /**
   * @param {string} url @param {Link} socket It is open already.
   * @param {object} options
   * @param {boolean} options.waitIfBusy
   * @param {(type: string, message: any) => void} options.onMessage Gets each message, ahead of
   *   any request that it answers.
   * @param {() => boolean} options.isPlaying While it holds, the link hurries back after a drop.
   */
  constructor(url, socket, { waitIfBusy, onMessage, isPlaying }) {
    super();
    this.#url = url;
    this.#waitIfBusy = waitIfBusy;
    this.#onMessage = onMessage;
    this.#isPlaying = isPlaying;
    this.#socket = this.#adopt(socket);
  }

  /** Log in for the first time. @param {object} fields Those of a Login. */
  async logIn(fields) {
    if (this.failure) throw this.failure;
    const attempt = async () => {
      await this.#reopenIfClosed();
      await this.request("Login", fields).catch((error) => {
        // The connection would time out while this client stays away.
        if (this.#waitIfBusy && retryAfterMs(error)) this.#socket.close();
        throw error;
      });
    };
    const backoff = (this.#backoff = new Backoff(() => !this.failure, {
      onWait: (waiting) => this.#setWaiting(waiting),
    }));
    try {
      await backoff.run(attempt, whileBusy(this.#waitIfBusy));
    } catch (error) {
      if (this.#socket.closed && !this.token)
        this.#setStatus("closed", /** @type {Error} */ (error));
      throw error;
    } finally {
      if (this.#backoff === backoff) {
        this.#backoff = null;
        this.#setWaiting(null);
      }
    }
  }

  /** Wait out a reconnection. It rejects if the link closes. */
  ready() {
    return until(this, ["status"], () => {
      if (this.failure) throw this.failure;
      return this.status === "connected";
    });
  }

  /**
   * Send a request once the link is ready, and return its reply. If a drop cuts it off, it rejects
   * and is not sent again.
   * @param {string} type @param {object} [fields]
   */
  async request(type, fields = {}) {
    do await this.ready();
    while (this.status !== "connected");
    return this.#ask(type, fields);
  }

  /** Disconnect, and do not reconnect. */
  close() {
    this.#setStatus("closed");
  }

  /** @param {string} type @param {object} fields @returns {Promise<any>} */
  #ask(type, fields) {
    return new Promise((resolve, reject) => {
      const request = ++this.#requests;
      this.#socket.send(type, { ...fields, request });
      this.#replies.set(request, { resolve, reject });
    });
  }

  /** @param {Link} socket */
  #adopt(socket) {
    socket.onMessage = (type, message) => this.#receive(type, message);
    socket.onDrop = (error) => {
      this.#rejectReplies(error);
      if (this.status !== "connected") return;
      const isToldToWait = this.#waitIfBusy && this.#backoff && retryAfterMs(error);
      if (this.token && isTransient(error)) this.#resume(error);
      else if (!isToldToWait) this.#setStatus("closed", error);
    };
    return socket;
  }

  /** A login that was refused leaves its connection open, which saves the next a handshake. */
  async #reopenIfClosed() {
    if (!this.#socket.closed) return;
    this.#socket = this.#adopt(await Link.open(this.#url));
    if (!this.failure) return;
    this.#socket.close();
    throw this.failure;
  }

  /** @param {Error} drop */
  async #resume(drop) {
    const welcome = new URL(this.#url).protocol === "wss:" ? this.#socket.welcome : null;
    const backoff = (this.#backoff = new Backoff(() => !this.failure, {
      giveUpAfterMs: RESUME_FOR_MS + (welcome?.handshake_wait_ms ?? 0),
      longestWaitMs: welcome?.longest_backoff_ms,
      isUrgent: this.#isPlaying,
      onWait: (waiting) => this.#setWaiting(waiting),
    }));
    this.#setStatus("reconnecting");
    const attempt = async () => {
      await this.#reopenIfClosed();
      await this.#ask("Login", {
        token: this.token,
        resumes_login_ms: this.#loginMs,
        takes_room_changes: true,
      });
      if (this.#socket.closed) throw lost("the connection to the gateway was lost again");
    };
    try {
      await backoff.pauseAfterDrop(drop);
      await backoff.run(attempt);
      this.#backoff = null;
      this.#setStatus("connected");
    } catch (error) {
      this.#setStatus("closed", /** @type {Error} */ (error));
    }
  }

  /** @param {Waiting | null} waiting */
  #setWaiting(waiting) {
    if (waiting === this.waiting) return;
    this.waiting = waiting;
    this.emit("waiting", waiting);
  }

  /** @param {Status} status @param {Error} [error] */
  #setStatus(status, error) {
    if (this.failure) return;
    this.status = status;
    if (status === "closed") {
      this.failure = error ?? lost("the client is closed");
      clearInterval(this.#renewal);
      this.#socket.close();
      this.#rejectReplies(this.failure);
      this.#backoff?.interrupt();
      this.#setWaiting(null);
    }
    this.emit("status", status, error);
  }

  /** @param {Error} error */
  #rejectReplies(error) {
    for (const { reject } of this.#replies.values()) reject(error);
    this.#replies.clear();
  }

  /** @param {string} type @param {any} message */
  #receive(type, message) {
    if (type === "Queued") this.#takeQueued(message);
    if (type === "LoggedIn" || type === "Token") this.token = message.token;
    if (type === "LoggedIn") {
      this.#loginMs = message.login_ms;
      this.maxDocumentBytes = message.max_document_bytes;
      this.#setWaiting(null);
      // One that fails is made up for by the next, or by logging in again.
      const renew = () => this.request("RenewToken").catch(() => {});
      this.#renewal ||= setInterval(renew, RENEW_EVERY_MS);
    }
    this.#onMessage(type, message);
    const waiting = this.#replies.get(message.request);
    this.#replies.delete(message.request);
    if (type === "Error") waiting?.reject(refusalOf(message));
    else waiting?.resolve(message);
  }

  /** @param {Queued} queued */
  #takeQueued({ ahead, wait_ms }) {
    this.#backoff?.extend();
    const reason = "the server is letting others in first";
    this.#setWaiting({ reason, ms: wait_ms, serverBusy: true, ahead });
  }
}
