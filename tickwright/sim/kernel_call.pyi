from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Generic, ParamSpec, TypeVar

from tickwright.sim.parameters import Parameter

_P = ParamSpec("_P")
_T = TypeVar("_T")

in_exact_arithmetic: ContextVar[bool]

class KernelCall(Generic[_P, _T]):
    def __class_getitem__(cls, parameters: Any) -> Any: ...
    def __call__(self, *arguments: _P.args, **keywords: _P.kwargs) -> _T: ...
    def _set_parameters(self, parameters: Sequence[Parameter]) -> None: ...
    def _set_entry(self, entry: Callable[[int], _T], returns_arrays: bool) -> None: ...
    def _checked(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...
