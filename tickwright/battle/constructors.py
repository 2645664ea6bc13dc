"""Makes a whole `Match` from new worlds, or from worlds and a journal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import structlog

from tickwright.battle.absence import Absence
from tickwright.battle.broadcast import Broadcast, DelayedBroadcast
from tickwright.battle.event_match import EventMatch
from tickwright.battle.limits import MatchLimits, check_size
from tickwright.battle.match import NO_PAST, Match, Past
from tickwright.battle.match_journal import Durable, MatchJournal
from tickwright.battle.seats import Seats, first_seating
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.event_log import events_in
from tickwright.protocol.pb.control_pb2 import StartMatch
from tickwright.protocol.pb.journal_pb2 import HandoverState, JournalHeader
from tickwright.sim import Game, World
from tickwright.store.journals import JournalWriter
from tickwright.sync.journal import JournalError
from tickwright.sync.messages import frame_from, skip_to_frame
from tickwright.sync.recorder import Recorder, Tick
from tickwright.sync.saved_match import SavedMatch
from tickwright.sync.state_schema import described, recorded_schema

log = structlog.get_logger()

SEE_ALL_DELAY_S = 30
"""The spectator delay from which spectators see hidden rows.

With a shorter delay they see only what is public.
"""


class Broadcasts(NamedTuple):
    """A match's live broadcast, and its delayed one if spectators are kept behind."""

    live: Broadcast
    delayed: DelayedBroadcast | None

    @classmethod
    def of(cls, worlds: Sequence[World], settings: wire.RoomSettings) -> "Broadcasts":
        """Wrap one new world, or two if the second is for delayed spectators."""
        delay_s = settings.spectator_delay_s
        # A framesync room has no secrets: anyone in it may take the frame feed.
        see_all = settings.mode == wire.MODE_FRAMESYNC or delay_s >= SEE_ALL_DELAY_S
        live = Broadcast(worlds[0], spectators_see_all=see_all)
        if len(worlds) == 1:
            return cls(live, None)
        return cls(live, DelayedBroadcast(worlds[1], delay_s, spectators_see_all=see_all))


def starters(game: Game, start: StartMatch) -> Sequence[wire.Member]:
    """Return the members who are seated at tick 0.

    A drop-in world starts empty, and its players join as they connect.
    """
    return () if game.drop_in else start.members


def new_match(
    broadcasts: Broadcasts,
    start: StartMatch,
    limits: MatchLimits,
    writer: JournalWriter,
    now: float,
    wall_ms: int,
) -> Match:
    """A match at tick 0, whose journal has been begun."""
    live = broadcasts.live
    check_size(live.world, 0, limits)
    members = starters(live.world.game, start)
    live.open_seats(member.seat for member in members)
    header = JournalHeader(
        match_id=start.match_id,
        epoch=start.epoch,
        mode=start.settings.mode,
        members=members,
        started_at_ms=wall_ms,
    )
    recorder = _recorder(live.world, header, writer, limits, None)
    recorder.note(HandoverState(epoch=start.epoch))
    journal = MatchJournal(writer, recorder, 0, log.bind(match=start.match_id))
    seats = Seats(live.replicated, first_seating(members), limits.inputs)
    match = _match(
        broadcasts, start, limits, seats, journal, now, NO_PAST, HandoverState(), wall_ms
    )
    if match.backlog is not None:
        match.backlog.collect(())
    match.flush(now)
    return match


