"""The placement state machine by itself: events in, orders out, with no loop and no I/O."""

from collections import Counter, defaultdict
from random import Random

import pytest

from tickwright.gateway.placement import orders
from tickwright.gateway.placement.dispatcher import WaitLimits
from tickwright.gateway.placement.giving_up import MAX_QUICK_LOSSES
from tickwright.gateway.placement.placer import Placer
from tickwright.gateway.placement.searches import LAUNCH_ATTEMPTS
from tickwright.gateway.placement.state import Purpose, State
from tickwright.gateway.placement.workers import MOVES_AT_ONCE, STARTS_AT_ONCE
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb import control_pb2 as control

RECOVERY_WAIT_S = 5
WAITS = WaitLimits(capacity_s=10, recovery_s=RECOVERY_WAIT_S)
TIMED_OUT = TickwrightError(wire.TIMED_OUT, "no answer")
DATABASE_DOWN = TickwrightError(wire.UNAVAILABLE, "the database is down")
ADA, BO = wire.Member(user_id="ada"), wire.Member(user_id="bo", seat=1)


def record(match_id="m"):
    settings = wire.RoomSettings(game="g", seats=2)
    return control.SavedMatch(match_id=match_id, rules_hash="r", settings=settings, members=[ADA])


def report(epochs=(), draining=False, **fields):
    matches = [control.MatchReport(match_id=m, epoch=e, **fields) for m, e in dict(epochs).items()]
    return control.WorkerReport(matches=matches, draining=draining)


def hello(first=None, max_matches=99):
    build = control.Build(manifest=wire.Manifest(name="g", rules_hash="r"))
    return control.WorkerHello(builds=[build], max_matches=max_matches, report=first)


def placer_with(workers="ab"):
    placer = Placer(term=1, lease_s=3, waits=WAITS)
    for name in workers:
        placer.on_hello(name, hello(), 0)
    return placer


def claiming(workers="ab"):
    placer = placer_with(workers)
    assert placer.launch(record()) == [orders.SaveRoom("m")]
    assert placer.on_saved("m", 0) == [orders.ClaimEpoch(record(), "a")]
    return placer


def running(workers="ab"):
    placer = claiming(workers)
    placer.on_claimed("m", 1, 0)
    assert placer.on_started("m", 0) == [orders.MatchRunning("m")]
    return placer


def moving():
    """Worker a drains, and an epoch is being claimed for b."""
    placer = running()
    prepare = orders.Notify("a", control.PrepareMove(match_id="m"))
    assert placer.on_report("a", report({"m": 1}, draining=True), 1) == [prepare]
    assert next_timer(placer) == [orders.ClaimEpoch(record(), "b", owner_id="a")]
    return placer


def next_timer(placer):
    """The orders of the first timer that gives any but a notice."""
    while True:
        given = placer.on_timer(placer.deadline())
        if given := [each for each in given if not isinstance(each, orders.MatchNotice)]:
            return given


def drop(worker, epoch, discard=False):
    return orders.Notify(worker, control.DropMatch(match_id="m", epoch=epoch, discard=discard))


def loads(placer):
    return {name: list(each.matches) for name, each in placer.fleet.workers.items()}


def test_a_start_carries_the_present_roster_and_the_record_keeps_the_first():
    placer = claiming()
    placer.set_roster("m", [ADA, BO])
    (start,) = placer.on_claimed("m", 1, 0)
    assert (start.message.epoch, start.message.begun) == (1, False)
    assert list(start.message.members) == [ADA, BO]
    placer.set_roster("m", [BO])
    roster, announced = placer.on_started("m", 0)
    assert (list(roster.message.members), announced) == ([BO], orders.MatchRunning("m"))
    assert roster.message.revision > start.message.roster_revision > 1 << 32
    assert placer.live["m"].record == record()


