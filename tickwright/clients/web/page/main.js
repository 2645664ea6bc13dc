// The game page: chooses the screen for where the players are, and follows the link it was given.

import { attempt, banner, button, el, notice, refresh, sentence, show } from "./dom.js";
import { lobbyScreen, welcomeScreen } from "./home.js";
import { Party } from "./party.js";
import { spectatorPlayback } from "./playback.js";
import { loadingScreen, roomScreen, scoreboard, verdict } from "./room.js";
import { Stage, loadView } from "./stage.js";

/** @import { Match } from "tickwright" */
/** @import { RoomState } from "../sdk/descriptors.js" */

const party = new Party();
const link = new URLSearchParams(location.search);
const loading = el("div");
/** While true the screen holds still, so a sequence of requests does not flicker through screens. */
let arriving = true;
/** @type {{key: string, element: HTMLElement, update?: (room?: any) => void} | null} */
let screen = null;
/** @type {{stage: Stage, matches: Match[], watching: string, dismissed?: boolean} | null} */
let current = null;
let enteredMatch = "";
/** The room hears of a result a moment after its players do. @type {string | undefined} */
let finishedMatch;
/** @type {unknown} */
let failure = null;

function render() {
  if (arriving) return;
  const { room, players } = party;
  const matches = current?.matches ?? [];
  const problem = failure ?? party.failure ?? matches[0]?.failure;
  banner(
    !problem && [...players, ...matches].some(({ status }) => status === "reconnecting")
      ? "Reconnecting…"
      : "",
  );
  const gone =
    current &&
    !current.watching &&
    (!room || (room.phase !== "PHASE_LOBBY" && room.match_id !== matches[0].id));
  // The room itself shows that the player has left it, or that its match ended long ago.
  const { code = "" } = /** @type {{code?: string}} */ (problem ?? {});
  const unseated =
    problem === matches[0]?.failure && ["NOT_IN_ROOM", "MATCH_NOT_FOUND"].includes(code);
  if (gone || problem) closeStage();
  if (problem && !unseated) return showFailure(problem);
  if (room) link.delete("room");
  if (!players.length) return showOnce("welcome", () => ({ element: welcomeScreen(link, enter) }));
  const query = current?.watching ? `?watch=${current.watching}` : room ? `?room=${room.code}` : "";
  if (query !== location.search) history.replaceState(null, "", query || location.pathname);

  if (current) {
    screen = null;
    show(current.stage.element);
    showResult(current, room);
  } else if (!room) {
    enteredMatch = "";
    showOnce("lobby", () => lobbyScreen(party, watch, link.get("room") ?? ""));
    screen?.update?.();
  } else if (room.phase === "PHASE_LOBBY" || room.match_id === finishedMatch) {
    showOnce(room.id, () => roomScreen(party, room));
    screen?.update?.(room);
  } else {
    refresh(loading, loadingScreen(party, room));
    showOnce("loading", () => ({ element: loading }));
    if (room.match_id && room.match_id !== enteredMatch) play(room);
  }
}

/** @param {string} key @param {() => Omit<NonNullable<typeof screen>, "key">} build */
function showOnce(key, build) {
  if (screen?.key !== key) screen = { key, ...build() };
  show(screen.element);
}

/** @param {unknown} problem */
function showFailure(problem) {
  failure = problem;
  const again = button("Connect again", () => location.reload(), "primary");
  showOnce("failure", () => ({
    element: notice(el("h1", "", "Disconnected"), el("p", "muted", sentence(problem)), again),
  }));
}

/** @param {NonNullable<typeof current>} shown @param {RoomState | null} room */
function showResult(shown, room) {
  const { result } = shown.matches[0];
  if (!result || shown.dismissed) return;
  finishedMatch = result.match_id;
  const back = () => (closeStage(), render());
  const lookBack = () => ((shown.dismissed = true), shown.stage.cover());
  const rematch = () => Promise.all(party.players.map((player) => player.rematch()));
  const actions = shown.watching
    ? [button("Look back", lookBack), button("Back to rooms", back, "primary")]
    : [button("Back to room", back), button("Rematch", rematch, "primary")];
  shown.stage.cover(
    el("h1", "", shown.stage.verdict(result) ?? verdict(result)),
    scoreboard(result, room?.members),
    el("div", "actions", ...actions),
  );
}

/** @param {Stage} stage @param {Match[]} matches */
function openStage(stage, matches, watching = "") {
  current = { stage, matches, watching };
  for (const match of matches) match.on("status", () => queueMicrotask(render));
  render();
}

function closeStage() {
  current?.stage.close();
  current = null;
}

/** @param {RoomState} room */
async function play(room) {
  enteredMatch = room.match_id;
  try {
    const view = await loadView(room.settings?.game ?? "");
    const matches = await Promise.all(
      party.players.map((player) => player.match({ predict: view.predict })),
    );
    const nameOf = (/** @type {number} */ seat) =>
      party.room?.members.find((each) => each.seat === seat)?.name;
    openStage(new Stage(view, matches, { nameOf, leave: party.players[0].leaveRoom }), matches);
  } catch (error) {
    if (party.room?.match_id === room.match_id) failure = error;
    render();
  }
}

/** @param {string} code */
async function watch(code, password = "") {
  const match = await party.players[0].spectate(code, password);
  const view = await loadView(match.game);
  const leave = () => (closeStage(), render());
  closeStage();
  openStage(new Stage(view, [match], { playback: spectatorPlayback(match), leave }), [match], code);
}

/** @param {Parameters<Party["add"]>[0]} who @param {boolean} shared */
async function enter(who, shared) {
  arriving = true;
  try {
    await party.add(who);
    await followLink();
    if (shared) await party.add({ name: "Player 2" });
  } finally {
    arriving = false;
    render();
  }
}

async function followLink() {
  const [player] = party.players;
  const [game, code, watched] = [link.get("play"), link.get("room"), link.get("watch")];
  if (!player || party.room) return;
  if (code) await player.joinRoom(code);
  else if (watched) await watch(watched);
  else if (game) {
    const bots = Number(link.get("bots"));
    const options = [...link].flatMap(([key, value]) =>
      key.startsWith("option.") ? [[key.slice("option.".length), value]] : [],
    );
    await player.joinOrCreate({
      game,
      mode: `MODE_${(link.get("mode") ?? "default").toUpperCase()}`,
      seats: Number(link.get("players")) + bots,
      options: Object.fromEntries(options),
      spectators: true,
    });
    if (player.room?.members.length === 1)
      for (let added = 0; added < bots; added++) await player.addBot();
  }
}

party.onChange = render;
party.onChat = ({ user_id, name, text }) => {
  current?.stage.announce(
    party.room?.members.find((each) => each.user_id === user_id)?.seat ?? name,
    `: ${text}`,
  );
};
if (party.savedTokens.length) banner("Reconnecting…");
await party.restore().catch((error) => (failure = error));
if (!failure) await attempt(followLink);
arriving = false;
render();
