// Prints what the browser's interpreter makes of each program, in the form of the golden vectors.

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Interpreter } from "../../tickwright/clients/web/sdk/interpreter.js";
import { PredictionError } from "../../tickwright/clients/web/sdk/program.js";
import { decodeMessage } from "../../tickwright/clients/web/sdk/protobuf.js";

const { given, vectors } = JSON.parse(readFileSync(0, "utf8"));
const schema = decodeMessage("Schema", Buffer.from(given.schema, "hex"));

function outcomeOf({ program, steps = 1 }) {
  const predictor = Buffer.from(program, "hex");
  const jumped = [];
  const tables = structuredClone(given.tables);
  const view = { tick: given.tick, tables, markJump: ({ id }) => jumped.push(id) };
  let interpreter;
  let outcome;
  try {
    interpreter = new Interpreter({ ...schema, predictor }, given.options);
    for (let step = 0; step < steps; step++) interpreter.step(view, given.seat, given.input);
    const { constants, registers } = decodeMessage("Program", predictor);
    const all = Array.from({ length: registers }, (_, register) => interpreter.read(register));
    outcome = { steps, registers: all.slice(constants.length).join(" "), jumped };
  } catch (error) {
    if (!(error instanceof PredictionError)) throw error;
    if (!interpreter) return { refused: error.fault };
    outcome = { stopped: error.fault, place: /^(.*, line \d+): /.exec(error.message)?.[1] ?? "" };
    if (jumped.length) outcome.jumped = jumped;
  }
  return isDeepStrictEqual(tables, given.tables) ? outcome : { ...outcome, tables };
}

// JSON would hide a zero with a sign.
console.log(JSON.stringify(vectors.map(outcomeOf), (_, it) => (Object.is(it, -0) ? "-0" : it)));
