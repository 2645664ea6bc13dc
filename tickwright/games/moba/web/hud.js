// Everything over the canvas but the bar and the minimap: score, notices, legend and panels.

import { Bar } from "./bar.js";
import { TEAMS, fileUrl } from "./codex.js";
import { factsOf } from "./numbers.js";
import { Panels } from "./panels.js";
import { TICK_HZ } from "./protocol.js";
import { button, describe, el, icon, named, redraw, write } from "./widgets.js";

/** @import { Host, Row, View } from "tickwright" */
/** @import { Codex } from "./codex.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Deaths } from "./deaths.js" */

const REFUSAL_MS = 2200;
const PILOT_NOTICE_MS = 12_000;
const FOR_PLAYERS = [
  ["Right click", "move, attack"],
  ["A, click", "attack-move"],
  ["Q W E R", "cast at the pointer"],
  ["Shift+Q…", "learn"],
  ["1–6", "use an item"],
  ["S / B", "stop / recall"],
  ["P / G / I", "shop / scores / hero"],
  ["Space", "back to your hero"],
];
const FOR_SPECTATORS = [
  ["X", "next hero"],
  ["Drag, wheel", "look around"],
  ["C", "follow again"],
  ["G / I", "scores / hero"],
];

/** Builds the overlay, and keeps each of its parts current. */
export class Hud {
  #host;
  #codex;
  #controls;
  #nameOf;
  #bar;
  #kills = TEAMS.map(({ name }, team) => named(`${name} kills`, el("b", `team${team}`)));
  #faces = TEAMS.map(() => el("span", "faces"));
  #clock = el("time");
  #notice = named("Notice", el("p", "notice"));
  #refusal = Object.assign(named("Refusal", el("p", "refusal")), { ariaLive: "polite" });
  #refusedAt = 0;
  #legend;
  #aim = named("Aiming", el("section", "aiming"));
  #panels;
  #deaths;
  #returnedAt = -Infinity;

  /** @param {Host} host @param {Codex} codex @param {Controls} controls @param {HTMLElement} minimap @param {(hero: Row) => string} nameOf @param {Deaths} deaths */
  constructor(host, codex, controls, minimap, nameOf, deaths) {
    this.#host = host;
    this.#codex = codex;
    this.#controls = controls;
    this.#nameOf = nameOf;
    this.#deaths = deaths;
    this.#bar = new Bar(codex, controls);
    this.#panels = new Panels(codex, controls, nameOf);
    this.#checkForPilot(host.match.oldestTick);
    host.match.on("status", (status) => {
      if (status !== "connected") return;
      const stop = host.match.on("state", (tick) => (stop(), this.#checkForPilot(tick)));
    });
    const keys = [
      ...(host.localSeats.length ? FOR_PLAYERS : FOR_SPECTATORS),
      ...(host.localSeats.length > 1 ? [["X", "switch player"]] : []),
      ["H", "hide this"],
    ];
    const lines = keys.flatMap(([key, does]) => [el("dt", "", key), el("dd", "", does)]);
    this.#legend = named("Controls", el("dl", "keys", ...lines));
    const faces = this.#faces;
    const kills = this.#kills;
    const tally = button(
      "tally",
      () => controls.toggle("scores"),
      faces[0],
      kills[0],
      this.#clock,
      kills[1],
      faces[1],
    );
    const parts = [tally, this.#notice, this.#legend, minimap, this.#bar.element, this.#aim];
    const root = el("div", "moba", ...parts, ...this.#panels.elements, this.#refusal);
    const sheet = Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: fileUrl("moba.css"),
    });
    root.hidden = true;
    sheet.onload = () => (root.hidden = false);
    host.hud.append(sheet, root);
  }

  /** Briefly show why an order was refused. @param {string} why */
  refuse(why) {
    write(this.#refusal, why);
    this.#refusedAt = performance.now();
  }

  /** Bring the clock, the score and every panel up to date with a view. @param {View} view */
  update(view) {
    const { panel, helping } = this.#controls;
    const elapsed = Math.floor(view.tick / TICK_HZ);
    write(this.#clock, `${Math.floor(elapsed / 60)}:${`${elapsed % 60}`.padStart(2, "0")}`);
    view.tables.side.forEach(({ kills }, team) => {
      write(this.#kills[team], kills);
      const heroes = view.tables.hero.filter((hero) => hero.team === team);
      const looks = heroes.map((hero) => (this.#deaths.isDead(hero, view) ? "fallen" : ""));
      redraw(this.#faces[team], looks, () =>
        heroes.map(({ kind }, n) => el("span", looks[n], icon(this.#codex.units.get(kind).icon))),
      );
    });
    write(this.#notice, this.#noticeFor(view));
    this.#refusal.classList.toggle("stale", performance.now() - this.#refusedAt > REFUSAL_MS);
    this.#legend.hidden = !helping || panel !== null;
    this.#bar.update(view);
    this.#showAim();
    this.#panels.update(view);
  }

  /** @param {View} view */
  #noticeFor(view) {
    const { hero } = this.#controls;
    const { match, localSeats } = this.#host;
    const winner = view.tables.side.findIndex(({ won }) => won);
    const waiting = Math.ceil((hero.respawns_at - view.tick) / TICK_HZ);
    const lines = [
      winner >= 0 && `${TEAMS[winner].name} wins`,
      waiting > 0 && `Back in ${waiting} s`,
      performance.now() - this.#returnedAt < PILOT_NOTICE_MS &&
        "While you were away a pilot played your hero, and spent its gold and skill points",
      localSeats.length > 1 && `Commanding ${this.#nameOf(hero)}`,
      view.tick > this.#codex.scenario.overtime * TICK_HZ && "Overtime: structures are crumbling",
      !view.tables.unit.length && "The fog hides both teams from spectators of a live match",
      match.mode === "MODE_FRAMESYNC" &&
        localSeats.length > 0 &&
        "Framesync gives up the fog's secrecy: any player's client can see everything",
    ];
    return lines.filter(Boolean).join("\n");
  }

  /** What is being aimed, and a way out of it that needs no keyboard. */
  #showAim() {
    const controls = this.#controls;
    const { aim } = controls;
    this.#aim.hidden = !aim;
    if (!aim) return;
    const thing = aim.skill ?? { title: "Attack-move" };
    const facts = aim.skill ? factsOf(controls.numbersOf(aim.skill)) : "";
    redraw(this.#aim, [thing.id, facts], () => [
      el(
        "div",
        "",
        ...describe({ ...thing, title: `Choose where: ${thing.title ?? thing.name}` }, facts),
      ),
      button("", () => (controls.aim = null), "Cancel"),
    ]);
  }

  /** Note whether a pilot had a player's hero, which shows for one tick after they return. @param {number} tick */
  #checkForPilot(tick) {
    const { match, localSeats } = this.#host;
    const heroes = match.viewAt(tick).tables.hero;
    if (heroes.some(({ seat, piloted }) => piloted && localSeats.includes(seat)))
      this.#returnedAt = performance.now();
  }
}
