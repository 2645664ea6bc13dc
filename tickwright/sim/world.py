"""A world: a game's tables, and the step that takes them from one tick to the next."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import NoReturn, TypeVar, cast

import numpy as np

from tickwright.sim.commands import Command
from tickwright.sim.drop_in import LAST_TICK, MAX_REASON_CHARS
from tickwright.sim.engine_tables import Progress, RngState, past_table
from tickwright.sim.errors import RulesError, SetupError, SnapshotError
from tickwright.sim.events import EventQueue
from tickwright.sim.fixed import Fixed
from tickwright.sim.frame_checks import checked_changes, checked_commands, checked_events
from tickwright.sim.game import Game
from tickwright.sim.history import History
from tickwright.sim.jumps import JumpLog, Jumps, mark_jump
from tickwright.sim.outcome import Outcome
from tickwright.sim.preconditions import check_instance, check_integer
from tickwright.sim.profiler import Profiler
from tickwright.sim.rng import Rng, seeded_words
from tickwright.sim.row_access import loose_row
from tickwright.sim.row_delivery import RowDelivery
from tickwright.sim.rows import Event, Input, Row
from tickwright.sim.seats import Frame, Presence, Seat, SeatChange, SeatChanged
from tickwright.sim.services import Services
from tickwright.sim.snapshot import LARGEST_ID, Snapshot
from tickwright.sim.stepper import Stepper
from tickwright.sim.systems import bind, handled_event, name_of
from tickwright.sim.table import Batch
from tickwright.sim.timers import Timers, timer_table
from tickwright.sim.typed_frames import typed_frame
from tickwright.sim.world_state import WorldState

S = TypeVar("S")

_EMPTY_FRAME = Frame()
_TICK = Progress.__table__.index["tick"]
_ID_COUNTERS = [Progress.__table__.index[name] for name in ("next_entity", "next_event")]
_WORD_BITS = 32


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What makes one match of a game differ from another, apart from its inputs."""

    seats: int
    """How many seats the match has, taken or not: from 1 to the game's `max_players`."""
    roster: Sequence[SeatChange]
    """The seats that are taken at the start, with their teams and picks."""
    seed: int = 0
    """The seed of every random stream."""
    options: Mapping[str, int | str] = field(default_factory=dict)
    """The options that were chosen, by name. The others have their defaults."""

    @classmethod
    def filled(
        cls, game: Game, players: int, seed: int = 0, options: Mapping[str, int | str] | None = None
    ) -> "Setup":
        """A setup with `players` seats, all taken, and with teams and picks dealt in turn."""
        check_instance(game, Game, "game")
        check_integer(players, "players")
        roster = [
            SeatChange(seat, team=seat % (game.teams or 1), pick=seat % (len(game.picks) or 1))
            for seat in range(players)
        ]
        return cls(seats=players, roster=roster, seed=seed, options=options or {})


