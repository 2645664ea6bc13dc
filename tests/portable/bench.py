"""A small game in which to compile a predictor, and ways to run the result."""

import importlib.util
import json
import subprocess
from enum import IntEnum
from pathlib import Path

from tickwright.portable.interpreter import Interpreter
from tickwright.portable.programs import compiled_predictors
from tickwright.sim import (
    Audience,
    Game,
    GlobalPredictor,
    Input,
    Option,
    Row,
    Text,
    column,
    held,
)
from tickwright.sync.replica import Replica
from tickwright.sync.schema import schema_of

WIDE = (1 << 53) - 1


class Numbers(Input):
    a: int = held(-WIDE, WIDE)
    b: int = held(-WIDE, WIDE)
    c: int = held(-WIDE, WIDE)
    d: int = held(-WIDE, WIDE)


class Mood(IntEnum):
    CALM = 0
    CROSS = 3

    def doubled(self):
        return self * 2


class Thing(Row, owner="seat"):
    seat: int = column(key=True)
    value: int = column(predicted=True)
    other: int = column(predicted=True)
    awake: bool = column(predicted=True)
    mood: Mood = column(predicted=True)
    hidden: int = column(audience=Audience.NOBODY)

    @property
    def total(self):
        return self.value + self.other

    def bump(self, by=1):
        self.value += by


class Sign(Row):
    words: Text[6] = ""


class Ledger(Row, audience=Audience.NOBODY):
    total: int = 0


OPTIONS = {"ticks": 0, "gravity": 9, "mode": "fast"}
THINGS = [[1, 0, 5, -2, 1, 3, 0], [2, 1, -40, 7, 0, 0, 0], [4, 1, 300, 0, 6, 3, 0]]


def game_with(*predictors):
    return Game(
        name="bench",
        version=1,
        input=Numbers,
        tables=[Thing, Sign, Ledger],
        options=[Option("gravity", 9, high=99), Option("mode", "fast", choices=("slow", "fast"))],
        predictors=[it if hasattr(it, "step") else GlobalPredictor(it) for it in predictors],
    )


SCHEMA = schema_of(game_with())


def new_view():
    view = Replica(SCHEMA, OPTIONS)
    view[Thing].load(THINGS)
    view.shown_tick = 77
    return view


def program_of(*predictors):
    program, problems = compiled_predictors(game_with(*predictors))
    assert not problems, problems
    return program


def interpreter_of(*predictors):
    return Interpreter(program_of(*predictors), new_view(), Numbers)


def imported(path: Path, source):
    """A module made from source text, in a file of its own as the compiler needs."""
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def under_node(script, given):
    """What a script in this folder prints, given some JSON on its standard input."""
    command = ["node", Path(__file__).with_name(script)]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return json.loads(done.stdout)
