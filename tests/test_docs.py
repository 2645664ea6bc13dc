"""The code in the README and in docs/ runs as written."""

import re
import runpy
import shlex
import subprocess
import sys
from functools import partial

import pytest

from tests.support.commands import invoke
from tests.support.processes import ROOT, serving, tickwright
from tickwright.server.settings import Settings, load_settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These build a project, so each has a test of its own: tests/browser/test_first_game.py,
# tests/browser/test_tutorial.py and tests/server/test_templates.py.
TUTORIALS = ("first-game.md", "tutorial.md", "card-game.md")
NEVER_END = (["serve"], ["gateway"], ["battle"], ["play"], ["replay", "view"])
# These are only parsed here, because tests/server runs them in full.
ELSEWHERE = (*NEVER_END, ["smoke"])
NEED_A_SERVER = ("bots", "admin", "query")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--workers", 1) as running:
        yield running


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name not in TUTORIALS and (blocks(p, "python") or blocks(p, "sh"))],
    ids=lambda p: p.name,
)
def test_a_pages_commands_and_programs_run(page, server, tmp_path, monkeypatch):
    named = re.search(r"`(\w+\.py)`", page.read_text())
    program = tmp_path / (named[1] if named else "example.py")
    program.write_text("\n".join(blocks(page, "python")))
    token = (server.data / "admin-token").read_text()
    admin = {"TICKWRIGHT_URL": server.http, "TICKWRIGHT_ADMIN_TOKEN": token}
    admin["TICKWRIGHT_GATEWAY"] = server.kcp
    for line in "".join(blocks(page, "sh")).splitlines():
        port = server.tcp.rpartition(":")[2]
        command, *arguments = shlex.split(line.replace("50061", port), comments=True)
        if command == "tickwright":
            arguments += ["--help"] * any(arguments[: len(it)] == it for it in ELSEWHERE)
            run = partial(tickwright, env=admin) if arguments[0] in NEED_A_SERVER else invoke
            done = run(*arguments, cwd=tmp_path)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    if "asyncio.run" in program.read_text():
        subprocess.run([sys.executable, program, server.tcp], cwd=tmp_path, check=True, timeout=120)
    else:  # This process has the kernels loaded already.
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(program), run_name="__main__")


def test_the_first_game_type_checks(tmp_path):
    code = blocks(ROOT / "docs" / "games.md", "python")
    code.append("from typing import assert_type\nassert_type(Sign(mood=Mood.CALM).words, str)")
    (tmp_path / "coins.py").write_text("\n".join(code))
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "coins.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_setting_is_documented_and_the_example_loads(tmp_path):
    page = ROOT / "docs" / "commands.md"
    tables = page.read_text() + page.with_name("security.md").read_text()
    assert [name for name in Settings.model_fields if f"| `{name}` |" not in tables] == []
    (tmp_path / "example.toml").write_text(blocks(page, "toml")[0])
    assert load_settings(tmp_path / "example.toml", {}).battle_port == 50070


def test_the_bot_commentary_plays_to_a_result():
    command = [sys.executable, ROOT / "examples" / "watch_bots.py", "1"]
    output = subprocess.check_output(command, text=True, timeout=240)
    assert " scores " in output and " wins with 1: " in output
