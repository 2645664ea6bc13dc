"""The Unity and Godot layers, the sample and both guides, on stand-ins for the engines.

They are all one program, from engines/, which is compiled once as for a desktop and once as for
WebGL. Its checks are in C#, and throw when they fail. They connect as a released game does: by wss
to one port that relays the matches, with a certificate from an authority that the system trusts.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.csharp.certificates import authority, issue, trust_in_the_system, write_identity
from tests.csharp.doc_blocks import write_blocks
from tests.csharp.toolchain import ROOT, environment, needs_toolchain, program, run, sources_in
from tests.support.processes import serving
from tests.support.services import free_port

pytestmark = needs_toolchain

HERE = Path(__file__).with_name("engines")
LAYERS = [ROOT / "csharp" / each for each in ("Runtime/Unity", "Samples~/Arena", "Godot~")]
# One has each input system. The editor defines UNITY_WEBGL too while that is the build target.
SYMBOLS = {
    "desktop": "UNITY_EDITOR,UNITY_WEBGL,ENABLE_LEGACY_INPUT_MANAGER",
    "webgl": "UNITY_WEBGL,ENABLE_INPUT_SYSTEM",
}
UNITY_CHECKS = [
    "TheTutorialMovesAHero",
    "TheSampleMovesAHero",
    "TheRunnerKeepsItsClient",
    "TheGuideFindsAMatch",
    "QuittingEarlyLogsNothing",
]

# Names in UnityEngine, Godot or System that a game's client could plausibly want for itself.
TAKEN_NAMES = """
    Action Animation Application Array Attribute Behaviour Buffer Cache Callable Camera Color
    Component Container Control Convert Cursor Curve Debug Display Engine Environment Error Event
    Exception Expression Font Gradient Grid Image Index Input Json Key Label Light List Logger
    Material Math Mesh Motion MultiplayerApi Network Node Object Path Performance Ping Plane Pose
    Progress Queue Random Range Rect Resolution Resource Resources Screen Script Shader Side Signal
    Social Space Stream Task Texture Theme Thread Time Timer Touch Transform Tree Type Variant
    Vector2 Vector3 Version Viewport Window
"""
# A static field may have only a type that cannot change, or be a table that is never written.
CONSTANT_TYPES = {"String", "TimeSpan", "UTF8Encoding", "ContentValue", "GameShape", "Byte[]"}


@cache
def engines(target):
    sources = sources_in(HERE, *LAYERS)
    for page in ("unity.md", "godot.md"):
        # A new project of either engine has nullable types off.
        sources += write_blocks(ROOT / "docs" / page, [], "object", nullable=False)
    return program(f"engines_{target}", sources, flags=[f"-define:{SYMBOLS[target]}"])


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, port, root = tmp_path_factory.mktemp("server"), free_port(), authority("root")
    certificate, key = write_identity(folder / "server.pem", [issue("server", root)])
    flags = ["--workers", 1, "--game", "arena", "--on-stop", "end", "--bots-after-s", 0.1]
    flags += ["--http-port", port]
    flags += [
        "--public-url",
        f"https://localhost:{port}",
        "--tls-cert",
        certificate,
        "--tls-key",
        key,
    ]
    with serving(folder, *flags), pytest.MonkeyPatch.context() as monkeypatch:
        trust_in_the_system(root, folder, monkeypatch)
        yield f"wss://localhost:{port}"


@pytest.fixture(scope="module")
def declarations():
    return [line.split() for line in run("mono", engines("desktop"), "describe").splitlines()]


def test_unity_plays_the_tutorial_and_the_sample(address):
    assert run("mono", engines("desktop"), "unity", address).split() == UNITY_CHECKS


@pytest.mark.skipif(not (shutil.which("node") and shutil.which("cc")), reason="needs Node.js, cc")
def test_a_webgl_build_plays_them_through_the_jslib(address, tmp_path):
    bridge = tmp_path / "bridge.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", bridge, HERE / "webgl_bridge.c"], check=True)
    command = ["mono", engines("webgl"), "unity", address]
    page_command = ["node", "--experimental-websocket", "--no-warnings", HERE / "webgl_page.js"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(page_command, cwd=ROOT, **pipes) as page:
        calls, answers = page.stdin.fileno(), page.stdout.fileno()
        linked = {"LD_PRELOAD": bridge, "WEBGL_CALLS_FD": calls, "WEBGL_ANSWERS_FD": answers}
        done = subprocess.run(
            command,
            env=environment() | {name: str(value) for name, value in linked.items()},
            pass_fds=(calls, answers),
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert (done.returncode, done.stdout.split()) == (0, UNITY_CHECKS), done.stderr


def test_godot_plays_its_guide(address, tmp_path):
    run("dotnet", engines("desktop"), "godot", address, tmp_path)
    device_id_and_token = list((tmp_path / "tickwright" / "default").iterdir())
    assert len(device_id_and_token) == 2


def test_no_type_that_users_import_clashes_with_an_engines(declarations):
    imported = {
        name.partition("`")[0]
        for kind, namespace, name in declarations
        if kind == "type" and namespace in ("Tickwright", "Tickwright.Games.Arena")
    }
    assert {"Client", "Match", "TickwrightRunner", "ArenaGame"} <= imported
    assert imported & set(TAKEN_NAMES.split()) == set()


def test_no_static_field_could_outlive_play_mode_with_other_contents(declarations):
    fields = [each for each in declarations if each[0] != "type"]
    assert fields
    assert [it for it in fields if it[0] != "readonly" or it[2] not in CONSTANT_TYPES] == []