def replay_saved(broadcasts: Broadcasts, saved: SavedMatch, now: float) -> Iterator[None]:
    """Restore the last checkpoint and run the ticks after it, yielding between them."""
    live, delayed = broadcasts
    world = live.world
    # A new world is already at tick 0, with its first events.
    if saved.checkpoint.tick or saved.checkpoint.packed_rules:
        snapshot = world.parse_snapshot(saved.checkpoint.state, saved.checkpoint.tick)
        world.restore(snapshot)
        if delayed:
            delayed.world.restore(snapshot)
    live.open_seats(saved.handover.members)
    for message in saved.frames:
        frame = frame_from(message, world)
        try:
            skip_to_frame(world, message.tick)
        except TickwrightError as error:
            raise JournalError(error.message) from None
        world.step(frame)
        if not saved.agrees_with(world, message):
            raise JournalError(f"this build's rules differ from the journal's at {world.tick}")
        live.note_step(frame)
        durable = Durable([Tick(world.tick, frame, encode(message))], world.tick, None)
        live.publish(durable)
        if delayed:
            delayed.withhold(durable, now)
        yield


def resumed_match(
    broadcasts: Broadcasts,
    start: StartMatch,
    limits: MatchLimits,
    writer: JournalWriter,
    now: float,
    saved: SavedMatch,
    wall_ms: int = 0,
    *,
    upgraded: bool = False,
) -> Match:
    """Make a match that carries on from its journal.

    The worlds must have been brought to the last tick by `replay_saved` or, if the match is
    `upgraded`, by `carry_over`. An event-driven match skips to the tick that `wall_ms` falls in.
    """
    live = broadcasts.live
    handover = saved.handover
    writer.rewind(writer.size - saved.torn_bytes)
    recorder = _recorder(live.world, saved.header, writer, limits, saved)
    journal = MatchJournal(writer, recorder, live.world.tick, log.bind(match=start.match_id))
    if result := saved.result:
        result.epoch = start.epoch
        journal.add_result(result, is_stored=True)
    else:
        recorder.note(HandoverState(epoch=start.epoch))
    if upgraded:
        about = JournalHeader(
            match_id=start.match_id, epoch=start.epoch, since_tick=live.world.tick
        )
        recorder.record_upgrade(described(live.world, about), saved.header)
    has_events = bool(events_in(handover.backend_events, live.world.tick))
    past = Past(
        dict(handover.last_ticks),
        handover.speed or 1,
        handover.paused,
        result,
        handover.freed,
        has_events,
    )
    seats = Seats(live.replicated, handover, limits.inputs)
    if recorder.upgrade and seats.commands:
        seats.commands.note_upgrade(recorder.upgrade.since_tick)
    if recorder.upgrade and seats.external and saved.header.schema:
        seats.external.note_first_schemas(recorded_schema(saved.header).external_events)
    if seats.external and seats.external.applied != handover.injected:
        recorder.note(HandoverState(injected=seats.external.applied))
    match = _match(broadcasts, start, limits, seats, journal, now, past, handover, wall_ms)
    if match.backlog is not None:
        match.backlog.inherit(handover.backend_events, has_ended=result is not None)
    match.flush(now)
    return match


def _match(
    broadcasts: Broadcasts,
    start: StartMatch,
    limits: MatchLimits,
    seats: Seats,
    journal: MatchJournal,
    now: float,
    past: Past,
    handover: HandoverState,
    wall_ms: int,
) -> Match:
    """A match of the kind that the game calls for."""
    game = broadcasts.live.world.game
    parts = (start, limits, *broadcasts, seats, journal, now, past)
    if not (game.event_driven or (game.drop_in and game.drop_in.sleeps)):
        return Match(*parts)
    absence = Absence(journal.recorder, limits, handover, now, wall_ms)
    return EventMatch(*parts, absence, handover) if game.event_driven else Match(*parts, absence)


def _recorder(
    world: World,
    header: JournalHeader,
    writer: JournalWriter,
    limits: MatchLimits,
    saved: SavedMatch | None,
) -> Recorder:
    if drop_in := world.game.drop_in:
        writer.replay_ticks = drop_in.replay_s * world.game.tick_hz
    return Recorder(
        world,
        header,
        writer.append,
        limits.hash_every,
        saved=saved,
        written=writer.size,
        segment_s=writer.segmenting.seconds,
        close_segment=writer.close_segment,
    )
