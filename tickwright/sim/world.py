"""A world: a game's tables, and the step that takes them from one tick to the next."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.errors import RulesError, SetupError, SnapshotError
from tickwright.sim.events import EventQueue, dispatch
from tickwright.sim.fixed import Fixed
from tickwright.sim.game import Game, Outcome
from tickwright.sim.history import History, Past
from tickwright.sim.profiler import Profiler
from tickwright.sim.rng import Rng, RngState, seeded_state
from tickwright.sim.rows import INPUT_FIELDS_START, Event, Row, cells_of
from tickwright.sim.schema import Audience
from tickwright.sim.seats import Frame, Presence, Seat, SeatChange, SeatChanged
from tickwright.sim.services import Services
from tickwright.sim.snapshot import Snapshot
from tickwright.sim.systems import bind, handled_event
from tickwright.sim.timers import Timers, timer_table
from tickwright.sim.view import View

R = TypeVar("R", bound=Row)
S = TypeVar("S")

_EMPTY_FRAME = Frame()


class Progress(Row, name="world", audience=Audience.NOBODY, limit=1):
    tick: int = 0
    next_entity: int = 1
    next_event: int = 1
    finished: bool = False


_TICK, _FINISHED = (Progress.__table__.index[name] for name in ("tick", "finished"))


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What makes one match of a game differ from another, apart from its inputs."""

    seats: int
    roster: Sequence[SeatChange]
    seed: int = 0
    options: Mapping[str, int | str] = field(default_factory=dict)

    @classmethod
    def filled(
        cls, game: Game, players: int, seed: int = 0, options: Mapping[str, int | str] | None = None
    ) -> "Setup":
        """Every seat taken, with teams and picks dealt in turn."""
        roster = [
            SeatChange(seat, team=seat % (game.teams or 1), pick=seat % (len(game.picks) or 1))
            for seat in range(players)
        ]
        return cls(seats=players, roster=roster, seed=seed, options=options or {})


