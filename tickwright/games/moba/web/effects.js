// Things that show for a moment: cues from the rules, order markers and floating numbers.

import { shapes } from "tickwright";
import { around, glow, label, polygon } from "./figures.js";

/** @import { Point } from "./codex.js" */
/** @typedef {CanvasRenderingContext2D} Paint */
/** `t` runs from 0 to 1, and `r` is the cue's value. @typedef {(paint: Paint, t: number, r: number) => void} Draw */

const { disc, line, ring } = shapes;
const MAX_EFFECTS = 256;

/** @param {string} colour @param {number} usual @returns {Draw} */
const burst = (colour, usual) => (paint, t, r) => {
  const reach = (r || usual) * Math.sqrt(t);
  glow(paint, reach * 1.3 + 1, colour);
  ring(paint, 0, 0, reach, colour, 9 * (1 - t) + 1);
  around(paint, 11, 1, (n) => disc(paint, reach * (0.7 + (n % 3) * 0.22), 0, 6 * (1 - t), "#fff8"));
};

/** @param {string} colour @returns {Draw} */
const marker = (colour) => (paint, t) =>
  around(paint, 4, 0.8, () =>
    polygon(paint, [22 - t * 20, 0, 36 - t * 20, -7, 36 - t * 20, 7], colour),
  );

/** Each with its length in ticks. @type {Record<string, [number, Draw]>} */
const KINDS = {
  move: [12, marker("#8dffb0")],
  attack: [12, marker("#ff6a5e")],
  fall: [10, burst("#d9d2c0", 34)],
  ruin: [26, burst("#ffd9a0", 170)],
  vanish: [12, (paint, t) => burst("#7fd4ff", 70)(paint, 1 - t, 0)],
  appear: [12, burst("#ffe9c0", 60)],
  shadow: [14, burst("#9a6bff", 70)],
  fireburst: [12, burst("#ff7a2b", 90)],
  flashfire: [16, burst("#ffb347", 130)],
  impact: [24, burst("#ff5a1a", 190)],
  bulwark: [16, burst("#9fdcff", 260)],
  volley: [7, burst("#d8fbf7", 50)],
  bloom: [
    18,
    (paint, t, r) => {
      ring(paint, 0, 0, r * Math.sqrt(t), "#b6f08a", 5);
      around(paint, 16, t, (n) =>
        disc(paint, r * Math.sqrt(t) * (n % 2 ? 0.9 : 0.6), 0, 9, "#ffc4de"),
      );
    },
  ],
  howl: [
    18,
    (paint, t) => [50, 90, 130].forEach((r) => ring(paint, 0, 0, r * t + 20, "#d8e6cf", 3)),
  ],
  upheaval: [
    24,
    (paint, t, r) => {
      disc(paint, 0, 0, r, "#3a281566");
      around(paint, 14, 0, (n) => {
        const out = r * (1 - 0.6 * Math.sqrt(t)) * (n % 2 ? 1 : 0.8);
        line(paint, [30, 0, r, n % 3 ? 14 : -18], "#21160b", 4);
        polygon(paint, [out - 50, 0, out, -19, out + 10, 17], n % 2 ? "#d9b780" : "#a07f4d");
      });
    },
  ],
  reckoning: [
    16,
    (paint, t) => {
      const cut = Math.min(t * 4, 1) * 80;
      glow(paint, 100, "#ff3d7f");
      around(paint, 4, 0.8, () => polygon(paint, [0, -9, cut, 0, 0, 9], "#fff"));
    },
  ],
  thunderclap: [
    10,
    (paint) => {
      glow(paint, 90, "#8fb4ff");
      polygon(paint, [40, -340, -28, -170, 6, -170, 0, 0, 44, -205, 8, -205], "#fffbd0");
    },
  ],
  level_up: [
    30,
    (paint, t) => {
      ring(paint, 0, 0, 30 + 40 * t, "#ffe08a", 4);
      around(paint, 12, t, () => line(paint, [34 + 30 * t, 0, 46 + 44 * t, 0], "#ffe08a", 3));
    },
  ],
};

/** The effects that are showing, each for a number of ticks. */
export class Effects {
  /** @type {{from: number, ticks: number, place: Point, draw: (paint: Paint, t: number) => void}[]} */
  #showing = [];

  /** Start a named effect. An unknown name gets a plain burst. @param {string} name @param {number} tick @param {Point} place */
  show(name, tick, place, value = 0) {
    const [ticks, draw] = KINDS[name] ?? KINDS.appear;
    this.#add(tick, ticks, place, (paint, t) => draw(paint, t, value));
  }

  /**
   * Add a text that floats up from a place.
   * @param {string} text @param {number} tick @param {Point} place @param {string} colour
   */
  float(text, tick, place, colour, size = 18) {
    this.#add(tick, 28, place, (paint, t) => label(paint, text, 0, -46 * t, size, colour));
  }

  /**
   * Draw the effects that are showing at a tick, and forget the others.
   * @param {Paint} paint @param {number} tick
   */
  draw(paint, tick) {
    this.#showing = this.#showing.filter(({ from, ticks }) => from <= tick && tick < from + ticks);
    for (const { from, ticks, place, draw } of this.#showing) {
      const t = (tick - from) / ticks;
      paint.save();
      paint.translate(place.x, place.y);
      paint.globalAlpha = Math.min(2 - 2 * t, 1);
      draw(paint, t);
      paint.restore();
    }
  }

  /** @param {number} from @param {number} ticks @param {Point} place @param {(paint: Paint, t: number) => void} draw */
  #add(from, ticks, place, draw) {
    if (this.#showing.push({ from, ticks, place, draw }) > MAX_EFFECTS) this.#showing.shift();
  }
}
