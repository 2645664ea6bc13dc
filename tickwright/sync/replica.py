"""A picture as ordinary tables, for a client's code and for bots."""

from collections.abc import Mapping

from tickwright.sim import Matrix, View, kernel
from tickwright.sync.picture import ID, VALUES, Picture
from tickwright.sync.schema import WireSchema


@kernel
def _unpack(rows: Matrix, start: int, plan: Matrix, table: Matrix) -> None:
    for row in range(len(table)):
        for cell in range(table.shape[1]):
            table[row, cell] = 0
        table[row, 0] = rows[start + row, ID]
        for column in range(len(plan)):
            table[row, plan[column, 0]] = rows[start + row, VALUES + 2 * column] << plan[column, 1]


class Replica(View):
    """Rows that the viewer was not sent are absent, and columns that it was not sent read 0."""

    def __init__(self, schema: WireSchema, options: Mapping[str, int | str]) -> None:
        super().__init__(schema.tables, options)
        self.shown_tick = 0
        self._plans = schema.plans

    @staticmethod
    def load_kernel() -> None:
        _unpack.load()

    @property
    def tick(self) -> int:
        return self.shown_tick

    def show(self, picture: Picture) -> "Replica":
        starts = picture.starts.tolist()
        for place, (table, plan) in enumerate(zip(self.tables, self._plans, strict=True)):
            if (count := starts[place + 1] - starts[place]) or len(table):
                _unpack(picture.rows, starts[place], plan, table.reset(count))
        self.shown_tick = picture.tick
        return self
