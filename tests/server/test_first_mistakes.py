"""The mistakes of a first game, each of which must get a message that says what to do."""

import json
from itertools import count

import pytest

from tests.support.commands import invoke
from tests.support.processes import tickwright

GAME = """
from pathlib import Path
from tickwright.sim import *

class Keys(Input):
    step: int = held(-1, 1)

class Tank(Row, owner="seat"):
    seat: int
    x: int = column(predicted=True)

class Boom(Event):
    pass

class Fitted(Event, external=True):
    seat: int

def drive(world: World, keys: Table[Keys]):
    world.spawn(Tank())
    world.emit(Boom())

def fit(fits: Batch[Fitted]):
    pass

game = Game(
    name="tanks",
    version=1,
    input=Keys,
    tables=[Tank],
    events=[Boom, Fitted],
    systems=[drive],
    handlers=[fit],
    result=lambda world: Outcome(),
)
"""
_numbers = count()


def check(folder, old, new):
    assert GAME.count(old) == 1
    name = f"tanks_{next(_numbers)}"
    (folder / f"{name}.py").write_text(GAME.replace(old, new))
    return invoke("check", "--game", f"{name}:game", "--ticks", 2, "--json", cwd=folder).summary


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("[Tank]", "[]", "add Tank to the game's tables"),
        ("[Boom, Fitted]", "[Fitted]", "add Boom to the game's events"),
        ("input=Keys,", "", "give the game input=Keys"),
        ("[drive]", "[drive, fit]", "fit takes a Batch, so list it in handlers"),
        ("version=1,", "version=1, predictors=[drive],", "an EntityPredictor(table, step)"),
        ("version=1,", "version=1, view='web',", "view folder web has no view.js"),
        ("version=1,", "version=1, view=5,", "view must be a folder's path"),
        ("Outcome()", "{0: 1}", "result must give an Outcome"),
    ],
)
def test_a_mistake_fails_the_check_with_advice(tmp_path, old, new, advice):
    (problem,) = check(tmp_path, old, new)["problems"]
    assert advice in problem["message"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[fit]", "[]", "nothing in handlers takes Batch[Fitted]"),
        ("Outcome()", "Outcome([world[Tank][9].seat])", "it raised IndexError"),
    ],
)
def test_what_may_be_meant_is_only_a_warning(tmp_path, old, new, words):
    summary = check(tmp_path, old, new)
    (warning,) = summary["warnings"]
    assert summary["ok"] and words in warning["warning"]


@pytest.mark.parametrize(("field", "name"), [("x", "Tank.x"), ("step", "Keys.step")])
def test_a_column_with_no_annotation_is_warned_of_and_the_game_still_runs(tmp_path, field, name):
    (tmp_path / "tanks.py").write_text(GAME.replace(f"{field}: int =", f"{field} ="))
    done = tickwright("sim", "--game", "tanks:game", "--ticks", 2, cwd=tmp_path)
    assert done.returncode == 0
    warning = json.loads(done.stderr.splitlines()[0])
    assert warning["file"].endswith("tanks.py")
    assert warning["warning"].startswith(f"{name}: a column needs an annotation")


def test_columns_may_share_a_declaration_that_has_no_annotation(tmp_path):
    shared = "MOVING = column(predicted=True)\n    x: int = MOVING\n    y: int = MOVING"
    summary = check(tmp_path, "x: int = column(predicted=True)", shared)
    assert summary == {"ok": True, "problems": []}


@pytest.mark.parametrize(
    ("file", "given"),
    [("tanks.py", "tanks"), ("tanks.py", "tanks.py"), ("tanks/__init__.py", "tanks")],
)
def test_a_game_with_no_project_is_told_how_to_name_itself(tmp_path, file, given):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(GAME)
    assert "module:object, such as tanks:game" in invoke("check", given, cwd=tmp_path).stderr
