"""The wire format: frames, messages, coded errors and signed tickets. See docs/protocol.md."""

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.frames import PROTOCOL_VERSION, FrameDecoder, decode, encode
from tickwright.protocol.pb import wire_pb2 as wire

__all__ = ["PROTOCOL_VERSION", "FrameDecoder", "TickwrightError", "decode", "encode", "wire"]
