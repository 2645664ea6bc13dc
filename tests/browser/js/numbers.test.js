// The numbers that the pages show are those that the rules use.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { modifiers } from "tickwright";
import { Deaths } from "../../../tickwright/games/moba/web/deaths.js";
import { factsOf, poolText, skillNumbers } from "../../../tickwright/games/moba/web/numbers.js";
import { foresee } from "../../../tickwright/games/td/web/plan.js";
import { catalogueOf, levelsOf, wordsFor } from "../../../tickwright/games/td/web/rules.js";

const vectors = JSON.parse(readFileSync(process.env.VECTORS, "utf8"));

test("a cooldown, its charges and full mana read as the rules have them", () => {
  const { content, tables, unit, recharge, spent } = vectors.skills;
  const numbersOf = (name) =>
    skillNumbers(content, { tables }, unit, { name, ...content.skills[name] });
  assert.equal(Math.round(numbersOf("flashfire").cooldown * 30), recharge);
  assert.equal(factsOf(numbersOf("meteor")), "160 mana · 35.2 s cooldown");
  const ticks = [spent.ready_at - 1, spent.ready_at, spent.full_at - 1, spent.full_at];
  assert.deepEqual(
    ticks.map((tick) => modifiers.chargesLeft(spent, 2, tick)),
    [0, 1, 1, 2],
  );
  const me = tables.unit.find(({ id }) => id === unit);
  assert.match(poolText(me, "mana"), /^(\d+) \/ \1$/);
  assert.match(poolText({ ...me, hp: 1 }, "hp"), /^1 \//);
});

test("modifiers stack as the toolkit stacks them", () => {
  const { content, cases } = vectors.modifiers;
  assert.ok(new Set(cases.map(({ cost }) => cost)).size > 20);
  for (const { buffs, rank, cost } of cases) {
    const found = modifiers.skillParameter(content, "firebolt", "cost", rank, buffs);
    assert.ok(Math.abs(found - cost) <= 2 ** -16, `${found} is not ${cost}`);
  }
});

test("an expression gives no figure rather than a wrong one", () => {
  const buffs = { haste: { id: 1, modifiers: [{ stat: "skills.*.cost", percent: "-rank" }] } };
  const content = { skills: { bolt: { cost: 10 } }, buffs };
  assert.ok(Number.isNaN(modifiers.skillParameter(content, "bolt", "cost", 1, [{ kind: 1 }])));
});

test("an enemy who fell stays dead in the fog until the rules bring them back", () => {
  const { scenario, tables, hero, fell, returns } = vectors.death;
  let kept;
  const saved = { get: () => kept, set: (value) => (kept = value) };
  assert.equal(hero.respawns_at, 0);
  new Deaths(scenario, saved).note(hero.unit, { tick: fell, tables });
  const reloaded = new Deaths(scenario, saved);
  const dead = (tick) => reloaded.isDead(hero, { tick, tables: { unit: [] } });
  assert.deepEqual([fell - 1, fell, returns - 1, returns].map(dead), [false, true, true, false]);
});

test("orders that wait in td are priced and refused as the server will", () => {
  const { match, tables, steps, towers } = vectors.orders;
  const waiting = steps.map(({ order }) => ({ seat: 0, order }));
  const plan = foresee({ tick: 0, tables }, catalogueOf(match), waiting);
  let { gold } = tables.player[0];
  assert.deepEqual(
    plan.steps.map(({ cost, fault }) => [fault, (gold -= cost)]),
    steps.map(({ reasons, gold }) => [reasons.map(wordsFor).join(), gold]),
  );
  assert.ok(new Set(plan.steps.map(({ fault }) => fault)).size >= 6);
  const facts = (tower) => [tower.id, tower.refund, tower.priority, ...levelsOf(tower)];
  assert.deepEqual(plan.view.tables.tower.filter(({ id }) => id > 0).map(facts), towers.map(facts));
});