class World(View):
    """All of a match's state. Only `step` and `restore` should change it."""

    def __init__(
        self, game: Game, setup: Setup, profiler: Profiler | None = None, *, gradually: bool = False
    ) -> None:
        """One that is made `gradually` is ready once `set_up_further` returns False."""
        if not 1 <= setup.seats <= game.max_players:
            raise SetupError(f"{game.name} has 1 to {game.max_players} seats, not {setup.seats}")
        events: tuple[type[Event], ...] = (SeatChanged, *game.events)
        # The engine's counters go last, so that a diff names the game's own fields first.
        timers = [timer_table(kind) for kind in events if kind.__table__.timed]
        engines: list[type[Row]] = [Seat, Past, RngState, Progress]
        kinds: list[type[Row]] = [*game.tables, *events, *timers, game.input, *engines]
        super().__init__(kinds, game.resolve_options(setup.options))
        self.specs = tuple(kind.__table__ for kind in kinds)
        names = [spec.name for spec in self.specs]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise RulesError(f"game {game.name} has two tables called {repeated[0]}")
        self.game = game
        self.setup = setup
        self.profiler = profiler
        self.services = Services(game.services, self)
        self.announced: list[Event] = []
        """The last tick's events that have an audience. This is output, not state."""

        self._last_tick = self.option("ticks")
        self._progress = self[Progress].append(Progress(), 1)
        self._progress_cells = self[Progress].fixed_cells()
        self._inputs = self[game.input]
        self._once_columns = [
            INPUT_FIELDS_START + place for place, each in enumerate(game.input_fields) if each.once
        ]
        for seat in range(setup.seats):
            self.seats.append(Seat(index=seat, team=seat, pick=0, presence=0), seat + 1)
            self._inputs.append(game.input(seat=seat), seat + 1)
        self._input_cells = self._inputs.fixed_cells()
        self._streams = self._seed_streams()
        self._history = History(self[Past], self.tables, game.tick_hz)
        self._timers = Timers(self)

        self._systems = [bind(system, self) for system in (*game.before_tick, *game.systems)]
        self._after_tick = [bind(system, self) for system in game.after_tick]
        queues = {kind: EventQueue(self[kind]) for kind in events}
        for handler in game.handlers:
            kind = handled_event(handler)
            if kind not in queues:
                raise RulesError(f"{handler.__name__} handles {kind.__name__}: add it to events")
            queues[kind].handlers.append(bind(handler, self, queues[kind].batch))
        self._queues = list(queues.values())

        self._setting_up = self._set_up()
        if not gradually:
            for _ in self._setting_up:
                pass

    def set_up_further(self) -> bool:
        """Run the game's setup as far as its next `yield`. Returns whether there is more."""
        return next(self._setting_up, False)

    @property
    def tick(self) -> int:
        """The tick being run, or the last one run; 0 during setup."""
        return self._progress_cells[_TICK]

    @property
    def over(self) -> bool:
        return self._progress_cells[_FINISHED] != 0

    def finish(self) -> None:
        """End the match when this tick is done."""
        self._progress.finished = True

    def outcome(self) -> Outcome:
        return self.game.result(self) if self.game.result else Outcome()

    def rng(self, stream: str = "rng") -> Rng:
        if stream not in self._streams:
            known = ", ".join(self._streams)
            raise RulesError(f"there is no random stream {stream!r}; streams has {known}")
        return self._streams[stream]

    def service(self, kind: type[S]) -> S:
        found: S = self.services.get(kind)
        return found

    def after(self, ticks: int, event: Event, *, every: int = 0) -> int:
        """Raise a `timed` event later, and then every so many ticks. Returns the timer's id."""
        return self._timers.start(ticks, event, every)

    def cancel(self, timer: int) -> None:
        self._timers.cancel(timer)

    def new_id(self) -> int:
        """An id that no entity has had or will have."""
        return self._take_ids(Row, 1)

    def spawn(self, row: R) -> R:
        """Add a row to its table under a new id."""
        return self[type(row)].append(row, self._take_ids(type(row), 1))

    def emit(self, event: Event) -> None:
        """Raise an event. Its handlers run after this tick's systems."""
        self.spawn(event)

    def spawn_many(
        self, kind: type[Row], count: int, /, **columns: int | NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Spawn rows or raise events in bulk. Each column is one value or an array of `count`.

        Returns the new rows as a matrix, with their ids in column 0.
        """
        table = self[kind]
        shared, varying = list(table.spec.defaults), []
        for name, values in columns.items():
            if not (place := table.spec.index.get(name)):
                raise RulesError(f"table {table.spec.name} has no column {name!r}")
            if isinstance(values, int):
                shared[place] = values
            elif np.asarray(values).dtype.kind in "iub":
                varying.append((place, values))
            else:
                raise TypeError(f"{table.spec.name}.{name} holds integers, not {values!r}")
        rows = table.extend(count, self._take_ids(kind, count), shared)
        for place, values in varying:
            rows[:, place] = values
        return rows

    def despawn(self, row: Row) -> None:
        """Remove a row. This object keeps its last values; any other for that row now raises."""
        table = self[type(row)]
        if row.id in table:
            last = cells_of(row)
            table.despawn(row.id)
            row._cells, row._base = memoryview(array("q", last)), 0

    def seen_by(self, seat: int, row: Row) -> tuple[Fixed, Fixed]:
        """Where `row` was on this seat's screen when it sent its input, at most 400 ms ago."""
        spec = row.__table__
        if not (spec.rewind and spec.position):
            raise RulesError(f"table {spec.name} needs rewind=True for lag compensation")
        lag = self._inputs[seat].lag
        then = self._history.position(row.id, self.tick - lag) if lag else None
        return then or (getattr(row, spec.position[0]), getattr(row, spec.position[1]))

    def step(self, frame: Frame = _EMPTY_FRAME) -> None:
        """Run one tick."""
        tick = self._progress_cells[_TICK] = self._progress_cells[_TICK] + 1
        self.announced = []
        for change in frame.changes:
            self._change_seat(change)
        inputs, width = self._input_cells, self._inputs.spec.width
        for entry in frame.inputs:
            inputs[entry[0] * width + 1 : (entry[0] + 1) * width] = array("q", entry)
        self._timers.fire(tick)
        for system in self._systems:
            system()
        if tick == self._last_tick:
            self.finish()
        self._close_tick()
        for entry in frame.inputs:
            for column in self._once_columns:
                inputs[entry[0] * width + column] = 0

    def snapshot(self) -> Snapshot:
        return Snapshot(self.specs, tuple([table.dump() for table in self.tables]))

    def hash(self) -> int:
        return self.snapshot().hash()

    def restore(self, snapshot: Snapshot) -> None:
        for table, data in zip(self.tables, snapshot.tables, strict=True):
            table.load_bytes(data)
        self.services.restore()
        self.announced = []

    def parse_snapshot(self, data: bytes, tick: int) -> Snapshot:
        """Check that bytes from a file or a peer are a state of this world at `tick`."""
        snapshot = Snapshot.from_bytes(self.specs, data)
        for kind in (self.game.input, Seat, RngState, Progress):
            table = self[kind]
            ids = snapshot.rows(self.tables.index(table))[:, 0]
            if not np.array_equal(ids, table.column("id")):
                raise SnapshotError(f"table {table.spec.name} must have rows 1 to {len(table)}")
        found = snapshot.rows(len(self.tables) - 1)[0, _TICK]
        if found != tick:
            raise SnapshotError(f"the state is of tick {found}, not {tick}")
        return snapshot

    def _set_up(self) -> Iterator[bool]:
        for change in self.setup.roster:
            self._change_seat(change)
        steps = self.game.setup(self) if self.game.setup else None
        for _ in steps if isinstance(steps, Iterator) else ():
            yield True
        self._close_tick()

    def _seed_streams(self) -> dict[str, Rng]:
        table = self[RngState]
        for place, name in enumerate(self.game.streams):
            table.append(seeded_state(self.setup.seed, name), place + 1)
        # This table never grows again, so views of its rows stay good across restores.
        rows = table.matrix()
        return {name: Rng(rows[place, 1:].data) for place, name in enumerate(self.game.streams)}

    def _take_ids(self, kind: type[Row], count: int) -> int:
        progress = self._progress
        if issubclass(kind, Event):
            progress.next_event += count
            return progress.next_event - count
        progress.next_entity += count
        return progress.next_entity - count

    def _change_seat(self, change: SeatChange) -> None:
        if not 0 <= change.seat < self.setup.seats:
            raise SetupError(f"there is no seat {change.seat} among {self.setup.seats}")
        seat = self.seats[change.seat]
        seat.presence = change.presence
        if change.presence == Presence.JOINED:
            seat.team = change.team if self.game.teams else change.seat
            seat.pick = change.pick
        self.emit(SeatChanged(seat=change.seat, presence=change.presence))

    def _close_tick(self) -> None:
        turns: dict[EventQueue, int] = {}
        dispatch(self._queues, turns, self.announced)
        if self._after_tick:
            raised = self._progress.next_event
            for system in self._after_tick:
                system()
            if self._progress.next_event != raised:
                dispatch(self._queues, turns, self.announced)
        self._history.record(self.tick)
