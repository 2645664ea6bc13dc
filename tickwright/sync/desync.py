"""Desync reports: which fields differed between the server's world and a client's."""

from itertools import islice
from typing import Any

from tickwright.protocol import wire
from tickwright.sim import Snapshot, SnapshotError
from tickwright.sim.schema import json_value

REPORT_FORMAT = 1
MAX_ERROR_CHARS = 500
_MAX_FIELDS = 100


def upload_limit(agreed_bytes: int) -> int:
    """The largest state worth sending. Unpacking one costs the whole worker time."""
    return 2 * agreed_bytes + (32 << 10)


def compare(ours: Snapshot | None, claim: wire.Desync) -> dict[str, Any]:
    report: dict[str, Any] = {"format": REPORT_FORMAT, "tick": claim.tick, "differences": []}
    if claim.error:
        report["client_error"] = claim.error[:MAX_ERROR_CHARS]
    if ours is None:
        return report | {"note": "the server no longer has its state for this tick"}
    try:
        theirs = Snapshot.from_bytes(ours.specs, claim.state)
    except SnapshotError as error:
        return report | {"note": f"the client's state is missing or unreadable: {error}"}
    found = list(islice(ours.diff(theirs), _MAX_FIELDS + 1))
    for difference in found[:_MAX_FIELDS]:
        table, entity, field, server, client = map(json_value, difference)
        report["differences"].append(
            {"table": table, "entity": entity, "field": field, "server": server, "client": client}
        )
    if len(found) > _MAX_FIELDS:
        report["note"] = f"only the first {_MAX_FIELDS} differences are listed"
    return report
