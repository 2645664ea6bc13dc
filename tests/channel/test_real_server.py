"""The channel's other protocols and its stock clients, against one real server."""

import asyncio
import importlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace

import aiohttp
import aiokcp
import aiomqtt
import pytest

from tests.support.certificates import issue
from tests.support.commands import invoke
from tests.support.processes import COMMAND, ROOT, serving
from tests.support.services import Service, free_port, running
from tickwright.clients import connect, open_channel, wire
from tickwright.cluster.background import Background
from tickwright.protocol import FrameDecoder, TickwrightError, encode
from tickwright.server.bridges.extras import start_bridges
from tickwright.server.bridges.mqtt_client import connected
from tickwright.server.bridges.mqtt_requests import Requests
from tickwright.server.settings import Settings, SettingsError
from tickwright.transport.certificate import Certificate
from tickwright.transport.limits import Limits
from tickwright.transport.listeners import ListenError
from tickwright.transport.security import Security

PAGE = (ROOT / "docs" / "channel.md").read_text()


class Mosquitto(Service):
    """It has the access rules that the docs give, and takes a user's name on trust."""

    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("needs mosquitto")
        self.port, self.tls_port, self.options = free_port(), free_port(), {"cwd": folder}
        issue(Path(folder))
        self.cert = Path(folder, "cert.pem")
        self.subscriptions = Path(folder, "subscriptions")
        rules = re.search(r"^pattern readwrite.*?(?=```)", PAGE, re.M | re.S)[0]
        settings = (
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\nacl_file acl\n"
            "use_username_as_clientid true\nuser root\n"
            "log_type subscribe\nlog_dest file subscriptions\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile cert.pem\nkeyfile key.pem\n"
        )
        for name, text in (("acl", rules), ("settings", settings)):
            Path(folder, name).write_text(text)
        self.command = [program, "-c", "settings"]

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


async def start_a_fight(url):
    async with connect(url) as client:
        await client.login("ada")
        room = await client.create_room("arena", options={"ticks": 100_000})
        for _ in range(4):  # A lone one may not find its way to a player who stands still.
            await room.add_bot()
        await room.start()
        async with open_channel(url, ticket=await room.ticket()) as channel, asyncio.timeout(90):
            async for event in channel.events():
                if event["action"] == "wound":
                    break
        return channel.ticket


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("channel")
    trust = issue(folder)
    games = "arena,tests.support.command_games:cards"
    flags = ["--workers", 1, "--game", games, "--open-queries", "--grpc-port", 0]
    flags += ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem", "--allow-plain"]
    flags += ["--seat-hold-s", 3600, "--on-stop", "end"]
    with running(Mosquitto) as broker:
        flags += ["--mqtt-url", f"mqtts://bridge@127.0.0.1:{broker.tls_port}"]
        with serving(folder, *flags, prefix=["env", f"SSL_CERT_FILE={broker.cert}"]) as server:
            server.port = int(server.tcp.rpartition(":")[2])
            server.plain = f"kcp://127.0.0.1:{server.port}"
            server.ticket = asyncio.run(start_a_fight(server.plain))
            server.broker, server.trust, server.cert = broker, trust, folder / "cert.pem"
            yield server
    assert "Traceback" not in server.log.read_text()


async def test_a_stock_kcp_client_queries_with_its_first_frame(server):
    reader, writer = await aiokcp.open_connection("127.0.0.1", server.port)
    for query, key in (("list_players", "players"), ("inspect_player_view", "tables")):
        payload = wire.GameStateRequest(query_type=query, player_name="ada").SerializeToString()
        for piece in (b"\x05", struct.pack(">I", len(payload)), payload):
            writer.write(piece)
        async with asyncio.timeout(30):
            tag, size = struct.unpack(">BI", await reader.readexactly(5))
            response = wire.GameStateResponse.FromString(await reader.readexactly(size))
        assert tag == 0x06 and size > 128
        assert response.success and json.loads(response.data_json)[key]
    writer.close()


def test_a_tool_that_has_finished_sending_still_gets_its_answers(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as tool:
        tool.sendall(encode(wire.GameStateRequest(query_type="inspect_player_view")) * 3)
        tool.shutdown(socket.SHUT_WR)
        frames = FrameDecoder(1 << 20).feed(b"".join(iter(lambda: tool.recv(1 << 16), b"")))
    answers = [wire.GameStateResponse.FromString(body) for tag, body in frames if tag == 0x06]
    assert [each.success for each in answers] == [True] * 3


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-For": "127.0.0.1"}])
async def test_open_queries_on_a_websocket_stop_at_a_proxy(server, headers):
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(server.ws, ssl=server.trust, headers=headers) as socket,
    ):
        await socket.send_bytes(encode(wire.GameStateRequest(query_type="list_players")))
        data = await socket.receive_bytes(timeout=30)
    size = int.from_bytes(data[1:5])
    assert wire.GameStateResponse.FromString(data[5 : 5 + size]).success == (not headers)


