// The operator's console.

import { TickwrightError } from "tickwright";
import { Rejoiner, routeOf } from "../sdk/join.js";
import { Match } from "../sdk/match.js";
import { api, token } from "./admin_api.js";
import { charts } from "./admin_charts.js";
import { TABLES } from "./admin_tables.js";
import {
  banner,
  button,
  el,
  field,
  fill,
  form,
  masthead,
  notice,
  refresh,
  sentence,
  show,
  titled,
} from "./dom.js";
import { spectatorPlayback } from "./playback.js";
import { scoreboard, verdict } from "./room.js";
import { Stage, loadView } from "./stage.js";

/** @import { Row } from "./admin_tables.js" */

const POLL_MS = 1000;
const PAGE = 200;

const graphs = charts();
const summary = el("span", "muted");
const tabs = el("nav", "tabs");
const search = el("input", { type: "search", ariaLabel: "Search", placeholder: "Search" });
const [head, body, footer] = [el("tr"), el("tbody"), el("div", "inline")];
const table = el("div", "scrolls", el("table", "", el("thead", "", head), body));
const signOut = () => (token.set(""), askForToken());
const page = el(
  "main",
  "page wide",
  masthead(el("div", "inline", summary, button("Sign out", signOut, "quiet"))),
  el(
    "div",
    "stack",
    graphs.element,
    el("section", "card", el("div", "toolbar", tabs, search), table, footer),
  ),
);
/** Kept between polls, so that a button is not replaced under the pointer. @type {Map<string, HTMLTableRowElement>} */
let lines = new Map();
let [kind, offset, asked] = ["matches", 0, 0];

/** @param {string} name */
function openTab(name, from = 0) {
  if (name !== kind) search.value = "";
  [kind, offset, lines] = [name, from, new Map()];
  fill(
    tabs,
    ...Object.keys(TABLES).map((each) =>
      Object.assign(
        button(titled(each), () => openTab(each), "quiet"),
        { ariaCurrent: `${each === kind}` },
      ),
    ),
  );
  fill(head, ...[...Object.keys(TABLES[kind].columns), ""].map((each) => el("th", "", each)));
  fill(body);
  return list();
}

async function list() {
  const mine = ++asked;
  const answer = await api(
    `${kind}?${new URLSearchParams({ search: search.value.trim(), offset: `${offset}` })}`,
  );
  if (mine !== asked) return;
  const { columns, actions } = TABLES[kind];
  const before = lines;
  lines = new Map();
  for (const row of /** @type {Row[]} */ (answer[kind])) {
    const key = row.id ?? row.match_id ?? row.name;
    const cells = Object.values(columns).map((read) => el("bdi", "", `${read(row)}`));
    const contents = [...cells, el("div", "buttons", ...(actions?.(row, watch) ?? []))];
    const line = before.get(key) ?? el("tr", "", ...contents.map(() => el("td")));
    contents.forEach((content, place) => refresh(line.cells[place], content));
    lines.set(key, line);
  }
  const wanted = [...lines.values()];
  if (wanted.length !== body.rows.length || wanted.some((line, place) => line !== body.rows[place]))
    fill(body, ...wanted);
  refresh(
    footer,
    !wanted.length && el("p", "muted", `No ${kind}.`),
    offset > 0 && button("Previous", () => openTab(kind, offset - PAGE)),
    answer.more && button("Next", () => openTab(kind, offset + PAGE)),
  );
}

/** @param {Row} row */
async function watch({ id, game }) {
  const ask = async () => routeOf(await api(`matches/${id}/spectate`, {}), location.href);
  const view = await loadView(game);
  const match = await Match.open(new Rejoiner(await ask(), ask));
  const leave = () => (stage.close(), show(page));
  const stage = new Stage(view, [match], { playback: spectatorPlayback(match), leave });
  match.on("status", (status, error) => {
    if (status !== "closed") return;
    const { result } = match;
    const title = el(
      "h1",
      "",
      result ? (stage.verdict(result) ?? verdict(result)) : sentence(error ?? "closed"),
    );
    stage.cover(
      title,
      result && scoreboard(result),
      button("Back to the console", leave, "primary"),
    );
  });
  show(stage.element);
}

async function update() {
  const status = await api("status");
  graphs.add({ ...status, at: performance.now() });
  fill(
    summary,
    `Gateways ${status.gateways.length} · workers ${status.workers} · rooms ${status.rooms}`,
  );
  banner(status.database_up ? "" : "The database is unavailable");
}

async function poll() {
  try {
    if (token.get()) await update();
    if (page.isConnected) await list();
  } catch (error) {
    if (error instanceof TickwrightError && error.code === "BAD_TOKEN") signOut();
    else banner(sentence(error));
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
    token.set(input.value.trim());
    await update().catch((error) => {
      token.set("");
      throw error;
    });
    show(page);
    await openTab(kind);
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

search.oninput = () => openTab(kind).catch((error) => banner(sentence(error)));
if (token.get()) {
  show(page);
  openTab(kind).catch(() => {}); // The first poll reports the same fault.
} else askForToken();
poll();
