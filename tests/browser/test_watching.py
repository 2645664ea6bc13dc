import asyncio
import re
from decimal import ROUND_HALF_UP, Decimal

from playwright.async_api import expect

from tests.browser.pages import (
    PHONE,
    button,
    column,
    command_serving,
    enter,
    expect_at,
    inspect_seat,
    labelled,
)
from tests.support.games import walkers
from tests.support.processes import ROOT, http
from tickwright.clients import connect
from tickwright.games import arena, moba, td
from tickwright.server.replay_viewer import replay_viewer
from tickwright.server.simulation import simulate
from tickwright.sim import ONE, Setup
from tickwright.sync.replay import Replay


def at_tick(tick):
    return re.compile(rf"tick {tick}$")


def exactly(value):
    return f"{(Decimal(value) / ONE).quantize(Decimal('1e-5'), ROUND_HALF_UP).normalize():f}"


async def test_a_replay_plays_pauses_scrubs_and_shows_the_recorded_state(window, tmp_path):
    path = tmp_path / "match.replay"
    with path.open("wb") as file:
        setup = Setup.filled(arena.game, 2, options={"ticks": 1800})
        simulate(arena.game, setup, journal=file.write)
    replay = Replay.open(path)
    async with command_serving("replay", "view", path, "--no-browser") as url:
        page = await window(url)
        time = labelled(page, "Time")
        await expect(time).to_have_text(re.compile(r"1:00 · tick [1-9]"))
        await button(page, "Pause").click()
        await expect(button(page, "Play")).to_be_visible()
        await inspect_seat(page, 1)
        await expect(column(page, "kind")).to_have_text("hero")
        for tick, control in ((700, "Tick"), (40, "Position")):
            await labelled(page, control).fill(str(tick - 5))
            await labelled(page, control).blur()
            await expect(time).to_have_text(at_tick(tick - 5))
            await button(page, "On one tick").click(click_count=5)
            await expect(time).to_have_text(at_tick(tick))
            hero = replay.seek(arena.game, tick)[arena.Hero][1]
            await expect_at(page, *(exactly(each) for each in (hero.x, hero.y)))

        other, box = replay.seek(arena.game, 40)[arena.Hero][0], page.locator("canvas")
        size = await box.bounding_box()
        scale = min(size["width"] / 1308, size["height"] / 828)
        x = size["width"] / 2 + (other.x / ONE - 640) * scale
        await box.click(position={"x": x, "y": size["height"] / 2 + (other.y / ONE - 400) * scale})
        await expect(labelled(page, "Row")).to_have_value(str(other.id))

        # At normal speed the rest would outlast the wait.
        await labelled(page, "Speed").select_option("16")
        await expect(button(page, "Play")).to_be_visible()
        await button(page, "Play").click()
        await expect(time).to_have_text(at_tick(1800))
        scores = "".join(f"{seat.name}{seat.score}" for seat in replay.result.seats)
        await expect(labelled(page, "Scores")).to_have_text(scores)
        await page.close()


async def test_a_spectator_pauses_rewinds_and_returns_to_live(server, window):
    async with connect(server.ws, walkers) as client:
        await client.login("Ada")
        room = await client.create_room("walkers", spectators=True)
        await room.add_bot()
        await room.start()
        match = await asyncio.wait_for(room.match(), 90)
        page = await enter(await window(server.http), "Bo")
        await button(page, "Watch").click()
        await inspect_seat(page, 1)
        await button(page, "Freeze").click()
        await expect(page.get_by_text("Frozen here; the match goes on")).to_be_visible()
        tick = int((await labelled(page, "Time").inner_text()).split()[-1])
        x = await column(page, "x").inner_text()
        async for _ in match:
            if match.confirmed_tick > tick + 30:
                break
        await expect(labelled(page, "Time")).to_have_text(at_tick(tick))
        # The bot takes one step a tick.
        await labelled(page, "Position").fill(str(tick + 10))
        await expect(column(page, "x")).to_have_text(str(int(x) + 10))
        await button(page, "Back one tick").click()
        await expect(column(page, "x")).to_have_text(str(int(x) + 9))
        await button(page, "Live").click()
        await expect(button(page, "Freeze")).to_be_visible()
        assert float(await column(page, "x").inner_text()) > int(x) + 20
        await room.leave()
        await button(page, "Back to rooms").click()
        await expect(button(page, "Create room")).to_be_visible()


