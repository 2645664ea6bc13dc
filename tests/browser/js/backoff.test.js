// When the SDK tries again, and when it gives up, on a clock that jumps to each timer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Backoff, RESUME_FOR_MS } from "../../../tickwright/clients/web/sdk/backoff.js";
import { TickwrightError, lost } from "../../../tickwright/clients/web/sdk/errors.js";

const later = (ms) => new TickwrightError("SERVER_FULL", "busy", ms);

/** Fail with `failure()` until `workingAt`. Gives the times of the tries, and how they ended. */
async function tries(context, failure, workingAt, options) {
  let now = 0;
  context.mock.method(performance, "now", () => now);
  const jump = context.mock.method(globalThis, "setTimeout", (wake, ms) => {
    now += ms;
    queueMicrotask(wake);
  });
  const times = [];
  const attempt = async () => {
    times.push(now);
    if (now < workingAt) throw failure(now);
    return "in";
  };
  const end = await new Backoff(() => true, options).run(attempt).catch((error) => error.code);
  jump.mock.restore();
  return { end, gaps: times.slice(1).map((at, place) => at - times[place]), last: times.at(-1) };
}

test("it gives up after a minute of silence, and no two waits are alike", async (context) => {
  const { end, gaps, last } = await tries(context, () => lost("gone"), Infinity);
  assert.equal(end, "DISCONNECTED");
  assert.ok(last > RESUME_FOR_MS && last < RESUME_FOR_MS + 4001);
  assert.equal(new Set(gaps).size, gaps.length);
});

test("it keeps to the server's times, for as long as they come", async (context) => {
  const heard = [];
  const onWait = (waiting) => heard.push(waiting);
  const failure = (now) => (now < 300_000 ? later(9000) : lost("gone"));
  const { end, gaps } = await tries(context, failure, 350_000, { onWait });
  assert.equal(end, "in");
  assert.ok(gaps.slice(0, 30).every((gap) => gap >= 9000 && gap <= 10_000));
  assert.deepEqual([heard[0].serverBusy, heard.at(-1).serverBusy], [true, false]);
});

test("a player of a live match tries twice a second or so", async (context) => {
  const { gaps } = await tries(context, () => later(30_000), 20_000, { isUrgent: () => true });
  assert.ok(Math.max(...gaps) <= 625);
});

test("it does not give up while there is hope", async (context) => {
  const { end } = await tries(context, () => lost("gone"), 200_000, { mustKeepTrying: () => true });
  assert.equal(end, "in");
});
