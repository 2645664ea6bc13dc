"""The reference interpreter. It serves clients that have no game code, and `tickwright check`."""

import math
import operator
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from tickwright.portable import bytecode
from tickwright.portable.bytecode import EXPLANATIONS, Fault, Op, ProgramError
from tickwright.portable.validation import instructions_of, need, place_of, read_program
from tickwright.protocol import wire
from tickwright.sim import Input, Table, View
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.schema import INT64_MAX, INT64_MIN

_WORD_BITS = 64


class _Stopped(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def _shift_left(value: int, count: int) -> int:
    # A longer shift overflows just as surely, and would take unbounded memory.
    return value << min(count, _WORD_BITS)


ARITHMETIC: dict[int, Callable[[int, int], int]] = {
    Op.MOVE: lambda value, _: value,
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.floordiv,
    Op.MODULO: operator.mod,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHIFT_LEFT: _shift_left,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.MIN: min,
    Op.MAX: max,
    Op.ABS: lambda value, _: abs(value),
    Op.SQRT: lambda value, _: math.isqrt(value),
}
BRANCHES: dict[int, Callable[[int, int], bool]] = {
    Op.JUMP_IF_EQUAL: operator.eq,
    Op.JUMP_IF_NOT_EQUAL: operator.ne,
    Op.JUMP_IF_LESS: operator.lt,
    Op.JUMP_IF_NOT_LESS: operator.ge,
}


class Interpreter:
    """A program, bound by name to a view's tables and options. `step` is a global predictor."""

    def __init__(self, data: bytes, view: View, controls: type[Input]) -> None:
        """Raises ProgramError if the program is damaged, or does not fit the view and the input."""
        self.program = program = read_program(data)
        self.registers: list[int] = []
        self.counter = 0
        """The number of the instruction that is running, or that last ran."""
        self._instructions = instructions_of(program)
        self._arrays = [list(each.values) for each in program.arrays]
        blank = [0] * (program.registers - len(program.constants))
        self._first_registers = [*program.constants, *blank]
        self._options = [_option_value(each, view) for each in program.options]
        self._columns = _bind_columns(program, view)
        fields = {each.name for each in controls.__table__.columns[INPUT_FIELDS_START:]}
        for name in program.inputs:
            need(name in fields, f"there is no input {name}")
        self._tables: list[Table[Any]] = []
        self._rows: list[list[list[int]]] = []
        self._written: dict[tuple[int, int], int] = {}
        """The cells that this step has stored, by the program's column and the row's number."""
        self._jumped: set[tuple[int, int]] = set()

    def step(self, view: View, seat: int, controls: Input) -> None:
        """Predict one tick. Raises ProgramError if the program fails, and then changes nothing."""
        self.registers = self._first_registers.copy()
        self._tables = [view[name] for name in self.program.tables]
        self._rows = [table.matrix().tolist() for table in self._tables]
        self._written = {}
        self._jumped = set()
        try:
            self._run(view.tick, seat, controls)
        except ZeroDivisionError:
            fault = Fault.DIVISION
        except ValueError:
            fault = Fault.NEGATIVE
        except _Stopped as stopped:
            fault = stopped.fault
        else:
            self._commit(view)
            return
        raise ProgramError(fault, EXPLANATIONS[fault], place_of(self.program, self.counter))

    def on_branch(self, taken: bool) -> None:
        """Called at each conditional jump, for a subclass that watches a run."""

    def on_read(self, column: wire.ProgramColumn, row_id: int, value: int) -> None:
        """Called at each read of a cell that the step has not written, likewise."""

    def _run(self, tick: int, seat: int, controls: Input) -> None:
        registers, instructions = self.registers, self._instructions
        following = 0
        for _ in range(bytecode.MAX_STEPS):
            self.counter = following
            op, a, b, c = instructions[following]
            following += 1
            if calculate := ARITHMETIC.get(op):
                result = calculate(registers[b], registers[c])
                if not INT64_MIN <= result <= INT64_MAX:
                    raise _Stopped(Fault.OVERFLOW)
                registers[a] = result
            elif holds := BRANCHES.get(op):
                taken = holds(registers[b], registers[c])
                self.on_branch(taken)
                if taken:
                    following = a
            elif op == Op.LOAD:
                registers[a] = self._load(c, registers[b])
            elif op == Op.JUMP:
                following = a
            elif op == Op.STORE:
                self._row(self._columns[c][0], registers[b])
                self._written[c, registers[b]] = _exact(registers[a])
            elif op == Op.MARK_JUMP:
                self._row(c, registers[b])
                self._jumped.add((c, registers[b]))
            elif op == Op.TICK:
                registers[a] = tick
            elif op == Op.SEAT:
                registers[a] = seat
            elif op == Op.INPUT:
                registers[a] = _exact(int(getattr(controls, self.program.inputs[c])))
            elif op == Op.STOP:
                return
            elif op == Op.FAIL:
                raise _Stopped(Fault.RAISED)
            else:
                registers[a] = self._look_up(op, b, c)
        raise _Stopped(Fault.ENDLESS)

    def _look_up(self, op: int, b: int, c: int) -> int:
        if op == Op.OPTION:
            return _exact(self._options[c])
        if op == Op.COUNT:
            return len(self._rows[c])
        key = self.registers[b]
        if op == Op.FIND:
            rows = self._rows[c]
            position = bisect_left(rows, key, key=operator.itemgetter(0))
            return position + 1 if position < len(rows) and rows[position][0] == key else 0
        array = self._arrays[c]
        if op == Op.SEARCH:
            position = bisect_left(array, key)
            return position + 1 if position < len(array) and array[position] == key else 0
        if not 0 <= key < len(array):
            raise _Stopped(Fault.MISSING)
        return array[key]

    def _row(self, table: int, number: int) -> list[int]:
        if not 1 <= number <= len(self._rows[table]):
            raise _Stopped(Fault.MISSING)
        return self._rows[table][number - 1]

    def _load(self, column: int, number: int) -> int:
        table, place = self._columns[column]
        row = self._row(table, number)
        if (column, number) in self._written:
            return self._written[column, number]
        value = 0 if place is None else row[place]
        self.on_read(self.program.columns[column], row[0], value)
        return _exact(value)

    def _commit(self, view: View) -> None:
        for (column, number), value in self._written.items():
            table, place = self._columns[column]
            if place is not None:
                self._tables[table].matrix()[number - 1, place] = value
        for table, number in sorted(self._jumped):
            view.mark_jump(self._tables[table][number - 1])


def _exact(value: int) -> int:
    if abs(value) > bytecode.MAX_CELL:
        raise _Stopped(Fault.INEXACT)
    return value


def _option_value(option: wire.ProgramOption, view: View) -> int:
    """A number as it is, and a choice as its position among the program's."""
    value = view.options.get(option.name)
    if option.choices:
        need(value in list(option.choices), f"option {option.name} has no known choice")
        return list(option.choices).index(str(value))
    need(isinstance(value, int), f"there is no numeric option {option.name}")
    return int(value or 0)


def _bind_columns(program: wire.Program, view: View) -> list[tuple[int, int | None]]:
    """For each of the program's columns, its table and its place in a row. Scratch has no place."""
    specs = {table.spec.name: table.spec for table in view.tables}
    for name in program.tables:
        need(name in specs, f"there is no table {name}")
    bound = []
    for column in program.columns:
        columns = specs[program.tables[column.table]].columns
        places = {each.name: place for place, each in enumerate(columns) if not each.is_text}
        need(column.scratch or column.name in places, f"there is no column {column.name}")
        bound.append((column.table, None if column.scratch else places[column.name]))
    return bound