def test_a_failed_start_is_tried_elsewhere_and_at_last_called_off():
    placer, tried = claiming(), []
    for epoch in range(1, LAUNCH_ATTEMPTS + 1):
        tried.append(placer.on_claimed("m", epoch, epoch)[0].worker_id)
        last = placer.on_failed("m", TIMED_OUT, epoch) or next_timer(placer)
    assert tried == ["a", "b", "a"]
    assert last == [orders.MatchFailed("m", "no answer"), orders.Erase("m")]
    assert (placer.live, loads(placer)) == ({}, {"a": [], "b": []})


def test_a_start_that_seemed_to_fail_is_adopted_from_the_next_report():
    placer = claiming()
    placer.on_claimed("m", 1, 0)
    placer.on_failed("m", TIMED_OUT, 5)
    assert placer.on_report("a", report({"m": 1}), 5.5) == [orders.MatchRunning("m")]
    assert placer.on_timer(99) == []


def test_a_cancelled_match_is_erased_only_after_its_request_is_answered():
    placer = claiming()
    assert placer.cancel("m") == []
    assert placer.on_claimed("m", 1, 0) == [orders.Erase("m")]

    placer = claiming()
    placer.on_claimed("m", 1, 0)
    assert placer.cancel("m") == []
    assert placer.on_started("m", 0) == [orders.Erase("m"), drop("a", 1, discard=True)]
    assert loads(placer) == {"a": [], "b": []}


def test_a_crowd_of_starts_waits_its_turn():
    placer, claims = placer_with("a"), []
    for number in range(STARTS_AT_ONCE + 2):
        placer.launch(record(str(number)))
        claims += placer.on_saved(str(number), 0)
    assert len(claims) == STARTS_AT_ONCE
    placer.on_claimed("0", 1, 0)
    assert orders.ClaimEpoch(record(str(STARTS_AT_ONCE)), "a") in placer.on_started("0", 0)
    assert placer.live[str(STARTS_AT_ONCE + 1)].state is State.QUEUED


def test_workers_that_are_lost_together_do_not_get_each_others_matches():
    placer = running("abc")
    assert placer.on_worker_lost("a", 9) == [orders.AbandonCalls("a")]
    placer.on_worker_lost("b", 9)
    assert placer.on_timer(9) == [orders.ClaimEpoch(record(), "c")]
    (start,) = placer.on_claimed("m", 2, 9)
    assert (start.message.begun, start.purpose) == (True, Purpose.RECOVERY)
    placer.on_started("m", 9)
    assert placer.moves == {"recovery": 1}
    assert placer.on_hello("a", hello(report({"m": 1})), 10) == [drop("a", 1)]


def test_a_match_missing_from_two_reports_is_recovered():
    placer = running()
    placer.on_report("a", report(), 1)
    assert placer.live["m"].state is State.RUNNING
    placer.on_report("a", report(), 2)
    assert isinstance(next_timer(placer)[0], orders.ClaimEpoch)


def test_a_database_outage_does_not_count_against_a_match():
    placer = running()
    placer.on_worker_lost("a", 0)
    for second in range(10 * RECOVERY_WAIT_S):
        assert placer.on_timer(second) == [orders.ClaimEpoch(record(), "b")]
        placer.on_failed("m", DATABASE_DOWN, second)


def given_up(placer):
    assert next_timer(placer) == [orders.ClaimEpoch(record(), "")]
    (storing,) = placer.on_claimed("m", 99, 0)
    assert placer.on_ended(storing.result) == [orders.Conclude(storing.result)]
    assert (placer.live, storing.result.epoch) == ({}, 99)
    return wire.Ending.Name(storing.result.ending), storing.result.detail


