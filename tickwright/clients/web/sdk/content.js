// Reads the combat toolkit's content and tags, as a match sends them.

/** @import { Row } from "./view.js" */

const TAGS_A_WORD = 48;

/**
 * A section's definitions by the id that rows hold in `kind`, each with its `name`.
 * @param {Record<string, any>} section @returns {Map<number, any>}
 */
export function byId(section) {
  return new Map(Object.entries(section).map(([name, each]) => [each.id, { name, ...each }]));
}

/** Whether a unit has one of the content's tags. @param {{tags: string[]}} content @param {Row} unit @param {string} tag */
export function hasTag(content, unit, tag) {
  const bit = content.tags.indexOf(tag);
  const word = unit[`tags${Math.floor(bit / TAGS_A_WORD)}`];
  return bit >= 0 && Math.floor(word / 2 ** (bit % TAGS_A_WORD)) % 2 === 1;
}
