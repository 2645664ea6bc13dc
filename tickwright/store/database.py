"""SQLite or PostgreSQL, through SQLAlchemy Core. Queries run on threads, off the event loop."""

import asyncio
import glob
import math
import re
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
import structlog
from sqlalchemy.dialects import postgresql, sqlite

from tickwright.cluster.background import Background
from tickwright.cluster.errors import (
    Condition,
    OutageError,
    QueueFullError,
    SlowQueryError,
    StoreError,
)
from tickwright.cluster.health import StoreHealth
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.store.engines import TIMEOUT_S, ConnectionLostError, explain, make_engines
from tickwright.store.schema import Migration
from tickwright.store.sql_tables import shared_keys
from tickwright.store.workloads import (
    POSTGRES_THREADS,
    SQLITE_THREADS,
    FairLock,
    Transaction,
    Work,
    Workload,
    name_of,
)
from tickwright.throttling import repeat_with_rests

log = structlog.get_logger()

T = TypeVar("T")

MAX_WAITING = 4096
"""The most transactions of one workload that may be waiting."""
GIVE_UP_S = 30.0
"""How long a transaction waits while none of its workload succeeds. The lobby's never give up."""
_LONGEST_LIMIT_S = 320.0
_WARN_OF_QUEUE_EVERY_S = 10.0


