import assert from "node:assert/strict";
import test from "node:test";
import { InputClock } from "../../../tickwright/clients/web/sdk/clock.js";
import { FrameDecoder, encodeFrame } from "../../../tickwright/clients/web/sdk/frames.js";
import { Interpolator } from "../../../tickwright/clients/web/sdk/interpolation.js";
import { Link } from "../../../tickwright/clients/web/sdk/link.js";
import { Outbox } from "../../../tickwright/clients/web/sdk/outbox.js";
import { PlayerInput } from "../../../tickwright/clients/web/sdk/player_input.js";
import { Prediction } from "../../../tickwright/clients/web/sdk/prediction.js";
import { RenderClock } from "../../../tickwright/clients/web/sdk/render_clock.js";
import { Smoother } from "../../../tickwright/clients/web/sdk/smoothing.js";

const columns = [
  { name: "seat", drop_bits: 0 },
  { name: "x", drop_bits: 0, predicted: true },
];
const schema = {
  tables: [{ name: "walker", columns, owner: "seat", position: ["x"] }],
  input: [
    { name: "step", low: -1, high: 1 },
    { name: "cast", low: 0, high: 9, once: true },
  ],
};
const add = (interpolator, added, now) =>
  interpolator.add(added, { tick: added.tick, back: 1, jumps: [] }, now);
const picture = (tick, x, asOf = tick) => ({ tick, tables: [[[1, asOf, 0, 0, x, 0]]] });

function runningClock() {
  const clock = new InputClock(50, 10);
  clock.setPace({ next_tick: 1, next_in_us: 100_000, speed: 1, paused: false }, 0, 40, 0);
  return clock;
}

test("the clock leads by the round trip and margin, and skips what a hidden tab missed", () => {
  const clock = runningClock();
  assert.deepEqual(
    [40, 50, 55, 70].map((now) => clock.takeDue(now)),
    [null, 1, null, 2],
  );
  assert.deepEqual([clock.takeDue(60_070), clock.takeDue(60_070)], [3002, null]);
});

test("the clock is quick to run further ahead and slow to fall back", () => {
  const clock = runningClock();
  clock.steer({ margin_ms: -30, margin_from: 1 }, 6);
  assert.equal(clock.nextAt, 10);
  clock.steer({ margin_ms: -30, margin_from: 6 }, 9);
  assert.equal(clock.nextAt, 10);
  clock.steer({ margin_ms: 50, margin_from: 7 }, 12);
  assert.equal(clock.nextAt, 14);
});

test("rare stalls do not push the clock ever further ahead", () => {
  const clock = runningClock();
  clock.steer({ margin_ms: 10, margin_from: 1 }, 1);
  for (let sequence = 2; sequence < 10; sequence++)
    clock.steer({ margin_ms: -200, margin_from: sequence }, sequence);
  assert.equal(clock.nextAt, 50 - 150);
});

test("a Pace that waited to be read does not leave the clock behind", () => {
  for (const event_driven of [false, true]) {
    const input = new PlayerInput(schema, { event_driven, tick_hz: 50 }, 10);
    input.receivePace({ next_tick: 1, next_in_us: 20_000, speed: 1, paused: false }, 0, 0);
    input.noteState(250, 0, 0);
    assert.equal(event_driven ? input.clock.tickAt(1000) : input.clock.takeDue(1000), 300);
  }
});

test("the burst after a long stall is not taken for a slow network", () => {
  const clock = new RenderClock(50, 1);
  for (let tick = 0; tick <= 300; tick++) clock.noteArrival(tick, tick < 100 ? tick * 20 : 6000);
  assert.ok(clock.tickAt(6000, 0, 300) > 297);
});

test("a predicted row moves evenly though its ticks run late", () => {
  const sampleAt = (tick) => new Map([[1, { values: [tick], turns: [0] }]]);
  for (const frameMs of [7, 33, 70]) {
    const smoother = new Smoother(50);
    let tick = 0;
    for (let now = 20; now < 1000; now += frameMs) {
      if (Math.floor(now / 20) > tick) {
        tick = Math.floor(now / 20);
        smoother.beginTick(sampleAt, tick, 0, tick * 20, now);
      }
      const [drawn] = smoother.valuesAt(1, now);
      assert.ok(Math.abs(drawn - (now / 20 - 1)) < 0.01, `${drawn} at ${now} ms`);
    }
  }
});

