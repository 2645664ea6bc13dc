"""Rooms that the server's own code opens for named players."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.play import lobby, refused, start_match, virtual
from tests.support.trusted import change_lobby, owned, studio
from tests.support.trusted_game import FINISH, Given, gifts
from tests.support.waiting import until
from tickwright.clients import wire
from tickwright.gateway.backend.sender import DeliveryError
from tickwright.server import Refusal, ReservedSeat, Server


async def away(server, name):
    """A player who has an account, and is offline."""
    client = await server.player(name)
    client._close()
    await asyncio.sleep(0.1)
    return client


async def come(server, client):
    return await server.player("", token=client.token)


@virtual()
async def test_players_are_placed_in_their_seats_and_the_result_has_the_label():
    asked = []

    async def note(seat):
        asked.append(seat.label)
        return Given(seat=seat.index, item=seat.index)

    async with studio(replace(gifts, teams=2), on_seat=note) as server:
        ada, eve = await server.player("ada"), await server.player("eve")
        bo = await away(server, "bo")
        players = [bo.user_id, ReservedSeat(ada.user_id, team=0, pick=1)]
        order = {"key": "final", "label": "cup/7", "bots": 1, "events": [Given(seat=3, item=50)]}
        opened, same = await asyncio.gather(
            *(server.open_room("gifts", players, **order) for _ in range(2))
        )
        assert (opened, opened.status, opened.absent) == (same, "waiting", (bo.user_id,))
        with refused(wire.KEY_REUSED):
            await server.open_room("gifts", players, **order, title="Another")

        room = await ada.next_room()
        assert await ada.join_room(opened.code.lower()) is room
        assert (room.me.seat, room.me.team, room.me.pick, room.state.owner_id) == (1, 0, 1, "")
        assert [(e.name, e.seat, e.team) for e in room.state.reservation.awaited] == [("bo", 0, 1)]
        assert await eve.rooms() == []
        assert server.gateway.metrics()["reserved_rooms_waiting"] == 1
        bot = next(each for each in room.state.members if each.bot)
        for forbidden in (
            eve.join_room(opened.code),
            room.kick(bot.user_id),
            room.add_bot(),
            room.start(),
            room.set_team(1),
            room.set_pick(0),
        ):
            with refused(wire.NOT_ALLOWED):
                await forbidden

        bo = await come(server, bo)
        match, _ = await asyncio.gather(room.match(), bo.room.match())
        last = await server.match(match.id).inject(Given(item=FINISH), key="end")
        assert owned(server, match.id) == [
            *[(seat, item, 1) for seat, item in [(3, 50), (0, 0), (1, 1), (2, 2)]],
            (0, FINISH, last),
        ]
        await until(lambda: server.news)
        (news,) = server.news
        assert (news["label"], news["room_id"], news["origin"]) == ("cup/7", opened.id, "server")
        assert asked == ["cup/7"] * 3
        with refused(wire.NOT_ALLOWED, "one match"):
            await room.rematch()

        await asyncio.gather(room.leave(), bo.room.leave())
        again = await server.open_room("gifts", players, **order)
        assert again == replace(opened, status="started", match_id=match.id, absent=())
        assert await server.room("final").cancel() == again
        assert (await server.admin("status"))["rooms"] == 0


@pytest.mark.parametrize(
    ("no_show", "min_players", "seated"),
    [("cancel", 1, None), ("start", 1, ["ada"]), ("start", 2, None), ("bots", 2, 3)],
)
@virtual()
async def test_the_wait_outlasts_a_lobby_and_then_the_room_does_as_it_was_told(
    no_show, min_players, seated
):
    async with studio(replace(gifts, min_players=min_players), seat_hold_s=2) as server:
        ada, bo, cy = await away(server, "ada"), await away(server, "bo"), await server.player("cy")
        players = [ada.user_id, bo.user_id, cy.user_id]
        loop = asyncio.get_running_loop()
        due = loop.time() + 25
        opened = await server.open_room("gifts", players, wait_s=25, no_show=no_show)
        cy._close()
        await change_lobby(server)
        room = await (await come(server, ada)).next_room()
        if seated is None:
            with refused(wire.NOT_IN_ROOM, "bo, cy did not come in time"):
                await room.match()
        else:
            await room.match()
            by_seat = sorted(room.state.members, key=lambda each: each.seat)
            assert [e.name for e in by_seat] == (
                ["ada", "Bot 1", "Bot 2"] if seated == 3 else seated
            )
        assert 0 <= loop.time() - due < 1
        await change_lobby(server)
        found = await server.room(opened.key).status()
        assert found.status == ("started" if seated else "cancelled")
        assert (found.absent, found.match_id) == ((bo.user_id, cy.user_id), room.state.match_id)
        assert (await come(server, bo)).room is None


@virtual()
async def test_players_come_from_a_queue_or_a_lobby_at_once_and_from_a_match_when_it_ends():
    async with studio(replace(gifts, bot=None, min_players=1)) as server:
        played = await start_match(server, gifts, 1)
        busy, idle, queued = played.clients[0], await server.player("b"), await server.player("c")
        earlier = await idle.create_room("gifts")
        searching = asyncio.create_task(queued.find_match("gifts"))
        await asyncio.sleep(0.1)
        first = await server.open_room("gifts", [e.user_id for e in (busy, idle, queued)])
        second = await server.open_room("gifts", [idle.user_id], ready_check=True)
        assert first.absent == (busy.user_id,)
        with refused(wire.NOT_READY, "reserved room"):
            await searching
        with refused(wire.NOT_IN_ROOM, "reserved for you"):
            await earlier.match()

        await queued.room.leave()
        await server.admin("end", target=played.matches[0].id, reason="")
        await asyncio.sleep(1)
        assert (busy.room.code, idle.room.code, queued.room) == (first.code, first.code, None)
        match = await (await queued.join_room(first.code)).match()

        await server.admin("end", target=match.id, reason="")
        await asyncio.sleep(1)
        assert (idle.room.code, idle.room.state.phase) == (second.code, wire.PHASE_LOBBY)
        await idle.room.set_pick(1)
        await idle.room.ready()
        await idle.room.match()


@virtual()
async def test_a_refused_or_slow_player_may_come_back_and_the_server_may_cancel():
    illegal = {"bo"}

    async def check(seat):
        if seat.name in illegal:
            raise Refusal("your deck is not legal")

    async with studio(on_seat=check, loading_timeout_s=3) as server:
        ada, bo = await server.player("ada"), await server.player("bo")
        opened = await server.open_room("gifts", [ada.user_id, bo.user_id], key="a/b c")
        await asyncio.sleep(1)
        assert (bo.room, ada.room.state.notice) == (None, "bo could not be seated")

        bo.on_loading = lambda room: asyncio.sleep(10)
        with refused(wire.NOT_IN_ROOM, "did not finish loading"):
            await (await bo.join_room(opened.code)).match()
        bo.on_loading = None
        illegal.clear()
        await (await bo.join_room(opened.code)).match()

        cy = await server.player("cy")
        waiting = await server.open_room("gifts", [ada.user_id, cy.user_id])
        room = await cy.next_room()
        cancelled = await server.room(waiting.key).cancel("the cup is over")
        assert (cancelled.status, cancelled.reason) == ("cancelled", "the cup is over")
        with refused(wire.NOT_IN_ROOM, "the cup is over"):
            await room.match()

        illegal.add("Bot 1")
        doomed = await server.open_room("gifts", [cy.user_id], bots=1)
        await asyncio.sleep(1)
        assert "Bot 1 could not be seated" in (await server.room(doomed.key).status()).reason


@virtual()
async def test_a_bad_order_names_its_field_and_opens_nothing():
    async with studio(replace(gifts, bot=None)) as server:
        ada = (await server.player("ada")).user_id
        for change, code, words in [
            ({"game": "chess"}, wire.UNKNOWN_GAME, "chess"),
            ({"players": []}, wire.INVALID_ARGUMENT, "players"),
            ({"players": ada}, wire.INVALID_ARGUMENT, "players"),
            ({"players": [ada, ada]}, wire.INVALID_ARGUMENT, "twice"),
            ({"players": [ada, "nobody"]}, wire.NOT_FOUND, "players.1"),
            ({"players": ["\0"]}, wire.INVALID_ARGUMENT, "players.0.user_id"),
            ({"players": list("abcde")}, wire.INVALID_ARGUMENT, "1 to 4 players"),
            ({"players": [ReservedSeat(ada, pick=2)]}, wire.INVALID_ARGUMENT, "players.0.pick"),
            ({"players": [ReservedSeat(ada, team=1)]}, wire.INVALID_ARGUMENT, "players.0.team"),
            ({"bots": 1}, wire.INVALID_ARGUMENT, "bots: gifts has no bot"),
            ({"no_show": "bots"}, wire.INVALID_ARGUMENT, "no_show"),
            ({"no_show": "wait"}, wire.INVALID_ARGUMENT, "no_show"),
            ({"wait_s": float("nan")}, wire.INVALID_ARGUMENT, "wait_s"),
            ({"label": "x" * 201}, wire.INVALID_ARGUMENT, "label"),
            ({"title": "\ud800"}, wire.INVALID_ARGUMENT, "title"),
            ({"options": {"size": 3}}, wire.INVALID_ARGUMENT, "size"),
            ({"password": "x"}, wire.INVALID_ARGUMENT, "password"),
            (
                {"events": [{"type": "given", "fields": {"item": -1}}]},
                wire.INVALID_ARGUMENT,
                "item",
            ),
            ({"events": [Given()] * 257}, wire.TOO_LARGE, "256"),
        ]:
            with refused(code, words):
                await server.open_room(**{"game": "gifts", "players": [ada], "key": "k", **change})
        with refused(wire.NOT_FOUND):
            await server.room("k").status()
        assert (await server.admin("status"))["rooms"] == 0


@virtual()
async def test_the_backend_hears_of_a_cancelled_room_until_it_accepts_though_the_lobby_changes():
    embedded, attempts = Server(), []

    @embedded.on_room_cancelled
    async def fail_at_first(news):
        attempts.append(news)
        if len(attempts) == 1:
            raise DeliveryError("the bracket is down")

    async with lobby(gifts, hooks=embedded.hooks) as server:
        ada, bo, cy = (
            await server.player("ada"),
            await away(server, "bo"),
            await server.player("cy"),
        )
        await server.open_room("gifts", [cy.user_id], key="played")
        await (await cy.next_room()).match()
        players = [ada.user_id, bo.user_id]
        opened = await server.open_room("gifts", players, key="final", label="cup", wait_s=1)
        await until(lambda: attempts)
        await change_lobby(server)
        await server.room("final").cancel()
        await asyncio.sleep(2)
    news = {
        "format": 1,
        "type": "room.cancelled",
        "room_key": "final",
        "room_id": opened.id,
        "label": "cup",
        "absent": [bo.user_id],
        "reason": "bo did not come in time",
    }
    assert attempts == [news, news]
