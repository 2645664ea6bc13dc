"""The bundled games by touch, at 320 px upright and sideways."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.pages import PHONE, button, enter, labelled, standings
from tests.browser.test_td import BESIDE_ROAD, map_point
from tests.support.processes import http, serving, wait_for

LONG_NAME = "W" * 32
# Each control that is cut off or covered, and any text too small to read.
FLAWS = """(root) => [...root.querySelectorAll("*")].flatMap((each) => {
  const { left, top, right, bottom } = each.getBoundingClientRect();
  if (!each.checkVisibility() || right === left) return [];
  const name = each.ariaLabel ?? each.textContent;
  const hasText = [...each.childNodes].some((node) => node instanceof Text && node.data.trim());
  if (hasText && parseFloat(getComputedStyle(each).fontSize) < 11) return `${name} is tiny`;
  if (!each.matches("button, select, .stick")) return [];
  if (Math.min(left, top, innerWidth - right, innerHeight - bottom) < 0) return `${name} is cut`;
  const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
  return each.contains(onTop) ? [] : `${name} is covered`;
})"""


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    flags = ["--workers", 1, "--game", "arena,td,moba"]
    with serving(tmp_path_factory.mktemp("server"), *flags) as running:
        yield running


async def play(server, window, game, **options):
    page = await enter(await window(server.http, **PHONE), LONG_NAME)
    await labelled(page, "Game").select_option(game)
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    for name, value in options.items():
        await labelled(page, name).select_option(value)
    await button(page, "Create room").tap()
    await expect(labelled(page, "Room code")).to_be_in_viewport()
    return page


async def both_ways(page):
    """Sideways, and then upright again."""
    for width, height in ((568, 320), (320, 568)):
        await page.set_viewport_size({"width": width, "height": height})
        await page.evaluate("new Promise(requestAnimationFrame)")
        yield


async def expect_sound(page, selector=".stage"):
    async for _ in both_ways(page):
        assert await page.locator(selector).evaluate(FLAWS) == []


def overlap(one, other):
    return all(
        one[at] < other[at] + other[size] and other[at] < one[at] + one[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


async def test_arenas_controls_are_whole_and_cover_none_of_the_field(server, window):
    page = await play(server, window, "arena")
    await button(page, "Add a bot").tap()
    await button(page, "Start match").tap()
    await expect(labelled(page, "Scores")).to_contain_text("Bot 1")
    async for _ in both_ways(page):
        assert await page.locator(".stage").evaluate(FLAWS) == []
        field = await page.locator("canvas").bounding_box()
        for control in await page.locator(".touch button, .stick").all():
            assert not overlap(field, await control.bounding_box())


async def test_td_takes_no_stray_tap_and_shows_what_orders_in_a_pause_will_cost(server, window):
    page = await play(server, window, "td")
    await button(page, "Start match").tap()
    gold, card = labelled(page, "Gold"), labelled(page, "Tower")
    orders, paths = labelled(page, "Waiting orders").get_by_role("button"), page.locator(".td-path")
    await expect(page.locator(".td")).to_have_css("position", "absolute")
    await expect_sound(page)
    await button(page, "Dart 200").tap()
    spot = await map_point(page, *BESIDE_ROAD)
    for _ in range(2):
        await page.touchscreen.tap(*spot)
    await expect(gold).to_have_text("450")
    await button(page, "Pause").tap()
    await expect(page.locator(".pause")).to_have_css("pointer-events", "none")

    # A button opens under the finger, between its lifting and the click that follows.
    await page.evaluate("""addEventListener("pointerup", () => {
      const trap = document.querySelector(".td").appendChild(document.createElement("button"));
      trap.style = "position: fixed; inset: 0; width: 100%; height: 100%; pointer-events: auto";
      trap.onclick = () => (window.trapped = true);
      trap.id = "trap";
    }, { once: true })""")
    await page.touchscreen.tap(*spot)
    await expect(card).to_be_visible()
    assert await page.evaluate("document.getElementById('trap').remove(), window.trapped") is None
    await expect_sound(page)
    assert (await card.bounding_box())["y"] > 568 / 2 - 30

    await paths.first.dblclick()
    await expect(paths.first).to_contain_text("100")
    await paths.first.click()
    await expect(paths.first).to_contain_text("200")
    await paths.first.click()
    await expect(orders).to_contain_text(["50", "100", "200"])
    await expect(gold).to_have_text("100")
    await paths.first.click()
    await expect(page.locator(".td-notice")).to_have_text("Not enough gold")
    await orders.last.click()
    await labelled(page, "Target").press("n")
    await expect(orders).to_contain_text(["50", "100", "Start wave"])
    await page.reload()
    await expect(orders).to_contain_text(["50", "100", "Start wave"])
    await orders.last.click()
    await button(page, "Resume").tap()
    await expect(orders).to_have_count(0)
    await expect(gold).to_have_text("300")
    await page.touchscreen.tap(*spot)
    await expect(button(page, "Sell for 282")).to_be_visible()
    await expect(labelled(page, "Target")).to_have_value("First")


async def test_moba_is_read_and_played_by_touch(server, window):
    page = await play(server, window, "moba", Scenario="skirmish")
    await expect(labelled(page, "Team").locator("option")).to_have_text(["Dawn", "Dusk"])
    await expect(page.get_by_text("Bulwark: Shield yourself")).to_be_visible()
    await button(page, "Add a bot").tap()
    await button(page, "Start match").tap()
    for name in ("Shield Rush", "Bulwark", "Upheaval"):
        await button(page, f"Learn {name}").click()
    await expect_sound(page)
    await button(page, "Shield Rush").tap()
    await expect(labelled(page, "Aiming")).to_contain_text("Dash towards the pointer")
    await button(page, "Cancel").tap()
    await expect(labelled(page, "Aiming")).to_be_hidden()
    await button(page, "Bulwark").tap()
    await expect(labelled(page, "Buffs")).to_contain_text("Shield 90")

    await page.locator(".purse").tap()
    await button(page, "Buy Sage Circlet").dblclick()
    await button(page, "Buy Keen Greatsword").click()
    await expect(labelled(page, "Refusal")).to_have_text("Not enough gold")
    await expect(button(page, "Sell Sage Circlet")).to_have_count(1)
    layers = "it => Number(getComputedStyle(it).zIndex)"
    shop, refusal = [await labelled(page, it).evaluate(layers) for it in ("Shop", "Refusal")]
    assert refusal > shop
    async for _ in both_ways(page):
        assert (await labelled(page, "Shop").bounding_box())["height"] > 250
    await button(page, "Close").click()
    await button(page, "Hero and skills").click()
    await expect(labelled(page, "Hero")).to_contain_text("120 mana · 48.4 s cooldown")
    await button(page, "Close").click()
    await page.locator(".tally").click()
    items = labelled(page, "Heroes").locator("td:last-child img").first
    await expect(items).to_be_in_viewport(ratio=1)

    def running():
        (match,) = http(server, "/api/admin/matches?search=moba")[1]["matches"]
        return match

    def order(what, **body):
        http(server, f"/api/admin/matches/{running()['id']}/{what}", body)

    order("pause")
    await button(page, "Close").click()
    await expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    await button(page, "Recall").click()
    await expect(labelled(page, "Refusal")).to_have_text("The match is paused")
    await expect(labelled(page, "Notice")).not_to_contain_text("pilot")
    await page.goto("about:blank")
    too_long = running()["tick"] + 20 * 30
    order("resume")
    order("speed", speed=16)
    await asyncio.to_thread(wait_for, lambda: running()["tick"] > too_long)
    order("speed", speed=1)
    await page.goto(server.http)
    await expect(labelled(page, "Notice")).to_contain_text("a pilot played your hero")

    order("end")
    for team in ("Dawn", "Dusk"):
        await expect(standings(page).filter(has_text=team)).to_have_text(
            f"{team}KillsDeathsAssists"
        )
    await button(page, "Back to room").click(trial=True)
    await expect_sound(page, ".overlay")
