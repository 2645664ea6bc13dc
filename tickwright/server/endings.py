"""Tells, without playing it, that a game has no way to end a match.

Only `world.finish()` or the `ticks` option ends one. The search errs on one side: whatever it
cannot read is taken to finish.
"""

import gc
import sys
from collections.abc import Iterable, Mapping
from dis import opmap
from inspect import isroutine
from types import CodeType, FunctionType, MethodType, ModuleType

from tickwright.sim import Game, World

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy", "pydantic", "pydantic_core"}


def why_endless(game: Game, options: Mapping[str, int | str]) -> str:
    """Return a sentence for the user if a match with these options can never end."""
    if int(options.get("ticks", 0)) or _may_finish(game):
        return ""
    return (
        f"a match of {game.name} never ends, because nothing in its rules calls world.finish(); "
        "call that, or set a length with --ticks (the option `ticks`)"
    )


def _may_finish(game: Game) -> bool:
    """Look through every object that the game refers to, and the code among them."""
    seen: dict[int, object] = {}
    waiting: list[object] = [game]
    while waiting:
        each = waiting.pop()
        if id(each) not in seen:
            seen[id(each)] = each
            if _is_suspect(each):
                return True
            waiting.extend(_parts_of(each))
    return False


def _is_suspect(value: object) -> bool:
    if isinstance(value, str):
        return value == "finish"
    if isinstance(value, CodeType):
        # What this code will import cannot be read yet, so it may finish the match.
        return opmap["IMPORT_NAME"] in value.co_code[::2]
    is_native = isroutine(value) and not isinstance(value, FunctionType | MethodType)
    return value is World.finish or (
        is_native and not _is_library(getattr(value, "__module__", ""))
    )


def _parts_of(value: object) -> Iterable[object]:
    if isinstance(value, CodeType):
        return (*value.co_names, *value.co_consts)
    if isinstance(value, ModuleType):
        return () if _is_library(value.__name__) else _own_values(vars(value))
    if isinstance(value, FunctionType):
        # A library's function may wrap one of the game's.
        attached = (value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value))
        if _is_library(value.__globals__.get("__name__")):
            return attached
        return (*attached, value.__code__, *_own_values(value.__globals__))
    if isinstance(value, type):
        return () if _is_library(value.__module__) else (*value.__bases__, *vars(value).values())
    return gc.get_referents(value)


def _own_values(namespace: Mapping[str, object]) -> list[object]:
    """A namespace's values, without `__builtins__` and the like, which lead everywhere."""
    return [value for name, value in namespace.items() if not name.endswith("__")]


def _is_library(module: str | None) -> bool:
    """Whether this is Python, the engine or a library of theirs, none of which ends a match."""
    package, _, rest = (module or "builtins").partition(".")
    return package in _LIBRARIES or (package == "tickwright" and not rest.startswith("games"))
