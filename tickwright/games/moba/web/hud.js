// Everything over the canvas but the bar and the minimap: score, notices, legend, shop, scoreboard.

import { Bar } from "./bar.js";
import { TEAMS, fileUrl } from "./codex.js";
import { BAG_SIZE, Command, REASONS, TICK_HZ } from "./protocol.js";
import { button, el, icon, named, redraw, write } from "./widgets.js";

/** @import { Host, Row, View } from "tickwright" */
/** @import { Codex } from "./codex.js" */
/** @import { Controls } from "./controls.js" */

const REFUSAL_MS = 2200;
const FOR_PLAYERS = [
  ["Right click", "move, attack"],
  ["A, click", "attack-move"],
  ["Q W E R", "cast at the pointer"],
  ["Shift+Q…", "learn"],
  ["1–6", "use an item"],
  ["S / B", "stop / recall"],
  ["P / G", "shop / scores"],
  ["Space", "back to your hero"],
];
const FOR_SPECTATORS = [
  ["X", "next hero"],
  ["Drag, wheel", "look around"],
  ["C", "follow again"],
  ["G", "scores"],
];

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
  #shop = named("Shop", el("section", "panel shop"));
  #scores = named("Heroes", el("section", "panel"));

  /** @param {Host} host @param {Codex} codex @param {Controls} controls @param {HTMLElement} minimap @param {(hero: Row) => string} nameOf */
  constructor(host, codex, controls, minimap, nameOf) {
    this.#host = host;
    this.#codex = codex;
    this.#controls = controls;
    this.#nameOf = nameOf;
    this.#bar = new Bar(codex, controls);
    const keys = [
      ...(host.localSeats.length ? FOR_PLAYERS : FOR_SPECTATORS),
      ...(host.localSeats.length > 1 ? [["X", "switch player"]] : []),
      ["H", "hide this"],
    ];
    const lines = keys.flatMap(([key, does]) => [el("dt", "", key), el("dd", "", does)]);
    this.#legend = named("Controls", el("dl", "keys", ...lines));
    const [faces, kills] = [this.#faces, this.#kills];
    const tally = button(
      "tally",
      () => controls.toggle("scores"),
      faces[0],
      kills[0],
      this.#clock,
      kills[1],
      faces[1],
    );
    const parts = [tally, this.#notice, this.#legend, this.#refusal, minimap, this.#bar.element];
    const root = el("div", "moba", ...parts, this.#shop, this.#scores);
    const sheet = Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: fileUrl("moba.css"),
    });
    root.hidden = true;
    sheet.onload = () => (root.hidden = false);
    host.hud.append(sheet, root);
  }

  /** @param {number} reason */
  refuse(reason) {
    write(this.#refusal, Object.values(REASONS)[reason] ?? "That was refused");
    this.#refusedAt = performance.now();
  }

  /** @param {View} view */
  update(view) {
    const { panel, helping } = this.#controls;
    const elapsed = Math.floor(view.tick / TICK_HZ);
    write(this.#clock, `${Math.floor(elapsed / 60)}:${`${elapsed % 60}`.padStart(2, "0")}`);
    view.tables.side.forEach(({ kills }, team) => {
      write(this.#kills[team], kills);
      const heroes = view.tables.hero.filter((hero) => hero.team === team);
      const looks = heroes.map((hero) => (hero.respawns_at > view.tick ? "fallen" : ""));
      redraw(this.#faces[team], looks, () =>
        heroes.map(({ kind }, n) => el("span", looks[n], icon(this.#codex.units.get(kind).icon))),
      );
    });
    write(this.#notice, this.#noticeFor(view));
    this.#refusal.classList.toggle("stale", performance.now() - this.#refusedAt > REFUSAL_MS);
    this.#legend.hidden = !helping || panel !== null;
    this.#bar.update(view);
    [this.#shop.hidden, this.#scores.hidden] = [panel !== "shop", panel !== "scores"];
    if (panel === "shop") this.#showShop(view);
    if (panel === "scores") this.#showScores(view);
  }

  /** @param {View} view */
  #noticeFor(view) {
    const [{ hero, aim }, { match, localSeats }] = [this.#controls, this.#host];
    const winner = view.tables.side.findIndex(({ won }) => won);
    const waiting = Math.ceil((hero.respawns_at - view.tick) / TICK_HZ);
    const lines = [
      winner >= 0 && `${TEAMS[winner].name} wins`,
      waiting > 0 && `Back in ${waiting} s`,
      aim && `Choose where: ${aim.skill?.title ?? "attack-move"}`,
      localSeats.length > 1 && `Commanding ${this.#nameOf(hero)}`,
      view.tick > this.#codex.scenario.overtime * TICK_HZ && "Overtime: structures are crumbling",
      !view.tables.unit.length && "The fog hides both teams from spectators of a live match",
      match.mode === "MODE_FRAMESYNC" &&
        localSeats.length > 0 &&
        "Framesync gives up the fog's secrecy: any player's client can see everything",
    ];
    return lines.filter(Boolean).join("\n");
  }

  /** @param {string} title */
  #heading(title) {
    const close = named(
      "Close",
      button("close", () => (this.#controls.panel = null), "×"),
    );
    return el("header", "", el("b", "", title), close);
  }

  /** @param {View} view */
  #showShop(view) {
    const [codex, controls] = [this.#codex, this.#controls];
    const { hero, unit } = controls;
    const wares = [...codex.items.values()].sort((a, b) => a.cost - b.cost);
    const bag = Array.from({ length: BAG_SIZE }, (_, slot) => codex.itemIn(view, hero.unit, slot));
    const [open, build] = [unit && codex.atShop(unit), codex.units.get(hero.kind).build ?? []];
    redraw(this.#shop, [open, hero.kind, bag.map((item) => item?.id)], () => [
      this.#heading(open ? "Shop" : "Shop: go to your fountain to trade"),
      ...wares.map(({ id, name, title, description, cost, icon: file }) => {
        const heading = el("b", build.includes(name) ? "suits" : "", title ?? name);
        const text = el("span", "", heading, el("small", "", description ?? ""));
        const buy = () => controls.give(Command.BUY, { target: id });
        return named(
          `Buy ${title}`,
          button("ware", buy, icon(file), text, el("b", "price", `${cost}`)),
        );
      }),
      el(
        "footer",
        "",
        el("small", "", "★ suits your hero."),
        ...bag.flatMap((item, slot) => {
          if (!item) return [];
          const sell = () => controls.give(Command.SELL, { slot });
          const price = `Sell ${Math.floor(item.cost / 2)}`;
          return named(`Sell ${item.title}`, button("sell", sell, icon(item.icon), price));
        }),
      ),
    ]);
    this.#shop
      .querySelectorAll(".ware")
      .forEach((ware, place) => ware.classList.toggle("dear", wares[place].cost > hero.gold));
  }

  /** @param {View} view */
  #showScores(view) {
    const codex = this.#codex;
    const lines = view.tables.hero.map((hero) => ({
      team: hero.team,
      face: codex.units.get(hero.kind).icon,
      cells: [
        this.#nameOf(hero) + (hero.piloted && hero.seat >= 0 ? " (away)" : ""),
        `${view.tables.unit.find(({ id }) => id === hero.unit)?.level ?? "?"}`,
        `${hero.kills} / ${hero.deaths} / ${hero.assists}`,
        `${hero.last_hits || "–"}`,
      ],
      items: view.tables.carried.filter(({ unit }) => unit === hero.unit).map(({ item }) => item),
    }));
    const rowOf = (/** @type {(typeof lines)[0]} */ { face, cells, items }) =>
      el(
        "tr",
        "",
        el("td", "", icon(face)),
        ...cells.map((cell) => el("td", "", cell)),
        el("td", "", ...items.map((item) => icon(codex.items.get(item).icon))),
      );
    redraw(this.#scores, lines, () => {
      const rows = TEAMS.flatMap(({ name }, team) => [
        el(
          "tr",
          `team${team}`,
          ...["", name, "Level", "K / D / A", "Last hits", "Items"].map((it) => el("th", "", it)),
        ),
        ...lines.filter((line) => line.team === team).map(rowOf),
      ]);
      return [this.#heading("Scoreboard"), el("table", "", ...rows)];
    });
  }
}
