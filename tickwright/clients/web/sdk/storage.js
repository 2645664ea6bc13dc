// A player's documents: `client.storage`.

import { TickwrightError } from "./errors.js";

/** @import { Document as StoredDocument } from "./descriptors.js" */
/** @import { GatewayLink } from "./gateway_link.js" */
/**
 * @typedef {object} Document
 * @property {string} key
 * @property {any} value
 * @property {number} version Give it to a later write, which is then made only if the document is
 *   still this one.
 * @property {number} updatedAtMs
 */

/** The owner of the documents that belong to no account. */
export const GLOBAL = "global";
const MAX_KEY_CHARS = 128;

/** JSON documents by key. The server says which keys a player may read and write. */
export class Storage {
  #link;

  /** @param {GatewayLink} link */
  constructor(link) {
    this.#link = link;
  }

  /**
   * Your document, or that of `owner`, a user's id or `GLOBAL`. It is null if there is none.
   * @param {string} key @returns {Promise<Document | null>}
   */
  async get(key, { owner = "" } = {}) {
    const { documents } = await this.#link.request("GetDocument", { key: checkedKey(key), owner });
    return documents.length ? documentOf(documents[0]) : null;
  }

  /**
   * Store a value. With `version` the document must be at it, or not exist if that is 0. Otherwise
   * it rejects with CONFLICT.
   * @param {string} key @param {unknown} value @param {{version?: number}} [options]
   * @returns {Promise<Document>}
   */
  async put(key, value, { version } = {}) {
    const text = encodeValue(value);
    await this.#link.ready();
    const limit = this.#link.maxDocumentBytes;
    if (!limit)
      throw new TickwrightError("OUT_OF_TURN", "log in first, to a server that has storage");
    // A frame that is far too large would close the connection.
    if (new TextEncoder().encode(text).length > limit)
      throw new TickwrightError("TOO_LARGE", `value: as JSON it is over ${limit} bytes`);
    const request = { key: checkedKey(key), value: text, ...condition(version) };
    const { documents } = await this.#link.request("PutDocument", request);
    return documentOf({ ...documents[0], value: text });
  }

  /** Delete your document, if there is one. @param {string} key @param {{version?: number}} [options] */
  async delete(key, { version } = {}) {
    await this.#link.request("DeleteDocument", { key: checkedKey(key), ...condition(version) });
  }

  /**
   * A page of the documents that you may read. `after` is an earlier page's `next`, which is empty
   * on the last.
   * @returns {Promise<{documents: Document[], next: string}>}
   */
  async list(prefix = "", { owner = "", after = "", limit = 0 } = {}) {
    const request = { prefix: checkedKey(prefix, "prefix"), owner, after, limit };
    const { documents, next } = await this.#link.request("ListDocuments", request);
    return { documents: documents.map(documentOf), next };
  }
}

/** @param {StoredDocument} stored @returns {Document} */
function documentOf({ key, value, version, updated_at_ms }) {
  return {
    key,
    value: JSON.parse(value),
    version: Number(version),
    updatedAtMs: Number(updated_at_ms),
  };
}

/** @param {number | undefined} version */
function condition(version) {
  if (version !== undefined && !(Number.isSafeInteger(version) && version >= 0))
    throw invalid("version: it should be a whole number, 0 or more");
  return { version: version ?? 0, create_only: version === 0 };
}

/** Return a key, or throw if it is too long to send. The server checks the rest. @param {string} key */
function checkedKey(key, field = "key") {
  if (typeof key === "string" && key.length <= MAX_KEY_CHARS) return key;
  throw invalid(`${field}: it should be text of at most ${MAX_KEY_CHARS} characters`);
}

/** A value as JSON. It throws where JSON.stringify would store NaN as null, or a Map or Set as {}. @param {unknown} value */
function encodeValue(value) {
  /** @type {Map<unknown, string>} */
  const paths = new Map();
  /** @this {unknown} @param {string} name @param {unknown} member */
  function check(name, member) {
    const step = Array.isArray(this) ? `[${name}]` : `.${name}`;
    const path = paths.has(this) ? paths.get(this) + step : "value";
    if (typeof member === "number" && !Number.isFinite(member))
      throw invalid(`${path}: a number should be finite`);
    if (typeof member === "bigint" || member instanceof Map || member instanceof Set)
      throw invalid(`${path}: JSON cannot hold a ${member.constructor.name}`);
    if (typeof member === "object") paths.set(member, path);
    return member;
  }
  try {
    const text = JSON.stringify(value, check);
    if (text !== undefined) return text;
  } catch (error) {
    if (error instanceof TickwrightError) throw error;
    throw invalid(`value: ${/** @type {Error} */ (error).message}`);
  }
  throw invalid(`value: JSON cannot hold ${typeof value}`);
}

/** @param {string} why */
const invalid = (why) => new TickwrightError("INVALID_ARGUMENT", why);
