"""A game that never ends is told so, at once where that can be known."""

import sys
from dataclasses import replace
from types import ModuleType

import pytest

from tests.support.commands import invoke
from tests.support.processes import ROOT, tickwright
from tickwright.server import simulation
from tickwright.server.endings import why_endless
from tickwright.sim import Setup, SetupError, find_game
from tickwright.sim.discovery import installed_games
from tickwright.testing import simulate

ENDLESS = (ROOT / "benchmarks" / "plain_game.py").read_text().replace("world.finish()", "pass")
CAUSE = "nothing in its rules calls world.finish()"


def made(source, name="made_up"):
    module = ModuleType(name)
    exec(source, vars(module))
    return module


def test_each_command_names_the_cause_or_plays_to_its_own_length(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    game = "endless:game"
    refused = tickwright("sim", "--game", game, cwd=tmp_path)
    assert (refused.returncode, CAUSE in refused.stderr) == (2, True)
    assert "--ticks" in refused.stderr
    for length in (["--ticks", 3], ["--option", "ticks=3"]):
        assert invoke("sim", "--game", game, *length, "--json", cwd=tmp_path).summary["ticks"] == 3
    assert invoke("check", game, "--ticks", 3, cwd=tmp_path).returncode == 0


def test_simulate_refuses_it_unless_the_caller_may_end_it():
    game = made(ENDLESS).game
    with pytest.raises(SetupError, match="never ends"):
        simulate(game, Setup.filled(game, 2))
    assert simulate(game, Setup.filled(game, 2), on_tick=lambda it: it.finish()).world.tick == 1


@pytest.mark.parametrize(("has_bot", "words"), [(True, "never reach the goal"), (False, "no bot")])
def test_an_ending_that_is_never_reached_is_given_up_on(monkeypatch, has_bot, words):
    monkeypatch.setattr(simulation, "MAX_UNENDED_S", 1)
    game = made(ENDLESS.replace("pass", "world.finish()")).game
    game = game if has_bot else replace(game, bot=None)
    with pytest.raises(SetupError, match=rf"not called world.finish\(\) after 30 ticks.*{words}"):
        simulate(game, Setup.filled(game, 2))


@pytest.mark.parametrize(
    ("declaration", "call"),
    [
        ("import elsewhere", "elsewhere.end(world)"),
        ("from elsewhere import Referee", "Referee().end(world)"),
        ("import elsewhere; referee = elsewhere.Referee(); del elsewhere", "referee.end(world)"),
        ("from elsewhere import end; ENDS = {1: [end]}; del end", "ENDS[1][0](world)"),
        ("from elsewhere import wrapped", "wrapped(world)"),
        ("end = World.finish", "end(world)"),
        ("from operator import methodcaller; end = methodcaller('finish')", "end(world)"),
        ("", "getattr(world, 'finish')()"),
        ("", "from elsewhere import end; end(world)"),
    ],
)
def test_an_ending_is_found_however_it_is_reached(monkeypatch, declaration, call):
    elsewhere = made(
        "import functools\n"
        "def end(world): world.finish()\n"
        "class Base:\n"
        "    def end(self, world): end(world)\n"
        "class Referee(Base): pass\n"
        "wrapped = functools.singledispatch(functools.partial(end))",
        "elsewhere",
    )
    monkeypatch.setitem(sys.modules, "elsewhere", elsewhere)
    game = made(f"{ENDLESS.replace('pass', call)}\n{declaration}").game
    assert simulate(game, Setup.filled(game, 2)).world.over


@pytest.mark.parametrize("name", installed_games())
def test_the_bundled_games_can_end(name):
    assert why_endless(find_game(name), {}) == ""


def test_a_new_game_on_the_toolkit_is_endless_without_its_call_to_finish(tmp_path):
    invoke("new", tmp_path / "unending")
    rules = tmp_path / "unending" / "unending" / "rules.py"
    rules.write_text(rules.read_text().replace("world.finish()", "pass"))
    assert CAUSE in invoke("sim", "--game", tmp_path / "unending").stderr
