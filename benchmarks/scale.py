"""A server with a million accounts and results and 10,000 rooms, beside a hundredth of each.

Both servers run at once and are asked in turn, so each ratio is from the same moments.
"""

import argparse
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import large_database as data
import open_rooms as rooms
import sqlalchemy as sa
from harness import beside_benchmarks, percentile, postgres_server, report, server

from tickwright.clients import Client, connect
from tickwright.server.runtime import run
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.database import Database
from tickwright.store.sql_tables import accounts, lobby_records

TARGET = 2.0
ROUNDS = 25
EXPIRED_GUESTS = 10_000
PAGE = 200
PASSWORD = "correct horse battery"
ACCOUNTS_A_ROOM = 100
FLAGS = ("--workers", "1", *rooms.FLAGS)


@dataclass
class Site:
    """One running server, and what the requests need to know of it."""

    size: int
    ready: dict[str, Any]
    http: aiohttp.ClientSession
    veteran: Client
    """Logged in, with a tenth of all matches in its history."""
    token: str = ""
    deep: dict[str, str] = field(default_factory=dict)
    """By list, a cursor that is most of the way down it."""

    @property
    def old(self) -> int:
        """An account, and a match, that is among the oldest."""
        return data.number_at(self.size - 10, self.size)

    async def admin(self, kind: str, rows: int | None = None, **query: Any) -> Any:
        """A page of an admin list. The run stops unless it has `rows` rows."""
        async with self.http.get(f"{self.ready['http']}/api/admin/{kind}", params=query) as answer:
            page = await answer.json()
        if answer.status != 200 or rows not in (None, len(page[kind])):
            raise SystemExit(f"{kind} {query} did not give {rows} rows: {str(page)[:300]}")
        return page

    async def login(self, name: str = "", **given: str) -> str:
        async with connect(self.ready["tcp"]) as client:
            await client.login(name, **given)
            return client.token

    async def profile(self, **query: Any) -> None:
        if len((await self.veteran.profile(**query)).matches) != 20:
            raise SystemExit(f"the profile {query} is not a full page")


Request = Callable[[Site], Awaitable[object]]

