import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { fixed } from "tickwright";
import { applyDelta } from "../../../tickwright/clients/web/sdk/delta.js";
import { FrameDecoder } from "../../../tickwright/clients/web/sdk/frames.js";
import { servedPredictor } from "../../../tickwright/clients/web/sdk/interpreter.js";
import { decodeMessage } from "../../../tickwright/clients/web/sdk/protobuf.js";
import { viewOf } from "../../../tickwright/clients/web/sdk/view.js";
import { predict as byHand } from "../../../benchmarks/prediction_step/by_hand.js";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const vectors = read(process.env.VECTORS);
const feeds = { golden: read("proto/golden_frames.json").state_feed, ...vectors.feeds };
const messageIn = (hex) => [...new FrameDecoder().feed(Buffer.from(hex, "hex"))][0][1];

for (const [name, { joined, states }] of Object.entries(feeds)) {
  test(`the ${name} feed gives the tables that it gives in Python`, () => {
    const { schema } = messageIn(joined);
    let picture = null;
    assert.ok(states.length > 10);
    for (const { frame, tick, tables } of states) {
      const state = messageIn(frame);
      picture = applyDelta(schema, state.back ? picture : null, state.tick, state.delta);
      assert.deepEqual(viewOf(schema, picture), { tick, tables });
    }
  });
}

test("a delta that is cut short or too long is refused", () => {
  const { schema } = messageIn(feeds.arena.joined);
  const { delta } = messageIn(feeds.arena.states[0].frame);
  const damaged = [...delta.keys()].map((size) => delta.subarray(0, size));
  for (const each of [...damaged, Uint8Array.of(...delta, 0)]) {
    assert.throws(() => applyDelta(schema, null, 1, each), { code: "MALFORMED" });
  }
});

const arena = decodeMessage("Schema", Buffer.from(vectors.movement.schema, "hex"));
const predictors = { compiled: servedPredictor(arena, {}), "made of the SDK's helpers": byHand };
for (const [name, predict] of Object.entries(predictors)) {
  test(`arena's predictor, ${name}, moves a hero exactly as the server's rules do`, () => {
    const { tables, steps } = structuredClone(vectors.movement);
    assert.ok(steps.some(({ hero }) => hero.dash_left));
    for (const [tick, { input, hero }] of steps.entries()) {
      predict({ tick: tick + 2, tables }, 0, input);
      assert.deepEqual(tables.hero[0], hero, `tick ${tick}`);
    }
  });
}

test("fixed point rounds as it does on the server", () => {
  for (const [name, cases] of Object.entries(vectors.fixed)) {
    for (const [given, expected] of cases)
      assert.deepEqual(fixed[name](...given), expected, `${name}(${given})`);
  }
});
