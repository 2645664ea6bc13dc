// What a real server does not bring about. test_engines.py also runs the library against one.

import assert from "node:assert/strict";
import test from "node:test";
import { link } from "./emscripten.js";

const [CONNECTING, OPEN, CLOSED, FORBIDDEN] = [0, 1, 2, 3];

function openSocket() {
  let socket;
  const build = link(
    class {
      static OPEN = 1;
      readyState = 1;
      sent = [];
      constructor() {
        socket = this;
      }
      send(bytes) {
        this.sent.push(bytes);
      }
      close() {
        this.readyState = 3;
      }
    },
  );
  const id = build.TickwrightSocketOpen(0);
  assert.equal(build.TickwrightSocketState(id), CONNECTING);
  socket.onopen();
  const receive = (capacity) => {
    const count = build.TickwrightSocketReceive(id, 100, 7, capacity);
    return [...build.HEAPU8.subarray(107, 107 + count)];
  };
  return { build, id, socket, receive, state: () => build.TickwrightSocketState(id) };
}

test("messages are one stream, and all of it comes before the close", () => {
  const { socket, receive, state } = openSocket();
  for (const bytes of [[1, 2, 3], [], [4], [5, 6]])
    socket.onmessage({ data: Uint8Array.from(bytes).buffer });
  socket.onclose();
  assert.deepEqual([receive(2), receive(3), state()], [[1, 2], [3, 4, 5], OPEN]);
  assert.deepEqual([receive(9), receive(9), state()], [[6], [], CLOSED]);
});

test("the heap may be replaced, shared, and reused straight after a send", () => {
  const { build, id, socket, receive } = openSocket();
  socket.onmessage({ data: Uint8Array.of(8).buffer });
  build.HEAPU8 = new Uint8Array(new SharedArrayBuffer(2000));
  assert.deepEqual(receive(1), [8]);
  build.HEAPU8.set([1, 2, 3, 4], 1500);
  build.TickwrightSocketSend(id, 1500, 1, 2);
  build.HEAPU8.fill(0);
  assert.deepEqual([...socket.sent[0]], [2, 3]);
  assert.ok(socket.sent[0].buffer instanceof ArrayBuffer);
});

test("a page that is not polled keeps at most 64 MiB, with no hole in it", () => {
  const { socket, build, id, state } = openSocket();
  const data = new ArrayBuffer(1 << 19);
  for (let count = 0; count < 129; count++) socket.onmessage({ data });
  assert.equal(socket.readyState, 3);
  let total = build.TickwrightSocketReceive(id, 0, 0, 1 << 20);
  socket.onmessage({ data });
  while (state() === OPEN) total += build.TickwrightSocketReceive(id, 0, 0, 1 << 20);
  assert.equal(total, 64 << 20);
});

test("a socket that is 4 MiB behind is closed", () => {
  const { build, id, socket, state } = openSocket();
  socket.bufferedAmount = 4 << 20;
  build.TickwrightSocketSend(id, 0, 0, 1);
  assert.deepEqual([state(), socket.readyState, socket.sent], [CLOSED, 3, []]);
});

test("a request bears its token and body, and is abandoned when it is closed", async () => {
  const build = link(null);
  let request;
  build.fetch = async (url, options) => {
    request = new Request(url, options);
    return new Response("né", { status: 429, headers: { "Retry-After": "7" } });
  };
  ["PUT", "https://a.test/api", "secret", '"é"'].forEach((text, place) =>
    build.HEAPU8.set(Buffer.from(text), 100 * place),
  );
  const id = build.TickwrightSocketFetch(0, 100, 200, 300);
  while (build.TickwrightSocketState(id) === CONNECTING) await new Promise(setImmediate);
  assert.deepEqual(
    [request.method, request.redirect, request.headers.get("Authorization"), await request.json()],
    ["PUT", "error", "Bearer secret", "é"],
  );
  build.TickwrightSocketReceive(id, 1000, 0, 1000);
  const response = "HTTP/1.1 429\r\nContent-Length: 3\r\nRetry-After: 7\r\n\r\nné";
  assert.equal(build.UTF8ToString(1000), response);
  build.TickwrightSocketClose(id);
  assert.ok(request.signal.aborted);
});

test("a text message ends the connection", () => {
  const { socket, state } = openSocket();
  socket.onmessage({ data: "hello" });
  assert.deepEqual([state(), socket.readyState], [CLOSED, 3]);
});

test("a closed socket is forgotten, and may be closed again", () => {
  const { build, id, socket, receive, state } = openSocket();
  build.TickwrightSocketClose(id);
  build.TickwrightSocketClose(id);
  build.TickwrightSocketSend(id, 0, 0, 1);
  assert.deepEqual([state(), receive(1), socket.readyState, socket.sent], [CLOSED, [], 3, []]);
  assert.deepEqual(Object.keys(build.tickwrightSockets.byId), []);
});

test("an address that the browser forbids is reported, and throws nothing into the build", () => {
  const build = link(
    class {
      constructor() {
        throw new DOMException("insecure", "SecurityError");
      }
    },
  );
  const id = build.TickwrightSocketOpen(0);
  assert.equal(build.TickwrightSocketState(id), FORBIDDEN);
  build.TickwrightSocketClose(id);
});