async def test_commands_and_events_cross_a_websocket(server):
    async with open_channel(server.ws, ticket=server.ticket, trust=server.trust) as channel:
        await channel.release()
        events = channel.events()
        assert (await anext(events))["data"]["seat"] == 0
        await events.aclose()


def test_the_documented_grpc_client_works_as_generated(server, tmp_path):
    program = re.search(r"^```py\n(.*?)^```", PAGE, re.M | re.S)[1]
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    (tmp_path / "client.py").write_text(program)
    subprocess.run([sys.executable, *program.splitlines()[0].split()[2:]], cwd=tmp_path, check=True)
    printed = subprocess.check_output(
        [sys.executable, "client.py", server.grpc, server.ticket],
        cwd=tmp_path,
        env=os.environ | {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(server.cert)},
        text=True,
        timeout=60,
    ).splitlines()
    assert printed[:2] == ["open", "True"] and '"name":"ada"' in printed[2]


@pytest.fixture
def grpc(monkeypatch):
    monkeypatch.setenv("GRPC_ENABLE_FORK_SUPPORT", "0")  # Later tests in this process fork.
    return importlib.import_module("grpc")


async def test_grpc_serves_a_renewed_certificate(grpc, tmp_path):
    from tickwright.server.bridges.grpc_service import serving_grpc

    trust = issue(tmp_path)
    certificate = Certificate(tmp_path / "cert.pem", tmp_path / "key.pem")
    channel, security = SimpleNamespace(limits=Limits()), Security(certificate=certificate)
    async with serving_grpc(channel, "127.0.0.1", 0, security) as address:
        host, port = address.split(":")
        for _ in range(2):
            trust.set_alpn_protocols(["h2"])
            _, writer = await asyncio.open_connection(host, port, ssl=trust)
            writer.transport.abort()
            trust = issue(tmp_path)
            assert certificate.refresh()
        with pytest.raises(ListenError, match=f"gRPC port {port}"):
            await serving_grpc(channel, host, int(port), security).__aenter__()


async def test_grpc_gives_a_busy_gateways_retry_time_as_pushback(grpc):
    from tickwright.server.bridges.grpc_service import serving_grpc

    def identify(_):
        raise TickwrightError(wire.SERVER_FULL, "busy", retry_after_s=1.5)

    channel = SimpleNamespace(limits=Limits(), identify=identify, refusal=lambda error: error)
    async with (
        serving_grpc(channel, "127.0.0.1", 0, Security()) as address,
        grpc.aio.insecure_channel(address) as client,
    ):
        call = client.unary_stream("/tickwright.Channel/Subscribe")(b"")
        assert (await call.trailing_metadata())["grpc-retry-pushback-ms"] == "1500"


async def test_grpc_needs_tls_and_a_credential(grpc, server):
    asked = wire.GameStateRequest(query_type="list_players").SerializeToString()
    credentials = grpc.ssl_channel_credentials(server.cert.read_bytes())
    bearer = [("authorization", f"Bearer {server.ticket}")]
    async with (
        grpc.aio.insecure_channel(server.grpc) as plain,
        grpc.aio.secure_channel(server.grpc, credentials) as secure,
    ):
        anothers = wire.SubscribeRequest(player_name="bob").SerializeToString()
        calls = [
            plain.unary_unary("/tickwright.Channel/Query")(asked, metadata=bearer),
            secure.unary_unary("/tickwright.Channel/Query")(asked),
            secure.unary_unary("/tickwright.Channel/Query")(asked * 2000, metadata=bearer),
            secure.unary_stream("/tickwright.Channel/Subscribe")(anothers, metadata=bearer),
        ]
        assert [(await each.code()).name for each in calls] == [
            "UNAVAILABLE",
            "UNAUTHENTICATED",
            "RESOURCE_EXHAUSTED",
            "PERMISSION_DENIED",
        ]


@asynccontextmanager
async def mqtt_client(server):
    client = aiomqtt.Client("127.0.0.1", server.broker.port, username="ada", timeout=30)
    unread = []

    async def receive(leaf):
        while not (found := [each for each in unread if each.topic.value.endswith(leaf)]):
            unread.append(await anext(client.messages))
        unread.remove(found[0])
        return found[0].payload if leaf == "status" else json.loads(found[0].payload)

    async def ask(kind, payload=None, **fields):
        payload = payload or json.dumps({"credential": server.ticket, **fields})
        await client.publish(f"tickwright/ada/request/{kind}", payload)
        return await receive("reply")

    async with client, asyncio.timeout(90):
        for leaf in ("status", "ada/reply", "ada/event"):
            await client.subscribe(f"tickwright/{leaf}")
        while await receive("status") != b"online":
            pass
        yield SimpleNamespace(ask=ask, receive=receive)


