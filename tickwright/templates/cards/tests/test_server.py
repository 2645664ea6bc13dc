"""The hooks, with a real gateway, worker and clients on a virtual clock."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import pytest
from tickwright.clients import TickwrightError, connect
from tickwright.server import Refusal
from tickwright.sim import Rng, RulesError
from tickwright.testing import run_virtual, virtual_server

from my_game import game
from my_game.bot import bot
from my_game.cards import FIRST_DECK
from my_game.rules import HAND_SIZE, PRIZE
from my_game.tables import Creature, DeckCard, Duel, HandCard

from server import buy, server

TURTLE_DECK = ["turtle", "crab", "coral", "eel"] * 3


@asynccontextmanager
async def two_players():
    settings = {"grants_from": server.settings.grants_from}
    async with (
        virtual_server(game, hooks=server.hooks, **settings) as running,
        connect(running.tcp, game) as ada,
        connect(running.tcp, game) as bo,
    ):
        await ada.login("Ada")
        await bo.login("Bo")
        yield ada, bo


async def find_each_other(*players):
    return await asyncio.gather(*(player.find_match(game.name) for player in players))


async def meet_in_private(ada, bo):
    room = await ada.create_room(game.name)
    joined = await bo.join_room(room.state.code)
    await joined.ready()
    await room.start()
    return room, joined


async def give_turtle(player):
    await server.wallet.change(player.user_id, {"coins": 50}, key="gift")
    await buy(player.user_id, "turtle")


@pytest.mark.parametrize(
    ("deck", "words"),
    [
        (TURTLE_DECK, "you do not own the turtle"),
        (["whale"] * 12, "at most 3 of the whale"),
        (FIRST_DECK[1:], "a list of 12 cards"),
        ([{"name": "crab"}] * 12, "only the names of cards"),
    ],
)
def test_a_forged_deck_is_refused(deck, words):
    async def scenario():
        async with two_players() as (ada, _):
            with pytest.raises(TickwrightError, match="NOT_ALLOWED"):
                await ada.storage.put("bought", ["turtle"])
            with pytest.raises(TickwrightError, match=words):
                await ada.storage.put("deck", deck)

    run_virtual(scenario())


def test_a_card_is_paid_for_once_and_only_with_enough_coins():
    async def scenario():
        async with two_players() as (ada, _):
            await give_turtle(ada)
            await buy(ada.user_id, "turtle")
            with pytest.raises(TickwrightError, match="INSUFFICIENT_FUNDS"):
                await buy(ada.user_id, "shark")
            with pytest.raises(Refusal):
                await buy(ada.user_id, "crab")
            assert await ada.wallet.balances() == {"coins": 30}
            assert (await ada.storage.get("bought")).value == ["turtle"]

    run_virtual(scenario())


def test_a_saved_deck_is_dealt_and_only_its_owner_sees_the_hand():
    async def scenario():
        async with two_players() as (ada, bo):
            await give_turtle(ada)
            await ada.storage.put("deck", TURTLE_DECK)
            rooms = await find_each_other(ada, bo)
            mine, theirs = await asyncio.gather(*(room.match() for room in rooms))
            await asyncio.sleep(1)
            for match in (mine, theirs):
                assert [card.seat for card in match.view[HandCard]] == [match.seat] * HAND_SIZE
                with pytest.raises(RulesError, match="no table DeckCard"):
                    match.view[DeckCard]

            for match in (mine, theirs):
                match.drive(partial(bot, seat=match.seat, rng=Rng.seeded(1, "bot")))
            played = set()
            async for view in mine:
                played |= {it.kind.name.lower() for it in view[Creature] if it.seat == mine.seat}
            assert played == set(TURTLE_DECK)

    run_virtual(scenario())


@pytest.mark.parametrize(("meet", "coins"), [(find_each_other, PRIZE), (meet_in_private, 0)])
def test_a_leaver_loses_and_only_a_matchmade_win_pays(meet, coins):
    async def scenario():
        async with two_players() as (ada, bo):
            rooms = await meet(ada, bo)
            matches = await asyncio.gather(*(room.match() for room in rooms))
            for match in matches:
                await match.started()
            while matches[0].view[Duel][0].waves_broken < 3:
                for match in matches:
                    if match.view[Duel][0].turn == match.seat:
                        await match.command("pass")
                await asyncio.sleep(0.2)
            await rooms[1].leave()
            await rooms[0].until(lambda state: state.last_result.match_id)

            assert [seat.name for seat in rooms[0].state.last_result.seats if seat.won] == ["Ada"]
            assert (await ada.wallet.balances())["coins"] == coins
            board = await ada.leaderboards.top("victories")
            assert [entry.name for entry in board.entries] == (["Ada"] if coins else [])

    run_virtual(scenario())
