"""One seat's prediction of one tick, from what it is sent, beside what the rules then do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tickwright.portable.bytecode import Op
from tickwright.portable.interpreter import Interpreter
from tickwright.portable.validation import instructions_of, place_of
from tickwright.protocol import wire
from tickwright.sim import Audience, Frame, GlobalPredictor, Input, Table, View
from tickwright.sim.jumps import ANY_ROW
from tickwright.sim.problems import Problem
from tickwright.sim.row_access import cells_of, loose_row
from tickwright.sim.schema import Column
from tickwright.sync.replica import Replica
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.viewpoint import Viewpoint

_CROWDING_RADII = 2
"""Twice the distance at which bodies touch, since a push may just have parted them."""


class Branch(NamedTuple):
    """One way out of a conditional jump, by which a disagreement can be traced to its cause."""

    instruction: int
    is_taken: bool
    place: str


class Miss(NamedTuple):
    """A predicted cell that the rules gave another value."""

    place: str
    tick: int
    predicted: int
    actual: int
    was_changed: bool
    """Whether the predictor changed the cell. It may rightly leave some things to the server."""


class PredictedTick(NamedTuple):
    """How one tick's prediction differed from what the rules did."""

    misses: dict[str, Miss]
    """The mispredicted cells, by "table.column"."""
    branches: set[Branch]
    is_excused: bool
    """Whether the rules did something in this tick that no predictor could have known of."""
    problems: list[Problem]


class _Read(NamedTuple):
    """One value that an instruction of the predictor read from a row."""

    instruction: int
    table: str
    column: str
    row_id: int
    value: int


class _WatchedInterpreter(Interpreter):
    """An interpreter that records the branches and reads of its latest step."""

    def __init__(self, data: bytes, view: View, controls: type[Input]) -> None:
        super().__init__(data, view, controls)
        self.branches: set[tuple[int, bool]] = set()
        self.reads: list[_Read] = []

    def step(self, view: View, seat: int, controls: Input) -> None:
        self.branches = set()
        self.reads = []
        super().step(view, seat, controls)

    def on_branch(self, taken: bool) -> None:
        self.branches.add((self.counter, taken))

    def on_read(self, column: wire.ProgramColumn, row_id: int, value: int) -> None:
        table = self.program.tables[column.table]
        self.reads.append(_Read(self.counter, table, column.name, row_id, value))


