"""Carries a match's state over to other rules: by name first, and then by the game's `upgrade`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.engine_tables import Past, RngState
from tickwright.sim.errors import UpgradeError
from tickwright.sim.fixed import ONE
from tickwright.sim.old_world import OldWorld
from tickwright.sim.rows import INPUT_FIELDS_START, Event
from tickwright.sim.schema import INT64_MAX, INT64_MIN, Column, TableSpec, shown_value
from tickwright.sim.snapshot import Snapshot
from tickwright.sim.table import Table
from tickwright.sim.text import pack_text, unpack_text
from tickwright.sim.timers import timer_table
from tickwright.sim.world import World

Cells = NDArray[np.int64]

_UNSET = INT64_MIN + 1
"""Stands in for a value that its new column cannot hold, until `upgrade` replaces it."""


class _UnsetColumn(NamedTuple):
    """A column in which some rows were left `_UNSET`."""

    table: Table[Any]
    column: Column
    old_table: Table[Any]


class Upgrade:
    """Fills a world that has just been set up under the new rules with an old world's state.

    The result depends only on the two, so a replay can check it.
    """

    def __init__(self, world: World, old: OldWorld) -> None:
        self._world = world
        self._old = old
        self._old_tables = {table.spec.name: table for table in old.tables}
        self._unset_columns: list[_UnsetColumn] = []
        self._steps = self._run()

    def run_further(self) -> bool:
        """Run as far as the next `yield`, and return whether there is more.

        Raises UpgradeError if the state does not fit, and whatever the game's `upgrade` raises.
        """
        return next(self._steps, False)

    def _run(self) -> Iterator[bool]:
        world = self._world
        game = self._world.game
        tables = []
        for table in world.tables:
            tables.append(self._rows_for(table).tobytes())
            yield True
        world.restore(Snapshot(world.specs, tuple(tables)))
        if game.upgrade and self._old.version in game.upgrades_from:
            steps = game.upgrade(world, self._old)
            for _ in steps if isinstance(steps, Iterator) else ():
                yield True
        for unset_column in self._unset_columns:
            _require_set(unset_column)
        world.restore(world.snapshot())  # So that services start afresh, as they do in a replay.

    def _rows_for(self, table: Table[Any]) -> Cells:
        if table.kind is RngState:
            return self._streams(table)
        if table.kind is self._world.game.input:
            return _inputs(table.spec, self._old[self._old.layout.input])
        old_table = self._counterpart(table)
        if old_table is None:
            return np.empty((0, table.spec.width), np.int64)
        spec = table.spec
        if len(old_table) > spec.limit:
            why = f"has {len(old_table)} rows, and its new limit is {spec.limit}"
            raise UpgradeError(f"table {spec.name} {why}")
        rows = np.tile(np.array(self._defaults(table), np.int64), (len(old_table), 1))
        for place, column in spec.named_columns:
            if (found := _old_cells(old_table, column.name)) is not None:
                cells, fits = _converted(*found, column)
                cells[~fits] = _UNSET
                rows[:, place : place + column.width] = cells
                if not fits.all():
                    self._unset_columns.append(_UnsetColumn(table, column, old_table))
        return rows

    def _counterpart(self, table: Table[Any]) -> Table[Any] | None:
        """The old table whose rows this one takes over, or None.

        Events and entities are numbered apart, so neither takes the other's rows. Past positions
        are not kept, since `upgrade` may move things.
        """
        name = table.spec.name
        layout = self._old.layout
        is_alike = issubclass(table.kind, Event) == (name in layout.events)
        if issubclass(table.kind, Past) or name == layout.input or not is_alike:
            return None
        return self._old_tables.get(name)

    def _defaults(self, table: Table[Any]) -> Sequence[int]:
        """The cells of a table's new row. A timer has the defaults of the event that it raises."""
        for kind in self._world.game.events:
            if kind.__table__.timed and timer_table(kind) is table.kind:
                own = kind.__table__.defaults[1:]
                return [*table.spec.defaults[: table.spec.width - len(own)], *own]
        return table.spec.defaults

    def _streams(self, table: Table[Any]) -> Cells:
        """The random streams' rows. A new stream keeps the state that the match's seed gave it."""
        rows = table.matrix().copy()
        old_rows = self._old[table.spec.name].matrix()
        old_names = list(self._old.layout.streams)
        for place, name in enumerate(self._world.game.streams):
            if name in old_names:
                rows[place, 1:] = old_rows[old_names.index(name), 1:]
        return rows


