"""One suite, on SQLite and on PostgreSQL."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tests.support.play import refused
from tickwright.cluster.errors import DeposedError, StoreError
from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import Saved, SavedMatch, SavedRoom
from tickwright.store import paging
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.account_lists import AccountLists
from tickwright.store.accounts import FOR_EVER_MS, Accounts, Credential
from tickwright.store.database import Database
from tickwright.store.folder import DataFolder
from tickwright.store.lobby_records import LobbyRecords
from tickwright.store.outbox import Destination, Outbox
from tickwright.store.paging import PageRequest
from tickwright.store.result_lists import ResultLists
from tickwright.store.results import Results, Verdict
from tickwright.store.search import search_words
from tickwright.store.sql_tables import metadata

NAME = "'); DROP TABLE results;--"


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    return (
        tmp_path / "db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").fresh()
    )


@pytest.fixture
async def database(where):
    opened = await Database.open(where)
    yield opened
    await opened.close()


def start(match_id="m", rated=True):
    members = [wire.Member(user_id=user, seat=seat) for seat, user in enumerate("ab")]
    settings = wire.RoomSettings(game="g")
    return SavedMatch(match_id=match_id, settings=settings, members=members, rated=rated)


def result(epoch, match_id="m", second="b"):
    seats = [
        wire.SeatResult(user_id="a", name=NAME, score=1 << 40, won=second == "b"),
        wire.SeatResult(user_id=second, seat=1, team=1, won=second != "b"),
    ]
    return wire.MatchResult(match_id=match_id, epoch=epoch, ticks=9, seats=seats)


async def test_only_the_highest_epoch_commits_and_it_all_applies_once(database):
    outbox = Outbox(database, lambda _: [Destination.WEBHOOK])
    store = Results(database, outbox)
    assert sorted(await asyncio.gather(*(store.claim(0, start(), w) for w in "xyz"))) == [1, 2, 3]
    assert await store.commit(result(2)) is Verdict.STALE
    assert await store.get("m") is None
    assert [each.epoch for each in await store.live()] == [3]
    rival = Results(database, outbox)
    verdicts = await asyncio.gather(*(each.commit(result(3)) for each in (store, rival) * 2))
    assert (verdicts.count(Verdict.STORED), verdicts.count(Verdict.REPEATED)) == (1, 3)
    assert (await store.get("m"), await store.claim(0, start(), "x")) == (result(3), None)
    (winner,), (loser,) = await store.ratings("a"), await store.ratings("b")
    assert (winner.matches, winner.rating > 1000 > loser.rating) == (1, True)
    ((letter,),) = (await outbox.due(Destination.WEBHOOK, 9, 9)).turns
    assert json.loads(letter.body)["seats"][0]["name"] == NAME
    await store.retire("m")
    await store.cancel("m")
    assert (await store.live(), [m.result for m in await store.history("b", 0, 9)]) == (
        [],
        [result(3)],
    )


async def test_leaving_is_a_loss_and_a_friendly_match_is_not_rated(database):
    store = Results(database)
    for match_id, rated in (("friendly", False), ("ranked", True)):
        await store.claim(0, start(match_id, rated), "w")
        await store.commit(result(1, match_id, second="newcomer"))
    (leaver,) = await store.ratings("b")
    assert (leaver.matches, leaver.rating < 1000, await store.ratings("newcomer")) == (1, True, [])
    assert (await Outbox(database).due(Destination.WEBHOOK, 9, 9)).turns == []


async def test_a_credential_has_one_account_and_only_old_guests_are_forgotten(database):
    accounts, credential = Accounts(database), Credential("password", "ada", "hash")
    made = await asyncio.gather(*(accounts.create(NAME, credential) for _ in range(4)))
    (ada,) = filter(None, made)
    guest, upgraded = await accounts.create("guest"), await accounts.create("upgraded")
    assert (await accounts.find(credential), await accounts.link(guest.id, credential)) == (
        (ada.id, "hash"),
        False,
    )
    assert await accounts.link(upgraded.id, Credential("device", "d"))
    await accounts.ban(ada.id, FOR_EVER_MS, "why")
    ((banned, _),) = (await AccountLists(database).banned([], PageRequest(9))).rows
    assert (banned.name, banned.ban_reason) == (NAME, "why")
    await AccountDeletion(database).forget_guests(database.now_ms() + 1)
    assert [bool(await accounts.visit_many([e.id])) for e in (ada, guest, upgraded)] == [
        True,
        False,
        True,
    ]


async def test_a_search_finds_accounts_and_results_in_any_alphabet_a_stretch_at_a_time(
    where, monkeypatch
):
    monkeypatch.setattr(paging, "STRETCH_ROWS", 2)
    monkeypatch.setattr(paging, "SKIP_ROWS", 2)
    now = [1_800_000_000]
    database = await Database.open(where, lambda: now[0])
    accounts, results = Accounts(database), Results(database)
    names = ["Éloïse", "Жилин", "100%", "a_b", "[x]*\\.", NAME, "Zoë"]
    for place, name in enumerate(names):
        now[0] += place % 3  # So that some share a moment, also across a stretch's edge.
        account = await accounts.create(
            name, Credential("password", "zed") if name == "Zoë" else None
        )
        await results.claim(0, start(f"m{place}", rated=False), "w")
        seats = [wire.SeatResult(name=name, score=770 + place, standing=wire.STANDING_DREW)]
        seats[0].user_id = account.id
        await results.commit(wire.MatchResult(match_id=f"m{place}", epoch=1, seats=seats))
    await accounts.ban(account.id, FOR_EVER_MS, "")

    async def listed(read, text, offset=0, limit=9, pages=None):
        """Follow the cursors until there are `limit` rows, or for so many `pages`."""
        rows, request = [], PageRequest(limit, offset)
        for _ in range(pages or 9):
            page = await read(search_words(text), request)
            rows += page.rows
            if not page.next or (len(rows) >= limit and not pages):
                break
            request = PageRequest(limit, after=page.next)
        return rows

    async def accounts_with(*asked, **more):
        found = await listed(AccountLists(database).everyone, *asked, **more)
        return [account.name for account, _ in found]

    async def results_with(*asked, **more):
        found = await listed(ResultLists(database).page, *asked, **more)
        return [each.result.seats[0].name for each in found]

    for find in (accounts_with, results_with):
        for text, name in (("éLOÏ", "Éloïse"), ("жил", "Жилин"), ("%", "100%"), ("a_b", "a_b")):
            assert await find(text) == [name]
        for sign in ("[", "]", "*", "\\", ".", "[X]"):
            assert await find(sign) == ["[x]*\\."]
        assert await find("?") == await find("^") == []
        assert (await find(NAME), await find("nobody")) == ([NAME], [])
        assert await find("2027-01-15 08:00:00") == ["Éloïse"]
        everyone = await find("")
        assert sorted(everyone) == sorted(names)
        assert [await find("", offset, 3) for offset in (0, 3, 6)] == [
            everyone[:3],
            everyone[3:6],
            everyone[6:],
        ]
        assert await find("", 0, 2, pages=9) == everyone
        assert await find("2027", 3, 3) == everyone[3:6]
        assert await find("", 7) == await find("", 99) == await find("2027", 99) == []
        # The oldest row is beyond one stretch. An index finds it by the start of its name.
        assert (await find("éLo", pages=1), await find("LOÏ", pages=1)) == (["Éloïse"], [])
    for text in ("ZED", "banned", account.id):
        assert await accounts_with(text) == ["Zoë"]
    for text in ("m6", "776", "Zoë: 776 (drew), finished g"):
        assert await results_with(text) == ["Zoë"]
    assert await results_with("won") == await results_with("ending") == []
    assert await results_with(account.id) == ["Zoë"]
    for cursor in (
        "x",
        "ff",
        b"1/\0".hex(),
        b"9".hex() * 30 + "2f",
        b"2027-13-01 00:00:00/m".hex(),
    ):
        for read in (AccountLists(database).everyone, ResultLists(database).page):
            with refused(wire.INVALID_ARGUMENT, "not a `next` from this list"):
                await read([], PageRequest(9, after=cursor))
    await database.close()


async def test_a_profile_is_paged_by_match_or_by_offset(database):
    store = Results(database)
    for number in range(5):
        await store.claim(0, start(f"m{number}"), "w")
        await store.commit(result(1, f"m{number}", second="b" if number % 2 else "newcomer"))

    async def page(after="", offset=0):
        return [
            each.result.match_id for each in (await store.profile("b", after, offset, 2)).matches
        ]

    assert [await page(each) for each in ("", "m3", "m1", "m0")] == [
        ["m4", "m3"],
        ["m2", "m1"],
        ["m0"],
        [],
    ]
    assert (await page(offset=2), await page(offset=(1 << 32) - 1)) == (["m2", "m1"], [])
    assert [await store.played_in("newcomer", m) for m in ("m0", "m1", "x")] == [True, False, False]
    for unknown in ("m9", "\0"):
        with refused(wire.NOT_FOUND, "finished match"):
            await page(unknown)


async def test_a_new_term_reads_the_records_and_shuts_out_the_last(database):
    records, room = LobbyRecords(database), Saved(room=SavedRoom(password="p")).SerializeToString()
    first = (await records.take_over(1)).term
    await records.save(first, {"c": b"earlier", "a": room, "b": room})
    await records.save(first, {"b": None, "c": room, "d": room})
    assert await records.take_over(1) == (first + 1, [], {"a": room})
    assert list((await records.page("a", 5)).items()) == [("c", room), ("d", room)]
    for late in (records.save(first, {"a": None}), Results(database).claim(first, start(), "w")):
        with pytest.raises(DeposedError):
            await late
    assert [await database.share("key", each) for each in "xy"] == ["x", "x"]


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
async def test_migrations_build_the_declared_schema_and_a_newer_one_is_refused(database, where):
    def compare(db):
        comparable = {"include_name": lambda name, *_: name != "ix_accounts_name"}
        return compare_metadata(MigrationContext.configure(db, opts=comparable), metadata)

    assert await database.transact(compare) == []
    newer = sa.text("UPDATE alembic_version SET version_num = '9999'")
    await database.transact(lambda db: db.execute(newer))
    with pytest.raises(StoreError, match="newer release") as refusal:
        await Database.open(where)
    assert "hunter2" not in str(refusal.value)


async def test_a_newer_or_broken_file_is_left_untouched(tmp_path):
    newer, broken = tmp_path / "newer", tmp_path / "broken"
    with closing(sqlite3.connect(newer)) as db, db:
        db.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    broken.write_bytes(b"not a database" * 100)
    for path, words in ((newer, "newer release"), (broken, "not a database")):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=words):
            await Database.open(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("url", ["postgresql://u:p@hunter2@h/db", "postgresql:hunter2"])
async def test_a_url_that_cannot_be_read_is_not_quoted(url):
    with pytest.raises(StoreError, match="cannot be read") as refusal:
        await Database.open(url)
    assert "hunter2" not in str(refusal.value)


def test_the_secret_is_made_once_and_kept_private(tmp_path):
    folder = DataFolder(tmp_path / "data")
    secret = folder.prepare()
    assert secret == folder.prepare() != DataFolder(tmp_path / "other").prepare()
    assert (folder.root / ".gitignore").read_text() == "*\n"
    DataFolder(tmp_path).prepare()  # A folder that was there may have the user's own files.
    assert not (tmp_path / ".gitignore").exists()
    assert (folder.root / "secret").stat().st_mode & 0o777 == 0o600
    (folder.root / "secret").write_bytes(f"{secret}\r\n".encode("utf-16"))
    assert folder.prepare() == secret
    with folder.locked(), pytest.raises(StoreError, match="another server"), folder.locked():
        pass
    (folder.root / "secret").write_text("short")
    with pytest.raises(StoreError, match="fewer than 32 bytes"):
        folder.prepare()
