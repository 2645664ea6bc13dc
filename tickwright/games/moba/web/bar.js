// The bottom of the screen: a hero's portrait, stats, skills, buffs, bag and gold.

import { modifiers, shapes } from "tickwright";
import { SKILL_KEYS } from "./controls.js";
import { STATS, factsOf, poolText, statText } from "./numbers.js";
import { BAG_SIZE, Command, MAX_LEVEL, TICK_HZ, experienceNeeded } from "./protocol.js";
import { button, describe, el, icon, named, redraw, setShare, write } from "./widgets.js";

/** @import { Row, View } from "tickwright" */
/** @import { Codex } from "./codex.js" */
/** @import { Controls } from "./controls.js" */

const { units } = shapes;
const FOR_GOOD = 2 ** 40;
const USUAL_LEVELS = [1, 3, 5, 7];
const NO_SKILL = { ability: undefined, rank: 0, cost: 0, cooldown: 0 };
const SHIELD_ICON = "icons/bulwark.svg";

/** @param {number} ticks */
const seconds = (ticks) =>
  ticks < TICK_HZ ? (ticks / TICK_HZ).toFixed(1) : Math.ceil(ticks / TICK_HZ);

/** A skill or an item: its icon, key, cooldown and description. */
class Slot {
  #face = el("span", "face");
  #wait = el("b", "wait");
  #note = el("small", "note");
  #tip = el("span", "tip");

  /** @param {string} key @param {() => unknown} action */
  constructor(key, action) {
    this.element = button(
      "slot",
      action,
      this.#face,
      this.#wait,
      el("kbd", "", key),
      this.#note,
      this.#tip,
    );
  }