def test_each_reason_to_give_a_match_up_is_in_its_result():
    placer = running("a")
    placer.on_worker_lost("a", 0)
    assert given_up(placer)[1] == "its worker stopped, and no other could carry on"

    placer = running()
    runaway = control.WorkerFault(worker_id="a", exited=True, match_id="m", runaway=True)
    placer.on_fault(runaway, 0)
    assert given_up(placer)[0] == "ENDING_GAME_ERROR"

    placer = running()
    placer.on_worker_lost("a", 0)
    next_timer(placer)
    placer.on_claimed("m", 2, 0)
    placer.on_failed("m", TickwrightError(wire.MATCH_NOT_FOUND, "its journal is gone"), 0)
    assert given_up(placer) == ("ENDING_WORKER_LOST", "its worker stopped, and its journal is gone")

    placer = running("a")
    for epoch in range(2, MAX_QUICK_LOSSES + 1):
        placer.on_worker_lost("a", epoch)
        placer.on_hello("a", hello(), epoch)
        next_timer(placer)
        placer.on_claimed("m", epoch, epoch)
        placer.on_started("m", epoch)
    placer.on_worker_lost("a", 20)
    assert given_up(placer)[1] == "it kept stopping the workers that ran it"


def test_a_drain_keeps_the_old_owner_until_the_new_one_has_the_match():
    placer = moving()
    placer.on_claimed("m", 2, 2)
    assert (placer.live["m"].worker.id, loads(placer)) == ("a", {"a": ["m"], "b": ["m"]})
    assert placer.on_started("m", 2) == [orders.MatchRunning("m"), drop("a", 1)]
    assert (placer.moves, loads(placer)) == ({"drain": 1}, {"a": [], "b": ["m"]})


def test_a_failed_move_goes_back_and_is_not_tried_again_at_once():
    placer = moving()
    placer.on_claimed("m", 2, 2)
    assert placer.on_failed("m", TIMED_OUT, 7) == [orders.ClaimEpoch(record(), "a", "a")]
    placer.on_claimed("m", 3, 7)
    placer.on_started("m", 7)
    assert placer.on_report("a", report({"m": 3}, draining=True), 8) == []
    assert (placer.moves, loads(placer)) == ({}, {"a": ["m"], "b": []})
    assert placer.on_report("a", report({"m": 3}, draining=True), 40)


def test_a_move_that_seemed_to_fail_is_adopted_while_it_waits_to_go_back():
    placer, match_ids = placer_with("a"), [str(n) for n in range(MOVES_AT_ONCE + 1)]
    for each in match_ids:
        placer.launch(record(each))
        placer.on_saved(each, 0)
        placer.on_claimed(each, 1, 0)
        placer.on_started(each, 0)
    placer.on_hello("b", hello(), 0)
    placer.on_report("a", report(dict.fromkeys(match_ids, 1), draining=True), 1)
    next_timer(placer)
    for each in match_ids:
        placer.on_claimed(each, 2, 2)
        placer.on_failed(each, TIMED_OUT, 7)
    *going_back, last = match_ids
    assert orders.MatchRunning(last) in placer.on_report("b", report({last: 2}), 8)
    assert loads(placer) == {"a": going_back, "b": [last]}


def test_an_unprotected_match_is_not_moved():
    assert running().on_report("a", report({"m": 1}, draining=True, unprotected=True), 1) == []


def test_an_owner_shut_out_by_a_claim_that_seemed_to_fail_is_replaced():
    placer = moving()
    placer.on_failed("m", DATABASE_DOWN, 2)
    assert placer.live["m"].state is State.RUNNING
    placer.on_stale_result(wire.MatchResult(match_id="m", epoch=1), 3)
    assert next_timer(placer) == [orders.ClaimEpoch(record(), "b")]


def test_a_new_lobby_adopts_what_is_reported_and_recovers_the_rest():
    placer = placer_with("")
    placer.restore(record("m"), 4)
    placer.restore(record("lost"), 2)
    roster, adopted = placer.on_hello("a", hello(report({"m": 4})), 0)
    assert (list(roster.message.members), adopted) == ([], orders.MatchRunning("m"))
    assert placer.deadline() is None
    placer.recover_unconfirmed(4)
    assert next_timer(placer) == [orders.ClaimEpoch(record("lost"), "a")]


def test_an_unknown_worker_must_say_hello_and_an_unknown_match_is_dropped():
    placer = placer_with("a")
    with pytest.raises(TickwrightError, match="does not know"):
        placer.on_report("b", report(), 0)
    assert placer.on_report("a", report({"m": 1}), 0) == [drop("a", 1, discard=True)]


