"""The TCP port, which takes plain frames, TLS, or both."""

from collections.abc import Callable

from tickwright.protocol import TickwrightError
from tickwright.transport.admission import AdmissionControl
from tickwright.transport.connection import Connection
from tickwright.transport.handshake_queue import HandshakeGate
from tickwright.transport.layer import Layer, lost, stack
from tickwright.transport.security import Security, needs_encryption
from tickwright.transport.sockets import Stream, listen_for_streams
from tickwright.transport.tls import HANDSHAKE_RECORD, TlsLayer


async def listen_tcp(
    host: str, port: int, admission: AdmissionControl, security: Security
) -> tuple[Callable[[], None], int]:
    """Listen on a TCP port. Returns a function that stops listening, and the port taken."""

    def on_stream(stream: Stream, peer: str) -> None:
        connection = Connection(peer)
        if security.certificate:
            stack(stream, _TlsDetector(peer, admission, security), connection)
        else:
            stack(stream, connection)
        admission.accept_or_refuse(connection)

    return await listen_for_streams(on_stream, host, port, admission.limits.accepts_a_turn)


class _TlsDetector(Layer):
    """Waits for the first byte, which tells TLS from a plain frame, and then leaves the stack."""

    def __init__(self, host: str, admission: AdmissionControl, security: Security) -> None:
        self._host = host
        self._admission = admission
        self._security = security
        # These hold the calls that came before the first byte showed how to send anything.
        self._early_writes: list[bytes] = []
        self._finishing = False

    def write(self, data: bytes) -> None:
        self._early_writes.append(data)

    def finish(self, error: TickwrightError | None) -> None:
        self._finishing = True

    def on_eof(self, may_reply: bool) -> None:
        self.sever(lost("the peer closed the connection"))

    def receive(self, data: bytes, arrived_at: float) -> None:
        stream = self.below
        connection = self.above
        certificate = self._security.certificate
        assert stream and connection and certificate
        is_tls = data[0] == HANDSHAKE_RECORD
        if is_tls and not self._admission.may_shake_hands(self._host):
            self.sever(lost("there are too many handshakes"))
            return
        successor = stream
        if is_tls:
            successor = TlsLayer(certificate.context)
            stack(stream, HandshakeGate(self._admission.handshake_queue), successor)
        stack(successor, connection)
        for early in self._early_writes:
            successor.write(early)
        if self._finishing:
            successor.finish(None)
        elif not (is_tls or self._security.allow_plain):
            connection.on_fault(needs_encryption())
        stream.receive(data, arrived_at)
