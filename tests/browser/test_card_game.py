"""A project made from the cards template, served as its README says and played in two windows."""

import asyncio
import os
import re
import shutil
import sys

from playwright.async_api import expect

from tests.browser.pages import PHONE, button, command_serving, enter, labelled
from tests.support.commands import invoke

# With no GPU, animations would be most of the work.
STILL = {"reduced_motion": "reduce"}
TAUNT = "<img src=x onerror=alert(1)><b>boo</b>"
# A client of the player's own making, logged in as a new guest.
FORGE = """async () => {
  const { connect } = await import("tickwright");
  const client = await connect(location.origin.replace("http", "ws"));
  await client.login({ name: "Eve" });
  const attempts = [
    client.storage.put("deck", Array(3).fill(["shark", "crab", "eel", "gull"]).flat()),
    client.storage.put("bought", ["shark"]),
    client.fetch("api/cards/shark/buy", { method: "POST" }),
    client.fetch("//127.0.0.1:1/api/cards"),
  ];
  const codes = await Promise.all(attempts.map((each) => each.catch((error) => error.code)));
  client.close();
  return codes;
}"""


def serving(project):
    readme = (project / "README.md").read_text()
    python, *arguments = re.search(r"```sh\n(.*)\n```", readme)[1].split()
    assert python == "python"
    # With no desktop, it only prints its address.
    env = os.environ | {"TICKWRIGHT_PORT": "0", "DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""}
    return command_serving(*arguments, program=[sys.executable], cwd=project, env=env)


async def use_account(page, how):
    await page.get_by_text("Use an account").click()
    await page.get_by_label("Username").fill("Ada")
    await page.get_by_label("Account password").fill("correct horse")
    await button(page, how).click()
    return page


def prompt(page):
    return page.locator(".prompt").get_by_role("status")


async def take_turns(ada, bo, shore):
    """Until a wave is about to break, Ada plays on its shore by keyboard and Bo passes by touch."""
    for turn in ("4 turns", "3 turns", "2 turns", "the last"):
        for page in (ada, bo):
            await expect(prompt(page)).to_contain_text(turn)
        if "Your turn" in await prompt(ada).inner_text():
            await ada.keyboard.press("1")
            await ada.keyboard.press(shore)
        elif turn in ("4 turns", "3 turns"):
            await button(bo, "Pass").tap()
        else:  # So soon after the last, another tap would be ignored as a double one.
            await button(bo, "Pass").press("Enter")


async def test_a_duel_leaves_coins_a_leaderboard_and_a_replay(window, tmp_path):
    project = tmp_path / "pearls"
    assert invoke("new", project, "--template", "cards").returncode == 0
    window.expected = "the server responded with a status of 40"  # The forger's two requests.

    async with serving(project) as url:
        ada, bo = await asyncio.gather(window(url, **STILL), window(url, **PHONE, **STILL))
        await asyncio.gather(use_account(ada, "Create account"), enter(bo, "<i>Bo</i>"))
        refusals = ["REFUSED", "NOT_ALLOWED", "INSUFFICIENT_FUNDS", "NOT_FOUND"]
        assert await bo.evaluate(FORGE) == refusals

        await button(ada, "Remove whale").dblclick()
        await button(ada, "Save deck").click()
        await expect(ada.locator("#toast")).to_have_text("A deck is a list of 12 cards")
        await button(ada, "Add crab").click()
        await button(ada, "Add eel").press("Enter")
        await button(ada, "Save deck").click()
        await expect(labelled(ada, "Deck")).to_contain_text("12 of 12 cards, saved")
        assert await bo.evaluate("document.documentElement.scrollWidth") == 320

        await asyncio.gather(*(button(page, "Find a duel").click() for page in (ada, bo)))
        await expect(prompt(ada)).to_contain_text("4 turns")
        waiting = bo if "Your turn" in await prompt(ada).inner_text() else ada
        await labelled(waiting, "Hand").get_by_role("button").first.click()
        await waiting.get_by_role("button", name="Reef").click()
        await expect(waiting.locator(".notice")).to_have_text("It is not your turn.")

        await button(waiting, "Later").click()
        await expect(waiting.get_by_text("waiting for")).to_be_visible()
        await button(waiting, "Open").click()
        shown = await waiting.locator(".clock").filter(has_text=" s").inner_text()
        await expect(waiting.locator(".clock")).not_to_have_text(shown)

        await labelled(bo, "Taunt").fill(TAUNT)
        await button(bo, "Say").tap()
        await expect(ada.get_by_role("log").first).to_have_text(TAUNT)
        await expect(ada.locator(".facts bdi")).to_have_text(["<i>Bo</i>", "Ada"])

        # Three waves bring the prize. They may also bring all the pearls that Ada needs.
        for shore in "asd":
            await take_turns(ada, bo, shore)
            next_wave = prompt(bo).filter(has_text="4 turns")
            await next_wave.or_(labelled(bo, "Scoreboard")).first.wait_for()
            if await labelled(bo, "Scoreboard").is_visible():
                break
        else:
            await button(bo, "Concede").tap()
            await button(bo, "Really?").press("Enter")
        await expect(ada.get_by_role("heading", name="Ada wins")).to_be_visible()
        await expect(labelled(ada, "Scoreboard")).to_contain_text("+20 coins")
        await button(ada, "Home").click()
        await expect(ada.locator(".purse")).to_have_text("20 coins")
        await asyncio.gather(ada.close(), bo.close())

    async with serving(project) as url:
        ada = await use_account(await window(url), "Sign in")
        await expect(ada.locator(".purse")).to_have_text("20 coins")
        await expect(labelled(ada, "Leaderboard").get_by_role("listitem")).to_have_text(["1Ada1"])
        await expect(labelled(ada, "Copies of whale")).to_have_text("0")
        await button(ada, "Buy turtle for 20 coins").click()
        await expect(ada.locator(".purse")).to_have_text("0 coins")
        await expect(button(ada, "Add turtle")).to_be_focused()
        await ada.close()

    (replay,) = (project / "tickwright-data" / "replays").iterdir()
    replay = shutil.move(replay, tmp_path)
    shutil.rmtree(project / "tickwright-data")
    (project / "server.py").unlink()
    verified = invoke("replay", "verify", replay, "--game", project)
    assert verified.returncode == 0, verified.stdout + verified.stderr
