import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import protobuf from "protobufjs";
import { FrameDecoder, encodeFrame } from "../../../tickwright/clients/web/sdk/frames.js";
import { decodeMessage, encodeMessage } from "../../../tickwright/clients/web/sdk/protobuf.js";

const golden = JSON.parse(readFileSync("proto/golden_frames.json", "utf8")).frames;
const root = new protobuf.Root().loadSync("proto/wire.proto", { keepCase: true }).resolveAll();
const bytes = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
const decodeAll = (data) => [...new FrameDecoder().feed(data)];
const narrow = (wide) => (Number.isSafeInteger(Number(wide)) ? Number(wide) : wide);

/** A message of `type` from protobuf's JSON form, as the SDK should give it. */
function fromJson(type, json) {
  const one = (field, value) => {
    if (field.resolvedType instanceof protobuf.Type) return fromJson(field.resolvedType, value);
    if (field.resolvedType) return value ?? field.resolvedType.valuesById[0];
    if (field.type === "bytes") return Uint8Array.from(Buffer.from(value ?? "", "base64"));
    if (field.type.endsWith("64")) return narrow(BigInt(value ?? 0));
    return value ?? { bool: false, string: "" }[field.type] ?? 0;
  };
  const entries = type.fieldsArray.flatMap((field) => {
    const [name, value] = [field.name, json[field.name]];
    const pairs = () => Object.entries(value ?? {}).map(([key, each]) => [key, one(field, each)]);
    if (field.map) return [[name, Object.fromEntries(pairs())]];
    if (field.repeated) return [[name, (value ?? []).map((each) => one(field, each))]];
    const optional = field.partOf || field.resolvedType instanceof protobuf.Type;
    return optional && value === undefined ? [] : [[name, one(field, value)]];
  });
  return Object.fromEntries(entries);
}

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const some = (make) => Array.from({ length: below(4) }, make);

function randomJson(type) {
  const one = ({ type: kind, resolvedType: inner }) => {
    if (inner instanceof protobuf.Type) return randomJson(inner);
    if (inner) return Object.keys(inner.values)[below(Object.keys(inner.values).length)];
    if (kind === "bool") return below(2) === 1;
    if (kind === "string") return some(() => ["a", "é", "世", "🎮", "\0"][below(5)]).join("");
    if (kind === "bytes") return Buffer.from(some(() => below(256))).toString("base64");
    const bits = Number(kind.slice(-2));
    const raw = [0, 0, 0].reduce((sum) => (sum << 30n) + BigInt(below(2 ** 30)), 0n);
    const value = (kind.startsWith("s") ? BigInt.asIntN : BigInt.asUintN)(1 + below(bits), raw);
    return bits === 64 ? `${value}` : Number(value);
  };
  const value = (field) => {
    if (field.map) return Object.fromEntries(some((_, key) => [`k${key}`, one(field)]));
    return field.repeated ? some(() => one(field)) : one(field);
  };
  const present = type.fieldsArray.filter(() => below(4));
  return Object.fromEntries(present.map((field) => [field.name, value(field)]));
}

test("golden frames decode to their messages, and encode to the same bytes", () => {
  for (const { type, frame, message } of golden) {
    const expected = fromJson(root.lookupType(type), message);
    assert.deepEqual(decodeAll(bytes(frame)), [[type, expected]]);
    if (bytes(frame)[0] < 0x80) assert.deepEqual(encodeFrame(type, expected), bytes(frame));
  }
});

test("random messages of every type pass both ways between the SDK and protobuf.js", () => {
  const types = root
    .lookup("tickwright")
    .nestedArray.filter((each) => each instanceof protobuf.Type);
  assert.ok(types.length > 50);
  for (const type of types) {
    for (let round = 0; round < 40; round++) {
      const json = randomJson(type);
      const expected = fromJson(type, json);
      const theirs = Uint8Array.from(type.encode(type.fromObject(json)).finish());
      assert.deepEqual(decodeMessage(type.name, theirs), expected);
      const read = type.decode(encodeMessage(type.name, expected));
      const form = { longs: String, enums: String, bytes: String };
      assert.deepEqual(fromJson(type, type.toObject(read, form)), expected);
    }
  }
});

test("a stream may be cut anywhere", () => {
  const stream = bytes(golden.map(({ frame }) => frame).join(""));
  for (const size of [1, 7, 1000]) {
    const [decoder, found] = [new FrameDecoder(), []];
    for (let at = 0; at < stream.length; at += size)
      found.push(...decoder.feed(stream.slice(at, at + size)));
    assert.equal(found.length, golden.length);
    assert.deepEqual(found, decodeAll(stream));
  }
});

test("what a newer server adds is skipped", () => {
  const unknownTag = "7e00000001ff";
  const doneWithMore = "320000000b" + "0807" + "7a0100" + "7801" + "70037004";
  assert.deepEqual(decodeAll(bytes(unknownTag + doneWithMore)), [["Done", { request: 7 }]]);
});

test("bad frames are refused with a code", () => {
  const cases = [
    ["32ffffffff", "TOO_LARGE"],
    ["b200000005ffffffff00", "TOO_LARGE"],
    ["b2000000080800000000050000", "MALFORMED"],
    ["320000000108", "MALFORMED"],
    ["320000000c08ffffffffffffffffffffff", "MALFORMED"],
    ["32000000020a00", "MALFORMED"],
  ];
  for (const [hex, code] of cases) assert.throws(() => decodeAll(bytes(hex)), { code }, hex);
});

test("a mistake in a message is named", () => {
  assert.throws(() => encodeFrame("SetTeam", { teem: 1 }), /no field teem/);
  assert.throws(() => encodeFrame("SetTeam", { team: -1 }), /-1 is not an unsigned 32-bit/);
  assert.throws(() => encodeFrame("ListRooms", { mode: "fast" }), /no Mode fast/);
});
