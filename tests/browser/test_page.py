import asyncio
import os
import re
import shutil

import pytest
from playwright.async_api import expect

from tests.browser.firefox import firefox
from tests.browser.pages import (
    PHONE,
    button,
    column,
    command_serving,
    enter,
    expect_at,
    expect_no_error,
    expect_open_sockets,
    hold,
    inspect_seat,
    labelled,
    leave_match,
    standings,
)
from tests.support.processes import http, serving
from tickwright.clients import connect
from tickwright.games import arena
from tickwright.sim import ONE

MARKUP = "<img src=x onerror=alert(1)>"
CORNER = 18
HERO_X = """[...document.querySelectorAll(".inspector dt")]
  .find((each) => each.textContent === "x")?.nextSibling.textContent"""


async def test_two_players_go_from_an_empty_lobby_to_a_result_across_a_reload(server, window):
    ada = await enter(await window(server.http), "Ada")
    await expect(ada.get_by_text("No rooms yet")).to_be_visible()
    await ada.get_by_label("Score limit").fill("1")
    await ada.get_by_label("Title").fill(MARKUP)
    await button(ada, "Create room").click()
    bo = await enter(await window(server.http), MARKUP)
    await expect(bo.get_by_role("listitem")).to_contain_text(MARKUP)
    await button(bo, "Join").click()
    await button(bo, "Copy link").click()
    await expect(button(bo, "Copied")).to_be_visible()
    await bo.get_by_label("Message").press("ControlOrMeta+v")
    await expect(bo.get_by_label("Message")).to_have_value(bo.url)
    await bo.get_by_label("Message").fill("<b>hello</b>")
    await button(bo, "Send").click()
    await expect(ada.locator(".chat")).to_have_text(f"{MARKUP} <b>hello</b>")
    await button(ada, "Start match").click()
    await expect(ada.get_by_role("alert")).to_have_text(f"Waiting for {MARKUP}")
    await button(bo, "Ready").click()
    await expect(button(bo, "Ready")).to_have_attribute("aria-pressed", "true")
    await button(ada, "Start match").click()

    # From any spawn, sliding along the walls brings both to one corner. Each watches the other.
    for page, other in ((ada, 1), (bo, 0)):
        await inspect_seat(page, other)
        await hold(page, "w", "a")
    for page in (ada, bo):
        await expect_at(page, CORNER, CORNER)
        await expect(column(page, "tags0")).to_have_text("0")
    for page in (ada, bo):
        await hold(page, "w", "a", down=False)
        await page.keyboard.press("e")
        await expect(column(page, "hp")).to_have_text("65")
    await expect(labelled(ada, "Network")).to_contain_text(re.compile(r"\d ms.*kB/s.*corrections"))

    await bo.reload()
    await inspect_seat(bo, 1)
    assert await bo.evaluate("banners") == ["Reconnecting…"]
    await expect(column(bo, "hp")).to_have_text("65")
    await ada.evaluate("sockets.forEach(socket => socket.close())")
    await hold(bo, "Space")
    await expect(labelled(bo, "Feed")).to_have_text(f"{MARKUP} took out Ada")
    for page in (ada, bo):
        await expect(page.get_by_role("heading")).to_have_text(f"{MARKUP} wins")
        await expect(standings(page)).to_have_text(["PlayerScore", f"{MARKUP}Winner1", "Ada0"])
    assert await ada.evaluate("banners") == ["Reconnecting…"]

    await button(ada, "Rematch").click()
    await expect(bo.get_by_text("wants a rematch")).to_be_visible()
    await button(bo, "Rematch").click()
    await expect(labelled(bo, "Scores")).to_have_text(f"Ada0{MARKUP}0")
    await leave_match(ada)
    await expect(button(ada, "Create room")).to_be_visible()
    await expect(bo.get_by_role("heading")).to_have_text(f"{MARKUP} wins by forfeit")
    await expect(bo.get_by_text("Ada has left. There are too few players")).to_be_visible()
    await expect(button(bo, "Rematch")).to_be_disabled()
    await button(bo, "Back to room").click()
    await expect(bo.get_by_role("heading", name="Last match")).to_be_visible()


