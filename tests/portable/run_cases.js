// Runs each generated program on each case. Prints the rows that it leaves, or else its fault.

import { readFileSync } from "node:fs";
import { Interpreter } from "../../tickwright/clients/web/sdk/interpreter.js";
import { decodeMessage } from "../../tickwright/clients/web/sdk/protobuf.js";

const { schema, programs, values, cases } = JSON.parse(readFileSync(0, "utf8"));
const tables = decodeMessage("Schema", Buffer.from(schema, "hex"));
Error.stackTraceLimit = 0;

const outcomes = programs.map((hex) => {
  const interpreter = new Interpreter({ ...tables, predictor: Buffer.from(hex, "hex") }, {});
  return cases.map(([a, b, c, d]) => {
    const thing = values.map(([id, value]) => ({ id, value, other: 0 }));
    try {
      interpreter.step({ tick: 0, tables: { thing } }, 0, { a, b, c, d });
      return [...thing.map((row) => row.value), thing[0].other, thing[1].other];
    } catch (error) {
      const isUntouched = thing.every((row, at) => row.value === values[at][1] && !row.other);
      return isUntouched ? error.fault : "left a row half written";
    }
  });
});
console.log(JSON.stringify(outcomes));
