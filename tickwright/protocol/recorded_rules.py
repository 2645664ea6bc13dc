"""How a journal describes its rules, in its header and again in each checkpoint after an upgrade.

The gateway reads checkpoints too, so this module loads no simulation.
"""

import sys
from typing import NamedTuple

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.frames import MAX_STATE_BYTES, parse
from tickwright.protocol.pb.journal_pb2 import JournalHeader, StoredCheckpoint

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_NO_TICK = (1 << 32) - 1
_LEAST_PREFIX_BYTES = 8
_OPTIONS: dict[int, int] = {zstd.CompressionParameter.enable_long_distance_matching: True}


class Checkpoint(NamedTuple):
    """A world's state after a tick, as a journal stores it."""

    tick: int
    state: bytes
    packed_rules: bytes
    """Empty while the match has the rules that it began with."""


def checkpoint_payload(checkpoint: Checkpoint) -> bytes:
    tick, state, rules = checkpoint
    stored = StoredCheckpoint(tick=tick, state=state)
    if rules:
        stored = StoredCheckpoint(
            tick=_NO_TICK, upgraded={"tick": tick, "state": state, "rules": rules}
        )
    return stored.SerializeToString()


def read_checkpoint(payload: bytes) -> Checkpoint:
    """Read a checkpoint's record. Raises TickwrightError if it is malformed."""
    stored = parse(StoredCheckpoint, payload)
    if stored.HasField("upgraded"):
        return Checkpoint(stored.upgraded.tick, stored.upgraded.state, stored.upgraded.rules)
    return Checkpoint(stored.tick, stored.state, b"")


def pack_rules(rules: JournalHeader, first: JournalHeader) -> bytes:
    """Later rules, in about as many bytes as they differ by from the journal's own header."""
    data = rules.SerializeToString(deterministic=True)
    return zstd.compress(data, options=_OPTIONS, zstd_dict=_prefix(first))


def unpack_rules(packed: bytes, first: JournalHeader) -> JournalHeader:
    """The rules of a checkpoint, given the journal's own header. Raises TickwrightError."""
    if not packed:
        return first
    decompressor = zstd.ZstdDecompressor(_prefix(first))
    try:
        data = decompressor.decompress(packed, MAX_STATE_BYTES)
    except zstd.ZstdError:
        data = b""
    if not (data and decompressor.eof):
        raise TickwrightError(wire.MALFORMED, "the rules of a checkpoint cannot be read")
    return parse(JournalHeader, data)


def rules_id(rules_hash: str, code_digest: str) -> str:
    """What tells two builds apart, even when they differ only by an edit under `--reload`."""
    return rules_hash + code_digest


def _prefix(first: JournalHeader) -> tuple[zstd.ZstdDict, int]:
    known = first.schema + first.content_json.encode()
    return zstd.ZstdDict(known.rjust(_LEAST_PREFIX_BYTES, b"\0"), is_raw=True).as_prefix