test("held inputs repeat, and late commands each get a tick", () => {
  const outbox = new Outbox(schema.input);
  outbox.set({ step: 1, cast: 4 });
  outbox.set({ cast: 5 });
  for (const tick of [1, 2, 3]) outbox.takeInput(tick, 0);
  const planned = [...outbox.plan(5, 8)].map(([, { step, cast }]) => [step, cast]);
  assert.deepEqual(planned, [
    [1, 4],
    [1, 5],
    [1, 0],
    [1, 0],
  ]);
  outbox.refused(2);
  assert.deepEqual(outbox.takeInput(9, 0).values, [1, 5]);
  assert.throws(() => outbox.set({ step: 2 }), /step must be an integer from -1 to 1, not 2/);
  assert.throws(() => outbox.set({ jump: 1 }), /no input jump/);
});

test("prediction replays later inputs on the server's state, and notices disagreement", () => {
  const outbox = new Outbox(schema.input);
  const prediction = new Prediction(
    schema,
    ({ tables }, _, { step }) => (tables.walker[0].x += step),
    0,
    50,
  );
  const run = (tick, x) => {
    const view = { tick, tables: { walker: [{ id: 1, seat: 0, x }] } };
    outbox.acknowledge(tick);
    return [prediction.run(view, outbox, 5), view.tables.walker[0].x];
  };
  outbox.set({ step: 1 });
  for (let tick = 1; tick <= 5; tick++) outbox.takeInput(tick, 0);
  assert.deepEqual(
    [run(0, 0), run(1, 1), run(2, 50), run(3, 51)],
    [
      [false, 5],
      [false, 5],
      [true, 53],
      [false, 53],
    ],
  );
});

test("rows glide between their own updates, and stop soon after the last", () => {
  const interpolator = new Interpolator(schema, 50, 60);
  for (let tick = 0; tick <= 8; tick++) {
    const asOf = tick - (tick % 2);
    add(interpolator, picture(tick, 10 * asOf, asOf), 20 * tick);
  }
  const drawn = (now) =>
    Math.round(interpolator.viewAt(interpolator.renderTick(now)).tables.walker[0].x);
  assert.deepEqual([160, 170, 150, 240, 9000].map(drawn), [50, 55, 55, 90, 110]);
});

test("states that nobody draws do not pile up", () => {
  const interpolator = new Interpolator(schema, 50);
  for (let tick = 0; tick < 10_000; tick++) add(interpolator, picture(tick, 0), 20 * tick);
  assert.equal(interpolator.snapshots.length, 32);
});

/** A link on mock timers and a mock socket. `sent` has the frame types of each message. */
async function openLink(context, idleMs) {
  context.mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  const [sockets, sent] = [[], []];
  globalThis.WebSocket = class {
    static OPEN = 1;
    readyState = 1;
    constructor() {
      sockets.push(this);
    }
    send(frames) {
      sent.push(Array.from(new FrameDecoder().feed(frames), ([type]) => type).join());
    }
  };
  const answer = (type, message) => sockets[0].onmessage({ data: encodeFrame(type, message) });
  const opening = Link.open("ws://127.0.0.1");
  answer("Welcome", { idle_timeout_ms: idleMs });
  return { link: await opening, sent, answer };
}

for (const [idleMs, expected] of [
  [15_000, [1, 2, 3, 6, 9, 12]],
  [3000, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]],
]) {
  test(`pings keep a quiet link open within an idle timeout of ${idleMs} ms`, async (context) => {
    const { link, sent, answer } = await openLink(context, idleMs);
    const pingedAt = [];
    link.onDrop = assert.fail;
    for (let second = 1; second <= 12; second++) {
      context.mock.timers.tick(1000);
      if (sent.pop() !== "Ping") continue;
      pingedAt.push(second);
      answer("Pong", {});
    }
    assert.deepEqual(pingedAt, expected);
  });
}

test("in a match a ping shares a message with an input, or goes alone once they stop", async (context) => {
  context.mock.method(performance, "now", () => 0);
  const { link, sent, answer } = await openLink(context, 15_000);
  link.stream("InputAgain", {});
  context.mock.timers.tick(1000);
  link.stream("InputAgain", {});
  answer("Pong", {});
  context.mock.timers.tick(1000);
  context.mock.timers.tick(250);
  assert.deepEqual(sent, ["InputAgain", "InputAgain,Ping", "Ping"]);
});