async def test_play_opens_a_room_for_two_on_one_keyboard_beside_a_python_client(window, tmp_path):
    opened, launcher = tmp_path / "opened", tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}\n')
    launcher.chmod(0o755)
    flags = ["--players", 3, "--mode", "framesync", "--port", 0, "--data-dir", tmp_path / "data"]
    flags += ["--latency-ms", 10]
    async with command_serving("play", *flags, env=os.environ | {"BROWSER": str(launcher)}) as url:
        page = await enter(await window(url), "Ada", "Two on this keyboard")
        code = await labelled(page, "Room code").inner_text()
        assert opened.read_text() == url
        assert page.url.endswith("&latency=10")
        async with connect(url.replace("http", "ws", 1), arena.game) as client:
            await client.login("Cy")
            room = await client.join_room(code)
            await room.ready()
            await expect(page.get_by_text("Cy", exact=True)).to_be_visible()
            await button(page, "Start match").click()
            match = await asyncio.wait_for(room.match(), 90)
            await inspect_seat(page, 0)
            await page.reload()
            await inspect_seat(page, 0)
            assert await page.evaluate("sockets.length") == 4
            await hold(page, "w", "a", "ArrowDown", "ArrowRight")
            await expect_at(page, CORNER, CORNER)
            await inspect_seat(page, 1)
            await expect_at(page, 1280 - CORNER, 800 - CORNER)
            async with asyncio.timeout(30):
                async for view in match:
                    places = [
                        (round(hero.x / ONE), round(hero.y / ONE)) for hero in view[arena.Hero]
                    ]
                    if places[:2] == [(CORNER, CORNER), (1280 - CORNER, 800 - CORNER)]:
                        break
            assert match.stats.hash_checks > 0 == match.stats.desyncs
            await leave_match(page)
            await expect(button(page, "Create room")).to_be_visible()
            await expect_open_sockets(page, 1)
            await expect_no_error(page)
        await page.close()


async def test_a_game_with_no_view_is_played_on_a_phone_with_teams_picks_and_a_bot(server, window):
    owner = await enter(await window(server.http), "Ada")
    await labelled(owner, "Game").select_option("walkers")
    await owner.get_by_label("Room password").fill("sesame")
    await button(owner, "Create room").click()
    phone = await window(await owner.get_by_label("Invitation link").input_value(), **PHONE)
    await enter(phone, "W" * 32)
    await labelled(phone, "Password").fill("barley")
    await expect_no_error(phone)
    await button(phone, "Enter").click()
    await expect(phone.get_by_role("alert")).to_have_text("The password is wrong")
    await labelled(phone, "Password").fill("sesame")
    await button(phone, "Enter").click()
    await labelled(phone, "Team").select_option(label="Team 1")
    await expect(owner.get_by_role("listitem").nth(1)).to_contain_text("Team 1")
    await labelled(phone, "Pick").select_option(label="guard")
    await expect(owner.get_by_role("listitem").nth(1)).to_contain_text("guard")
    assert await phone.evaluate("document.documentElement.scrollWidth") == 320
    await button(phone, "Ready").click()
    await expect(button(phone, "Ready")).to_have_attribute("aria-pressed", "true")
    await button(owner, "Add a bot").click()
    await button(owner, "Start match").click()

    await inspect_seat(owner, 2)
    await expect(column(owner, "x")).to_have_text(re.compile(r"^[1-9]"))
    await inspect_seat(owner, 1)
    await labelled(phone, "Move").click(position={"x": 10, "y": 55}, delay=600)
    await expect(column(owner, "x")).to_have_text(re.compile(r"^-"))

    twin = await window(server.http)
    token = await phone.evaluate("sessionStorage.getItem('tickwright.tokens')")
    await twin.evaluate("token => sessionStorage.setItem('tickwright.tokens', token)", token)
    await twin.reload()
    await expect(phone.get_by_text("from somewhere else")).to_be_visible()
    await leave_match(twin)
    await leave_match(owner)


async def test_a_guest_plays_reloads_and_sees_the_result_in_firefox(server, tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs Firefox")
    async with firefox(program, tmp_path) as page:
        await page.goto(server.http)
        await page.click("Continue")
        await page.click("Score limit", "label")
        await page.evaluate("document.activeElement.value = 100")
        await page.click("Create room")
        await page.click("Add a bot", times=2)
        await page.expect_text(".rows", "Bot 1")
        await page.click("Start match")
        await page.expect_text(".scores", "Bot 1")
        assert await page.evaluate("document.querySelectorAll('.chip').length") == 2

        await page.goto(await page.evaluate("location.href"))
        await page.click("Inspect")
        before = await page.until(HERO_X)
        await page.hold("wa")
        await page.until(f"{HERO_X} < {before}")
        (match,) = http(server, "/api/admin/matches?search=guest")[1]["matches"]
        http(server, f"/api/admin/matches/{match['id']}/end", {"reason": "enough"})
        await page.expect_text(".overlay h1", "Enough")
        await page.click("Rematch")
        await page.until("document.querySelector('.overlay')?.hidden")
        await page.click("Leave")
        await page.click("Leave match")
        await page.expect_text("[aria-label=Account]", "Cut short")
        assert page.errors == []


async def test_the_page_waits_for_a_full_server_and_says_so(chromium, window, tmp_path):
    with serving(tmp_path, "--workers", 1, "--game", "arena", "--max-connections", 1) as server:
        page = await window(server.http)
        async with connect(server.http.replace("http", "ws", 1)) as first:
            await first.login("first")
            await enter(page, "Ada")
            await expect(page.locator("#banner")).to_contain_text("Waiting for the server")
        await expect(button(page, "Create room")).to_be_visible()
        await expect(page.locator("#banner")).to_be_hidden()
        await page.close()