REQUESTS: dict[str, Request] = {
    "guest login": lambda site: site.login("guest"),
    "token login": lambda site: site.login(token=site.token),
    "device login": lambda site: site.login(device_id="the device of the benchmark"),
    "password login": lambda site: site.login(username="ada", password=PASSWORD),
    "profile": lambda site: site.profile(),
    "profile, deep": lambda site: site.profile(after=site.deep["profile"]),
    "bans": lambda site: site.admin("bans", PAGE),
    "bans, search": lambda site: site.admin("bans", 1, search=data.name_of(3)),
    "accounts": lambda site: site.admin("accounts", PAGE),
    "accounts, deep": lambda site: site.admin("accounts", PAGE, after=site.deep["accounts"]),
    "accounts, search by name": lambda site: site.admin(
        "accounts", 1, search=data.name_of(site.old)
    ),
    "accounts, search for nobody": lambda site: site.admin("accounts", 0, search="nobody"),
    "results": lambda site: site.admin("results", PAGE),
    "results, deep": lambda site: site.admin("results", PAGE, after=site.deep["results"]),
    "results of a player": lambda site: site.admin(
        "results", PAGE, search=data.id_of(data.VETERAN)
    ),
    "results, search for nobody": lambda site: site.admin("results", 0, search="nobody"),
}
BY_OFFSET: dict[str, Request] = {
    "profile, deep by offset": lambda site: site.profile(offset=site.size // 12),
    "results, deep by offset": lambda site: site.admin("results", PAGE, offset=site.size * 9 // 10),
}
"""These have no target, since an offset's cost grows with the rows that it skips."""


@asynccontextmanager
async def visiting(size: int, ready: dict[str, Any]) -> AsyncIterator[Site]:
    """Make what the requests need on a server."""
    token = Path(ready["data_dir"], "admin-token").read_text().strip()  # noqa: ASYNC240
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http,
        connect(ready["tcp"]) as veteran,
    ):
        await veteran.login(device_id=data.VETERAN_DEVICE)
        site = Site(size, ready, http, veteran)
        site.token = await site.login("returning")
        async with connect(ready["tcp"]) as ada:
            await ada.register("ada", PASSWORD)
        for kind in ("accounts", "results"):
            site.deep[kind] = (await site.admin(kind, PAGE, offset=size * 9 // 10))["next"]
        site.deep["profile"] = (await veteran.profile(offset=size // 12)).matches[0].result.match_id
        yield site


def compare(store: str, what: str, small: float, large: float, *, held: bool = True) -> None:
    """Report two times in milliseconds. `held` is whether the target applies."""
    verdict = {"met": large <= TARGET * small} if held else {}
    times = {"small_ms": round(small, 2), "large_ms": round(large, 2)}
    report(store=store, what=what, **times, ratio=round(large / small, 2), **verdict)


async def timed_ms(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def measure_requests(store: str, servers: dict[int, dict[str, Any]]) -> None:
    async with AsyncExitStack() as stack:
        about_rooms = []
        for size, ready in servers.items():
            opening = rooms.open_rooms([ready["tcp"]], size // ACCOUNTS_A_ROOM)
            asking = rooms.RoomRequests.on(ready, await stack.enter_async_context(opening))
            about_rooms.append(await stack.enter_async_context(asking))
        sites = [await stack.enter_async_context(visiting(*each)) for each in servers.items()]
        times: dict[str, list[list[float]]] = {}
        for _ in range(ROUNDS):
            for what, request in (REQUESTS | BY_OFFSET).items():
                times.setdefault(what, []).append([await timed_ms(request(s)) for s in sites])
            for each in about_rooms:
                await each.time_each()
    for what, rounds in times.items():
        compare(store, what, *map(median, zip(*rounds, strict=True)), held=what in REQUESTS)
    for what in about_rooms[0].samples:
        compare(store, what, *(median(each.samples[what]) for each in about_rooms))


async def expire_guests(url: str, size: int) -> float:
    """Add guests for the server to delete. Returns how long a pass took before, with none."""
    database = await Database.open(url)
    week_ago_ms = database.now_ms() - 7 * 86_400_000
    deletion = AccountDeletion(database)
    passes = [await timed_ms(deletion.forget_guests(week_ago_ms)) for _ in range(ROUNDS)]
    await database.transact(lambda db: data.add_expired_guests(db, EXPIRED_GUESTS, size))
    # Or restoring them would be counted as the pass's cost. rooms.py times a start with rooms.
    await database.transact(lambda db: db.execute(lobby_records.delete()))
    await database.close()
    return median(passes)


async def watch_retention(url: str, ready: dict[str, Any]) -> dict[str, float]:
    """Log in again and again during the pass that a server begins when it starts."""
    database = await Database.open(url)
    left = sa.select(sa.func.count()).where(accounts.c.seen_at_ms < EXPIRED_GUESTS)

    async def count_left() -> int:
        return await database.read(lambda db: db.scalar(left))

    async def log_in() -> None:
        async with connect(ready["tcp"]) as client:
            await client.login("guest")

    at_first, began, logins_ms = await count_left(), time.perf_counter(), []
    if not at_first:
        raise SystemExit("the pass was over before it could be measured")
    while not logins_ms or await count_left():
        logins_ms += [await timed_ms(log_in()) for _ in range(10)]
    pass_ms = (time.perf_counter() - began) * 1000
    await database.close()
    return {
        "retention, for 1,000 guests": pass_ms / at_first * 1000,
        "guest login during retention": median(logins_ms),
        "the same, p99": percentile(logins_ms, 0.99),
    }


def measure(store: str, urls: dict[int, str]) -> None:
    with ExitStack() as stack:
        servers = {
            size: stack.enter_context(server(*FLAGS, "--database", url, env=beside_benchmarks()))
            for size, url in urls.items()
        }
        migrating_ms = [each["ready_s"] * 1000 for each in servers.values()]
        compare(store, "the first start, which migrates", *migrating_ms, held=False)
        run(measure_requests(store, servers))
    figures = []
    for size, url in urls.items():
        idle_ms = run(expire_guests(url, size))
        with server(*FLAGS, "--database", url, env=beside_benchmarks()) as ready:
            during = run(watch_retention(url, ready))
        starting = {"start-up": ready["ready_s"] * 1000, "retention, with none to delete": idle_ms}
        figures.append(starting | during)
    for what in figures[0]:
        compare(store, what, *(each[what] for each in figures))


@contextmanager
def empty_databases(store: str, sizes: list[int]) -> Iterator[dict[int, str]]:
    """A URL for each size."""
    if store == "sqlite":
        with TemporaryDirectory() as folder:
            yield {size: f"sqlite:///{folder}/{size}.db" for size in sizes}
    else:
        with postgres_server(*(f"size_{size}" for size in sizes)) as urls:
            yield dict(zip(sizes, urls, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="the large one, from 500,000")
    parser.add_argument("--store", action="append", choices=["sqlite", "postgres"])
    asked = parser.parse_args()
    with ExitStack() as stores:
        databases = {
            store: stores.enter_context(empty_databases(store, [asked.size // 100, asked.size]))
            for store in asked.store or ["sqlite", "postgres"]
        }
        with ThreadPoolExecutor(len(databases)) as threads:
            to_fill = [(url, size) for urls in databases.values() for size, url in urls.items()]
            for url, _ in to_fill:
                data.create(url)
            list(threads.map(data.fill, *zip(*to_fill, strict=True)))
        for store, urls in databases.items():
            measure(store, urls)
