"""Errors that cross the wire."""

from collections.abc import Callable
from math import ceil

from tickwright.protocol.pb import wire_pb2 as wire

_MAX_MESSAGE_CHARS = 500
_BUSY = (wire.SERVER_FULL, wire.UNAVAILABLE)


class TickwrightError(Exception):
    """A request was refused, or a connection failed."""

    def __init__(self, code: wire.ErrorCode, message: str, retry_after_s: float = 0) -> None:
        super().__init__(code, message)
        self.code = code
        """The cause, as a member of `wire.ErrorCode`.

        Codes are stable, so programs may test them.
        """
        self.message = message
        """A sentence that names the cause, for people. Its wording may change."""
        self.retry_after_s = retry_after_s
        """If not 0, the server is only busy, and asks to be tried again after so many seconds."""

    @property
    def code_name(self) -> str:
        """The name of `code`, such as "ROOM_FULL", or "CODE_n" for one that this release lacks."""
        known = self.code in wire.ErrorCode.values()
        return wire.ErrorCode.Name(self.code) if known else f"CODE_{self.code}"

    def __str__(self) -> str:
        return f"{self.message} ({self.code_name})"

    def to_wire(self, request: int = 0, *, fatal: bool = False) -> wire.Error:
        """The `Error` message that answers the request of this number. A long text is cut short."""
        # A message may quote what the peer sent, which must not make the reply large.
        message = self.message[:_MAX_MESSAGE_CHARS]
        return wire.Error(
            request=request,
            code=self.code,
            message=message,
            fatal=fatal,
            retry_after_ms=ceil(self.retry_after_s * 1000),
        )

    @classmethod
    def from_wire(cls, error: wire.Error) -> "TickwrightError":
        """The error to raise for an `Error` message that was received."""
        return cls(error.code, error.message, error.retry_after_ms / 1000)


def with_retry_time(error: TickwrightError, retry_after_s: Callable[[], float]) -> TickwrightError:
    """Give a retry time to a refusal for load or for an outage, unless it has one already."""
    if error.code in _BUSY and not error.retry_after_s:
        return TickwrightError(error.code, error.message, retry_after_s())
    return error


def retry_after_header(error: TickwrightError) -> dict[str, str]:
    """The HTTP header for a refusal's retry time, if it has one."""
    return {"Retry-After": str(ceil(error.retry_after_s))} if error.retry_after_s else {}
