"""Finds the backend events that a match has left in its journal, when no worker can resume it."""

import asyncio

import structlog

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.event_log import events_in, log_of
from tickwright.protocol.frames import parse
from tickwright.protocol.pb.journal_pb2 import EventLog, HandoverState
from tickwright.protocol.recorded_rules import read_checkpoint
from tickwright.store.journals import Journals
from tickwright.sync.journal import TAG_HANDOVER, JournalError, RecordReader

log = structlog.get_logger()


async def salvage_events(journals: Journals, match_id: str, epoch: int) -> EventLog:
    """Take a match's journal under the epoch that gives it up, and return its unstored events.

    It closes `journals`. Raises StoreError.
    """
    reader = _EventReader()
    writer = None
    try:
        writer = await journals.take(match_id, epoch)
        if writer and writer.size:
            async for piece in writer.read_open_segment():
                await asyncio.to_thread(reader.feed, piece)
            reader.finish()
    except (JournalError, TickwrightError) as error:
        why = "a damaged journal may have had backend events, which are lost"
        log.error(why, match=match_id, error=str(error))
    finally:
        if writer:
            writer.close()
        await journals.close()
    return reader.events()


class _EventReader:
    """Reads a journal's events, and nothing that needs the game."""

    def __init__(self) -> None:
        self._records = RecordReader()
        self._log = EventLog()
        self._last_tick = 0

    def feed(self, piece: bytes) -> None:
        for record in self._records.feed(piece):
            if record.tag == TAG_HANDOVER:
                self._log.MergeFrom(parse(HandoverState, record.payload()).backend_events)
            elif record.tag == wire.TAG_FRAME:
                self._last_tick = parse(wire.Frame, record.payload()).tick
            elif record.tag == wire.TAG_CHECKPOINT:
                self._last_tick = read_checkpoint(record.payload()).tick

    def finish(self) -> None:
        self._records.finish()

    def events(self) -> EventLog:
        return log_of(events_in(self._log, self._last_tick))
