"""A view's files on their way from a worker's disk, through a gateway, to a browser."""

import asyncio
import os
from dataclasses import replace
from random import Random

import aiohttp
import pytest

from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tests.support.processes import ROOT, serving
from tickwright.battle.view_files import ViewFiles
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.view_files import PIECE_BYTES
from tickwright.server import view_folder
from tickwright.server.settings import SettingsError
from tickwright.server.view_cache import ViewCache
from tickwright.server.view_folder import MAX_VIEW_BYTES, read_views

MUSIC = Random(1).randbytes(10 * PIECE_BYTES + 5)


@pytest.fixture
def folder(tmp_path):
    view = tmp_path / "web"
    (view / "sounds").mkdir(parents=True)
    (view / "view.js").write_text("export default {};")
    (view / "sounds" / "thème 1.OGG").write_bytes(MUSIC)
    return view


def view_in(folder):
    return read_views([replace(walkers, view=folder)])["walkers"]


async def offered(server, folder, max_bytes=1 << 30):
    """A gateway's cache, and the calls that it makes, once every worker has the view."""
    for worker in server.workers:
        worker.offer(walkers, view_in(folder))
    await asyncio.sleep(1.5)
    bus, calls = server.gateway.bus, []

    class WatchedBus:
        lobby = bus.lobby

        async def call(self, to, message, *timeout):
            answer = await bus.call(to, message, *timeout)
            calls.append((to, answer))
            return answer

    return ViewCache(WatchedBus(), server.gateway.tasks, max_bytes), calls


