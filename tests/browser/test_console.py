"""The console, and the page's accounts and matchmaking, in Chromium."""

import asyncio
import json
import os
import signal

import pytest
from playwright.async_api import expect

from tests.browser.pages import button, enter, expect_no_error, expect_open_sockets, labelled
from tests.support.games import Walker, walkers
from tests.support.play import refused
from tests.support.processes import http, serving, wait_for
from tests.support.trusted_game import gifts
from tickwright.clients import connect, wire
from tickwright.testing import Replay

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    games = "tests.support.prizes:paying_walkers,tests.support.trusted_game:gifts"
    flags = ["--workers", 2, "--game", games, "--hash-every", 1]
    flags += ["--leaderboards", "wins stat=wins keep=sum"]
    with serving(tmp_path_factory.mktemp("server"), *flags) as running:
        yield running


async def test_an_operator_watches_steers_ends_and_bans(server, window):
    page = await window(f"{server.http}/admin/")
    window.expected = "status of 40"
    await labelled(page, "Admin token").fill("wrong")
    await button(page, "Open").click()
    await expect(page.get_by_role("alert")).to_contain_text("token is missing or wrong")
    await labelled(page, "Admin token").fill((server.data / "admin-token").read_text())
    await button(page, "Open").click()
    await expect(button(page, "Sign out")).to_be_visible()
    await expect_no_error(page)
    async with connect(server.tcp, walkers) as client:
        await client.login(NAME)
        room = await client.create_room("walkers")
        await room.start()
        match = await room.match()
        await expect(page.locator("tbody tr")).to_contain_text(NAME)
        await expect(labelled(page, "Matches").locator("b")).to_have_text("1")
        match._core.follower.confirmed.owned(Walker, 0).y = 5

        await button(page, "Spectate").dblclick()
        await button(page, "Pause match").click()
        await expect(page.get_by_text("Paused", exact=True)).to_be_visible()
        await asyncio.to_thread(wait_for, lambda: match.paused)
        await button(page, "Resume match").click()
        await expect(button(page, "Pause match")).to_be_visible()
        await page.go_back()
        await expect_open_sockets(page, 0)
        match.send(cast=1)
        await anext(view async for view in match if view.owned(Walker, 0).casts)
        await labelled(page, "Speed").select_option("2")
        await button(page, "Pause").click()
        await expect(page.locator("tbody tr")).to_contain_text("Paused")
        await asyncio.to_thread(wait_for, lambda: (match.paused, match.speed) == (True, 2))
        await button(page, "End").click()
        await labelled(page, "Reason").fill("maintenance")
        await button(page, "Confirm").click()
        assert (await match.result()).detail == "maintenance"

        for tab, words in (("Workers", "walkers"), ("Rooms", room.code), ("Results", "stopped")):
            await button(page, tab).click()
            await expect(page.locator("tbody")).to_contain_text(words)
        await labelled(page, "Search").fill("nobody")
        await expect(page.get_by_text("No results match.")).to_be_visible()
        await labelled(page, "Search").fill(f"Walkers {match.id[:6]} onerror")
        await expect(page.locator("tbody")).to_contain_text(f"{NAME}: 1")
        await page.reload()
        async with page.expect_download() as saving:
            await button(page, "Download").click()
        assert Replay.open(await (await saving.value).path()).header.match_id == match.id
        await button(page, "Replays").click()
        await expect(page.locator("tbody")).to_contain_text(f".replaywalkers{NAME}: 1")
        await button(page, "Desyncs").click()
        await button(page, "Show").click()
        await expect(page.locator("dialog td")).to_have_text(["walker", "1", "y", "0", "5"])
        await button(page, "Close").click()

        await button(page, "Players").click()
        await button(page, "Ban").click()
        await button(page, "Confirm").click()
        with refused(wire.BANNED):
            await room.until(lambda state: False)
    await button(page, "Bans").click()
    await button(page, "Unban").click()
    await expect(page.get_by_text("No bans.")).to_be_visible()

    await button(page, "Accounts").click()
    await labelled(page, "Search").fill("IMG")
    await button(page, "Ban").click()
    await labelled(page, "Reason").fill("rude while offline")
    await labelled(page, "Hours").fill("9999999")
    await button(page, "Confirm").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Hours")
    await labelled(page, "Hours").fill("1")
    await button(page, "Confirm").click()
    await expect(page.locator("tbody")).to_contain_text("Banned")
    assert http(server, "/api/admin/bans")[1]["bans"][0]["reason"] == "rude while offline"

    await button(page, "Details").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    await expect(labelled(page, "Account")).to_contain_text("rude while offline")
    documents, stored = labelled(page, "Documents"), f"/api/admin/accounts/{client.user_id}"
    await button(page, "New document").click()
    await labelled(page, "Key").fill("deck/1")
    await labelled(page, "JSON").fill(json.dumps({"name": NAME}))
    await button(page, "Save").click()
    await expect(documents.locator("code")).to_contain_text(NAME)
    await button(documents, "Edit").click()
    http(server, f"{stored}/documents/deck/1", {"value": "meanwhile"}, method="PUT")
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("at version 2")
    await button(page, "Cancel").click()
    await expect(documents.locator("code")).to_have_text('"meanwhile"')
    await button(documents, "Delete").click()
    await button(page, "Confirm").click()
    await expect(documents).to_contain_text("No documents.")
    await button(page, "Delete account").click()
    await button(page, "Delete for good").click()
    await expect(button(page, "Sign out")).to_be_visible()
    assert http(server, stored)[0] == 404


