import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tickwright.protocol import wire
from tickwright.store.errors import StoreError
from tickwright.store.folder import DataFolder
from tickwright.store.journals import FileJournals
from tickwright.store.sql import SqlResults
from tickwright.store.sql_tables import metadata


def result(epoch, score=1):
    seat = wire.SeatResult(user_id="u", name="'); DROP TABLE results;--", score=score, won=True)
    return wire.MatchResult(match_id="m", epoch=epoch, ticks=9, seats=[seat])


async def test_only_the_highest_epoch_commits_and_only_once(tmp_path):
    store = await SqlResults.open(tmp_path / "db")
    assert [await store.claim("m", "g", worker) for worker in "ab"] == [1, 2]
    assert not await store.commit(result(1))
    assert await store.get("m") is None
    assert await store.commit(result(2))
    assert await store.commit(result(2, score=5))
    await store.close()
    store = await SqlResults.open(tmp_path / "db")
    assert await store.get("m") == result(2)
    assert await store.claim("m", "g", "c") == 3
    await store.close()


async def test_migrations_build_the_declared_schema(tmp_path):
    await (await SqlResults.open(tmp_path / "db")).close()
    with sa.create_engine(f"sqlite:///{tmp_path / 'db'}", poolclass=sa.NullPool).connect() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


async def test_a_newer_or_broken_database_is_refused_untouched(tmp_path):
    newer, broken = tmp_path / "newer", tmp_path / "broken"
    await (await SqlResults.open(newer)).close()
    with closing(sqlite3.connect(newer)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    broken.write_bytes(b"not a database" * 100)
    for path, words in ((newer, "newer release"), (broken, "not a database")):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=words):
            await SqlResults.open(path)
        assert path.read_bytes() == before


def test_the_secret_is_made_once_and_kept_private(tmp_path):
    folder = DataFolder(tmp_path / "data")
    assert folder.prepare() == folder.prepare() != DataFolder(tmp_path / "other").prepare()
    assert (folder.root / "secret").stat().st_mode & 0o777 == 0o600
    (folder.root / "secret").write_text("short")
    with pytest.raises(StoreError, match="fewer than 32 bytes"):
        folder.prepare()


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
async def test_a_former_owner_cannot_replace_the_replay(tmp_path, order):
    folder = DataFolder(tmp_path)
    folder.prepare()
    writers = {epoch: FileJournals(folder).open("m", epoch) for epoch in order}
    for epoch, writer in writers.items():
        writer.append(bytes([epoch]))
    for writer in writers.values():
        await writer.seal()
    assert (folder.replays / "m.replay").read_bytes() == b"\x02"
    assert list(folder.journals.iterdir()) == []
