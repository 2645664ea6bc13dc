// One account's page in the console: who they are, what can be done to them, and their data.

import { GLOBAL } from "tickwright";
import { api, download, send } from "./admin_api.js";
import { documentsPanel } from "./admin_documents.js";
import { walletPanel } from "./admin_economy.js";
import { ask } from "./dialog.js";
import { button, el, field, fill, masthead, show } from "./dom.js";

/** @import { Row } from "./admin_actions.js" */

/**
 * The cards below the account's own. Each loads what it shows.
 * @type {((userId: string, call: typeof api) => HTMLElement)[]}
 */
const ACCOUNT_PANELS = [walletPanel, documentsPanel];
const DELETION_IS_FINAL =
  "Its logins, documents, wallet and leaderboard entries will go, and results will lose its " +
  "name. This cannot be undone.";

/** Show an account, or with GLOBAL the documents of none. @param {string} userId @param {AbortSignal} signal */
export async function showAccount(userId, signal) {
  const cards =
    userId === GLOBAL
      ? [documentsPanel(GLOBAL)]
      : [await summaryCard(userId), ...ACCOUNT_PANELS.map((panel) => panel(userId, api))];
  if (signal.aborted) return;
  const back = button("Back to accounts", () => (location.hash = "accounts"), "quiet");
  show(el("main", "page wide", masthead(back), el("div", "stack", ...cards)));
}

/** @param {string} userId */
async function summaryCard(userId) {
  const path = `accounts/${encodeURIComponent(userId)}`;
  const card = el("section", { className: "card", ariaLabel: "Account" });

  async function load() {
    const account = await api(path);
    const buttons = [
      button("Rename", () => rename(account.name)),
      button("History", () => (location.hash = `results?search=${account.id}`)),
      button("Export", () => download(`${account.id}.json`, `${path}/export`)),
      button("Delete account", () => confirmDeletion(account.name)),
    ];
    fill(
      card,
      el(
        "div",
        "toolbar",
        el("h1", "clipped", el("bdi", "", account.name)),
        el("div", "tabs", ...buttons),
      ),
      el("dl", "facts", ...factsOf(account).map(([name, text]) => fact(name, text))),
    );
  }

  /** @param {string} value */
  function rename(value) {
    const name = el("input", { required: true, value });
    const store = () => api(`${path}/rename`, { name: name.value }).then(load);
    return ask("Rename this account", "Save", store, field("Name", name));
  }

  /** @param {string} name */
  function confirmDeletion(name) {
    const remove = () => send("DELETE", path).then(() => location.replace("#accounts"));
    const question = el("span", "", "Delete ", el("bdi", "", name), "?");
    return ask(question, "Delete for good", remove, el("p", "muted", DELETION_IS_FINAL));
  }

  await load();
  return card;
}

/** @param {Row} account @returns {string[][]} */
function factsOf({ id, logins, seen_at_ms, ban, ratings }) {
  const ways = [
    logins.username !== null && `username ${logins.username}`,
    logins.provider_user !== null && `provider's user ${logins.provider_user}`,
    logins.devices > 0 && `devices: ${logins.devices}`,
  ];
  const facts = [
    ["Id", id],
    ["Logs in by", ways.filter(Boolean).join(", ") || "Token alone, as a guest"],
    ["Last seen", new Date(seen_at_ms).toLocaleString()],
  ];
  if (ban) {
    const until = ban.until_ms ? `Until ${new Date(ban.until_ms).toLocaleString()}` : "For good";
    facts.push(["Banned", ban.reason ? `${until}: ${ban.reason}` : until]);
  }
  for (const { game, rating, matches } of ratings)
    facts.push([`Rating in ${game}`, `${rating}, after ${matches} rated`]);
  return facts;
}

/** @param {string} name @param {string} text */
const fact = (name, text) => el("div", "", el("dt", "", name), el("dd", "", el("bdi", "", text)));
