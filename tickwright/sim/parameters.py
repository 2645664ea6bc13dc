"""What a kernel's annotations say about its parameters. This needs no Numba."""

from collections.abc import Callable
from enum import IntEnum
from inspect import signature
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.jumps import Jumps
from tickwright.sim.keys import Index
from tickwright.sim.preconditions import is_subclass
from tickwright.sim.rng import Rng
from tickwright.sim.rows import Row
from tickwright.sim.spatial import SpatialIndex
from tickwright.sim.table import Batch, Table

PACKED_CLASSES = (Rng, Index, SpatialIndex)
WORDS_PER_ARGUMENT = 3
"""An argument is passed as an integer or an address, a length, and the cells in a row."""


class Passing(IntEnum):
    """How an argument reaches a kernel. `kernel_call.pyx` has the same numbers."""

    INTEGER = 0
    ROWS = 1
    PACKED = 2
    VECTOR = 3
    MATRIX = 4


class Parameter(NamedTuple):
    """One parameter of a kernel, and how its argument is passed."""

    label: str
    """The kernel and the parameter, for errors."""
    passing: Passing
    kind: Any = None
    """The row class of ROWS, or the class of PACKED."""


def parameters_of(function: Callable[..., object]) -> list[Parameter]:
    """Read a kernel's parameters from its annotations. Raises RulesError for an unusable one."""
    hints = get_type_hints(function, include_extras=True)
    return [_parameter(function, name, hints.get(name)) for name in signature(function).parameters]


def _parameter(function: Callable[..., object], name: str, hint: Any) -> Parameter:
    label = f"kernel {function.__qualname__}'s {name}"
    arguments = get_args(hint)
    if getattr(hint, "__supertype__", hint) in (int, bool, Fixed):
        return Parameter(label, Passing.INTEGER)
    if hint is Jumps:
        return Parameter(label, Passing.VECTOR)
    if get_origin(hint) in (Table, Batch) and is_subclass(arguments[0], Row):
        return Parameter(label, Passing.ROWS, arguments[0])
    for packed in PACKED_CLASSES:
        if is_subclass(hint, packed):
            return Parameter(label, Passing.PACKED, packed)
    if get_origin(hint) is Annotated and arguments[1:] in ((np.int64, 1), (np.int64, 2)):
        return Parameter(label, Passing.VECTOR if arguments[2] == 1 else Passing.MATRIX)
    raise RulesError(
        f"kernel {function.__qualname__}: annotate {name!r} as int, Fixed, Tick, Table[...], "
        f"Batch[...], Rng, Index, SpatialIndex, Jumps, Ints or Matrix, not {hint!r}"
    )
