"""`new`, `check`, `catalog`, `replay explain` and `sim --profile`."""

import re
from itertools import count

import pytest

from tests.support.commands import invoke
from tickwright.server.authoring.typed_names import names_module
from tickwright.sim import find_game
from tickwright.sim.discovery import installed_games, source_of

_numbers = count()


@pytest.fixture
def project(tmp_path):
    """The package of a new game. Each has a name of its own, since Python imports only once."""
    name = f"made_{next(_numbers)}"
    assert invoke("new", tmp_path / name).returncode == 0
    return tmp_path / name / name


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def problems(project):
    done = invoke("check", project.parent, "--ticks", 30, "--json")
    assert done.returncode == bool(done.summary["problems"])
    return [f"{each['place']}: {each['message']}" for each in done.summary["problems"]]


@pytest.mark.parametrize(
    ("folder", "package"),
    [
        ("My Game!", "my_game"),
        ("json", "json_game"),
        ("arena", "arena_game"),
        ("Aux!", "aux_game"),
        ("2é", "game_2e"),
        ("塔", "my_game"),
    ],
)
def test_any_folder_name_gives_a_package_that_hides_nothing(tmp_path, folder, package):
    invoke("new", tmp_path / folder)
    assert f'name="{package}"' in (tmp_path / folder / package / "__init__.py").read_text()


def test_a_games_package_stands_for_its_project(project):
    done = invoke("sim", "--game", project.name, "--ticks", 1, "--json", cwd=project.parent)
    assert done.summary["game"] == project.name


