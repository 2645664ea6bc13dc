"""Typed commands through the channel, in virtual time."""

import asyncio
import json
from types import SimpleNamespace

import aiomqtt
import pytest

from tests.battle.test_recovery import kill
from tests.channel.test_channel import playing, under_way
from tests.support.command_games import Purse, cards
from tests.support.play import refused, virtual
from tickwright.clients import wire
from tickwright.cluster.background import Background
from tickwright.server.bridges.mqtt_requests import Requests


@virtual()
async def test_a_command_gets_its_tick_or_a_coded_refusal():
    async with playing(cards) as play:
        await under_way(play)
        described = (await play.bob.query("describe_input"))["commands"]
        assert described[0]["fields"] == [
            {"name": "number", "kind": "integer", "low": 0, "high": 1_000_000},
            {"name": "suit", "kind": "enum", "choices": ["HEARTS", "SPADES"]},
        ]
        tick = await play.bob.command("taunt", {"number": 1, "words": "hé"}, key="first")
        assert await play.bob.command("taunt", {"number": 1, "words": "hé"}, key="first") == tick
        with refused(wire.KEY_REUSED):
            await play.bob.command("taunt", {"number": 2}, key="first")
        with refused(wire.COMMAND_REFUSED) as caught:
            await play.bob.command("play", {"number": 3, "suit": "SPADES"})
        assert (caught.value.reason, caught.value.tick > tick) == ("UNLUCKY", True)
        with refused(wire.TOO_LARGE, "taunt.words holds 12 bytes") as caught:
            await play.bob.command("taunt", {"words": "x" * 13})
        assert caught.value.field == "words"
        with refused(wire.INVALID_ARGUMENT, "play.seat is not a field"):
            await play.bob.command("play", {"seat": 0})
        with refused(wire.INVALID_ARGUMENT, "no command 'granted'"):
            await play.bob.command("granted", {"coins": 9})
        with refused(wire.NOT_ALLOWED):
            await play.operator.command("win")
        purse = play.match.world.owned(Purse, 1)
        assert (purse.applied, purse.words) == (1, "hé")
        assert await play.ada.command("win") == play.match.result.ticks


@virtual()
async def test_a_command_in_a_long_pause_is_taken_back():
    async with playing(cards) as play:
        await under_way(play)
        await play.server.admin("pause", target=play.match.id)
        with refused(wire.WRONG_PHASE, "did not apply"):
            await play.ada.command("play", {"number": 1})
        await play.server.admin("resume", target=play.match.id)
        await play.ada.command("play", {"number": 2})
        assert play.match.world.owned(Purse, 0).applied == 1


@pytest.mark.parametrize("is_journalled", [False, True])
@virtual()
async def test_a_command_applies_once_though_its_worker_is_killed(is_journalled):
    async with playing(cards, workers=2) as play:
        await under_way(play)
        server, match = play.server, play.match
        first = next(n for n, each in enumerate(server.workers) if each.matches)
        if is_journalled:
            match.after_publish(lambda: kill(server, first))
        else:
            asyncio.get_running_loop().call_later(0.001, kill, server, first)
        tick = await play.ada.command("play", {"number": 1})
        assert match.world.owned(Purse, 0).applied == is_journalled
        assert (tick == match.world.tick) == is_journalled
        await play.ada.command("play", {"number": 2})
        assert server.workers[1 - first].matches[match.id].world.owned(Purse, 0).applied == 2


@virtual()
async def test_an_mqtt_reply_has_the_tick_and_the_reason():
    async with playing(cards) as play:
        await under_way(play)

        async def messages():
            for number in (1, 3):
                asked = {"credential": play.tickets[0], "msg_type": "command", "action": "play"}
                payload = json.dumps(asked | {"data": {"number": number}, "key": str(number)})
                yield aiomqtt.Message("t/ada/request/command", payload.encode(), 1, False, 1, None)

        replies, tasks = asyncio.Queue(), Background()
        broker = SimpleNamespace(messages=messages(), publish=lambda _, it, qos: replies.put(it))
        await Requests(play.server.gateway.channel, broker, "t", tasks).read()
        accepted, refusal = [json.loads(await replies.get()) for _ in range(2)]
        assert accepted["ok"] and 0 < accepted["tick"] < refusal["tick"]
        assert (refusal["code"], refusal["reason"]) == ("COMMAND_REFUSED", "UNLUCKY")
        await tasks.close()
