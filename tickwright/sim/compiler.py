"""Turns an annotated function into cached machine code. Importing this imports Numba."""

import math
from collections.abc import Callable, Iterator
from inspect import signature
from operator import methodcaller
from types import CodeType, FunctionType, ModuleType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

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
_LIBRARIES = ("numpy", "numba", "math")
_KERNEL_VALUE = methodcaller("kernel_value")
_registered: set[object] = set()

Unwrap = Callable[[Any], Any]


def compile_kernel(function: Any) -> tuple[Callable[..., Any], tuple[tuple[int, Unwrap], ...]]:
    """The compiled function, and how to turn each argument that is an object into an array."""
    hints = get_type_hints(function, include_extras=True)
    names = list(signature(function).parameters)
    parameters = [_parameter(function, name, hints.get(name)) for name in names]
    roots = [function]
    for hint in (hints[name] for name in names):
        if isinstance(hint, type) and issubclass(hint, Packed):
            roots += _register_methods(hint)

    # Numba only notices edits to the kernel's own file. Naming the cache entry after everything
    # the kernel reaches keeps stale code, and so a desync, from surviving an edit elsewhere.
    named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    named.__qualname__ = f"{function.__qualname__}_{_register_reachable(roots)}"
    options = {**_OPTIONS, "pipeline_class": KernelPipeline}
    try:
        dispatcher = numba.njit(named, cache=True, **options)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        dispatcher = numba.njit(named, **options)
    try:
        dispatcher.compile(tuple(kind for kind, _ in parameters))
    except errors.NumbaError as error:
        raise RulesError(f"kernel {function.__qualname__} does not compile: {error}") from None
    dispatcher.disable_compile()
    return dispatcher, tuple((place, how) for place, (_, how) in enumerate(parameters) if how)


def _parameter(function: Any, name: str, hint: Any) -> tuple[Any, Unwrap | None]:
    if getattr(hint, "__supertype__", hint) in (int, bool, Fixed):
        return types.int64, None
    if get_origin(hint) in (Table, Batch):
        kind = get_args(hint)[0]
        record = numba.from_dtype(kind.__table__.record_type)
        if kind.__table__.extensible:
            return record[:], methodcaller("records_as", kind)
        return record[::1], _KERNEL_VALUE
    if isinstance(hint, type) and issubclass(hint, Packed):
        return types.int64[::1], _KERNEL_VALUE
    if get_origin(hint) is Annotated and len(get_args(hint)) == 3:
        _, element, dimensions = get_args(hint)
        return types.Array(numba.from_dtype(np.dtype(element)), dimensions, "C"), None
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


def _register_reachable(roots: list[Any]) -> str:
    """Make the plain functions that `roots` call compilable; return a digest of all they use."""
    digest = xxhash.xxh3_64()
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
    return digest.hexdigest()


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
