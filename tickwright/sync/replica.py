"""A snapshot as ordinary tables, for a client's code and for bots."""

from collections.abc import Mapping

from tickwright.sim import Row, View
from tickwright.sync.schema import WireSchema
from tickwright.sync.view_snapshot import ViewSnapshot


class Replica(View):
    """Rows that the viewer was not sent are absent, and columns that it was not sent read 0."""

    def __init__(self, schema: WireSchema, options: Mapping[str, int | str]) -> None:
        super().__init__(schema.tables, options)
        self.shown_tick = 0
        self._jumped_ids: set[int] = set()

    @property
    def tick(self) -> int:
        return self.shown_tick

    def mark_jump(self, row: Row) -> None:
        super().mark_jump(row)
        self._jumped_ids.add(row.id)

    def take_jumped_ids(self) -> set[int]:
        """The rows that a predictor has marked since the last call."""
        taken, self._jumped_ids = self._jumped_ids, set()
        return taken

    def show(self, snapshot: ViewSnapshot) -> "Replica":
        """Replace every table's rows by the snapshot's."""
        snapshot.unpack_into(self.tables)
        self.shown_tick = snapshot.tick
        return self
