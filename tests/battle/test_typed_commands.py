"""Typed commands from a player to the rules and back, on the virtual clock."""

import asyncio
import json
from random import Random

import pytest

from tests.battle.test_recovery import kill, owner
from tests.channel.test_channel import clustered, start_room
from tests.support.command_games import Granted, Play, Purse, Taunt, Why, Win, cards
from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, start_match, virtual
from tests.support.trusted import studio
from tickwright.clients import CommandRefused, Netcode, TickwrightError, connect, wire
from tickwright.clients.bots import BotPlan, BotRun
from tickwright.protocol.pb.journal_pb2 import HandoverState
from tickwright.sync.journal import TAG_HANDOVER, read_records
from tickwright.testing import Conditions

LAGGY = Conditions(latency_ms=80, jitter_ms=30)


async def answer(match, command):
    """The command's tick, or the rules' reason, or else the error's code."""
    try:
        return await match.command(command)
    except CommandRefused as refusal:
        return refusal.reason
    except TickwrightError as error:
        return error.code_name


def numbered(number):
    return Taunt(number=number) if number % 4 == 0 else Play(number=number)


def running(server, match):
    return server.workers[owner(server, match)].matches[match.id]


async def raw_seat(match, **join):
    """A connection that takes this client's place, and speaks frames by hand."""
    ticket = match.link.ticket
    match.close()
    raw = await RawClient.open(next(url for url in ticket.urls if url.startswith("tcp")))
    raw.send(wire.JoinMatch(ticket=ticket.ticket, **join))
    raw.joined = await raw.next(wire.MatchJoined)
    return raw


def play(sequence, number, oldest=1):
    return wire.SendCommand(sequence=sequence, values=[number, 1], oldest_unanswered=oldest)


@pytest.mark.parametrize(
    "netcode", [Netcode(feed="state"), Netcode(), Netcode(max_prediction=0)], ids=str
)
@virtual(LAGGY)
async def test_a_command_gives_its_tick_or_its_reason_and_the_view_then_shows_it(netcode):
    async with lobby(cards, hash_every=1) as server:
        game = await start_match(server, cards, client={"netcode": netcode}, mode="framesync")
        other, match = game.matches
        tick = await match.command(Taunt(seat=0, number=1, words="hé <b>"))
        assert match.view.owned(Purse, 1).words == "hé <b>"
        assert await match.command("play", number=2, suit="SPADES") > tick
        with refused(wire.COMMAND_REFUSED, "play was refused: UNLUCKY") as caught:
            await match.command(Play(number=3))
        assert caught.value.reason is Why.UNLUCKY
        with refused(wire.TOO_LARGE, "taunt.words") as caught:
            await match.command("taunt", words="x" * 13)
        assert caught.value.field == "words"
        with refused(wire.INVALID_ARGUMENT, "play.seat is not a field"):
            await match.command("play", seat=0)
        with refused(wire.INVALID_ARGUMENT, "no command 'granted'"):
            await match.command("granted", coins=9)

        won, late = await asyncio.gather(answer(match, Win()), answer(match, Play(number=9)))
        result = await other.result()
        assert (won, late, await answer(other, Win())) == (result.ticks, *["MATCH_ENDED"] * 2)
        assert [(seat.score, seat.won) for seat in result.seats] == [(0, False), (2, True)]
        assert [each.stats.desyncs for each in game.matches] == [0, 0]
        assert (match.stats.hash_checks > 10) == (netcode.feed != "state")


@virtual()
async def test_with_no_game_code_a_reason_is_its_name_and_a_spectator_is_refused():
    async with lobby(cards) as server:
        game = await start_match(server, cards, 1, client={"game": None}, spectators=True)
        with pytest.raises(CommandRefused) as caught:
            await game.matches[0].command("play", number=13)
        assert caught.value.reason == "UNLUCKY"
        watcher = await (await server.player("eve")).spectate(game.rooms[0].code)
        assert await answer(watcher, Win()) == "NOT_ALLOWED"
        raw = await raw_seat(watcher)
        raw.send(play(1, 1))
        assert (await raw.next(wire.CommandReply)).code == wire.NOT_ALLOWED


