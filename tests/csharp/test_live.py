"""A console program on generated code plays against real servers, under .NET and Mono at once.

player/ has its scenarios. They all run together, so that their waits overlap. This module brings
on the trials that they ask for: killed workers, an upgrade, and 20 s without polling.
"""

import asyncio
import json
import os
import signal
import time
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import jwt
import pytest
from aiohttp import web

from tests.csharp import runners
from tests.csharp.checks import answers
from tests.csharp.games import cards, generated_sources
from tests.csharp.manual import compile_manual
from tests.csharp.toolchain import (
    RUNTIMES,
    environment,
    needs_toolchain,
    program,
    run,
    sources_in,
)
from tests.support.certificates import issue
from tests.support.processes import ROOT, serving, wait_for
from tests.support.services import free_port
from tickwright.server import Refusal, Server
from tickwright.server.replay_viewer import replay_viewer
from tickwright.testing import Replay

pytestmark = needs_toolchain

TRANSPORTS = ("tcp", "tls", "kcp", "wss", "ws")
SCENARIOS = (
    *("arena", "relayed_arena", "world", "accounts", "storage", "routes", "rooms", "parties"),
    *("ongoing_matches", "cards_lossy_kcp", *(f"cards_{each}" for each in TRANSPORTS)),
)
GAMES = ["arena", "tests.csharp.games:cards"]
SHARED_SETTINGS = {
    "workers": 1,
    "log_level": "warning",
    "storage_keys": "save=owner/owner",
    "leaderboards": "victories stat=victories keep=sum",
}
PROVIDER_SECRET = "the identity provider's long secret"
RULES = Path(runners.__file__).read_text()
UPGRADED_RULES = RULES.replace("FINISH = 5", "FINISH = 9").replace(
    "    seat: int\n", "    shield: int = 3\n    seat: int\n"
)


def studio_server(folder):
    """A server with a certificate, an identity provider and routes. It also takes plain clients."""
    issue(folder)
    server = Server(
        game=GAMES,
        port=0,
        data_dir=folder / "data",
        ready_file=folder / "ready.json",
        tls_cert=folder / "cert.pem",
        tls_key=folder / "key.pem",
        allow_plain=True,
        jwt_secret=PROVIDER_SECRET,
        jwt_audience="game",
        on_stop="end",
        **SHARED_SETTINGS,
    )

    @server.routes.put("/api/echo")
    async def echo(request):
        user, body = await server.user_of(request), await request.json()
        return web.json_response({"user": user, "q": request.query["q"], "body": body})

    @server.routes.get("/api/refuse")
    async def refuse(_):
        raise Refusal("no")

    return server


def relaying_server(folder):
    """A server behind one plain port, which upgrades its world when the rules are edited."""
    port = free_port()
    flags = ["--http-port", port, "--public-url", f"http://127.0.0.1:{port}/play", "--reload"]
    flags += ["--game", ",".join([*GAMES, "live_runners:game"]), "--on-stop", "end"]
    for name, value in SHARED_SETTINGS.items():
        flags += [f"--{name.replace('_', '-')}", value]
    return serving(folder, *flags, prefix=["env", f"PYTHONPATH={folder}"])


