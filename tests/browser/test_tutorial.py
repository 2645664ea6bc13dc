"""Follows docs/tutorial.md as written, from `new` to a new skill in two browser windows."""

import re
import shlex
import subprocess
import sys

from playwright.async_api import expect

from tests.browser.pages import (
    button,
    column,
    command_serving,
    enter,
    expect_at,
    inspect_seat,
    labelled,
)
from tests.support.commands import invoke
from tests.support.processes import ROOT

CORNER = 28
BLOCK = re.compile(r"(?:as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


def follow_the_text(folder):
    """Saves its files and runs its commands, but for `play`, whose arguments it returns."""
    for path, language, text in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if language != "sh":
            (folder / path).write_text(text)
            continue
        for command, *arguments in map(shlex.split, text.splitlines()):
            if command == "cd":
                folder /= arguments[0]
            elif command == "python":
                output = subprocess.check_output(
                    [sys.executable, *arguments], cwd=folder, text=True
                )
                assert "3 passed" in output
            elif arguments[0] == "play":
                play = arguments
            else:
                done = invoke(*arguments, cwd=folder)
                assert done.returncode == 0, done.stdout + done.stderr
    return folder, play


async def test_the_tutorial_leads_to_a_new_skill_in_two_browsers(window, tmp_path):
    folder, play = follow_the_text(tmp_path)
    assert "Nova" in (folder / "catalog.html").read_text()
    flags = ["--port", 0, "--no-browser", "--data-dir", tmp_path / "data"]
    async with command_serving(*play, *flags, cwd=folder) as url:
        ada = await enter(await window(url), "Ada")
        bo = await enter(
            await window(await ada.get_by_label("Invitation link").input_value()), "Bo"
        )
        await button(bo, "Ready").click()
        await expect(button(bo, "Ready")).to_have_attribute("aria-pressed", "true")
        await button(ada, "Start match").click()
        for page in (ada, bo):
            await button(page, "Inspect").click()
            await labelled(page, "Table").select_option("wizard")
            await inspect_seat(page, 1)
            await page.keyboard.down("w")
            await page.keyboard.down("a")
        for seat in (0, 1):
            await inspect_seat(ada, seat)
            await expect_at(ada, CORNER, CORNER)
        await ada.keyboard.press("ShiftLeft")
        await expect(column(bo, "hp")).to_have_text("85")
        for page in (ada, bo):
            await page.close()
