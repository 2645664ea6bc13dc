"""The `@kernel` decorator. Numba is imported only when a kernel is first loaded."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from threading import RLock
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tickwright.sim.compiler import Build

P = ParamSpec("P")
T = TypeVar("T")

Ints: TypeAlias = Annotated[NDArray[np.int64], np.int64, 1]
"""A contiguous int64 vector, as a kernel's parameter."""
Matrix: TypeAlias = Annotated[NDArray[np.int64], np.int64, 2]
"""A contiguous int64 matrix, as a kernel's parameter."""
Octets: TypeAlias = Annotated[NDArray[np.uint8], np.uint8, 1]

_exact = ContextVar("exact", default=False)
_declared: "WeakKeyDictionary[Kernel[..., Any], None]" = WeakKeyDictionary()
_loading = RLock()


class Packed:
    """An object whose whole state is one int64 vector, so its methods also run inside kernels.

    There `self` is the vector itself: such a method may use `self.cells` and nothing else of it.
    """

    kernel_methods: tuple[str, ...] = ()
    cells: Any

    def kernel_value(self) -> Ints:
        return np.asarray(self.cells)


class Kernel(Generic[P, T]):
    """A function compiled for the types its parameters are annotated with."""

    __name__: str

    def __init__(self, function: Callable[P, T], *, eager: bool) -> None:
        update_wrapper(self, function)
        self.function = function
        self._run: Callable[..., T] | None = None
        if eager:
            _declared[self] = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        if kwargs:
            raise TypeError(f"kernel {self.__name__} takes its arguments by position")
        if _exact.get():
            with np.errstate(over="raise"):
                return self.function(*args, **kwargs)
        return (self._run or self.load())(*args)

    def load(self) -> Callable[..., T]:
        """Compile now, or read the cached machine code."""
        with _loading:
            if self._run is None:
                if _jit_is_off():
                    self._run = np.errstate(over="ignore")(self.function)
                else:
                    self._run = self.build().compile()
            return self._run

    def load_if_cached(self) -> bool:
        """Load unless that takes compiling, and say whether the kernel is now loaded."""
        with _loading:
            if _jit_is_off():
                self.load()
            elif self._run is None:
                self._run = self.build().from_cache()
            return self._run is not None

    def build(self) -> "Build":
        from tickwright.sim.compiler import Build

        with _loading:
            return Build(self.function)


def _jit_is_off() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


def kernel(function: Callable[P, T]) -> Kernel[P, T]:
    """Compile a system, a handler or any integer function, with the plain functions it calls."""
    return Kernel(function, eager=True)


def lazy_kernel(function: Callable[P, T]) -> Kernel[P, T]:
    """A kernel that few games need. Whatever uses it calls its `load` before the first tick."""
    return Kernel(function, eager=False)


def unloaded_kernels() -> list[Kernel[..., Any]]:
    """The kernels imported so far that `load_kernels` has yet to load."""
    return [each for each in list(_declared) if each._run is None]


def load_kernels(
    progress: Callable[[str, int, int], None] | None = None, *, backwards: bool = False
) -> None:
    """Load every kernel imported so far, so that none compiles inside a tick.

    `progress` gets each kernel's name, how many are done and how many there are. Two processes
    that share a cold cache finish in half the time if one goes `backwards`.
    """
    waiting = unloaded_kernels()
    for done, each in enumerate(reversed(waiting) if backwards else waiting):
        if progress:
            progress(each.__name__, done, len(waiting))
        each.load()


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Run kernels as plain Python, where an overflow raises or differs instead of wrapping."""
    token = _exact.set(True)
    try:
        yield
    finally:
        _exact.reset(token)