class Director:
    """Starts a player under each runtime, and does what the players ask."""

    def __init__(self, folder, studio, relay, cleanup):
        self.folder, self.studio, self.relay, self.cleanup = folder, studio, relay, cleanup
        self.ready = json.loads((folder / "ready.json").read_text())
        address = self.ready["tcp"].partition("://")[2]
        self.urls = {scheme: f"{scheme}://{address}" for scheme in ("tcp", "tls", "kcp")}
        self.urls |= {"wss": self.ready["ws"], "ws": f"{relay.ws.removesuffix('/play')}/play"}
        self.playing = set(RUNTIMES)
        self.ready_for_trial = {}  # The runtimes that are, by trial.
        self.progress = asyncio.Condition()
        self.trials_done = set()
        self.side_jobs = {}

    async def play(self, runtime, executable):
        """Returns each scenario's outcome."""
        claims = {"sub": runtime, "aud": "game", "exp": time.time() + 600}
        settings = self.urls | {
            "runtime": runtime,
            "http": self.ready["http"],
            "certificate": self.folder / "cert.pem",
            "provider_token": jwt.encode(claims, PROVIDER_SECRET),
        }
        arguments = [f"{name}={value}" for name, value in settings.items()]
        pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
        with_line_numbers = environment() | {"MONO_ENV_OPTIONS": "--debug"}
        player = await asyncio.create_subprocess_exec(
            runtime, executable, *arguments, env=with_line_numbers, **pipes
        )
        outcomes = {}
        try:
            async for line in player.stdout:
                print(time.strftime("%X"), runtime, line.decode(), end="")
                verb, name, *rest = line.decode().strip().split(" ", 2)
                if verb == "ask":
                    player.stdin.write(f"{await self.answer(runtime, name, *rest)}\n".encode())
                else:
                    outcomes[name] = " ".join([verb, *rest])
            if status := await player.wait():
                outcomes["program"] = f"failed with status {status}"
        finally:
            if player.returncode is None:
                player.kill()
            self.playing.remove(runtime)
            async with self.progress:
                self.progress.notify_all()
        return outcomes

    async def answer(self, runtime, question, argument=""):
        if question == "reserve":
            await self.studio.open_room("cards", [argument], bots=1)
        elif question == "replay":
            path = self.folder / "data/replays" / f"{argument}.replay"
            await asyncio.to_thread(wait_for, path.exists)
            viewer = replay_viewer(Replay.open(path), cards, "127.0.0.1", 0)
            return (await self.cleanup.enter_async_context(viewer)).replace("http", "ws", 1)
        else:
            await self.undergo(question, runtime)
            if question == "NoPolling":
                job = asyncio.to_thread(self.run_other_programs, runtime)
                self.side_jobs[runtime] = asyncio.create_task(job)
        return ""

    async def undergo(self, trial, runtime):
        """Brings a trial on once, when every player that has not ended is ready for it."""
        ready = self.ready_for_trial.setdefault(trial, set())
        ready.add(runtime)
        async with self.progress:
            await self.progress.wait_for(lambda: self.playing <= ready)
            self.progress.notify_all()
        if trial not in self.trials_done:
            self.trials_done.add(trial)
            self.bring_on(trial)

    def bring_on(self, trial):
        if trial == "KilledWorker":
            for pid in self.ready["battle_pids"] + self.relay.battle_pids:
                os.kill(pid, signal.SIGKILL)
        elif trial == "Upgrade":
            (self.folder / "relay/live_runners.py").write_text(UPGRADED_RULES)

    def run_other_programs(self, runtime):
        """These use the servers while the players are not polling."""
        requests = [f"connect {self.urls[each]} {self.folder / 'cert.pem'}" for each in TRANSPORTS]
        return SimpleNamespace(
            garbage=dict(zip(TRANSPORTS, answers(runtime, requests), strict=True)),
            manual=run(runtime, compile_manual(), self.urls["tcp"]),
        )


async def play_everything(folder):
    sources = sources_in(ROOT / "tests/csharp/player") + generated_sources()
    (folder / "relay").mkdir()
    (folder / "relay/live_runners.py").write_text(RULES)
    # The players have a time limit of their own, past which they say where they are stuck.
    async with AsyncExitStack() as cleanup, asyncio.timeout(600):
        executable, studio, relay = await asyncio.gather(
            asyncio.to_thread(program, "player", sources),
            cleanup.enter_async_context(studio_server(folder)),
            asyncio.to_thread(cleanup.enter_context, relaying_server(folder / "relay")),
            return_exceptions=True,
        )
        for each in (executable, studio, relay):
            if isinstance(each, BaseException):
                raise each
        director = Director(folder, studio, relay, cleanup)
        outcomes = await asyncio.gather(*(director.play(each, executable) for each in RUNTIMES))
        others = {runtime: await job for runtime, job in director.side_jobs.items()}
    return SimpleNamespace(outcomes=dict(zip(RUNTIMES, outcomes, strict=True)), others=others)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return asyncio.run(play_everything(tmp_path_factory.mktemp("csharp")))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_scenario_passes(played, runtime):
    outcomes = played.outcomes[runtime]
    failures = [f"{name} {outcome}" for name, outcome in outcomes.items() if outcome != "passed"]
    assert not failures, "\n".join(failures).replace(" | ", "\n")
    assert outcomes.keys() == set(SCENARIOS)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_only_monos_own_tls_allocates_on_an_open_connection(played, runtime):
    print(played.others[runtime].garbage)
    for transport, answer in played.others[runtime].garbage.items():
        most = 70_000 if runtime == "mono" and transport in ("tls", "wss") else 0
        assert int(answer.removeprefix("allocated ")) <= most, transport


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_manuals_program_plays(played, runtime):
    assert played.others[runtime].manual.count("A hero is at") == 2
