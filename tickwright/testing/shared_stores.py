"""A cluster's shared stores as the simulation has them: in memory, and behind links that fail."""

import asyncio
import copy
import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

import sqlalchemy as sa

from tickwright.cluster.background import Background
from tickwright.cluster.directory import EVERYONE, Listener
from tickwright.cluster.errors import Condition, OutageError, StoreError
from tickwright.cluster.health import StoreHealth
from tickwright.store.database import Database
from tickwright.store.engines import explain
from tickwright.store.journal_store import Append, AppendOutcome, Layout
from tickwright.store.journal_tail import Mark
from tickwright.store.workloads import Work
from tickwright.testing.process import CURRENT_PROCESS
from tickwright.timeouts import AwakeTimeout

T = TypeVar("T")

_TIMEOUT_S = 2.0
_WATCH_EVERY_S = 0.25


class StoreLink:
    """One process's path to one store. A request, or only its answer, may be lost."""

    def __init__(self, random: Random | None = None) -> None:
        self.reachable: Callable[[], bool] = lambda: True
        self.added_delay_s: Callable[[], float] = lambda: 0
        """The link's extra delay, in each direction."""
        self._random = random or Random(0)
        self._loop = asyncio.get_running_loop()
        self._in_order: deque[Callable[[], object]] = deque()
        self._free_at = 0.0

    def carry(self, arrive: Callable[[], object]) -> None:
        """Call back after the link's delay, and after all that was carried before."""
        delay_s = self._random.uniform(0.0002, 0.003) + self.added_delay_s()
        self._free_at = max(self._free_at, self._loop.time() + delay_s)
        self._in_order.append(arrive)
        Context().run(self._loop.call_at, self._free_at, lambda: self._in_order.popleft()())

    async def ask(self, work: Callable[[], T]) -> T:
        """Do `work` at the store's end, and bring back what it returns or raises."""
        answer: asyncio.Future[Any] = self._loop.create_future()

        def there() -> None:
            if self.reachable():
                try:
                    outcome: Any = work()
                except Exception as error:
                    outcome = error
                self.carry(lambda: back(outcome))

        def back(outcome: Any) -> None:
            if self.reachable() and not answer.done():
                answer.set_result(outcome)

        self.carry(there)
        try:
            async with AwakeTimeout(_TIMEOUT_S):
                outcome = await answer
        except TimeoutError:
            raise OutageError("the store does not answer") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome  # type: ignore[no-any-return]


class DistantDatabase(Database):
    """The real queries, on a database that every gateway shares."""

    def __init__(self, shared: Database, link: StoreLink) -> None:
        super().__init__("sqlite://", shared._clock)
        self.refuses_writes: Callable[[], bool] = lambda: False
        self.refused_at = -math.inf
        """When this gateway last heard that a write was refused."""
        self._engine = shared._engine
        self._link = link

    async def close(self) -> None:
        """Stop probing, and leave the shared engine open."""
        await self.health.close()

    async def _run(self, work: Work[T]) -> T:
        def run() -> T:
            try:
                with self._engine.begin() as db:
                    if not self.refuses_writes():
                        return work(db)
                    db.exec_driver_sql("PRAGMA query_only = ON")
                    try:
                        return work(db)
                    finally:
                        db.exec_driver_sql("PRAGMA query_only = OFF")
            except sa.exc.DBAPIError as error:
                raise explain(error, self.place) from None

        try:
            return await self._link.ask(run)
        except OutageError as error:
            if error.condition is Condition.READ_ONLY:
                self.refused_at = self._clock()
            raise


@dataclass
class Keys:
    """All that a replica copies from its primary."""

    lease: tuple[str, float] = ("", 0.0)
    """The holder of the lobby's lease, and when the lease lapses."""
    epochs: dict[str, int] = field(default_factory=dict)
    journals: dict[str, bytes] = field(default_factory=dict)
    """By match id, a journal's header and its bytes from the base on."""
    marks: dict[str, Layout] = field(default_factory=dict)
    """The rest of each journal's layout. The owner and size in these are not kept up."""
    waiting: dict[str, None] = field(default_factory=dict)


