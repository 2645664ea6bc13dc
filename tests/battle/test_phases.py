"""A match reaches its end, whatever its rules or its journal's store do on the way."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.games import walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.battle.limits import OverLimit
from tickwright.clients import wire
from tickwright.store.journal_store import AppendOutcome, Layout
from tickwright.store.shared_journals import SharedJournals


class SlowStore:
    """It answers each append as it was set to when the append was made."""

    delay_s, outcome = 0.001, AppendOutcome.STORED

    async def append(self, batch):
        outcomes = [self.outcome] * len(batch)
        await asyncio.sleep(self.delay_s)
        return outcomes

    async def take(self, match_id, epoch):
        return Layout(epoch, 0)


@pytest.fixture
def store(monkeypatch):
    store = SlowStore()
    monkeypatch.setattr("tickwright.testing.server.FileJournals", lambda _: SharedJournals(store))
    return store


@pytest.mark.parametrize("mode", ["framesync", "statesync"])
@virtual()
async def test_nobody_is_sent_a_tick_that_the_store_has_not_answered_for(store, mode):
    async with lobby(walkers) as server:
        game = await start_match(server, walkers, 1, mode=mode, spectators=True)
        watcher, match = await server.player("eve"), game.matches[0]
        store.delay_s, store.outcome = 0.2, AppendOutcome.FENCED
        await asyncio.sleep(0.05)
        unanswered = game.world.tick
        joining = asyncio.create_task(watcher.spectate(game.rooms[0].code))
        await asyncio.sleep(0.14)
        assert (game.world.tick, match.confirmed_tick) == (unanswered, unanswered - 1)
        assert not joining.done()
        joining.cancel()


@pytest.mark.parametrize("outcome", [AppendOutcome.STORED, AppendOutcome.FENCED])
@virtual()
async def test_delayed_spectators_see_the_end_though_the_last_append_is_answered_late(
    store, outcome
):
    async with lobby(walkers) as server:
        settings = {"spectators": True, "spectator_delay_s": 10, "options": {"ticks": 450}}
        game = await start_match(server, walkers, 1, **settings)
        watching = await (await server.player("eve")).spectate(game.rooms[0].code)
        await asyncio.sleep((435 - game.world.tick) / 30)
        store.delay_s, store.outcome = 4, outcome
        await asyncio.sleep(0.1)
        store.delay_s, store.outcome = 0.001, AppendOutcome.STORED
        await asyncio.sleep(60)
        assert (watching.confirmed_tick, server.workers[0].matches) == (450, {})


@virtual()
async def test_a_match_is_stopped_though_its_result_runs_away():
    def runaway(world):
        raise OverLimit("max_tick_s", "the rules ran for too long")

    game = replace(walkers, result=runaway)
    async with lobby(game) as server:
        match = (await start_match(server, game, 1)).matches[0]
        await server.admin("end", target=match.id, reason="enough")
        assert (await match.result()).ending == wire.ENDING_STOPPED
