"""Writes random functions in the portable subset, as source text."""

from random import Random

PRELUDE = """
from enum import IntEnum
from math import isqrt
from typing import NamedTuple

from tests.portable.bench import Thing
from tickwright.sim import fixed

STEPS = (3, -7, 0, 1 << 40, 65536, -1, 12, 5, 9, 2)
GRID = ((1, 2, 3), (4, 5), (-6, 7, 8, 9))
PRICES = {-1: 10, 0: 20, 2: 35, 7: -4}


class Kind(IntEnum):
    A = 0
    B = 1
    C = 2


class Pair(NamedTuple):
    x: int
    y: int = 3

    def cross(self, other):
        return self.x * other.y - self.y * other.x


def positive(value):
    if value > 0:
        return value
    return None
"""
PARAMETERS = ("a", "b", "c", "d")
_OPERATORS = ["+", "-", "*", "//", "%", "&", "|", "^"] + ["+", "-"] * 2
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LITERALS = (1, 2, 3, -1, -2, 7, 10, 255, 65536, -65536, 1 << 31, 1 << 53, -(1 << 62))

# Each letter in braces becomes something random: a number, a variable, or a test.
_NUMBERS = (
    "(-{n})",
    "(~{n})",
    "abs({n})",
    "min({n}, {n})",
    "max({n}, {n}, {n})",
    "({n} << {v} % 40)",
    "({n} >> {v} % 99)",
    "({n} >> {v} % 30 - 1)",
    "({n} if {t} else {n})",
    "({n} and {n})",
    "({n} or {n})",
    "int({t})",
    "isqrt(abs({n}))",
    "({v} % 9) ** ({v} % 23)",
    "divmod({n}, {v} | 1)[{v} & 1]",
    "STEPS[{v} % 21 - 10]",
    "GRID[{v} % 3][{v} % 3]",
    "PRICES.get({v} % 9 - 1, {n})",
    "({n}, {n}, {n})[{v} % 3]",
    "Kind({v} % 3).value",
    "(positive({n}) or {n})",
    "Pair({n}).cross(Pair(y={v}, x={v}))",
    "sum(each.value for each in things if each.value < {v})",
    "min(things, key=lambda each: each.value ^ {v}).id",
    "next((each for each in STEPS if each > {v}), {v})",
    "things[{v} % 6 - 3].value",
    "fixed.mul({n}, {n})",
    "fixed.div({n}, {n})",
    "fixed.clamp({n}, {n}, {n})",
    "fixed.length({v}, {v})",
    "fixed.sin({n})",
)
_TESTS = (
    "{n} {c} {n}",
    "{n} {c} {n}",
    "{n} {c} {n} {c} {n}",
    "({t} and {t})",
    "({t} or {t})",
    "(not {n})",
    "({v}, {v}) {c} ({v}, {n})",
    "{v} % 11 in (1, 4, 5, 9)",
    "{v} not in range(-3, 90, 4)",
    "{v} % 5 in things",
    "positive({v}) is None",
    "any(each.value {c} {v} for each in things)",
)


class Writer:
    def __init__(self, seed):
        self._random = Random(seed)
        self._helpers = []

    def module(self, name):
        """A function `name(things, a, b, c, d)` that returns a number, after its helpers."""
        lines = []
        self._helpers = []
        for each in (f"{name}_helper", name):
            lines.append(f"def {each}(things, a, b, c=5, d=-3):")
            lines += self._indented([*self._block(2, False), "return a ^ b ^ c ^ d"])
            self._helpers.append(each)
        return "\n".join(lines) + "\n"

    def _fill(self, template, depth):
        makers = {
            "n": lambda: self._number(depth - 1),
            "t": lambda: self._test(depth - 1),
            "v": self._variable,
            "c": lambda: self._random.choice(_COMPARISONS),
        }
        first, *others = template.split("{")
        return first + "".join(makers[each[0]]() + each[2:] for each in others)

    def _variable(self):
        return self._random.choice(PARAMETERS)

    def _number(self, depth):
        random = self._random
        if depth <= 0 or random.random() < 0.15:
            return self._variable() if random.random() < 0.8 else f"({random.choice(_LITERALS)})"
        if self._helpers and random.random() < 0.05:
            return self._fill(self._helpers[0] + "(things, {v}, d={v}, b={n})", 1)
        if random.random() < 0.45:
            return self._fill(f"({{n}} {random.choice(_OPERATORS)} {{n}})", depth)
        return self._fill(f"({random.choice(_NUMBERS)})", depth)

    def _test(self, depth):
        return self._fill(self._random.choice(_TESTS[: None if depth > 0 else 3]), depth)

    def _indented(self, lines):
        return [f"    {line}" for line in lines]

    def _block(self, depth, in_loop):
        count = self._random.randint(1, 2)
        return [line for _ in range(count) for line in self._statement(depth, in_loop)]

    def _statement(self, depth, in_loop):
        random = self._random

        def line(template):
            return self._fill(template, 3 if random.random() < 0.3 else 2)

        def nested(is_loop=in_loop):
            return self._indented(self._block(depth - 1, is_loop))

        exits = ["return {n}", *["break", "continue"] * 2 * in_loop]
        simple = [
            lambda: [line("{v} = {n}")],
            lambda: [line(f"{{v}} {random.choice(_OPERATORS)}= {{n}}")],
            lambda: [line("{v}, {v} = {v}, {n}")],
            lambda: ["a, b, c = b, c, a"],
            lambda: [line("things[{v} % 3].value += {n} % 1000")],
            lambda: [line("if {t}:"), line(f"    {random.choice(exits)}")],
            lambda: [line("if row := things.get({v} % 5):"), line("    {v} -= row.value")],
        ]
        counter = f"left{depth}"
        compound = [
            lambda: [line("if {t}:"), *nested(), line("elif {t}:"), *nested(), "else:", *nested()],
            lambda: [line("for {v} in range({v} % 3, {v} % 6):"), *nested(True)],
            lambda: [line("for {v} in ({v}, {n}):"), *nested(True), "else:", *nested()],
            lambda: ["for thing in things:", line("    {v} ^= thing.value"), *nested(True)],
            lambda: [
                line(f"{counter} = {{v}} % 5"),
                line(f"while ({counter} := {counter} - 1) > 0 and {{t}}:"),
                *nested(True),
            ],
            lambda: [
                line("match {v} % 4, {t}:"),
                *self._indented(["case 0 | Kind.C, _:", *nested(), "case _, True:", *nested()]),
            ],
        ]
        return random.choice(compound if depth and random.random() < 0.5 else simple)()