@pytest.mark.parametrize(
    ("fault", "mode", "transport"),
    [
        ("drop", "statesync", "tcp"),
        ("kill", "framesync", "tcp"),
        ("freeze", "statesync", "tcp"),
        ("drain", "framesync", "kcp"),
    ],
)
@virtual(LAGGY)
async def test_each_applies_once_and_in_order_with_the_same_reply_whatever_fails(
    fault, mode, transport
):
    async with lobby(cards, workers=3) as server:
        game = await start_match(server, cards, transport=transport, mode=mode)
        match, waits = game.matches[0], []
        for number in range(1, 121):
            # The second fault is at the checkpoint of tick 300.
            if number == 61:
                await asyncio.sleep((283 - match.confirmed_tick) / cards.tick_hz)
            if len(waits) >= 30:
                await waits[-30]
            waits.append(asyncio.create_task(answer(match, numbered(number))))
            await asyncio.sleep(0.025)
            if number not in (20, 80):
                continue
            worker = owner(server, match)
            if fault == "drop":
                running(server, match).seats.humans()[0].subscriber.outlet.close(
                    TickwrightError(wire.TOO_SLOW, "dropped")
                )
            elif fault == "kill":
                kill(server, worker)
            elif fault == "drain":
                await server.admin("drain", target=f"worker-{worker}")
            else:
                server.processes[worker].freeze()
        answers = await asyncio.gather(*waits)
        await match.command(Win())
        await game.rooms[0].until(lambda state: state.last_result.ticks)
        assert match.stats.reconnects == 2
        assert [each.stats.desyncs for each in game.matches] == [0, 0]

        replay = server.replay(match.id)
        assert replay.verify(cards) is None
        stored = [
            (row.values[1], tick)
            for tick, frame in replay.frames.items()
            for row in frame.commands
            if len(row.values) > 1
        ]
        assert [number for number, _ in stored] == list(range(1, 121))
        assert answers == [Why.UNLUCKY if n % 10 == 3 else tick for n, tick in stored]
        assert [each is Why.UNLUCKY for each in answers].count(True) == 12


@pytest.mark.parametrize("seed", [0, 1])
@virtual(LAGGY)
async def test_in_a_cluster_with_a_slow_store_no_reply_is_ahead_of_the_journal(seed):
    """Each crash finds ticks that have run, and that the store has only some of."""
    random = Random(seed)
    async with clustered(cards) as (cluster, url), connect(url, cards) as client:
        cluster.directory_delay_s = 0.15
        await client.login("ada")
        mode = ("statesync", "framesync")[seed % 2]
        (room,) = await start_room([client], cards, {"mode": mode})
        match = await room.match()
        answers = []
        for first in (1, 21):
            waits = []
            crash_after = first + random.randrange(5, 20)
            for number in range(first, first + 20):
                waits.append(asyncio.create_task(answer(match, numbered(number))))
                await asyncio.sleep(random.uniform(0, 0.06))
                if number == crash_after:
                    host = next(it for it in cluster.workers if it.running and it.running.matches)
                    cluster.crash(host, silently=random.random() < 0.5)
            answers += await asyncio.gather(*waits)
        purse = match.view.owned(Purse, 0)
        assert (match.epoch, purse.applied, purse.disorders, purse.last) == (3, 36, 0, 40)
        assert [n for n, each in enumerate(answers, 1) if each is Why.UNLUCKY] == [3, 13, 23, 33]
        accepted = [each for each in answers if each is not Why.UNLUCKY]
        assert accepted == sorted(accepted)


@pytest.mark.parametrize("wait_s", [0.1, 12])
@virtual()
async def test_a_new_owner_repeats_the_replies_even_from_a_later_checkpoint(wait_s):
    async with lobby(cards, workers=2, idle_timeout_s=60) as server:
        game = await start_match(server, cards)
        raw = await raw_seat(game.matches[0])
        for command in (play(1, 1), play(2, 3), play(3, -1), play(4, 4)):
            raw.send(command)
        first = [await raw.next(wire.CommandReply) for _ in range(4)]
        await asyncio.sleep(wait_s)
        kill(server, owner(server, game.matches[1]))
        await asyncio.sleep(1)

        ticket = await game.clients[0]._link.request(wire.GetTicket())
        game.matches[0].link.ticket = ticket
        raw = await raw_seat(game.matches[0])
        assert (raw.joined.epoch, raw.joined.last_command) == (2, 4)
        for command in (play(3, -1), play(1, 1), play(2, 3), play(4, 4)):
            raw.send(command)
        assert [await raw.next(wire.CommandReply) for _ in range(4)] == first
        assert [each.reason or each.field for each in first] == ["number", "", "UNLUCKY", ""]
        await asyncio.sleep(0.2)
        assert game.matches[1].view.owned(Purse, 0).applied == 2


