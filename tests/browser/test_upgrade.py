"""A page that plays on in a world while its code is edited, and the replay that this leaves."""

import asyncio
from itertools import pairwise

from playwright.async_api import expect

from tests.browser.pages import column, enter, expect_no_error, hold, inspect_seat, labelled
from tests.support.commands import invoke
from tests.support.processes import http, serving, wait_for
from tickwright.server.replay_viewer import replay_viewer
from tickwright.sim import find_game
from tickwright.testing import Replay

RULES = """
from pathlib import Path
from tickwright.sim import *

class Keys(Input):
    step: int = held(-1, 1)

class Runner(Row, owner="seat", position=("x", "y")):
    mana: int = 7
    seat: int
    x: int = column(predicted=True)
    y: int = 0
    score: int = 0

def move(view, runner, keys):
    runner.x = min(runner.x + keys.step, 5)

def run(world: World, runners: Table[Runner], keys: Table[Keys]):
    for runner in runners:
        move(world, runner, keys[runner.seat])
        runner.score = max(runner.score, 10 * runner.x)

def come(world: World, changes: Batch[SeatChanged]):
    for change in changes:
        if change.presence == Presence.JOINED:
            world.spawn(Runner(seat=change.seat))

game = Game(
    name="runners", version=1, input=Keys, tables=[Runner], handlers=[come], systems=[run],
    drop_in=DropIn(), modes=["statesync"],
    predictors=[EntityPredictor(Runner, move)], view=Path(__file__).parent / "web",
)
"""
PATCHED = (
    RULES.replace("    mana: int = 7\n", "")
    .replace("score: int = 0", "score: int = 0\n    shield: int = 3")
    .replace("step, 5)", "step, 9)")
)
VIEW = """
import generic from "../../page/generic_view.js";
import { LABEL } from "./label.js";
export default {
  create(host) {
    if (!window.states) {
      window.states = [];
      host.match.on("state", (tick) => states.push([tick, performance.now()]));
    }
    host.hud.append(LABEL);
    return generic.create(host);
  },
};
"""


async def test_a_page_keeps_its_place_and_score_through_an_upgrade(window, tmp_path, monkeypatch):
    rules, web = tmp_path / "live_rules.py", tmp_path / "web"
    web.mkdir()
    rules.write_text(RULES)
    (web / "view.js").write_text(VIEW)
    (web / "label.js").write_text('export const LABEL = "first view";')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with serving(tmp_path, "--workers", 1, "--game", "live_rules:game", "--reload") as server:
        page = await enter(await window(f"{server.http}/?play=runners"), "Ada")
        await inspect_seat(page, 0)
        await hold(page, "d")
        await expect(column(page, "score")).to_have_text("50")
        await hold(page, "d", down=False)
        await expect(column(page, "mana")).to_have_text("7")

        rules.write_text(RULES + "\n1 / 0")
        await expect(page.get_by_text("live_rules.py, line 34: ZeroDivisionError")).to_be_visible()
        assert "ZeroDivisionError" in server.log.read_text()

        (web / "label.js").write_text('export const LABEL = "second view";')
        rules.write_text(PATCHED)
        await expect(column(page, "shield")).to_have_text("3")
        await expect(page.locator(".hud")).to_have_text("second view")
        await expect(column(page, "mana")).to_have_count(0)
        await expect(column(page, "x")).to_have_text("5")
        await expect(column(page, "score")).to_have_text("50")
        await expect(page.get_by_text("ZeroDivisionError")).to_be_hidden()
        await hold(page, "d")
        await expect(column(page, "score")).to_have_text("90")
        await expect_no_error(page)
        states = await page.evaluate("states")
        assert all(earlier[0] <= later[0] for earlier, later in pairwise(states))

        (match,) = http(server, "/api/admin/matches")[1]["matches"]
        http(server, f"/api/admin/matches/{match['id']}/end", {})
        path = server.data / "replays" / f"{match['id']}.replay"
        await asyncio.to_thread(wait_for, path.exists)
        await page.close()

    replay = Replay.open(path)
    at = replay.stages[1].first_tick
    stall_ms = min(t for n, t in states if n > at) - min(t for n, t in states if n >= at)
    print(f"the upgrade after tick {at} stalled the page for {stall_ms:.0f} ms")
    (tmp_path / "first_rules.py").write_text(RULES)
    with_earlier = PATCHED.replace("version=1,", "version=1, earlier=[first_rules.game],")
    (tmp_path / "later_rules.py").write_text(f"import first_rules{with_earlier}")
    verified = invoke("replay", "verify", path, "--game", "later_rules:game", cwd=tmp_path)
    assert verified.returncode == 0, verified.stdout + verified.stderr

    monkeypatch.syspath_prepend(tmp_path)
    async with replay_viewer(replay, find_game("later_rules:game"), "127.0.0.1", 0) as url:
        page = await window(url)
        await inspect_seat(page, 0)
        for tick, name in ((replay.ticks, "shield"), (at - 1, "mana")):
            await labelled(page, "Tick").fill(str(tick))
            await labelled(page, "Tick").press("Enter")
            await expect(column(page, name)).to_be_visible()
        await page.close()
