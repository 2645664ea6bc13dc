// The console's live charts: the last two minutes, from polling the status.

import { el, fill } from "./dom.js";

/** @typedef {{at: number, totals: Record<string, number>} & Record<string, any>} Status */
/** @typedef {(now: Status, grown: (total: string) => number, seconds: number) => number} Measure */

const POINTS = 120;
/** Processes report once a second each, so a rate over a single poll would jump about. */
const RATE_OVER_POLLS = 5;
const SVG = "http://www.w3.org/2000/svg";

/** @param {string} name @returns {Measure} */
const meanMs = (name) => (_, grown) =>
  (1000 * grown(`${name}:sum`)) / (grown(`${name}:count`) || 1);

/** @type {[title: string, digits: number, measure: Measure][]} */
const CHARTS = [
  ["Players", 0, (now) => now.players],
  ["In queues", 0, (now) => now.queued_players],
  ["Matches", 0, (now) => now.matches],
  ["Tick cost, ms", 2, meanMs("tick_seconds")],
  ["Tick lateness, ms", 2, meanMs("tick_lateness_seconds")],
  ["Sent, KB/s", 1, (_, grown, seconds) => grown("sent_bytes_total") / 1000 / (seconds || 1)],
];

/** The charts' element, and `add`, which takes each new status. */
export function charts() {
  /** @type {Status[]} */
  let recent = [];
  const parts = CHARTS.map(([title, digits, measure]) => {
    const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS(SVG, tag));
    svg.setAttribute("viewBox", `0 -0.05 ${POINTS - 1} 1.1`);
    svg.setAttribute("preserveAspectRatio", "none");
    const [latest, peak] = [el("b"), el("small")];
    const figure = el(
      "figure",
      { className: "card chart", ariaLabel: title },
      el("h2", "", title),
      el("div", "inline", latest, peak),
      fill(svg, line),
    );
    return { figure, latest, peak, line, digits, measure, values: /** @type {number[]} */ ([]) };
  });

  /** @param {Status} now */
  function add(now) {
    recent = [...recent, now].slice(-RATE_OVER_POLLS - 1);
    const [before] = recent;
    // A total falls when a process restarts.
    const grown = (/** @type {string} */ name) =>
      Math.max(now.totals[name] - before.totals[name], 0);
    for (const part of parts) {
      const value = part.measure(now, grown, (now.at - before.at) / 1000);
      const values = (part.values = [...part.values, value].slice(-POINTS));
      const top = Math.max(...values);
      fill(part.latest, value.toFixed(part.digits));
      fill(part.peak, `peak ${top.toFixed(part.digits)}`);
      const points = values.map(
        (each, n) => `${POINTS - values.length + n},${1 - each / (top || 1)}`,
      );
      part.line.setAttribute("points", points.join(" "));
    }
  }
  return { element: el("div", "charts", ...parts.map(({ figure }) => figure)), add };
}
