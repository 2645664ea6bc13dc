"""Tests of the rules, on a world with no server."""

import asyncio

from my_game import game, rules
from my_game.rules import Blob, Leader, Steer
from serve import server

from tickwright.clients import connect
from tickwright.sim import ONE, Frame, Presence, SeatChange, Setup, World
from tickwright.testing import run_virtual, virtual_server


def two_blobs():
    world = World(game, Setup.filled(game, players=2, seed=1))
    return world, world.owned(Blob, 0), world.owned(Blob, 1)


def test_a_big_blob_eats_a_small_one_which_starts_again():
    world, big, small = two_blobs()
    rules.set_mass(big, 100)
    small.x, small.y = big.x + ONE, big.y
    world.step()
    assert big.mass < 110  # Both still have their shields.

    big.shield_until = small.shield_until = 0
    world.step()
    assert big.mass >= 100 + rules.START_MASS
    assert (small.mass, small.shield_until) == (rules.START_MASS, 2 + rules.SHIELD_TICKS)


def test_a_leaver_is_out_of_the_top_ten_at_once():
    world, _, _ = two_blobs()
    world.step(Frame(changes=(SeatChange(0, Presence.LEFT),)))
    assert [leader.seat for leader in world[Leader]] == [1]


def test_an_idle_player_loses_their_seat():
    world, idle, busy = two_blobs()
    idle.steered_at = busy.steered_at = -rules.IDLE_TICKS
    for _ in range(rules.TICK_HZ):
        world.step({1: Steer(x=1)})
    assert list(world.freed_seats) == [0]


def test_a_player_drops_in_among_bots_and_is_paid_on_leaving():
    async def play():
        async with (
            virtual_server(game, hooks=server.hooks) as virtual,
            connect(virtual.tcp, game) as client,
        ):
            await client.login("Ada")
            match = await client.play(game.name)
            await asyncio.sleep(0.5)
            assert match.occupant_at(match.seat).name == "Ada"
            assert len(match.view[Leader]) == rules.LEADERS
            await client.room.leave()
            await asyncio.sleep(1)
            assert (await client.wallet.balances())["coins"] >= 2

    run_virtual(play())
