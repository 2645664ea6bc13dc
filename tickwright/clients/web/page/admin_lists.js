// The console's lists: tabs, a search, and the table that the server fills.

import { TABS } from "./admin_actions.js";
import { api } from "./admin_api.js";
import { attempt, button, el, fill, refresh, titled } from "./dom.js";

/** @import { Row } from "./admin_actions.js" */

const PAGE = 200;
const MAX_SEARCH_CHARS = 100;
const TYPING_MS = 200;
const STORED_EVERY_MS = 3000;

/** @param {string} kind @param {string} search @param {number} offset @param {string} after */
function addressOf(kind, search = "", offset = 0, after = "") {
  const query = new URLSearchParams({
    ...(search && { search }),
    ...(offset && { offset: `${offset}` }),
    ...(after && { after }),
  });
  return query.size ? `#${kind}?${query}` : `#${kind}`;
}

/** The card that shows one list at a time, with its tabs, search and paging. */
export class Lists {
  #tabs = el("nav", "tabs");
  #input = el("input", {
    type: "search",
    ariaLabel: "Search",
    placeholder: "Search",
    maxLength: MAX_SEARCH_CHARS,
  });
  #head = el("tr");
  #body = el("tbody");
  #footer = el("div", "inline");
  #query = { kind: "", search: "", offset: 0, after: "" };
  /** For each cursor of this list and search, the address of the page that led to it. @type {Map<string, string>} */
  #previous = new Map();
  /** Kept between polls, so that a button is not replaced under the pointer. @type {Map<string, HTMLTableRowElement>} */
  #lines = new Map();
  /** Where the footer's buttons lead. They outlast a refresh that does not change their look. */
  #links = { back: "", forward: "" };
  #requests = 0;
  #loadedAt = 0;
  #typing = 0;

  constructor() {
    const table = el("table", "list", el("thead", "", this.#head), this.#body);
    this.element = el(
      "section",
      "card",
      el("div", "toolbar", this.#tabs, this.#input),
      el("div", "scrolls", table),
      this.#footer,
    );
    this.#input.oninput = () => {
      clearTimeout(this.#typing);
      const search = () => location.replace(addressOf(this.#query.kind, this.#input.value.trim()));
      this.#typing = setTimeout(search, TYPING_MS);
    };
  }

  /**
   * Show the list with this name, with the search and page that the URL's parameters give.
   * @param {string} name @param {URLSearchParams} parameters
   */
  open(name, parameters) {
    const kind = Object.hasOwn(TABS, name) ? name : "matches";
    const search = (parameters.get("search") ?? "").slice(0, MAX_SEARCH_CHARS);
    const offset = Math.max(parseInt(parameters.get("offset") ?? "") || 0, 0);
    if (kind !== this.#query.kind) {
      clearTimeout(this.#typing);
      this.#lines = new Map();
      for (const part of [this.#head, this.#body, this.#footer]) fill(part);
    }
    const typedHere = kind === this.#query.kind && document.activeElement === this.#input;
    if (!typedHere) this.#input.value = search;
    if (kind !== this.#query.kind || search !== this.#query.search) this.#previous.clear();
    this.#query = { kind, search, offset, after: parameters.get("after") ?? "" };
    const tabs = Object.keys(TABS).map((each) => {
      const tab = button(titled(each), () => (location.hash = addressOf(each)), "quiet");
      return Object.assign(tab, { ariaCurrent: `${each === kind}` });
    });
    refresh(this.#tabs, ...tabs);
    return this.#load();
  }

  /** Reload the list if it is due. What is in storage is read less often, and a search of it only when asked. */
  async poll() {
    const { kind, search } = this.#query;
    const due = !search && performance.now() - this.#loadedAt > STORED_EVERY_MS;
    if (TABS[kind].live || due) await this.#load();
  }

  async #load() {
    const { kind, search, offset, after } = this.#query;
    const request = ++this.#requests;
    const fetchPage = (/** @type {number} */ offset, /** @type {string} */ after) =>
      api(
        `${kind}?${new URLSearchParams({ search, offset: `${offset}`, ...(after && { after }) })}`,
      );
    let answer = await fetchPage(offset, after);
    // One request searches only so far. Go on until there is something to show.
    while (request === this.#requests && answer.next && !answer[kind].length) {
      this.#showRows([], answer.headings, []);
      refresh(this.#footer, el("p", { className: "muted", role: "status" }, "Searching older…"));
      answer = await fetchPage(0, answer.next);
    }
    if (request !== this.#requests) return;
    this.#loadedAt = performance.now();
    this.#showRows(answer[kind], answer.headings, answer.cells);
    this.#showFooter(answer.more, answer.next);
  }

  /** A list that gives `next` is paged by that, and any other by offset. @param {boolean} more @param {string} [next] */
  #showFooter(more, next) {
    const { kind, search, offset, after } = this.#query;
    if (next) this.#previous.set(next, addressOf(kind, search, offset, after));
    const turn = (/** @type {number} */ by) => addressOf(kind, search, Math.max(offset + by, 0));
    const back = this.#previous.get(after);
    const forward = next ? addressOf(kind, search, 0, next) : turn(PAGE);
    this.#links = { back: back ?? turn(-PAGE), forward };
    const goBack = () => (location.hash = this.#links.back);
    const goForward = () => (location.hash = this.#links.forward);
    refresh(
      this.#footer,
      !this.#lines.size && el("p", "muted", search ? `No ${kind} match.` : `No ${kind}.`),
      (offset > 0 || !!after) && button(after && !back ? "First" : "Previous", goBack),
      (more || !!next) && button(more ? "Next" : "Search older", goForward),
    );
  }

  /** @param {Row[]} rows @param {string[]} headings @param {string[][]} cells */
  #showRows(rows, headings, cells) {
    const { actions } = TABS[this.#query.kind];
    const reload = () => attempt(() => this.#load());
    const labels = [...headings, ""];
    refresh(this.#head, ...labels.map((each) => el("th", "", each)));
    const before = this.#lines;
    this.#lines = new Map();
    rows.forEach((row, place) => {
      const key = row.id ?? row.match_id ?? row.name;
      const line = before.get(key) ?? emptyLine(labels);
      cells[place].forEach((text, column) => refresh(line.cells[column], el("bdi", "", text)));
      refresh(line.cells[headings.length], el("div", "buttons", ...(actions?.(row, reload) ?? [])));
      this.#lines.set(key, line);
    });
    const wanted = [...this.#lines.values()];
    const shown = this.#body.rows;
    if (wanted.length !== shown.length || wanted.some((line, place) => line !== shown[place]))
      fill(this.#body, ...wanted);
  }
}

/** A row whose cells carry their labels, since a phone shows no row of headings. @param {string[]} labels */
function emptyLine(labels) {
  const line = el("tr");
  for (const label of labels) line.insertCell().dataset.label = label;
  return line;
}
