// Times arena's predictor, by hand and as bytecode, on the ticks that ../prediction.py recorded.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Interpreter } from "../../tickwright/clients/web/sdk/interpreter.js";
import { decodeMessage } from "../../tickwright/clients/web/sdk/protobuf.js";
import { predict as byHand } from "./by_hand.js";

const { schema, obstacle, ticks, rounds } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const interpreter = new Interpreter(decodeMessage("Schema", Buffer.from(schema, "hex")), {});
const bytecode = (view, seat, input) => interpreter.step(view, seat, input);

/** A row made as the SDK makes it, a column at a time, since that decides how fast it is to read. */
function rowOf(fields) {
  const row = { id: fields.id };
  for (const [name, value] of Object.entries(fields)) row[name] = value;
  return row;
}

const walls = obstacle.map(rowOf);
const steps = ticks.flatMap(({ tick, hero, inputs }) => {
  const view = { tick, tables: { hero: hero.map(rowOf), obstacle: walls } };
  return view.tables.hero.map((row) => ({
    view,
    row,
    before: { ...row },
    input: inputs[row.seat],
  }));
});

/** Microseconds a step. The rows are put back first, outside the timing. */
function time(predict) {
  for (const { row, before } of steps) Object.assign(row, before);
  const began = performance.now();
  for (const { view, row, input } of steps) predict(view, row.seat, input);
  return ((performance.now() - began) * 1000) / steps.length;
}

function resultsOf(predict) {
  time(predict);
  return steps.map(({ row }) => Object.values(row).join());
}

assert.deepEqual(resultsOf(bytecode), resultsOf(byHand));
const samples = { by_hand: [], bytecode: [] };
for (let round = 0; round < rounds; round++) {
  samples.by_hand.push(time(byHand));
  samples.bytecode.push(time(bytecode));
}
console.log(JSON.stringify({ steps: steps.length, ...samples }));
