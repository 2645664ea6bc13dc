// A room's screens: its lobby, its loading barrier and its scoreboard.

import {
  attempt,
  button,
  el,
  form,
  masthead,
  nameTag,
  notice,
  refresh,
  select,
  sentence,
  titled,
} from "./dom.js";

/** @import { MatchResult, Member, RoomState } from "../sdk/descriptors.js" */
/** @import { Party } from "./party.js" */

const MAX_CHAT_CHARS = 500;

/** @param {Party} party @param {RoomState} entered */
export function roomScreen(party, entered) {
  const [members, actions, lines, last] = [
    el("ul", "rows"),
    el("div", "actions"),
    el("ol", "chat"),
    el("div"),
  ];
  const hint = el("p", "muted");
  const link = new URL(`?room=${entered.code}`, location.href).href;
  const address = el("input", {
    readOnly: true,
    value: link,
    ariaLabel: "Invitation link",
    className: "grow",
  });
  // The clipboard is not offered to a page served over plain HTTP from another computer.
  const copy = button("Copy link", () => (address.select(), navigator.clipboard?.writeText(link)));
  const text = el("input", {
    ariaLabel: "Message",
    placeholder: "Say something",
    maxLength: MAX_CHAT_CHARS,
    required: true,
    className: "grow",
  });
  const say = async () => {
    await party.players[0].say(text.value);
    text.value = "";
  };
  const { title = "", game = "", mode = "", seats = 0 } = entered.settings ?? {};
  const element = el(
    "main",
    "page",
    masthead(button("Leave", party.players[0].leaveRoom)),
    el(
      "div",
      "columns",
      el(
        "section",
        "card",
        el(
          "div",
          "inline",
          el(
            "div",
            "grow",
            el("h1", "", el("bdi", "", title || titled(game))),
            el("small", "", `${game} · ${titled(mode).toLowerCase()} · ${seats} seats`),
          ),
          el("output", { className: "code badge", ariaLabel: "Room code" }, entered.code),
        ),
        members,
        hint,
        actions,
      ),
      el(
        "div",
        "stack",
        el("section", "card", el("h2", "", "Invite"), el("div", "inline", address, copy)),
        el(
          "section",
          "card",
          el("h2", "", "Chat"),
          lines,
          form("inline", say, text, el("button", "", "Send")),
        ),
        last,
      ),
    ),
  );

  /** @param {RoomState} room */
  function update(room) {
    const { owner, players } = party;
    const free = seats - room.members.length;
    const bySeat = room.members.toSorted((a, b) => a.seat - b.seat);
    refresh(
      members,
      ...bySeat.map((each) => memberRow(party, room, each)),
      free > 0 && el("li", "empty", `${free} open seat${free > 1 ? "s" : ""}`),
    );
    const usual = room.settings?.auto_start
      ? "The match starts when every seat is taken and ready."
      : "The owner starts the match when everyone is ready.";
    refresh(hint, room.notice ? sentence(room.notice) : usual);
    refresh(
      actions,
      free > 0 &&
        players.length < 2 &&
        button("Add a player on this keyboard", () =>
          party.add({ name: `Player ${room.members.length + 1}` }),
        ),
      free > 0 && owner && party.game?.has_bot && button("Add a bot", () => party.owner?.addBot()),
      owner && button("Start match", () => start(party), "primary"),
    );
    const seatOf = (/** @type {string} */ id) =>
      room.members.find((each) => each.user_id === id)?.seat ?? -1;
    const newest = lines.lastChild;
    refresh(
      lines,
      ...party.chat.map((line) =>
        el("li", "", nameTag(seatOf(line.user_id), line.name), " ", el("bdi", "", line.text)),
      ),
    );
    if (newest !== lines.lastChild) lines.scrollTop = lines.scrollHeight;
    refresh(
      last,
      room.last_result &&
        el("section", "card", el("h2", "", "Last match"), scoreboard(room.last_result)),
    );
  }
  return { element, update };
}

