// A room's screens: its lobby and its loading barrier.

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
import { pickGallery, pickTitles } from "./picks.js";
import { rematchVote, scoreboard } from "./result.js";
import { settingsInWords } from "./settings.js";
import { verdict } from "./verdict.js";

/** @import { MatchResult, Member, RoomState } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

const MAX_CHAT_CHARS = 500;
const COPIED_MS = 3000;

/**
 * A room's lobby, and `update`, which takes each new state of the room.
 * @param {LocalPlayers} locals @param {RoomState} entered
 */
export function roomScreen(locals, entered) {
  const members = el("ul", "rows");
  const actions = el("div", "actions");
  const lines = el("ol", "chat");
  const picks = el("div", "stack");
  const last = el("div");
  const facts = el("small");
  const hint = el("div", "muted");
  const link = new URL(`?room=${entered.code}`, location.href).href;
  const address = el("input", {
    readOnly: true,
    value: link,
    ariaLabel: "Invitation link",
    className: "grow",
  });
  const copy = button("Copy link", () => {
    address.select();
    // navigator.clipboard is not offered to a page served over plain HTTP from another computer.
    if (!document.execCommand("copy")) throw new Error("the link is selected: copy it by hand");
    refresh(copy, "Copied");
    setTimeout(() => refresh(copy, "Copy link"), COPIED_MS);
  });
  const text = el("input", {
    ariaLabel: "Message",
    placeholder: "Say something",
    maxLength: MAX_CHAT_CHARS,
    required: true,
    className: "grow",
  });
  const say = async () => {
    await locals.players[0].say(text.value);
    text.value = "";
  };
  const { title = "", game = "", seats = 0 } = entered.settings ?? {};
  const element = el(
    "main",
    "page",
    masthead(button("Leave", locals.leaveRoom)),
    el(
      "div",
      "columns",
      el(
        "div",
        "stack",
        el(
          "section",
          "card",
          el(
            "div",
            "inline",
            el("div", "grow", el("h1", "", el("bdi", "", title || titled(game))), facts),
            el("output", { className: "code badge", ariaLabel: "Room code" }, entered.code),
          ),
          members,
          hint,
          actions,
        ),
        picks,
      ),
      el(
        "div",
        "stack",
        isOpen(entered) &&
          el(
            "section",
            "card",
            el("h2", "", "Invite"),
            el("div", "inline", address, copy),
            entered.has_password && el("small", "", "They will be asked for the password."),
          ),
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
    const { owner, players, game: manifest } = locals;
    if (room.settings) refresh(facts, `${game} · ${settingsInWords(room.settings, manifest)}`);
    const free = room.reservation ? 0 : seats - room.members.length;
    const bySeat = room.members.toSorted((a, b) => a.seat - b.seat);
    refresh(
      members,
      ...bySeat.map((each) => memberRow(locals, room, each)),
      ...(room.reservation?.awaited.map(awaitedRow) ?? []),
      free > 0 && el("li", "empty", `${free} open seat${free > 1 ? "s" : ""}`),
    );
    const usual = room.settings?.auto_start
      ? "The match starts when every seat is taken and ready."
      : "The owner starts the match when everyone is ready.";
    const rematch = wantsRematch(room) ? rematchVote(locals) : {};
    const notice = room.notice && sentence(room.notice);
    if (room.reservation) refresh(hint, `${notice} ${reservationInWords(room)}`.trim());
    else refresh(hint, notice || rematch.status || usual);
    refresh(
      actions,
      free > 0 &&
        locals.hasSpace &&
        isOpen(room) &&
        button("Add a player on this keyboard", () =>
          locals.addPlayer(`Player ${(locals.room ?? room).members.length + 1}`),
        ),
      free > 0 && owner && manifest?.has_bot && button("Add a bot", () => locals.owner?.addBot()),
      owner && button("Start match", () => start(locals), "primary"),
      rematch.button,
    );
    const galleries = room.members.map((member) => {
      const player = players.find(({ userId }) => userId === member.user_id);
      const hasCards = manifest?.pick_cards[member.pick] && mayPick(room, member);
      return player && manifest && hasCards && pickGallery(manifest, player, member);
    });
    refresh(picks, ...galleries);
    const seatOf = (/** @type {string} */ id) =>
      room.members.find((each) => each.user_id === id)?.seat ?? -1;
    const said = lines.textContent;
    refresh(
      lines,
      ...players[0].chat.map((line) =>
        el("li", "", nameTag(seatOf(line.user_id), line.name), " ", el("bdi", "", line.text)),
      ),
    );
    if (said !== lines.textContent) lines.scrollTop = lines.scrollHeight;
    refresh(last, room.last_result && lastMatch(room.last_result, manifest?.team_names ?? []));
  }
  return { element, update };
}

/** Whether players may bring others in. Only the server fills a room that it made. @param {RoomState} room */
const isOpen = (room) => !room.matchmade && !room.reservation;

/** @param {RoomState} room @param {Member} member */
const mayPick = (room, member) => !room.reservation?.seats_with_fixed_picks.includes(member.seat);

/** @param {RoomState} room */
function reservationInWords({ reservation, last_result }) {
  if (!reservation || last_result) return "This room was opened for one match, which is over.";
  const until = new Date(Number(reservation.deadline_ms)).toLocaleTimeString();
  const ready = reservation.ready_check ? " and ready" : "";
  return `The match starts when everyone is here${ready}. Seats are kept until ${until}.`;
}

/** @param {Member} member */
const awaitedRow = ({ seat, name }) =>
  el(
    "li",
    "",
    el("div", "grow", nameTag(seat, name), el("small", "", "reserved")),
    el("span", "state", "Not here yet"),
  );

/** @param {RoomState} room */
const wantsRematch = (room) => room.members.some((member) => member.wants_rematch);

/** @param {MatchResult} result @param {string[]} teamNames */
const lastMatch = (result, teamNames) =>
  el(
    "section",
    "card",
    el("h2", "", "Last match"),
    el("p", "strong", sentence(verdict(result, teamNames))),
    scoreboard(result, teamNames),
  );

/** Whoever shares the owner's keyboard is as ready as the owner. @param {LocalPlayers} locals */
async function start(locals) {
  for (const player of locals.players) if (player !== locals.owner) await player.setReady();
  await locals.owner?.start();
}

/** @param {LocalPlayers} locals @param {RoomState} room @param {Member} member */
function memberRow(locals, room, member) {
  const player = locals.players.find((each) => each.userId === member.user_id);
  const { game } = locals;
  const hasGallery = Boolean(game?.pick_cards.length);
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
  // Being ready while others wait for a rematch is agreeing to it.
  const toggle = () =>
    !member.ready && wantsRematch(locals.room ?? room)
      ? player?.rematch()
      : player?.setReady(!member.ready);
  const hasReady = !room.reservation || (room.reservation.ready_check && !room.last_result);
  const ready = player && hasReady && button("Ready", toggle, "toggle");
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
    game &&
      chooser("Team", game.team_names, member.team, room.reservation ? undefined : player?.setTeam),
    game &&
      chooser(
        "Pick",
        pickTitles(game),
        member.pick,
        hasGallery || !mayPick(room, member) ? undefined : player?.setPick,
      ),
    locals.owner &&
      !room.matchmade &&
      player !== locals.owner &&
      button("Remove", () => locals.owner?.kick(member.user_id), "quiet"),
    ready ||
      (hasReady &&
        el("span", member.ready ? "state good" : "state", member.ready ? "Ready" : "Not ready")),
  );
  row.dataset.user = member.user_id;
  return row;
}

/**
 * The screen that shows who has loaded.
 * @param {LocalPlayers} locals @param {RoomState} room @param {() => unknown} leaveMatch
 */
export function loadingScreen(locals, room, leaveMatch) {
  const loading = room.phase === "PHASE_LOADING";
  const row = (/** @type {Member} */ { seat, name, loaded, online }) =>
    el(
      "li",
      "",
      el("div", "grow", nameTag(seat, name)),
      el(
        "span",
        loaded || !loading ? "state good" : "state",
        loaded || !loading ? "Loaded" : online ? "Loading…" : "Offline",
      ),
    );
  return notice(
    el("h1", "", loading ? "Loading" : "Joining the match"),
    locals.viewFailure
      ? el("p", { className: "problem", role: "alert" }, locals.viewFailure)
      : el("progress"),
    el("ul", "rows", ...room.members.map(row)),
    room.phase !== "PHASE_IN_BATTLE" && locals.owner
      ? button("Cancel", locals.owner.cancelStart)
      : button("Leave", room.phase === "PHASE_IN_BATTLE" ? leaveMatch : locals.leaveRoom),
  );
}
