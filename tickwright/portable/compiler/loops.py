"""Looping over anything that a predictor can loop over."""

from collections.abc import Callable
from contextlib import suppress

from tickwright.portable.bytecode import Op
from tickwright.portable.compiler import arithmetic, calls, constants, library
from tickwright.portable.compiler.flow import Flow, Label, Unreachable
from tickwright.portable.compiler.merging import SHORT
from tickwright.portable.compiler.values import (
    Choice,
    Const,
    Generator,
    Items,
    NotPortable,
    Register,
    RowRef,
    TableRef,
    Value,
)

Consumer = Callable[[Value], None]


def iterate(flow: Flow, iterable: Value, consume: Consumer) -> None:
    """Have `consume` emit the code for each item: once inside a loop, or once for each if few."""

    def consume_if_reached(item: Value) -> None:
        if flow.is_reachable:
            with suppress(Unreachable):
                consume(item)

    iterable = arithmetic.present(flow, iterable)
    match iterable:
        case Generator(run):
            run(consume_if_reached)
        case TableRef(kind):
            count = flow.compute(Op.COUNT, None, kind.__table__.name).register
            _count(flow, count, lambda _, number: consume_if_reached(RowRef(number, kind)))
        case Const(range() as known) if known[SHORT:]:
            iterate(flow, counting(flow, known), consume)
        case Const(known) if len(items := constants.listed(known)) > SHORT:
            count = flow.code.constant(len(items))
            _count(flow, count, lambda at, _: consume_if_reached(constants.choose(flow, at, items)))
        case Choice():
            sequence = constants.apply(flow, constants.listed, [iterable])
            iterate(flow, calls.call(flow, Const(library.each_item), [sequence]), consume)
        case Const() | Items():
            for item in constants.items_of(flow, iterable):
                consume_if_reached(item)
        case _:
            raise NotPortable(f"a predictor cannot loop over {iterable.description}")


def counting(flow: Flow, numbers: range) -> Value:
    """A range as a generator, whose loop is never written out pass by pass."""
    bounds = [Const(numbers.start), Const(numbers.stop), Const(numbers.step)]
    return calls.call(flow, Const(library.count_through), bounds)


def _count(flow: Flow, count: Register, emit_body: Callable[[Register, Register], None]) -> None:
    """Loop so many times. The body gets the pass's number from 0, and from 1."""
    key, end = object(), Label()

    def emit_pass() -> None:
        assert flow.variables is not None
        done = arithmetic.register_of(flow, flow.variables[key])
        more = Label()
        flow.branch(Op.JUMP_IF_LESS, done, count, more, end)
        flow.continue_at(more)
        number = flow.compute(Op.ADD, done, flow.code.constant(1))
        flow.variables[key] = number
        emit_body(done, number.register)

    assert flow.variables is not None
    flow.variables[key] = Const(0)
    flow.loop({key}, emit_pass)
    if flow.continue_at(end):
        del flow.variables[key]


def collect(flow: Flow, iterable: Value) -> list[Value]:
    """All the items of something whose length is known, as for unpacking."""
    if not isinstance(iterable, Generator):
        return constants.items_of(flow, iterable)
    items: list[Value] = []
    key = object()

    def keep(item: Value) -> None:
        assert flow.variables is not None
        _check_count(flow.variables.get(key), len(items))
        items.append(item)
        flow.variables[key] = Const(len(items))

    # The count is kept as a variable too. It stays a constant only if every path agrees on it.
    assert flow.variables is not None
    flow.variables[key] = Const(0)
    iterate(flow, iterable, keep)
    if flow.variables is None:
        raise Unreachable
    _check_count(flow.variables.pop(key), len(items))
    return items


def _check_count(count: Value | None, expected: int) -> None:
    if count != Const(expected):
        raise NotPortable(
            "a predictor cannot make a list whose length varies: use a for loop, "
            "or a generator expression in sum, min, max, any, all or next"
        )