def _inputs(spec: TableSpec, old_table: Table[Any]) -> Cells:
    """What each seat holds. A field that is new, or cannot hold its value, is at rest."""
    rows = np.zeros((len(old_table), spec.width), np.int64)
    rows[:, :INPUT_FIELDS_START] = old_table.matrix()[:, :INPUT_FIELDS_START]
    for place, column in spec.named_columns[INPUT_FIELDS_START:]:
        if (found := _old_cells(old_table, column.name)) is not None and not column.once:
            cells, fits = _converted(*found, column)
            values = cells[:, 0]
            rows[:, place] = values * (fits & (values >= column.low) & (values <= column.high))
    return rows


def _old_cells(old_table: Table[Any], name: str) -> tuple[Column, Cells] | None:
    """The old column of this name, with its cells in every row."""
    place = old_table.spec.index.get(name)
    if place is None:
        return None
    column = old_table.spec.columns[place]
    return column, old_table.matrix()[:, place : place + column.width]


def _converted(old: Column, cells: Cells, new: Column) -> tuple[Cells, NDArray[np.bool_]]:
    """The same values as the new column holds them, and for each row whether it can."""
    if old.text_bytes or new.text_bytes:
        return _converted_text(old, cells, new)
    values = cells[:, 0].copy()
    fits = np.ones(len(values), np.bool_)
    if new.fixed and not old.fixed:
        fits = (values >= INT64_MIN // ONE) & (values <= INT64_MAX // ONE)
        values = values * fits * ONE
    elif old.fixed and not new.fixed:
        fits = values % ONE == 0
        values //= ONE
    if old.enum and new.enum:
        for value, member in old.members.items():
            namesake = new.enum.__members__.get(member.name)
            if namesake is None:
                fits[cells[:, 0] == value] = False
            else:
                values[cells[:, 0] == value] = namesake
    elif new.enum:
        fits &= np.isin(values, list(new.members))
    return values.reshape(-1, 1), fits


def _converted_text(old: Column, cells: Cells, new: Column) -> tuple[Cells, NDArray[np.bool_]]:
    if old.text_bytes == new.text_bytes:
        return cells.copy(), np.ones(len(cells), np.bool_)
    converted = np.zeros((len(cells), new.width), np.int64)
    fits = np.zeros(len(cells), np.bool_)
    if old.text_bytes and new.text_bytes:
        for row, own in enumerate(cells.tolist()):
            text = unpack_text(own, old.text_bytes)
            if len(text.encode()) <= new.text_bytes:
                converted[row] = pack_text(text, new.text_bytes, new.name)
                fits[row] = True
    return converted, fits


def _require_set(unset_column: _UnsetColumn) -> None:
    table, column, old_table = unset_column
    rows = table.matrix()
    unset = rows[rows[:, table.spec.index[column.name]] == _UNSET, 0]
    if not len(unset):
        return
    old_rows = old_table.matrix()
    old_row = old_rows[old_rows[:, 0] == unset[0]].tolist()
    was = shown_value(old_table.spec.values_of(old_row[0])[column.name]) if old_row else "its value"
    raise UpgradeError(
        f"{table.spec.name}.{column.name} is now {_type_name(column)}, which cannot hold {was:.80} "
        f"in row {unset[0]}; have upgrade set it"
    )


def _type_name(column: Column) -> str:
    if column.text_bytes:
        return f"Text[{column.text_bytes}]"
    if column.enum:
        return column.enum.__name__
    return "Fixed" if column.fixed else "int"
