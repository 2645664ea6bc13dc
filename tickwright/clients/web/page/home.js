// The screens before a room: a name, and then the rooms.

import { accountCard, signInForm } from "./account.js";
import {
  attempt,
  button,
  el,
  field,
  fill,
  form,
  masthead,
  notice,
  refresh,
  select,
  titled,
} from "./dom.js";
import { searchCard } from "./search.js";

/** @import { Manifest, RoomListing } from "../sdk/descriptors.js" */
/** @import { Party } from "./party.js" */

const LIST_EVERY_MS = 2000;
const MAX_NAME_CHARS = 32;

/** Two windows that both take the suggestion can still be told apart. */
const guestName = () => `Guest ${100 + Math.floor(Math.random() * 900)}`;

/** @param {URLSearchParams} link @param {(who: Parameters<Party["add"]>[0], shared: boolean) => unknown} enter */
export function welcomeScreen(link, enter) {
  const name = el("input", {
    required: true,
    maxLength: MAX_NAME_CHARS,
    autofocus: true,
    value: guestName(),
  });
  name.onfocus = () => name.select();
  const [game, code] = [link.get("play"), link.get("room")];
  const shared = Number(link.get("players")) > 1 && el("button", "", "Two on this keyboard");
  const heading = game ? `Play ${game}` : code ? `Join room ${code}` : "Welcome";
  return notice(
    el("h1", "", heading),
    el(
      "p",
      "muted",
      shared
        ? "Share this keyboard, or open this address in a second window."
        : "Choose a name. No account is needed.",
    ),
    form(
      "stack",
      (submitter) => enter({ name: name.value }, submitter === shared),
      field("Your name", name),
      el("button", "primary", "Continue"),
      shared,
    ),
    signInForm((who) => enter(who, false)),
  );
}

/**
 * @param {Party} party @param {(code: string, password: string) => unknown} watch
 * @param {string} linkedCode Of a room that a link could not enter, as for want of its password.
 */
export function lobbyScreen(party, watch, linkedCode) {
  const [player] = party.players;
  const code = el("input", {
    required: true,
    value: linkedCode,
    placeholder: "ABC234",
    className: "code",
    autocomplete: "off",
  });
  const password = el("input", {
    type: "password",
    placeholder: "If it has one",
    autocomplete: "off",
  });
  /** @param {string} room */
  const join = (room) => player.joinRoom(room, (party.password = password.value));
  const list = el("ul", "rows");

  /** @param {RoomListing} room */
  function listed({ code: roomCode, settings, phase, players, joinable, has_password }) {
    if (!settings) return null;
    const playing = phase === "PHASE_IN_BATTLE";
    /** @param {() => unknown} action */
    const unlocked = (action) => () => {
      if (!has_password || password.value) return action();
      code.value = roomCode;
      password.focus();
      throw new Error("type the room's password first");
    };
    const facts = [
      roomCode,
      settings.game,
      `${players} of ${settings.seats}`,
      playing && "playing",
      has_password && "password",
    ];
    return el(
      "li",
      "",
      el(
        "div",
        "grow",
        el("bdi", "strong", settings.title || titled(settings.game)),
        el("small", "", facts.filter(Boolean).join(" · ")),
      ),
      playing &&
        settings.spectators &&
        button(
          "Watch",
          unlocked(() => watch(roomCode, password.value)),
        ),
      joinable &&
        button(
          "Join",
          unlocked(() => join(roomCode)),
          "primary",
        ),
    );
  }

  async function poll() {
    if (!document.hidden) {
      const rooms = await player.rooms().catch(() => null);
      if (rooms)
        refresh(
          list,
          ...rooms.map(listed),
          !rooms.length && el("li", "empty", "No rooms yet. Create the first."),
        );
    }
    setTimeout(() => list.isConnected && poll(), LIST_EVERY_MS);
  }
  poll();

  const joining = form(
    "inline",
    () => join(code.value),
    field("Room code", code),
    field("Password", password),
    el("button", "", "Join by code"),
  );
  const search = searchCard(player);
  const element = el(
    "main",
    "page",
    masthead(el("bdi", "muted", player.name)),
    el(
      "div",
      "columns",
      el(
        "div",
        "stack",
        search.element,
        el("section", "card", el("h2", "", "Rooms"), list),
        el("section", "card", joining),
      ),
      el(
        "div",
        "stack",
        el("section", "card", el("h2", "", "Play"), creationForm(party)),
        accountCard(party),
      ),
    ),
  );
  return { element, update: search.update };
}

/** @param {Party} party */
function creationForm(party) {
  const game = select(
    "Game",
    party.games.map(({ name }) => [name, titled(name)]),
  );
  const title = el("input", { maxLength: 64, placeholder: "Optional" });
  const password = el("input", { type: "password", placeholder: "Optional", autocomplete: "off" });
  const details = el("div", "pairs");
  /** @type {() => object} */
  let chosen = () => ({});

  /** @param {Manifest | undefined} manifest */
  function describe(manifest) {
    if (!manifest) return;
    const mode = select(
      "Mode",
      manifest.modes.map((each) => [each, titled(each)]),
    );
    const seats = numberInput(manifest.max_players, manifest.min_players, manifest.max_players);
    const options = manifest.options.map(({ name, choices, low, high, default: usual }) => ({
      name,
      control: choices.length
        ? select(
            titled(name),
            choices.map((each) => [each, each]),
            usual,
          )
        : numberInput(usual, low, high),
    }));
    const labelled = options.map(({ name, control }) =>
      field(name === "ticks" ? "Tick limit (0 is none)" : titled(name), control),
    );
    fill(details, field("Mode", mode), field("Seats", seats), ...labelled);
    chosen = () => ({
      mode: mode.value,
      seats: Number(seats.value),
      late_join: manifest.late_join,
      options: Object.fromEntries(options.map(({ name, control }) => [name, control.value])),
    });
  }
  game.onchange = () => describe(party.games[game.selectedIndex]);
  describe(party.games[0]);

  const find = el("button", "", "Find a match");
  /** @param {HTMLElement | null} submitter */
  const create = (submitter) => {
    const settings = { game: game.value, title: title.value, spectators: true, ...chosen() };
    // Not awaited, since the form takes nothing else until it returns.
    if (submitter === find) return void attempt(() => party.players[0].findMatch(settings));
    return party.players[0].createRoom(settings, (party.password = password.value));
  };
  const extras = el("div", "pairs", field("Title", title), field("Room password", password));
  return form(
    "stack",
    create,
    field("Game", game),
    details,
    extras,
    el("div", "actions", el("button", "primary", "Create room"), find),
  );
}

/** @param {unknown} value @param {unknown} low @param {unknown} high */
function numberInput(value, low, high) {
  return el("input", {
    type: "number",
    required: true,
    value: `${value}`,
    min: `${low}`,
    max: `${high}`,
  });
}
