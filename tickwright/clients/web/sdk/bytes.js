// Reading and writing the varints that protobuf messages and deltas are made of.

import { malformed } from "./errors.js";

const MAX_VARINT_BYTES = 10;
// Seven bytes of a varint hold 49 bits, which a double carries exactly.
const EXACT_VARINT_BYTES = 7;

/** A number where that is exact, and otherwise a bigint. @param {bigint} value */
export function narrow(value) {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Reads varints and bytes. Each method throws MALFORMED if the bytes run out. */
export class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** How many bytes have yet to be read. */
  get left() {
    return this.bytes.length - this.at;
  }

  /** Read one byte. Throws MALFORMED if none is left. */
  byte() {
    if (this.left < 1) throw malformed("a message runs past its own end");
    return this.bytes[this.at++];
  }

  /**
   * Read `count` bytes, without copying them. Throws MALFORMED if too few are left.
   * @param {number} count
   */
  take(count) {
    if (count > this.left) throw malformed("a message runs past its own end");
    return this.bytes.subarray(this.at, (this.at += count));
  }

  /** Read an unsigned varint. A large one is a bigint. @returns {number | bigint} */
  varint() {
    let value = 0;
    for (let place = 0, scale = 1; place < EXACT_VARINT_BYTES; place++, scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    let wide = BigInt(value);
    for (let place = EXACT_VARINT_BYTES; place < MAX_VARINT_BYTES; place++) {
      const byte = this.byte();
      wide |= BigInt(byte & 127) << BigInt(7 * place);
      if (byte < 128) return narrow(BigInt.asUintN(64, wide));
    }
    throw malformed("a number is longer than 64 bits");
  }

  /** A varint as a number, for a length or a position. */
  count() {
    return Number(this.varint());
  }

  /** Read a signed varint. */
  zigzag() {
    const value = this.varint();
    if (typeof value === "bigint") return narrow((value >> 1n) ^ -(value & 1n));
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}

/** Collects varints and bytes. */
export class Writer {
  /** @type {number[]} */
  bytes = [];

  /** Write a varint. A negative value is written as its 64 bits. @param {number | bigint} value */
  varint(value) {
    let rest = BigInt.asUintN(64, BigInt(value));
    for (; rest > 127n; rest >>= 7n) this.bytes.push(Number(rest & 127n) | 128);
    this.bytes.push(Number(rest));
  }

  /** Write a length, and then the bytes. @param {ArrayLike<number>} bytes */
  sized(bytes) {
    this.varint(bytes.length);
    for (let place = 0; place < bytes.length; place++) this.bytes.push(bytes[place]);
  }
}
