"""Checks on the arguments of `sim`'s Python functions. `arguments.pyx` has native code's."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeGuard

from tickwright.sim.errors import RulesError


def check_integer(value: object, name: str) -> None:
    """Raise TypeError unless `value` is an integer, of Python's or of NumPy's."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r:.60}")


def check_instance(value: object, kind: type, name: str) -> None:
    """Raise TypeError unless `value` is an instance of `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {value!r:.60}")


def check_declared_number(value: object, name: str) -> None:
    """Raise RulesError unless `value` is a number. A declaration may have a float, such as 1e6."""
    if not isinstance(value, Real) or value != value:
        raise RulesError(f"{name} must be an integer, not {value!r:.60}")


def check_declared_list(values: object, name: str) -> None:
    """Raise RulesError for one value where several belong. Text is one value."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise RulesError(f"{name} must be a list, not {values!r:.60}")


def is_subclass(value: object, base: type) -> TypeGuard[type[Any]]:
    """As `issubclass`, but for any value."""
    return isinstance(value, type) and issubclass(value, base)
