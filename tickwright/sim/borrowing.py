"""Finds the functions that only borrow their arrays, and so need not count references to them.

Counting is slow to compile and to run. Numba's own `_nrt=False` drops it too, but is handed down
to every callee and is unsafe in a function that returns an array, so this decides for each one.
"""

from typing import Any

from numba.core import ir, types

__all__ = ["borrowers", "only_borrows"]

borrowers: set[object] = {len}
"""Functions, and the names of the engine's methods, that leave their caller nothing to count."""

_ITERATION = ("iternext", "pair_first", "pair_second")
_SIMPLE_INDEXES = (types.Integer, types.IntEnumMember, types.SliceType)
_ATTRIBUTES = ("shape", "size")


def only_borrows(state: Any) -> bool:
    """Whether the function being compiled owns no reference at any time."""
    statements = (each for block in state.func_ir.blocks.values() for each in block.body)
    # A generator holds its arguments after the call that gave them has returned.
    return not state.func_ir.is_generator and all(_borrows(each, state) for each in statements)


def _borrows(statement: Any, state: Any) -> bool:
    """Whether a statement is known neither to gain a counted reference nor to give one away."""
    models = state.targetctx.data_model_manager
    kinds = state.typemap
    names = (each.name for each in statement.list_vars())
    counted = {name for name in names if models[kinds[name]].contains_nrt_meminfo()}

    def is_array(variable: Any) -> bool:
        return isinstance(kinds[variable.name], types.Array)

    def is_simply_indexed(array: Any) -> bool:
        """An index that is itself an array or a sequence makes a copy."""
        node = statement.value if isinstance(statement, ir.Assign) else statement
        index = node.index if isinstance(node.index, ir.Var) else node.index_var
        kind = kinds[index.name] if index else types.intp
        parts = kind if isinstance(kind, types.BaseTuple) else [kind]
        return is_array(array) and all(isinstance(each, _SIMPLE_INDEXES) for each in parts)

    if not counted:
        return True
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        scalar = isinstance(kinds[statement.value.name], types.Number | types.Boolean)
        return scalar and is_simply_indexed(statement.target)
    if not isinstance(statement, ir.Assign):
        return False
    value = statement.value
    target = statement.target.name
    if not isinstance(value, ir.Expr):
        return isinstance(kinds[target], types.Array | types.ArrayIterator | types.BoundFunction)
    if value.op == "call":
        return target not in counted and _is_borrower(kinds[value.func.name])
    if value.op in ("getitem", "static_getitem"):
        return is_simply_indexed(value.value)
    if value.op == "getattr":
        return value.attr in _ATTRIBUTES and is_array(value.value)
    if value.op == "getiter":
        return is_array(value.value)
    return value.op in _ITERATION


def _is_borrower(callee: Any) -> bool:
    key = getattr(callee, "typing_key", None)
    return (key[-1] if isinstance(key, tuple) else key) in borrowers
