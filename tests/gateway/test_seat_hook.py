"""What the studio's seat hook gives to each seat, and what follows when it refuses one."""

import asyncio
from dataclasses import replace

import pytest

from tests.battle.test_recovery import kill, owner
from tests.support.play import refused, start_match, virtual
from tests.support.trusted import change_lobby, owned, running, studio
from tests.support.trusted_game import Essay, Given, Owned, gifts
from tests.support.waiting import until
from tickwright.clients import wire
from tickwright.server import Refusal

duel = replace(gifts, min_players=2, bot=None)


def dealing(asked):
    """A hook that notes each attempt, and gives each a different item."""

    async def deal(seat):
        asked.append(seat)
        return [Given(seat=seat.index, item=len(asked))]

    return deal


async def refuse_eve(seat):
    if seat.name == "eve":
        raise Refusal("your deck is not legal")
    return {"type": "given", "fields": {"seat": seat.index, "item": 7}}


async def start_with(server, *names):
    clients = [await server.player(name) for name in names]
    rooms = [await clients[0].create_room("gifts", late_join=True)]
    rooms += [await each.join_room(rooms[0].code) for each in clients[1:]]
    for room in rooms:
        await room.ready()
    await rooms[0].start()
    return rooms


@virtual()
async def test_starters_bots_late_joiners_and_rematches_get_their_events_on_their_first_tick():
    asked = []
    async with studio(on_seat=dealing(asked)) as server:
        ada, bo = await server.player("ada"), await server.player("bo")
        room = await ada.create_room("gifts", late_join=True)
        await room.set_pick(1)
        await room.add_bot()
        await room.start()
        match = await room.match()
        await asyncio.sleep(1)
        late = await (await bo.join_room(room.code)).match()
        await asyncio.sleep(1)
        joined_at = running(server, match.id).seats.occupants[-1].since_tick
        assert owned(server, match.id) == [(0, 1, 1), (1, 2, 1), (2, 3, joined_at)]
        assert [each.item for each in late.view[Owned]] == [3]
        assert [(e.name, e.index, e.bot, e.late) for e in asked] == [
            ("ada", 0, False, False),
            ("Bot 1", 1, True, False),
            ("bo", 2, False, True),
        ]
        first = asked[0]
        assert (first.user_id, first.pick, first.game) == (ada.user_id, "mage", "gifts")
        assert {(each.room_id, each.match_id) for each in asked} == {(room.state.id, match.id)}

        await server.admin("end", target=match.id, reason="")
        await asyncio.gather(room.rematch(), bo.room.rematch())
        again, _ = await asyncio.gather(room.match(), bo.room.match())
        await asyncio.sleep(1)
        assert owned(server, again.id) == [(0, 4, 1), (1, 5, 1), (2, 6, 1)]
        assert server.replay(match.id).verify(gifts) is None


@pytest.mark.parametrize("faults", [["worker"], ["lobby", "worker"]])
@virtual()
async def test_a_loadout_outlasts_the_worker_and_the_lobby_and_arrives_once(faults):
    asked = []
    async with studio(on_seat=dealing(asked), workers=5) as server:

        async def suffer(match):
            for fault in faults:
                if fault == "lobby":
                    await change_lobby(server)
                else:
                    kill(server, owner(server, match))
                await asyncio.sleep(1.5)

        ada_room, bo_room = await start_with(server, "ada", "bo")
        match = await ada_room.match()
        await suffer(match)
        assert running(server, match.id).world.tick == 0
        await bo_room.match()
        late_room = await (await server.player("cy")).join_room(ada_room.code)
        await asyncio.sleep(1)
        await suffer(match)
        await late_room.match()
        await asyncio.sleep(1)
        await suffer(match)
        await asyncio.sleep(1)
        assert [each[:2] for each in owned(server, match.id)] == [(0, 1), (1, 2), (2, 3)]
        assert len(asked) == 3


@virtual()
async def test_a_slow_hook_holds_up_only_its_seat_and_the_next_lobby_asks_again():
    asked = []

    async def slow_at_first(seat):
        asked.append(seat.name)
        if seat.name != "ada" and asked.count(seat.name) == 1:
            await asyncio.sleep(50)
        return Given(seat=seat.index, item=asked.count(seat.name))

    async with studio(on_seat=slow_at_first, hook_timeout_s=5) as server:
        (slow_room,) = await start_with(server, "bo")
        (room,) = await start_with(server, "ada")
        match = await asyncio.wait_for(room.match(), 1)
        late_room = await (await server.player("cy")).join_room(room.code)
        await asyncio.sleep(1)
        assert len(running(server, match.id).seats.humans()) == 1
        await change_lobby(server)
        other, _ = await asyncio.gather(slow_room.match(), late_room.match())
        await asyncio.sleep(1)
        assert owned(server, other.id) == [(0, 2, 1)]
        assert [each[:2] for each in owned(server, match.id)] == [(0, 1), (1, 2)]


