// Lives, gold and the wave along the top; the build bar, the pace and a legend along the bottom.

import { dom } from "tickwright";
import { OrderList } from "./orders.js";
import { titleOf } from "./rules.js";
import { iconUrl } from "./sprites.js";

/** @import { Host, View } from "tickwright" */
/** @import { Commander } from "./commander.js" */
/** @import { Step } from "./plan.js" */
/** @import { Catalogue } from "./rules.js" */

const { button, el } = dom;

const SPEEDS = [1, 2, 4];
const NOTICE_MS = 2600;

/** @param {Element} element @param {string | number} text */
function say(element, text) {
  if (element.textContent !== `${text}`) element.textContent = `${text}`;
}

/** Builds the overlay, and keeps each of its parts current. */
export class Hud {
  #host;
  #catalogue;
  #commander;
  #lives = el("b", { ariaLabel: "Lives" });
  #gold = el("b", { ariaLabel: "Gold" });
  #wave = el("b", { ariaLabel: "Wave" });
  #coming = el("span", { className: "td-coming", ariaLabel: "Creeps" });
  #notice = el("p", { className: "td-notice", role: "status", hidden: true });
  #legend = el("small");
  #start = button("primary", () => this.#commander.startWave());
  #pause = button("", () => this.togglePause());
  #speed = el("button", { ariaLabel: "Speed", onclick: () => this.nextSpeed() });
  #orders;
  #panel;
  #cards;
  #seats;
  #top;
  #dock;
  #previewed = "";
  #noticeTimer = 0;

