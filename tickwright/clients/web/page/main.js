// The game page: chooses the screen for where the players are, and follows the link it was given.

import { TickwrightError } from "tickwright";
import { ask } from "./dialog.js";
import { attempt, banner, button, el, notice, refresh, sentence, show } from "./dom.js";
import { lobbyScreen, welcomeScreen } from "./home.js";
import { addLatency } from "./latency.js";
import { LocalPlayers } from "./local_players.js";
import { withPassword } from "./password.js";
import { spectatorPlayback } from "./playback.js";
import { rematchVote } from "./result.js";
import { loadingScreen, roomScreen } from "./room.js";
import { Stage, loadView } from "./stage.js";

/** @import { Match } from "tickwright" */
/** @import { RoomState } from "../sdk/descriptors.js" */
/** @import { Login } from "./local_players.js" */

const locals = new LocalPlayers();
const link = new URLSearchParams(location.search);
const latencyMs = addLatency(link.get("latency"));
const loading = el("div");
/** While true the screen holds still, so a sequence of requests does not flicker through screens. */
let arriving = true;
/** @type {{key: unknown, element: HTMLElement, update?: (room?: any) => void, close?: () => void} | null} */
let screen = null;
/** @type {{stage: Stage, matches: Match[], watching: string, dismissed?: boolean} | null} */
let current = null;
let enteredMatch = "";
/** The room hears of a result a moment after its players do. @type {string | undefined} */
let finishedMatch;
/** @type {unknown} */
let failure = null;

/** Show the screen for where the players now are. It is called after every change. */
function render() {
  if (arriving) return;
  const { room, players } = locals;
  const matches = current?.matches ?? [];
  const problem = failure ?? locals.failure ?? matches[0]?.failure;
  if (problem) banner("");
  else showConnection();
  const gone = current && isOutdated(current, room);
  // The room itself shows that the player has left it, or that its match ended long ago.
  const { code = "" } = /** @type {{code?: string}} */ (problem ?? {});
  const unseated =
    problem === matches[0]?.failure && ["NOT_IN_ROOM", "MATCH_NOT_FOUND"].includes(code);
  if (gone || problem) closeStage();
  if (problem && !unseated) return showFailure(problem);
  if (room) link.delete("room");
  if (!players.length) return showOnce("welcome", () => ({ element: welcomeScreen(link, enter) }));
  const query = queryFor(room);
  // Watching is a step of its own, which Back undoes.
  const step = current?.watching ? "pushState" : "replaceState";
  if (query !== location.search) history[step](null, "", query || location.pathname);

  if (current) {
    screen?.close?.();
    screen = null;
    show(current.stage.element);
    showResult(current);
  } else if (!room) {
    enteredMatch = "";
    showOnce(players[0], () => lobbyScreen(locals, watch, link.get("room") ?? ""));
    screen?.update?.();
  } else if (room.phase === "PHASE_LOBBY" || room.match_id === finishedMatch) {
    showOnce(room.id, () => roomScreen(locals, room));
    screen?.update?.(room);
  } else {
    refresh(loading, loadingScreen(locals, room, confirmLeaving));
    showOnce("loading", () => ({ element: loading }));
    if (room.match_id && room.match_id !== enteredMatch) play(room);
  }
}

/** The query with which a reload comes back to where the players are. @param {RoomState | null} room */
function queryFor(room) {
  const query = new URLSearchParams();
  if (current?.watching) query.set("watch", current.watching);
  else if (room) query.set("room", room.code);
  if (latencyMs) query.set("latency", String(latencyMs));
  return String(query) ? `?${query}` : "";
}

/** Say in the banner whether the players are waiting for the server, and why. */
function showConnection() {
  const { waiting, players, room } = locals;
  const connections = [...players, ...(current?.matches ?? [])];
  if (waiting?.serverBusy) {
    const seconds = Math.ceil(waiting.ms / 1000);
    const outlook = waiting.ahead
      ? `${waiting.ahead} ahead of you, about ${seconds} s`
      : "it is busy, and will let you in when it can";
    banner(`Waiting for the server: ${outlook}…`);
  } else if (room?.notice && room.phase !== "PHASE_LOBBY") {
    banner(sentence(room.notice));
  } else if (waiting || connections.some(({ status }) => status === "reconnecting")) {
    banner("Reconnecting…");
  } else {
    banner("");
  }
}

/**
 * Whether the match on the screen should close. A room of one's own, such as a search finds, comes
 * before a match being watched.
 * @param {NonNullable<typeof current>} shown @param {RoomState | null} room */
function isOutdated({ watching, matches }, room) {
  if (watching) return room !== null;
  return !room || (room.phase !== "PHASE_LOBBY" && room.match_id !== matches[0].id);
}

/** @param {unknown} key @param {() => Omit<NonNullable<typeof screen>, "key">} build */
function showOnce(key, build) {
  if (!screen || screen.key !== key) {
    screen?.close?.();
    screen = { key, ...build() };
  }
  show(screen.element);
}