async def download(cache, name="sounds/thème 1.OGG"):
    file = (await cache.listing("walkers"))[name]
    numbers = range(-(-file.size // PIECE_BYTES))
    return b"".join([await cache.piece("walkers", file.digest, each) for each in numbers])


def pieces_in(calls):
    return [to for to, answer in calls if isinstance(answer, control.ViewPiece)]


def test_what_a_hello_carries_is_bounded_and_code_goes_first(folder):
    (folder / "big.png").write_bytes(bytes(500 << 10))
    (folder / "engine.js").write_bytes(bytes(600 << 10))
    (folder / "icon.png").write_bytes(b"small")
    for private in (".hidden.js", "notes.txt", "node_modules/a.js", ".git/b.js"):
        (folder / private).parent.mkdir(exist_ok=True)
        (folder / private).write_text("private")
    view = view_in(folder)
    assert set(view.inline) == {"view.js", "engine.js", "icon.png"}
    assert set(view.on_disk) == {"big.png", "sounds/thème 1.OGG"}
    both = read_views([replace(walkers, name=name, view=folder) for name in ("a", "b")])
    assert sum(each.to_message().ByteSize() for each in both.values()) < 768 << 10


def test_a_bad_view_folder_is_named(folder, monkeypatch):
    def refusal():
        with pytest.raises(SettingsError) as caught:
            view_in(folder)
        return str(caught.value)

    assert replace(walkers, view=folder).rules_hash == walkers.rules_hash
    film = folder / "film.mp4"
    film.touch()
    os.truncate(film, MAX_VIEW_BYTES)
    assert "is over 256 MB" in refusal()
    os.truncate(film, 1)
    with monkeypatch.context() as patched:
        patched.setattr(view_folder, "MAX_VIEW_FILES", 1)
        assert "has over 1 files" in refusal()
    film = film.rename(folder / os.fsdecode(b"\xff.mp4"))
    assert "bytes of UTF-8" in refusal()
    film.unlink()
    (folder / "gone.png").symlink_to(folder / "nowhere")
    assert "gone.png: No such file" in refusal()
    (folder / "view.js").unlink()
    assert "has no view.js" in refusal()


@virtual()
async def test_a_crowd_costs_one_fetch_and_an_unchanged_view_is_not_sent_again(folder):
    async with lobby(walkers) as server:
        cache, calls = await offered(server, folder)
        assert await asyncio.gather(*(download(cache) for _ in range(20))) == [MUSIC] * 20
        assert len(calls) == 1 + 11
        await asyncio.sleep(2)
        assert await download(cache) == MUSIC
        assert len(calls) == 1 + 11 + 1
        assert calls[-1][1].ByteSize() < 100


@virtual()
async def test_a_file_larger_than_the_cache_is_served_but_not_kept(folder):
    async with lobby(walkers) as server:
        cache, calls = await offered(server, folder, max_bytes=4 * PIECE_BYTES)
        assert [await download(cache), await download(cache)] == [MUSIC] * 2
        assert len(pieces_in(calls)) == 2 * 11


@virtual()
async def test_another_worker_carries_on_when_one_stops_answering(folder):
    async with lobby(walkers, workers=2) as server:
        cache, calls = await offered(server, folder)
        file = (await cache.listing("walkers"))["sounds/thème 1.OGG"]
        await cache.piece("walkers", file.digest, 0)
        (first,) = pieces_in(calls)
        server.processes[[each.bus.id for each in server.workers].index(first)].freeze()
        async with asyncio.timeout(3):
            assert await download(cache) == MUSIC
        assert first not in pieces_in(calls)[1:]


@virtual()
async def test_a_file_that_changed_on_the_disk_is_never_served_under_its_old_name(folder):
    async with lobby(walkers) as server:
        cache, _ = await offered(server, folder)
        (folder / "sounds" / "thème 1.OGG").write_bytes(MUSIC[:-1] + b"!")
        with refused(wire.UNAVAILABLE, "has changed or gone"):
            await download(cache)
        server.workers[0].offer(walkers, view_in(folder))
        await asyncio.sleep(1.5)
        assert await download(cache) == MUSIC[:-1] + b"!"


@virtual()
async def test_a_worker_of_the_first_release_has_its_whole_view_in_its_hello(folder):
    class ReleasedView(ViewFiles):
        def to_message(self):
            return control.Build(view=self.inline)

    async with lobby(walkers) as server:
        cache, _ = await offered(server, folder)
        for body in (b"first", b"second"):
            server.workers[0].offer(walkers, ReleasedView({"view.js": body}))
            await asyncio.sleep(1.5)
            assert [each.body for each in (await cache.listing("walkers")).values()] == [body]
        assert b"generic_view" in (await cache.listing("unknown"))["view.js"].body


async def test_a_server_sends_files_with_types_etags_and_ranges_and_reloads_them(folder):
    (folder / "empty.woff2").touch()
    (folder.parent / "noisy.py").write_text(
        "import dataclasses, pathlib\n"
        "from tests.support.signs import signs\n"
        "game = dataclasses.replace(signs, view=pathlib.Path(__file__).with_name('web'))\n"
    )
    path = ["env", f"PYTHONPATH={folder.parent}{os.pathsep}{ROOT}"]
    flags = ["--workers", 1, "--game", "noisy:game", "--reload"]
    with serving(folder.parent / "server", *flags, prefix=path) as server:
        async with aiohttp.ClientSession(f"{server.http}/games/signs/") as http:

            async def get(name="sounds/thème 1.OGG", method="GET", **headers):
                headers = {key.replace("_", "-"): value for key, value in headers.items()}
                async with http.request(method, name, headers=headers) as reply:
                    return reply.status, await reply.read(), reply.headers

            status, body, headers = await get()
            etag, size = headers["ETag"], len(MUSIC)
            assert (status, body, headers["Content-Type"]) == (200, MUSIC, "audio/ogg")
            assert (await get(If_None_Match=f'"other", W/{etag}'))[:2] == (304, b"")
            assert (await get(method="HEAD"))[2]["Content-Length"] == str(size)
            start, end = PIECE_BYTES - 1, 3 * PIECE_BYTES
            status, body, headers = await get(Range=f"bytes={start}-{end}", If_Range=etag)
            assert (status, body) == (206, MUSIC[start : end + 1])
            assert headers["Content-Range"] == f"bytes {start}-{end}/{size}"
            assert (await get(Range="bytes=-7"))[:2] == (206, MUSIC[-7:])
            assert (await get(Range=f"bytes={size}-"))[:2] == (416, b"")
            assert (await get(Range="bytes=0-1", If_Range='"old"'))[:2] == (200, MUSIC)
            assert (await get(Range="bytes=0-1,5-6"))[:2] == (200, MUSIC)
            assert (await get("view.js", Range="bytes=0-5"))[:2] == (206, b"export")
            assert (await get("empty.woff2"))[:2] == (200, b"")
            assert (await get("missing.ogg"))[0] == 404

            (folder / "sounds" / "thème 1.OGG").write_bytes(b"remixed")
            async with asyncio.timeout(30):
                while (await get(If_None_Match=etag))[1] != b"remixed":  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
