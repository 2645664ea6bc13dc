"""Numba's compiler pipelines for kernels and for their helpers, the plain functions they call.

Left alone, Numba treats each helper as a program: it optimises it, makes machine code that nothing
runs, and then does both again inside every caller. Here that happens once for each kernel.
"""

from functools import partial
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
from numba.core import codegen, compiler, compiler_machinery, errors, typed_passes, types
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from tickwright.sim.borrowing import only_borrows
from tickwright.sim.reach import identity

__all__ = [
    "HELPER_OPTIONS",
    "OPTIONS",
    "BodyPipeline",
    "EntryPipeline",
    "float_lines",
    "note_floats",
]

float_lines: dict[str, int] = {}
"""For each helper that computes a float, by `identity`, how far below its first line it does."""


def note_floats(function: Any, blocks: Any, typemap: Any) -> None:
    """Add a helper to `float_lines` if its typed code has a float."""
    if place := _first_float(blocks, typemap):
        float_lines[identity(function)] = place.line - function.__code__.co_firstlineno


def _first_float(blocks: Any, typemap: Any) -> Any:
    """Where a function first has a float, or None."""
    for block in blocks.values():
        for statement in block.body:
            for variable in statement.list_vars():
                if _holds_float(typemap.get(variable.name)):
                    return statement.loc
    return None


def _holds_float(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(_holds_float(each) for each in kind)
    inner = getattr(kind, "dtype", kind)
    return isinstance(getattr(inner, "type", inner), types.Float | types.Complex)


def remember_floats(found: dict[str, int]) -> None:
    """Numba calls this on loading a cached kernel, with what was known when it was compiled."""
    float_lines.update(found)


def provide_symbols(names: list[str]) -> None:
    """Numba calls this on loading a cached kernel, with the symbols that its code imports.

    Most kernels import only what is there already, so Numba is set up no further than they need.
    """
    context = cpu_target.target_context
    for set_up in (partial(rtsys.initialize, context), context.refresh):
        if all(map(_is_defined, names)):
            return
        set_up()


def _is_defined(symbol: str) -> bool:
    engine = cpu_target.target_context.codegen()._engine
    return bool(llvm.address_of_symbol(symbol) or engine.is_symbol_defined(symbol))


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseFloats(compiler_machinery.AnalysisPass):  # type: ignore[misc]
    """Numba would silently truncate a float stored in a column."""

    _name = "tickwright_refuse_floats"

    def __init__(self) -> None:
        compiler_machinery.AnalysisPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        if place := _first_float(state.func_ir.blocks, state.typemap):
            message = "it computes a float; use // or tickwright.sim.fixed"
            raise errors.TypingError(message, loc=place)
        return False


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _NoteFloats(compiler_machinery.AnalysisPass):  # type: ignore[misc]
    """A helper's float is not refused, since games that have one already run."""

    _name = "tickwright_note_floats"

    def __init__(self) -> None:
        compiler_machinery.AnalysisPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        note_floats(state.func_id.func, state.func_ir.blocks, state.typemap)
        return False


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(typed_passes.NativeLowering):  # type: ignore[misc]
    """Leaves out Numba's runtime, which counts references, wherever a function can do without."""

    _name = "tickwright_lower"

    def run_pass(self, state: Any) -> Any:
        if only_borrows(state):
            with_runtime = state.targetctx
            state.targetctx = with_runtime.subtarget(enable_nrt=False)
            try:
                return super().run_pass(state)
            except errors.NumbaError:  # It allocates unseen, as `raise Error(variable)` does.
                state.targetctx = with_runtime
                state.library = type(state.library)(state)
        return super().run_pass(state)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, state: Any) -> None:
        super().__init__(state.targetctx.codegen(), state.func_id.func_qualname)
        self.enable_object_caching()


class _KernelLibrary(_Library):
    def __init__(self, state: Any) -> None:
        super().__init__(state)
        self._imports: list[str] = []
        state.reload_init.append(partial(provide_symbols, self._imports))

    def _optimize_final_module(self) -> None:
        # A helper's symbol is unique only in the process that compiled it. Were it shared, a
        # cached kernel could call another function of that name, from another cached kernel.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()
        for each in (*self._final_module.functions, *self._final_module.global_variables):
            if each.is_declaration and not each.name.startswith("llvm."):
                self._imports.append(each.name)


class _HelperLibrary(_Library):
    """Code that is only ever linked into a kernel."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba goes on to store the helper's environment, so that one variable must exist.
        code = self._final_module
        variables = [str(each) for each in code.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._final_module.triple, self._final_module.data_layout = code.triple, code.data_layout
        super()._finalize_final_module()
        self._engines_module, self._final_module = self._final_module, code


def _passes(state: Any, after_typing: Any = None) -> list[Any]:
    passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    passes.passes = [
        (_Lower if each is typed_passes.NativeLowering else each, description)
        for each, description in passes.passes
    ]
    if after_typing:
        passes.add_pass_after(after_typing, typed_passes.NopythonTypeInference)
    passes.finalize()
    return [passes]


class EntryPipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Compiles a kernel's entry point, into which its body and helpers are linked."""

    def define_pipelines(self) -> list[Any]:
        """Give Numba the passes to run, and note what loading the cached code will need."""
        self.state.library = _KernelLibrary(self.state)
        # The body is compiled by now, and so are its helpers.
        self.state.reload_init.append(partial(remember_floats, dict(float_lines)))
        return _passes(self.state)


class _HelperPipeline(compiler.CompilerBase):  # type: ignore[misc]
    float_check = _NoteFloats

    def define_pipelines(self) -> list[Any]:
        # Not an option, since Numba compiles a helper again for each set of its callers' options.
        self.state.flags.no_cpython_wrapper = True
        self.state.library = _HelperLibrary(self.state)
        return _passes(self.state, self.float_check)


class BodyPipeline(_HelperPipeline):
    """Compiles the function that `@kernel` decorates, and refuses it if it computes a float."""

    float_check = _RefuseFloats


# Bounds stay checked: a wrong index must end one match, not corrupt every match in the process.
OPTIONS = {
    "boundscheck": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": False,
}
HELPER_OPTIONS = {**OPTIONS, "pipeline_class": _HelperPipeline}
