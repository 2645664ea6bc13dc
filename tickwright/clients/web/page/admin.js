// The operator's console. Its address holds the screen, so Back, a reload and a shared link work.

import { GLOBAL, TickwrightError } from "tickwright";
import { showAccount } from "./admin_account.js";
import { api, token } from "./admin_api.js";
import { charts } from "./admin_charts.js";
import { Lists } from "./admin_lists.js";
import { spectate } from "./admin_spectate.js";
import {
  attempt,
  banner,
  button,
  el,
  field,
  fill,
  form,
  masthead,
  notice,
  sentence,
  show,
} from "./dom.js";

const POLL_MS = 1000;

const graphs = charts();
const lists = new Lists();
const summary = el("span", "muted");
const globals = button("Globals", () => (location.hash = `account?id=${GLOBAL}`), "quiet");
const page = el(
  "main",
  "page wide",
  masthead(el("div", "inline", summary, globals, button("Sign out", signOut, "quiet"))),
  el("div", "stack", graphs.element, lists.element),
);
/** Aborted on leaving the screen that is shown. */
let visit = new AbortController();

/** Show what the address names: `#results?search=ada`, `#account?id=ID` or `#spectate?match=ID`. */
async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  if (!token.get()) return askForToken();
  const [name, query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query);
  if (name !== "spectate" && name !== "account") {
    show(page);
    return lists.open(name, parameters).catch(report);
  }
  try {
    if (name === "account") await showAccount(parameters.get("id") ?? "", signal);
    else await spectate(parameters.get("match") ?? "", signal);
  } catch (error) {
    if (!signal.aborted) location.replace(name === "account" ? "#accounts" : "#matches");
    throw error;
  }
}

function signOut() {
  token.set("");
  return route();
}

/** @param {unknown} error */
function report(error) {
  if (!token.get()) return;
  if (error instanceof TickwrightError && error.code === "BAD_TOKEN") signOut();
  else banner(sentence(error));
}

/** @param {string} [bearer] */
async function updateStatus(bearer) {
  const status = await api("status", undefined, bearer);
  graphs.add({ ...status, at: performance.now() });
  fill(
    summary,
    `Gateways ${status.gateways.length} · workers ${status.workers} · rooms ${status.rooms}` +
      (status.waiting_matches ? ` · matches waiting ${status.waiting_matches}` : ""),
  );
  banner(status.database_up ? "" : "The database is unavailable");
}

async function poll() {
  try {
    if (token.get()) await updateStatus();
    if (page.isConnected) await lists.poll();
  } catch (error) {
    report(error);
  }
  setTimeout(poll, POLL_MS);
}

function askForToken() {
  const input = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
  });
  const enter = async () => {
    const typed = input.value.trim();
    await updateStatus(typed);
    token.set(typed);
    await route();
  };
  banner("");
  show(
    notice(
      el("h1", "", "Console"),
      el("p", "muted", "The token is in the file admin-token, in the server's data folder."),
      form("stack", enter, field("Admin token", input), el("button", "primary", "Open")),
    ),
  );
}

addEventListener("hashchange", () => attempt(route));
attempt(route);
poll();
