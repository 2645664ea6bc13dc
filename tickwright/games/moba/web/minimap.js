// The whole map in a corner. A left click looks there, and a right click or a tap goes there.

import { shapes } from "tickwright";
import { TEAMS, at } from "./codex.js";
import { paintPortrait } from "./figures.js";
import { CREEP, Command, HERO } from "./protocol.js";

/** @import { View } from "tickwright" */
/** @import { Camera } from "./camera.js" */
/** @import { Codex } from "./codex.js" */
/** @import { Controls } from "./controls.js" */
/** @import { Terrain } from "./terrain.js" */

const { disc, ring, slab } = shapes;
const PIXELS = 320;

/** A small canvas of the whole map, which also takes clicks. */
export class Minimap {
  element = Object.assign(document.createElement("canvas"), {
    className: "minimap",
    ariaLabel: "Minimap",
  });
  #codex;
  #camera;
  #terrain;

  /** @param {Codex} codex @param {Camera} camera @param {Terrain} terrain @param {Controls} controls */
  constructor(codex, camera, terrain, controls) {
    this.#codex = codex;
    this.#camera = camera;
    this.#terrain = terrain;
    const { element } = this;
    const { width, height } = codex.map;
    element.width = PIXELS;
    element.height = (PIXELS * height) / width;
    element.onpointerdown = element.onpointermove = (event) => {
      const scale = width / element.clientWidth;
      const place = { x: event.offsetX * scale, y: event.offsetY * scale };
      const orders =
        controls.seat !== undefined && (event.buttons & 2 || event.pointerType !== "mouse");
      if (orders && event.type === "pointerdown") controls.give(Command.MOVE, {}, place);
      else if (!orders && event.buttons) camera.parked = place;
    };
  }

  /**
   * Draw the map's structures and units, and the box that the camera shows.
   * @param {View} view @param {boolean} fogged @param {number} own The id of a unit to mark.
   */
  draw(view, fogged, own) {
    const paint = /** @type {CanvasRenderingContext2D} */ (this.element.getContext("2d"));
    const dot = this.#codex.map.width / PIXELS;
    paint.setTransform(1 / dot, 0, 0, 1 / dot, 0, 0);
    this.#terrain.drawGround(paint, true);
    if (fogged) this.#terrain.drawFog(paint);
    for (const site of view.tables.site.filter(({ standing }) => standing)) {
      const { x, y } = at(site);
      const r = (site.tier ? 6 : 9) * dot;
      slab(paint, [x - r - dot, y - r - dot, 2 * (r + dot), 2 * (r + dot)], 2 * dot, "#10141d");
      slab(paint, [x - r, y - r, 2 * r, 2 * r], 2 * dot, TEAMS[site.team].colour);
    }
    for (const unit of view.tables.unit.filter(({ role }) => role === CREEP))
      disc(paint, at(unit).x, at(unit).y, 3 * dot, TEAMS[unit.team].colour);
    for (const unit of view.tables.unit.filter(({ role, hp }) => role === HERO && hp)) {
      paint.save();
      paint.translate(at(unit).x, at(unit).y);
      paintPortrait(paint, this.#codex.image(this.#codex.units.get(unit.kind).icon), 12 * dot);
      ring(paint, 0, 0, 12 * dot, unit.id === own ? "#fff" : TEAMS[unit.team].colour, 3 * dot);
      paint.restore();
    }
    const { left, top, right, bottom } = this.#camera.bounds;
    paint.strokeStyle = "#fffa";
    paint.lineWidth = 1.5 * dot;
    paint.strokeRect(left, top, right - left, bottom - top);
  }
}