READ_ECONOMY = """async ([url, token]) => {
  const client = await (await import("tickwright")).connect(url);
  await client.login({ token });
  const { coins } = await client.wallet.balances();
  const newest = await client.wallet.ledger({ limit: 1 });
  const older = await client.wallet.ledger({ after: newest.next });
  const [{ name }] = await client.leaderboards.list();
  const [{ user_id }] = (await client.leaderboards.around(name, { limit: 1 })).entries;
  const [{ rank }] = (await client.leaderboards.top(name)).entries;
  client.close();
  return [coins === Number.MAX_SAFE_INTEGER, older.entries[0].amounts, user_id, rank];
}"""


async def test_an_operator_adjusts_a_wallet_and_removes_a_leaderboards_entry(server, window):
    async with connect(server.tcp) as client:
        await client.login(NAME)
        room = await client.create_room("walkers", options={"ticks": 2})
        await room.start()
        await room.match()
        await room.until(lambda state: state.last_result.ticks)
        await room.leave()
    page = await window(f"{server.http}/admin#account?id={client.user_id}")
    window.expected = "status of 409"
    await labelled(page, "Admin token").fill((server.data / "admin-token").read_text())
    await button(page, "Open").click()
    await button(page, "Adjust").click()
    await labelled(page, "Currency").fill("coins")
    await page.get_by_label("Reason").fill(NAME)
    await page.get_by_label("Amount").fill("-11")
    await button(page, "Confirm").click()
    await expect(page.get_by_role("dialog")).to_contain_text("Not enough coins")
    await page.get_by_label("Amount").fill(str(2**53 - 11))
    await button(page, "Confirm").click()
    await expect(labelled(page, "Wallet")).to_contain_text(f"{2**53 - 1:,} coinsoperator{NAME}")
    read = await page.evaluate(READ_ECONOMY, [server.ws, client.token])
    assert read == [True, {"coins": 10}, client.user_id, 1]

    await button(page, "Back to accounts").click()
    await button(page, "Leaderboards").click()
    await button(page, "Show").click()
    entry = page.get_by_role("dialog").get_by_role("row").filter(has_text=client.user_id)
    await expect(entry).to_contain_text(f"1{NAME}")
    await button(entry, "Remove").click()
    await button(page, "Confirm").click()
    await expect(entry).to_have_count(0)
    assert http(server, f"/api/admin/leaderboards/wins?around={client.user_id}")[1]["entries"] == []


async def test_a_long_name_leaves_a_matchs_buttons_in_sight(server, window):
    page = await window(f"{server.http}/admin", viewport={"width": 1280, "height": 720})
    await labelled(page, "Admin token").fill((server.data / "admin-token").read_text())
    await button(page, "Open").click()
    async with connect(server.tcp, walkers) as client:
        await client.login("W" * 32)
        room = await client.create_room("walkers")
        await room.start()
        await room.match()
        await expect(button(page, "End")).to_be_in_viewport(ratio=1)
        await button(page, "End").click()
        await button(page, "Confirm").click()
        await expect(page.get_by_text("No matches.")).to_be_visible()


