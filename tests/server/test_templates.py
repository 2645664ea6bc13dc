"""Each template of `tickwright new` makes a project that passes its checks."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support.commands import invoke
from tests.support.processes import ROOT
from tickwright.server.authoring.scaffold import templates

CARD_GUIDE = (ROOT / "docs" / "card-game.md").read_text()
PYTHON_BLOCK = re.compile(
    r"(?:In `(\S+)`, after `([^`]+)` add:\n\n)?^```python\n(.*?)^```", re.M | re.S
)


def assert_is_renamed(project):
    files = [path for path in project.rglob("*") if path.is_file()]
    assert [path for path in files if b"my_game" in bytes(path) + path.read_bytes()] == []
    assert not (project / "template.toml").exists()


def check_and_test(project):
    """Returns what pytest printed."""
    assert invoke("check", project, "--json").summary == {"ok": True, "problems": []}
    command = [sys.executable, "-m", "pytest", "-v"]
    tested = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=180)
    assert tested.returncode == 0, tested.stdout + tested.stderr
    return tested.stdout


@pytest.mark.parametrize("template", templates())
def test_a_new_project_has_its_own_name_and_passes_its_checks(template, tmp_path):
    project = tmp_path / f"new_{template}"
    made = invoke("new", project, "--template", template)
    assert made.returncode == 0, made.stderr
    assert templates()[template].next[0] in (project / "README.md").read_text()
    assert_is_renamed(project)
    if template not in ("starter", "cards"):  # Those are checked as their guides are followed.
        check_and_test(project)


def test_the_card_guide_quotes_the_template_and_its_new_card_works(tmp_path):
    new = re.search(r"^tickwright (new .*)", CARD_GUIDE, re.M)[1]
    assert invoke(*shlex.split(new), cwd=tmp_path).returncode == 0
    (project,) = tmp_path.iterdir()
    source = "".join(path.read_text() for path in project.rglob("*.py"))
    for name, line, code in PYTHON_BLOCK.findall(CARD_GUIDE):
        if name:
            before, after = (project / name).read_text().split(f"{line}\n")
            (project / name).write_text(f"{before}{line}\n{code}{after}")
        else:
            assert code in source
    assert "test_an_otter_fetches_a_pearl PASSED" in check_and_test(project)


def test_a_package_does_not_hide_a_module_of_its_project(tmp_path):
    invoke("new", tmp_path / "server", "--template", "cards")
    assert (tmp_path / "server" / "server_game" / "rules.py").exists()


def test_an_unknown_template_lists_the_others_and_writes_nothing(tmp_path):
    done = invoke("new", tmp_path / "duel", "--template", "../games")
    assert done.returncode == 2
    assert all(f"{name}: " in done.stderr for name in templates())
    assert list(tmp_path.iterdir()) == []