async def test_mqtt_answers_each_request_or_says_why_not(server):
    async with mqtt_client(server) as ada:
        done = await ada.ask("command", id=7, msg_type="input", action="set", data={"aim": 3})
        assert done == {"request": "command", "id": 7, "ok": True}
        assert (await ada.ask("open"))["seat"] == 0
        found = await ada.ask("query", query_type="list_players")
        assert found["data"]["players"][0]["name"] == "ada"
        for asking, words in [
            (ada.ask("command", "{oops"), "not valid JSON"),
            (ada.ask("command", msg_type="input", action="set", data={"aim": -1}), "aim must be"),
            (ada.ask("command", credential="", player_name="ada"), "needs a credential"),
            (ada.ask("query", query_type="list_players", colour=1), "colour"),
            (ada.ask("query", query_type="x" * 20_000), "over 16384 bytes"),
            (ada.ask("subscribe", player_name="bob"), "a name grants nothing"),
            (ada.ask("renew"), "no subscription"),
            (ada.ask("dance"), "unknown request 'dance'"),
        ]:
            reply = await asking
            assert not reply["ok"] and words in reply["error"]


async def test_mqtt_gives_a_busy_gateways_retry_time():
    async def command(*_):
        return wire.CommandAck(code=wire.SERVER_FULL, message="busy", retry_after_ms=1500)

    async def messages():
        yield aiomqtt.Message("tickwright/ada/request/command", b"{}", 1, False, 1, None)

    replies, tasks = asyncio.Queue(), Background()
    channel = SimpleNamespace(limits=Limits(), identify=str, command=command)
    broker = SimpleNamespace(messages=messages(), publish=lambda _, text, qos: replies.put(text))
    await Requests(channel, broker, "tickwright", tasks).read()
    reply = json.loads(await replies.get())
    assert (reply["ok"], reply["code"], reply["retry_after_ms"]) == (False, "SERVER_FULL", 1500)
    await tasks.close()


async def test_mqtt_requests_reach_the_bridge_exactly_once_if_published_so(server):
    async with mqtt_client(server) as ada:
        assert (await ada.ask("open"))["ok"]
    granted = re.findall(r"-bridge (\d) \S+/request/", server.broker.subscriptions.read_text())
    assert set(granted) == {"2"}


async def test_mqtt_works_on_a_loop_that_cannot_watch_a_socket(server, monkeypatch):
    """As on Windows."""

    def connection_to(port):
        return connected(lambda: aiomqtt.Client("127.0.0.1", port, username="eve", timeout=30))

    monkeypatch.setattr("tickwright.server.bridges.mqtt_client.is_proactor", lambda _: True)
    monkeypatch.setattr(asyncio.get_running_loop(), "add_reader", None)
    async with connection_to(server.broker.port) as client:
        await client.subscribe("tickwright/eve/note", qos=1)
        await client.publish("tickwright/eve/note", b"hello", qos=1)
        assert (await anext(client.messages)).payload == b"hello"
    with pytest.raises(aiomqtt.MqttError):
        async with connection_to(free_port()):
            pass
    assert "mqtt" not in [each.name for each in threading.enumerate()]


async def test_mqtt_events_resume_after_the_broker_restarts(server):
    async with mqtt_client(server) as ada:
        assert (await ada.ask("subscribe"))["ok"] and (await ada.ask("renew"))["ok"]
        opened, first = await ada.receive("event"), await ada.receive("event")
    server.broker.stop()
    server.broker.start()
    async with mqtt_client(server) as ada:
        assert (await ada.ask("subscribe", cursor=opened["cursor"]))["ok"]
        assert await ada.receive("event") == first and first["sequence"] == 2
        assert (await ada.ask("unsubscribe"))["ok"] and not (await ada.ask("renew"))["ok"]


