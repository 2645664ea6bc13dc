"""The columns of a table that are drawn between their values, and the arithmetic for angles."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.schema import Column, TableSpec


class SmoothColumns:
    """The columns of a table that are drawn between values: positions, angles and `smooth` ones.

    Each method works on a matrix that has one column for each of them.
    """

    def __init__(self, spec: TableSpec, columns: Iterable[Column]) -> None:
        position = spec.position or ()
        self.columns = [it for it in columns if it.smooth or it.turn or it.name in position]
        self.places = [spec.index[each.name] for each in self.columns]
        """Where they are in a row of the table."""
        self._turns = [(number, it.turn) for number, it in enumerate(self.columns) if it.turn]

    def change(self, start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
        """`end` less `start`, which for an angle is the short way round."""
        change: NDArray[Any] = end - start
        for number, turn in self._turns:
            change[:, number] = (change[:, number] + turn // 2) % turn - turn // 2
        return change

    def moved(self, start: NDArray[np.int64], change: NDArray[Any]) -> NDArray[np.int64]:
        """`start` plus `change` in whole numbers, with each angle brought within one turn."""
        values: NDArray[np.int64] = start + np.rint(change).astype(np.int64)
        for number, turn in self._turns:
            values[:, number] %= turn
        return values