def test_new_never_writes_into_a_folder_with_files(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    done = invoke("new", tmp_path)
    assert (done.returncode, "not empty" in done.stderr) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == ["mine.txt"]
    assert "pyproject.toml: No such file" in invoke("check", tmp_path).stderr


@pytest.mark.parametrize("name", [*installed_games(), "tickwright.games.starter:game"])
def test_the_bundled_games_pass_the_check_and_their_names_are_current(name):
    assert invoke("check", name, "--ticks", 20, "--json").summary == {"ok": True, "problems": []}
    if (names := source_of(name) / "names.py").exists():
        assert names.read_text() == names_module(find_game(name).source.rules)


def test_a_new_game_is_in_format_2_and_check_lists_the_guesses_of_format_1(project):
    with (project / "content" / "units.csv").open("a") as table:
        table.write("Bosses\n")
    (problem,) = problems(project)
    assert problem.startswith("units.csv, row 3: 'Bosses' has no values")
    (project / "content" / "format.toml").unlink()
    done = invoke("check", project.parent, "--ticks", 1, "--json")
    (line,) = done.summary["warnings"]
    assert (done.returncode, line["place"]) == (0, "units.csv, row 3")
    assert line["warning"].startswith("format 1 takes this row for a definition")


def test_check_lists_every_content_problem_with_its_file_row_and_field(project):
    edit(project / "content/units.csv", "220,fireball", "fast,firebal")
    edit(project / "content/fireball.toml", "cooldown", "cooldwn")
    assert sorted(problems(project)) == [
        "fireball.toml, line 3, skills.fireball.cooldwn: "
        "there is no field 'cooldwn'; did you mean 'cooldown'?",
        "units.csv, row 2, skills[0]: there is no skill 'firebal'; did you mean 'fireball'?",
        "units.csv, row 2, stats.speed: expected a number, not 'fast'",
    ]


def test_check_finds_missing_icons_stale_names_and_state_outside_the_tables(project):
    edit(project / "content/fireball.toml", "cost = 15", 'icon = "../rules.py"')
    edit(project / "names.py", '"burn"', '"scorch"')
    edit(project / "rules.py", "def place(", "TICKS = []\n\n\ndef place(")
    edit(
        project / "rules.py",
        "        wanted =",
        "        TICKS.append(0)\n        wizard.kills = len(TICKS)\n        wanted =",
    )
    icon, name, rollback = problems(project)
    assert icon.startswith("fireball.toml, line 2") and "no 'scorch' now" in name
    assert "wizard" in rollback and "kills" in rollback


def test_check_names_the_line_at_which_the_rules_raise(project):
    edit(project / "rules.py", "wanted = controls[wizard.seat]", "wanted = controls[99]")
    (found,) = problems(project)
    assert re.match(rf"{project.name}/rules.py, line \d+: IndexError", found)


HAZARDS = """
import time, math, numpy as np
from random import choice as pick
from pathlib import Path
HERE = Path(__file__).parent / "web"
KINDS = {1, 2}
def rule(a, b, seen: set[int], id):
    a = 0.5  # float
    a /= b  # float
    a = float(b)  # float
    a = math.sqrt(b)  # float
    a = math.isqrt(b) // 2 + id
    a = time.monotonic()  # clock
    a = pick(b)  # random
    a = np.random.rand()  # random
    a = hash("x")  # hash
    a = 1.5  # check: allow
    for each in KINDS: pass  # set
    a = [each for each in seen - {1}]  # set
    a = list(set(b))  # set
    a = seen.pop()  # set
    a = max(seen, key=abs)  # set
    a = sorted(KINDS), len(seen), 1 in KINDS, sum(each for each in seen), HERE / a
def other(seen):
    for each in seen: pass
"""


def test_check_flags_floats_clocks_randomness_and_set_iteration_but_not_in_the_bot(project):
    for name in ("extra.py", "bot.py"):
        with (project / name).open("a") as file:
            file.write(HAZARDS)
    lines = HAZARDS.splitlines()
    marked = {n: line.partition("  # ")[2] for n, line in enumerate(lines, 1)}
    expected = {n: word for n, word in marked.items() if word not in ("", "check: allow")}
    found = {int(re.search(r"extra.py, line (\d+)", it)[1]): it for it in problems(project)}
    assert found.keys() == expected.keys()
    assert all(word in found[line] for line, word in expected.items())


def test_a_table_as_a_designer_saves_it_gives_the_same_rules_hash(project):
    game = find_game(str(project.parent))
    edit(project / "content/format.toml", "# decimal", "decimal")
    (project / "content/units.csv").write_text(
        "单位表\r\n\r\nName;Skills;Title;Radius;Stats.Max HP;stats.max_mana;stats.mana_regen;"
        "stats.speed;Remains\r\n;;;\r\n WIZARD ;Fireball;Wizard;18,00;100;100;20;220,0;TRUE\r\n",
        "utf-8-sig",
    )
    assert game.source.reload().rules_hash == game.rules_hash


def test_a_replay_keeps_its_content_and_explains_a_damage_and_a_death(project, tmp_path):
    flags, replay = ["--game", project.parent, "--json"], tmp_path / "one.replay"
    ran = invoke("sim", *flags, "--players", 2, "--record", replay, "--profile").summary
    assert ran["winners"] and {"obey", "resolve_hits"} <= {it["system"] for it in ran["profile"]}
    edit(project / "content/fireball.toml", "damage = 20", "damage = 1")
    assert (
        invoke("sim", *flags, "--players", 2, "--ticks", ran["ticks"]).summary["scores"]
        != ran["scores"]
    )

    assert invoke("replay", "verify", replay, *flags).summary["ticks"] == ran["ticks"]
    chain = invoke("replay", "explain", replay, "--last-damage", *flags).summary["chain"]
    assert [each["kind"] for each in chain][:3] == ["input", "cast", "projectile"]
    assert chain[-1]["kind"] == "damage" and chain[0]["tick"] < chain[-1]["tick"] == ran["ticks"]
    death = invoke("replay", "explain", replay, "--last-death", "--decisions", *flags).summary
    assert [each["kind"] for each in death["chain"]][-2:] == ["damage", "death"]
    assert ("ended", "its unit died") in {(it["kind"], it["detail"]) for it in death["decisions"]}
    assert invoke("replay", "explain", replay, "--tick", 1, *flags).returncode == 1


def test_the_catalogue_shows_content_as_text_and_who_uses_each_hook(project, tmp_path):
    (project / "web/fire.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    edit(
        project / "content/fireball.toml",
        "cost = 15",
        'title = "<script>x</script>"\nicon = "fire.svg"',
    )
    (project / "content/hooks.toml").write_text('units.wizard.hooks = ["gloat"]')
    edit(project / "__init__.py", "unit=rules.Wizard", "unit=rules.Wizard, hooks=[gloat]")
    declared = 'from tickwright.combat import hook\n@hook("kill")\ndef gloat(_):\n    "Laughs."\n'
    edit(project / "__init__.py", "HERE =", declared + "HERE =")
    assert invoke("catalog", "--out", tmp_path / "c.html", cwd=project.parent).returncode == 0
    page = (tmp_path / "c.html").read_text()
    assert "<script" not in page and "&lt;script&gt;x" in page and "data:image/svg+xml" in page
    assert re.search(r'id="hooks-gloat".*?Laughs.*?href="#units-wizard"', page)
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r' id="([^"]+)', page))
    assert (
        "has no catalogue" in invoke("catalog", "--game", "swarm", "--out", tmp_path / "x").stderr
    )