class Database:
    """Runs transactions, and knows whether the database takes them.

    A transaction that is slow, or finds its queue full, fails alone. The database is unavailable
    only if it cannot be reached or answers nothing. Every call then fails at once, until a probe
    can write again. While it is only read-only or full, queries are still tried.
    """

    def __init__(self, where: str | Path, clock: Callable[[], float] = time.time) -> None:
        """`where` is a postgresql:// or sqlite:// URL, or the path of an SQLite file."""
        self._engine, self._reader, self.place = make_engines(where)
        self.health = StoreHealth("database", self._try_a_write)
        self.is_postgres = self._engine.dialect.name == "postgresql"
        self._clock = clock
        threads = POSTGRES_THREADS if self.is_postgres else SQLITE_THREADS
        self._threads = {
            workload: ThreadPoolExecutor(count, f"database-{workload}")
            for workload, count in threads.items()
        }
        self._writer_lock = nullcontext() if self.is_postgres else FairLock()
        self._tasks = Background()
        self._checks: set[Callable[[], Any]] = set()
        """The checks of the database's health that are under way."""
        self._answers = 0
        """A counter that changes whenever the database answers a statement."""
        self._longer_limits_s: dict[str, float] = {}
        """By name, the longer time limits of the lobby's transactions that have overrun."""
        self._waiting: Counter[Workload] = Counter()
        self._succeeded: Counter[Workload] = Counter()
        self._slow: Counter[Workload] = Counter()
        self._refused: Counter[Workload] = Counter()
        self._warned_of_queue_at = -math.inf
        for engine in filter(None, (self._engine, self._reader)):
            sa.event.listen(engine, "after_cursor_execute", self._note_answer)

    @classmethod
    async def open(cls, where: str | Path, clock: Callable[[], float] = time.time) -> "Database":
        """Create the database's tables, or bring them up to this release's schema."""
        database = cls(where, clock)
        migration = Migration(database._engine, database.place)
        try:
            await database._on_thread(migration.run)
            if not database.is_postgres:
                # This changes the file, so it waits until the schema is known to be usable.
                await database._on_thread(database._write_ahead)
        except (StoreError, asyncio.CancelledError):
            await asyncio.to_thread(migration.interrupt)
            await database.close()
            raise
        return database

    @property
    def failure(self) -> str:
        """Why the database is taking no writes, or None while it takes them."""
        return str(self.health.failure or "")

    def now_ms(self) -> int:
        """The time, as rows store it."""
        return int(self._clock() * 1000)

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that can take an ON CONFLICT clause."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    def contains(self, word: str, texts: Iterable[Any]) -> sa.ColumnElement[bool]:
        """Whether any of these SQL expressions has the word in it, ignoring case.

        The pattern spells out each letter's cases, since SQLite folds only ASCII, and so does
        PostgreSQL in the C locale.
        """
        escape = re.escape if self.is_postgres else glob.escape
        pattern = ""
        for letter in word:
            forms = (letter, letter.lower(), letter.upper())
            cases = sorted({each for each in forms if len(each) == 1})
            pattern += f"[{''.join(cases)}]" if len(cases) > 1 else escape(letter)
        operator, pattern = ("~", pattern) if self.is_postgres else ("GLOB", f"*{pattern}*")
        return sa.or_(*(text.bool_op(operator)(pattern) for text in texts))

    def utc_text(self, moment: Any) -> Any:
        """A timestamp column as text, such as 2026-01-31 23:59:59."""
        if self.is_postgres:
            in_utc = sa.func.timezone("UTC", moment)
            return sa.func.to_char(in_utc, "YYYY-MM-DD HH24:MI:SS", type_=sa.Text)
        return sa.func.substr(moment, 1, 19, type_=sa.Text)

    def utc_text_of_ms(self, ms: Any) -> Any:
        """A column of milliseconds since 1970 as text, in the form of `utc_text`."""
        if self.is_postgres:
            return self.utc_text(sa.func.to_timestamp(ms // 1000))
        return sa.func.datetime(ms // 1000, "unixepoch", type_=sa.Text)

    async def transact(self, work: Work[T], workload: Workload = Workload.LOBBY) -> T:
        """Run `work` in one transaction.

        Raises StoreError. The work may have committed even so, and must bear repeating.
        """
        return await self._submit(work, workload, writes=True)

    async def read(self, work: Work[T], workload: Workload = Workload.LOBBY) -> T:
        """Run `work`, which writes nothing, on the data as of one moment. Raises StoreError.

        On SQLite it runs beside the writer.
        """
        return await self._submit(work, workload, writes=False)

    async def in_batches(self, batch: Work[bool]) -> None:
        """Repeat a small piece of background work, until it returns that none is left.

        It rests three times as long as it works, which leaves the database to the others.
        """
        await repeat_with_rests(lambda: self.transact(batch, Workload.BACKGROUND), rest_ratio=3)

    async def answers(self) -> bool:
        """Whether the database answers a query now, and is not known to refuse writes."""
        try:
            await self.read(_ping, Workload.HEALTH)
        except StoreError:
            return False
        return not self.failure

    def metrics(self) -> Metrics:
        """How much of each workload is waiting, and how much has failed alone."""
        counters = {
            "database_waiting": self._waiting,
            "database_slow_queries_total": self._slow,
            "database_queue_refusals_total": self._refused,
        }
        return {
            labelled(name, workload): counts[workload]
            for name, counts in counters.items()
            for workload in Workload
        }

    async def share(self, name: str, offered: str) -> str:
        """Offer a value, and return the one that the first gateway offered, so a cluster agrees."""

        def work(db: sa.Connection) -> str:
            adding = self.insert(shared_keys).values(name=name, value=offered)
            db.execute(adding.on_conflict_do_nothing())
            return str(db.scalar(sa.select(shared_keys.c.value).where(shared_keys.c.name == name)))

        return await self.transact(work)

    async def close(self) -> None:
        """Disconnect, without waiting for a database that does not answer."""
        await self._tasks.close()
        await self.health.close()
        if not self._is_unavailable():
            await self._on_thread(self._disconnect)
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)

    def _is_unavailable(self) -> bool:
        failure = self.health.failure
        return failure is not None and failure.condition is Condition.UNAVAILABLE

    async def _submit(self, work: Work[T], workload: Workload, *, writes: bool) -> T:
        if self._is_unavailable():
            raise OutageError(self.failure)
        loop = asyncio.get_running_loop()
        name = name_of(work)
        began = loop.time()
        self._require_room(workload, began)
        limit_s = self._longer_limits_s.get(name, TIMEOUT_S)
        self._waiting[workload] += 1
        try:
            outcome = await self._watch(Transaction(work, workload, writes, limit_s))
        except OutageError as error:
            self.health.fail(error)
            raise
        except SlowQueryError as error:
            self._slow[workload] += 1
            log.warning("a query was too slow", query=name, workload=workload, error=str(error))
            if workload is Workload.LOBBY:
                # The lobby will try this work again, and needs it to finish, so its limit grows.
                self._longer_limits_s[name] = min(2 * limit_s, _LONGEST_LIMIT_S)
            if writes:
                self._check(self._try_a_write)
            raise
        except ConnectionLostError:
            self._check(self._try_a_read)
            raise
        finally:
            self._waiting[workload] -= 1
        self._succeeded[workload] += 1
        if loop.time() - began < TIMEOUT_S:
            self._longer_limits_s.pop(name, None)
        return outcome

    def _require_room(self, workload: Workload, now: float) -> None:
        if self._waiting[workload] < MAX_WAITING:
            return
        self._refused[workload] += 1
        if now - self._warned_of_queue_at >= _WARN_OF_QUEUE_EVERY_S:
            self._warned_of_queue_at = now
            log.warning("a queue for the database is full", workload=workload, limit=MAX_WAITING)
        raise QueueFullError(f"{MAX_WAITING} transactions wait for the database {self.place}")

    async def _watch(self, transaction: Transaction[T]) -> T:
        """Run a transaction, and wait for as long as the database shows signs of life.

        Silence may only mean a slow statement, so another connection is asked before it counts.
        A queue that moves is waited in, however long, or each turn would come just too late.
        """
        running = asyncio.ensure_future(self._run(transaction))
        workload = transaction.workload
        stalled_s = 0.0
        was_silent = False
        try:
            while True:
                answers = self._answers
                succeeded = self._succeeded[workload]
                await asyncio.wait([running], timeout=TIMEOUT_S)
                if running.done():
                    return running.result()
                is_silent = answers == self._answers
                if (is_silent and was_silent) or self._is_unavailable():
                    raise OutageError(f"the database {self.place} does not answer")
                if is_silent:
                    self._check(self._try_a_read)
                was_silent = is_silent
                stalled_s = stalled_s + TIMEOUT_S if succeeded == self._succeeded[workload] else 0
                if stalled_s >= GIVE_UP_S and workload is not Workload.LOBBY:
                    raise SlowQueryError(
                        f"a query of the database {self.place} was not done in {GIVE_UP_S:g} s"
                    )
        finally:
            if not running.done():
                running.cancel()
            elif not running.cancelled() and _is_answer(running.exception()):
                self._note_answer()

    def _note_answer(self, *_: object) -> None:
        self._answers += 1

    def _check(self, attempt: Callable[[], Any]) -> None:
        """Find out in the background whether the database is at fault, once for all who ask."""

        async def check() -> None:
            with suppress(StoreError):
                try:
                    await attempt()
                except OutageError as error:
                    self.health.fail(error)
                    if _is_answer(error):
                        self._note_answer()
                else:
                    self._note_answer()

        if attempt not in self._checks:
            self._checks.add(attempt)
            self._tasks.spawn(check()).add_done_callback(lambda _: self._checks.remove(attempt))

    async def _try_a_read(self) -> None:
        await self._run(Transaction(_ping, Workload.HEALTH, writes=False))

    async def _try_a_write(self) -> None:
        """Write one small row.

        If even that is slow, the fault is an outage and not a slow query.
        """
        try:
            async with asyncio.timeout(GIVE_UP_S):
                await self._run(Transaction(self._probe, Workload.HEALTH, writes=True))
        except TimeoutError:
            if self._is_unavailable():
                raise OutageError(self.failure) from None
            why = f"the database {self.place} has not written one row in {GIVE_UP_S:g} s"
            raise OutageError(why, Condition.SLOW) from None
        except SlowQueryError as error:
            raise OutageError(str(error), Condition.SLOW) from None

    async def _run(self, transaction: Transaction[T]) -> T:
        reader = None if transaction.writes else self._reader
        options: dict[str, Any] = {
            "limit_s": transaction.limit_s,
            "only_reads": not transaction.writes,
        }

        def run() -> T:
            with (
                nullcontext() if reader else self._writer_lock,
                (reader or self._engine).connect() as db,
                db.execution_options(**options).begin(),
            ):
                return transaction(db)

        return await self._on_thread(run, transaction.workload)

    async def _on_thread(self, run: Callable[[], T], workload: Workload = Workload.LOBBY) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads[workload], run)
        except sa.exc.DBAPIError as error:
            refusal = explain(error, self.place)
            if not isinstance(refusal, OutageError | SlowQueryError):
                log.warning("the database refused a query", error=str(refusal))
            raise refusal from None

    def _probe(self, db: sa.Connection) -> None:
        """Write a row with a new value, since SQLite skips a write that changes nothing."""
        row = {"name": "probe", "value": secrets.token_hex(4)}
        adding = self.insert(shared_keys).values(row)
        db.execute(adding.on_conflict_do_update(index_elements=["name"], set_=row))

    def _disconnect(self) -> None:
        if self._reader:
            self._reader.dispose()
        with self._writer_lock:
            self._engine.dispose()

    def _write_ahead(self) -> None:
        with self._engine.connect() as db:
            db.connection.cursor().execute("PRAGMA journal_mode = WAL")


def _ping(db: sa.Connection) -> None:
    db.execute(sa.select(1))


def _is_answer(error: BaseException | None) -> bool:
    """Whether a transaction that ended in this way shows that the database can be reached."""
    if isinstance(error, OutageError):
        return error.condition is not Condition.UNAVAILABLE
    return not isinstance(error, ConnectionLostError)
