import json
import re
import shutil
import subprocess
from random import Random

import pytest
from playwright.async_api import expect

from tests.browser.pages import button, command_serving, enter, labelled
from tests.browser.vectors import rows_of, served_schema
from tests.games.test_moba import Match
from tests.games.test_moba_matches import seen_by
from tests.support.processes import ROOT
from tickwright.games import moba
from tickwright.games.moba import Command, Fighter, Orders, Reason, travel
from tickwright.sim import ONE

PREDICTED = ["x", "y", "order", "corner"]
CHECK = """
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { servedPredictor } from "./node_modules/tickwright/sdk/interpreter.js";
import { decodeMessage } from "./node_modules/tickwright/sdk/protobuf.js";
import { Command, REASONS } from "./web/protocol.js";

const vectors = JSON.parse(readFileSync("vectors.json", "utf8"));
const { commands, reasons, schema, obstacle, steps } = vectors;
const predict = servedPredictor(decodeMessage("Schema", Buffer.from(schema, "hex")), {});
assert.deepEqual([Command, Object.keys(REASONS)], [commands, reasons]);
for (const { tick, unit, corner, orders, after } of steps) {
  predict({ tick, tables: { unit, corner, obstacle } }, 0, orders);
  const hero = unit.find(({ seat }) => seat === 0);
  assert.deepEqual(hero, { ...hero, ...after }, `tick ${tick}`);
}
console.log(steps.length);
"""


def all_of(table):
    return rows_of(table, [each.name for each in table.spec.columns[1:]])


def walks():
    """A hero's view, its input and its place after the server's tick, under random orders.

    Left out are the ticks on which the server finds a way round, which no client can know.
    """
    match, random, steps = Match("bram", at=(500, 2050)), Random(4), []
    me, prey = match.me, match.creep((950, 2100))
    prey.attack_speed = prey.speed = prey.radius = 0
    match.creep((950, 1750), team=0).speed = 0
    match.step()
    for tick in range(420):
        orders = Orders()
        if tick == 0 or (tick > 120 and tick % 30 == 0):
            choices = [Command.MOVE] * 4 + [Command.STOP, Command.ATTACK]
            command = random.choice(choices) if tick else Command.ATTACK
            orders = Orders(
                command=command, x=random.randint(500, 1400), y=random.randint(1500, 2600)
            )
            orders.target = prey.id * (command == Command.ATTACK)
        view = seen_by(match.world, 0)
        fields = {name: getattr(orders, name) for name in ("command", "x", "y", "target", "unit")}
        known = [it for it in all_of(view[Fighter]) if it["id"] in (me.id, prey.id)]
        step = {"tick": view.tick + 1, "unit": known, "corner": all_of(view["corner"])}
        match.give(orders.command, (orders.x, orders.y), target=orders.target)
        prey.hp = prey.max_hp
        diverted = orders.x * ONE != me.goal_x and orders.command == Command.MOVE
        if diverted or (me.corner and me.corner not in view["corner"]):
            continue
        view.shown_tick += 1
        travel.predict(view, guess := view[Fighter].get(me.id), orders)
        after = {name: getattr(me, name) for name in PREDICTED}
        assert {name: getattr(guess, name) for name in PREDICTED} == after
        steps.append(step | {"orders": fields, "after": after})
    assert {(each["after"]["order"], bool(each["after"]["corner"])) for each in steps} >= {
        (order, bends) for order in (1, 2) for bends in (False, True)
    }
    return {
        "schema": served_schema(moba.game),
        "obstacle": all_of(view["obstacle"]),
        "steps": steps,
    }


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_predictor_walks_as_the_server_does_in_python_and_as_bytecode(tmp_path):
    names = {"commands": {it.name: it.value for it in Command}, "reasons": list(Reason.__members__)}
    (tmp_path / "vectors.json").write_text(json.dumps(walks() | names))
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "check.js").write_text(CHECK)
    shutil.copytree(moba.game.view, tmp_path / "web")
    shutil.copytree(ROOT / "tickwright/clients/web", tmp_path / "node_modules/tickwright")
    done = subprocess.run(["node", "check.js"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and int(done.stdout) > 390, done.stderr


def test_every_hero_skill_and_item_has_an_icon_of_its_own():
    content = moba.game.content
    heroes = [content["units"][name] for name in moba.game.picks]
    skills = [content["skills"][name] for hero in heroes for name in hero["skills"]]
    icons = [each["icon"] for each in (*heroes, *skills, *content["items"].values())]
    assert len(set(icons)) == len(icons)
    assert all((moba.game.view / icon).is_file() for icon in icons)


async def test_two_players_on_one_mouse_learn_shop_cast_walk_and_are_refused(window, tmp_path):
    flags = ["--game", "moba", "--mode", "framesync", "--port", 0]
    async with command_serving("play", *flags, "--no-browser", "--data-dir", tmp_path) as url:
        page = await enter(
            await window(url, viewport={"width": 800, "height": 500}), "Ada", "Two on this keyboard"
        )
        await button(page, "Start match").click()
        await expect(labelled(page, "Notice")).to_contain_text("Commanding Ada Framesync gives up")
        await button(page, "Learn Barbed Plate").click()
        await expect(labelled(page, "Buffs")).to_contain_text("Barbed Plate")
        await page.keyboard.press("p")
        for name in ("Trail Boots", "Healing Draught"):
            await button(page, f"Buy {name}").click()
        await expect(labelled(page, "Stats")).to_contain_text("Speed255")
        await page.keyboard.press("2")
        await expect(labelled(page, "Buffs")).to_contain_text(re.compile(r"Mending\d"))
        await page.keyboard.press("Escape")
        await labelled(page, "Minimap").click(button="right", position={"x": 12, "y": 40})
        await expect(labelled(page, "Buffs")).not_to_contain_text("At the fountain")

        await page.keyboard.press("x")
        await expect(labelled(page, "Buffs")).to_have_text("At the fountain")
        await page.keyboard.press("6")
        await expect(labelled(page, "Refusal")).to_have_text("There is no such item")
        await page.keyboard.press("g")
        await expect(labelled(page, "Heroes").get_by_role("row")).to_have_count(12)
        await page.close()
