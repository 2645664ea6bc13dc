import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import {
  cellsFrom,
  enumsOf,
  readText,
  valuesFrom,
} from "../../../tickwright/clients/web/sdk/cells.js";
import { applyDelta } from "../../../tickwright/clients/web/sdk/delta.js";
import { FrameDecoder } from "../../../tickwright/clients/web/sdk/frames.js";
import { Outbox } from "../../../tickwright/clients/web/sdk/outbox.js";
import { viewOf } from "../../../tickwright/clients/web/sdk/view.js";

const { feed, text, rows } = JSON.parse(readFileSync("proto/golden_columns.json", "utf8"));
const messageIn = (hex) => [...new FrameDecoder().feed(Buffer.from(hex, "hex"))][0][1];

test("text, enums and booleans give the tables and events that they give in Python", () => {
  const { schema } = messageIn(feed.joined);
  let picture = null;
  for (const { frame, tick, tables, events } of feed.states) {
    const state = messageIn(frame);
    picture = applyDelta(schema, state.back ? picture : null, state.tick, state.delta);
    assert.deepEqual(viewOf(schema, picture), { tick, tables });
    const heard = state.events.map(({ type, values }) => ({
      type: schema.events[type].name,
      fields: valuesFrom(schema.events[type], values),
    }));
    assert.deepEqual(heard, events);
  }
  assert.deepEqual(enumsOf(schema), { Mood: { CALM: 0, CROSS: 1 }, Wood: { OAK: 3, ASH: -2 } });
});

test("any cells read as the text that they do in Python", () => {
  for (const each of text) assert.equal(readText(each.cells, 0, 1, each.size), each.text);
});

test("a row is packed, or refused by its field, as in Python", () => {
  const [table] = messageIn(rows.joined).schema.events;
  for (const { values, cells, code, field } of rows.cases) {
    const pack = () => cellsFrom(table, values);
    if (cells) assert.deepEqual(pack(), cells);
    else assert.throws(pack, { code, message: new RegExp(`^painted.${field} `) });
  }
});

test("an input may have a name that every object inherits", () => {
  const outbox = new Outbox(["constructor", "new"].map((name) => ({ name, low: 0, high: 9 })));
  outbox.set({ constructor: 4 });
  outbox.set({ new: 2 });
  assert.deepEqual(outbox.takeInput(1, 0).values, [4, 2]);
});