class Model:
    """A database, three workers and some rooms, which answer orders late, wrongly or not at all."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.placer = Placer(term=1, lease_s=3, waits=WAITS)
        self.now, self.failure_rate = 0.0, 0.25
        self.workers = {name: {} for name in "abc"}
        """Each one's matches, with their epochs."""
        self.draining = set()
        self.epochs, self.results, self.requests = {}, {}, {}
        self.launched, self.cancelled, self.erased, self.started = [], set(), set(), set()
        self.heard = defaultdict(list)
        self.states = Counter()

    def fails(self):
        return self.random.random() < self.failure_rate

    def obey(self, given):
        for order in given:
            match order:
                case orders.SaveRoom(match_id):
                    self.take(match_id, order)
                case orders.ClaimEpoch(message) | orders.StoreResult(message):
                    self.take(message.match_id, order)
                case orders.StartOnWorker(_, message):
                    assert (message.match_id, message.epoch) not in self.started
                    assert message.begun == bool(self.heard[message.match_id])
                    self.started.add((message.match_id, message.epoch))
                    self.take(message.match_id, order)
                case orders.Notify(name, control.DropMatch(match_id=match_id, epoch=epoch)):
                    assert not (order.message.discard and match_id in self.placer.live)
                    if self.workers[name].get(match_id, epoch + 1) <= epoch and not self.fails():
                        del self.workers[name][match_id]
                case orders.Erase(match_id):
                    assert match_id not in self.requests and "running" not in self.heard[match_id]
                    self.erased.add(match_id)
                    self.epochs.pop(match_id, None)
                case orders.MatchRunning(match_id):
                    self.tell(match_id, "running")
                case orders.MatchFailed(match_id):
                    self.tell(match_id, "failed")
                case orders.Conclude(result):
                    assert result == self.results[result.match_id]
                    self.tell(result.match_id, "ended")
        self.check()

    def take(self, match_id, request):
        assert match_id not in self.requests and match_id not in self.erased
        self.requests[match_id] = request

    def tell(self, match_id, news):
        assert match_id not in self.cancelled and set(self.heard[match_id]) <= {"running"}
        self.heard[match_id].append(news)

    def check(self):
        assert self.placer.owned == sum(bool(each.worker) for each in self.placer.live.values())
        placer = self.placer
        for each in placer.live.values():
            self.states[each.state] += 1
            is_asking = (State.SAVING, State.CLAIMING, State.STARTING, State.GIVING_UP)
            assert (each.id in self.requests) == (each.state in is_asking)
            has_timer = (State.WAITING, State.PREPARING_MOVE)
            assert (each.wake_at is not None) == (each.state in has_timer)
            assert each.worker is None or placer.fleet.has(each.worker)
            assert each.worker or each.state not in (State.RUNNING, State.PREPARING_MOVE)
        waitlist = placer.dispatcher.waitlist
        in_line = {match_id for line in waitlist.lines() for match_id in line.placements}
        assert in_line == {e.id for e in placer.live.values() if e.state is State.IN_LINE}
        for worker in placer.fleet.workers.values():
            arriving = [e for e in placer.live.values() if e.attempt and e.attempt.worker is worker]
            owned = [each for each in placer.live.values() if each.worker is worker]
            assert worker.matches.keys() & placer.live.keys() == {e.id for e in arriving + owned}
            assert worker.matches.keys() <= placer.live.keys() | self.requests.keys()
            moves = [e for e in arriving if e.attempt.is_move and e.id in self.requests]
            assert len(moves) <= MOVES_AT_ONCE

    def commit(self, result):
        if self.epochs.get(result.match_id) == result.epoch:
            return self.results.setdefault(result.match_id, result)
        return None

    def answer(self):
        if not self.requests:
            return []
        placer, match_id = self.placer, self.random.choice(list(self.requests))
        request, fails = self.requests.pop(match_id), self.fails()
        if fails and self.random.random() < 0.5:  # Otherwise it takes effect, and then fails.
            return placer.on_failed(match_id, TIMED_OUT, self.now)
        match request:
            case orders.ClaimEpoch() if match_id not in self.results:
                self.epochs[match_id] = self.epochs.get(match_id, 0) + 1
            case orders.StartOnWorker(name, message):
                self.workers[name][match_id] = message.epoch
            case orders.StoreResult(result):
                assert self.commit(result)
        if fails:
            return placer.on_failed(match_id, TIMED_OUT, self.now)
        if isinstance(request, orders.SaveRoom):
            return placer.on_saved(match_id, self.now)
        if isinstance(request, orders.StartOnWorker):
            return placer.on_started(match_id, self.now)
        if match_id in self.results:
            return placer.on_ended(self.results[match_id])
        return placer.on_claimed(match_id, self.epochs[match_id], self.now)

    def launch(self):
        self.launched.append(f"m{len(self.launched)}")
        return self.placer.launch(record(self.launched[-1]))

    def cancel(self):
        for match_id in [each.id for each in self.placer.live.values() if not each.begun][:1]:
            self.cancelled.add(match_id)
            return self.placer.cancel(match_id)
        return []

    def report(self, name=None):
        name = name or self.random.choice("abc")
        news = report(self.workers[name], name in self.draining, cost=0.2)
        news.load.CopyFrom(
            control.WorkerLoad(used=0.2 * len(news.matches), limit=0.9, core_share=1)
        )
        if name in self.placer.fleet.workers:
            return self.placer.on_report(name, news, self.now)
        return self.placer.on_hello(name, hello(news, max_matches=6), self.now)

    def drain(self):
        self.draining ^= {self.random.choice("abc")}
        return []

    def lose_worker(self):
        name = self.random.choice("abc")
        if self.random.random() < 0.5:  # Only its lease has lapsed.
            return self.placer.on_worker_lost(name, self.now)
        culprit = next(iter(self.workers[name]), "")
        self.workers[name].clear()
        fault = control.WorkerFault(
            worker_id=name, exited=True, match_id=culprit, runaway=self.fails()
        )
        return self.placer.on_fault(fault, self.now)

    def finish(self, name=None):
        matches = self.workers[name or self.random.choice("abc")]
        if not matches:
            return []
        match_id = self.random.choice(list(matches))
        result = wire.MatchResult(match_id=match_id, epoch=matches.pop(match_id))
        if self.commit(result):
            return self.placer.on_result(result)
        return self.placer.on_stale_result(result, self.now)

    def wait(self):
        self.now += self.random.choice([0.05, 0.3, 1])
        return self.placer.on_timer(self.now)


