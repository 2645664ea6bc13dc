"""`tickwright generate`, and the npm package as a TypeScript project uses it."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from enum import IntEnum

import pytest
from typer.testing import CliRunner

from tests.support.processes import ROOT
from tests.support.signs import Wood, signs
from tickwright.games import arena
from tickwright.server.authoring.generate.output import generated_files, write_files
from tickwright.server.commands.listing import app
from tickwright.sim import Batch, Command, Game, Input, Option, Row, SetupError, Text, column, held
from tickwright.sim.rows import row_class
from tickwright.sim.schema import Column

SDK = ROOT / "tickwright" / "clients" / "web"
TOOLS = ROOT / "node_modules" / ".bin"


class Carve(Command):
    """A comment must not end here: */"""

    depth: int = column(low=1, high=3)
    words: Text[8]
    wood: Wood


class Wave(Command):
    pass


class Delete(Command):
    void: IntEnum("class", {"two words": 1})
    constructor: int


class OddKeys(Input):
    constructor: int = held(0, 1)
    new: int = held(0, 1)


def carve(commands: Batch[Carve]) -> None: ...
def wave(commands: Batch[Wave]) -> None: ...
def delete(commands: Batch[Delete]) -> None: ...


def games():
    weather = Option("weather", "sun", choices=("sun", "rain"))
    odd = [Column(name=name) for name in ("new", "constructor", "a-b", 'q"*/')]
    odd.append(Column(name="größe", text_bytes=9))
    odd.append(Column(name="typeof", enum=IntEnum("Object", {"default": 0})))
    tables = [row_class(Row, "my table", odd), row_class(Row, "my_table", [Column(name="default")])]
    return [
        arena.game,
        replace(signs, commands=[Carve, Wave], handlers=[carve, wave], options=[weather]),
        Game(
            name="../1st",
            version=1,
            input=OddKeys,
            tables=tables,
            commands=[Delete],
            handlers=[delete],
        ),
    ]


def test_the_command_writes_checks_and_spares_other_files(tmp_path):
    def generate(*flags, lang="typescript", out=tmp_path / "src"):
        words = ["generate", "tests.support.signs:signs", "--lang", lang, "--out", str(out)]
        return CliRunner().invoke(app, [*words, "--json", *flags])

    path = tmp_path / "src" / "signs.ts"
    checked = generate("--check")
    assert (checked.exit_code, json.loads(checked.stdout)["stale"]) == (1, [str(path)])
    assert not path.exists()
    assert json.loads(generate().stdout)["written"] == [str(path)]
    text = path.read_text()
    assert not any(secret in text.lower() for secret in ("draft", "thought", "billed", "painted"))
    path.write_bytes(text.replace("\n", "\r\n").encode())
    assert generate("--check").exit_code == 0
    path.write_text(text.replace("words", "letters"))
    assert generate("--check").exit_code == 1
    assert (generate().exit_code, path.read_text()) == (0, text)

    assert generate(out=path).exit_code == 2
    with pytest.raises(SetupError, match="no language 'cobol', only csharp, typescript"):
        raise generate(lang="cobol").exception
    path.write_text("// Mine.\n")
    with pytest.raises(SetupError, match="was not generated"):
        raise generate().exception
    assert path.read_text() == "// Mine.\n"


@pytest.mark.skipif(
    not (shutil.which("npm") and (TOOLS / "vite").exists()),
    reason="needs Node.js, and `make node_modules`",
)
def test_a_vite_project_builds_against_the_packed_sdk_and_generated_types(tmp_path):
    def run(*command):
        path = {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            command, cwd=project, env=os.environ | path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    project = shutil.copytree(ROOT / "tests" / "browser" / "vite_project", tmp_path / "project")
    source = shutil.copytree(SDK, tmp_path / "sdk", ignore=shutil.ignore_patterns("node_modules"))
    (project / "package.json").write_text('{"type": "module"}')
    manual = (ROOT / "docs" / "javascript.md").read_text()
    (example,) = re.findall("^```ts\n(.*?)^```", manual, re.M | re.S)
    (project / "src" / "from_the_manual.ts").write_text(example)
    for game in games():
        write_files(generated_files(game, "typescript", project / "src" / "generated"))

    packed = run("npm", "pack", "--silent", source).split()[-1]
    assert not (source / "types").exists(), "declarations that are left behind would go stale"
    run("npm", "install", "--offline", "--no-audit", f"./{packed}")
    run("tsc")
    run("vite", "build")
    (bundle,) = (project / "dist" / "assets").glob("*.js")
    assert "JoinMatch" in bundle.read_text()

    ours, theirs = (json.loads((each / "package.json").read_text()) for each in (ROOT, SDK))
    assert theirs["devDependencies"].items() <= ours["devDependencies"].items()
