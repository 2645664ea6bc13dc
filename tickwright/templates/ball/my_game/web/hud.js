// The words over the pitch: the score, the clock, the countdown and the goal's banner.

import { dom } from "tickwright";
import { TEAM_COLOURS } from "./pitch.js";

/** @import { Match, Row, View } from "tickwright" */

const { el, refresh } = dom;
const STYLE = new URL("style.css", import.meta.url).href;
const NOBODY = -1;
const COUNTS_A_SECOND = 2;

/** The scoreboard and the banner, as elements over the canvas. */
export class Hud {
  #match;
  #nameOf;
  #scoreboard = el("div", { className: "ball-score", role: "group", ariaLabel: "Score" });
  #banner = el("div", { className: "ball-banner", role: "status" });
  /** The goal that stopped play, until the line-up. @type {Row | null} */
  #goal = null;

  /** @param {HTMLElement} layer @param {Match} match @param {(seat: number) => string} nameOf */
  constructor(layer, match, nameOf) {
    this.#match = match;
    this.#nameOf = nameOf;
    layer.append(el("link", { rel: "stylesheet", href: STYLE }), this.#scoreboard, this.#banner);
  }

  /** Set the goal to announce. @param {Row} goal */
  celebrate(goal) {
    this.#goal = goal;
  }

  /**
   * Show a view's score and time left.
   * @param {View} view @param {number} tick The tick at which the discs are drawn.
   */
  update({ tables }, tick) {
    const [state] = tables.match;
    const { teamNames, tickHz } = this.#match;
    const seconds = Math.ceil(state.ticks_left / tickHz);
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    const [red, blue] = tables.team.map(({ goals }, team) =>
      inColourOf(team, el("span", "", teamNames[team], el("b", "", `${goals}`))),
    );
    refresh(this.#scoreboard, red, el("time", "", state.is_overtime ? `OT ${clock}` : clock), blue);
    if (tick >= state.line_up_at) this.#goal = null;
    refresh(this.#banner, ...this.#headline(state, tick));
  }

  /** @param {Row} state @param {number} tick */
  #headline(state, tick) {
    const { tickHz, paused, result } = this.#match;
    if (tick >= state.whistle_at || paused || result) return [];
    if (this.#goal) {
      const { team, scorer } = this.#goal;
      const credit = scorer === NOBODY ? "Own goal" : this.#nameOf(scorer);
      return [inColourOf(team, el("b", "", "Goal!")), credit];
    }
    const note = state.is_overtime ? "Next goal wins" : "";
    if (tick >= state.line_up_at) {
      const count = Math.ceil(((state.whistle_at - tick) * COUNTS_A_SECOND) / tickHz);
      return [el("b", "", `${count}`), note];
    }
    if (!state.ticks_left) return [el("b", "", "Full time")];
    return state.is_overtime ? [el("b", "", "Overtime"), note] : [];
  }
}

/** @param {number} team @param {HTMLElement} element */
function inColourOf(team, element) {
  element.style.color = TEAM_COLOURS[team];
  return element;
}
