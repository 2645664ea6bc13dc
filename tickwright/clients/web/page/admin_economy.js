// The console's view of an account's wallet, and of a leaderboard.

import { api } from "./admin_api.js";
import { ask, dialog } from "./dialog.js";
import { button, el, field, fill, form, select, sentence } from "./dom.js";
import { amountsInWords, balancesInWords } from "./figures.js";

/** @import { Row } from "./admin_actions.js" */
/** @import { Child } from "./dom.js" */

const MAX_REASON_CHARS = 200;
const DAY_CHARS = "2000-01-01".length;

/** @param {number} ms */
const moment = (ms) => new Date(ms).toISOString().slice(0, 19).replace("T", " ");

/** A random idempotency key. `randomUUID` is missing from a page that is not served securely. */
const newKey = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);

/** @param {string[]} headings @param {Child[][]} rows */
function table(headings, rows) {
  const head = el("tr", "", ...headings.map((each) => el("th", "", each)));
  const lines = rows.map((cells) => el("tr", "", ...cells.map((each) => el("td", "", each))));
  return el("div", "scrolls", el("table", "report", head, ...lines));
}

/**
 * An element that shows the latest thing asked of it, or why that failed.
 * @template Query
 * @param {(query: Query) => Promise<Child[]>} draw
 */
function loader(draw) {
  const element = el("div", "stack");
  let requests = 0;
  /** @param {Query} query */
  async function load(query) {
    const request = ++requests;
    const problem = (/** @type {unknown} */ error) => [
      el("p", { className: "problem", role: "alert" }, sentence(error)),
    ];
    const children = await draw(query).catch(problem);
    if (request === requests) fill(element, ...children);
  }
  return { element, load };
}

/** An account's balances and ledger, and a way to adjust them. @param {string} userId */
export function walletPanel(userId) {
  const account = `accounts/${encodeURIComponent(userId)}`;
  const { element, load } = loader(draw);

  /** @param {string} after @returns {Promise<Child[]>} */
  async function draw(after) {
    const { balances, ledger, next } = await api(
      `${account}/wallet?${new URLSearchParams({ after })}`,
    );
    const rows = ledger.map((/** @type {Row} */ entry) => [
      moment(entry.at_ms),
      amountsInWords(entry.amounts),
      balancesInWords(entry.balances),
      entry.source,
      el("bdi", "", entry.reason),
      el("bdi", "", entry.key),
    ]);
    return [
      el("p", "strong", balancesInWords(balances) || "Empty"),
      rows.length > 0 && table(["When (UTC)", "Change", "Balance", "By", "Reason", "Key"], rows),
      el(
        "div",
        "inline",
        button("Adjust", adjust),
        after && button("Newest", () => load("")),
        next && button("Older", () => load(next)),
      ),
    ];
  }

  function adjust() {
    const currency = el("input", { required: true, placeholder: "coins" });
    const most = `${Number.MAX_SAFE_INTEGER}`;
    const amount = el("input", { required: true, type: "number", min: `-${most}`, max: most });
    const reason = el("input", { required: true, maxLength: MAX_REASON_CHARS });
    // One key for the dialog, so that confirming again after a lost answer cannot pay twice.
    const key = newKey();
    const send = async () => {
      const amounts = { [currency.value.trim()]: Number(amount.value) };
      await api(`${account}/adjust`, { amounts, reason: reason.value, key });
      await load("");
    };
    return ask(
      "Adjust the wallet",
      "Confirm",
      send,
      field("Currency", currency),
      field("Amount (negative takes)", amount),
      field("Reason (the player can read it)", reason),
    );
  }

  load("");
  return el("section", { className: "card", ariaLabel: "Wallet" }, el("h2", "", "Wallet"), element);
}

/** Open a board's entries in a dialog. @param {Row} board */
export function showLeaderboard({ name, period, past_periods }) {
  /** @type {[string, string][]} */
  const periods = Array.from({ length: past_periods + 1 }, (_, ago) => [
    `${ago}`,
    ago ? `${ago} ${period}${ago > 1 ? "s" : ""} ago` : `This ${period}`,
  ]);
  const choice = select("Period", periods);
  const player = el("input", { ariaLabel: "Player's id", placeholder: "A player's id" });
  const { element, load } = loader(draw);
  const fromStart = () => load({ around: player.value.trim() });

  /** @param {{around?: string, after?: string}} place @returns {Promise<Child[]>} */
  async function draw(place) {
    const query = new URLSearchParams({ periods_ago: choice.value, ...place });
    const { entries, next, total, starts_at_ms } = await api(`leaderboards/${name}?${query}`);
    const rows = entries.map((/** @type {Row} */ entry) => [
      `${entry.rank}`,
      el("bdi", "", entry.name),
      entry.user_id,
      `${entry.score}`,
      button("Remove", () => remove(entry).then(() => load(place))),
    ]);
    const since = period === "all_time" ? "" : `, from ${moment(starts_at_ms).slice(0, DAY_CHARS)}`;
    return [
      el("p", "muted", `${total} in all${since}`),
      rows.length > 0 && table(["Rank", "Name", "Id", "Score", ""], rows),
      !rows.length && place.around && el("p", "", "That player has no entry."),
      el(
        "div",
        "inline",
        (place.after || place.around) && button("Top", () => load({})),
        next && button("Next", () => load({ after: next })),
      ),
    ];
  }

  /** @param {Row} entry */
  function remove(entry) {
    const scope = select("From", [
      ["period", "This period of this board"],
      ["everywhere", "Every period of every board"],
    ]);
    const here = { leaderboard: name, periods_ago: Number(choice.value) };
    return ask(
      el("span", "", "Remove ", el("bdi", "", entry.name), "?"),
      "Confirm",
      () => api(`accounts/${entry.user_id}/unrank`, scope.value === "period" ? here : {}),
      field("From", scope),
    );
  }

  choice.onchange = fromStart;
  const box = dialog(
    el("h1", "", name),
    form("inline", fromStart, past_periods > 0 && choice, player, el("button", "", "Find")),
    element,
    button("Close", () => box.close()),
  );
  box.classList.add("wide");
  return load({});
}
