"""TLS over bytes that someone else reads and writes, so that a socket can be read once a tick."""

import asyncio
import ssl
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

HANDSHAKE_RECORD = 0x16
"""The first byte from a TLS client. No frame has this tag."""

_RECORD_BYTES = 16 << 10


_system_trust = cache(ssl.create_default_context)


async def trusted(given: ssl.SSLContext | None) -> ssl.SSLContext:
    """By default the system's authorities, which are slow to read."""
    return given or await asyncio.to_thread(_system_trust)


def explain(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    return f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}"


class Tls:
    def __init__(
        self, context: ssl.SSLContext, output: Callable[[bytes], None], server_name: str = ""
    ) -> None:
        """With a `server_name`, this is the client."""
        self.ready = False
        self.output = output
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(
            self._incoming, self._outgoing, not server_name, server_name or None
        )

    def send(self, data: bytes) -> None:
        """Only once it is ready."""
        # In pieces, since the buffer never shrinks from the most that it has held.
        for start in range(0, len(data), _RECORD_BYTES):
            self._tls.write(data[start : start + _RECORD_BYTES])
            self.output(self._outgoing.read())

    def receive(self, data: bytes) -> bytes:
        """The plain bytes that `data` completes. Raises `ssl.SSLError`."""
        self._incoming.write(data)
        plain = b""
        try:
            if not self.ready:
                self._tls.do_handshake()
                self.ready = True
            while self._incoming.pending:
                piece = self._tls.read(_RECORD_BYTES)
                if not piece:  # The peer has closed. Nothing after that may pile up here.
                    self._incoming.read()
                plain += piece
        except ssl.SSLWantReadError:
            pass
        finally:
            if self._outgoing.pending:
                self.output(self._outgoing.read())
        return plain


class TlsTransport(asyncio.Transport):
    """A server's socket, for aiohttp. uvloop's `start_tls` can miss a prompt first message."""

    def __init__(self, raw: asyncio.Transport, context: ssl.SSLContext) -> None:
        super().__init__()
        self._raw = raw
        self._context = context
        self.tls = Tls(context, self._put)

    @property
    def _sendfile_compatible(self) -> NoReturn:
        """asyncio's `sendfile` asks. Only on this error does aiohttp write the file instead."""
        raise NotImplementedError

    def decrypt(self, data: bytes) -> bytes:
        try:
            return self.tls.receive(data)
        except ssl.SSLError:
            self.abort()
            return b""

    def write(self, data: Any) -> None:
        try:
            self.tls.send(data)
        except ssl.SSLError:
            self.abort()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._context if name == "sslcontext" else self._raw.get_extra_info(name, default)

    def get_write_buffer_size(self) -> int:
        return self._raw.get_write_buffer_size()

    def is_closing(self) -> bool:
        return self._raw.is_closing()

    def pause_reading(self) -> None:
        self._raw.pause_reading()

    def resume_reading(self) -> None:
        self._raw.resume_reading()

    def close(self) -> None:
        self._raw.close()

    def abort(self) -> None:
        self._raw.abort()

    def _put(self, data: bytes) -> None:
        if not self._raw.is_closing():
            self._raw.write(data)
