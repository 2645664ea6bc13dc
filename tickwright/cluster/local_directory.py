"""The embedded directory: one gateway, and its workers on loopback sockets."""

import asyncio
import contextlib
import secrets
from hmac import compare_digest

from tickwright.cluster.background import Background
from tickwright.cluster.directory import EVERYONE, Listener
from tickwright.cluster.errors import OutageError, StoreError
from tickwright.cluster.health import StoreHealth
from tickwright.protocol import FrameDecoder, TickwrightError
from tickwright.protocol.frames import frame
from tickwright.timeouts import AwakeTimeout

_HOST = "127.0.0.1"
_MAX_BYTES = 16 << 20
_GREETING_WAIT_S = 5.0
_RETRY_S = 0.25


def _send_frame(writer: asyncio.StreamWriter, data: bytes) -> None:
    """Write one message. A peer that has stopped reading is disconnected."""
    if not writer.is_closing():
        writer.write(frame(0, data))
        if writer.transport.get_write_buffer_size() > _MAX_BYTES:
            writer.transport.abort()


async def _deliver_frames(reader: asyncio.StreamReader, listener: Listener) -> None:
    """Pass on each message, until the stream ends."""
    decoder = FrameDecoder(_MAX_BYTES)
    while data := await reader.read(1 << 16):
        for _, payload in decoder.feed(data):
            listener.on_data(payload)


class LocalDirectory:
    """The gateway's `Directory`. It has no rival, so it always holds the lobby."""

    _listener: Listener

    def __init__(self) -> None:
        self.health = StoreHealth("directory")
        self.port = 0
        self.key = secrets.token_hex(16)
        """The secret that workers show, which keeps out other programs on this machine."""
        self._server: asyncio.Server | None = None
        self._workers: dict[str, asyncio.StreamWriter] = {}
        self._tasks = Background()

    async def open(self, listener: Listener) -> None:
        """Listen for workers on a free loopback port, and set `port`."""
        self._listener = listener
        self._server = await asyncio.start_server(self._accept, _HOST, 0)
        self.port = self._server.sockets[0].getsockname()[1]
        listener.on_link(True)

    def send(self, to: str, data: bytes) -> None:
        """Send to one worker or to EVERYONE. A worker that is not connected misses it."""
        for name in self._workers if to == EVERYONE else self._workers.keys() & {to}:
            _send_frame(self._workers[name], data)

    async def hold(self, seconds: float) -> bool:
        """Return True, since the gateway has no rival."""
        return True

    async def release(self) -> None:
        """Do nothing, since nobody is waiting for the lease."""

    async def close(self) -> None:
        """Stop listening, and disconnect the workers."""
        if self._server:
            self._server.close()
        await self._tasks.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        name = ""
        try:
            async with AwakeTimeout(_GREETING_WAIT_S):
                key, _, claimed = (await reader.readline()).strip().partition(b" ")
            if compare_digest(key, self.key.encode()):
                name = claimed.decode()
                self._workers[name] = writer
                await _deliver_frames(reader, self._listener)
        except (OSError, ValueError, TickwrightError):
            pass  # A worker connects again, and its lease covers the rest.
        finally:
            writer.close()
            if self._workers.get(name) is writer:
                del self._workers[name]


class LocalLink:
    """A worker's `Directory`. Whatever it sends goes to the gateway."""

    def __init__(self, port: int, key: str) -> None:
        self.health = StoreHealth("directory")
        self._port = port
        self._key = key
        self._writer: asyncio.StreamWriter | None = None
        self._tasks = Background()

    async def open(self, listener: Listener) -> None:
        """Connect to the gateway, and keep reconnecting.

        Raises StoreError if the first try fails.
        """
        try:
            reader = await self._connect(listener)
        except OSError as error:
            raise StoreError(f"cannot reach the gateway: {error}") from None
        self._tasks.spawn(self._stay_linked(reader, listener))

    def send(self, to: str, data: bytes) -> None:
        """Send to the gateway, if it is connected."""
        if self._writer:
            _send_frame(self._writer, data)

    async def hold(self, seconds: float) -> bool:
        """Return False, since a worker never holds the lobby."""
        return False

    async def release(self) -> None:
        """Do nothing, since a worker never has the lease."""

    async def close(self) -> None:
        """Disconnect from the gateway."""
        await self._tasks.close()
        await self.health.close()
        if self._writer:
            self._writer.close()

    async def _connect(self, listener: Listener) -> asyncio.StreamReader:
        reader, self._writer = await asyncio.open_connection(_HOST, self._port)
        self._writer.write(f"{self._key} {listener.id}\n".encode())
        self.health.succeed()
        listener.on_link(True)
        return reader

    async def _stay_linked(self, reader: asyncio.StreamReader | None, listener: Listener) -> None:
        while True:
            with contextlib.suppress(OSError, TickwrightError):
                await _deliver_frames(reader or await self._connect(listener), listener)
            if self._writer:
                self._writer.close()
                self.health.fail(OutageError("the connection to the gateway has closed"))
                listener.on_link(False)
            reader = self._writer = None
            await asyncio.sleep(_RETRY_S)
