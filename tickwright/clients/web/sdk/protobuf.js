// Protocol Buffers, driven by the tables in descriptors.js. Fields keep their .proto names, enum
// values are their names, and a 64-bit integer is a bigint only when a number cannot hold it.

import { Reader, Writer, narrow } from "./bytes.js";
import { ENUMS, MESSAGES } from "./descriptors.js";
import { malformed } from "./errors.js";

const [VARINT, FIXED64, SIZED, FIXED32] = [0, 1, 2, 5];
const utf8 = { in: new TextDecoder("utf-8", { ignoreBOM: true }), out: new TextEncoder() };

/**
 * @typedef {object} Kind
 * @property {number} wire
 * @property {() => any} zero
 * @property {(from: Reader) => any} read
 * @property {(to: Writer, value: any) => void} write
 */

/** @param {number} bits @param {boolean} signed @param {any} value */
function whole(bits, signed, value) {
  const integer = typeof value === "bigint" || Number.isInteger(value) ? BigInt(value) : null;
  if (integer === null || (signed ? BigInt.asIntN : BigInt.asUintN)(bits, integer) !== integer) {
    throw new RangeError(
      `${value} is not ${signed ? "a signed" : "an unsigned"} ${bits}-bit integer`,
    );
  }
  return integer;
}

/** @param {number} bits @returns {Kind} */
const unsigned = (bits) => ({
  wire: VARINT,
  zero: () => 0,
  read: (from) => from.varint(),
  write: (to, value) => to.varint(whole(bits, false, value)),
});

/** @param {number} bits @returns {Kind} */
const signed = (bits) => ({
  wire: VARINT,
  zero: () => 0,
  read: (from) => from.zigzag(),
  write(to, value) {
    const integer = whole(bits, true, value);
    to.varint((integer << 1n) ^ (integer >> 63n));
  },
});

/** @type {Record<string, Kind>} */
const KINDS = {
  uint32: unsigned(32),
  uint64: unsigned(64),
  sint32: signed(32),
  sint64: signed(64),
  bool: {
    wire: VARINT,
    zero: () => false,
    read: (from) => from.varint() !== 0,
    write: (to, value) => to.varint(value ? 1 : 0),
  },
  fixed64: {
    wire: FIXED64,
    zero: () => 0,
    read: (from) => narrow(from.take(8).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n)),
    write(to, value) {
      const integer = whole(64, false, value);
      for (let shift = 0n; shift < 64n; shift += 8n)
        to.bytes.push(Number((integer >> shift) & 255n));
    },
  },
  bytes: {
    wire: SIZED,
    zero: () => new Uint8Array(),
    read: (from) => from.take(from.count()),
    write: (to, value) => to.sized(value),
  },
  string: {
    wire: SIZED,
    zero: () => "",
    read: (from) => utf8.in.decode(from.take(from.count())),
    write: (to, value) => to.sized(utf8.out.encode(value)),
  },
};

for (const [type, numbers] of Object.entries(ENUMS)) {
  const names = new Map(Object.entries(numbers).map(([name, number]) => [number, name]));
  KINDS[type] = {
    wire: VARINT,
    zero: () => names.get(0),
    read(from) {
      const number = from.count();
      return names.get(number) ?? `UNKNOWN_${number}`;
    },
    write(to, name) {
      if (!Object.hasOwn(numbers, name)) throw new RangeError(`there is no ${type} ${name}`);
      to.varint(numbers[name]);
    },
  };
}

/** @typedef {[number: number, name: string, type: string, shape: string][]} Fields */

/** @param {Fields} fields @returns {Kind} */
const nested = (fields) => ({
  wire: SIZED,
  zero: () => readFields(fields, new Uint8Array()),
  read: (from) => readFields(fields, from.take(from.count())),
  write: (to, value) => to.sized(writeFields(fields, value)),
});

for (const [type, fields] of Object.entries(MESSAGES)) KINDS[type] = nested(fields);

/** @param {string} type */
const mapEntry = (type) =>
  nested([
    [1, "key", "string", "entry"],
    [2, "value", type, "entry"],
  ]);

/** @param {Fields} fields @param {Uint8Array} bytes */
function readFields(fields, bytes) {
  /** @type {Record<string, any>} */
  const message = {};
  for (const [, name, type, shape] of fields) {
    if (shape === "optional") continue;
    message[name] = shape === "list" ? [] : shape === "map" ? {} : KINDS[type].zero();
  }
  for (const from = new Reader(bytes); from.left;) {
    const key = from.count();
    const wire = key & 7;
    const field = fields.find(([number]) => number === key >>> 3);
    if (!field) {
      skip(from, wire);
      continue;
    }
    const [, name, type, shape] = field;
    const kind = shape === "map" ? mapEntry(type) : KINDS[type];
    if (shape === "list" && wire === SIZED && kind.wire !== SIZED) {
      const packed = new Reader(from.take(from.count()));
      while (packed.left) message[name].push(kind.read(packed));
    } else if (wire !== kind.wire) {
      throw malformed(`field ${name} has wire type ${wire}`);
    } else if (shape === "list") {
      message[name].push(kind.read(from));
    } else if (shape === "map") {
      const entry = kind.read(from);
      // Defined rather than assigned, so that a key of "__proto__" is only a key.
      const property = { value: entry.value, enumerable: true, writable: true, configurable: true };
      Object.defineProperty(message[name], entry.key, property);
    } else {
      message[name] = kind.read(from);
    }
  }
  return message;
}

/** @param {Reader} from @param {number} wire */
function skip(from, wire) {
  if (wire === VARINT) from.varint();
  else if (wire === SIZED) from.take(from.count());
  else if (wire === FIXED64) from.take(8);
  else if (wire === FIXED32) from.take(4);
  else throw malformed(`there is no wire type ${wire}`);
}

/** @param {Fields} fields @param {Record<string, any>} message */
function writeFields(fields, message) {
  const unknown = Object.keys(message).find((key) => !fields.some(([, name]) => name === key));
  if (unknown) {
    throw new RangeError(`there is no field ${unknown}, only ${fields.map(([, name]) => name)}`);
  }
  const to = new Writer();
  for (const [number, name, type, shape] of fields) {
    const value = message[name];
    if (value === undefined) continue;
    const kind = shape === "map" ? mapEntry(type) : KINDS[type];
    let items = shape === "list" ? value : [value];
    if (shape === "map") items = Object.entries(value).map(([key, each]) => ({ key, value: each }));
    if (shape === "single" && (!value || value.length === 0 || value === kind.zero())) continue;
    if (shape === "list" && kind.wire !== SIZED && items.length) {
      const packed = new Writer();
      for (const item of items) kind.write(packed, item);
      to.varint((number << 3) | SIZED);
      to.sized(packed.bytes);
      continue;
    }
    for (const item of items) {
      to.varint((number << 3) | kind.wire);
      kind.write(to, item);
    }
  }
  return to.bytes;
}

/**
 * A message as bytes. Throws a RangeError for a field that is unknown or does not fit.
 * @param {string} type @param {Record<string, any>} message
 */
export const encodeMessage = (type, message) =>
  Uint8Array.from(writeFields(MESSAGES[type], message));

/**
 * A message from bytes, skipping unknown fields. Throws MALFORMED if they do not parse.
 * @param {string} type @param {Uint8Array} bytes @returns {any}
 */
export const decodeMessage = (type, bytes) => readFields(MESSAGES[type], bytes);