class World(WorldState):
    """One match of a game: all its tables, and the step from one tick to the next.

    Systems are given the world, to spawn rows, raise events and end the match. A test makes its own
    with `World(game, Setup.filled(game, 2))`, and calls `step`. Find a table as `world[Hero]`.

    Each method checks its arguments first, and changes nothing if it refuses them. Copying or
    pickling a world raises TypeError; `restore` its `snapshot` in another instead.
    """

    def __init__(
        self, game: Game, setup: Setup, profiler: Profiler | None = None, *, gradually: bool = False
    ) -> None:
        """Make the tables, seat the roster and run the game's `setup`.

        A world that is made `gradually` is ready only once `set_up_further` returns False. Raises
        SetupError if the game does not accept the setup, and RulesError if the game is declared
        wrongly.
        """
        check_instance(game, Game, "game")
        check_instance(setup, Setup, "setup")
        check_instance(setup.options, Mapping, "a setup's options")
        if not (profiler is None or hasattr(profiler, "timed")):
            raise TypeError(f"profiler must be a Profiler, not {profiler!r:.60}")
        check_integer(setup.seats, "a setup's seats")
        if not 1 <= setup.seats <= game.max_players:
            raise SetupError(f"{game.name} has 1 to {game.max_players} seats, not {setup.seats!r}")
        events: tuple[type[Event], ...] = (SeatChanged, *game.events)
        timers = [timer_table(kind) for kind in events if kind.__table__.timed]
        # The engine's tables go last, so that a diff names the game's own fields first.
        past = past_table(game.tables)
        kinds: list[type[Row]] = [*game.tables, *events, *timers, game.input, Seat, past, RngState]
        super().__init__(kinds, game.resolve_options(setup.options))
        self.specs = tuple(table.spec for table in self.tables)
        names = [spec.name for spec in self.specs]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise RulesError(f"game {game.name} has two tables called {repeated[0]}")
        self.game = game
        """The rules that this world runs. Systems read their content as `world.game.content`."""
        self.setup = setup
        """The seats, roster, seed and options with which the match began."""
        self.profiler = profiler
        self.refusals: Sequence[Enum | None] = []
        """For each command of the last tick, why it was refused, or None. This is not state."""
        self.jump_log = JumpLog()
        self._freed: tuple[int, dict[int, str]] = (0, {})
        self.services = Services(game.services, self)
        """The keeper of this world's services. Use `service` to get one."""

        for seat in range(setup.seats):
            self.seats.append(Seat(index=seat, team=seat, pick=0, presence=0), seat + 1)
            self[game.input].append(game.input(seat=seat), seat + 1)
        self._streams = self._seed_streams()
        for kind in self._fixed_tables():
            self._fix_rows(kind)
        self._history = History(self, game.tick_hz)
        self._timers = Timers(self)
        self._stepper = Stepper(
            self,
            game,
            [bind(system, self) for system in game.before_tick],
            [bind(system, self) for system in game.systems],
            [bind(system, self) for system in game.after_tick],
            self._event_queues(events),
            self._history,
        )
        self._delivery = RowDelivery(self, self._stepper.dispatch_events)

        self._setting_up = self._set_up(checked_changes(game, setup.seats, setup.roster))
        if not gradually:
            for _ in self._setting_up:
                pass

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a World cannot be copied or pickled: keep its `snapshot()`, "
            "which a new `World(game, setup)` can `restore`"
        )

    def set_up_further(self) -> bool:
        """Run the game's setup as far as its next `yield`. Returns whether there is more."""
        return next(self._setting_up, False)

    def outcome(self) -> Outcome:
        """What the game's `result` gives for the present state, or else an empty `Outcome`."""
        return self.game.result(self) if self.game.result else Outcome()

    def whose_turn(self) -> list[int]:
        """The seats that the game's `whose_turn` names, in order. Raises RulesError for others."""
        given = self.game.whose_turn(self) if self.game.whose_turn else ()
        seats = list(given) if isinstance(given, Iterable) else [None]
        if not all(each in range(self.setup.seats) for each in seats):
            raise RulesError(f"whose_turn must give a list of seats, not {given!r:.60}")
        return sorted({int(each) for each in seats if each is not None})

    def rng(self, stream: str = "rng") -> Rng:
        """One of the game's random `streams`.

        Raises RulesError if it declares none of that name.
        """
        if not isinstance(stream, str) or stream not in self._streams:
            known = ", ".join(self._streams)
            raise RulesError(f"there is no random stream {stream!r}; streams has {known}")
        return self._streams[stream]

    def service(self, kind: type[S]) -> S:
        """The object of one of the game's `services`. Raises RulesError if it declares no such."""
        found: S = self.services.get(kind)
        return found

    def after(self, ticks: int, event: Event, *, every: int = 0) -> int:
        """Raise an event `ticks` from now, and return the timer's id for `cancel`.

        With `every`, it is raised again each time that many more ticks have passed. Timers are
        state, so they roll back. Raises RulesError unless the event's class is `timed` and in the
        game's `events`, and `ticks` is at least 1.
        """
        return self._timers.start(ticks, event, every)

    def cancel(self, timer: int) -> None:
        """Stop the timer with this id, if it is still waiting."""
        self._timers.cancel(timer)

    def free_seat(self, seat: int, reason: str) -> None:
        """Take a seat of a drop-in world from its player, who is told the reason.

        The rules then hear that the seat has LEFT, usually on the next tick. Freeing a seat that
        nobody has does nothing. Raises RulesError in another kind of game, or for a long reason.
        """
        check_integer(seat, "free_seat's seat")
        check_instance(reason, str, "free_seat's reason")
        if not self.game.drop_in:
            raise RulesError(f"game {self.game.name} needs drop_in, to free a seat")
        if not 0 <= seat < self.setup.seats:
            raise IndexError(f"there is no seat {seat} among {self.setup.seats}")
        if not (0 < len(reason) <= MAX_REASON_CHARS and reason.isprintable()):
            wanted = f"1 to {MAX_REASON_CHARS} printable characters"
            raise RulesError(f"free_seat's reason must be {wanted}")
        if self._freed[0] != self.tick:
            self._freed = (self.tick, {})
        self._freed[1].setdefault(int(seat), reason)

    @property
    def freed_seats(self) -> Mapping[int, str]:
        """By seat, the reasons that the last tick gave to `free_seat`. This is not state."""
        tick, reasons = self._freed
        return reasons if tick == self.tick else {}

    def mark_jump(self, row: Row) -> None:
        """Note that a row jumped rather than moved in this tick, as `View.mark_jump` describes."""
        super().mark_jump(row)
        mark_jump(self.jumps, row)

    @property
    def jumps(self) -> Jumps:
        """The log to pass to a kernel that calls `mark_jump`. It is valid for this tick only."""
        return self.jump_log.for_tick(self.tick)

    def seen_by(self, seat: int, row: Row) -> tuple[Fixed, ...]:
        """Where `row` was on a seat's screen when that seat sent its input, at most 400 ms ago.

        Use it for lag compensation. It has a value for each column of the row's `position`, and is
        the present position if no earlier one is known. Raises RulesError unless the table has
        `rewind=True`, and IndexError if there is no such seat.
        """
        if not isinstance(row, Row):
            raise TypeError(f"seen_by's row must be a Row, not {row!r:.60}")
        check_integer(seat, "seen_by's seat")
        if not -self.setup.seats <= seat < self.setup.seats:
            raise IndexError(f"there is no seat {seat} among {self.setup.seats}")
        spec = row.__table__
        if not (spec.rewind and spec.position):
            raise RulesError(f"table {spec.name} needs rewind=True for lag compensation")
        lag = self[self.game.input][seat].lag
        then = self._history.position(row.id, self.tick - lag) if lag else None
        if then:
            return then[: len(spec.position)]
        return tuple([getattr(row, name) for name in spec.position])

    def step(
        self,
        frame: Frame | Mapping[int, Input] = _EMPTY_FRAME,
        *,
        commands: Iterable[Command] = (),
        events: Iterable[Event] = (),
    ) -> None:
        """Run one tick, with a frame or with inputs by seat, such as `{0: Keys(step=1)}`.

        `commands` and external `events` are added to that, and `refusals` then has each command's
        answer. What does not fit the game raises TypeError or SetupError, and changes nothing.
        """
        # This stays a Python function, because the watchdog looks for it on the stack.
        if commands or events or not self._stepper.step_if_plain(frame):
            self._check_and_step(frame, commands, events)

    @property
    def due_tick(self) -> int | None:
        """The next tick at which the world must step even with an empty frame, if there is one.

        That is always the next tick, unless the game is event-driven.
        """
        if not self.game.event_driven or self.tick == 0:
            return self.tick + 1
        # An event that has `max_loops` may be left over from the last step.
        if any(len(self[kind]) for kind in self.game.events):
            return self.tick + 1
        ends_at = int(self.option("ticks"))
        ticks = [each for each in (self._timers.first_due(), ends_at) if each > self.tick]
        return min(ticks, default=None)

    def skip_to(self, tick: int) -> None:
        """Go to a later tick without stepping. Raises SetupError unless it is before `due_tick`."""
        check_integer(tick, "the tick to skip to")
        if tick == self.tick:
            return
        if not self.tick < tick <= LAST_TICK:
            raise SetupError(f"a world at tick {self.tick} cannot skip to tick {tick}")
        if (due := self.due_tick) is not None and tick >= due:
            raise SetupError(f"the world cannot skip to tick {tick}, since it must step at {due}")
        self[Progress][0].tick = tick
        self.announced = []
        self.refusals = []

    def wait(self, ticks: int) -> None:
        """Let ticks pass with no input, stopping early if the match ends.

        In an event-driven game only the ticks that are due are stepped. Raises SetupError for a
        negative number.
        """
        check_integer(ticks, "the ticks to wait")
        until = self.tick + ticks
        if not self.tick <= until <= LAST_TICK:
            raise SetupError(f"a world at tick {self.tick} cannot wait {ticks} ticks")
        while not self.over and (due := self.due_tick) is not None and due <= until:
            self.skip_to(due - 1)
            self.step()
        if not self.over:
            self.skip_to(until)

    def snapshot(self) -> Snapshot:
        """Copy the whole state, for `restore` or for comparing."""
        return Snapshot(self.specs, self._dump_tables())

    def hash(self) -> int:
        """A hash of the whole state, the same on every machine."""
        return self.snapshot().hash()

    def restore(self, snapshot: Snapshot) -> None:
        """Go to a snapshot's state. Another game's raises SnapshotError, and changes nothing."""
        check_instance(snapshot, Snapshot, "the snapshot to restore")
        if snapshot.specs is not self.specs:
            snapshot.check_fits(self.specs)
        tick_before = self.tick
        self._load_tables(snapshot.tables)
        if self.tick != tick_before:
            self.jump_log.note_gap()
        self.services.restore()
        self.announced = []
        self.refusals = []
        self._freed = (0, {})

    def parse_snapshot(self, data: bytes, tick: int) -> Snapshot:
        """Check that bytes from a file or a peer are a state of this world at `tick`."""
        snapshot = Snapshot.from_bytes(self.specs, data)
        rows = {kind: snapshot.rows(self.tables.index(self[kind])) for kind in self._fixed_tables()}
        for kind in rows:
            table = self[kind]
            if not np.array_equal(rows[kind][:, 0], table.column("id")):
                raise SnapshotError(f"table {table.spec.name} must have rows 1 to {len(table)}")
        if (rows[RngState][:, 1:] >> _WORD_BITS).any():
            raise SnapshotError(f"a random stream's words must have {_WORD_BITS} bits")
        counters = rows[Progress][0, _ID_COUNTERS]
        if not 1 <= counters.min() <= counters.max() <= LARGEST_ID:
            raise SnapshotError(f"the next ids cannot be {counters.tolist()}")
        found = rows[Progress][0, _TICK]
        if found != tick:
            raise SnapshotError(f"the state is of tick {found}, not {tick}")
        return snapshot

    def _check_and_step(
        self, given: object, commands: Iterable[Command], events: Iterable[Event]
    ) -> None:
        game = self.game
        seats = self.setup.seats
        is_whole = isinstance(given, Frame) and not (commands or events)
        frame = cast(Frame, given) if is_whole else typed_frame(game, given, commands, events)
        changes = () if frame.changes == () else checked_changes(game, seats, frame.changes)
        deliver_rows = None
        if frame.events or frame.commands:
            rows = checked_events(game, frame.events), checked_commands(game, seats, frame.commands)
            deliver_rows = partial(self._delivery.deliver, *rows)
        self._stepper.step(frame.inputs, changes, deliver_rows)
        if deliver_rows is None:
            self.refusals = []

    def _fixed_tables(self) -> tuple[type[Row], ...]:
        """The tables that have the same rows for the whole match."""
        return self.game.input, Seat, RngState, Progress

    def _seed_streams(self) -> dict[str, Rng]:
        table = self[RngState]
        for place, name in enumerate(self.game.streams):
            table.append(loose_row(RngState, seeded_words(self.setup.seed, name)), place + 1)
        # This table never grows again, so views of its rows stay good across restores.
        rows = table.matrix()
        return {name: Rng(rows[place, 1:]) for place, name in enumerate(self.game.streams)}

    def _event_queues(self, events: Sequence[type[Event]]) -> list[EventQueue]:
        batches = {kind: Batch(self[kind]) for kind in events}
        handlers: dict[type[Event], list[Callable[[], object]]] = {kind: [] for kind in events}
        for handler in self.game.handlers:
            kind = handled_event(handler)
            if kind in self.game.commands:
                continue
            if kind not in batches:
                place = "commands" if issubclass(kind, Command) else "events"
                raise RulesError(f"{name_of(handler)} handles {kind.__name__}: add it to {place}")
            handlers[kind].append(bind(handler, self, batches[kind]))
        timers = {kind: self[timer_table(kind)] for kind in events if kind.__table__.timed}
        return [EventQueue(batches[kind], handlers[kind], timers.get(kind)) for kind in events]

    def _set_up(self, roster: Sequence[SeatChange]) -> Iterator[bool]:
        for change in roster:
            self._change_seat(change)
        steps = self.game.setup(self) if self.game.setup else None
        for _ in steps if isinstance(steps, Iterator) else ():
            yield True
        self._stepper.close_tick()

    def _change_seat(self, change: SeatChange) -> None:
        seat = self.seats[change.seat]
        seat.presence = change.presence
        if change.presence == Presence.JOINED:
            seat.team = change.team if self.game.teams else change.seat
            seat.pick = change.pick
        self.emit(SeatChanged(seat=change.seat, presence=change.presence))