class MemoryServer:
    """A model of Redis. The contract tests run on this too, to keep the two alike."""

    def __init__(self) -> None:
        self.subscribers: dict[str, MemoryDirectory] = {}
        self.keys = Keys()
        self.is_read_only = False
        self.max_bytes = math.inf
        """As `maxmemory`, counting only journals."""
        self.max_journal_bytes = math.inf
        self.on_stored: Callable[[Append], None] = lambda append: None
        self.on_replaced: Callable[[], None] = lambda: None

    @property
    def used_bytes(self) -> int:
        """The size of all the journals."""
        return sum(map(len, self.keys.journals.values()))

    @property
    def is_full(self) -> bool:
        """Whether the server refuses appends for want of memory."""
        return self.max_bytes < math.inf and self.used_bytes >= self.max_bytes

    def replica(self) -> Keys:
        """Return a copy of the keys that the server holds now."""
        return copy.deepcopy(self.keys)

    def fail_over(self, keys: Keys) -> None:
        """Become a server that has these keys, and no connections."""
        self.subscribers = {}
        self.keys = keys
        self.on_replaced()

    def append(self, each: Append) -> AppendOutcome:
        """Try one append, by the rules of `JournalStore.append`."""
        layout = self.layout(each.match_id)
        journal = self.keys.journals.get(each.match_id, b"")
        is_new = layout.owner < each.epoch
        place = 0 if each.new_base else each.offset - _freed(layout)
        end = place + len(each.records)
        if layout.owner > each.epoch:
            return AppendOutcome.FENCED
        is_held = layout.base.offset <= each.offset <= layout.size
        has_lost_fence = is_new and each.offset > 0
        if not each.new_base and (has_lost_fence or not is_held):
            return AppendOutcome.BEHIND
        if self.is_full:
            return AppendOutcome.FULL
        if each.records and end > self.max_journal_bytes:
            return AppendOutcome.TOO_LONG
        beyond = b"" if each.truncates or is_new else journal[end:]
        self.keys.journals[each.match_id] = journal[:place] + each.records + beyond
        self.keys.epochs[each.match_id] = each.epoch
        if opening := each.opening:
            layout = layout._replace(
                author=each.epoch, header_size=opening.header_size, open=opening.mark
            )
            if each.new_base:
                layout = layout._replace(base=each.new_base, carried=each.new_base)
            elif (each.truncates or is_new) and layout.carried.offset > each.offset:
                layout = layout._replace(carried=layout.base)
            if layout.open.offset - layout.carried.offset >= max(opening.carry_bytes, 1):
                self.keys.waiting[each.match_id] = None
        self.keys.marks[each.match_id] = layout
        self.on_stored(each)
        return AppendOutcome.STORED

    def layout(self, match_id: str) -> Layout:
        """Return the layout of a journal."""
        owner = self.keys.epochs.get(match_id, 0)
        held = self.keys.journals.get(match_id, b"")
        layout = self.keys.marks.get(match_id, Layout(0, 0)) if held else Layout(0, 0)
        return layout._replace(owner=owner, size=len(held) + _freed(layout))

    def take(self, match_id: str, epoch: int) -> Layout | None:
        """Shut out earlier epochs, as `JournalStore.take` does."""
        if self.keys.epochs.get(match_id, 0) > epoch:
            return None
        self.keys.epochs[match_id] = epoch
        return self.layout(match_id)

    def read(self, match_id: str, layout: Layout, start: int, end: int) -> bytes | None:
        """Read part of a journal, as `JournalStore.read` does."""
        freed = _freed(layout) if start >= layout.base.offset else 0
        data = self.keys.journals.get(match_id, b"")[start - freed : end - freed]
        return data if self._is_unchanged(match_id, layout) and len(data) == end - start else None

    def waiting(self, limit: int) -> dict[str, Layout]:
        """List journals with segments to carry, as `JournalStore.waiting` does."""
        found = {}
        for match_id in list(self.keys.waiting)[:limit]:
            del self.keys.waiting[match_id]
            layout = self.layout(match_id)
            if layout.carried.offset < layout.open.offset:
                self.keys.waiting[match_id] = None
                found[match_id] = layout
        return found

    def note_carried(self, match_id: str, layout: Layout, carried: Mark) -> bool:
        """Record what the archive has, as `JournalStore.note_carried` does."""
        now = self.layout(match_id)
        frees = layout.frees_at(carried)
        if not self._is_unchanged(match_id, layout) or now.carried.offset != layout.carried.offset:
            return False
        if carried.offset > (now.open.offset if frees else now.size):
            return False
        if frees:
            held = self.keys.journals[match_id]
            kept = held[: now.header_size] + held[carried.offset - _freed(now) :]
            self.keys.journals[match_id] = kept
            now = now._replace(base=carried)
        self.keys.marks[match_id] = now._replace(carried=carried)
        return True

    def free(self, match_id: str, epoch: int) -> None:
        """Delete a journal unless a later epoch has it, as `JournalStore.free` does."""
        if self.keys.epochs.get(match_id, 0) <= epoch:
            self.erase(match_id)

    def erase(self, match_id: str) -> None:
        """Delete a journal's bytes, as `JournalStore.erase` does."""
        self.keys.journals.pop(match_id, None)
        self.keys.marks.pop(match_id, None)

    def _is_unchanged(self, match_id: str, layout: Layout) -> bool:
        now = self.layout(match_id)
        is_same_owner = (now.owner, now.author) == (layout.owner, layout.author)
        return is_same_owner and now.base.offset == layout.base.offset


def _freed(layout: Layout) -> int:
    """The number of bytes between a journal's header and its base."""
    return layout.base.offset - layout.header_size if layout.base.offset else 0


