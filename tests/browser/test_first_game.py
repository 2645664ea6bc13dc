"""Follows docs/first-game.md as written, from an empty folder to a match in the browser."""

import os
import re
import shlex
import subprocess
import sys

from playwright.async_api import expect

from tests.browser.pages import button, column, command_serving, enter, hold, inspect_seat
from tests.support.commands import invoke
from tests.support.processes import ROOT

PAGE = (ROOT / "docs" / "first-game.md").read_text()
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
SLOW_ROUND_TRIP = re.compile(r"round trip ([2-9]\d\d|\d{4}) ms")
BROKEN_SCRIPT = {"body": "misspelt();", "content_type": "text/javascript"}


def apply_diff(file, diff):
    text = file.read_text()
    for hunk in diff.split("@@\n"):
        old, new = ("".join(re.findall(rf"^[ {sign}](.*\n)", hunk, re.M)) for sign in "-+")
        assert text.count(old) == 1, f"{file.name} does not have exactly one:\n{old}"
        text = text.replace(old, new)
    file.write_text(text)


def run_command(line, folder):
    """Runs a command that ends. For `play`, it steps the game as it stands at that point."""
    command, *arguments = shlex.split(line)
    if line == "python -m pytest":
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # The reader has no plugins.
        assert b"1 passed" in subprocess.check_output(
            [sys.executable, *arguments], cwd=folder, env=env
        )
    elif command == "tickwright":
        if arguments[0] == "play":
            assert invoke(*arguments, "--help").returncode == 0
            arguments = ["sim", *arguments[1:3], "--ticks", 5]
        done = invoke(*arguments, cwd=folder)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    else:
        assert line == "python server.py"


def follow_the_text(folder):
    for path, language, text in BLOCK.findall(PAGE):
        if language == "sh":
            run_command(text.strip(), folder)
        elif language == "diff":
            apply_diff(folder / path, text)
        elif language != "text":
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)


async def test_the_tutorial_leads_to_a_loadout_a_command_and_predicted_movement(window, tmp_path):
    follow_the_text(tmp_path)
    # With no desktop, the server only prints its address.
    env = os.environ | {"TICKWRIGHT_PORT": "0", "DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""}
    async with command_serving("server.py", program=[sys.executable], cwd=tmp_path, env=env) as url:
        page = await enter(await window(f"{url}/?latency=200"), "Ada")
        await expect(page.get_by_text("Your loadout: nothing")).to_be_visible()
        await button(page, "Start with a magnet").click()
        await expect(page.get_by_text("Your loadout: magnet")).to_be_visible()
        await button(page, "Create room").click()
        await button(page, "Start match").click()

        await button(page, "Buy boots").click()
        await expect(page.get_by_text("That costs 3 coins")).to_be_visible()
        await inspect_seat(page, 0)
        await expect(column(page, "reach")).to_have_text("35")
        await hold(page, "d")
        await expect(column(page, "x")).not_to_have_text("0")
        await page.reload()
        await expect(page.get_by_label("Network")).to_contain_text(SLOW_ROUND_TRIP)
        await page.close()

        window.expected = "misspelt is not defined"
        page = await window(url)
        await page.route("**/view.js", lambda it: it.fulfill(**BROKEN_SCRIPT))
        await enter(page, "Bo")
        await button(page, "Create room").click()
        await button(page, "Start match").click()
        await expect(page.get_by_text("view did not load: ReferenceError")).to_be_visible()
        await page.close()
