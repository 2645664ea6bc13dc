// The one error class of the SDK, and which of its codes are worth another try.

const TRANSIENT_CODES = new Set([
  "DISCONNECTED",
  "TIMED_OUT",
  "SERVER_FULL",
  "SHUTTING_DOWN",
  "TOO_SLOW",
  "RATE_LIMITED",
  "UNAVAILABLE",
  "MATCH_MOVED",
]);

/** A refusal, with a stable `code` from ErrorCode in wire.proto and a sentence naming the cause. */
export class TickwrightError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message, retryAfterMs = 0) {
    super(message);
    this.name = "TickwrightError";
    this.code = code;
    /** If not 0, the server is only busy, and asks to be tried again after this long. */
    this.retryAfterMs = retryAfterMs;
    /** For COMMAND_REFUSED: the name of the rules' reason. */
    this.reason = "";
    /** For COMMAND_REFUSED: the tick on which the rules had the command. */
    this.tick = 0;
    /** For a value that does not fit: its field. */
    this.field = "";
  }
}

/**
 * The error that an Error message from the server stands for.
 * @param {{code: string, message: string, retry_after_ms: number}} error A server's Error.
 */
export const refusalOf = (error) =>
  new TickwrightError(error.code, error.message, error.retry_after_ms);

/** How long the server has asked to be left alone, or 0. @param {unknown} error */
export const retryAfterMs = (error) => (error instanceof TickwrightError ? error.retryAfterMs : 0);

/** The error for a connection that has gone. @param {string} why */
export const lost = (why) => new TickwrightError("DISCONNECTED", why);

/** The error for a message that breaks the protocol. @param {string} why */
export const malformed = (why) => new TickwrightError("MALFORMED", why);

/** Whether trying again could help. @param {unknown} error */
export const isTransient = (error) =>
  error instanceof TickwrightError && TRANSIENT_CODES.has(error.code);
