"""Backend events and the durable result hook, from a match's rules to a studio's handlers."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from tests.support.backend import Beat, Buy, Farewell, Item, Orders, shop
from tests.support.play import lobby, refused, start_match, virtual
from tickwright.clients import wire
from tickwright.cluster.errors import StoreError
from tickwright.gateway.stored_lists import StoredLists
from tickwright.protocol.event_log import events_in
from tickwright.server import Server
from tickwright.sim import Audience, Event, SeatChanged, Setup, World
from tickwright.store.outbox import Outbox
from tickwright.sync.journal import read_records
from tickwright.sync.saved_match import read_saved_match


class Studio(Server):
    """It notes the tick of each beat, and then "result", by match."""

    def __init__(self):
        super().__init__()
        self.heard = {}
        self.beats = {}
        self.fails = lambda match, beat: False

        @self.on_event(Beat)
        async def on_beat(match, beat, key):
            if self.fails(match, beat):
                raise KeyError("no such\0beat")
            assert self.beats.setdefault(key, beat._asdict()) == beat._asdict()
            self.heard.setdefault(match.id, []).append(beat.tick)

        @self.on_match_ended
        async def on_end(result):
            self.heard.setdefault(result["match_id"], []).append("result")


@asynccontextmanager
async def playing(studio, players=1, ticks=20, room=None, **settings):
    with capture_logs() as logs:
        async with lobby(shop, hooks=studio.hooks, **settings) as server:
            play = await start_match(server, shop, players, options={"ticks": ticks}, **room or {})
            play.match, play.server, play.logs = play.matches[0], server, logs
            yield play


def whole(ticks):
    return [*range(ticks + 1), "result"]


def metric(server, name, label=None):
    found = server.gateway.metrics().items()
    return sum(n for key, n in found if key.startswith(name) and (label or "") in key)


async def stuck(server):
    return (await StoredLists(server.gateway.services).page("deliveries", "", 0))["deliveries"]


def refuse_events(monkeypatch):
    async def refuse(*_):
        raise StoreError("it is down")

    monkeypatch.setattr(Outbox, "add_events", refuse)


def fill_the_disk(play):
    def refuse(*_):
        raise OSError("the disk is full")

    play.server.workers[0].matches[play.match.id].journal.writer._file.write = refuse


@virtual()
async def test_handlers_get_typed_or_plain_events_once_with_who_was_seated():
    studio, got = Studio(), []

    class OlderBuy(Event, name="buy", audience=Audience.BACKEND):
        item: int
        coupon: int = 7

    for kind in (Buy, "buy", OlderBuy):
        studio.on_event(kind)(lambda *arguments: got.append(arguments))
    room = {"spectators": True, "spectator_delay_s": 1}
    async with playing(studio, players=2, room=room) as play:
        watcher = await play.server.player("watcher")
        delayed = await watcher.spectate(play.rooms[0].code)
        play.matches[1].send(Orders(buy=1))
        await delayed.result()
        assert play.server.replay(play.match.id).verify(shop) is None
        await asyncio.sleep(1)
    assert studio.heard == {play.match.id: whole(20)}
    (match, typed, key), (_, plain, same_key), (_, older, _) = got
    assert typed._asdict() == {"seat": 1, "item": Item.SHIELD, "weight": 3 << 15, "note": "é<b>"}
    assert plain == {"seat": 1, "item": "SHIELD", "weight": 1.5, "note": "é<b>"}
    assert (type(typed), older.item, older.coupon, key) == (Buy, 2, 7, same_key)
    assert (match.id, match.game, match.leavers) == (play.match.id, "shop", {})
    assert [each.user_id for each in match.seats.values()] == [c.user_id for c in play.clients]


@virtual()
async def test_an_event_names_who_left_even_if_a_bot_took_the_seat_on_that_tick():
    studio, farewells = Studio(), []
    studio.on_event(Farewell)(lambda match, event, key: farewells.append(match))
    async with playing(studio, players=3) as play:
        running = play.server.workers[0].matches[play.match.id]
        first, second, third = running.seats.last_members.values()
        await play.rooms[2].leave()
        await asyncio.sleep(1)
        running.follow(1 << 60, [first, wire.Member(seat=1, name="Bot", bot=True)])
        await asyncio.sleep(0.4)
    left, replaced = farewells
    assert (left.seats[2].left, left.leavers[2].user_id) == (True, third.user_id)
    assert (replaced.seats[1].bot, replaced.seats[1].left) == (True, False)
    assert {n: each.user_id for n, each in replaced.leavers.items()} == {1: second.user_id}


@virtual()
async def test_a_failing_handler_holds_up_only_its_match_until_an_operator_steps_in():
    studio = Studio()
    async with playing(studio, ticks=12) as play:
        server, match_id = play.server, play.match.id
        studio.fails = lambda match, beat: match.id == match_id and beat.tick in (5, 8)
        other = (await start_match(server, shop, 1, options={"ticks": 8})).matches[0]
        assert (await play.match.result()).ticks == 12
        await asyncio.sleep(40)
        assert studio.heard == {match_id: [0, 1, 2, 3, 4], other.id: whole(8)}
        (row,) = await stuck(server)
        assert (row["fields"]["tick"], row["behind"], row["attempts"]) == (5, 8, 7)
        assert (row["topic"], row["error"]) == ("event:beat", r"KeyError: 'no such\x00beat'")
        assert metric(server, "hook_failures_total", "event:beat") == 7
        assert metric(server, "stuck_deliveries") == 1

        assert (await server.admin("drop", target=row["id"], later_events=False))["dropped"] == 1
        with refused(wire.NOT_FOUND):
            await server.admin("retry", target=row["id"])
        await asyncio.sleep(40)
        studio.fails = lambda *_: False
        assert (await server.admin("retry", target="all"))["retried"] == 1
        await asyncio.sleep(0.5)
        assert studio.heard[match_id] == [each for each in whole(12) if each != 5]
        assert (await stuck(server), metric(server, "stuck_deliveries")) == ([], 0)
        assert any('"tick": 5' in each.get("body", "") for each in play.logs)


@virtual()
async def test_a_hook_that_hangs_or_is_cancelled_or_is_missing_is_tried_again():
    studio, calls = Server(), []

    @studio.on_match_ended
    async def on_end(result):
        calls.append(asyncio.get_running_loop().time())
        if len(calls) == 1:
            await asyncio.Event().wait()
        if len(calls) == 2:
            del studio.hooks._hooks["match_ended"]  # As under a gateway of an earlier deploy.
            raise asyncio.CancelledError

    async with playing(studio, ticks=2) as play:
        await asyncio.sleep(14)
        assert "no hook for it" in (await stuck(play.server))[0]["error"]
        studio.on_match_ended(on_end)
        await asyncio.sleep(10)
        assert (len(calls), await stuck(play.server)) == (3, [])
        assert calls[1] - calls[0] == pytest.approx(10.5, abs=0.1)
        assert metric(play.server, "unheard_events_total", "beat") == 3
        assert [each["name"] for each in play.logs if "takes" in each["event"]] == ["beat"]


@pytest.mark.parametrize("fault", ["kill", "move", "suspend"])
@virtual()
async def test_events_that_are_not_stored_yet_go_with_the_match(monkeypatch, fault):
    studio = Studio()
    async with playing(studio, ticks=120) as play:
        server = play.server
        await asyncio.sleep(1)
        refuse_events(monkeypatch)
        await asyncio.sleep(22)  # The journal is two segments further on.
        if fault == "suspend":
            server.workers[0].stop("suspend")
            await asyncio.sleep(1)
        await server.add_worker([shop])
        if fault == "kill":
            server.processes[0].crash()
        elif fault == "move":
            server.workers[0].drain()
        await asyncio.sleep(5)
        assert len(studio.heard[play.match.id]) < 8
        monkeypatch.undo()
        assert (await play.match.result()).epoch == 2
        await asyncio.sleep(1)
    assert studio.heard[play.match.id] == whole(120)


@virtual()
async def test_an_unprotected_ticks_events_wait_and_its_replacement_has_other_keys():
    studio = Studio()
    async with playing(studio, ticks=24) as play:
        await play.server.add_worker([shop])
        await asyncio.sleep(1)
        fill_the_disk(play)
        heard = list(studio.heard[play.match.id])
        play.match.send(Orders(buy=1))
        await asyncio.sleep(2)
        assert studio.heard[play.match.id] == heard
        play.server.processes[0].crash()
        await play.match.result()
        await asyncio.sleep(1)
    assert studio.heard[play.match.id] == whole(24)
    epochs = [key.split("-")[1] for key in studio.beats]
    assert epochs == ["1"] * len(heard) + ["2"] * (25 - len(heard))


@virtual()
async def test_a_match_that_ends_unprotected_hands_in_its_events_with_its_result():
    studio = Studio()
    async with playing(studio, ticks=8) as play:
        fill_the_disk(play)
        await play.match.result()
        assert len(studio.heard.get(play.match.id, ())) < 3
        await asyncio.sleep(5)
    assert studio.heard[play.match.id] == whole(8)


@virtual()
async def test_a_match_that_no_worker_can_resume_still_gives_up_its_events(monkeypatch):
    studio = Studio()
    async with playing(studio, ticks=400, recovery_wait_s=1) as play:
        refuse_events(monkeypatch)
        await asyncio.sleep(12)
        play.server.processes[0].crash()
        await asyncio.sleep(20)
        assert (await play.server.results.get(play.match.id)).ending == wire.ENDING_WORKER_LOST
    assert studio.heard[play.match.id] == whole(play.world.tick)


@virtual()
async def test_a_match_waits_while_its_backlog_is_full_and_loses_nothing(monkeypatch):
    studio = Studio()
    async with playing(studio, ticks=40, max_event_backlog_bytes=500) as play:
        refuse_events(monkeypatch)
        await asyncio.sleep(6)
        tick = play.world.tick
        await play.server.admin("resume", target=play.match.id)
        await asyncio.sleep(3)
        assert 10 < play.world.tick == tick < 20
        assert play.server.workers[0].metrics()["matches_waiting_for_events"] == 1
        monkeypatch.undo()
        await play.match.result()
        await asyncio.sleep(1)
    assert studio.heard[play.match.id] == whole(40)


@virtual()
async def test_a_tick_with_too_many_events_ends_the_match_after_those_before_it():
    studio, bought = Studio(), []
    studio.on_event("buy")(lambda *_: bought.append(1))
    async with playing(studio, ticks=40, max_event_backlog_bytes=40_000) as play:
        play.match.send(Orders(buy=300))
        await asyncio.sleep(2)
        play.match.send(Orders(buy=1000))
        result = await play.match.result()
        await asyncio.sleep(1)
    assert "max_event_backlog_bytes" in result.detail
    assert (len(bought), studio.heard[play.match.id]) == (300, whole(result.ticks))


@virtual()
async def test_a_journal_forgets_stored_events_and_one_torn_anywhere_has_only_whole_ticks():
    async with playing(Studio(), ticks=90) as play:
        await play.match.result()
        await asyncio.sleep(2)
        journal = play.server.folder.replay(play.match.id).read_bytes()
    records = list(read_records(journal))
    assert max(len(each.stored) for each in records if each.tag == 0x7E) < 300
    for cut in records[6:40]:
        saved = read_saved_match(journal[: cut.end])
        tick = saved.frames[-1].tick if saved.frames else saved.checkpoint.tick
        log = saved.handover.backend_events
        assert log.stored + len(events_in(log, tick)) == tick + 1


def test_a_rules_test_reads_them_from_the_world():
    world = World(shop, Setup.filled(shop, 1))
    world.step({0: Orders(buy=2)})
    assert [type(each) for each in world.announced] == [Buy, Buy, Beat]


@pytest.mark.parametrize(
    ("event", "error"), [(SeatChanged, ValueError), ("", ValueError), (print, TypeError)]
)
def test_a_handler_for_what_is_no_backend_event_is_refused(event, error):
    with pytest.raises(error):
        Server().on_event(event)
