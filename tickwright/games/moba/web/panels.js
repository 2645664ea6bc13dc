// What opens over the match: the shop, the scoreboard, and the hero's stats and skills.

import { TEAMS } from "./codex.js";
import { STATS, factsOf, statText } from "./numbers.js";
import { BAG_SIZE, Command } from "./protocol.js";
import { button, describe, el, icon, named, redraw, write } from "./widgets.js";

/** @import { Row, View } from "tickwright" */
/** @import { Codex } from "./codex.js" */
/** @import { Controls } from "./controls.js" */

/** Shows whichever one of the three panels is open. */
export class Panels {
  #codex;
  #controls;
  #nameOf;
  #shop = named("Shop", el("section", "panel shop"));
  #scores = named("Heroes", el("section", "panel"));
  #hero = named("Hero", el("section", "panel sheet"));
  #gold = el("span", "price");
  elements = [this.#shop, this.#scores, this.#hero];

  /** @param {Codex} codex @param {Controls} controls @param {(hero: Row) => string} nameOf */
  constructor(codex, controls, nameOf) {
    this.#codex = codex;
    this.#controls = controls;
    this.#nameOf = nameOf;
  }

  /** Show the panel that is open, and hide the others. @param {View} view */
  update(view) {
    const { panel } = this.#controls;
    this.#shop.hidden = panel !== "shop";
    this.#scores.hidden = panel !== "scores";
    this.#hero.hidden = panel !== "hero";
    if (panel === "shop") this.#showShop(view);
    if (panel === "scores") this.#showScores(view);
    if (panel === "hero") this.#showHero(view);
  }

  /** @param {string} title @param {Node[]} extras */
  #heading(title, ...extras) {
    const close = named(
      "Close",
      button("close", () => (this.#controls.panel = null), "×"),
    );
    return el("header", "", el("b", "", title), ...extras, close);
  }

  /** @param {View} view */
  #showShop(view) {
    const codex = this.#codex;
    const controls = this.#controls;
    const { hero, unit } = controls;
    const wares = [...codex.items.values()].sort((a, b) => a.cost - b.cost);
    const bag = Array.from({ length: BAG_SIZE }, (_, slot) => codex.itemIn(view, hero.unit, slot));
    const open = unit && codex.atShop(unit);
    const build = codex.units.get(hero.kind).build ?? [];
    redraw(this.#shop, [open, hero.kind, bag.map((item) => item?.id)], () => [
      this.#heading(open ? "Shop" : "Shop: go to your fountain to trade", this.#gold),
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
    write(this.#gold, `${hero.gold} gold`);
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
        (hero.piloted && hero.seat >= 0 ? "(away) " : "") + this.#nameOf(hero),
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

  /** All that the bar's tips say, for a screen with no pointer to hover. @param {View} view */
  #showHero(view) {
    const codex = this.#codex;
    const controls = this.#controls;
    const { hero, unit } = controls;
    const bag = Array.from({ length: BAG_SIZE }, (_, slot) => codex.itemIn(view, hero.unit, slot));
    const skills = codex.bar(hero.kind).map((skill) => {
      const numbers = controls.numbersOf(skill);
      const rank = skill.ranks > 1 && `Rank ${numbers.rank} of ${skill.ranks}`;
      return { thing: skill, facts: [rank, factsOf(numbers)].filter(Boolean).join(" · ") };
    });
    const items = bag.filter(Boolean).map((item) => ({
      thing: item,
      facts: item.skill ? factsOf(controls.numbersOf(codex.skill(item.skill))) : "",
    }));
    const entries = [...skills, ...items];
    const stats = unit?.strength ? STATS.map(([name, title]) => [title, statText(unit, name)]) : [];
    redraw(this.#hero, [stats, entries.map(({ thing, facts }) => [thing.id, facts])], () => [
      this.#heading(codex.units.get(hero.kind).title),
      el(
        "dl",
        "",
        ...stats.map(([name, it]) => el("div", "", el("dt", "", name), el("dd", "", it))),
      ),
      ...entries.map(({ thing, facts }) =>
        el("article", "", icon(thing.icon), el("div", "", ...describe(thing, facts))),
      ),
    ]);
  }
}
