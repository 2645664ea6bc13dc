"""Turns an annotated function into cached machine code. Importing this imports Numba."""

import math
from collections.abc import Callable, Iterator
from inspect import signature
from types import CodeType, FunctionType, ModuleType
from typing import Annotated, Any, NoReturn, get_args, get_origin, get_type_hints

import numba
import numpy as np
import xxhash
from numba.core import errors, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr,
    overload,
    overload_method,
    register_jitable,
)

from tickwright.sim.borrowing import borrowers
from tickwright.sim.errors import RulesError
from tickwright.sim.fixed import Fixed
from tickwright.sim.kernels import Packed
from tickwright.sim.pipelines import HelperPipeline, KernelPipeline
from tickwright.sim.table import Batch, Table

# Bounds stay checked: a wrong index must end one match, not corrupt every match in the process.
_OPTIONS = {
    "boundscheck": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": False,
}
_HELPER_OPTIONS = {**_OPTIONS, "pipeline_class": HelperPipeline}
_CACHE_VERSION = 0  # Raise it when a change here or to the pipelines changes the machine code.
_LIBRARIES = ("numpy", "numba", "math")
_AS_IT_IS, _KERNEL_VALUE = "{name}", "{name}.kernel_value()"
_LEADING_COLUMNS = "{name}.records_as(_kinds[{name!r}])"
_registered: set[object] = set()


class _NotCachedError(Exception):
    pass


def _refuse_to_compile(*_: Any) -> NoReturn:
    raise _NotCachedError


class Build:
    """A function on its way to machine code."""

    def __init__(self, function: Any) -> None:
        hints = get_type_hints(function, include_extras=True)
        names = list(signature(function).parameters)
        parameters = [_parameter(function, name, hints.get(name)) for name in names]
        roots = [function]
        for hint in (hints[name] for name in names):
            if isinstance(hint, type) and issubclass(hint, Packed):
                roots += _register_methods(hint)
        digest, size = _register_reachable(roots)

        self.size = size
        """Bytes of bytecode, with all that it calls: a guide to how long compiling takes."""
        self._unwrapping = {name: how for name, (_, how) in zip(names, parameters, strict=True)}
        self._kinds = {name: next(iter(get_args(hints[name])), None) for name in names}
        self._types = tuple(kind for kind, _ in parameters)
        self._name = function.__qualname__
        # Numba only notices edits to the kernel's own file. Naming the cache entry after everything
        # the kernel reaches keeps stale code, and so a desync, from surviving an edit elsewhere.
        self._named = FunctionType(
            function.__code__, function.__globals__, closure=function.__closure__
        )
        self._named.__qualname__ = f"{self._name}_{digest}"

    def cache_folder(self) -> str | None:
        """Where the machine code is kept, unless no place for it can be written."""
        folder: str | None = self._dispatcher(_refuse_to_compile).stats.cache_path
        return folder

    def from_cache(self) -> Callable[..., Any] | None:
        try:
            return self._load(_refuse_to_compile)
        except _NotCachedError:
            return None

    def compile(self) -> Callable[..., Any]:
        """The machine code, from the cache if it is there."""
        return self._load(KernelPipeline)

    def _dispatcher(self, pipeline: Any) -> Any:
        try:
            return numba.njit(self._named, cache=True, pipeline_class=pipeline, **_OPTIONS)
        except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
            return numba.njit(self._named, pipeline_class=pipeline, **_OPTIONS)

    def _load(self, pipeline: Any) -> Callable[..., Any]:
        dispatcher = self._dispatcher(pipeline)
        try:
            dispatcher.compile(self._types)
        except errors.NumbaError as error:
            raise RulesError(f"kernel {self._name} does not compile: {error}") from None
        except OSError:
            if not dispatcher.signatures:  # Otherwise only saving failed, as on a full disk.
                raise
        dispatcher.disable_compile()
        return self._taking_objects(dispatcher)

    def _taking_objects(self, compiled: Callable[..., Any]) -> Callable[..., Any]:
        """Tables and the like go in as arrays. A loop over the arguments would double a call."""
        if all(how == _AS_IT_IS for how in self._unwrapping.values()):
            return compiled
        arguments = ", ".join(how.format(name=name) for name, how in self._unwrapping.items())
        source = f"lambda {', '.join(self._unwrapping)}: _compiled({arguments})"
        call: FunctionType = eval(source, {"_compiled": compiled, "_kinds": self._kinds})
        call.__qualname__ = self._name
        return call


