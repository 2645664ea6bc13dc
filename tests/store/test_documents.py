"""Documents behave alike on SQLite and on PostgreSQL."""

import asyncio
import json

import pytest

from tests.support.play import refused
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.documents import GLOBAL, DocumentLimits
from tickwright.store.accounts import Accounts
from tickwright.store.database import Database
from tickwright.store.documents import Documents, Write, readable
from tickwright.store.key_rules import KeyRule, KeyRules


@pytest.fixture(params=["sqlite", "postgres"])
async def database(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    where = tmp_path / "db" if is_sqlite else request.getfixturevalue("postgres").fresh()
    opened = await Database.open(where)
    yield opened
    await opened.close()


def writer(documents, owner, **options):
    return lambda *writes: documents.write(owner, documents.check_all(writes), **options)


async def test_values_versions_and_pages(database):
    documents = Documents(database, DocumentLimits())
    ada = (await Accounts(database).create("ada")).id
    write = writer(documents, ada)
    awkward = {"\0": ["a\0b", "🎮\u2028", 2**53 - 1, 1 - 2**53, 0.1, 5e-324, True, None, {}]}
    await write(Write("odd", awkward))
    assert json.loads((await documents.get(ada, "odd")).value) == awkward
    endless = []
    endless.append(endless)
    for value in (float("nan"), 2**53, 10**5000, "\ud800", {1: 2}, b"", endless):
        with refused(wire.INVALID_ARGUMENT, "value"):
            await write(Write("odd", value))

    versions = []
    for _ in range(2):
        (made,) = await write(Write("k", 0, version=0))
        (changed,) = await write(Write("k", 1, version=made.version))
        for stale in (0, *versions, made.version):
            with refused(wire.CONFLICT, f"version: k is at version {changed.version}"):
                await write(Write("odd", delete=True), Write("k", 2, version=stale))
        await write(Write("k", delete=True, version=changed.version))
        versions += [made.version, changed.version]
    assert versions == [1, 2, 3, 4]
    assert await documents.get(ada, "odd"), "a refused transaction changes nothing"
    for nobody in ("0" * 16, "\0", "\ud800", "x" * 99):
        assert await documents.get(nobody, "k") is None
        with refused(wire.NOT_FOUND):
            await writer(documents, nobody)(Write("k", 1))

    keys = ["a-b", "a/B", "a/a", "a/b", "a_b", "ab"]
    await write(*(Write(each, "x" * 30_000) for each in reversed(keys)))
    first = await documents.page(ada, "a", "", 100)
    second = await documents.page(ada, "a", first.next, 100)
    assert [[d.key for d in each.documents] for each in (first, second)] == [keys[:5], keys[5:]]
    assert second.next == ""
    rules = KeyRules([KeyRule("a/*", "owner"), KeyRule("a/a"), KeyRule("a_*", "anyone")])
    for is_owner, shown in ((True, ["a/B", "a/b", "a_b"]), (False, ["a_b"])):
        page = await documents.page(ada, "", "", len(shown), readable(rules, is_owner=is_owner))
        assert ([each.key for each in page.documents], page.next) == (shown, "")


async def test_quotas_and_conditions_hold_under_concurrent_writes(database):
    documents = Documents(database, DocumentLimits(max_documents=3, max_storage_bytes=100))
    ada = (await Accounts(database).create("ada")).id

    async def outcomes(attempts):
        done = await asyncio.gather(*attempts, return_exceptions=True)
        return sorted(
            it.code_name if isinstance(it, TickwrightError) else type(it).__name__ for it in done
        )

    for owner in (ada, GLOBAL):
        write = writer(documents, owner)
        once = await outcomes(write(Write("once", n, version=0)) for n in range(6))
        assert once == ["CONFLICT"] * 5 + ["list"]
        many = await outcomes(write(Write(f"k{n}", n)) for n in range(6))
        assert many == ["QUOTA_EXCEEDED"] * 4 + ["list"] * 2
    as_player = writer(documents, ada, by_player=True)
    await as_player(Write("mine", "x" * 94))
    with refused(wire.QUOTA_EXCEEDED, "value: that would make 101 bytes"):
        await as_player(Write("mine", "x" * 95))
    lowered = Documents(database, DocumentLimits(max_storage_bytes=10))
    await writer(lowered, ada, by_player=True)(Write("mine", "x" * 50))
    await as_player(Write("mine", delete=True), Write("ours", "x" * 94))
