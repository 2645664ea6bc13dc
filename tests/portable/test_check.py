"""What `tickwright check` says of predictors that are wrong in each way."""

from itertools import count

import pytest

from tests.support.commands import invoke

GAME = """\
from pathlib import Path

from tickwright.sim import *


class Keys(Input):
    step: int = held(-1, 1)
    dash: int = once()


class Runner(Row, owner="seat"):
    seat: int
    x: int = column(predicted=True)
    laps: int = 0
    luck: int = column(3, audience=Audience.NOBODY)
    energy: int = column(5, audience=Audience.OWNER)


def run(runner, keys):
    runner.x = min(max(runner.x + keys.step * (9 if keys.dash else 2), -90), 90)


def race(runners: Table[Runner], keys: Table[Keys], tick: Tick):
    for runner in runners:
        run(runner, keys[runner.seat])
    if tick % 5 == 0 and len(runners) > 1:  # One player shoves another.
        runners[0].x -= 1


def predict(view, runner, keys):
    PREDICTOR


def setup(world):
    for change in world.setup.roster:
        world.spawn(Runner(seat=change.seat))


game = Game(
    name="race",
    version=1,
    max_players=2,
    input=Keys,
    tables=[Runner],
    setup=setup,
    systems=[race],
    predictors=[EntityPredictor(Runner, predict)],
    bot=lambda view, *_: Keys(step=1 if view.tick % 30 < 18 else -1, dash=view.tick % 9 == 0),
    view=Path(__file__).parent,
)
"""
LINE = GAME.splitlines().index("    PREDICTOR") + 1
RIGHT = "run(runner, keys)"
_numbers = count()


def check(folder, *predictor, view="export default { create };"):
    (folder / "view.js").write_text(view)
    name = f"race_{next(_numbers)}"
    (folder / f"{name}.py").write_text(GAME.replace("PREDICTOR", "\n    ".join(predictor)))
    done = invoke("check", f"{name}:game", "--ticks", 100, "--json", cwd=folder)
    assert done.returncode == bool(done.summary["problems"])
    return done.summary


def test_a_right_predictor_passes_though_others_cause_corrections(tmp_path):
    assert check(tmp_path, "runner.luck = 2", "runner.x += runner.luck - 2", RIGHT) == {
        "ok": True,
        "problems": [],
    }


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("divmod(*sorted((keys.step, 2)))", "is not portable: a predictor cannot call sorted"),
        ("runner.x += runner.luck * 0", "reads runner.luck, which its seat is not sent"),
        ("runner.luck += 1", "reads runner.luck, which its seat is not sent"),
        ("runner.x += view[Runner][-1].energy * 0", "reads runner.energy of another's row"),
        ("runner.laps += 1", "writes runner.laps, which is not predicted"),
        ("runner.x += 0 // keys.dash", "would be stopped: it divided by zero"),
        ("runner.x += 0 * (view.tick << 60)", "would be stopped: a result does not fit in 64 bits"),
        ("if keys.dash and abs(runner.x) < 70: runner.x -= 1", "disagrees with the game's systems"),
    ],
)
def test_each_fault_is_named_with_its_line(tmp_path, code, words):
    (problem,) = check(tmp_path, code, RIGHT)["problems"]
    assert problem["place"].endswith(f".py, line {LINE}") and words in problem["message"]


def test_a_predictor_that_is_mostly_wrong_fails_and_one_that_is_often_wrong_is_doubted(tmp_path):
    (problem,) = check(tmp_path, "pass")["problems"]
    assert "about runner.x in" in problem["message"]
    without_dash = check(tmp_path, "runner.x = min(max(runner.x + keys.step * 2, -90), 90)")
    (warning,) = without_dash["warnings"]
    assert without_dash["ok"] and "ticks of a lone player" in warning["warning"]


def test_a_predictor_that_python_runs_differently_is_found(tmp_path):
    changing = "Tuning.pace = property(lambda self, calls=iter(range(9999)): next(calls) // 50)"
    after = f"\nclass Tuning:\n    pass\n{changing}\nTUNING = Tuning()"
    (problem,) = check(tmp_path, RIGHT, f"runner.x += TUNING.pace{after}")["problems"]
    assert "one value as Python and another as bytecode" in problem["message"]


def test_a_view_that_no_server_would_start_with_is_a_problem(tmp_path):
    with (tmp_path / "theme.ogg").open("wb") as file:
        file.truncate(257 << 20)
    (problem,) = check(tmp_path, RIGHT)["problems"]
    assert problem["place"] == "the view" and "is over 256 MB" in problem["message"]


def test_a_view_that_predicts_by_hand_needs_no_portable_predictor(tmp_path):
    view = "export default { create, predict };"
    summary = check(tmp_path, "runner.x += sorted((keys.step, 2))[0]", view=view)
    assert summary["ok"] and "is not portable" in summary["warnings"][0]["warning"]
