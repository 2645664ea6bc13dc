from playwright.async_api import expect

from tests.browser.pages import button, command_serving, enter, labelled

MEADOW = (2240, 1280)
BESIDE_ROAD, ON_ROAD = (-700, -260), (-700, -416)


async def map_point(page, x, y):
    """The whole meadow is fitted between the HUD's top row and its dock."""
    top, dock = [await page.locator(each).bounding_box() for each in (".td-top", ".td-dock")]
    upper, lower = top["y"] + top["height"], dock["y"]
    scale = min((dock["width"] - 16) / MEADOW[0], (lower - upper) / MEADOW[1])
    return dock["width"] / 2 + x * scale, (upper + lower) / 2 + y * scale


async def click_map(page, x, y):
    await page.mouse.click(*await map_point(page, x, y))


async def test_two_at_one_mouse_build_upgrade_sell_and_are_told_what_is_refused(window, tmp_path):
    flags = ["--game", "td", "--no-browser", "--port", 0]
    async with command_serving("play", *flags, "--data-dir", tmp_path) as url:
        page = await enter(await window(url), "Ada", "Two on this keyboard")
        await button(page, "Start match").click()
        gold, tower, notice = labelled(page, "Gold"), labelled(page, "Tower"), ".td-notice"
        await expect(gold).to_have_text("650")
        await expect(page.locator(".td")).to_have_css("position", "absolute")

        await button(page, "Dart 200").click()
        await click_map(page, *ON_ROAD)
        await expect(page.locator(notice)).to_have_text("Too close to the path")
        await page.keyboard.press("1")
        await click_map(page, *BESIDE_ROAD)
        await expect(gold).to_have_text("450")
        await click_map(page, *BESIDE_ROAD)
        for upgrade in ("Steel tips", "Oiled string", "Lookout"):
            await tower.get_by_role("button", name=upgrade).click()
        await expect(page.locator(notice)).to_contain_text("A tower takes two paths")
        await expect(gold).to_have_text("350")

        await button(page, "Player 2").click()
        await expect(gold).to_have_text("650")
        await expect(button(page, "Sell for 244")).to_be_disabled()
        await button(page, "Start wave").click()
        await expect(labelled(page, "Wave")).to_have_text("1 / 20")
        await button(page, "Start wave").click()
        await expect(page.locator(notice)).to_have_text("A wave is already running")
        await button(page, "Ada").click()
        await button(page, "Sell for 244").click()
        await expect(tower).to_be_hidden()

        await button(page, "Speed").click()
        await expect(button(page, "Speed")).to_have_text("2\u00d7")
        await page.keyboard.press("p")
        await expect(page.get_by_text("Paused", exact=True)).to_be_visible()
        await button(page, "Resume").click()
        await expect(page.get_by_text("Paused", exact=True)).to_be_hidden()
        await expect(button(page, "Speed")).to_have_text("2\u00d7")
        await page.close()
