"""The `@kernel` decorator. Numba is imported only when a kernel is first loaded.

Numba is imported with the first kernel, so a client on the state feed never imports it unless its
predictor or its bot calls one. A cached kernel records the symbols that it imports, and Numba's
compiler is set up only if one of those is missing. Importing the combat toolkit loads all its
kernels, since any rule may reach them.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial, update_wrapper
from threading import RLock
from types import FunctionType
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, Self, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tickwright.sim.kernel_call import KernelCall, in_exact_arithmetic
from tickwright.sim.parameters import Parameter, parameters_of
from tickwright.sim.reach import values_used_by

if TYPE_CHECKING:
    from tickwright.sim.compiler import Build, MachineCode

P = ParamSpec("P")
T = TypeVar("T")

Ints: TypeAlias = Annotated[NDArray[np.int64], np.int64, 1]
"""The annotation of a kernel's parameter that is a contiguous NumPy vector of int64."""
Matrix: TypeAlias = Annotated[NDArray[np.int64], np.int64, 2]
"""The annotation of a kernel's parameter that is a contiguous NumPy matrix of int64."""

_declared: "WeakKeyDictionary[Kernel[..., Any], None]" = WeakKeyDictionary()
_loading = RLock()


class Kernel(KernelCall[P, T]):
    """A function compiled for the types its parameters are annotated with."""

    __name__: str

    def __init__(self, function: Callable[P, T], *, eager: bool) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"a kernel is made from a plain function, not {function!r:.60}")
        update_wrapper(self, function)
        self.function = function
        self.is_loaded = False
        self._code: MachineCode | None = None
        if eager:
            _declared[self] = None

    def __reduce__(self) -> str:
        """Like a function, a kernel is its own copy and is pickled by name."""
        return self.function.__qualname__

    def load(self) -> Self:
        """Compile now, or read the cached machine code."""
        with _loading:
            if not self.is_loaded:
                self._use(None if _jit_is_off() else self.build().compile())
        return self

    def require(self) -> None:
        """Have a lazy kernel load with the others, or now if this process has begun on them."""
        with _loading:
            _declared[self] = None
            if any(each.is_loaded for each in list(_declared)):
                self.load()

    def load_if_cached(self) -> bool:
        """Load unless that takes compiling, and say whether the kernel is now loaded."""
        with _loading:
            if _jit_is_off():
                self.load()
            elif not self.is_loaded and (code := self.build().from_cache()):
                self._use(code)
            return self.is_loaded

    def build(self) -> "Build":
        """Prepare to compile the function or read its cache. This is what imports Numba."""
        from tickwright.sim.compiler import Build

        with _loading:
            return Build(self.function, self._parameters)

    @cached_property
    def _parameters(self) -> list[Parameter]:
        """Read on first use, when every name in the annotations has been defined."""
        parameters = parameters_of(self.function)
        self._set_parameters(parameters)
        return parameters

    def _use(self, code: "MachineCode | None") -> None:
        if code:
            self._set_entry(code.entry, code.returns_arrays)
        self._code = code
        self.is_loaded = True

    def _call_slowly(self, arguments: tuple[Any, ...]) -> T:
        """A call that must first load the kernel, or that runs it as Python."""
        exact = in_exact_arithmetic.get()
        run: Any = self
        if exact or not self.load()._code:
            run = self.function
            arguments = self._checked(arguments) if self._parameters else arguments
        with np.errstate(over="raise" if exact else "ignore"):
            result: T = run(*arguments)
        return result


def _jit_is_off() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


def kernel(function: Callable[P, T]) -> Kernel[P, T]:
    """Decorate a system, a handler or any integer function, to compile it to machine code.

    The plain functions that it calls are compiled with it. Annotate each parameter as `int`,
    `bool`, `Fixed`, `Tick`, `Table[...]`, `Batch[...]`, `Rng`, `Index`, `SpatialIndex`, `Jumps`,
    `Ints` or `Matrix`, and pass arguments by position. A kernel cannot take a `World` or read text.
    Its integers wrap at 64 bits, and its indexes are bounds-checked.

    It is compiled by `load_kernels` or at its first call, and cached on disk. That raises
    RulesError if the function does not compile, or computes a float.
    """
    return Kernel(function, eager=True)


def lazy_kernel(function: Callable[P, T]) -> Kernel[P, T]:
    """As `kernel`, but `load_kernels` passes over it. It is for code that few matches need.

    Call its `load()` before the first tick that uses it, or that tick waits for the compiler.
    """
    return Kernel(function, eager=False)


def unloaded_kernels() -> list[Kernel[..., Any]]:
    """The kernels imported so far that `load_kernels` has yet to load."""
    return [each for each in list(_declared) if not each.is_loaded]


def load_kernels(
    progress: Callable[[str, int, int], None] | None = None, *, backwards: bool = False
) -> None:
    """Load every kernel imported so far, so that none compiles inside a tick.

    `progress` gets each kernel's name, how many are done and how many there are. Two processes
    that share a cold cache finish in half the time if one goes `backwards`.
    """
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be a function, not {progress!r:.60}")
    waiting = unloaded_kernels()
    for done, each in enumerate(reversed(waiting) if backwards else waiting):
        if progress:
            progress(each.__name__, done, len(waiting))
        each.load()


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Run kernels as plain Python, where an overflow raises or differs instead of wrapping."""
    token = in_exact_arithmetic.set(True)
    try:
        yield
    finally:
        in_exact_arithmetic.reset(token)


def kernels_called_by(functions: Iterable[object]) -> list[Kernel[..., Any]]:
    """The kernels that these functions call by name, themselves or through other functions."""
    found = list(functions)
    for each in found:
        if isinstance(each, partial):
            used: Iterable[object] = (each.func, *each.args)
        elif isinstance(each, FunctionType) and not _is_standard(each):
            used = (value for _, value in values_used_by(each))
        else:
            continue
        for value in used:
            if callable(value) and not any(value is known for known in found):
                found.append(value)
    return [each for each in found if isinstance(each, Kernel)]


def _is_standard(function: FunctionType) -> bool:
    package = (function.__module__ or "").partition(".")[0]
    return package == "numpy" or package in sys.stdlib_module_names
