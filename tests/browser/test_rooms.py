"""The home screen and rooms, for someone who double clicks, reloads and changes their mind."""

import asyncio
import json

from playwright.async_api import expect

from tests.browser.pages import (
    button,
    enter,
    expect_no_error,
    expect_open_sockets,
    labelled,
    standings,
)
from tickwright.clients import connect

TEAM_CHIPS = """async () => {
  const { scoreChips } = await import("./page/scores.js");
  const seats = [0, 1, 2].map((index) => ({ index, team: index % 2, presence: 1 }));
  const scores = seats.map(({ index }) => ({ seat: index, score: index + 1 }));
  const chips = scoreChips(seats, scores, ["Dawn", "Dusk"], (seat) => "abc"[seat], () => false);
  return chips.map((chip) => chip.textContent);
}"""


async def test_an_owner_double_clicks_and_reloads_and_loses_nothing(server, window):
    page = await enter(await window(server.http), "Ada")
    await labelled(page, "Tick limit (0 is none)").fill("20")
    await expect(labelled(page, "Score limit")).to_be_disabled()
    await page.get_by_label("Room password").fill("sesame")
    await button(page, "Create room").dblclick()
    await expect(page.get_by_text("tick limit 20 · no score limit")).to_be_visible()
    async with connect(server.tcp) as bo:
        await bo.login("Bo")
        code = await labelled(page, "Room code").inner_text()
        room = await bo.join_room(code, password="sesame")
        await room.say("hello")
        await page.reload()
        await expect(page.locator(".chat")).to_have_text("Bo hello")
        await button(page, "Add a player on this keyboard").dblclick(delay=60)
        await labelled(page, "Password").fill("sesame")
        await button(page, "Enter").dblclick()
        await expect(page.locator(".rows .name")).to_have_text(["Ada", "Bo", "Player 3"])
        await expect_open_sockets(page, 2)
        await room.ready()
        await expect(page.locator(".state")).to_have_text("Ready")
        await button(page, "Start match").dblclick()
        await (await room.match()).result()

        await expect(page.get_by_role("heading")).to_have_text("A draw")
        await expect(standings(page)).to_have_text(
            ["PlayerScore", "AdaDraw0", "BoDraw0", "Player 3Draw0"]
        )
        await room.rematch()
        await expect(page.get_by_text("Bo wants a rematch.")).to_be_visible()
        await button(page, "Rematch").dblclick(delay=60)
        await (await room.match()).result()
        await expect_no_error(page)
        await room.until(lambda state: not state.match_id)
        await room.rematch()
        await expect(page.get_by_text("Bo wants a rematch.")).to_be_visible()
        await button(page, "Back to room").click()
        await expect(page.get_by_text("Bo wants a rematch.")).to_be_visible()
        await button(page, "Ready").first.click()
        await button(page, "Ready").last.click()
        await (await room.match()).result()

    await button(page, "Back to room").click()
    await button(page, "Add a bot").dblclick(delay=150)
    await page.get_by_label("Message").fill("after the bot")
    await button(page, "Send").click()
    await expect(page.locator(".chat")).to_contain_text("after the bot")
    await expect(page.locator(".rows .name")).to_have_text(["Ada", "Bo", "Player 3", "Bot 1"])
    await button(page, "Leave").click()
    await expect(labelled(page, "Account").get_by_text("Draw")).to_have_count(3)
    await expect_open_sockets(page, 1)
    await expect_no_error(page)
    assert await page.evaluate(TEAM_CHIPS) == ["Dawn4a1c3", "Dusk2b2"]


