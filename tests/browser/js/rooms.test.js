import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { Client } from "../../../tickwright/clients/web/sdk/client.js";
import { FrameDecoder } from "../../../tickwright/clients/web/sdk/frames.js";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const histories = {
  golden: read("proto/golden_frames.json").room_changes,
  random: read(process.env.VECTORS).room_changes,
};
const decoded = (hex) => [...new FrameDecoder().feed(Buffer.from(hex, "hex"))][0];

function member() {
  const [sent, seen] = [[], []];
  const link = { send: (...message) => sent.push(message), close() {} };
  const client = new Client("ws://127.0.0.1", link, true);
  client.on("room", (room) => seen.push(room));
  return { client, sent, seen, link, push: (hex) => link.onMessage(...decoded(hex)) };
}

for (const [name, steps] of Object.entries(histories)) {
  test(`the ${name} changes give the same room events as whole states do`, async () => {
    const { client, sent, seen, push } = member();
    assert.ok(steps.filter(({ frame }) => decoded(frame)[0] === "RoomChange").length > 20);
    for (const { frame } of steps) push(frame);
    await settled();
    assert.deepEqual(
      seen,
      steps.map(({ state }) => decoded(state)[1]),
    );
    assert.ok(!sent.some(([type]) => type === "GetRoom"));
    client.close();
  });
}

test("after a gap it asks once for the whole room, and carries on from that", async () => {
  const { client, sent, link, push } = member();
  const asked = () => sent.filter(([type]) => type === "GetRoom");
  const steps = histories.golden;
  for (const place of [0, 2, 3]) push(steps[place].frame);
  await settled();
  assert.deepEqual(client.room, decoded(steps[0].state)[1]);
  assert.equal(asked().length, 1);

  push(steps[3].state);
  link.onMessage("Done", asked()[0][1]);
  push(steps[4].frame);
  await settled();
  assert.deepEqual(client.room, decoded(steps[4].state)[1]);
  assert.equal(asked().length, 1);
  client.close();
});

test("`room` is a plain property, which a copy of the client has and a test can replace", () => {
  const { client, push } = member();
  const steps = histories.golden;
  push(steps[0].state);
  assert.deepEqual({ ...client }.room, decoded(steps[0].state)[1]);
  client.room = null;
  push(steps[1].frame);
  assert.deepEqual(client.room, decoded(steps[1].state)[1]);
  client.close();
});

test("a login says that it takes changes", async () => {
  const { client, sent } = member();
  client.login({ name: "Ada" }).catch(() => {});
  await settled();
  assert.equal(sent[0][1].takes_room_changes, true);
  client.close();
});

test("a refused seat rejects `match` with its reason, and `nextRoom` waits for another", async () => {
  const { client, sent, link } = member();
  const room = decoded(histories.golden[0].state)[1];
  link.onMessage("RoomState", room);
  const joining = client.match();
  link.onMessage("RoomLeft", { reason: "the deck is not legal", code: "UNAVAILABLE" });
  const next = client.nextRoom();
  await settled();
  const [, { request }] = sent.find(([type]) => type === "GetTicket");
  link.onMessage("Error", { request, code: "NOT_IN_ROOM", message: "you are not in a room" });
  await assert.rejects(joining, { code: "UNAVAILABLE", message: "the deck is not legal" });

  link.onMessage("RoomState", { ...room, id: "over", reservation: {}, last_result: {} });
  await settled();
  link.onMessage("RoomState", { ...room, id: "next", reservation: {} });
  assert.equal((await next).id, "next");
  client.close();
});
