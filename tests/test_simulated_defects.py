"""Each of the cluster simulation's checks of a studio's data fails when its defect is planted."""

import asyncio
import math
from itertools import cycle

import pytest
from structlog.testing import capture_logs

from tickwright.battle import command_queue
from tickwright.battle.command_queue import CommandQueue
from tickwright.battle.event_backlog import EventBacklog
from tickwright.battle.event_uploader import EventUploader
from tickwright.battle.external_events import ExternalEvents
from tickwright.gateway.backend.handlers import EventNews
from tickwright.protocol import wire
from tickwright.store import outbox, rewards, wallets
from tickwright.testing import chaos, chaos_run, studio


def wrap(patch, owner, name, defective):
    """`defective` is given the sound function, and then its arguments."""
    sound = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: defective(sound, *args, **kwargs))


def kill_an_owner(patch, after_unprotected_s=0):
    """The only fault is then the death of a worker in the middle of a match."""

    async def inflict(run, kind):
        cluster = run._cluster
        if run._busy:
            return
        run._busy.add("directory")
        owner = None
        while not (owner or run._healed):
            await asyncio.sleep(0.25)
            for host in cluster.workers:
                if any(each.world.tick == 6 for each in host.running.matches.values()):
                    owner = host
        if owner:
            run._may_cut_replays = True
            cluster.directory.max_bytes = 0
            await asyncio.sleep(after_unprotected_s)
            cluster.crash(owner, silently=False)
            cluster.directory.max_bytes = math.inf
            await asyncio.sleep(1)
            cluster.boot(owner)
            await asyncio.sleep(1)
        run._busy.clear()

    patch.setattr(chaos_run.ChaosRun, "_inflict", inflict)


def queue_commands_twice(patch):
    wrap(patch, CommandQueue, "_queue", lambda queue, *args: (queue(*args), queue(*args)))


def take_the_newest_command_first(patch):
    wrap(patch, CommandQueue, "take", lambda take, q, *args: q._waiting.reverse() or take(q, *args))


def skip_a_command(patch):
    wrap(
        patch, CommandQueue, "_queue", lambda queue, q, c, now: c.sequence == 2 or queue(q, c, now)
    )


def answer_commands_without_running_them(patch):
    def accept(self, player, command, now):
        return wire.CommandReply(sequence=command.sequence, tick=1)

    patch.setattr(CommandQueue, "accept", accept)


def hide_refusals(patch):
    wrap(patch, command_queue, "_reply", lambda reply, *args: reply(*args[:-1], None))


def lose_loadouts(patch):
    patch.setattr(ExternalEvents, "add_on_join", lambda *_: None)


def give_loadouts_twice(patch):
    def add_on_join(add, external, member, events, *schemas):
        add(external, member, [*events] * 2, *schemas)

    wrap(patch, ExternalEvents, "add_on_join", add_on_join)


def give_everyone_the_first_loadout(patch):
    tokens = []

    def add_on_join(add, external, member, events, *schemas):
        tokens.append(events[0].cells[1])
        events[0].cells[1] = tokens[0]
        add(external, member, events, *schemas)

    wrap(patch, ExternalEvents, "add_on_join", add_on_join)


def forget_injections_in_a_recovery(patch):
    def begin(init, external, *args):
        init(external, *args)
        external.applied.Clear()

    wrap(patch, ExternalEvents, "__init__", begin)
    kill_an_owner(patch)


def leave_injections_out_of_the_frame(patch):
    def take(take, external, joiners):
        return tuple(row for row in take(external, joiners) if row not in external._batch)

    wrap(patch, ExternalEvents, "take", take)


def hand_in_a_result_without_its_events(patch):
    async def only_the_result(self, match, result):
        return result

    patch.setattr(EventUploader, "with_events", only_the_result)


def deliver_the_newest_event_first(patch):
    def turns(read, *args):
        return [[*turn[-1:], *turn] for turn in read(*args)]

    wrap(patch, outbox, "_with_followers", turns)


def give_results_queues_of_their_own(patch):
    def last_row(row, to, topic, match_id, body):
        return row(to, topic, match_id.upper() + "!", body)

    wrap(patch, outbox, "_last_row", last_row)
    patch.setattr(studio, "_FAILING_SHARE", 0.3)