def test_under_any_faults_each_match_has_one_owner_and_one_outcome():
    states = Counter()
    for seed in range(20):
        model = Model(seed)
        steps = [model.answer, model.report, model.wait, model.launch, model.drain]
        steps += [model.lose_worker, model.finish, model.cancel]
        for step in model.random.choices(steps, [40, 14, 10, 5, 2, 1, 1, 1], k=400):
            model.obey(step())

        model.failure_rate, model.draining = 0, set()
        for _ in range(60):
            for name in model.workers:
                model.obey(model.report(name))
            model.obey(model.wait())
            while model.requests:
                model.obey(model.answer())
        believed = {(e.worker.id, e.id, e.epoch) for e in model.placer.live.values() if e.worker}
        actual = {(name, *each) for name, has in model.workers.items() for each in has.items()}
        assert believed == actual, seed

        for _ in range(2000):
            if not model.placer.live and not model.requests:
                break
            model.obey(model.random.choice([model.finish, model.wait, model.answer])())
        assert loads(model.placer) == {"a": [], "b": [], "c": []}, seed
        for match_id in model.launched:
            outcome = "cancelled" if match_id in model.cancelled else model.heard[match_id][-1]
            assert outcome != "running" and (match_id in model.erased) == (outcome != "ended"), seed
        states += model.states
    never_seen = {State.UNCONFIRMED, State.ASLEEP, State.ENDED, State.CANCELLED}
    assert set(State) - set(states) == never_seen
