// WebSockets and HTTP for a WebGL build, where C# has no sockets. WebGLTransport.cs polls these.
// Nothing here calls into C#, because the way to do that changes between versions of Unity.
//
// Emscripten copies each function's text into the build, so a function can use only its arguments,
// Emscripten's own names, and what is listed as its dependency.

var TickwrightSocketLibrary = {
  $tickwrightSockets: {
    byId: {},
    lastId: 0,
    // These four match WebGLTransport.SocketState.
    CONNECTING: 0,
    OPEN: 1,
    CLOSED: 2,
    FORBIDDEN: 3,
    // A hidden tab is not polled, but goes on receiving. Past this it drops, and later resumes.
    MAX_WAITING_BYTES: 64 * 1024 * 1024,
    MAX_UNSENT_BYTES: 4 * 1024 * 1024,
  },

  TickwrightSocketOpen: function (url) {
    var all = tickwrightSockets;
    var entry = { state: all.CONNECTING, socket: null, pieces: [], waitingBytes: 0 };
    all.byId[++all.lastId] = entry;
    try {
      entry.socket = new WebSocket(UTF8ToString(url));
    } catch (error) {
      entry.state = all.FORBIDDEN;
      return all.lastId;
    }
    entry.socket.binaryType = "arraybuffer";
    entry.socket.onopen = function () {
      entry.state = all.OPEN;
    };
    entry.socket.onclose = entry.socket.onerror = function () {
      entry.state = all.CLOSED;
    };
    entry.socket.onmessage = function (event) {
      if (entry.state !== all.OPEN) return;
      var isText = typeof event.data === "string";
      if (isText || entry.waitingBytes + event.data.byteLength > all.MAX_WAITING_BYTES) {
        entry.state = all.CLOSED;
        entry.socket.close();
        return;
      }
      entry.pieces.push(new Uint8Array(event.data));
      entry.waitingBytes += event.data.byteLength;
    };
    return all.lastId;
  },

  // The response is received as from a socket, in the form that HTTP/1.1 gives it.
  TickwrightSocketFetch: function (method, url, token, json) {
    var all = tickwrightSockets;
    var request = new AbortController();
    var entry = { state: all.CONNECTING, request: request, pieces: [], waitingBytes: 0 };
    all.byId[++all.lastId] = entry;
    var options = {
      method: UTF8ToString(method),
      headers: {},
      body: UTF8ToString(json) || undefined,
      redirect: "error",
      signal: request.signal,
    };
    if (UTF8ToString(token)) options.headers["Authorization"] = "Bearer " + UTF8ToString(token);
    if (options.body) options.headers["Content-Type"] = "application/json";
    fetch(UTF8ToString(url), options)
      .then(function (response) {
        return response.arrayBuffer().then(function (body) {
          var head = [
            "HTTP/1.1 " + response.status,
            "Content-Length: " + body.byteLength,
            "Retry-After: " + (response.headers.get("Retry-After") || 0),
          ];
          var headBytes = new TextEncoder().encode(head.join("\r\n") + "\r\n\r\n");
          entry.pieces.push(headBytes, new Uint8Array(body));
          entry.waitingBytes = headBytes.length + body.byteLength;
          entry.state = all.CLOSED;
        });
      })
      .catch(function () {
        entry.state = all.CLOSED;
      });
    return all.lastId;
  },

  // A socket that has closed counts as open until its last bytes have been taken.
  TickwrightSocketState: function (id) {
    var entry = tickwrightSockets.byId[id];
    if (!entry) return tickwrightSockets.CLOSED;
    return entry.waitingBytes ? tickwrightSockets.OPEN : entry.state;
  },

  TickwrightSocketSend: function (id, bytes, offset, count) {
    var entry = tickwrightSockets.byId[id];
    if (!entry || !entry.socket || entry.socket.readyState !== WebSocket.OPEN) return;
    if (entry.socket.bufferedAmount + count > tickwrightSockets.MAX_UNSENT_BYTES) {
      entry.state = tickwrightSockets.CLOSED;
      entry.socket.close();
      return;
    }
    // A pointer past 2 GB comes as a negative number.
    var start = (bytes >>> 0) + offset;
    // This copies, since a heap that is shared between threads cannot be sent.
    entry.socket.send(HEAPU8.slice(start, start + count));
  },

  TickwrightSocketReceive: function (id, buffer, offset, capacity) {
    var entry = tickwrightSockets.byId[id];
    if (!entry) return 0;
    var copied = 0;
    while (entry.pieces.length && copied < capacity) {
      var piece = entry.pieces[0];
      var part = piece.subarray(0, capacity - copied);
      HEAPU8.set(part, (buffer >>> 0) + offset + copied);
      copied += part.length;
      if (part.length < piece.length) entry.pieces[0] = piece.subarray(part.length);
      else entry.pieces.shift();
    }
    entry.waitingBytes -= copied;
    return copied;
  },

  TickwrightSocketClose: function (id) {
    var entry = tickwrightSockets.byId[id];
    delete tickwrightSockets.byId[id];
    if (entry && entry.socket) entry.socket.close();
    if (entry && entry.request) entry.request.abort();
  },
};

autoAddDeps(TickwrightSocketLibrary, "$tickwrightSockets");
mergeInto(LibraryManager.library, TickwrightSocketLibrary);