  /**
   * Show a skill or an item in this slot, with its rank, cost and cooldown.
   * @param {any} thing @param {any} skill @param {Controls} controls
   */
  update(thing, skill, controls) {
    const { unit, view } = controls;
    const numbers = skill ? controls.numbersOf(skill) : NO_SKILL;
    const { ability, rank, cost, cooldown } = numbers;
    const left = Math.max((ability?.ready_at ?? 0) - view.tick, 0);
    const facts = factsOf(numbers);
    redraw(this.#face, thing?.id ?? 0, () => [icon(thing?.icon)]);
    redraw(this.#tip, [thing?.id, facts], () => (thing ? describe(thing, facts) : []));
    this.element.ariaLabel = thing?.title ?? "Empty slot";
    this.element.classList.toggle("unlearned", Boolean(skill) && !rank);
    this.element.classList.toggle("dry", rank > 0 && units(unit?.mana ?? 0) < cost);
    setShare(this.#wait, left / (cooldown * TICK_HZ));
    write(this.#wait, left ? seconds(left) : "");
    const counted = skill?.charges && ability && rank;
    const charges = counted && `×${modifiers.chargesLeft(ability, skill.charges, view.tick)}`;
    write(this.#note, charges || Math.ceil(cost) || "");
  }
}

/** The bar for the hero being commanded or watched. */
export class Bar {
  #codex;
  #controls;
  #portrait = el("span", "portrait");
  #level = named("Level", el("b", "level"));
  #stats = STATS.map(() => el("dd"));
  #health = named("Health", el("div", "gauge health"));
  #mana = named("Mana", el("div", "gauge mana"));
  #buffs = named("Buffs", el("ul", "buffs"));
  #gold = named("Gold", el("b"));
  #shop;
  #skills;
  #bag;

  /** @param {Codex} codex @param {Controls} controls */
  constructor(codex, controls) {
    this.#codex = codex;
    this.#controls = controls;
    this.#skills = SKILL_KEYS.map((key, slot) => ({
      slot: new Slot(key, () => controls.invoke(Command.CAST, slot)),
      learn: button("learn", () => controls.give(Command.LEARN, { slot }), "+"),
      pips: el("span", "pips"),
    }));
    this.#bag = Array.from(
      { length: BAG_SIZE },
      (_, slot) => new Slot(`${slot + 1}`, () => controls.invoke(Command.USE, slot)),
    );
    this.#shop = button("purse", () => controls.toggle("shop"), this.#gold, el("span", "", "Shop"));
    const stats = STATS.flatMap(([, title], place) => [el("dt", "", title), this.#stats[place]]);
    const skills = this.#skills.map(({ slot, learn, pips }) =>
      el("div", "skill", learn, slot.element, pips),
    );
    this.element = el(
      "div",
      "bar",
      this.#buffs,
      named(
        "Hero and skills",
        button("who", () => controls.toggle("hero"), this.#portrait, this.#level),
      ),
      named("Stats", el("dl", "stats", ...stats)),
      el(
        "div",
        "powers",
        named("Skills", el("div", "skills", ...skills)),
        this.#health,
        this.#mana,
      ),
      el(
        "div",
        "goods",
        named("Bag", el("div", "bag", ...this.#bag.map((it) => it.element))),
        this.#shop,
      ),
    );
  }

  /**
   * Show the hero's state in a view, or hide the bar if that state is not sent.
   * @param {View} view
   */
  update(view) {
    const codex = this.#codex;
    const { hero, unit, seat, aim } = this.#controls;
    // A spectator who is kept in the fog is sent none of this.
    this.element.hidden = !unit?.strength;
    if (!unit?.strength) return;
    const buffs = view.tables.buff.filter((each) => each.unit === unit.id);

    redraw(this.#portrait, hero.kind, () => [icon(codex.units.get(hero.kind).icon)]);
    setShare(
      this.#portrait,
      unit.level < MAX_LEVEL ? hero.experience / experienceNeeded(unit.level) : 1,
    );
    this.#portrait.title = `${hero.experience} of ${experienceNeeded(unit.level)} experience`;
    write(this.#level, unit.level);
    STATS.forEach(([name], place) => write(this.#stats[place], statText(unit, name)));
    for (const [gauge, pool] of /** @type {const} */ ([
      [this.#health, "hp"],
      [this.#mana, "mana"],
    ])) {
      setShare(gauge, unit[pool] / unit[`max_${pool}`]);
      write(gauge, poolText(unit, pool));
      gauge.dataset.regen = `+${units(unit[`${pool}_regen`]).toFixed(1)}`;
    }

    codex.bar(hero.kind).forEach((skill, place) => {
      const { slot, learn, pips } = this.#skills[place];
      const { rank } = this.#controls.numbersOf(skill);
      const ranks = skill.ranks ?? 1;
      slot.update(skill, skill, this.#controls);
      const on = buffs.some(({ kind }) => codex.buffs.get(kind).name === skill.toggles);
      slot.element.classList.toggle("on", on || aim?.skill === skill);
      const ready =
        hero.points && rank < ranks && unit.level >= (skill.levels ?? USUAL_LEVELS)[rank];
      learn.hidden = !ready || seat === undefined;
      learn.ariaLabel = `Learn ${skill.title}`;
      pips.ariaLabel = `${skill.title} rank ${rank}`;
      redraw(pips, [rank, ranks], () =>
        Array.from({ length: ranks > 1 ? ranks : 0 }, (_, n) => el("i", n < rank ? "lit" : "")),
      );
    });
    this.#bag.forEach((slot, place) => {
      const item = codex.itemIn(view, unit.id, place);
      slot.update(item, codex.skill(item?.skill), this.#controls);
    });
    write(this.#gold, hero.gold);
    this.#shop.classList.toggle("open", codex.atShop(unit));
    this.#showBuffs(buffs, Math.floor(units(unit.shield)), view.tick);
  }

  /**
   * Show the buffs that have an icon, and then any shield.
   * @param {Row[]} buffs @param {number} shield @param {number} tick
   */
  #showBuffs(buffs, shield, tick) {
    const kinds = this.#codex.buffs;
    const shown = buffs.filter(({ kind }) => kinds.get(kind).icon);
    const key = shown.map(({ id, stacks, paused }) => [id, stacks, paused]);
    redraw(this.#buffs, [key, shield], () => [
      ...shown.map(({ kind, stacks, paused }) => {
        const { icon: file, title, name, tags } = kinds.get(kind);
        const style = paused ? "paused" : tags?.includes("debuff") ? "harmful" : "";
        return el(
          "li",
          style,
          icon(file),
          `${title ?? name}${stacks > 1 ? ` ×${stacks}` : ""}`,
          el("b"),
        );
      }),
      ...(shield ? [el("li", "", icon(SHIELD_ICON), `Shield ${shield}`)] : []),
    ]);
    this.#buffs.querySelectorAll("b").forEach((time, place) => {
      const { ends, kind } = shown[place];
      // An aura's buff is renewed for as long as its holder stays near.
      const lasting = ends > FOR_GOOD || !kinds.get(kind).duration;
      write(time, lasting ? "" : `${seconds(Math.max(ends - tick, 0))} s`);
    });
  }
}
