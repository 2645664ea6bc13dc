import struct
from collections.abc import Callable, Iterable
from typing import Any, Final, TypeVar

from google.protobuf.message import Message

_M = TypeVar("_M", bound=Message)

PROTOCOL_VERSION: Final[int]
"""The version of the wire protocol, which a client names in its `Hello`."""
HEADER: Final[struct.Struct]
COMPRESSED: Final[int]
MAX_STATE_BYTES: Final[int]
"""The limit on a frame that carries a whole world."""
MESSAGE_TYPES: Final[dict[int, type[Any]]]
TAGS: Final[dict[type[Any], int]]

def encode(message: Message) -> bytes:
    """A `wire` message as one frame, compressed if that makes a long one shorter.

    Raises KeyError for a message that has no tag, and so travels only inside others.
    """

def frame(tag: int, payload: bytes) -> bytes: ...
def decode(tag: int, payload: bytes) -> Any:
    """The `wire` message in a frame that `FrameDecoder.feed` gave.

    Raises TickwrightError with the code UNKNOWN_TAG or MALFORMED.
    """

def parse(kind: type[_M], payload: bytes) -> _M: ...
def decompress(payload: bytes, max_bytes: int) -> bytes: ...

class FrameHandler: ...

class FrameDecoder:
    """Splits a byte stream into frames, however the stream was cut up on the way.

    `max_bytes` limits each payload, both as it is sent and once it is decompressed.
    """

    max_bytes: int
    exceptions: dict[int, Callable[[], int]]
    def __init__(self, max_bytes: int) -> None: ...
    def __setstate__(self, state: dict[str, Any]) -> None: ...
    def feed(self, data: bytes) -> Iterable[tuple[int, bytes]]:
        """Take the stream's next bytes, and yield (tag, payload) for each frame that they complete.

        The bytes are taken only once the result is iterated. Raises TickwrightError with the code
        TOO_LARGE, or MALFORMED for a payload that cannot be decompressed.
        """