@virtual()
async def test_a_hook_that_fails_in_any_way_refuses_that_seat_alone_with_a_reason():
    def broken_generator():
        yield Given()
        raise ValueError("no more")

    answers = {
        "range": [{"type": "given", "fields": {"item": 100}}],
        "row": [Owned(seat=0, item=1, tick=1)],
        "junk": 7,
        "endless": iter(Given, None),
        "large": [Essay(words="x" * 1000)] * 20,
        "generator": broken_generator(),
    }

    async def misbehave(seat):
        if seat.name == "slow":
            await asyncio.sleep(5)
        if seat.name == "raises":
            raise KeyError("a secret")
        return answers.get(seat.name) or await refuse_eve(seat)

    reasons = dict.fromkeys(answers, (wire.UNAVAILABLE, "loadout was not valid"))
    reasons |= dict.fromkeys(["slow", "raises"], (wire.UNAVAILABLE, "could not be checked"))
    reasons["eve"] = (wire.REFUSED, "your deck is not legal")
    async with studio(replace(gifts, max_players=12), on_seat=misbehave) as server:
        *others, room = await start_with(server, *reasons, "ada")
        match = await room.match()
        for other, reason in zip(others, reasons.values(), strict=True):
            with refused(*reason):
                await other.match()
        for name in ("eve", "slow"):
            with refused(*reasons[name]):
                await (await (await server.player(name)).join_room(room.code)).match()
        assert owned(server, match.id) == [(9, 7, 1)]
        assert [each.name for each in room.state.members] == ["ada"]
        assert server.hooks.failures["seat"] == 9


@virtual()
async def test_too_few_are_left_so_a_room_goes_back_to_its_lobby_and_a_search_to_its_queue():
    async with studio(duel, on_seat=refuse_eve) as server:
        room, _ = await start_with(server, "ada", "eve")
        with refused(wire.NOT_READY, "eve could not be seated"):
            await room.match()
        assert room.state.phase == wire.PHASE_LOBBY

        bo, eve, cy = [await server.player(name) for name in ("bo", "eve", "cy")]
        found, _ = await asyncio.gather(
            *(e.find_match("gifts", seats=2, pick=1) for e in (bo, eve))
        )
        with refused(wire.NOT_IN_ROOM, "eve could not be seated"):
            await found.match()
        await until(lambda: bo.party.members)
        rooms = await asyncio.gather(bo.next_room(), cy.find_match("gifts", seats=2))
        match, _ = await asyncio.gather(*(each.match() for each in rooms))
        assert (rooms[0].me.pick, rooms[0].state.rated, eve.room) == (1, True, None)
        await asyncio.sleep(1)
        assert len(owned(server, match.id)) == 2


@virtual()
async def test_a_matchmade_room_starts_unrated_without_a_refused_player_and_is_backfilled():
    async with studio(duel, on_seat=refuse_eve) as server:

        async def play(name):
            client = await server.player(name)
            room = await client.find_match("gifts", seats=3, late_join=True)
            return room, await room.match()

        (room, match), _, error = await asyncio.gather(
            play("ada"), play("bo"), play("eve"), return_exceptions=True
        )
        assert (error.code, room.state.rated) == (wire.REFUSED, False)
        with refused(wire.REFUSED, "not legal"):
            await play("eve")
        assert (await play("cy"))[1].id == match.id
        await asyncio.sleep(1)
        assert [tick > 1 for _, _, tick in owned(server, match.id)] == [False, False, True]


@virtual()
async def test_a_hook_may_answer_nothing_in_a_game_with_no_external_events():
    plain = replace(gifts, events=[], handlers=[])
    async with studio(plain, on_seat=lambda seat: None) as server:
        played = await start_match(server, plain)
        assert len(played.rooms[0].state.members) == 2


async def await_something_cancelled():
    shared = asyncio.get_running_loop().create_future()
    shared.cancel()
    await shared


async def refuse_with_a_lone_surrogate():
    raise Refusal("no card is called \ud800")


@pytest.mark.parametrize(
    ("fail", "code", "words"),
    [
        (await_something_cancelled, wire.UNAVAILABLE, "could not be checked"),
        (refuse_with_a_lone_surrogate, wire.REFUSED, "no card is called"),
    ],
)
@virtual()
async def test_an_odd_failure_also_costs_only_its_own_seat(fail, code, words):
    async def fail_for_eve(seat):
        if seat.name == "eve":
            await fail()

    async with studio(on_seat=fail_for_eve) as server, asyncio.timeout(5):
        room, eves_room = await start_with(server, "ada", "eve")
        with refused(code, words):
            await eves_room.match()
        await (await room.match()).started()
