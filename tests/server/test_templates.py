"""Each template of `tickwright new` makes a project that passes its checks."""

import subprocess
import sys

import pytest

from tests.support.commands import invoke
from tickwright.server.authoring.scaffold import templates


# tests/browser/test_tutorial.py does the same for the starter.
@pytest.mark.parametrize("template", sorted(templates().keys() - {"starter"}))
def test_a_new_project_passes_the_check_and_its_own_tests(template, tmp_path):
    project = tmp_path / f"new_{template}"
    made = invoke("new", project, "--template", template)
    assert made.returncode == 0, made.stderr
    assert templates()[template].next[0] in (project / "README.md").read_text()
    files = [path for path in project.rglob("*") if path.is_file()]
    assert [path for path in files if b"my_game" in bytes(path) + path.read_bytes()] == []
    assert not (project / "template.toml").exists()

    assert invoke("check", project, "--json").summary == {"ok": True, "problems": []}
    command = [sys.executable, "-m", "pytest", "-q"]
    tested = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=180)
    assert tested.returncode == 0, tested.stdout + tested.stderr


def test_an_unknown_template_lists_the_others_and_writes_nothing(tmp_path):
    done = invoke("new", tmp_path / "duel", "--template", "../games")
    assert done.returncode == 2
    assert all(f"{name}: " in done.stderr for name in templates())
    assert list(tmp_path.iterdir()) == []
