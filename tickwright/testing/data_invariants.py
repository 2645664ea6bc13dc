"""What must hold of the data that enters and leaves a simulated cluster's matches.

A match's replay is its history. Whatever the studio and the players were told is held to that.

Players send typed commands throughout, and every seat gets a loadout and a grant. A third of the
commands are purchases, whose handlers sometimes fail. Both gateways spend from the same wallets,
and inject the same keys, at once. At the end:

- Each command has applied at most once, in the order sent, and none was skipped. Each reply is
  true, unless it is about a tick that was lost.
- Each seat has had its own player's loadout, once.
- Each injected event has applied at most once. Unless Redis lost data, it did so at the tick that
  its callers were told. It never did if they heard MATCH_ENDED, unless its match was lost.
- Every backend event was handled, in order, before the result hook. A key names one event, of a
  durable tick, with the right player. If Redis lost data, the events of lost ticks and of lost
  matches are exempt.
- No wallet is overdrawn, and each change and grant was made once. A player has paid for just what
  their match was given, unless Redis lost data or the replay is cut short.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.clients import Match, wire
from tickwright.sim import World
from tickwright.store.database import Database
from tickwright.store.sql_tables import deliveries, wallet_balances, wallet_ledger
from tickwright.sync.replay import Replay
from tickwright.sync.saved_match import read_saved_match
from tickwright.testing import tally
from tickwright.testing.studio import PRICE, HeardEvent, Records, SentOrder, loadout_token


class _Applied(NamedTuple):
    """What a replay shows of one command."""

    tick: int
    was_refused: bool


class History:
    """What one match's replay shows. Reading it checks the loadouts, and that nothing repeats."""

    def __init__(self, result: wire.MatchResult, replay_bytes: bytes | None) -> None:
        self.result = result
        self.orders: dict[int, _Applied] = {}
        """The commands by number, in the order that they were applied."""
        self.parcels: dict[str, tuple[int, bool]] = {}
        """By key, each one's tick and whether it was paid for."""
        self.events: list[tuple[int, int]] = []
        """The tick and the number of each backend event."""
        self.is_whole = False
        """Whether the replay reaches the result."""
        self._last_ticks: Mapping[int, int] = {}
        if replay_bytes:
            replay = Replay(replay_bytes)
            self.is_whole = replay.result is not None and replay.result.seats == result.seats
            self._last_ticks = read_saved_match(replay_bytes).handover.last_ticks
            for world in replay.play(tally.game):
                if world.tick:
                    self._take_tick(replay, world)

    def has(self, epoch: int, tick: int) -> bool:
        """Whether the replay has this tick as the owner of that epoch ran it."""
        return tick <= self._last_ticks.get(epoch, -1)

    def _take_tick(self, replay: Replay, world: World) -> None:
        tick = world.tick
        match_id = self.result.match_id
        for command, refusal in zip(replay.frames[tick].commands, world.refusals, strict=True):
            number = command.values[-2]
            assert number not in self.orders, f"a command was applied twice in {match_id}"
            self.orders[number] = _Applied(tick, refusal is not None)
        for event in world.announced:
            if isinstance(event, tally.Parcel):
                assert event.key not in self.parcels, f"{event.key} was injected twice"
                self.parcels[event.key] = (tick, event.is_paid)
            elif isinstance(event, tally.Ordered):
                self.events.append((tick, event.number))
            elif isinstance(event, tally.Closed):
                self.events.append((tick, 0))
        seated = {e.member.seat: e.member.user_id for e in replay.occupants if e.since_tick <= tick}
        for each in world[tally.Tally]:
            assert not each.repeats, "a command repeated"
            assert each.loadouts == 1, f"a seat of {match_id} has had {each.loadouts} loadouts"
            is_own = each.token == loadout_token(seated[each.seat])
            assert is_own, f"a seat of {match_id} has another player's loadout"


