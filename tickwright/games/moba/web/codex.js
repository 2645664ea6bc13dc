// The match's content, as the view reads it.

import { byId, hasTag, shapes } from "tickwright";

/** @import { Match, Row, View } from "tickwright" */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

const ICON_PIXELS = 96;

export const TEAMS = [
  { name: "Dawn", colour: "#4fb8ff", dark: "#1d4f86", pale: "#d3edff" },
  { name: "Dusk", colour: "#ff6a5e", dark: "#86261f", pale: "#ffdcd6" },
];

/** The URL of a file in this folder. @param {string} file */
export const fileUrl = (file) => new URL(file, import.meta.url).href;
/** A row's position, in world units. @param {Row} row @returns {Point} */
export const at = (row) => ({ x: shapes.units(row.x), y: shapes.units(row.y) });
/** The distance between two points. @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** Looks up the content's definitions and the map's objects, as `Codex` does in Python. */
export class Codex {
  /** @type {Map<string, HTMLCanvasElement>} */
  #images = new Map();
  #skills;

  /** @param {Match} match */
  constructor({ content, options }) {
    this.content = content;
    this.units = byId(content.units);
    this.#skills = byId(content.skills);
    this.buffs = byId(content.buffs);
    this.items = byId(content.items);
    this.areas = byId(content.areas);
    this.projectiles = byId(content.projectiles);
    this.scenario = content.scenarios[`${options.scenario}`];
    /** @type {{width: number, height: number, objects: any[]}} */
    this.map = content.maps[this.scenario.map];
    /** @type {Box[]} */
    this.woods = [...this.objects("wood"), ...this.objects("solid")].map(
      ({ x, y, width, height }) => ({
        left: x - width / 2,
        top: y - height / 2,
        right: x + width / 2,
        bottom: y + height / 2,
      }),
    );
    this.fountains = this.objects("fountain").sort((a, b) => a.properties.team - b.properties.team);
  }

  /** The map's objects of one kind, with the defaults that content leaves out. @param {string} kind */
  objects(kind) {
    const found = this.map.objects.filter((each) => (each.kind ?? each.layer) === kind);
    return found.map((each) => ({ x: 0, y: 0, ...each }));
  }

  /** A hero's skills by slot. @param {number} kind @returns {any[]} */
  bar(kind) {
    const names = [...this.units.get(kind).skills, "training", "recall"];
    return names.map((name) => this.skill(name));
  }

  /** The skill with this name, if a name is given. @param {string | undefined} name */
  skill(name) {
    return name && this.#skills.get(this.content.skills[name].id);
  }

  /** Whether a unit has a tag. @param {Row} unit @param {string} tag */
  has(unit, tag) {
    return hasTag(this.content, unit, tag);
  }

  /**
   * Whether a unit may shop, as it may while it is dead or in its team's fountain.
   * @param {Row} unit
   */
  atShop(unit) {
    const fountain = this.fountains[unit.team];
    return !unit.hp || distance(at(unit), fountain) <= fountain.width / 2;
  }

  /**
   * The item in one slot of a unit's bag, if there is one.
   * @param {View} view @param {number} unit @param {number} slot
   */
  itemIn(view, unit, slot) {
    const carried = view.tables.carried.find((each) => each.unit === unit && each.slot === slot);
    return carried && this.items.get(carried.item);
  }

  /**
   * An icon for a canvas, blank until it has loaded. Drawing the SVG itself on each frame is slow.
   * @param {string | undefined} file
   */
  image(file) {
    if (file && !this.#images.has(file)) {
      const size = { width: ICON_PIXELS, height: ICON_PIXELS };
      const canvas = Object.assign(document.createElement("canvas"), size);
      const image = Object.assign(new Image(), { src: fileUrl(file) });
      image.onload = () =>
        canvas.getContext("2d")?.drawImage(image, 0, 0, ICON_PIXELS, ICON_PIXELS);
      this.#images.set(file, canvas);
    }
    return this.#images.get(file ?? "");
  }
}
