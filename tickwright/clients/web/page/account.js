// Signing in, and the card with a player's ratings and recent matches.

import { attempt, button, el, field, fill, form, titled } from "./dom.js";

/** @import { PastMatch } from "../sdk/descriptors.js" */
/** @import { Party } from "./party.js" */

const RECENT_MATCHES = 5;

/** @param {AutoFill} purpose */
function credentialFields(purpose) {
  const username = el("input", { required: true, maxLength: 32, autocomplete: "username" });
  const password = el("input", { required: true, type: "password", autocomplete: purpose });
  return {
    element: el("div", "pairs", field("Username", username), field("Account password", password)),
    read: () => ({ username: username.value, password: password.value }),
  };
}

/** @param {(who: {username: string, password: string, register: boolean}) => unknown} enter */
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

/** @param {Party} party */
export function accountCard(party) {
  const [player] = party.players;
  const card = el("section", "card");

  /** @param {PastMatch} past */
  function played({ game, ended_at_ms, result }) {
    const mine = result?.seats.find((seat) => seat.user_id === player.userId);
    const when = new Date(Number(ended_at_ms)).toLocaleString();
    return el(
      "li",
      "",
      el("div", "grow", titled(game), el("small", "", when)),
      mine?.won && el("span", "state good", "Won"),
      el("b", "score", `${mine?.score ?? 0}`),
    );
  }

  async function load() {
    const { logins, ratings, matches } = await player.profile();
    const { element, read } = credentialFields("new-password");
    const keep = form(
      "stack",
      () => player.link(read()).then(load),
      element,
      el("button", "", "Keep this account"),
    );
    fill(
      card,
      el("h2", "", logins.length ? "Account" : "Guest"),
      ...ratings.map(({ game, rating, matches: count }) =>
        el("p", "", `${titled(game)} rating ${rating}, after ${count} rated`),
      ),
      matches.length > 0 && el("ul", "rows", ...matches.slice(0, RECENT_MATCHES).map(played)),
      logins.length
        ? button("Log out", () => party.logout())
        : el("details", "", el("summary", "", "Add a password, to come back later"), keep),
    );
  }
  attempt(load);
  return card;
}