async def test_a_party_is_matched_on_the_page_and_plays_on_when_its_worker_is_killed(
    server, window
):
    ada, bo = await window(server.http), await enter(await window(server.http), "Bo")
    await ada.get_by_text("Use an account").click()
    await labelled(ada, "Username").fill("Ada")
    await labelled(ada, "Account password").fill("correct horse")
    await button(ada, "Create account").click()
    await button(ada, "Start a party").click()
    await labelled(bo, "Party code").fill(await ada.locator(".badge").inner_text())
    await button(bo, "Join party").click()
    await expect(ada.locator(".rows bdi")).to_contain_text(["Bo"])
    await labelled(ada, "Game").select_option("walkers")
    await labelled(ada, "Seats").fill("3")
    await labelled(ada, "Tick limit (0 is none)").fill("150")
    await button(ada, "Find a match").click()
    await button(bo, "Join the search").click()
    async with connect(server.tcp) as cy:
        await cy.login("Cy")
        wanted = {"seats": 3, "options": {"ticks": 150}, "late_join": True, "spectators": True}
        match = await (await cy.find_match("walkers", **wanted)).match()
        await match.started()
        await ada.locator("canvas").wait_for()
        os.kill(http(server, "/api/admin/matches")[1]["matches"][0]["pid"], signal.SIGKILL)
        window.expected = "ERR_CONNECTION_"
        await asyncio.to_thread(wait_for, lambda: match.epoch > 1)
        match.send(cast=1)
        for page in (ada, bo):
            await expect(page.get_by_text("Cy wins")).to_be_visible()
        await expect(labelled(ada, "Scoreboard")).to_contain_text("+10 coins · casts 1")
        assert sum(each.drops for each in match.view["walker"]) == sum(
            e.returns for e in match.view["walker"]
        )
    await button(ada, "Back to room").click()
    await button(ada, "Leave").click()
    await expect(ada.get_by_text("after 1 rated")).to_be_visible()
    await expect(labelled(ada, "Account")).to_contain_text("casts 0")
    await button(ada, "Log out").click()
    await expect(labelled(ada, "Your name")).to_be_visible()


async def test_a_player_is_put_in_a_reserved_room_and_an_operator_injects_an_event(server, window):
    page = await enter(await window(server.http), "Reserved")
    await expect(button(page, "Create room")).to_be_visible()
    (player,) = http(server, "/api/admin/players?search=Reserved")[1]["players"]
    async with connect(server.tcp) as rival:
        await rival.login(NAME)
    order = {"game": "gifts", "players": [{"user_id": player["id"], "pick": 1}, rival.user_id]}
    opened = http(server, "/api/admin/rooms", order)[1]
    await expect(page.locator(".rows .name")).to_have_text(["Reserved", NAME])
    await expect(page.get_by_text("Seats are kept until")).to_be_visible()
    await expect(page.get_by_role("button")).to_have_text(["Leave", "Send"])
    await button(page, "Leave").click()
    await expect(page.locator("#toast")).to_contain_text(f"Join room {opened['code']} to take")
    await page.goto(f"{server.http}/?room={opened['code']}")

    async with connect(server.tcp, gifts) as back:
        await back.login(token=rival.token)
        match = await back.room.match()
        await page.locator("canvas").wait_for()
        await match.started()  # If the page left sooner, the match would wait 10 s for it.
        await page.goto(f"{server.http}/admin")
        await labelled(page, "Admin token").fill((server.data / "admin-token").read_text())
        await button(page, "Open").click()
        await button(page, "Inject").click()
        await labelled(page, "Event").fill("given")
        await labelled(page, "Fields, as JSON").fill('{"seat": 1, "item": 98}')
        await button(page, "Confirm").click()
        ticks = (await match.result()).ticks
        await expect(page.locator("#toast")).to_contain_text(f"applied on tick {ticks}")
