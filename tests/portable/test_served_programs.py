"""A program reaches a client that has no game code, and a bad one never ends its match."""

import asyncio
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from tests.portable.vectors import assemble
from tests.support.games import Walker, walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.clients import Conditions
from tickwright.portable.bytecode import Op
from tickwright.portable.programs import Compiled
from tickwright.sim import EntityPredictor


async def walk_for_a_second(server, game):
    """Returns the match, and how far its view is ahead of what the server has confirmed."""
    started = await start_match(server, game, 1, client={"game": None}, mode="statesync")
    (match,) = started.matches
    confirmed = []
    match.watch(lambda view: confirmed.append(view["walker"][0].x))
    match.send(step=1)
    await asyncio.sleep(1)
    view = await anext(aiter(match))
    assert confirmed[-1] > 10
    return match, view["walker"][0].x - confirmed[-1]


@virtual(Conditions(latency_ms=100))
async def test_a_client_with_no_game_code_predicts():
    async with lobby(walkers) as server:
        match, ahead = await walk_for_a_second(server, walkers)
        assert ahead >= 3 and match.stats.rollbacks == 0 and match.prediction_failure is None


@virtual(Conditions(latency_ms=100))
async def test_a_predictor_that_is_not_portable_is_logged_and_the_game_runs_without_it():
    def step(view, walker, keys):
        walker.x += int(keys.step * 1.0)

    game = replace(walkers, predictors=[EntityPredictor(Walker, step)])
    with capture_logs() as logs:
        async with lobby(game) as server:
            match, ahead = await walk_for_a_second(server, game)
    (entry,) = [each for each in logs if each["event"] == "a predictor is not portable"]
    assert entry["place"].endswith(
        f"test_served_programs.py, line {step.__code__.co_firstlineno + 1}"
    )
    assert (ahead, match.prediction_failure) == (0, None)


@virtual(Conditions(latency_ms=100))
async def test_a_fault_costs_only_the_ticks_that_meet_it(caplog):
    def step(view, walker, keys):
        walkers.predictors[0].step(view, walker, keys)
        walker.x += 0 // (walker.x not in (3, 4))

    game = replace(walkers, predictors=[EntityPredictor(Walker, step)])
    async with lobby(game) as server:
        match, ahead = await walk_for_a_second(server, game)
    assert ahead >= 3 and match.stats.rollbacks > 0
    assert (match.prediction_failure.fault, match.prediction_failure.is_final) == (
        "division",
        False,
    )
    assert caplog.text.count("it divided by zero") == 1


HALF_WRITTEN = assemble(
    (Op.STORE, 999, 1, 0),
    (Op.JUMP, 0),
    **{name: [] for name in ("inputs", "options", "arrays")},
    tables=["walker"],
    columns=[{"name": "x"}],
)


@pytest.mark.parametrize(
    ("program", "words"),
    [(b"\xff", "damaged"), (assemble(version=2), "version 2"), (HALF_WRITTEN, "instructions")],
    ids=["damaged", "later", "endless"],
)
@virtual(Conditions(latency_ms=100))
async def test_a_bad_program_is_reported_once_and_play_goes_on(program, words, monkeypatch, caplog):
    monkeypatch.setattr("tickwright.portable.bytecode.MAX_STEPS", 1000)
    served = Compiled(program)
    monkeypatch.setattr("tickwright.battle.joining.compiled_predictors", lambda game: served)
    async with lobby(walkers) as server:
        match, ahead = await walk_for_a_second(server, walkers)
        assert ahead == 0 and match.connected and words in str(match.prediction_failure)
    assert caplog.text.count("playing on without prediction") == 1
