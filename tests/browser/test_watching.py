import asyncio
import re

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
from tests.support.games import walkers
from tickwright.clients import connect
from tickwright.games import arena
from tickwright.server.simulation import simulate
from tickwright.sim import ONE, Setup
from tickwright.sync.replay import Replay


def at_tick(tick):
    return re.compile(rf"tick {tick}$")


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
        for tick in (700, 40):
            await labelled(page, "Position").fill(str(tick - 1))
            await expect(time).to_have_text(at_tick(tick - 1))
            await button(page, "On one tick").click()
            await expect(time).to_have_text(at_tick(tick))
            hero = replay.seek(arena.game, tick)[arena.Hero][1]
            await expect_at(page, *(f"{round(each / ONE, 2):g}" for each in (hero.x, hero.y)))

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
        await button(page, "Pause").click()
        await expect(button(page, "Play")).to_be_visible()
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
        await expect(button(page, "Pause")).to_be_visible()
        assert float(await column(page, "x").inner_text()) > int(x) + 20
        await room.leave()
        await button(page, "Back to rooms").click()
        await expect(button(page, "Create room")).to_be_visible()
