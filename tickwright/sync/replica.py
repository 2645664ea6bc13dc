"""A snapshot as ordinary tables, for a client's code and for bots."""

from collections.abc import Mapping
from typing import Any

from tickwright.sim import Row, View
from tickwright.sync.schema import WireSchema
from tickwright.sync.view_snapshot import ViewSnapshot


class Replica(View):
    """A `View` of what one viewer was sent. Other rows are absent, and other columns read 0."""

    def __init__(self, schema: WireSchema, options: Mapping[str, int | str]) -> None:
        super().__init__(schema.tables, options)
        self.shown_tick = 0
        self._jumped_ids: set[int] = set()

    @property
    def tick(self) -> int:
        """The tick of the snapshot that is shown, or the one that a predictor is running."""
        return self.shown_tick

    def mark_jump(self, row: Row) -> None:
        """Note a jump that a predictor made, for `take_jumped_ids`."""
        super().mark_jump(row)
        self._jumped_ids.add(row.id)

    def take_jumped_ids(self) -> set[int]:
        """The rows that a predictor has marked since the last call."""
        taken = self._jumped_ids
        self._jumped_ids = set()
        return taken

    def show(self, snapshot: ViewSnapshot) -> "Replica":
        """Replace every table's rows by the snapshot's."""
        snapshot.unpack_into(self.tables)
        self.shown_tick = snapshot.tick
        return self


class ReplicaByName(Replica):
    """Finds a table by its class's name, for code whose classes are from before an upgrade."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_name_of(key))

    def owned(self, kind: Any, seat: int) -> Any:
        """As `View.owned`, with the table found by its name."""
        return super().owned(_name_of(kind), seat)


def _name_of(key: Any) -> Any:
    return key.__table__.name if hasattr(key, "__table__") else key
