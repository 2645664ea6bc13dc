// A match's result on the page: its scoreboard, and the vote for a rematch.

import { button, el, nameTag } from "./dom.js";
import { figuresInWords } from "./figures.js";
import { hasScores, rematchState, standingOf } from "./verdict.js";

/** @import { MatchResult, SeatResult } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

const ORDER = ["won", "drew", "lost", "no_winner", "unknown", "left"];
/** @type {Record<string, string>} */
const BADGES = { won: "Winner", drew: "Draw", left: "Left" };

/**
 * A table of a result's seats, sorted by standing and then by score.
 * @param {MatchResult} result @param {string[]} teamNames
 * @param {(seat: number) => Record<string, number> | undefined} [figuresOf] Columns in place of the score.
 */
export function scoreboard(result, teamNames, figuresOf) {
  const rank = (/** @type {SeatResult} */ seat) => ORDER.indexOf(standingOf(result, seat));
  const ranked = result.seats.toSorted(
    (a, b) => rank(a) - rank(b) || Number(b.score) - Number(a.score),
  );
  /** @param {SeatResult} seat @returns {Record<string, unknown>} */
  const columnsOf = (seat) =>
    hasScores(result) ? (figuresOf?.(seat.seat) ?? { Score: seat.score }) : {};
  const headings = [...new Set(ranked.flatMap((seat) => Object.keys(columnsOf(seat))))];

  /** @param {SeatResult} seat */
  function rows(seat) {
    const standing = standingOf(result, seat);
    const badge =
      BADGES[standing] && el("small", standing === "won" ? "good" : "", BADGES[standing]);
    const figures = headings.map((each) => el("td", "score", `${columnsOf(seat)[each] ?? ""}`));
    const words = figuresInWords(seat);
    return [
      el("tr", "", el("td", "", nameTag(seat.seat, seat.name), badge), ...figures),
      words && el("tr", "figures", el("td", { colSpan: headings.length + 1 }, words)),
    ];
  }

  /** @param {string} title @param {SeatResult[]} seats */
  const group = (title, seats) =>
    el(
      "tbody",
      "",
      el("tr", "", ...[title, ...headings].map((each) => el("th", { scope: "col" }, each))),
      ...seats.flatMap(rows),
    );
  const teams = [...new Set(ranked.map(({ team }) => team))];
  const membersOf = (/** @type {number} */ team) => ranked.filter((seat) => seat.team === team);
  const groups = teamNames.length
    ? teams.map((team) => group(teamNames[team], membersOf(team)))
    : [group("Player", ranked)];
  return el("table", { className: "scoreboard", ariaLabel: "Scoreboard" }, ...groups);
}

/** The button that votes for this window's players, and a line on how the vote stands. @param {LocalPlayers} locals */
export function rematchVote({ room, game, players }) {
  if (!room || room.reservation) return {};
  const own = players.map(({ userId }) => userId);
  const { words, canVote } = rematchState(room, game?.min_players ?? 1, own);
  const vote = () => Promise.all(players.map((player) => player.rematch()));
  return {
    status: words && el("p", { className: "muted", role: "status" }, words),
    button: Object.assign(button("Rematch", vote, "primary"), { disabled: !canVote }),
  };
}