async def test_a_replay_is_inspected_at_full_precision(window):
    replay = Replay.open(ROOT / "tests/fixtures/td.replay")
    tower = replay.seek(td.game, 701)[td.Tower][0]
    assert tower.angle % (ONE // 64), "players are sent it in 64ths"
    async with replay_viewer(replay, replay.rules_for(td.game), "127.0.0.1", 0) as url:
        page = await window(url)
        await labelled(page, "Tick").fill("701")
        await page.keyboard.press("Enter")
        await expect(labelled(page, "Time")).to_have_text(at_tick(701))
        await button(page, "Inspect").click()
        await labelled(page, "Table").select_option("tower")
        await labelled(page, "Row").select_option(str(tower.id))
        await expect(column(page, "angle")).to_have_text(exactly(tower.angle))
        await labelled(page, "Tick").fill("99999")
        await page.keyboard.press("Enter")
        await expect(labelled(page, "Tick")).to_have_value(str(replay.ticks))
        await page.close()


async def test_mobas_bar_leaves_the_picture_clear_in_a_replay_on_a_sideways_phone(window):
    replay = Replay.open(ROOT / "tests/fixtures/moba.replay")
    async with replay_viewer(replay, replay.rules_for(moba.game), "127.0.0.1", 0) as url:
        page = await window(url, **PHONE | {"viewport": {"width": 568, "height": 320}})
        await button(page, "Pause").tap()
        await expect(button(page, "Hero and skills")).to_be_visible()
        assert (await page.locator(".moba .bar").bounding_box())["x"] > 568 * 3 / 4
        await page.close()


async def test_a_seat_is_named_as_of_the_tick_that_is_shown(server, window):
    async with connect(server.tcp) as ada, connect(server.tcp) as bo, connect(server.tcp) as cy:
        for client, name in ((ada, "Ada"), (bo, "Bo"), (cy, "Cy")):
            await client.login(name)
        room = await ada.create_room(
            "arena", seats=3, options={"score_limit": 100}, late_join=True, spectators=True
        )
        await room.add_bot()
        await (await bo.join_room(room.code)).ready()
        await room.start()
        match, _ = await asyncio.gather(room.match(), bo.room.match())
        page = await enter(await window(server.http), "Di")
        await button(page.get_by_role("listitem").filter(has_text=room.code), "Watch").click()
        names = labelled(page, "Scores").locator(".name")
        await expect(names).to_have_text(["Ada", "Bot 1", "Bo"])
        await expect(labelled(page, "Time")).to_have_text(re.compile(r"tick [1-9]\d"))
        early = (await labelled(page, "Time").inner_text()).split()[-1]
        await bo.room.leave()
        await expect(labelled(page, "Feed")).to_contain_text("Bo left")
        await (await cy.join_room(room.code)).match()

        async def expect_both_occupants(page):
            names = labelled(page, "Scores").locator(".name")
            await expect(names).to_have_text(["Ada", "Bot 1", "Cy"])
            await labelled(page, "Tick").fill(early)
            await page.keyboard.press("Enter")
            await expect(names).to_have_text(["Ada", "Bot 1", "Bo"])

        await expect_both_occupants(page)
        await page.go_back()
        await expect(button(page, "Create room")).to_be_visible()
        http(server, f"/api/admin/matches/{match.id}/end", {})
        await room.until(lambda state: state.last_result.ticks)
        replay = Replay(http(server, f"/api/admin/replays/{match.id}")[1])
        async with replay_viewer(replay, arena.game, "127.0.0.1", 0) as url:
            await page.goto(url)
            await labelled(page, "Tick").fill(str(replay.ticks))
            await page.keyboard.press("Enter")
            await expect_both_occupants(page)
            await page.close()