class DataInvariants:
    """Compares the studio's records with the replays and the database. It raises AssertionError."""

    def __init__(self, database: Database, records: Records) -> None:
        self._database = database
        self._records = records

    async def undelivered(self) -> list[str]:
        """The ids of what is still in the outbox."""
        return [each.id for each in await self._rows(sa.select(deliveries.c.id))]

    async def check(
        self, histories: Mapping[str, History], *, lossless: bool, has_lost_keys: bool
    ) -> None:
        """Check a settled cluster. `histories` has every match, by id.

        If it was `lossless`, no player was sent a tick that was later lost. Unless the directory
        `has_lost_keys`, no durable tick was lost.
        """
        records = self._records
        assert not records.broken, records.broken[0]
        missing = histories.keys() - records.ended
        assert not missing, f"the result hook never heard of {missing}"
        by_connection: dict[Match, list[SentOrder]] = defaultdict(list)
        for order in records.orders:
            by_connection[order.connection].append(order)
        for connection, orders in by_connection.items():
            _check_orders(orders, histories[connection.id], lossless)
        for history in histories.values():
            self._check_events(history, has_lost_keys)
        for (match_id, key), told in records.injections.items():
            _check_injection(key, told, histories[match_id], has_lost_keys)
        ledger = await self._rows(wallet_ledger.select().order_by(wallet_ledger.c.number))
        await self._check_wallets(ledger)
        _check_grants(ledger, [each.result for each in histories.values()])
        if not has_lost_keys:
            _check_purchases(ledger, records.events, histories)

    def _check_events(self, history: History, has_lost_keys: bool) -> None:
        result = history.result
        senders = {each.number: each.user_id for each in self._records.orders}
        heard = {k: e for k, e in self._records.events.items() if e.match_id == result.match_id}
        in_history = []
        for key, event in heard.items():
            assert event.user_id == senders.get(event.number, ""), f"{key} names the wrong player"
            epoch = int(key.split("-")[1])
            if history.has(epoch, event.tick):
                in_history.append((event.tick, event.number))
            else:  # The result vouches for its owner's ticks, even if the replay is cut short.
                assert has_lost_keys or epoch == result.epoch, f"{key} was never durable"
        # The events in a journal that is lost with its worker are lost too.
        may_lack_some = has_lost_keys and result.ending == wire.ENDING_WORKER_LOST
        expected = [each for each in history.events if each in in_history or not may_lack_some]
        lost = set(expected) - set(in_history)
        if result.ending == wire.ENDING_FINISHED:
            lost |= {(result.ticks, 0)} - {(each.tick, each.number) for each in heard.values()}
        assert not lost, f"backend events of {result.match_id} were lost: {sorted(lost)}"
        assert in_history == expected, f"backend events of {result.match_id} came out of order"

    async def _check_wallets(self, ledger: Sequence[Any]) -> None:
        stored = {e.user_id: e.balance for e in await self._rows(wallet_balances.select())}
        balances: Counter[str] = Counter()
        for each in ledger:
            balances[each.user_id] += each.amounts["coins"]
            assert balances[each.user_id] >= 0, f"the wallet of {each.user_id} was overdrawn"
        assert dict(balances) == stored, "a wallet's balance is not its ledger's"
        made = Counter((each.user_id, each.key) for each in ledger)
        for change, was_made in self._records.changes.items():
            assert made[change] <= 1, f"the change {change} was made twice"
            assert made[change] or not was_made, f"the change {change} was lost"

    async def _rows(self, query: Any) -> Sequence[Any]:
        return await self._database.transact(lambda db: db.execute(query).all())


def _check_orders(orders: Sequence[SentOrder], history: History, lossless: bool) -> None:
    """Check the commands that were sent on one of the SDK's matches, oldest first."""
    match_id = history.result.match_id
    sent = {each.number for each in orders}
    applied = [number for number in history.orders if number in sent]
    assert all(a < b for a, b in pairwise(applied)), f"commands of {match_id} changed order"
    for order in orders:
        found = history.orders.get(order.number)
        # A reply is about its owner's ticks, and players are sent ticks that are not durable.
        if not (lossless or _is_about(history, order)):
            continue
        if order.tick or order.was_refused:
            assert found, f"a command of {match_id} was answered, and then lost"
            is_true = found == (order.tick or found.tick, order.was_refused)
            assert is_true, f"a reply in {match_id} was false: {order}, {found}"
        elif found:
            is_in_doubt = order.error is not None and order.error.code == wire.DISCONNECTED
            assert is_in_doubt, f"a reply in {match_id} was false: {order}, {found}"
        else:
            assert max(applied, default=0) < order.number, f"a command of {match_id} was skipped"


def _is_about(history: History, order: SentOrder) -> bool:
    """Whether the ticks that decided a command's reply are surely those of this history."""
    if order.tick or order.was_refused:
        tick = order.tick or order.shown_tick
    elif history.is_whole:
        tick = history.result.ticks
    else:
        return False
    return all(history.has(epoch, tick) for epoch in order.epochs)


def _check_injection(key: str, told: set[int], history: History, has_lost_keys: bool) -> None:
    """Check one key's injection against the replay. `told` has each answer that `inject` gave."""
    if has_lost_keys or not told:  # The match may then have gone back in time.
        return
    tick, _ = history.parcels.get(key, (0, False))
    if told == {0} and history.result.ending == wire.ENDING_WORKER_LOST:
        return  # The worker died before it could report the tick, and the match was not recovered.
    if tick or history.is_whole:
        assert told == {tick}, f"{key} was injected at tick {tick}, but its caller heard {told}"


def _check_grants(ledger: Sequence[Any], results: Sequence[wire.MatchResult]) -> None:
    paid: Counter[tuple[str, str]] = Counter()
    for each in ledger:
        if each.source == "match":
            paid[each.key, each.user_id] += each.amounts["coins"]
    owed = {
        (result.match_id, seat.user_id): tally.PRIZE
        for result in results
        for seat in result.seats
        if result.ending == wire.ENDING_FINISHED and not seat.bot
    }
    wrong = set(paid.items()) ^ set(owed.items())
    assert not wrong, f"grants were not paid once each: {wrong}"


def _check_purchases(
    ledger: Sequence[Any], events: Mapping[str, HeardEvent], histories: Mapping[str, History]
) -> None:
    """A player is charged for just what their match was given."""
    charged: Counter[str] = Counter()
    for each in ledger:
        charged[each.key.removesuffix("-refund")] -= each.amounts["coins"]
    for key, event in events.items():
        history = histories[event.match_id]
        if history.is_whole:
            _, is_paid = history.parcels.get(key, (0, False))
            assert charged[key] == PRICE * is_paid, f"{key} cost {charged[key]} coins, wrongly"