@virtual()
async def test_a_journal_that_ends_between_a_reply_and_its_frame_has_neither():
    async with lobby(cards, workers=2) as server:
        game = await start_match(server, cards)
        raw = await raw_seat(game.matches[0])
        raw.send(play(1, 1))
        await raw.next(wire.CommandReply)
        kill(server, owner(server, game.matches[1]))
        (path,) = (each for each in server.folder.journals.iterdir() if each.suffix == ".journal")
        data = path.read_bytes()
        notes = [each for each in read_records(data) if each.tag == TAG_HANDOVER]
        assert HandoverState.FromString(notes[-1].payload()).command_logs[0].replies
        path.write_bytes(data[: notes[-1].end])
        await asyncio.sleep(1)

        game.matches[0].link.ticket = await game.clients[0]._link.request(wire.GetTicket())
        raw = await raw_seat(game.matches[0])
        assert raw.joined.last_command == 0
        raw.send(play(1, 1))
        assert (await raw.next(wire.CommandReply)).code == wire.UNSPECIFIED
        await asyncio.sleep(0.2)
        assert game.matches[1].view.owned(Purse, 0).applied == 1


@virtual()
async def test_the_server_checks_each_command_and_the_connection_lives_on():
    async with lobby(cards, walkers) as server:
        game = await start_match(server, cards)
        raw = await raw_seat(game.matches[0])
        bad = [
            (0, [-1, 1], wire.INVALID_ARGUMENT, "number"),
            (0, [1, 3], wire.INVALID_ARGUMENT, "suit"),
            (1, [1, 0xFF, 0], wire.INVALID_ARGUMENT, "words"),
            (1, [1, 1 << 50, 0], wire.INVALID_ARGUMENT, "words"),
            (0, [1, 1, 1], wire.MALFORMED, ""),
            (3, [0, 9], wire.INVALID_ARGUMENT, ""),
        ]
        for sequence, (kind, values, code, field) in enumerate(bad, 1):
            raw.send(wire.SendCommand(sequence=sequence, type=kind, values=values))
            reply = await raw.next(wire.CommandReply)
            assert (reply.sequence, reply.code, reply.field) == (sequence, code, field)
        raw.send(play(7, 1, oldest=7))
        assert (await raw.next(wire.CommandReply)).tick
        raw.send(play(5, 2))
        assert (await raw.next(wire.CommandReply)).code == wire.OUT_OF_TURN
        assert game.world.owned(Purse, 0).applied == 1

        raw = await raw_seat((await start_match(server, walkers, 1)).matches[0])
        raw.send(play(1, 1))
        assert "no commands" in (await raw.next(wire.CommandReply)).message


@virtual()
async def test_the_queue_and_the_rate_are_bounded():
    async with lobby(cards) as server:
        game = await start_match(server, cards)
        answers = await asyncio.gather(*(answer(game.matches[1], Play()) for _ in range(33)))
        assert answers.index("RATE_LIMITED") == 32

        raw, codes = await raw_seat(game.matches[0]), []
        for first in range(1, 200, 40):
            for sequence in range(first, first + 40):
                raw.send(play(sequence, 1, oldest=first))
            codes.append([(await raw.next(wire.CommandReply)).code for _ in range(40)])
        assert codes[0].count(wire.RATE_LIMITED) == 8
        assert codes[-1].count(wire.RATE_LIMITED) >= 36
        accepted = sum(each.count(wire.UNSPECIFIED) for each in codes)
        assert game.world.owned(Purse, 0).applied == accepted
        raw.send(play(200, 1, oldest=161))
        assert (await raw.next(wire.CommandReply)).code == wire.RATE_LIMITED

        for sequence in range(201, 801):
            raw.send(play(sequence, 1))
        error = await raw.next(wire.Error)
        assert (error.code, error.fatal) == (wire.RATE_LIMITED, True)


@virtual()
async def test_commands_wait_out_a_pause_and_a_reloaded_client_numbers_its_own_after_them():
    async with lobby(cards) as server:
        game = await start_match(server, cards, pace_control=True)
        match, other = game.matches
        await match.command(Play(number=1))
        other.set_pace(paused=True)
        await asyncio.sleep(0.2)
        waiting = asyncio.create_task(answer(match, Play(number=2)))
        await asyncio.sleep(3)
        assert not waiting.done()

        reloaded = await (await server.player("", token=game.clients[0].token)).room.match()
        assert await waiting == "DISCONNECTED"
        refusal = asyncio.create_task(answer(reloaded, Play(number=3)))
        other.set_pace(paused=False)
        assert await refusal is Why.UNLUCKY
        assert reloaded.view.owned(Purse, 0).last == 2


