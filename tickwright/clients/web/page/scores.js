// The chips above a match: each seat's score, by team, and who is away.

import { el, nameTag } from "./dom.js";

/** @import { Row } from "tickwright" */

/** The values of the seat table's `presence`. */
export const PRESENCES = ["empty", "joined", "dropped", "returned", "left"];

/**
 * A seat with no score has a chip only while its player is away.
 * @param {Row[]} seats The seat table. @param {{seat: number, score: number}[]} scores
 * @param {string[]} teamNames @param {(seat: number) => string} nameOf
 * @param {(seat: number) => boolean} isOffline For a drop that the match has yet to hear of.
 */
export function scoreChips(seats, scores, teamNames, nameOf, isOffline) {
  const shown = seats.flatMap(({ index, team, presence }) => {
    const score = scores.find(({ seat }) => seat === index)?.score;
    const away = PRESENCES[presence] === "dropped" || isOffline(index);
    const mark = PRESENCES[presence] === "left" ? "left" : away ? "away" : "";
    if (score === undefined && mark !== "away") return [];
    const chip = el(
      "span",
      `chip ${mark}`,
      nameTag(index, nameOf(index)),
      mark && el("i", "", mark),
      score !== undefined && el("b", "", `${score}`),
    );
    return [{ team, score: score ?? 0, chip }];
  });
  if (!teamNames.length || !scores.length) return shown.map(({ chip }) => chip);
  return teamNames.flatMap((name, team) => {
    const members = shown.filter((each) => each.team === team);
    if (!members.length) return [];
    const total = members.reduce((sum, { score }) => sum + score, 0);
    const heading = el("span", "total", name, el("b", "", `${total}`));
    const properties = { className: "team", role: "group", ariaLabel: name };
    return el("span", properties, heading, ...members.map(({ chip }) => chip));
  });
}
