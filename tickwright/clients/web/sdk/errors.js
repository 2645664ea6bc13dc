const PASSING = new Set([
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
  constructor(code, message) {
    super(message);
    this.name = "TickwrightError";
    this.code = code;
  }
}

/** @param {string} why */
export const lost = (why) => new TickwrightError("DISCONNECTED", why);

/** @param {string} why */
export const malformed = (why) => new TickwrightError("MALFORMED", why);

/** Whether trying again could help. @param {unknown} error */
export const mayPass = (error) => error instanceof TickwrightError && PASSING.has(error.code);
