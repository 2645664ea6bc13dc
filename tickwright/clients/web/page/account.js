// Signing in, and the card with a player's ratings, recent matches and account controls.

import { ask } from "./dialog.js";
import { attempt, button, el, field, fill, form, save, titled } from "./dom.js";
import { figuresInWords } from "./figures.js";
import { forgetGuest } from "./guests.js";
import { outcomeFor } from "./verdict.js";

/** @import { PastMatch } from "../sdk/descriptors.js" */
/** @import { Client } from "tickwright" */
/** @import { LocalPlayers } from "./local_players.js" */

const RECENT_MATCHES = 5;
const MAX_NAME_CHARS = 32;
const GUEST_IS_LOST = "A guest has no password, so all that this one has won will be lost.";
const DELETION_IS_FINAL =
  "Your name, ratings, history and all that you have saved or won will go. This cannot be undone.";

/** An input for a player's name, which selects its text when focused. @param {string} value */
export function nameInput(value) {
  const input = el("input", { required: true, maxLength: MAX_NAME_CHARS, autofocus: true, value });
  input.onfocus = () => input.select();
  return input;
}

/** @param {AutoFill} purpose */
function credentialFields(purpose) {
  const username = el("input", {
    required: true,
    maxLength: MAX_NAME_CHARS,
    autocomplete: "username",
  });
  const password = el("input", { required: true, type: "password", autocomplete: purpose });
  return {
    element: el("div", "pairs", field("Username", username), field("Account password", password)),
    read: () => ({ username: username.value, password: password.value }),
  };
}

/**
 * A form that signs in to an account, or creates one.
 * @param {(who: {username: string, password: string, register: boolean}) => unknown} enter
 */
export function signInForm(enter) {
  const { element, read } = credentialFields("current-password");
  const register = el("button", "", "Create account");
  const buttons = el("div", "actions", el("button", "", "Sign in"), register);
  const submit = (/** @type {unknown} */ by) => enter({ ...read(), register: by === register });
  return el(
    "details",
    "",
    el("summary", "", "Use an account"),
    form("stack", submit, element, buttons),
  );
}

/** The home screen's card for the first player's account. @param {LocalPlayers} locals */
export function accountCard(locals) {
  const [player] = locals.players;
  const card = el("section", { className: "card", ariaLabel: "Account" });

  /** @param {PastMatch} past */
  function played({ game, ended_at_ms, result }) {
    if (!result) return null;
    const { word, score } = outcomeFor(result, player.userId);
    const when = new Date(Number(ended_at_ms)).toLocaleString();
    const own = result.seats.find((seat) => seat.user_id === player.userId);
    const figures = own && figuresInWords(own);
    return el(
      "li",
      "",
      el("div", "grow", titled(game), el("small", "", when), figures && el("small", "", figures)),
      el("span", word === "Won" ? "good" : "muted", word),
      el("b", "score", score),
    );
  }

  async function load() {
    const { logins, ratings, matches } = await player.profile();
    // They can now log in by themselves, so the next person at this browser must not get in as them.
    if (logins.length) forgetGuest(player.userId);
    fill(
      card,
      el("h2", "", logins.length ? "Account" : "Guest"),
      ...ratings.map(({ game, rating, matches: count }) =>
        el("p", "", `${titled(game)} rating ${rating}, after ${count} rated`),
      ),
      matches.length > 0 && el("ul", "rows", ...matches.slice(0, RECENT_MATCHES).map(played)),
      ...(logins.length ? [memberControls(locals)] : guestControls(locals, load)),
      dataControls(locals, logins.includes("password")),
    );
  }
  attempt(load);
  return card;
}

/** @param {Client} player */
function renameButton(player) {
  return button("Rename", () => {
    const name = nameInput(player.name);
    const rename = () => player.rename(name.value);
    return ask("Change your name", "Save", rename, field("Your name", name));
  });
}

/** @param {LocalPlayers} locals */
function memberControls(locals) {
  const logOut = button("Log out", () => locals.logout());
  return el("div", "actions", renameButton(locals.players[0]), logOut);
}

/** @param {LocalPlayers} locals @param {boolean} hasPassword */
function dataControls(locals, hasPassword) {
  const [player] = locals.players;

  async function download() {
    const pieces = [];
    for await (const piece of player.exportAccount()) pieces.push(piece);
    save(new Blob(pieces, { type: "application/json" }), `${player.userId}.json`);
  }
  function confirmDeletion() {
    const password = el("input", {
      required: true,
      type: "password",
      autocomplete: "current-password",
    });
    return ask(
      "Delete your account?",
      "Delete for good",
      () => locals.deleteAccount(password.value),
      el("p", "muted", DELETION_IS_FINAL),
      hasPassword && field("Account password", password),
    );
  }

  const buttons = [button("Download", download), button("Delete account", confirmDeletion)];
  return el("details", "", el("summary", "", "Your data"), el("div", "actions", ...buttons));
}

/** @param {LocalPlayers} locals @param {() => unknown} onLinked */
function guestControls(locals, onLinked) {
  const [player] = locals.players;
  const warning = el("p", "muted", GUEST_IS_LOST);

  function signIn() {
    const { element, read } = credentialFields("current-password");
    return ask("Use an account", "Sign in", () => locals.signIn(read()), element);
  }
  const logOut = () => ask("Log out?", "Log out", () => locals.logout(), warning);

  const { element, read } = credentialFields("new-password");
  const keep = form(
    "stack",
    () => player.link(read()).then(onLinked),
    element,
    el("button", "", "Keep this account"),
  );
  return [
    el("details", "", el("summary", "", "Add a password, to keep this account"), keep),
    el(
      "div",
      "actions",
      renameButton(player),
      button("Sign in", signIn),
      button("Log out", logOut),
    ),
  ];
}
