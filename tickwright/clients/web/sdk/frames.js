// Frames: a tag byte, a big-endian 32-bit length, and a protobuf payload that may be compressed.

import { Reader } from "./bytes.js";
import { ENUMS } from "./descriptors.js";
import { TickwrightError, malformed } from "./errors.js";
import { decodeMessage, encodeMessage } from "./protobuf.js";

export const PROTOCOL_VERSION = 1;
const HEADER_BYTES = 5;
const COMPRESSED = 0x80;
const MAX_FRAME_BYTES = 64 << 20;
const LZ4_MIN_MATCH = 4;

/** @type {Map<number, string>} */
const TYPES = new Map();
/** @type {Map<string, number>} */
const TAGS = new Map();
for (const [name, tag] of Object.entries(ENUMS.Tag)) {
  const type = name
    .slice("TAG".length)
    .toLowerCase()
    .replace(/_(.)/g, (_, c) => c.toUpperCase());
  if (!tag) continue;
  TYPES.set(tag, type);
  TAGS.set(type, tag);
}

/** One message as a frame. `type` is the message's name in wire.proto. @param {string} type @param {Record<string, any>} message */
export function encodeFrame(type, message) {
  const tag = TAGS.get(type);
  if (!tag) throw new RangeError(`${type} is not a message with a tag`);
  const payload = encodeMessage(type, message);
  const frame = new Uint8Array(HEADER_BYTES + payload.length);
  frame[0] = tag;
  new DataView(frame.buffer).setUint32(1, payload.length);
  frame.set(payload, HEADER_BYTES);
  return frame;
}

/** Splits a byte stream into messages, however it was cut up on the way. */
export class FrameDecoder {
  /** @type {Uint8Array[]} */
  #pieces = [];
  #bufferedBytes = 0;
  #neededBytes = HEADER_BYTES;

  /**
   * Take the next bytes of the stream, and yield each message that they complete.
   * @param {Uint8Array} piece @returns {Generator<[type: string, message: any]>}
   */
  *feed(piece) {
    this.#pieces.push(piece);
    this.#bufferedBytes += piece.length;
    if (this.#bufferedBytes < this.#neededBytes) return;
    let bytes = this.#pieces.length === 1 ? piece : join(this.#pieces, this.#bufferedBytes);
    while (true) {
      const whole = bytes.length >= HEADER_BYTES;
      const size = whole
        ? checkedSize(new DataView(bytes.buffer, bytes.byteOffset).getUint32(1))
        : 0;
      this.#neededBytes = HEADER_BYTES + size;
      if (bytes.length < this.#neededBytes) break;
      const tag = bytes[0];
      const payload = bytes.subarray(HEADER_BYTES, this.#neededBytes);
      bytes = bytes.subarray(this.#neededBytes);
      // A newer server may have more to say.
      const type = TYPES.get(tag & ~COMPRESSED);
      if (type) yield [type, decodeMessage(type, tag & COMPRESSED ? decompress(payload) : payload)];
    }
    this.#pieces = bytes.length ? [bytes] : [];
    this.#bufferedBytes = bytes.length;
  }
}

/** @param {Uint8Array[]} pieces @param {number} size */
function join(pieces, size) {
  const joined = new Uint8Array(size);
  pieces.reduce((at, piece) => (joined.set(piece, at), at + piece.length), 0);
  return joined;
}

/** @param {number} size */
function checkedSize(size) {
  if (size <= MAX_FRAME_BYTES) return size;
  const why = `a frame of ${size} bytes is over the limit of ${MAX_FRAME_BYTES}`;
  throw new TickwrightError("TOO_LARGE", why);
}

/** A little-endian size, and then one LZ4 block. @param {Uint8Array} payload */
function decompress(payload) {
  const from = new Reader(payload);
  const plain = new Uint8Array(
    checkedSize(from.take(4).reduceRight((sum, byte) => sum * 256 + byte, 0)),
  );
  const invalid = () => malformed("a compressed frame is not valid LZ4");
  /** @param {number} nibble */
  const length = (nibble) => {
    let total = nibble;
    for (let more = nibble === 15 ? 255 : 0; more === 255; total += more) more = from.byte();
    return total;
  };
  let at = 0;
  while (true) {
    const token = from.byte();
    const literals = from.take(length(token >> 4));
    if (at + literals.length > plain.length) throw invalid();
    plain.set(literals, at);
    at += literals.length;
    if (!from.left) break;
    const back = from.byte() | (from.byte() << 8);
    const end = at + length(token & 15) + LZ4_MIN_MATCH;
    if (!back || back > at || end > plain.length) throw invalid();
    for (; at < end; at++) plain[at] = plain[at - back];
  }
  if (at !== plain.length) throw invalid();
  return plain;
}
