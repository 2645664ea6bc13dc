// The screens before a room: a name, and then the rooms.

import { TickwrightError } from "tickwright";
import { accountCard, nameInput, signInForm } from "./account.js";
import { button, el, field, form, masthead, notice, refresh, titled } from "./dom.js";
import { gamePanel } from "./game_panel.js";
import { forgetGuest, knownGuests } from "./guests.js";
import { ongoingCard } from "./ongoing.js";
import { searchCard } from "./search.js";
import { creationForm } from "./settings.js";

/** @import { RoomListing } from "../sdk/descriptors.js" */
/** @import { Guest } from "./guests.js" */
/** @import { LocalPlayers, Login } from "./local_players.js" */

const LIST_EVERY_MS = 2000;

/** A random name to suggest, so that two windows which both take it can be told apart. */
const guestName = () => `Guest ${100 + Math.floor(Math.random() * 900)}`;

/**
 * The first screen, which asks for a name or an account.
 * @param {URLSearchParams} link @param {(who: Login, shared: boolean) => unknown} enter
 */
export function welcomeScreen(link, enter) {
  const suggested = guestName();
  const name = nameInput(suggested);
  const [game, code] = [link.get("play"), link.get("room")];
  const shared = Number(link.get("players")) > 1 && el("button", "", "Two on this keyboard");
  const heading = game ? `Play ${game}` : code ? `Join room ${code}` : "Welcome";
  const returning = knownGuests().map((guest, place) =>
    returnButton(guest, enter, place === 0 ? "primary clipped" : "clipped"),
  );
  return notice(
    el("h1", "", heading),
    returning.length > 0 && el("div", "stack", ...returning),
    el(
      "p",
      "muted",
      shared
        ? "Share this keyboard, or open this address in a second window."
        : returning.length
          ? "Or choose a name, and start afresh as a new guest."
          : "Choose a name. No account is needed.",
    ),
    form(
      "stack",
      (submitter) => enter({ name: name.value }, submitter === shared),
      field("Your name", name),
      el("button", returning.length ? "" : "primary", "Continue"),
      shared,
    ),
    // With no name of its own, a new account takes its username.
    signInForm((who) =>
      enter({ ...who, name: name.value === suggested ? "" : name.value.trim() }, false),
    ),
  );
}

/**
 * Logs in as a guest who has played in this browser before.
 * @param {Guest} guest @param {(who: Login, shared: boolean) => unknown} enter @param {string} className
 */
function returnButton({ userId, name, token }, enter, className) {
  async function comeBack() {
    try {
      await enter({ token }, false);
    } catch (error) {
      if (!(error instanceof TickwrightError && error.code === "BAD_TOKEN")) throw error;
      forgetGuest(userId);
      element.remove();
      throw new Error(`the server no longer knows ${name}, so choose a name to start afresh`);
    }
  }
  const element = button(`Continue as ${name}`, comeBack, className);
  return element;
}

/** One button for each drop-in game, if there are any. @param {LocalPlayers} locals */
function worldButtons(locals) {
  const buttons = locals.games
    .filter((game) => game.drop_in)
    .map(({ name }) =>
      button(
        `Play ${titled(name)}`,
        () => locals.players[0].enterWorld({ game: name, spectators: true }),
        "primary grow",
      ),
    );
  return buttons.length > 0 && el("section", "card", el("div", "inline", ...buttons));
}

/**
 * The home screen: rooms, searches, the account and the chosen game's panel.
 * @param {LocalPlayers} locals @param {(code: string) => unknown} watch
 * @param {string} linkedCode Of a room that a link did not enter, as for want of its password.
 */
export function lobbyScreen(locals, watch, linkedCode) {
  const [player] = locals.players;
  const code = el("input", {
    required: true,
    value: linkedCode,
    placeholder: "ABC234",
    className: "code",
    autocomplete: "off",
  });
  const list = el("ul", "rows");

  /** @param {RoomListing} room */
  function listed({ code: roomCode, settings, phase, players, joinable, has_password }) {
    if (!settings) return null;
    const playing = phase === "PHASE_IN_BATTLE";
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
      playing && settings.spectators && button("Watch", () => watch(roomCode)),
      joinable && button("Join", () => locals.joinRoom(roomCode), "primary"),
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
    () => locals.joinRoom(code.value),
    field("Room code", code),
    el("button", "", "Join by code"),
  );
  const search = searchCard(locals);
  const panel = gamePanel(locals);
  const ownName = el("bdi", "muted clipped", player.name);
  const element = el(
    "main",
    "page",
    masthead(ownName),
    panel.element,
    el(
      "div",
      "columns",
      el(
        "div",
        "stack",
        ongoingCard(locals),
        worldButtons(locals),
        search.element,
        el("section", "card", el("h2", "", "Rooms"), list),
        el("section", "card", joining),
      ),
      el(
        "div",
        "stack",
        el("section", "card", el("h2", "", "Play"), creationForm(locals, panel.show)),
        accountCard(locals),
      ),
    ),
  );
  function update() {
    refresh(ownName, player.name);
    search.update();
  }
  return { element, update, close: panel.close };
}