/** Whoever shares the owner's keyboard is as ready as the owner. @param {Party} party */
async function start(party) {
  for (const player of party.players) if (player !== party.owner) await player.setReady();
  await party.owner?.start();
}

/** @param {Party} party @param {RoomState} room @param {Member} member */
function memberRow(party, room, member) {
  const player = party.players.find((each) => each.userId === member.user_id);
  const { teams = 0, picks = [] } = party.game ?? {};
  /** @param {string} label @param {string[]} names @param {number} chosen @param {((choice: number) => unknown) | undefined} choose */
  function chooser(label, names, chosen, choose) {
    if (names.length < 2) return null;
    if (!choose) return el("span", "muted", names[chosen]);
    const control = select(
      label,
      names.map((name, place) => [`${place}`, name]),
      `${chosen}`,
    );
    control.onchange = () => {
      const choice = control.selectedIndex;
      control.selectedIndex = chosen; // Until the server agrees.
      attempt(() => choose(choice));
    };
    return control;
  }
  const roles = [
    player && "you",
    member.user_id === room.owner_id && "owner",
    member.bot && "bot",
    !member.online && "offline",
  ];
  const ready = player && button("Ready", () => player.setReady(!member.ready), "toggle");
  if (ready) ready.ariaPressed = `${member.ready}`;
  const row = el(
    "li",
    "",
    el(
      "div",
      "grow",
      nameTag(member.seat, member.name),
      el("small", "", roles.filter(Boolean).join(" · ")),
    ),
    chooser(
      "Team",
      Array.from({ length: teams }, (_, team) => `Team ${team + 1}`),
      member.team,
      player?.setTeam,
    ),
    chooser("Pick", picks, member.pick, player?.setPick),
    party.owner &&
      player !== party.owner &&
      button("Remove", () => party.owner?.kick(member.user_id), "quiet"),
    ready ||
      el("span", member.ready ? "state good" : "state", member.ready ? "Ready" : "Not ready"),
  );
  row.dataset.user = member.user_id;
  return row;
}

/** @param {Party} party @param {RoomState} room */
export function loadingScreen(party, room) {
  const loading = room.phase === "PHASE_LOADING";
  const row = (/** @type {Member} */ { seat, name, loaded }) =>
    el(
      "li",
      "",
      el("div", "grow", nameTag(seat, name)),
      el(
        "span",
        loaded || !loading ? "state good" : "state",
        loaded || !loading ? "Loaded" : "Loading…",
      ),
    );
  return notice(
    el("h1", "", loading ? "Loading" : "Joining the match"),
    el("progress"),
    el("ul", "rows", ...room.members.map(row)),
    loading && party.owner
      ? button("Cancel", party.owner.cancelStart)
      : button("Leave", party.players[0].leaveRoom),
  );
}

/** @param {MatchResult} result */
export function verdict({ ending, detail, seats }) {
  if (ending !== "ENDING_FINISHED") return sentence(detail || "the match was cut short");
  const winners = seats.filter((seat) => seat.won).map((seat) => seat.name);
  if (!winners.length) return "Nobody wins";
  if (winners.length === 1) return `${winners[0]} wins`;
  return winners.length % seats.length ? `${winners.join(", ")} win` : "A draw";
}

/** @param {MatchResult} result @param {Member[]} [members] For who wants a rematch. */
export function scoreboard(result, members = []) {
  const ranked = result.seats.toSorted(
    (a, b) => Number(b.won) - Number(a.won) || Number(b.score) - Number(a.score),
  );
  const rows = ranked.map(({ seat, name, score, won, user_id }) =>
    el(
      "li",
      "",
      el("div", "grow", nameTag(seat, name)),
      members.some((each) => each.user_id === user_id && each.wants_rematch) &&
        el("small", "", "wants a rematch"),
      won && el("span", "state good", "Winner"),
      el("b", "score", `${score}`),
    ),
  );
  return el("ol", { className: "rows", ariaLabel: "Scoreboard" }, ...rows);
}
