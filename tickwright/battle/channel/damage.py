"""Explains a live match's damage by playing its recent ticks again, in a second world."""

import asyncio
from contextlib import suppress
from time import perf_counter

from tickwright.battle.limits import OverLimit
from tickwright.battle.match import Match
from tickwright.battle.toolkit import uses_toolkit
from tickwright.cluster.bus import Bus, unavailable
from tickwright.cluster.errors import StoreError
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import EXPLAIN_TIMEOUT_S, Json, invalid
from tickwright.protocol.pb.control_pb2 import ReadSegments
from tickwright.sim import RulesError
from tickwright.sync.journal import JournalError
from tickwright.sync.replay import Replay

LOOK_BACK_S = 20
_MAX_JOURNAL_BYTES = 32 << 20
_AFTERWARDS = "use `tickwright replay explain` once it has ended"
_SLICE_S = 0.002
_RESTS_A_SLICE = 2
"""How many slices' time a trace rests after each slice, which leaves the rest to the ticks."""


class DamageExplainer:
    """Answers `explain_damage`, for one caller at a time."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._turn = asyncio.Lock()

    async def explain(self, match: Match, unit: int, until: int) -> Json:
        """Trace the last damage to `unit` by tick `until`. Raises TickwrightError.

        A `unit` of 0 means any unit, and an `until` of 0 means the present tick.
        """
        if not uses_toolkit(match.game):
            raise invalid(f"{match.game.name} does not use the combat toolkit, so it has no trace")
        try:
            async with asyncio.timeout(EXPLAIN_TIMEOUT_S), self._turn:
                return await self._trace(match, unit, until)
        except TimeoutError:
            raise TickwrightError(wire.TIMED_OUT, f"tracing took too long; {_AFTERWARDS}") from None
        except (JournalError, RulesError, OverLimit, StoreError) as error:
            raise unavailable(f"the match cannot be played again: {error}") from None

    async def _trace(self, match: Match, unit: int, until: int) -> Json:
        # Imported late, so that a worker whose games do not use the toolkit never loads it.
        from tickwright.combat.explain import Search

        until = min(until or match.world.tick, match.world.tick)
        wanted_from = max(until - LOOK_BACK_S * match.game.tick_hz, 0)
        if (upgrade := match.journal.recorder.upgrade) and until > upgrade.since_tick:
            # A trace cannot cross an upgrade, which replaces the world.
            wanted_from = max(wanted_from, upgrade.since_tick)
        journal = await self._read_journal(match, wanted_from, until)
        replay = await asyncio.to_thread(Replay, journal, "its journal")
        until = min(until, replay.ticks)
        checkpoints = replay.checkpoint_ticks
        since = max((each for each in checkpoints if each <= wanted_from), default=checkpoints[0])
        began = perf_counter()
        for world in replay.seek_in_steps(match.game, since):  # noqa: B007 (it is used below)
            began = await _rest_if_due(began)
        search = Search(world, "damage", unit)
        while world.tick < until:
            replay.step_strictly(world)
            began = await _rest_if_due(began)
        if not (chain := search.found().chain):
            victim = f" to unit {unit}" if unit else ""
            why = f"there was no damage{victim} from tick {since} to {until}"
            raise TickwrightError(wire.NOT_FOUND, why)
        causes = [each.as_json() for each in chain]
        return {"match": match.id, "from_tick": since, "to_tick": until, "chain": causes}

    async def _read_journal(self, match: Match, first: int, last: int) -> bytes:
        """Read the part of the journal that has these ticks.

        In a cluster, the lobby is asked for the segments that have been archived.
        """
        writer = match.journal.writer
        header = match.journal.recorder.header_record
        older = b""
        if not writer.has_tick(first):
            with suppress(TickwrightError):  # The trace then begins later, if it can.
                older, first = await self._read_archived(match.id, first, last)
        newer = await writer.read_ticks(first, last, _MAX_JOURNAL_BYTES) if first <= last else None
        if not (older or newer):
            why = f"the journal near tick {last} is too long, or is on its way to the archive"
            raise TickwrightError(wire.TOO_LARGE, f"{why}; {_AFTERWARDS}")
        return header + older.removeprefix(header) + (newer or b"").removeprefix(header)

    async def _read_archived(self, match_id: str, first: int, last: int) -> tuple[bytes, int]:
        """Fetch archived segments, and return them with the first wanted tick that they lack."""
        data = bytearray()
        while True:
            asked = ReadSegments(
                match_id=match_id, first_tick=first, last_tick=last, skip=len(data)
            )
            piece = await self._bus.call(self._bus.lobby, asked)
            if not piece.data or piece.size > _MAX_JOURNAL_BYTES:
                return b"", first
            data += piece.data
            if len(data) >= piece.size:
                return bytes(data), piece.end_tick


async def _rest_if_due(began: float) -> float:
    """Sleep if the current slice of time is used up, and return when the next slice began."""
    if (spent_s := perf_counter() - began) <= _SLICE_S:
        return began
    await asyncio.sleep(spent_s * _RESTS_A_SLICE)
    return perf_counter()