class SeatPredictor:
    """Runs a game's predictor for one seat, and compares each tick with the rules.

    Call `predict` before each step of the world, and `compare` after it.
    """

    def __init__(self, replicated: ReplicatedWorld, seat: int, program: bytes) -> None:
        self._world = world = replicated.world
        self._seat = seat
        self._is_alone = len(world.setup.roster) == 1
        self._viewpoint = Viewpoint(replicated, seat=seat)
        self._view = Replica(replicated.schema, world.options)
        self._pythons_view = Replica(replicated.schema, world.options)
        self._earlier_view = Replica(replicated.schema, world.options)
        self._interpreter = _WatchedInterpreter(program, self._view, world.game.input)
        self._program = self._interpreter.program
        self._places: dict[int, str] = {}
        self._problems: list[Problem] = []
        self._read: dict[tuple[str, int, str], int] = {}
        """The true value, before the tick, of each unpredicted cell that was read."""
        self._row_ids: dict[str, list[int]] = {}
        self._has_commands = False
        self._stores = {}
        for number, (op, _, _, position) in enumerate(instructions_of(self._program)):
            if op == Op.STORE:
                column = self._program.columns[position]
                self._stores[self._program.tables[column.table], column.name] = number

    def predict(self, frame: Frame) -> None:
        """Predict the coming tick. Raises ProgramError if the program is stopped."""
        snapshot = self._viewpoint.look()
        for view in (self._view, self._pythons_view, self._earlier_view):
            view.show(snapshot).shown_tick += 1
        controls = self._controls_in(frame)
        self._interpreter.step(self._view, self._seat, controls)
        self._run_python(controls)
        self._problems = list(self._check_reads()) or list(self._check_against_python())
        self._row_ids = self._ids_by_table()
        self._has_commands = bool(frame.commands)

    def compare(self) -> PredictedTick:
        """Compare the latest prediction with the world, which has since been stepped."""
        world = self._world
        jumped = world.jump_log.ids_at(world.tick)
        is_excused = self._has_commands or ANY_ROW in jumped or self._were_reads_changed()
        misses = {}
        for table, row, columns in self._predicted_rows():
            name = table.spec.name
            actual = world[name].get(row.id)
            if actual is None or row.id in jumped or self._is_crowded(actual):
                is_excused = True
                continue
            earlier = self._earlier_view[name].get(row.id)
            for column in columns:
                guess = int(getattr(row, column.name))
                value = int(getattr(actual, column.name))
                if guess != value:
                    place = self._place(self._stores.get((name, column.name), 0))
                    was_changed = guess != getattr(earlier, column.name)
                    miss = Miss(place, world.tick, guess, value, was_changed)
                    misses[f"{name}.{column.name}"] = miss
        branches = {Branch(at, taken, self._place(at)) for at, taken in self._interpreter.branches}
        return PredictedTick(misses, branches, is_excused, self._problems)

    def _controls_in(self, frame: Frame) -> Input:
        kind = self._world.game.input
        held = cells_of(self._world[kind][self._seat])[1:]
        given = next((each for each in frame.inputs if each[0] == self._seat), held)
        controls: Input = loose_row(kind, (self._seat, 0, *given[2:]))
        return controls

    def _run_python(self, controls: Input) -> None:
        view = self._pythons_view
        for predictor in self._world.game.predictors:
            if isinstance(predictor, GlobalPredictor):
                predictor.step(view, self._seat, controls)
                continue
            table = view[predictor.table]
            for row in list(table):
                if not table.spec.owner or self._is_own(table, row):
                    predictor.step(view, row, controls)

    def _check_reads(self) -> Iterator[Problem]:
        self._read = {}
        for number, name, field, row_id, seen in self._interpreter.reads:
            table = self._world[name]
            column = table.spec.columns[table.spec.index[field]]
            row = table.get(row_id)
            if row is None:
                continue
            actual = int(getattr(row, field))
            if not column.predicted:
                self._read[name, row_id, field] = actual
            if column.audience is not Audience.EVERYONE and not seen and actual >> column.drop_bits:
                whose = "" if column.audience is Audience.NOBODY else " of another's row"
                fault = f"the predictor reads {name}.{field}{whose}, which its seat is not sent"
                yield Problem(self._place(number), fault)

    def _check_against_python(self) -> Iterator[Problem]:
        for table, row, columns in self._predicted_rows():
            name = table.spec.name
            other = self._pythons_view[table.kind].get(row.id)
            for column in columns:
                if other and getattr(row, column.name) != getattr(other, column.name):
                    yield Problem(
                        self._place(self._stores.get((name, column.name), 0)),
                        f"the predictor gives {name}.{column.name} one value as Python and another "
                        "as bytecode; something that it reads has changed since it was compiled",
                    )

    def _is_crowded(self, row: Any) -> bool:
        """Whether a body is so near another, which this seat does not predict, as to be pushed."""
        table = self._world[type(row)]
        spec = table.spec
        if not (spec.position and "radius" in spec.index):
            return False
        if spec.shared and self._is_alone:
            return False
        near = table.column("id") != row.id
        reach = _CROWDING_RADII * (table.column("radius") + row.radius)
        for axis in spec.position:
            near &= abs(table.column(axis) - getattr(row, axis)) < reach
        return bool(near.any())

    def _were_reads_changed(self) -> bool:
        if self._ids_by_table() != self._row_ids:
            return True
        cells = self._read.items()
        return any(getattr(self._world[it].get(at), name) != old for (it, at, name), old in cells)

    def _ids_by_table(self) -> dict[str, list[int]]:
        return {name: self._world[name].column("id").tolist() for name in self._program.tables}

    def _predicted_rows(self) -> Iterator[tuple[Table[Any], Any, list[Column]]]:
        """Yield the rows whose prediction is checked.

        Shared rows count only for a lone player, since a client cannot know other players' inputs.
        """
        for table in self._view.tables:
            columns = [each for each in table.spec.columns if each.predicted and not each.is_text]
            public = [each for each in columns if each.audience is Audience.EVERYONE]
            for row in table if columns else ():
                if self._is_own(table, row):
                    yield table, row, columns
                elif table.spec.shared and self._is_alone:
                    yield table, row, public

    def _is_own(self, table: Table[Any], row: Any) -> bool:
        owner = table.spec.owner
        return owner is not None and getattr(row, owner) == self._seat

    def _place(self, instruction: int) -> str:
        if instruction not in self._places:
            self._places[instruction] = place_of(self._program, instruction)
        return self._places[instruction]
