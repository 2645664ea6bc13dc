"""Numba's compiler pipelines for kernels and for their helpers, the plain functions they call.

Left alone, Numba treats each helper as a program: it optimises it, makes machine code that nothing
runs, and then does both again inside every caller. Here that happens once for each kernel.
"""

from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
from numba.core import codegen, compiler, compiler_machinery, errors, typed_passes, types

from tickwright.sim.borrowing import only_borrows

__all__ = ["HelperPipeline", "KernelPipeline"]


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseFloats(compiler_machinery.AnalysisPass):  # type: ignore[misc]
    """Numba would silently truncate a float stored in a column."""

    _name = "tickwright_refuse_floats"

    def __init__(self) -> None:
        compiler_machinery.AnalysisPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                for variable in statement.list_vars():
                    kind = state.typemap.get(variable.name)
                    if isinstance(getattr(kind, "dtype", kind), types.Float | types.Complex):
                        raise errors.TypingError(
                            "it computes a float; use // or tickwright.sim.fixed", loc=statement.loc
                        )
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
    def _optimize_final_module(self) -> None:
        # A helper's symbol is unique only in the process that compiled it. Were it shared, a
        # cached kernel could call another function of that name, from another cached kernel.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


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


def _passes(state: Any) -> Any:
    passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    passes.passes = [
        (_Lower if each is typed_passes.NativeLowering else each, description)
        for each, description in passes.passes
    ]
    return passes


class KernelPipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        self.state.library = _KernelLibrary(self.state)
        passes = _passes(self.state)
        passes.add_pass_after(_RefuseFloats, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


class HelperPipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        # Not an option, since Numba compiles a helper again for each set of its callers' options.
        self.state.flags.no_cpython_wrapper = True
        self.state.library = _HelperLibrary(self.state)
        passes = _passes(self.state)
        passes.finalize()
        return [passes]
