// What the page says of a result and of a rematch.

import assert from "node:assert/strict";
import { test } from "node:test";
import { outcomeFor, rematchState, verdict } from "../../../tickwright/clients/web/page/verdict.js";

const NAMES = ["Ada", "Bo", "Cy", "Di"];
const TEAMS = ["Dawn", "Dusk"];

/** Seats alternate between the teams. */
const result = (standings, ending = "FINISHED") => ({
  ending: `ENDING_${ending}`,
  detail: "",
  seats: standings.split(" ").map((standing, seat) => ({
    name: NAMES[seat],
    user_id: NAMES[seat],
    team: seat % 2,
    score: 10 - seat,
    won: seat === 0,
    standing: `STANDING_${standing}`,
  })),
});

test("a verdict tells wins, draws and forfeits apart", () => {
  for (const [standings, teams, expected] of [
    ["WON LOST", [], "Ada wins"],
    ["DREW DREW", [], "A draw"],
    ["DREW DREW LOST", [], "A draw between Ada and Bo"],
    ["WON LEFT", [], "Ada wins by forfeit"],
    ["WON LEFT LOST", [], "Ada wins"],
    ["WON WON", [], "Ada and Bo win"],
    ["WON LOST WON LEFT", TEAMS, "Dawn wins"],
    ["LEFT WON LEFT WON", TEAMS, "Dusk wins by forfeit"],
    ["NO_WINNER LEFT", [], "No player wins"],
    ["UNKNOWN UNKNOWN", [], "Ada wins"],
  ])
    assert.equal(verdict(result(standings), teams), expected);
});

test("history shows no score that is not known", () => {
  const shown = (...given) => Object.values(outcomeFor(result(...given), "Ada")).join(" ");
  assert.equal(shown("DREW DREW"), "Draw 10");
  assert.equal(shown("LEFT WON"), "Left 10");
  assert.equal(shown("NO_WINNER NO_WINNER", "STOPPED"), "Cut short 10");
  assert.equal(shown("UNKNOWN UNKNOWN", "WORKER_LOST"), "Cut short ");
  assert.equal(outcomeFor(result("WON LOST"), "one whose seat was taken").word, "Left");
});

test("a rematch says whom it waits for, or why there can be none", () => {
  const member = (name, changes) => ({ name, user_id: name, online: true, ...changes });
  const voter = (name) => member(name, { wants_rematch: true });
  for (const [members, words, canVote] of [
    [[member("Ada"), member("Bo")], "", true],
    [[member("Ada"), voter("Bo")], "Bo wants a rematch.", true],
    [[voter("Ada"), member("Bo")], "Waiting for Bo to agree.", false],
    [[voter("Ada"), member("Bo", { online: false })], "Waiting for Bo (offline) to agree.", false],
    [[voter("Ada"), member("Cy")], "Bo has left. Waiting for Cy to agree.", false],
    [[voter("Ada")], "Bo has left. There are too few players for a rematch.", false],
  ]) {
    const room = { members, last_result: result("WON LOST") };
    assert.deepEqual(rematchState(room, 2, ["Ada"]), { words, canVote });
  }
});