/** @param {unknown} problem */
function showFailure(problem) {
  failure = problem;
  const again = button("Connect again", () => location.reload(), "primary");
  const heading = problem instanceof TickwrightError ? "Disconnected" : "Something went wrong";
  showOnce("failure", () => ({
    element: notice(el("h1", "", heading), el("p", "muted", sentence(problem)), again),
  }));
}

/** @param {NonNullable<typeof current>} shown */
function showResult(shown) {
  const { result } = shown.matches[0];
  if (!result || shown.dismissed) return;
  finishedMatch = result.match_id;
  const lookBack = () => {
    shown.dismissed = true;
    shown.stage.cover();
  };
  const rematch = rematchVote(locals);
  // Once the room has the result it is stored, so the home screen will show what it paid.
  const disabled = locals.room?.last_result?.match_id !== result.match_id;
  const home = shown.stage.hasHome && Object.assign(button("Home", locals.leaveRoom), { disabled });
  const actions = shown.watching
    ? [button("Look back", lookBack), button("Back to rooms", leaveStage, "primary")]
    : [home, button("Back to room", leaveStage), rematch.button];
  shown.stage.cover(
    ...shown.stage.summary(result),
    rematch.status,
    el("div", "actions", ...actions),
  );
}

/** @param {Stage} stage @param {Match[]} matches */
function openStage(stage, matches, watching = "") {
  closeStage();
  current = { stage, matches, watching };
  for (const match of matches) match.on("status", () => queueMicrotask(render));
  render();
}

function leaveStage() {
  closeStage();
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
      locals.players.map((player) => player.match({ predict: view.predict })),
    );
    const isOffline = (/** @type {number} */ seat) =>
      locals.room?.members.some((each) => each.seat === seat && !each.online) ?? false;
    const code = { className: "badge code", title: "A friend can join by this code" };
    const later = () => Promise.all(locals.players.map((player) => player.stepOut()));
    const buttons = [
      locals.game?.drop_in && el("span", code, room.code),
      locals.game?.event_driven && button("Later", later, "quiet"),
    ];
    openStage(new Stage(view, matches, { isOffline, leave: confirmLeaving, buttons }), matches);
  } catch (error) {
    if (locals.room?.match_id === room.match_id) failure = error;
    render();
  }
}

function confirmLeaving() {
  if (locals.game?.drop_in) return locals.leaveRoom();
  const cost = locals.room?.rated
    ? "This match is rated. Leaving forfeits it, and lowers your rating as a loss would."
    : "You give up your seat, and the result will say that you left.";
  return ask("Leave the match?", "Leave match", locals.leaveRoom, el("p", "muted", cost));
}

/** @param {string} code */
function watch(code) {
  return withPassword(code, async (password) => {
    const match = await locals.players[0].spectate(code, password);
    try {
      const view = await loadView(match.game);
      if (locals.room) return match.close();
      const stage = new Stage(view, [match], {
        playback: spectatorPlayback(match),
        leave: leaveStage,
      });
      openStage(stage, [match], code);
    } catch (error) {
      match.close();
      throw error;
    }
  });
}

/** @param {Login} who @param {boolean} shared */
async function enter(who, shared) {
  arriving = true;
  try {
    await locals.signIn(who);
    await followLink();
    if (shared) await locals.addPlayer("Player 2");
  } finally {
    arriving = false;
    render();
  }
}

async function followLink() {
  const [player] = locals.players;
  const [game, code, watched] = [link.get("play"), link.get("room"), link.get("watch")];
  if (!player || locals.room) return;
  banner("");
  if (code) await locals.joinRoom(code);
  else if (watched) await watch(watched);
  else if (game) {
    const bots = Number(link.get("bots"));
    const options = [...link].flatMap(([key, value]) =>
      key.startsWith("option.") ? [[key.slice("option.".length), value]] : [],
    );
    const settings = {
      game,
      mode: `MODE_${(link.get("mode") ?? "default").toUpperCase()}`,
      options: Object.fromEntries(options),
      spectators: true,
    };
    if (locals.games.some(({ name, drop_in }) => name === game && drop_in))
      return player.enterWorld(settings);
    await player.joinOrCreate({ ...settings, seats: Number(link.get("players")) + bots });
    if (player.room?.members.length === 1)
      for (let added = 0; added < bots; added++) await player.addBot();
  }
}

locals.onChange = render;
locals.onWaiting = showConnection;
locals.onChat = ({ user_id, name, text }) => {
  const seat = locals.room?.members.find((each) => each.user_id === user_id)?.seat ?? -1;
  current?.stage.showChat(seat, name, text);
};
addEventListener("popstate", () => {
  if (current?.watching) closeStage();
  render();
});
if (locals.savedTokens.length) banner("Reconnecting…");
await locals.restore().catch((error) => (failure = error));
if (!failure) await attempt(followLink);
arriving = false;
render();