class MemoryDirectory:
    """One process's `Directory` and `JournalStore`, on a `MemoryServer`."""

    _listener: Listener

    def __init__(self, server: MemoryServer, link: StoreLink | None = None) -> None:
        self.health = StoreHealth("directory")
        self._server = server
        self._link = link or StoreLink()
        self._loop = asyncio.get_running_loop()
        self._process = CURRENT_PROCESS.get()
        self._tasks = Background()

    async def open(self, listener: Listener) -> None:
        """Subscribe, and keep the link up. Raises StoreError if the first try fails."""
        self._listener = listener
        await self._subscribe()
        self._tasks.spawn(self._stay_linked())

    def send(self, to: str, data: bytes) -> None:
        """Publish a message after the link's delay. It is lost if the link is down by then."""

        def publish() -> None:
            if self._connected():
                for name, each in list(self._server.subscribers.items()):
                    if to in (name, EVERYONE):
                        each._deliver(data)

        self._link.carry(publish)

    async def hold(self, seconds: float) -> bool:
        """Take or renew the lobby's lease. False if another has it, or the store fails."""

        def work() -> bool:
            holder, until = self._server.keys.lease
            if free := holder == self._listener.id or until <= self._loop.time():
                self._server.keys.lease = (self._listener.id, self._loop.time() + seconds)
            return free

        with suppress(StoreError):
            return await self._write(work)
        return False

    async def release(self) -> None:
        """Give up the lease, if this process has it and the store answers."""

        def work() -> None:
            if self._server.keys.lease[0] == self._listener.id:
                self._server.keys.lease = ("", 0.0)

        with suppress(StoreError):
            await self._write(work)

    async def close(self) -> None:
        """Unsubscribe, behind any messages that are on their way."""
        await self._tasks.close()
        await self.health.close()
        self._link.carry(lambda: self._server.subscribers.pop(self._listener.id, None))

    async def append(self, batch: Sequence[Append]) -> list[AppendOutcome]:
        """Try a batch of appends, over the link."""
        return await self._write(lambda: [self._server.append(each) for each in batch])

    def explain(self, match_id: str, refusal: AppendOutcome) -> OutageError:
        """Make the error for an append that was FULL or TOO_LONG."""
        if refusal is AppendOutcome.FULL:
            return self._report_full()
        message = f"the journal of match {match_id} is too long"
        return OutageError(message, Condition.JOURNAL_TOO_LONG)

    async def take(self, match_id: str, epoch: int) -> Layout | None:
        """Shut out a journal's earlier epochs, over the link."""
        return await self._write(lambda: self._server.take(match_id, epoch))

    async def read(self, match_id: str, layout: Layout, start: int, end: int) -> bytes | None:
        """Read part of a journal, over the link. A read-only server still answers."""
        return await self._link.ask(lambda: self._server.read(match_id, layout, start, end))

    async def waiting(self, limit: int) -> dict[str, Layout]:
        """List the journals that have segments to carry, over the link."""
        return await self._write(lambda: self._server.waiting(limit))

    async def note_carried(self, match_id: str, layout: Layout, carried: Mark) -> bool:
        """Record what the archive has of a journal, over the link."""
        return await self._write(lambda: self._server.note_carried(match_id, layout, carried))

    async def free(self, match_id: str, epoch: int) -> None:
        """Delete a journal unless a later epoch has it, over the link."""
        await self._write(lambda: self._server.free(match_id, epoch))

    async def erase(self, match_id: str) -> None:
        """Delete a sealed journal's bytes, over the link."""
        await self._write(lambda: self._server.erase(match_id))

    async def _write(self, work: Callable[[], T]) -> T:
        def unless_read_only() -> T:
            if self._server.is_read_only:
                raise OutageError("the store is a replica", Condition.READ_ONLY)
            return work()

        try:
            return await self._link.ask(unless_read_only)
        except OutageError as error:
            self.health.fail(error)
            raise

    def _report_full(self) -> OutageError:
        outage = OutageError("the store is full", Condition.FULL)
        self.health.fail(outage)
        return outage

    def _connected(self) -> bool:
        """Whether the link is up. As with TCP, a lost message takes the connection with it."""
        if not self._link.reachable():
            self._server.subscribers.pop(self._listener.id, None)
        return self._listener.id in self._server.subscribers

    def _deliver(self, data: bytes) -> None:
        def arrive() -> None:
            if self._connected() and self._process:
                self._process.call(self._loop.call_soon, self._listener.on_data, data)
            elif self._connected():
                self._listener.on_data(data)

        self._link.carry(arrive)

    async def _subscribe(self) -> None:
        await self._write(lambda: self._server.subscribers.update({self._listener.id: self}))
        self.health.succeed()
        self._listener.on_link(True)

    async def _stay_linked(self) -> None:
        """Probe the server, and link again after a loss, as `RedisDirectory` does."""
        while True:
            await asyncio.sleep(_WATCH_EVERY_S)
            if self._connected() and not self._server.is_read_only:
                if self._server.is_full:
                    self._report_full()
                else:
                    self.health.succeed()
                continue
            if not self._server.is_read_only:
                self.health.fail(OutageError("the store has hung up"))
            self._server.subscribers.pop(self._listener.id, None)
            self._listener.on_link(False)
            await self._link_again()

    async def _link_again(self) -> None:
        while True:
            with suppress(StoreError):
                return await self._subscribe()
            await asyncio.sleep(_WATCH_EVERY_S)
