"""`tickwright generate --lang csharp`. client_checks/match/ runs the code that it writes."""

import json
import re
import sys
from enum import IntEnum

import pytest
from typer.testing import CliRunner

from tests.browser.test_generated_types import games as typescript_games
from tests.csharp.toolchain import BUILD, CORE, library, needs_toolchain, write_if_changed
from tickwright.server.authoring.generate.csharp import MATCH_MEMBERS
from tickwright.server.authoring.generate.output import generated_files
from tickwright.server.authoring.scaffold import scaffold, templates
from tickwright.server.commands.listing import app
from tickwright.sim import (
    ONE,
    Audience,
    Batch,
    Command,
    Event,
    Fixed,
    Game,
    Input,
    Option,
    Row,
    SetupError,
    Text,
    column,
    find_game,
    held,
    once,
)
from tickwright.sim.rows import row_class
from tickwright.sim.schema import Column

Color = IntEnum("Color", {"RED": 1, "Red": 2, "red": -(2**31), "1st": 4, "value__": 5})


class Stick(Input):
    """Push <b>it</b> & see, \u2028 or \x07 not."""

    value: int = held(0, 2**40)
    match_input: bool = held(0, 1)
    tilt: Fixed = held(-ONE, ONE)
    to_string: int = once()


class Member(Row):
    """</summary> ]]> &amp"""

    x: Fixed = 0
    x_raw: int = 0
    exists: bool = False
    untyped: int = 0
    member_row: int = 0
    get_type: Color = Color.RED
    hit_points: int = 0
    hitPoints: int = 0


class Heard(Event, name="input", audience=Audience.EVERYONE):
    tick: int
    source: Text[8]
    input_event: Fixed


class Equals(Command):
    params: int = 0
    string: int = column(low=1, high=3)
    event: Fixed = 0
    lock: bool = False
    out: Text[8] = ""


def equals(commands: Batch[Equals]) -> None: ...


awkward = Game(
    name="match",
    version=1,
    input=Stick,
    tables=[
        Member,
        *(row_class(Row, name, [Column(name="x")]) for name in ("data", "option", "名", "前\n<")),
    ],
    events=[Heard],
    commands=[Equals],
    handlers=[equals],
    picks=["picks", "class", "Class"],
    options=[
        Option("settings", 0, high=1),
        Option("default", "a b", choices=("a b", "a_b", '"<')),
        Option("game", "x", choices=("x",)),
    ],
    content={"units": {"units": {"id": 1}, "2nd": {"id": 2}, "none": {}}, "tags": ["a.b", "a_b"]},
)

# It uses the generated names beside engine types that have the names which the game gave.
USER = """
using Engine;
using Tickwright;
using Tickwright.Games.Match;
namespace Engine { class Color { } class InputEvent { } class Input { } }
static class User
{
    static object Use(MatchMatch match, Color color, InputEvent engines, MatchOptions sdks)
    {
        MemberRow row = match.MemberTable.Drawn[0];
        match.OnInput += (MatchInputEvent it) => match.Input.ToString2 = (int)it.Tick2;
        match.Input.Tilt = row.X + row.XRaw + row.XRaw2 + row.HitPoints2 + MatchContent.Units.N2nd;
        MatchGame.Settings(settings2: 1, @default: MatchDefault.AB2);
        return match.Commands.Equals2(@params: null, @string: 2, @lock: row.GetType2 > 0);
    }
}
"""


@needs_toolchain
def test_the_code_for_every_game_compiles_with_no_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    games = [awkward, *typescript_games(), *map(find_game, ("moba", "td", "swarm"))]
    for name, template in templates().items():
        scaffold(tmp_path / f"csharp_{name}", template)
        games.append(find_game(str(tmp_path / f"csharp_{name}")))
    folder = BUILD / "every_game"
    files = {folder / "User.cs": USER}
    for game in games:
        files |= generated_files(game, "csharp", folder)
    assert len(files) == len(games) + 1
    for path, text in files.items():
        write_if_changed(path, text.encode())
    library("every_game", files, [f"-doc:{folder / 'every_game.xml'}"])
    assert "Push &lt;b&gt;it&lt;/b&gt; &amp; see" in (folder / "every_game.xml").read_text(), (
        "a docstring is kept as text"
    )


def test_the_generator_knows_every_member_of_match():
    source = (CORE / "Match" / "Match.cs").read_text()
    declaration = r"^ {8}(?:public|protected|internal) [^=(\n{]*?(\w+)(?:<\w+>)?(?:\(| =>|$)"
    assert set(re.findall(declaration, source, re.M)) - {"Match"} == MATCH_MEMBERS


def test_a_unity_folder_keeps_its_other_files_and_is_checked_whatever_its_line_endings(tmp_path):
    def generate(game, *flags):
        words = ["generate", game, "--lang", "csharp", "--out", str(tmp_path), "--json", *flags]
        result = CliRunner().invoke(app, words)
        return result.exit_code, json.loads(result.stdout)

    path, others = tmp_path / "RelicsGame.g.cs", ("RelicsGame.g.cs.meta", "Mine.cs")
    for name in others:
        (tmp_path / name).write_text("kept")
    assert generate("tests.csharp.relics:first") == (0, {"ok": True, "written": [str(path)]})
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n").rstrip())
    assert generate("tests.csharp.relics:first", "--check") == (0, {"ok": True, "stale": []})
    code, answer = generate("tests.csharp.relics:second", "--check")
    assert (code, answer["stale"]) == (1, [str(path)])

    assert "Rest(" in path.read_text()
    generate("tests.csharp.relics:second")
    assert "Rest(" not in path.read_text()
    assert {each.name for each in tmp_path.iterdir()} == {path.name, *others}
    assert [(tmp_path / name).read_text() for name in others] == ["kept", "kept"]


def test_the_file_of_a_game_that_is_no_longer_named_is_reported_and_kept(tmp_path):
    def generate(*words, lang="csharp"):
        flags = ["--lang", lang, "--out", str(tmp_path), "--json"]
        result = CliRunner().invoke(app, ["generate", *words, *flags], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout).get("leftover")

    old, new = "tests.csharp.relics:first", "tests.csharp.runners:game"
    leftover = [str(tmp_path / "RelicsGame.g.cs")]
    (tmp_path / "Folder.cs").mkdir()
    assert generate(old) == generate(old, lang="typescript") == (0, None)
    assert generate(new) == (0, leftover)
    assert generate(new, "--check") == (1, leftover)
    assert generate(new, old, "--check") == (0, None)
    with pytest.raises(SetupError, match="two of the games would both be written"):
        generate(old, "tests.csharp.relics:second")
