"""The page's side of the command line and settings. None of this needs a browser."""

import asyncio
import socket

import aiohttp
import pytest

from tests.support.processes import serving, tickwright
from tickwright.server.settings import SettingsError, load_settings


async def test_the_gateway_serves_the_page_and_its_workers_know_its_origin(tmp_path):
    flags = ["--workers", 1, "--game", "arena", "--allowed-origins", "https://a.example"]
    with serving(tmp_path, *flags) as server:
        async with aiohttp.ClientSession() as http:
            async with http.get(server.http) as page:
                assert page.content_type == "text/html"
                assert "script-src 'self' 'sha256-" in page.headers["Content-Security-Policy"]
            for path in ("/games/arena/rules.py", "/games/arena/..%2Ftables.py", "/..%2Fbots.py"):
                async with http.get(server.http + path) as missing:
                    assert missing.status == 404
            for url in (server.ws, server.battle_urls[2]):
                for origin in (server.http, "https://a.example"):
                    await (await http.ws_connect(url, origin=origin)).close()
                with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                    await http.ws_connect(url, origin="https://b.example")
        flags = ["--game", "arena", "--ticks", 30, "--latency-ms", 40, "--loss", 0.05, "--json"]
        bots = await asyncio.to_thread(tickwright, "bots", "--url", server.ws, *flags)
        assert (bots.returncode, bots.summary["matches_finished"]) == (0, 1)
        assert all(line.startswith("{") for line in bots.stderr.splitlines())


def test_a_taken_http_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = tickwright("play", "--port", 0, "--http-port", port, "--data-dir", tmp_path)
    assert done.returncode == 2
    assert f"HTTP port {port}: it is already in use" in done.stderr


def test_play_names_a_room_that_the_game_cannot_have(tmp_path):
    done = tickwright("play", "--bots", 7, "--port", 0, "--data-dir", tmp_path, "--no-browser")
    assert (done.returncode, done.stdout) == (2, "")
    assert "arena takes 2 to 8 players, not 9" in done.stderr


def test_websocket_ports_follow_the_others():
    settings = load_settings(None, {"battle_port": 6000, "workers": 2})
    assert settings.gateway_http_port == 50062
    assert [settings.worker_ports(each) for each in (0, 1)] == [(6000, 6002), (6001, 6003)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"allowed_origins": ["example.com"]}, "--allowed-origins: it should be an origin"),
        ({"allowed_origins": ["https://example.com/game"]}, "it should be an origin"),
        ({"port": 65_535}, "--port: there is no port after it"),
    ],
)
def test_a_bad_setting_is_named(flags, words):
    with pytest.raises(SettingsError, match=words):
        load_settings(None, flags)
