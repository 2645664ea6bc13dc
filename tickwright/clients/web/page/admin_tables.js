// The console's lists: each one's columns, and what can be done to a row.

import { api, download } from "./admin_api.js";
import { attempt, button, el, field, form, select } from "./dom.js";
import { SPEEDS } from "./playback.js";

/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, any>} Row */
/**
 * @typedef {object} Table
 * @property {Record<string, (row: Row) => unknown>} columns
 * @property {(row: Row, watch: (row: Row) => unknown) => Child[]} [actions]
 */

/** @param {number} ms */
const moment = (ms) => new Date(ms).toLocaleString();

/** @param {Child[]} children */
function dialog(...children) {
  const box = el("dialog", { className: "card", onclose: () => box.remove() }, ...children);
  document.body.append(box);
  box.showModal();
  return box;
}

/** A button that asks first. @param {string} label @param {string} what @param {string} path @param {("reason" | "hours")[]} asks */
function confirmed(label, what, path, asks = []) {
  return button(label, () => {
    const reason = el("input", { maxLength: 200, placeholder: "Optional" });
    const hours = el("input", {
      type: "number",
      min: "0.01",
      step: "any",
      placeholder: "For good",
    });
    const send = () => {
      box.close();
      const why = asks.includes("reason") && { reason: reason.value };
      return api(path, { ...why, ...(hours.value && { hours: Number(hours.value) }) });
    };
    const box = dialog(
      el("h1", "", `${label} `, el("bdi", "", what), "?"),
      form(
        "stack",
        send,
        asks.includes("reason") && field("Reason", reason),
        asks.includes("hours") && field("Hours", hours),
        el(
          "div",
          "actions",
          button("Cancel", () => box.close()),
          el("button", "primary", "Confirm"),
        ),
      ),
    );
  });
}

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
    el("table", "", line("th", keys), ...rows),
    button("Close", () => box.close()),
  );
}

/** @type {Table["columns"]} */
const FILE_COLUMNS = {
  Name: (row) => row.name,
  Size: (row) => `${Math.ceil(row.bytes / 1000)} KB`,
  Saved: (row) => moment(row.saved_at_ms),
};

/** @type {Record<string, Table>} */
export const TABLES = {
  matches: {
    columns: {
      Match: (row) => row.id,
      Game: (row) => `${row.game}, ${row.mode}`,
      Players: (row) => row.players.join(", "),
      Tick: (row) => row.tick,
      State: (row) =>
        !row.worker
          ? "Finding a worker"
          : row.paused
            ? "Paused"
            : row.protected
              ? "Running"
              : "Unprotected",
      Worker: (row) => row.pid || "",
    },
    actions: (row, watch) => [
      button("Spectate", () => watch(row)),
      button(row.paused ? "Resume" : "Pause", () =>
        api(`matches/${row.id}/${row.paused ? "resume" : "pause"}`, {}),
      ),
      speedChoice(row),
      confirmed("End", `match ${row.id}`, `matches/${row.id}/end`, ["reason"]),
    ],
  },
  workers: {
    columns: {
      Worker: (row) => row.id,
      Matches: (row) => row.matches,
      Connections: (row) => row.connections,
      CPU: (row) => `${Math.round(row.cpu_percent)}%`,
      Builds: (row) => row.builds.join(", "),
      State: (row) => (row.draining ? "Draining" : "Ready"),
    },
    actions: (row) => [confirmed("Drain", row.id, `workers/${row.id}/drain`)],
  },
  rooms: {
    columns: {
      Code: (row) => row.code,
      Title: (row) => row.title || (row.matchmade ? "(matchmade)" : ""),
      Game: (row) => row.game,
      Phase: (row) => row.phase.replace("_", " "),
      Seats: (row) => `${row.members.length} of ${row.seats}`,
      Members: (row) => row.members.join(", "),
    },
  },
  players: {
    columns: {
      Name: (row) => row.name,
      Id: (row) => row.id,
      Room: (row) => row.room,
      Gateway: (row) => row.gateway || "Offline",
    },
    actions: (row) => [
      confirmed("Kick", row.name, `players/${row.id}/kick`, ["reason"]),
      confirmed("Ban", row.name, `players/${row.id}/ban`, ["reason", "hours"]),
    ],
  },
  bans: {
    columns: {
      Name: (row) => row.name,
      Id: (row) => row.id,
      Reason: (row) => row.reason,
      Until: (row) => (row.until_ms ? moment(row.until_ms) : "For good"),
    },
    actions: (row) => [button("Unban", () => api(`players/${row.id}/unban`, {}))],
  },
  results: {
    columns: {
      Match: (row) => row.match_id,
      Game: (row) => row.game,
      Ending: (row) => [row.ending.replace("_", " "), row.detail].filter(Boolean).join(": "),
      Scores: (row) =>
        row.seats
          .map((/** @type {Row} */ s) => `${s.name} ${s.score}${s.won ? " (won)" : ""}`)
          .join(", "),
      Ended: (row) => moment(row.ended_at_ms),
    },
  },
  replays: {
    columns: FILE_COLUMNS,
    actions: (row) => [button("Download", () => download(row.name))],
  },
  desyncs: {
    columns: FILE_COLUMNS,
    actions: (row) => [
      button("Show", () => showReport(row.name)),
      button("Download", () => download(row.name)),
    ],
  },
};
