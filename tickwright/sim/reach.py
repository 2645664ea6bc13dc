"""Reads a function's bytecode to find the values outside it that it uses. This needs no Numba."""

import builtins
import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import xxhash

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_NAME_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF")
_UNDEFINED = object()


def values_used_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Each default, closed-over value and global that a function uses, with its name.

    A module's attribute is looked up, so `fixed.mul` gives the function and not the module.
    """
    for place, value in enumerate(function.__defaults__ or ()):
        yield f"default {place}", value
    yield from (function.__kwdefaults__ or {}).items()
    closed_over = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has not been assigned yet.
            closed_over[name] = cell.cell_contents
    for is_global, name, attributes in _references(function.__code__):
        scopes = (function.__globals__, vars(builtins)) if is_global else (closed_over,)
        value = next((scope[name] for scope in scopes if name in scope), _UNDEFINED)
        for attribute in attributes:
            if not isinstance(value, ModuleType):
                break
            name = f"{name}.{attribute}"
            value = getattr(value, attribute, _UNDEFINED)
        if value is not _UNDEFINED:
            yield name, value


@lru_cache(maxsize=4096)
def _references(code: CodeType) -> list[tuple[bool, str, list[str]]]:
    """For each name loaded: whether it is global, the name, and the attributes read from it."""
    found: list[tuple[bool, str, list[str]]] = []
    attributes: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in _NAME_LOADS:
            attributes = []
            found.append((instruction.opname == "LOAD_GLOBAL", instruction.argval, attributes))
        elif instruction.opname in _ATTRIBUTE_LOADS and not instruction.is_jump_target:
            attributes.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            attributes = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            found += _references(constant)
    return found


def identity(function: FunctionType) -> str:
    """A function's name and a hash of its code. It is the same in every process."""
    digest = xxhash.xxh3_64_hexdigest(repr(_contents(function.__code__)).encode())
    return f"{function.__module__}.{function.__qualname__} {digest}"


def _contents(constant: Any) -> Any:
    """All of a code object but where it is, with sets in order."""
    if isinstance(constant, frozenset):
        return sorted(map(repr, constant))
    if not isinstance(constant, CodeType):
        return constant
    code = constant
    shape = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    tables = code.co_exceptiontable, code.co_linetable
    return code.co_code, shape, names, tables, [_contents(each) for each in code.co_consts]
