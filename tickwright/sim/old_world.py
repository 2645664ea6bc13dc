"""A recorded state as ordinary tables, read with none of the code that made it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tickwright.sim.engine_tables import Progress
from tickwright.sim.errors import SnapshotError
from tickwright.sim.rows import Row
from tickwright.sim.snapshot import Snapshot
from tickwright.sim.world_state import WorldState


class StateLayout(NamedTuple):
    """The tables and random streams of one build's state, which is enough to read its bytes."""

    kinds: Sequence[type[Row]]
    """Every table in the order of a state's bytes, without the world's own counters."""
    input: str
    """The name of the table of inputs."""
    events: Sequence[str]
    """The names of the tables of pending events."""
    streams: Sequence[str]


class OldWorld(WorldState):
    """A match as its former rules left it, for `upgrade(world, old)` to read.

    Tables are found by name, as in `old["hero"]`, and their rows have the old columns.
    """

    def __init__(
        self,
        layout: StateLayout,
        state: bytes,
        *,
        version: int,
        options: Mapping[str, int | str],
        content: Mapping[str, Any],
    ) -> None:
        """Raises SnapshotError if the state does not fit the layout."""
        super().__init__(layout.kinds, options)
        self.layout = layout
        self.version = version
        """The `Game.version` of the former rules."""
        self.content = content
        """The `Game.content` of the former rules."""
        snapshot = Snapshot.from_bytes([table.spec for table in self.tables], state)
        if len(snapshot.rows(-1)) != 1:
            raise SnapshotError(f"table {Progress.__table__.name} must have one row")
        self._load_tables(snapshot.tables)
