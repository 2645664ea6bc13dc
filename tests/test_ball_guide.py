"""docs/ball-game.md quotes the ball template truly, and its edits have the effects that it says."""

import re

import pytest

from tests.support.commands import invoke
from tests.support.processes import ROOT

GUIDE = (ROOT / "docs" / "ball-game.md").read_text()
EDITS = re.findall(r"^```diff\n([^`]*)```\n(?:\n```text\n(.*)\n```)?", GUIDE, re.M)


def files_with(text, folder):
    files = [*folder.rglob("*.py"), *folder.rglob("*.js")]
    return [file for file in files if text in file.read_text()]


def test_each_excerpt_is_in_the_template():
    excerpts = re.findall(r"^```(?:py|js)\n(.*?)^```", GUIDE, re.M | re.S)
    template = ROOT / "tickwright" / "templates" / "ball"
    assert excerpts and EDITS
    assert [each for each in excerpts if not files_with(each, template)] == []


@pytest.mark.parametrize("number", range(len(EDITS)))
def test_check_answers_each_edit_as_the_guide_says(number, tmp_path):
    diff, complaint = EDITS[number]
    old, new = ("".join(re.findall(rf"^[{sign}](.*\n)", diff, re.M)) for sign in "-+")
    project = tmp_path / f"kickabout_{number}"
    assert invoke("new", project, "--template", "ball").returncode == 0
    [file] = files_with(old, project)
    file.write_text(file.read_text().replace(old, new))

    report = invoke("check", project, "--json").summary
    if complaint:
        assert any(complaint in problem["message"] for problem in report["problems"]), report
    else:
        assert report == {"ok": True, "problems": []}
