"""Errors that cross the wire."""

from tickwright.protocol.pb import wire_pb2 as wire

_MAX_MESSAGE_CHARS = 500


class TickwrightError(Exception):
    """A refusal, with a stable `code` from `wire.ErrorCode` and a sentence that names the cause."""

    def __init__(self, code: wire.ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    @property
    def code_name(self) -> str:
        known = self.code in wire.ErrorCode.values()
        return wire.ErrorCode.Name(self.code) if known else f"CODE_{self.code}"

    def __str__(self) -> str:
        return f"{self.message} ({self.code_name})"

    def to_wire(self, request: int = 0, *, fatal: bool = False) -> wire.Error:
        # A message may quote what the peer sent, which must not make the reply large.
        message = self.message[:_MAX_MESSAGE_CHARS]
        return wire.Error(request=request, code=self.code, message=message, fatal=fatal)

    @classmethod
    def from_wire(cls, error: wire.Error) -> "TickwrightError":
        return cls(error.code, error.message)
