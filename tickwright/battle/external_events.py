"""External events that wait for their frame: the next one, or the one in which a seat joins."""

from collections.abc import Sequence
from typing import NamedTuple

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import ExternalEvent
from tickwright.protocol.pb.journal_pb2 import HandoverState, InjectedBatch
from tickwright.protocol.rows import translated
from tickwright.sim import Game, SetupError
from tickwright.sim.frame_checks import checked_events
from tickwright.sim.seats import FrameRow
from tickwright.sync.schema import full_schema

_Schemas = Sequence[wire.TableSchema]


class _Loadout(NamedTuple):
    """The events that enter the world with one player."""

    user_id: str
    rows: tuple[FrameRow, ...]


class ExternalEvents:
    """Holds external events until a frame takes them.

    Until then they are not journalled, and the lobby gives them to any new owner.

    Events may come with the schemas that they were checked against. If the match has been upgraded
    since, their fields are matched by name, and one that no longer fits is left out. Otherwise each
    method that is given events raises INVALID_ARGUMENT if one does not fit the game.
    """

    def __init__(self, game: Game, handover: HandoverState, tick: int) -> None:
        """`handover` and `tick` are the state at the end of the journal."""
        self.may_be_behind = handover.HasField("epoch")
        """Whether the match has resumed, and has yet to fetch any injected events that it lost."""
        self.applied = InjectedBatch()
        """The latest batch of injected events that the rules have run to the end of its tick."""
        self.applied.CopyFrom(handover.injected)
        if self.applied.tick > tick:  # The journal was cut between this record and its frame.
            self.applied.last = self.applied.first - 1
        self._game = game
        self._places = {kind.__table__.name: n for n, kind in enumerate(game.external_events)}
        self._schemas = [full_schema(kind) for kind in game.external_events]
        self._first_schemas: _Schemas = ()
        self._start_rows: tuple[FrameRow, ...] = ()
        self._loadouts: dict[int, _Loadout] = {}
        """The loadouts that wait for their players to enter the world, by seat."""
        self._batch: tuple[FrameRow | None, ...] = ()
        """The injected events for the next frame, with None for each that no longer fits."""

    @property
    def has_batch_waiting(self) -> bool:
        """Whether there are injected events that no tick has run yet."""
        return bool(self._batch)

    def note_first_schemas(self, schemas: _Schemas) -> None:
        """Give an upgraded match the schemas that its events for the start were made with."""
        self._first_schemas = schemas

    def add_at_start(self, events: Sequence[ExternalEvent]) -> None:
        """Put events first in the next frame, which must be the match's first."""
        self._start_rows = _kept(self._rows(events, _by_type(events, self._first_schemas)))

    def add_on_join(
        self, member: wire.Member, events: Sequence[ExternalEvent], schemas: _Schemas = ()
    ) -> None:
        """Put events into the frame in which a member enters the world: tick 1, at the start.

        They replace any that wait for that seat.
        """
        rows = _kept(self._rows(events, _by_type(events, schemas)))
        self._loadouts[member.seat] = _Loadout(member.user_id, rows)

    def inject(self, events: Sequence[ExternalEvent], schemas: _Schemas = ()) -> None:
        """Put into the next frame the injected events, if any, that follow `applied`."""
        assert not self._batch, "a match has one batch at a time"
        self._batch = self._rows(events, schemas or [None] * len(events))
        self.may_be_behind = False

    def take(self, joiners: Sequence[wire.Member]) -> tuple[FrameRow, ...]:
        """The rows for the next frame, in which `joiners` enter the world.

        Injected events come last, so that they find every seat with its loadout.
        """
        rows = self._start_rows
        self._start_rows = ()
        for member in joiners:
            loadout = self._loadouts.pop(member.seat, None)
            if loadout and loadout.user_id == member.user_id:
                rows += loadout.rows
        return rows + _kept(self._batch) if self._batch else rows

    def on_stepped(self, tick: int) -> HandoverState | None:
        """Mark the waiting batch as applied.

        Returns what to journal before its frame, if anything.
        """
        if not self._batch:
            return None
        earlier = self.applied.last
        self.applied = InjectedBatch(first=earlier + 1, last=earlier + len(self._batch), tick=tick)
        self.applied.unfit = sum(1 << n for n, row in enumerate(self._batch) if row is None)
        self._batch = ()
        return HandoverState(injected=self.applied)

    def _rows(
        self, events: Sequence[ExternalEvent], schemas: Sequence[wire.TableSchema | None]
    ) -> tuple[FrameRow | None, ...]:
        return tuple(self._row(*each) for each in zip(events, schemas, strict=True))

    def _row(self, event: ExternalEvent, schema: wire.TableSchema | None) -> FrameRow | None:
        place = self._places.get(event.type, -1)
        cells = list(event.cells)
        if schema and (place < 0 or schema != self._schemas[place]):
            try:
                place, cells = translated(schema, cells, self._schemas, "external event")
            except TickwrightError as error:
                # Imported late, so that a quiet `tickwright sim` does not load structlog.
                import structlog

                why = "an event does not fit the upgraded rules"
                structlog.get_logger().warning(why, error=error.message)
                return None
        try:
            return checked_events(self._game, [(place, *cells)])[0]
        except SetupError as error:
            raise TickwrightError(wire.INVALID_ARGUMENT, str(error)) from None


def _by_type(events: Sequence[ExternalEvent], schemas: _Schemas) -> list[wire.TableSchema | None]:
    by_name = {each.name: each for each in schemas}
    return [by_name.get(each.type) for each in events]


def _kept(rows: Sequence[FrameRow | None]) -> tuple[FrameRow, ...]:
    return tuple(row for row in rows if row is not None)
