// The figures that the page shows for a hero, worked out as the rules do.

import { modifiers, shapes } from "tickwright";

/** @import { Row, View } from "tickwright" */

const { atRank, skillParameter } = modifiers;
const { units } = shapes;

export const STATS = [
  ["strength", "Strength"],
  ["attack_power", "Damage"],
  ["agility", "Agility"],
  ["attack_speed", "Attack speed"],
  ["intelligence", "Intelligence"],
  ["armour", "Armour"],
  ["speed", "Speed"],
  ["resistance", "Resistance"],
];

/** One of a unit's stats, rounded for display. @param {Row} unit @param {string} name */
export const statText = (unit, name) => units(unit[name]).toFixed(name === "attack_speed" ? 2 : 0);

/**
 * As in "569 / 569". Mana is sent rounded down, which is also what a cost is compared with, so
 * both figures round down. Only the dead have 0 health.
 * @param {Row} unit @param {"hp" | "mana"} pool
 */
export function poolText(unit, pool) {
  const least = pool === "hp" && unit.hp ? 1 : 0;
  const now = Math.max(Math.floor(units(unit[pool])), least);
  return `${now} / ${Math.floor(units(unit[`max_${pool}`]))}`;
}

/**
 * A skill as a unit has it now, with its rank, items and buffs. A figure is 0 if the skill has
 * none, or if only the server can work it out.
 * @param {any} content @param {View} view @param {number} unit @param {any} skill
 */
export function skillNumbers(content, { tables }, unit, skill) {
  const ability = tables.ability.find((each) => each.unit === unit && each.kind === skill.id);
  const rank = ability?.rank ?? 0;
  const buffs = tables.buff.filter((each) => each.unit === unit);
  const [cost, cooldown, range] = ["cost", "cooldown", "range"].map(
    (name) => Math.max(skillParameter(content, skill.name, name, rank, buffs), 0) || 0,
  );
  const blink = skill.phases?.sequence?.find((/** @type {any} */ step) => step.blink)?.blink;
  const reach = range || atRank(blink, rank) || atRank(skill.reach, rank);
  return { ability, rank, cost, cooldown, range, reach };
}

/**
 * A skill's cost and cooldown, as one line of text.
 * @param {{cost: number, cooldown: number}} numbers
 */
export function factsOf({ cost, cooldown }) {
  const facts = [
    cost && `${Math.ceil(cost)} mana`,
    cooldown && `${Number(cooldown.toFixed(1))} s cooldown`,
  ];
  return facts.filter(Boolean).join(" · ");
}