  /** @param {Host} host @param {Catalogue} catalogue @param {Commander} commander @param {HTMLElement} panel */
  constructor(host, catalogue, commander, panel) {
    this.#host = host;
    this.#catalogue = catalogue;
    this.#commander = commander;
    this.#panel = panel;
    this.#orders = new OrderList(commander);
    const { localSeats, nameOf, match } = host;
    this.#cards = catalogue.roster.map((kind) =>
      button(
        { className: "td-card", title: kind.description ?? "" },
        () => commander.pick(kind),
        kind.icon ? el("img", { src: iconUrl(kind.icon), alt: "" }) : "",
        el("span", {}, titleOf(kind), " ", el("span", { className: "td-price" }, `${kind.cost}`)),
      ),
    );
    this.#seats = (localSeats.length > 1 ? localSeats : []).map((seat) =>
      button("", () => (commander.seat = seat), nameOf(seat)),
    );
    this.#start.append("Start wave");
    this.#start.hidden = !catalogue.waves.length;
    this.#top = el(
      "div",
      { className: "td-top" },
      el("span", { className: "td-lives" }, this.#lives),
      el("span", { className: "td-price" }, this.#gold),
      el("span", { hidden: !catalogue.waves.length }, "Wave ", this.#wave),
      this.#coming,
    );
    const group = (/** @type {string} */ ariaLabel, /** @type {HTMLElement[]} */ buttons) =>
      el("div", { role: "group", ariaLabel, hidden: !buttons.length }, ...buttons);
    const controls = [
      group("Command as", this.#seats),
      group("Build", this.#cards),
      group("Pace", [this.#start, this.#pause, this.#speed]),
    ];
    this.#dock = el(
      "div",
      { className: "td-dock" },
      ...(localSeats.length ? controls : []),
      this.#orders.element,
      this.#legend,
    );
    const middle = el("div", { className: "td-middle" }, this.#notice, panel);
    host.canvas.classList.add("td-field");
    const root = el("div", { className: "td" }, this.#top, middle, this.#dock);
    const sheet = el("link", { rel: "stylesheet", href: new URL("td.css", import.meta.url).href });
    // Unstyled, the buttons would move away under a click. The camera still measures them.
    root.style.visibility = "hidden";
    sheet.onload = () => root.style.removeProperty("visibility");
    host.hud.append(sheet, root);
    match.on("refusal", () => this.notify("This room does not allow pausing or changing speed"));
  }

  /** On a small screen, the edge at which the tower's card sits beside the map. Otherwise "". */
  get cardSide() {
    return getComputedStyle(this.#panel).getPropertyValue("--side");
  }

  /** The pixels that it covers. */
  get insets() {
    const side = this.#panel.hidden ? "" : this.cardSide;
    return {
      top: this.#top.offsetHeight,
      right: side === "right" ? this.#panel.offsetWidth : 0,
      bottom: this.#dock.offsetHeight + (side === "bottom" ? this.#panel.offsetHeight : 0),
    };
  }

  /**
   * Briefly show a message, which is styled as a warning unless it is `good`.
   * @param {string} text
   */
  notify(text, good = false) {
    Object.assign(this.#notice, { textContent: text, hidden: false });
    this.#notice.classList.toggle("good", good);
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => (this.#notice.hidden = true), NOTICE_MS);
  }

  /** Ask the server to pause the match, or to resume it. */
  togglePause() {
    this.#host.match.setPace({ paused: !this.#host.match.paused });
  }

  /** Ask the server for the next higher speed, or for normal speed after the highest. */
  nextSpeed() {
    const { match } = this.#host;
    match.setPace({ speed: SPEEDS.find((it) => it > match.speed) ?? 1 });
  }

  /**
   * Bring the HUD up to date with a view, the player's gold and their waiting orders.
   * @param {View} view @param {number} gold What the waiting orders leave. @param {Step[]} steps Theirs.
   */
  update(view, gold, steps) {
    const { match, localSeats } = this.#host;
    const { roster, waves } = this.#catalogue;
    const { seat, building } = this.#commander;
    const [battle] = view.tables.battle;
    this.#orders.update(steps);
    this.#legend.hidden = steps.length > 0;
    say(this.#lives, battle.lives);
    say(this.#gold, seat < 0 ? view.tables.player.map((it) => it.gold).join(" · ") : gold);
    say(this.#wave, `${battle.wave} / ${waves.length}`);
    say(this.#pause, match.paused ? "Resume" : "Pause");
    say(this.#speed, `${match.speed}×`);
    say(this.#legend, this.#advice());
    this.#start.classList.toggle("dear", Boolean(battle.running));
    this.#cards.forEach((card, place) => {
      card.ariaPressed = `${roster[place] === building}`;
      card.classList.toggle("dear", roster[place].cost > gold);
    });
    this.#seats.forEach((each, place) => (each.ariaPressed = `${localSeats[place] === seat}`));
    this.#preview(battle.wave - battle.running, Boolean(battle.running));
  }

  #advice() {
    const { seat, building } = this.#commander;
    const touch = matchMedia("(pointer: coarse)").matches;
    const moving = `Drag to pan, ${touch ? "pinch" : "scroll"} to zoom`;
    if (seat < 0) return `Choose a tower to see its upgrades · ${moving}`;
    if (building) {
      const how = touch ? "Tap the grass, and again to build" : "Click the grass to build";
      return `${building.description ?? ""} ${how}.`;
    }
    if (touch) return `Tap a tower to upgrade it · ${moving}`;
    const keys = `1–${this.#cards.length} build, N next wave, P pause, F speed, Esc cancel`;
    return `Click a tower to upgrade it · ${moving} · ${keys}`;
  }

  /** @param {number} place @param {boolean} running */
  #preview(place, running) {
    if (this.#previewed === `${place} ${running}`) return;
    this.#previewed = `${place} ${running}`;
    const { waves, content } = this.#catalogue;
    const crowd = Object.entries(waves[place]?.creeps ?? {}).map(([name, count]) => {
      const kind = { name, ...content.units[name] };
      const dot = el("i");
      dot.style.setProperty("--creep", kind.colour ?? "#e5484d");
      return el("span", { title: kind.description ?? "" }, dot, `${titleOf(kind)} ×${count}`);
    });
    this.#coming.hidden = !crowd.length;
    this.#coming.replaceChildren(running ? "Now" : "Next", ...crowd);
  }
}
