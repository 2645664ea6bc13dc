"""The sync modes' names, and their numbers on the wire."""

from tickwright.protocol.errors import TickwrightError
from tickwright.protocol.pb import wire_pb2 as wire

_MODES = {"": wire.MODE_DEFAULT, "framesync": wire.MODE_FRAMESYNC, "statesync": wire.MODE_STATESYNC}


def mode_number(name: str) -> wire.Mode:
    if name not in _MODES:
        message = f"the mode is framesync or statesync, not {name!r}"
        raise TickwrightError(wire.INVALID_ARGUMENT, message)
    return _MODES[name]


def mode_name(number: int) -> str:
    return next((name for name, each in _MODES.items() if each == number), f"mode {number}")
