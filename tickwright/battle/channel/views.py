"""A world as JSON: what one viewer would be sent or, for an operator with no seat, all of it."""

from typing import Any

from tickwright.battle.match import Match
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import PAGE_ROWS, Json, invalid, number
from tickwright.protocol.pb.control_pb2 import Viewer
from tickwright.sim import Audience, Seat, Table
from tickwright.sim.row_access import cells_of
from tickwright.sim.schema import Column, json_value
from tickwright.sync.audience import NONE
from tickwright.sync.replica import Replica
from tickwright.sync.viewpoint import Viewpoint


class JsonView:
    """One viewer's view of a match at its present tick, which can be read as JSON."""

    def __init__(self, match: Match, viewer: Viewer) -> None:
        world = match.world
        replicated = match.live.replicated
        seat = viewer.seat
        self._world = world
        self._replicated = replicated
        self._seat = seat
        self._all_seeing = seat == NONE and match.live.spectators_see_all
        self._unfiltered = seat == NONE and viewer.operator
        self._about = {"match": match.id, "game": world.game.name, "tick": world.tick, "seat": seat}
        tables: list[Table[Any]]
        if self._unfiltered:
            tables = [world.seats, *(world[kind] for kind in world.game.tables)]
        else:
            snapshot = Viewpoint(
                replicated, seat=seat, all_seeing=self._all_seeing, whole=True
            ).look()
            tables = list(Replica(replicated.schema, world.options).show(snapshot).tables)
        self._tables: dict[str, Table[Any]] = {each.spec.name: each for each in tables}

    def page(self, only: str, offset: int) -> Json:
        """Return a page of rows from the table named `only`, or from all the tables in turn."""
        if only and only not in self._tables:
            raise invalid(f"there is no table {only[:50]!r} here, only {', '.join(self._tables)}")
        tables = {name: each for name, each in self._tables.items() if only in ("", name)}
        rows = {}
        passed = 0
        for name, table in tables.items():
            wanted = range(len(table))[
                max(offset - passed, 0) : max(offset + PAGE_ROWS - passed, 0)
            ]
            rows[name] = [self._row(table, table[place].id) for place in wanted]
            passed += len(table)
        counts = {name: len(table) for name, table in tables.items()}
        return self._about | {"tables": rows, "counts": counts, "more": passed > offset + PAGE_ROWS}

    def entity(self, entity: int) -> Json:
        """Return one entity's row. Raises NOT_FOUND, whether it is hidden or absent."""
        if not 0 < entity < 1 << 63:
            raise invalid("give the id of an entity")
        for name, table in self._tables.items():
            if table.kind is not Seat and entity in table:  # Seats have ids of their own.
                return self._about | {"table": name, "entity": self._row(table, entity)}
        # The error must not reveal whether the entity is hidden or absent.
        raise TickwrightError(wire.NOT_FOUND, f"there is no entity {entity} in this view")

    def _row(self, table: Table[Any], entity: int) -> Json:
        """Return a row's values by column.

        A hidden column is left out, so that its 0 is not taken for a value.
        """
        world = self._world
        seat = self._seat
        clearance = int(Audience.NOBODY)
        if not self._unfiltered:
            true_row: Any = world[table.kind].get(entity)
            clearance = self._replicated.clearance_for(true_row, seat, self._all_seeing)
        row: Any = table.get(entity)
        cells = cells_of(row)
        return {
            column.name: _json_of(column, cells[place : place + column.width])
            for place, column in table.spec.named_columns
            if column.audience <= clearance
        }


def _json_of(column: Column, cells: list[int]) -> object:
    return number(cells[0], True) if column.fixed else json_value(column.value_of(cells))
