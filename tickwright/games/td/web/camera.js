// Pan and zoom, and telling the server what is on the screen.

import { fixed, shapes } from "tickwright";

/** @import { Match, Row } from "tickwright" */
/** @import { Point } from "./rules.js" */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Bounds */

const { units } = shapes;

/** The game's `max_viewport`. */
const REACH = 1200;
const MAX_SCALE = 2;
const EDGE_PIXELS = 8;

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Decides which part of the map is on the screen, and sets the match's viewport. */
export class Camera {
  /** What is on the screen. @type {Bounds} */
  bounds = { left: 0, top: 0, right: 1, bottom: 1 };
  #match;
  #world;
  #centre = { x: 0, y: 0 };
  #scale = 0;
  #least = 0;
  #asked = "";

  /** @param {Match} match @param {Row[]} plots */
  constructor(match, plots) {
    this.#match = match;
    this.#world = {
      left: Math.min(...plots.map((plot) => units(plot.x - plot.half_width))),
      top: Math.min(...plots.map((plot) => units(plot.y - plot.half_height))),
      right: Math.max(...plots.map((plot) => units(plot.x + plot.half_width))),
      bottom: Math.max(...plots.map((plot) => units(plot.y + plot.half_height))),
    };
  }

  /** Drag the map by this many pixels. @param {number} across @param {number} down In pixels. */
  pan(across, down) {
    this.#centre.x -= across / this.#scale;
    this.#centre.y -= down / this.#scale;
  }

  /** Put a point of the world in the middle of the view. @param {Point} point */
  centreOn({ x, y }) {
    this.#centre = { x, y };
  }

  /**
   * Multiply the scale by a factor, keeping the point `about` where it is on the screen.
   * @param {number} factor @param {Point} about It stays where it is on the screen.
   */
  zoom(factor, about) {
    const scale = clamp(this.#scale * factor, this.#least, MAX_SCALE);
    const share = this.#scale / scale;
    const { x, y } = this.#centre;
    this.#centre = { x: about.x + (x - about.x) * share, y: about.y + (y - about.y) * share };
    this.#scale = scale;
  }

  /**
   * The box of the world to draw on a screen of this size, allowing for what the HUD covers.
   * @param {{width: number, height: number}} screen @param {{top: number, right: number, bottom: number}} hud The pixels it covers.
   */
  frame({ width, height }, hud) {
    const { left, top, right, bottom } = this.#world;
    const across = width - hud.right - 2 * EDGE_PIXELS;
    const down = Math.max(height - hud.top - hud.bottom, height / 4);
    const sentWhole = Math.max(right - left, bottom - top) <= 2 * REACH;
    const fitting = Math.min(across / (right - left), down / (bottom - top));
    const least = sentWhole ? fitting : Math.max(width, height) / (2 * REACH);
    const zoomedIn = this.#scale > this.#least;
    const scale = (this.#scale = zoomedIn ? Math.max(this.#scale, least) : least);
    this.#least = least;

    /** @param {number} centre @param {number} low @param {number} high @param {number} half */
    const inside = (centre, low, high, half) =>
      2 * half >= high - low ? (low + high) / 2 : clamp(centre, low + half, high - half);
    const x = inside(this.#centre.x, left, right, across / scale / 2);
    const y = inside(this.#centre.y, top, bottom, down / scale / 2);
    this.#centre = { x, y };
    const screenLeft = x - (width - hud.right) / 2 / scale;
    const screenTop = y - (hud.top + down / 2) / scale;
    this.bounds = {
      left: screenLeft,
      top: screenTop,
      right: screenLeft + width / scale,
      bottom: screenTop + height / scale,
    };
    this.#ask(sentWhole ? this.#world : this.bounds);
    return this.bounds;
  }

  /** @param {Bounds} bounds */
  #ask({ left, top, right, bottom }) {
    const doubled = [left + right, top + bottom, right - left, bottom - top];
    const box = doubled.map((each) => Math.round(each / 2) * fixed.ONE);
    if (this.#asked === `${box}`) return;
    this.#asked = `${box}`;
    this.#match.setViewport({ x: box[0], y: box[1], half_width: box[2], half_height: box[3] });
  }
}
