// The console's tabs, and what can be done to a row of each.

import { api, download } from "./admin_api.js";
import { showLeaderboard } from "./admin_economy.js";
import { ask, dialog } from "./dialog.js";
import { attempt, button, el, field, select, toast } from "./dom.js";
import { SPEEDS } from "./playback.js";

/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, any>} Row */
/**
 * @typedef {object} Tab
 * @property {boolean} [live] It comes from the lobby's memory, so it is cheap to poll.
 * @property {(row: Row, reload: () => unknown) => Child[]} [actions]
 */

const MAX_REASON_CHARS = 200;

/**
 * A button that asks first.
 * @param {string} label @param {string} what @param {string} path @param {() => unknown} reload
 * @param {("reason" | "hours")[]} asks
 */
function confirmed(label, what, path, reload, asks = []) {
  return button(label, () => {
    const reason = el("input", { maxLength: MAX_REASON_CHARS, placeholder: "Optional" });
    const hours = el("input", {
      type: "number",
      min: "0.01",
      step: "any",
      placeholder: "For good",
    });
    const send = async () => {
      const why = asks.includes("reason") && { reason: reason.value };
      await api(path, { ...why, ...(hours.value && { hours: Number(hours.value) }) });
      reload();
    };
    return ask(
      el("span", "", `${label} `, el("bdi", "", what), "?"),
      "Confirm",
      send,
      asks.includes("reason") && field("Reason", reason),
      asks.includes("hours") && field("Hours", hours),
    );
  });
}

/** @param {Row} player @param {() => unknown} reload */
const ban = ({ id, name }, reload) =>
  confirmed("Ban", name, `players/${id}/ban`, reload, ["reason", "hours"]);

/** @param {Row} player @param {() => unknown} reload */
const unban = ({ id }, reload) =>
  button("Unban", () => api(`players/${id}/unban`, {}).then(reload));

/** @param {Row} player */
const pastMatches = ({ id }) => button("History", () => (location.hash = `results?search=${id}`));

/** @param {Row} player */
const details = ({ id }) => button("Details", () => (location.hash = `account?id=${id}`));

/** @param {Row} match */
function speedChoice({ id, speed }) {
  const speeds = [...new Set([...SPEEDS, speed])].sort((a, b) => a - b);
  const choice = select(
    "Speed",
    speeds.map((each) => [`${each}`, `${each}×`]),
    `${speed}`,
  );
  choice.onchange = () =>
    attempt(() => api(`matches/${id}/speed`, { speed: Number(choice.value) }));
  return choice;
}

/**
 * A button that injects an event. Its key is made once, so confirming again after a timeout applies
 * nothing twice.
 * @param {Row} match
 */
function injectEvent({ id }) {
  return button("Inject", () => {
    const type = el("input", { required: true });
    const fields = el("input", { required: true, value: "{}" });
    const key = el("input", { required: true, value: `console-${Date.now()}` });
    const send = async () => {
      const event = { type: type.value.trim(), fields: JSON.parse(fields.value) };
      const { tick } = await api(`matches/${id}/inject`, { event, key: key.value, timeout_s: 5 });
      toast(`it was applied on tick ${tick}`);
    };
    const inputs = [field("Event", type), field("Fields, as JSON", fields), field("Key", key)];
    return ask(`Inject an event into match ${id}?`, "Confirm", send, ...inputs);
  });
}

/** @param {string} name */
async function showReport(name) {
  const { tick, seat, differences, note, client_error } = await api(`desyncs/${name}`);
  const keys = ["table", "entity", "field", "server", "client"];
  /** @param {"th" | "td"} tag @param {unknown[]} cells */
  const line = (tag, cells) => el("tr", "", ...cells.map((each) => el(tag, "", `${each}`)));
  const rows = differences.map((/** @type {Row} */ each) =>
    line(
      "td",
      keys.map((key) => each[key]),
    ),
  );
  const box = dialog(
    el("h1", "", `Seat ${seat + 1} differed at tick ${tick}`),
    (note || client_error) && el("p", "muted", note || client_error),
    el("div", "scrolls", el("table", "report", line("th", keys), ...rows)),
    button("Close", () => box.close()),
  );
}

/** @type {Record<string, Tab>} */
export const TABS = {
  matches: {
    live: true,
    actions: (row, reload) => [
      button("Spectate", () => (location.hash = `spectate?match=${row.id}`)),
      button(row.paused ? "Resume" : "Pause", () =>
        api(`matches/${row.id}/${row.paused ? "resume" : "pause"}`, {}).then(reload),
      ),
      speedChoice(row),
      row.can_upgrade &&
        confirmed("Upgrade", `match ${row.id}`, `matches/${row.id}/upgrade`, reload),
      row.takes_events && injectEvent(row),
      confirmed("End", `match ${row.id}`, `matches/${row.id}/end`, reload, ["reason"]),
    ],
  },
  workers: {
    live: true,
    actions: (row, reload) => [confirmed("Drain", row.id, `workers/${row.id}/drain`, reload)],
  },
  rooms: {
    live: true,
    actions: (row, reload) => [
      row.is_waiting &&
        confirmed(
          "Cancel",
          `room ${row.code}`,
          `rooms/${encodeURIComponent(row.key)}/cancel`,
          reload,
          ["reason"],
        ),
    ],
  },
  players: {
    live: true,
    actions: (row, reload) => [
      details(row),
      confirmed("Kick", row.name, `players/${row.id}/kick`, reload, ["reason"]),
      ban(row, reload),
    ],
  },
  accounts: {
    actions: (row, reload) => [
      details(row),
      pastMatches(row),
      (row.banned ? unban : ban)(row, reload),
    ],
  },
  sleeping: {
    actions: (row, reload) => [confirmed("End", row.id, `matches/${row.id}/end`, reload)],
  },
  bans: { actions: (row, reload) => [unban(row, reload)] },
  results: {
    actions: (row) => [
      row.has_replay
        ? button("Download", () => download(`${row.match_id}.replay`))
        : el("small", "", "No replay"),
    ],
  },
  leaderboards: { actions: (row) => [button("Show", () => showLeaderboard(row))] },
  deliveries: {
    actions: (row, reload) => [
      button("Retry", () => api(`deliveries/${row.id}/retry`, {}).then(reload)),
      confirmed("Drop", row.id, `deliveries/${row.id}/drop`, reload),
    ],
  },
  replays: { actions: (row) => [button("Download", () => download(row.name))] },
  desyncs: {
    actions: (row) => [
      button("Show", () => showReport(row.name)),
      button("Download", () => download(row.name)),
    ],
  },
};
