// Works out a skill's numbers as the combat toolkit does, from the content and a unit's buffs.

import { byId } from "./content.js";
import { ONE } from "./fixed.js";

/** @import { Row } from "./view.js" */
/** @typedef {{operation: string, value: number, group?: string}} Change */

const OPERATIONS = ["add", "percent", "multiply", "override"];

/** A content amount at a rank. NaN for an expression, which only the server works out. @param {unknown} amount @param {number} rank */
export function atRank(amount = 0, rank) {
  if (!Array.isArray(amount)) return Number(amount);
  return Number(amount[Math.min(Math.max(rank, 1), amount.length) - 1]);
}

/**
 * A skill's `cost`, `cooldown` or `range` at a rank, after its unit's modifiers. NaN if an
 * expression goes into it.
 * @param {any} content @param {string} skill @param {string} parameter @param {number} rank
 * @param {Row[]} buffs The unit's rows of the buff table.
 */
export function skillParameter(content, skill, parameter, rank, buffs) {
  const stats = [`skills.${skill}.${parameter}`, `skills.*.${parameter}`];
  const kinds = byId(content.buffs ?? {});
  const changes = buffs
    .filter((buff) => !buff.paused)
    .flatMap((buff) => changesOf(kinds.get(buff.kind), buff, stats));
  let sum = atRank(content.skills[skill][parameter], rank);
  let factor = 1;
  for (const { operation, value } of grouped(changes, content.groups)) {
    if (operation === "override") return value;
    if (operation === "add") sum += value;
    else factor *= operation === "percent" ? Math.max(1 + value / 100, 0) : value;
  }
  return Math.round(sum * factor * ONE) / ONE;
}

/** @param {any} kind @param {Row} buff @param {string[]} stats @returns {Change[]} */
function changesOf(kind, buff, stats) {
  /** @type {any[]} */
  const modifiers = kind.modifiers ?? [];
  return modifiers
    .filter(({ stat }) => stats.includes(stat))
    .flatMap((modifier) =>
      OPERATIONS.filter((operation) => operation in modifier).map((operation) => ({
        operation,
        value: atRank(modifier[operation], buff.rank),
        group: modifier.group,
      })),
    );
}

/** One change for each group and operation: the strongest, or the sum. @param {Change[]} changes @param {any} groups */
function grouped(changes, groups) {
  /** @type {Map<unknown, Change>} */
  const merged = new Map();
  for (const change of changes) {
    const { operation, value, group } = change;
    const key = group ? `${group} ${operation}` : change;
    const first = merged.get(key);
    const neutral = operation === "multiply" ? 1 : 0;
    if (!first || !group || Number.isNaN(value)) merged.set(key, change);
    else if (groups[group].mode === "exclusive") {
      if (Math.abs(value - neutral) > Math.abs(first.value - neutral)) merged.set(key, change);
    } else if (operation !== "override") {
      merged.set(key, { ...first, value: first.value + value - neutral });
    }
  }
  return merged.values();
}

/**
 * How many casts a skill has in hand. A cast fixes how long its charges take to come back, so this
 * reads the ability's own ticks rather than the cooldown.
 * @param {Row} ability @param {number} charges The skill's most. @param {number} tick
 */
export function chargesLeft({ ready_at, full_at }, charges, tick) {
  if (tick >= full_at) return charges;
  if (tick < ready_at) return 0;
  const recharge = (full_at - ready_at) / (charges - 1);
  return charges - Math.ceil((full_at - tick) / recharge);
}
