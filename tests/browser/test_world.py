import math

from playwright.async_api import expect

from tests.browser.pages import button, command_serving, enter, expect_no_error, labelled
from tests.support.commands import invoke

SECOND_PLAYER = """async () => {
  const client = await (await import("tickwright")).connect(`ws://${location.host}`);
  await client.login({ name: "Bob" });
  const match = await client.play({ game: "blob", spectators: true });
  const names = client.room.members.filter((each) => !each.bot)
    .map(({ seat }) => match.occupantAt(seat, match.confirmedTick).name);
  return [client.room.code, ...names, (await client.play("blob")) === match];
}"""


async def test_a_player_drops_into_a_new_world_project_leaves_and_comes_back(window, tmp_path):
    assert invoke("new", tmp_path / "blob", "--template", "world").returncode == 0
    flags = ["--game", tmp_path / "blob", "--no-browser", "--port", 0, "--data-dir", tmp_path / "d"]
    async with command_serving("play", *flags) as url:
        page = await enter(await window(url), "Ada")
        await expect(labelled(page, "Top ten").get_by_role("listitem")).to_have_count(10)
        await expect(labelled(page, "Mass")).to_contain_text("best")
        code = await page.locator(".stage .code").inner_text()

        await button(page.locator(".stage"), "Leave").click()
        await button(page, "Play Blob").click()
        await expect(page.locator(".stage .code")).to_have_text(code)
        for turn in range(40):  # It may be against an edge, so it tries every way.
            await page.mouse.move(450 + 200 * math.cos(turn), 300 + 200 * math.sin(turn))
            await page.wait_for_timeout(500)
            if "best 20" not in await labelled(page, "Mass").inner_text():
                break
        await expect(labelled(page, "Mass")).not_to_contain_text("best 20")
        assert await page.evaluate(SECOND_PLAYER) == [code, "Ada", "Bob", True]
        await expect_no_error(page)
        await page.close()
