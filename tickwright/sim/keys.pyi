from typing import Final, Self, final

from tickwright.sim.arguments import Packed

OUT_OF_RANGE: Final[int]

@final
class Index(Packed):
    """Finds a table's rows by the value of a key column, in Python or in a kernel.

    Get one from `table.index(column)`. It is valid until that table's next spawn or despawn.
    """

    def __init__(self, column: int) -> None: ...
    def __copy__(self) -> Self: ...
    def first(self, key: int) -> int:
        """The table position of the first row with this key, or -1 if there is none."""
    def next(self, position: int) -> int:
        """The table position of the next row with the same key as the one at `position`, or -1.

        Raises IndexError for a position that is outside the index.
        """