async def test_mcp_tools_inspect_and_explain(server):
    # Too slow to import in every process.
    from mcp import Client, StdioServerParameters, stdio_client

    arguments = [*COMMAND[1:], "mcp", "--url", server.plain, "--data-dir", str(server.data)]
    program = StdioServerParameters(command=COMMAND[0], args=arguments, cwd=ROOT)
    # Its default is whatever stderr was when it was imported, perhaps by another test.
    async with Client(stdio_client(program, errlog=sys.stderr)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return json.loads(result.content[0].text)

        tools = (await client.list_tools()).tools
        assert len(tools) == 8 and all(each.annotations.read_only_hint for each in tools)
        assert (await call("list_matches"))["matches"][0]["game"] == "arena"
        assert (await call("list_players"))["players"][0]["name"] == "ada"
        assert (await call("describe_input"))["fields"][0]["name"] == "move_x"
        hero = (await call("inspect_player_view", player_name="ada"))["tables"]["hero"][0]
        assert "facing" not in hero
        assert "facing" in (await call("inspect_entity", entity=hero["id"]))["entity"]
        details = [
            await call("get_ability_detail", ability=each["name"])
            for each in (await call("list_abilities"))["abilities"]
        ]
        assert any(each["uses"].get("projectiles") for each in details)
        kinds = [each["kind"] for each in (await call("explain_damage"))["chain"]]
        assert kinds[-1] == "damage" and len(kinds) > 1
        failed = await client.call_tool("inspect_player_view", {"player_name": "zed"})
        assert failed.is_error and "no player 'zed'" in failed.content[0].text


async def test_mcp_sends_commands_only_when_allowed_to():
    from mcp import Client

    from tickwright.server.bridges.mcp_tools import mcp_server

    async def command(name, fields):
        if fields:
            raise TickwrightError(wire.COMMAND_REFUSED, f"{name} was refused: UNLUCKY")
        return 7

    async with Client(mcp_server(None, command)) as client:
        accepted = await client.call_tool("send_command", {"name": "play"})
        refused = await client.call_tool("send_command", {"name": "play", "fields": {"number": 3}})
    assert json.loads(accepted.content[0].text) == {"tick": 7}
    assert refused.is_error and "play was refused: UNLUCKY" in refused.content[0].text
    assert "needs a player's --ticket" in invoke("mcp", "--allow-commands").stderr


def test_the_query_command_prints_and_exits_as_documented(server, tmp_path):
    def query(*arguments):
        return invoke("query", *arguments, "--url", server.plain, cwd=tmp_path)

    done = query("list_players", "--json")
    assert (done.returncode, done.summary["ok"], len(done.summary["players"])) == (0, True, 5)
    assert "hp=" in query("inspect_player_view", "ada", "--ticket", server.ticket).stdout
    done = query("get_ability_detail", "nothing", "--data-dir", server.data, "--json")
    assert (done.returncode, done.summary["code"]) == (1, "NOT_FOUND")
    done = query("list_players", "--token", "wrong")
    assert done.returncode == 2 and "neither a ticket nor the admin token" in done.stderr
    assert query("dance").returncode == 2


async def test_grpc_answers_a_typed_command_with_its_tick_its_reason_or_its_field(grpc, server):
    credentials = grpc.ssl_channel_credentials(server.cert.read_bytes())
    async with (
        connect(server.plain) as client,
        grpc.aio.secure_channel(server.grpc, credentials) as secure,
    ):
        await client.login("cy")
        room = await client.create_room("cards")
        await room.start()
        await (await room.match()).started()
        bearer = [("authorization", f"Bearer {await room.ticket()}")]

        async def command(name, **fields):
            data = json.dumps(fields).encode()
            asked = wire.PlayerCommand(msg_type="command", action=name, data_json=data)
            call = secure.unary_unary("/tickwright.Channel/Command")
            return wire.CommandAck.FromString(
                await call(asked.SerializeToString(), metadata=bearer)
            )

        refusal, too_long = await command("play", number=3), await command("taunt", words="x" * 13)
        assert (refusal.code, refusal.reason) == (wire.COMMAND_REFUSED, "UNLUCKY")
        assert (too_long.code, too_long.field) == (wire.TOO_LARGE, "words")
        won = await command("win")
        await room.until(lambda state: state.last_result.ticks)
        assert won.ok and won.tick == room.state.last_result.ticks


def test_a_missing_extra_says_what_to_install(monkeypatch):
    for module in ("grpc_service", "mqtt_bridge", "mcp_tools"):
        monkeypatch.delitem(sys.modules, f"tickwright.server.bridges.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server", ModuleType("empty"))
    done = invoke("mcp")
    assert done.returncode == 2 and "pip install 'tickwright[mcp]'" in done.stderr
    for package in ("grpc", "aiomqtt"):
        monkeypatch.setitem(sys.modules, package, None)
    for extra, given in (("grpc", {"grpc_port": 0}), ("mqtt", {"mqtt_url": "mqtt://127.0.0.1"})):
        with pytest.raises(SettingsError, match=rf"pip install 'tickwright\[{extra}\]'"):
            asyncio.run(start_bridges(Settings(**given), None, None, None))
