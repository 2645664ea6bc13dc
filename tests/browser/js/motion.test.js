import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { FrameDecoder } from "../../../tickwright/clients/web/sdk/frames.js";
import { Match } from "../../../tickwright/clients/web/sdk/match.js";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const scripts = { golden: read("proto/golden_motion.json"), ...read(process.env.VECTORS).motion };
const messagesIn = (hex) => [...new FrameDecoder().feed(Buffer.from(hex, "hex"))];

/** The predictor of tests/support/pitch.py, as a view would write it by hand. */
function predict(view, seat, stick) {
  const { disc: discs, ball: balls } = view.tables;
  const own = discs.find((disc) => disc.seat === seat);
  own.move = stick.move;
  if (stick.blink) {
    own.x += 50_000;
    view.markJump(own);
  }
  for (const ball of balls) if (stick.kick && Math.abs(ball.x - own.x) <= 300) ball.speed = 400;
  for (const disc of discs) {
    disc.x += 100 * disc.move;
    disc.heading = (disc.heading + 50 * disc.move + 360) % 360;
    disc.steps += Math.abs(disc.move);
  }
  for (const ball of balls) {
    ball.x += ball.speed;
    ball.speed = Math.max(ball.speed - 40, 0);
    for (const { x } of discs) if (ball.x - x > 0 && ball.x - x < 300) ball.x = x + 300;
  }
}

/** A `Match` on a link and a clock of the test's own. */
async function openMatch(context, { joined, steps: [first], delay_ms: delayMs }) {
  let [now, lastTimer] = [first.at, 0];
  const timers = new Map();
  context.mock.method(performance, "now", () => now);
  context.mock.method(globalThis, "clearTimeout", (timer) => timers.delete(timer));
  context.mock.method(globalThis, "setTimeout", (call, ms = 0) => {
    timers.set(++lastTimer, { call, at: now + Math.max(ms, 0) });
    return lastTimer;
  });
  function runUntil(at) {
    for (const [timer, due] of timers) {
      if (due.at > at) continue;
      timers.delete(timer);
      now = due.at;
      due.call();
    }
    now = at;
  }
  const sent = [];
  const stream = (type, input) => sent.push(input);
  const link = { roundTripMs: 80, send() {}, stream, close() {} };
  const receive = (hex) => messagesIn(hex).forEach((each) => link.onMessage(...each));
  const join = async (stats, from, adopt) => {
    const match = adopt(link, messagesIn(joined)[0][1]);
    receive(first.receive);
    return match;
  };
  const isServed = messagesIn(joined)[0][1].schema.predictor.length > 0;
  const options = { interpolationDelayMs: delayMs ?? undefined, ...(!isServed && { predict }) };
  return { match: await Match.open({ join, close() {} }, options), runUntil, receive, sent };
}

function assertDrawn(match, { at, drawn, corrections, delay_ms: delayMs }) {
  const { tables } = match.interpolated();
  for (const [table, rows] of Object.entries(drawn)) {
    assert.equal(tables[table].length, rows.length);
    rows.forEach((row, place) => {
      for (const [name, expected] of Object.entries(row)) {
        const found = tables[table][place][name];
        const gap = Math.abs(found - expected);
        const isNear = gap <= 1 || (name === "heading" && gap >= 359);
        assert.ok(isNear, `at ${at} ms, ${table} ${place}'s ${name} is ${found}, not ${expected}`);
      }
    });
  }
  const { stats } = match;
  assert.deepEqual(
    [at, stats.corrections, Math.round(stats.interpolationDelayMs)],
    [at, corrections, delayMs],
  );
}

for (const [name, script] of Object.entries(scripts)) {
  test(`the ${name} script is drawn as it is in Python`, async (context) => {
    const { match, runUntil, receive } = await openMatch(context, script);
    assert.ok(script.steps.at(-1).at > 2000);
    for (const step of script.steps.slice(1)) {
      runUntil(step.at);
      if (step.receive) receive(step.receive);
      else if (step.input) match.send(step.input);
      else assertDrawn(match, step);
    }
    assert.equal(match.status, "connected");
  });
}

test("a flushed input goes early for the same tick, and what is drawn does not leap", async (context) => {
  const { match, runUntil, receive, sent } = await openMatch(context, scripts.golden);
  const pressedAt = scripts.golden.steps[0].at + 500;
  for (const step of scripts.golden.steps.slice(1).filter(({ at }) => at < pressedAt)) {
    runUntil(step.at);
    if (step.receive) receive(step.receive);
  }
  let now = pressedAt;
  for (const before = sent.length; sent.length === before;) runUntil(++now);
  runUntil((now += 5));
  const drawnX = () => match.interpolated().tables.disc.find(({ seat }) => seat === match.seat).x;
  const [x, { predictedTick }, count] = [drawnX(), match.interpolated(), sent.length];

  match.send({ move: -1 });
  match.flushInput();
  match.flushInput();
  assert.deepEqual([sent.length, sent.at(-1).tick], [count + 1, predictedTick + 1]);
  assert.equal(match.interpolated().predictedTick, predictedTick + 1);
  assert.ok(Math.abs(drawnX() - x) < 0.01);
  runUntil(now + 2);
  assert.ok(drawnX() < x);

  // The 20 ms ticks carry on as they were due, and a controller cannot start one inside another.
  let calledOn;
  match.drive(function () {
    calledOn = this;
    match.flushInput();
  });
  runUntil(now + 25);
  assert.equal(sent.length, count + 1);
  runUntil(now + 40);
  assert.equal(sent.length, count + 2);
  assert.equal(calledOn, match);
});

test("a delay that cannot be used is refused", async () => {
  for (const interpolationDelayMs of [-1, 1001, NaN, "80"]) {
    await assert.rejects(Match.open({}, { interpolationDelayMs }), /number from 0 to 1000/);
  }
});