@pytest.mark.parametrize("lost", ["connection", "worker"])
@virtual(LAGGY)
async def test_the_winning_move_gets_its_reply_though_that_is_lost_on_its_way(lost):
    async with lobby(cards, workers=2) as server:
        game = await start_match(server, cards)
        match = game.matches[0]
        live, worker = running(server, match), owner(server, match)
        outlet = live.seats.humans()[0].subscriber.outlet

        def kill_at_the_end():
            return kill(server, worker) if live.result else live.after_publish(kill_at_the_end)

        if lost == "worker":
            kill_at_the_end()
        winning = asyncio.create_task(answer(match, Win()))
        await asyncio.sleep(0.001)
        match.link.server._on_message = lambda _: None
        async with asyncio.timeout(5):
            await game.rooms[0].until(lambda state: state.last_result.ticks)
        if lost == "connection":
            outlet.close(TickwrightError(wire.TOO_SLOW, "dropped"))
        assert await winning == (await match.result()).ticks


@virtual()
async def test_a_seats_events_come_on_the_tick_that_it_joins_and_its_history_is_its_own():
    async def grant(seat):
        return [Granted(seat=seat.index, coins=7 if seat.late else 1)]

    async with studio(cards, grant, workers=2, hash_every=1) as server:
        game = await start_match(server, cards, mode="framesync", late_join=True, seats=2)
        await game.matches[1].command(Play(number=1))
        await game.rooms[1].leave()
        room = await (await server.player("di")).join_room(game.rooms[0].code)
        late = await room.match()
        await late.started()
        await asyncio.sleep(0.2)
        assert [each.coins for each in game.matches[0].view[Purse]] == [1, 7]
        kill(server, owner(server, late))
        assert await answer(late, Play(number=3)) is Why.UNLUCKY
        assert [each.stats.desyncs for each in (game.matches[0], late)] == [0, 0]


@virtual()
async def test_a_delayed_spectator_is_shown_what_a_bots_commands_did():
    async with lobby(cards) as server:
        room = await (await server.player("ada")).create_room(
            "cards", spectators=True, spectator_delay_s=1, mode="framesync"
        )
        await room.add_bot()
        await room.ready()
        await room.start()
        match = await room.match()
        watcher = await (await server.player("eve")).spectate(room.code)
        assert await watcher.result() == await match.result()
        assert (watcher.view.owned(Purse, 1).applied, watcher.stats.desyncs) == (10, 0)


@pytest.mark.parametrize("mode", ["framesync", "statesync"])
@virtual(LAGGY)
async def test_a_remote_bot_waits_for_its_replies_and_so_repeats_nothing(mode):
    async with lobby(cards) as server:
        run = BotRun(BotPlan(url=server.tcp, game=cards, mode=mode, players=1))
        summary = await run.play(60)
        assert summary["ok"], summary
        assert (summary["commands_accepted"], summary["commands_refused"]) == (11, 5)
        assert run.matches[0].view.owned(Purse, 0).disorders == 0


@pytest.mark.parametrize("netcode", [Netcode(), Netcode(max_prediction=0)], ids=str)
@virtual(LAGGY)
async def test_a_desync_is_reported_and_costs_no_command_or_reply(netcode):
    async with lobby(cards, hash_every=1) as server:
        game = await start_match(server, cards, client={"netcode": netcode}, mode="framesync")
        match = game.matches[0]
        await match.command(Taunt(number=1, words="hello"))
        running(server, match).world.owned(Purse, 0).words = "altered"
        answers = []
        for number in range(2, 10):
            answers.append(asyncio.create_task(answer(match, Play(number=number))))
            await asyncio.sleep(0.05)
        assert [each is Why.UNLUCKY for each in await asyncio.gather(*answers)].count(True) == 1
        await asyncio.sleep(1)
        purse = match.view.owned(Purse, 0)
        assert (purse.applied, purse.disorders, purse.words) == (8, 0, "altered")
        report = json.loads((server.folder.replays / f"{match.id}.desync-1.json").read_text())
        (difference,) = report["differences"]
        assert {"words", "hello", "altered"} <= set(difference.values())
