"""Files under the rules of Windows. tests/store/test_segments.py runs journals under them too."""

import asyncio
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.support.journals import inherited
from tests.support.other_systems import impose_windows_file_rules
from tickwright.games import moba
from tickwright.server import site
from tickwright.store import files
from tickwright.store.file_journals import FileJournals
from tickwright.store.folder import DataFolder, write_atomically
from tickwright.store.journal_parts import delete_journal, flush_journal, move_back, move_out


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if sys.platform == "linux":
        impose_windows_file_rules(monkeypatch)
    elif sys.platform != "win32":
        pytest.skip("the rules of Windows are emulated only on Linux")
    folder = DataFolder(tmp_path / "données 数据")
    folder.prepare()
    return folder


def test_the_rules_hold(folder):
    held, read_only = folder.root / "held", folder.root / "read-only"
    held.touch()
    read_only.touch(0o400)
    with held.open("rb") as file:
        for refused in (held.unlink, read_only.unlink, lambda: held.replace(folder.root / "new")):
            with pytest.raises(PermissionError):
                refused()
        with pytest.raises(OSError, match=r"Errno 9"):
            os.fsync(file.fileno())


async def test_a_journal_is_taken_from_an_owner_that_still_has_it_open(folder):
    journals = FileJournals(folder)
    first = await journals.take("ab", 1)
    first.append(b"one\r\n\x1a\n")
    second = await journals.take("ab", 2)
    first.append(b"too late")
    assert (first.fenced, await inherited(second)) == (True, b"one\r\n\x1a\n")
    assert [each.name for each in folder.journals.glob("ab.*")] == ["ab.2.journal"]
    delete_journal(folder, "ab")
    second.append(b"too late")
    assert second.fenced and not list(folder.journals.glob("ab.*"))
    first.close()
    second.close()
    assert not list(folder.journals.iterdir())


async def test_an_old_owner_stays_fenced_while_its_file_is_writable_again_for_deleting(
    folder, monkeypatch
):
    journals, unlink, fenced = FileJournals(folder), os.unlink, []
    first = await journals.take("ab", 1)
    first.append(b"one")

    def append_and_unlink(path):
        first.append(b"too late")
        fenced.append(first.fenced)
        unlink(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", append_and_unlink)
        (await journals.take("ab", 2)).close()
    assert fenced == [True]
    first.close()


async def test_a_match_sleeps_and_wakes_though_its_last_owner_has_the_file_open(folder):
    journals = FileJournals(folder)
    first = await journals.take("ab", 1)
    first.append(b"one")
    assert flush_journal(folder, "ab") == 3
    move_out(folder, "ab", 1)
    move_back(folder, "ab", 2)
    assert flush_journal(folder, "ab") == 3
    second = await journals.take("ab", 2)
    assert await inherited(second) == b"one"
    first.close()
    second.close()


async def test_a_copy_that_had_to_wait_for_space_replaces_the_open_file_that_stood_in(
    folder, monkeypatch
):
    monkeypatch.setattr("tickwright.store.file_journals._COPY_AGAIN_S", 0)
    journals = FileJournals(folder)
    first = await journals.take("ab", 1)
    first.append(b"one")
    with monkeypatch.context() as patch:
        usage = shutil.disk_usage(folder.root)._replace(free=0)
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        second = await journals.take("ab", 2)
        assert second.uncopied
    async with asyncio.timeout(10):
        while second.uncopied:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    second.append(b"two")
    assert (second.fenced, await inherited(second)) == (False, b"onetwo")
    first.close()
    second.close()


def test_a_file_that_another_program_is_reading_is_replaced_once_it_closes(folder, monkeypatch):
    path = folder.root / "ready.json"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_atomically(path, b"new")
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("held", ["source", "target"])
def test_a_file_that_stays_open_fails_a_move_and_nothing_is_lost(folder, monkeypatch, held):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    for name in ("source", "target"):
        (folder.replays / name).write_text(name)
    with (folder.replays / held).open("rb"), pytest.raises(PermissionError):
        files.move_file(folder.replays / "source", folder.replays / "target")
    found = {each.name: each.read_text() for each in folder.replays.iterdir()}
    assert found == {"source": "source", "target": "target"}


def with_crlf(source, copy):
    shutil.copytree(source, copy)
    for path in filter(Path.is_file, copy.rglob("*")):
        if b"\0" not in (contents := path.read_bytes()):
            path.write_bytes(contents.replace(b"\n", b"\r\n"))
    return copy


def test_the_pages_policy_admits_its_script_whatever_the_line_endings(tmp_path, monkeypatch):
    """A browser hashes an inline script after it has made every line ending LF."""
    headers = site.Site().find("/").headers
    monkeypatch.setattr(site, "_WEB", with_crlf(site._WEB, tmp_path / "web"))
    assert site.Site().find("/").headers == headers


def test_a_rules_hash_does_not_depend_on_line_endings(tmp_path, monkeypatch):
    with_crlf(Path(moba.__file__).parent, tmp_path / "moba_crlf")
    for path in (tmp_path / "moba_crlf").glob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"tickwright.games.moba", b"moba_crlf"))
    monkeypatch.syspath_prepend(tmp_path)
    import moba_crlf

    assert moba_crlf.game.source.folder.is_relative_to(tmp_path)
    assert moba_crlf.game.rules_hash == moba.game.rules_hash
