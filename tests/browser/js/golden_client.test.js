import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { InputClock } from "../../../tickwright/clients/web/sdk/clock.js";
import { AS_OF, ID, VALUES, applyDelta } from "../../../tickwright/clients/web/sdk/delta.js";
import { FrameDecoder } from "../../../tickwright/clients/web/sdk/frames.js";
import { Match } from "../../../tickwright/clients/web/sdk/match.js";

const golden = JSON.parse(readFileSync("proto/golden_client.json", "utf8"));
const messagesIn = (hex) => new FrameDecoder().feed(Buffer.from(hex, "hex"));
const messageIn = (hex) => [...messagesIn(hex)][0];

test("streams give their messages and errors", () => {
  for (const { name, stream, messages, error } of golden.streams) {
    const found = [];
    const read = () => {
      for (const each of messagesIn(stream)) found.push(each);
    };
    if (error) assert.throws(read, { code: error }, name);
    else read();
    assert.equal(found.length, messages.length, name);
    messages.forEach(({ type, message }, place) => {
      assert.equal(found[place][0], type, name);
      for (const [field, value] of Object.entries(message))
        assert.equal(String(found[place][1][field]), String(value), name);
    });
  }
});

/** A `Match` that has had its first state, on a link of the test's own. */
async function openMatch(joined, first) {
  const sent = [];
  const link = { roundTripMs: 0, send: (type) => sent.push(type), close() {} };
  const receive = (hex) => link.onMessage(...messageIn(hex));
  const resumes = [];
  const join = async (stats, from, adopt) => {
    resumes.push(from);
    const match = adopt(link, messageIn(joined)[1]);
    if (resumes.length === 1) receive(first);
    return match;
  };
  const match = await Match.open({ join, offer: () => true, close() {} });
  const events = [];
  match.on("event", (name, fields, tick) =>
    events.push({ name, tick, values: Object.values(fields) }),
  );
  await new Promise((resolve) => setTimeout(resolve));
  const resumePoint = () => {
    match.follow({});
    return resumes.at(-1);
  };
  return { match, receive, sent, events, resumePoint };
}

test("`epoch` is a plain property, which a copy of the match has", async () => {
  const { joined, steps } = golden.feeds[0];
  const { match } = await openMatch(joined, steps[0].frame);
  assert.equal({ ...match }.epoch, Number(messageIn(joined)[1].epoch));
  match.epoch = 7;
  assert.equal(match.epoch, 7);
  match.close();
});

// This SDK keeps cells in doubles.
for (const { name, joined, steps } of golden.feeds.filter((each) => !each.needs_int64)) {
  test(`the feed "${name}" is followed as published`, async () => {
    const { match, receive, sent, events, resumePoint } = await openMatch(joined, steps[0].frame);
    let cells = null;
    for (const step of steps) {
      if (step !== steps[0]) receive(step.frame);
      assert.deepEqual(sent.splice(0), step.sends);
      assert.deepEqual(events.splice(0), step.events);
      const resume = resumePoint();
      assert.deepEqual([resume.last_tick, resume.last_event], [step.tick, step.last_event]);

      // A match does not show motions or ages, so those come from the decoder itself.
      const [, { tick, back, delta }] = messageIn(step.frame);
      if (tick === match.confirmedTick)
        cells = applyDelta(match.schema, back ? cells : null, tick, delta);
      match.schema.tables.forEach((table, place) => {
        const rows = cells.tables[place].map((row, at) => ({
          id: row[ID],
          as_of: row[AS_OF],
          values: table.columns.map((_, column) => row[VALUES + 2 * column]),
          motions: table.columns.map((_, column) => row[VALUES + 2 * column + 1]),
          real: table.columns.map((column) => match.view.tables[table.name][at][column.name]),
        }));
        assert.deepEqual(rows, step.tables[table.name]);
      });
    }
    match.close();
  });
}

test("bad states are refused", async () => {
  for (const { name, joined, first, frame, error } of golden.bad_states) {
    const { match, receive } = await openMatch(joined, first);
    assert.throws(() => receive(frame), { code: error }, name);
    match.close();
  }
});

for (const { name, tick_hz, round_trip_ms, margin_ms, steps } of golden.clocks) {
  test(`the clock is steered as published: ${name}`, () => {
    const clock = new InputClock(tick_hz, margin_ms);
    let sequence = 0;
    for (const { at, receive, tick, next_at: nextAt } of steps) {
      const [type, message] = receive ? messageIn(receive) : [];
      if (type === "Pace") clock.setPace(message, at, round_trip_ms, sequence);
      else if (type === "InputAck") clock.steer(message, sequence);
      else assert.equal(clock.takeDue(at), tick, `at ${at} ms`);
      if (tick) sequence++;
      if (nextAt === null) assert.equal(clock.nextAt, Infinity);
      else assert.ok(Math.abs(clock.nextAt - nextAt) <= 0.01, `at ${at} ms`);
    }
  });
}
