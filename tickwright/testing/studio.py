"""The studio's side of the cluster simulation: its hooks, its shop, and what each call was told."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from tickwright.clients import CommandRefused, Match, TickwrightError, wire
from tickwright.cluster.background import Background
from tickwright.gateway.backend.handlers import LiveMatch, add_event_handler
from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import Hooks, SeatAttempt
from tickwright.protocol import topics
from tickwright.testing import tally
from tickwright.testing.cluster import Cluster
from tickwright.testing.process import VirtualProcess

T = TypeVar("T")

PRICE = 2
_WELCOME_COINS = 5
_ORDERS_AT_ONCE = 3
_LONGEST_PAUSE_S = 10
_FAILING_SHARE = 0.05
"""The share of calls to the studio's handlers that fail."""
_UNKNOWN = (wire.UNAVAILABLE, wire.TIMED_OUT)
"""The error codes after which a call may have taken effect, and must be made again."""


@dataclass
class SentOrder:
    """A command, and what its sender was told of it."""

    number: int
    user_id: str
    connection: Match
    epochs: set[int]
    """The epochs that the sender followed when the command was sent, and when it was answered."""
    tick: int = 0
    """The tick that accepted the command, or 0."""
    error: TickwrightError | None = None
    shown_tick: int = 0
    """The last tick that the sender had when the command was answered."""

    @property
    def was_refused(self) -> bool:
        """Whether the rules refused the command."""
        return isinstance(self.error, CommandRefused)


class HeardEvent(NamedTuple):
    """A backend event as the studio's handler saw it."""

    match_id: str
    tick: int
    number: int
    """The number of the event's order, or 0 for the event of the last tick."""
    user_id: str


@dataclass
class Records:
    """All that the studio and its players were told, for `DataInvariants` to check."""

    orders: list[SentOrder] = field(default_factory=list)
    events: dict[str, HeardEvent] = field(default_factory=dict)
    """By key, in the order in which each was first handled to its end."""
    ended: set[str] = field(default_factory=set)
    """The matches that the durable result hook has had."""
    injections: dict[tuple[str, str], set[int]] = field(default_factory=dict)
    """By match id and key, the ticks that `inject` has returned, with 0 for MATCH_ENDED."""
    changes: dict[tuple[str, str], bool] = field(default_factory=dict)
    """By user id and key, whether a change to a wallet was ever said to be made."""
    broken: list[str] = field(default_factory=list)
    """What was wrong at the moment that a hook was called."""


def loadout_token(user_id: str) -> int:
    """A number that shows whose loadout a seat was given."""
    return crc32(user_id.encode())


