// What a result means, in words.

/** @import { MatchResult, RoomState, SeatResult } from "../sdk/descriptors.js" */

const names = new Intl.ListFormat("en-GB");

/** @param {{name: string}[]} people */
const listed = (people) => names.format(people.map(({ name }) => name));

/** A Standing of wire.proto, as "won" and so on. @param {MatchResult} result @param {SeatResult} seat */
export function standingOf(result, seat) {
  const unrecorded = seat.standing === "STANDING_UNKNOWN" && result.ending === "ENDING_FINISHED";
  if (unrecorded) return seat.won ? "won" : "no_winner";
  return seat.standing.replace("STANDING_", "").toLowerCase();
}

/** Whether a result has scores. A failed match's zeros mean nothing. @param {MatchResult} result */
export const hasScores = (result) =>
  result.seats.every((seat) => standingOf(result, seat) !== "unknown");

/** The heading of a result. @param {MatchResult} result @param {string[]} teamNames */
export function verdict(result, teamNames) {
  if (result.ending !== "ENDING_FINISHED") return result.detail || "the match was cut short";
  const [winners, tied, losers, leavers] = ["won", "drew", "lost", "left"].map((standing) =>
    result.seats.filter((seat) => standingOf(result, seat) === standing),
  );
  if (tied.length) return losers.length ? `A draw between ${listed(tied)}` : "A draw";
  if (!winners.length) return "No player wins";

  const [{ team }] = winners;
  const hasTeams = teamNames.length > 0;
  const isRival = (/** @type {SeatResult} */ seat) => !hasTeams || seat.team !== team;
  const forfeit = leavers.some(isRival) && !losers.some(isRival) ? " by forfeit" : "";
  if (winners.length === 1) return `${winners[0].name} wins${forfeit}`;
  if (!winners.some(isRival)) return `${teamNames[team]} wins${forfeit}`;
  return `${listed(winners)} win`;
}

/** How a past match went for one account. @param {MatchResult} result @param {string} userId */
export function outcomeFor(result, userId) {
  const seat = result.seats.find((each) => each.user_id === userId);
  if (!seat) return { word: "Left", score: "" }; // Another player took the seat.
  /** @type {Record<string, string>} */
  const words = { won: "Won", lost: "Lost", drew: "Draw", left: "Left" };
  const otherwise = result.ending === "ENDING_FINISHED" ? "No win" : "Cut short";
  return {
    word: words[standingOf(result, seat)] ?? otherwise,
    score: hasScores(result) ? `${seat.score}` : "",
  };
}

/** Who a rematch is waiting for, or why there cannot be one. @param {RoomState} room @param {number} fewest @param {string[]} own User ids. */
export function rematchState({ members, last_result }, fewest, own) {
  const gone = (last_result?.seats ?? []).filter(
    (seat) => !members.some((member) => member.user_id === seat.user_id),
  );
  const leaving = gone.length ? `${listed(gone)} ${gone.length > 1 ? "have" : "has"} left.` : "";
  const people = members.filter((member) => !member.bot);
  const voters = people.filter((member) => member.wants_rematch);
  const voted = own.every((id) => voters.some((member) => member.user_id === id));
  const awaited = people
    .filter((member) => !(member.wants_rematch && member.online))
    .map(({ name, online }) => ({ name: online ? name : `${name} (offline)` }));

  const tooFew = members.length < fewest;
  let progress = "";
  if (tooFew) progress = "There are too few players for a rematch.";
  else if (voted) progress = awaited.length ? `Waiting for ${listed(awaited)} to agree.` : "";
  else if (voters.length) progress = `${listed(voters)} want${voters[1] ? "" : "s"} a rematch.`;
  return { words: `${leaving} ${progress}`.trim(), canVote: !tooFew && !voted };
}