def _parameter(function: Any, name: str, hint: Any) -> tuple[Any, str]:
    """Its type in the kernel, and the expression that gives a value of that type."""
    if getattr(hint, "__supertype__", hint) in (int, bool, Fixed):
        return types.int64, _AS_IT_IS
    if get_origin(hint) in (Table, Batch):
        kind = get_args(hint)[0]
        record = numba.from_dtype(kind.__table__.record_type)
        if kind.__table__.extensible:
            return record[:], _LEADING_COLUMNS
        return record[::1], _KERNEL_VALUE
    if isinstance(hint, type) and issubclass(hint, Packed):
        return types.int64[::1], _KERNEL_VALUE
    if get_origin(hint) is Annotated and len(get_args(hint)) == 3:
        _, element, dimensions = get_args(hint)
        return types.Array(numba.from_dtype(np.dtype(element)), dimensions, "C"), _AS_IT_IS
    raise RulesError(
        f"kernel {function.__qualname__}: annotate {name!r} as int, Fixed, Tick, Table[...], "
        f"Batch[...], Rng, Index, SpatialIndex, Ints or Matrix, not {hint!r}"
    )


def _register_methods(owner: type[Packed]) -> list[Any]:
    methods = [getattr(owner, name) for name in owner.kernel_methods]
    for method in methods:
        if method not in _registered:
            _registered.add(method)
            borrowers.add(method.__name__)
            overload_method(
                types.Array, method.__name__, strict=False, jit_options=_HELPER_OPTIONS
            )(_returning(method))
    return methods


def _returning(implementation: Any) -> Callable[..., Any]:
    """An overload that always picks `implementation`. Numba wants their signatures to agree."""

    def choose(*_: Any) -> Any:
        return implementation

    vars(choose)["__signature__"] = signature(implementation)
    return choose


def _register_reachable(roots: list[Any]) -> tuple[str, int]:
    """Make the plain functions that `roots` call compilable.

    Returns a digest of all that they use, and the size of their bytecode.
    """
    digest = xxhash.xxh3_64(seed=_CACHE_VERSION)
    functions = list(roots)
    for function in functions:
        for code in _code_objects(function.__code__):
            constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
            digest.update(code.co_code + repr((code.co_names, constants)).encode())
        for value in _referenced(function):
            if isinstance(value, FunctionType) and not _from_library(value.__module__):
                if value not in functions:
                    functions.append(value)
                if value not in _registered:
                    _registered.add(value)
                    borrowers.add(value)
                    register_jitable(**_HELPER_OPTIONS)(value)
            elif isinstance(value, np.ndarray | np.generic):
                digest.update(value.tobytes())
            elif isinstance(value, int | tuple):
                digest.update(repr(value).encode())
            elif isinstance(value, type) and issubclass(value, int):
                digest.update(repr(list(getattr(value, "__members__", {}).values())).encode())
    return digest.hexdigest(), sum(len(each.__code__.co_code) for each in functions)


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _referenced(function: Any) -> Iterator[object]:
    names = [name for code in _code_objects(function.__code__) for name in code.co_names]
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield value
            elif not _from_library(value.__name__) and all(vars(value) is not s for s in scopes):
                scopes.append(vars(value))


def _from_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _integer_square_root(value: int) -> int:
    if value < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    if value == 0:
        return 0
    # The float is only a first guess. The integer steps after it make the answer exact.
    root = int(math.sqrt(value))
    while root > value // root:
        root -= 1
    while root + 1 <= value // (root + 1):
        root += 1
    return root


overload(math.isqrt, strict=False, jit_options=_HELPER_OPTIONS)(_returning(_integer_square_root))


@infer_getattr
class _Cells(AttributeTemplate):  # type: ignore[misc]
    """Inside a kernel a `Packed` object is its vector, so its `cells` are itself."""

    key = types.Array

    def resolve_cells(self, array: Any) -> Any:
        return array


lower_getattr(types.Array, "cells")(impl_ret_borrowed)