class Studio:
    """Sells to players in their matches, while both gateways spend from the same wallets."""

    def __init__(self, cluster: Cluster, hooks: Hooks, random: Random) -> None:
        self.records = Records()
        self._cluster = cluster
        self._server = Facade(hooks)
        self._random = random
        self._numbers = count(1)
        self._tasks = Background()
        self._under_way: dict[asyncio.Task[None], VirtualProcess | None] = {}
        self._welcomed: set[str] = set()
        hooks.add("seat", self._give_loadout)
        hooks.add(topics.RESULT, self._on_match_ended)
        add_event_handler(hooks, tally.Ordered, self._on_ordered)
        add_event_handler(hooks, "closed", self._on_closed)

    @property
    def is_idle(self) -> bool:
        """Whether every call has its answer, but for those that died with their gateways."""
        return all(process and process.crashed for process in self._under_way.values())

    def serve(self, match: Match, user_id: str) -> None:
        """Have a player send orders until the match is closed, and deal with them meanwhile."""
        if user_id not in self._welcomed:
            self._welcomed.add(user_id)
            self._on_each_gateway(lambda: self._change(user_id, _WELCOME_COINS, "welcome"))
        self._tasks.spawn(self._shop(match, user_id))

    async def _shop(self, match: Match, user_id: str) -> None:
        await asyncio.sleep(self._random.uniform(0, _LONGEST_PAUSE_S / 2))
        while not match.closed:
            self._go_shopping(match, user_id)
            await asyncio.sleep(self._random.uniform(0, _LONGEST_PAUSE_S))

    def _go_shopping(self, match: Match, user_id: str) -> None:
        for place in range(_ORDERS_AT_ONCE):
            self._start(self._order(match, user_id, buys=place == 0))
        if self._random.random() < 0.5:
            self._on_each_gateway(lambda: self._change(user_id, -1, f"fee-{next(self._numbers)}"))
        else:
            key = f"gift-{next(self._numbers)}"
            self._on_each_gateway(lambda: self._inject(match.id, key, is_paid=False))

    async def _order(self, match: Match, user_id: str, *, buys: bool) -> None:
        sent = SentOrder(next(self._numbers), user_id, match, {match.epoch})
        self.records.orders.append(sent)
        try:
            sent.tick = await match.command(tally.Order(number=sent.number, buys=buys))
        except TickwrightError as error:
            sent.error = error
        sent.epochs.add(match.epoch)
        sent.shown_tick = match.confirmed_tick

    async def _give_loadout(self, seat: SeatAttempt) -> tally.Loadout:
        return tally.Loadout(seat=seat.index, token=loadout_token(seat.user_id))

    async def _on_ordered(self, match: LiveMatch, event: tally.Ordered, key: str) -> None:
        buyer = match.seats[event.seat].user_id
        if event.buys:
            await self._sell(match.id, buyer, key)
        self._note_handled(key, HeardEvent(match.id, match.tick, event.number, buyer))

    async def _on_closed(self, match: LiveMatch, _: dict[str, Any], key: str) -> None:
        self._note_handled(key, HeardEvent(match.id, match.tick, 0, ""))

    async def _on_match_ended(self, result: dict[str, Any]) -> None:
        self._fail_sometimes()
        self.records.ended.add(result["match_id"])

    async def _sell(self, match_id: str, buyer: str, key: str) -> None:
        """Make a purchase in the way that docs/backend-events.md describes."""
        try:
            is_paid = await self._change(buyer, -PRICE, key)
        except TickwrightError as error:
            if error.code != wire.KEY_REUSED:
                raise
            is_paid = False
        if not is_paid:
            await self._change(buyer, 0, key)
        if not await self._inject(match_id, key, is_paid=is_paid) and is_paid:
            await self._change(buyer, PRICE, f"{key}-refund")

    def _note_handled(self, key: str, event: HeardEvent) -> None:
        self._fail_sometimes()
        records = self.records
        if key not in records.events and event.match_id in records.ended:
            records.broken.append(f"the event {key} came after its match's result")
        if records.events.setdefault(key, event) != event:
            records.broken.append(f"the key {key} names two events")

    def _fail_sometimes(self) -> None:
        if self._random.random() < _FAILING_SHARE:
            raise ConnectionError("the studio's own service did not answer")

    async def _change(self, user_id: str, coins: int, key: str) -> bool:
        """Change a wallet until the outcome is known, and return whether it could pay."""
        try:
            await _until_known(
                lambda: self._server.wallet.change(user_id, {"coins": coins}, key=key)
            )
        except TickwrightError as error:
            if error.code != wire.INSUFFICIENT_FUNDS:
                raise
            self.records.changes.setdefault((user_id, key), False)
            return False
        self.records.changes[user_id, key] = True
        return True

    async def _inject(self, match_id: str, key: str, *, is_paid: bool) -> bool:
        """Inject a parcel until the outcome is known, and return whether the match applied it."""
        event = tally.Parcel(key=key, is_paid=is_paid)
        told = self.records.injections.setdefault((match_id, key), set())
        try:
            tick = await _until_known(lambda: self._server.match(match_id).inject(event, key=key))
        except TickwrightError as error:
            if error.code != wire.MATCH_ENDED:
                raise
            tick = 0
        told.add(tick)
        return bool(tick)

    def _on_each_gateway(self, call: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        for host in self._cluster.gateways:
            if host.running:
                host.process.call(self._start, call(), host.process)

    def _start(self, work: Coroutine[Any, Any, Any], process: VirtualProcess | None = None) -> None:
        task = self._tasks.spawn(work)
        self._under_way[task] = process
        task.add_done_callback(self._under_way.pop)
        task.add_done_callback(lambda _: work.close())  # Its process may die before it begins.


async def _until_known(call: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await call()
        except TickwrightError as error:
            if error.code not in _UNKNOWN:
                raise
        await asyncio.sleep(1)
