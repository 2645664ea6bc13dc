// The chosen tower's card: its numbers, its three upgrade paths, its priority, and selling it.

import { dom, shapes } from "tickwright";
import {
  LEVELS,
  PRIORITIES,
  goldOf,
  isClosed,
  levelsOf,
  titleOf,
  upgradeCost,
  upgradeOf,
} from "./rules.js";
import { iconUrl } from "./sprites.js";

/** @import { Host, Row, View } from "tickwright" */
/** @import { Commander } from "./commander.js" */
/** @import { Catalogue } from "./rules.js" */

const { button, el, refresh } = dom;
const { units } = shapes;

const GAINS = {
  damage: " damage",
  rate: "% rate",
  range: " range",
  splash: " splash",
  shots: " shots",
  pierce: " pierce",
  strength: "% chill",
};

/** @param {Record<string, number>} upgrade */
const gainsOf = (upgrade) =>
  Object.entries(GAINS)
    .flatMap(([field, words]) => (upgrade[field] ? `+${upgrade[field]}${words}` : []))
    .join(", ");

/** The card, which is hidden while no tower is chosen. */
export class Panel {
  element = el("section", { className: "td-panel", ariaLabel: "Tower", hidden: true });
  #host;
  #catalogue;
  #commander;
  #shown = "";
  #numbers = el("div", "td-numbers");
  /** @type {[HTMLElement, number][]} */
  #priced = [];

  /** @param {Host} host @param {Catalogue} catalogue @param {Commander} commander */
  constructor(host, catalogue, commander) {
    this.#host = host;
    this.#catalogue = catalogue;
    this.#commander = commander;
  }

  /**
   * Show a tower's details and buttons, or hide the panel if there is no tower.
   * @param {View} view @param {Row | undefined} tower @param {boolean} onLeft
   */
  update(view, tower, onLeft) {
    const { seat } = this.#commander;
    this.element.hidden = !tower;
    if (!tower) return;
    this.element.classList.toggle("left", onLeft);
    // Gold and kills change all the time, and a button that is replaced loses its click.
    const key = `${[tower.id, tower.seat, tower.priority, seat, ...levelsOf(tower)]}`;
    if (key !== this.#shown) this.#fill(tower);
    this.#shown = key;
    const numbers = {
      damage: units(tower.damage),
      reload: `${(tower.reload / this.#host.match.tickHz).toFixed(2)} s`,
      range: units(tower.range),
      splash: units(tower.splash),
      kills: `${tower.kills}`,
    };
    const listed = Object.entries(numbers).filter(([, value]) => value);
    refresh(
      this.#numbers,
      ...listed.map(([name, it]) => el("small", "", el("b", "", `${it}`), name)),
    );
    for (const [offer, cost] of this.#priced)
      offer.classList.toggle("dear", cost > goldOf(view, seat));
  }

  /** @param {Row} tower */
  #fill(tower) {
    const commander = this.#commander;
    const kind = this.#catalogue.towers.get(tower.kind);
    const disabled = commander.seat < 0 || ![commander.seat, -1].includes(tower.seat);
    const owner = tower.seat < 0 ? "Anyone's" : this.#host.nameOf(tower.seat);
    const priority = el(
      "select",
      { ariaLabel: "Target", disabled },
      ...PRIORITIES.map((name, value) =>
        el("option", { selected: value === tower.priority }, name),
      ),
    );
    priority.onchange = () => commander.manage("aim", priority.selectedIndex);
    const sell = () => commander.manage("sell");
    const close = () => commander.cancel();
    this.#priced = [];
    this.element.replaceChildren(
      el(
        "header",
        {},
        kind.icon ? el("img", { src: iconUrl(kind.icon), alt: "" }) : "",
        el("b", {}, titleOf(kind)),
        el("bdi", {}, owner),
        button({ className: "quiet", ariaLabel: "Close" }, close, "×"),
      ),
      this.#numbers,
      ...levelsOf(tower).map((_, path) => this.#pathButton(kind, levelsOf(tower), path, disabled)),
      el("footer", {}, priority, button({ disabled }, sell, `Sell for ${tower.refund}`)),
    );
  }

  /** @param {any} kind @param {number[]} levels @param {number} path @param {boolean} disabled */
  #pathButton(kind, levels, path, disabled) {
    const level = levels[path];
    const upgrade = upgradeOf(this.#catalogue, kind, path, level);
    const ended = level === LEVELS ? "Complete" : isClosed(levels, path) ? "Closed" : "";
    const pips = Array.from({ length: LEVELS }, (_, pip) =>
      el("i", { className: pip < level ? "lit" : "" }),
    );
    const offer = button(
      { className: `td-path path-${path + 1} ${ended && "ended"}`, disabled },
      () => this.#commander.manage("upgrade", path),
      el("span", { className: "pips" }, ...pips),
      el("span", {}, titleOf(upgrade), el("small", {}, gainsOf(upgrade))),
      el("span", { className: ended ? "" : "td-price" }, ended || `${upgradeCost(kind, level)}`),
    );
    if (!ended && !disabled) this.#priced.push([offer, upgradeCost(kind, level)]);
    return offer;
  }
}
