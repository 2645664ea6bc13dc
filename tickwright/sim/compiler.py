"""Turns an annotated function into cached machine code. Importing this imports Numba."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numba
from numba.core import errors, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import builtin_registry
from numba.extending import register_jitable

from tickwright.sim.borrowing import borrowers
from tickwright.sim.errors import KernelWarning, RulesError
from tickwright.sim.kernel_entry import entry_point, type_of
from tickwright.sim.kernel_key import KernelKey
from tickwright.sim.parameters import Parameter, Passing
from tickwright.sim.pipelines import (
    HELPER_OPTIONS,
    OPTIONS,
    BodyPipeline,
    EntryPipeline,
    float_lines,
    note_floats,
)
from tickwright.sim.reach import identity

_ENTRY_TYPES = (types.intp,)
_PLAIN_RESULTS = (types.Number, types.Boolean, types.NoneType, types.EnumMember)


class MachineCode(NamedTuple):
    """A kernel's compiled entry point, and what keeps it loaded."""

    entry: Callable[[int], Any]
    """Takes the address of the arguments."""
    returns_arrays: bool
    owner: object
    """Numba unloads the code when this goes."""


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of one entry point, with a quicker way to read it."""

    def read(self) -> Any:
        """The compiled entry point, or None.

        `load_overload` would first set up all of the compiler, which takes longer than reading
        every kernel. A kernel asks for the part that it needs through `provide_symbols`.
        """
        with global_compiler_lock, self._guard_against_spurious_io_errors():
            return self._load_overload(_ENTRY_TYPES, cpu_target.target_context)


class Build:
    """Compiles one kernel, or reads its machine code from the cache."""

    def __init__(self, function: Any, parameters: Sequence[Parameter]) -> None:
        self._name = function.__qualname__
        self._parameters = parameters
        self._types = tuple(type_of(each) for each in parameters)
        self._key = KernelKey(function, str(self._types))
        self.size = sum(len(each.__code__.co_code) for each in (function, *self._key.helpers))
        """Bytes of bytecode, with all that it calls: a guide to how long compiling takes."""
        self._body = numba.njit(function, pipeline_class=BodyPipeline, **OPTIONS)
        cached_as = f"{self._name}_{self._key.digest}"
        self._entry = entry_point(function, self._body, self._types, cached_as)

    def cache_folder(self) -> str | None:
        """Where the machine code is kept, unless it cannot be."""
        cache = self._cache()
        return str(cache.cache_path) if cache else None

    def from_cache(self) -> MachineCode | None:
        """The cached machine code, or None if there is none for this exact source."""
        cache = self._cache()
        compiled = cache and cache.read()
        return self._machine_code(compiled, compiled) if compiled else None

    def compile(self) -> MachineCode:
        """The machine code, from the cache if it is there. Bad source raises RulesError."""
        if cached := self.from_cache():
            return cached
        for helper in self._key.helpers:
            if helper not in borrowers:
                borrowers.add(helper)
                register_jitable(**HELPER_OPTIONS)(helper)
        try:
            for each in self._key.jitted:
                if each.stats.cache_path:  # Its own cache may be stale, as ours would be.
                    each.recompile()
            self._body.compile(self._types)
            self._note_floats_in_jitted()
            return self._compile_entry()
        except errors.NumbaError as error:
            why = f"{self._text_note(error)}{error}"
            raise RulesError(f"kernel {self._name} does not compile: {why}") from None
        except KeyError as error:  # Numba lets this out for an attribute that a record lacks.
            if note := self._text_note(error):
                raise RulesError(f"kernel {self._name} does not compile: {note.strip()}") from None
            raise

    def _text_note(self, error: Exception) -> str:
        """Numba says only that a record has no such field, since text is left out of records."""
        specs = [each.kind.__table__ for each in self._parameters if each.passing is Passing.ROWS]
        for spec in specs:
            for column in spec.columns:
                if column.text_bytes and f"'{column.name}'" in str(error):
                    label = f"{spec.name}.{column.name}"
                    return f"a kernel cannot use text, such as {label}; use a plain system.\n"
        return ""

    def _note_floats_in_jitted(self) -> None:
        """A function that the game gave to Numba itself has not been through our pipelines."""
        for each in (*self._key.jitted, *_registered_as_jitable(self._key.helpers)):
            for compiled in each.overloads.values():
                typed = compiled.type_annotation
                if hasattr(typed, "typemap"):  # From Numba's own cache it is only text.
                    note_floats(each.py_func, typed.blocks, typed.typemap)

    def _cache(self) -> _Cache | None:
        try:
            return None if self._key.unhashable else _Cache(self._entry)
        except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
            return None

    def _compile_entry(self) -> MachineCode:
        cache = self._cache() is not None
        dispatcher = numba.njit(self._entry, cache=cache, pipeline_class=EntryPipeline, **OPTIONS)
        try:
            dispatcher.compile(_ENTRY_TYPES)
        except OSError:
            if not dispatcher.signatures:  # Otherwise only saving failed, as on a full disk.
                raise
        return self._machine_code(dispatcher.overloads[_ENTRY_TYPES], dispatcher)

    def _machine_code(self, compiled: Any, owner: object) -> MachineCode:
        self._warn()
        returns_arrays = not _is_plain(compiled.signature.return_type)
        return MachineCode(compiled.entry_point, returns_arrays, owner)

    def _warn(self) -> None:
        """Warn where the machine code may differ from the source, or cannot be cached."""
        for helper in (*self._key.helpers, *(each.py_func for each in self._key.jitted)):
            if (lines := float_lines.get(identity(helper))) is not None:
                warnings.warn_explicit(
                    f"{helper.__qualname__}, which kernel {self._name} calls, computes a float, "
                    "which may differ between machines and is cut short when stored; "
                    "use // or tickwright.sim.fixed",
                    KernelWarning,
                    helper.__code__.co_filename,
                    helper.__code__.co_firstlineno + lines,
                )
        if self._key.unhashable:
            warnings.warn_explicit(
                f"kernel {self._name} is compiled on every start and never cached, because an "
                f"edit to {self._key.unhashable[0]}, would go unnoticed",
                KernelWarning,
                self._body.py_func.__code__.co_filename,
                self._body.py_func.__code__.co_firstlineno,
            )


def _registered_as_jitable(helpers: Sequence[Any]) -> Iterator[Any]:
    """The dispatchers that `register_jitable` has made for these functions."""
    for template in builtin_registry.functions:
        if any(getattr(template, "key", None) is each for each in helpers):
            made = getattr(template, "_impl_cache", {}).values()
            yield from (dispatcher for dispatcher, _ in made if dispatcher)


def _is_plain(result: Any) -> bool:
    if isinstance(result, types.BaseTuple):
        return all(_is_plain(each) for each in result)
    return isinstance(result, _PLAIN_RESULTS)