async def test_a_search_is_cancelled_and_then_finds_a_match_for_someone_watching(server, window):
    async with connect(server.tcp) as host, connect(server.tcp) as bo:
        await host.login("Host")
        await bo.login("Bo")
        shown = await host.create_room("walkers", seats=1, spectators=True)
        await shown.start()
        await shown.match()
        page = await enter(await window(server.http), "Ada")
        await labelled(page, "Seats").fill("2")
        await button(page, "Find a match").click()
        party = labelled(page, "Party")
        await expect(party).to_contain_text("Arena…framesync · 2 seats · score limit 5")
        await button(page, "Cancel search").click()
        await expect(party).to_contain_text("Ada cancelled the search")
        await expect_no_error(page)

        await button(page, "Find a match").click()
        await button(page, "Watch").dblclick()
        await expect(button(page, "Freeze")).to_be_visible()
        await expect_open_sockets(page, 2)
        room = await bo.find_match("arena", seats=2, late_join=True, spectators=True)
        await asyncio.wait_for(room.match(), 30)
        await expect(page.locator(".legend")).to_be_visible()
        await button(page, "Leave").click()
        await expect(page.get_by_role("dialog")).to_contain_text("This match is rated")
        await button(page, "Cancel").click()
        await shown.leave()
        token = bo.token

    await expect(labelled(page, "Scores")).to_contain_text("Boaway")
    async with connect(server.tcp) as bo:
        await bo.login(token=token)
        await bo.room.leave()
    await expect(standings(page)).to_have_text(["PlayerScore", "AdaWinner0", "BoLeft0"])
    await button(page, "Back to room").click()
    await button(page, "Add a bot").click()
    await expect(page.locator(".rows .name")).to_have_count(2)
    for refused in ("Remove", "Add a player on this keyboard", "Copy link"):
        await expect(button(page, refused)).to_have_count(0)


async def test_a_player_renames_signs_in_logs_out_exports_and_deletes(server, window):
    async def give_credentials(within):
        await labelled(within, "Username").fill("lovelace")
        await labelled(within, "Account password").fill("correct horse")

    page = await window(server.http)
    name, dialog = page.locator(".masthead bdi"), page.get_by_role("dialog")
    await page.get_by_text("Use an account").click()
    await give_credentials(page)
    await enter(page, "Countess", "Create account")
    await expect(name).to_have_text("Countess")
    await button(page, "Log out").click()

    await enter(page, "Gest")
    await button(page, "Rename").click()
    await enter(dialog, "Guest", "Save")
    await expect(name).to_have_text("Guest")
    await page.evaluate("sessionStorage.clear()")  # As a new tab has it.
    await page.reload()
    await button(page, "Continue as Guest").click()
    await expect(name).to_have_text("Guest")
    await button(page, "Log out").click()
    await button(dialog, "Log out").click()

    await expect(button(page, "Continue")).to_be_visible()
    await expect(page.get_by_text("Continue as")).to_have_count(0)
    await enter(page, "Another")
    await button(page, "Sign in").click()
    await give_credentials(dialog)
    await button(dialog, "Sign in").click()
    await expect(name).to_have_text("Countess")
    await expect_open_sockets(page, 1)
    await expect_no_error(page)
    await page.reload()
    await expect(name).to_have_text("Countess")

    await button(page, "Rename").click()
    await enter(dialog, "<b>Ada</b>", "Save")
    await expect(name).to_have_text("<b>Ada</b>")
    await page.get_by_text("Your data").click()
    async with page.expect_download() as saving:
        await button(page, "Download").click()
    assert json.loads((await (await saving.value).path()).read_text())["name"] == "<b>Ada</b>"
    await button(page, "Delete account").click()
    await labelled(dialog, "Account password").fill("wrong horse")
    await button(dialog, "Delete for good").click()
    await expect(dialog.get_by_role("alert")).to_have_text("Password: it is wrong")
    await labelled(dialog, "Account password").fill("correct horse")
    await button(dialog, "Delete for good").click()
    await expect(page.get_by_text("Continue as")).to_have_text(["Continue as Another"])
    await expect_no_error(page)

    await button(page, "Continue as Another").click()
    await page.get_by_text("Add a password").click()
    await give_credentials(page)
    await button(page, "Keep this account").click()
    await expect(labelled(page, "Account").get_by_role("heading")).to_have_text("Account")
    assert await page.evaluate("localStorage['tickwright.guests']") == "[]"

    stale = json.dumps([{"userId": "1", "name": "<b>Gone</b>", "token": "old"}])
    await page.evaluate(
        "it => (sessionStorage.clear(), localStorage['tickwright.guests'] = it)", stale
    )
    await page.reload()
    await button(page, "Continue as <b>Gone</b>").click()
    await expect(page.locator("#toast")).to_contain_text("no longer knows <b>Gone</b>")
    await expect(page.get_by_text("Continue as")).to_have_count(0)