def skip_the_result_hook(patch):
    patch.setattr(outbox.Outbox, "add_news", lambda *_: None)


def number_events_by_their_ticks(patch):
    def from_body(read, body, server):
        return read(body | {"key": f"{body['match_id']}-1-{body['tick']}"}, server)

    wrap(patch, EventNews, "from_body", from_body)


def send_events_before_they_are_durable(patch):
    wrap(patch, EventBacklog, "collect", lambda collect, b, c: (collect(b, c), b.note_durable()))
    kill_an_owner(patch, after_unprotected_s=1.2)


def name_one_player_for_every_seat(patch):
    def describe(describe, seating):
        first = next(each.user_id for each in seating.members if not each.bot)
        seats = [each | {"user_id": first} for each in describe(seating)["seats"]]
        return {"seats": seats, "leavers": []}

    wrap(patch, outbox, "_describe_seating", describe)


def pay_no_grants(patch):
    patch.setattr(rewards, "pay_grants", lambda *_: None)


def spend_from_a_stale_balance(patch):
    def read(read, db, user_ids):
        found = read(db, user_ids)
        for wallet in found.values():
            wallet.balances["coins"] = max(wallet.balances["coins"], studio.PRICE)
        return found

    wrap(patch, wallets, "_read", read)
    patch.setattr(studio, "_WELCOME_COINS", 1)


def lose_updates_to_balances(patch):
    def write(write, db, rows):
        write(db, [row | {"balances": {"coins": 100}} for row in rows])

    wrap(patch, wallets, "_write", write)
    patch.setattr(studio, "_WELCOME_COINS", 1000)


def forget_the_keys_of_changes(patch):
    sources = cycle(["server", "operator"])

    def change(change, *args, **kwargs):
        return change(*args, **kwargs | {"source": next(sources)})

    wrap(patch, wallets.WalletStore, "change", change)


def commit_no_fee(patch):
    wrap(patch, wallets, "_write", lambda write, db, r: "fee" in r[0]["key"] or write(db, r))


def charge_half_price(patch):
    def amounts(check, amounts):
        return {"coins": -1} if amounts["coins"] == -studio.PRICE else check(amounts)

    wrap(patch, wallets, "checked_amounts", amounts)


@pytest.mark.parametrize(
    ("defect", "words"),
    [
        (queue_commands_twice, "a command was applied twice"),
        (take_the_newest_command_first, "changed order"),
        (skip_a_command, "was skipped"),
        (answer_commands_without_running_them, "answered, and then lost"),
        (hide_refusals, "a reply in .* was false"),
        (lose_loadouts, "has had 0 loadouts"),
        (give_loadouts_twice, "has had 2 loadouts"),
        (give_everyone_the_first_loadout, "another player's loadout"),
        (forget_injections_in_a_recovery, "was injected twice"),
        (leave_injections_out_of_the_frame, "at tick 0, but its caller heard"),
        (hand_in_a_result_without_its_events, "backend events of .* were lost"),
        (deliver_the_newest_event_first, "came out of order"),
        (give_results_queues_of_their_own, "came after its match's result"),
        (skip_the_result_hook, "the result hook never heard"),
        (number_events_by_their_ticks, "names two events"),
        (send_events_before_they_are_durable, "was never durable"),
        (name_one_player_for_every_seat, "names the wrong player"),
        (pay_no_grants, "grants were not paid once each"),
        (spend_from_a_stale_balance, "was overdrawn"),
        (lose_updates_to_balances, "is not its ledger's"),
        (forget_the_keys_of_changes, "was made twice"),
        (commit_no_fee, "the change .* was lost"),
        (charge_half_price, "wrongly"),
    ],
)
def test_each_defect_in_handling_a_studios_data_is_caught(monkeypatch, defect, words):
    monkeypatch.setattr(chaos, "_PLAYERS", 2)
    monkeypatch.setattr(chaos, "_MATCH_TICKS", 12)
    monkeypatch.setattr(studio, "_LONGEST_PAUSE_S", 2)
    monkeypatch.setattr(chaos_run.ChaosRun, "_choose_faults", lambda _: (["lose database"], False))
    defect(monkeypatch)
    with pytest.raises(AssertionError, match=words), capture_logs():
        for seed in range(0, 100, 5):
            chaos.simulate_cluster(seed, seconds=6)
