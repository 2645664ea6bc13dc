// Short-lived flourishes. They age by ticks, so they hold still in a pause and keep pace at speed.

import { shapes } from "tickwright";

/** @import { Point } from "./rules.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, ring } = shapes;

const MAX_EFFECTS = 120;

/**
 * Paint a centred text with a dark outline.
 * @param {Paint} paint @param {string} text @param {Point} at @param {string} colour @param {number} size
 */
export function caption(paint, text, { x, y }, colour, size) {
  paint.font = `700 ${size}px system-ui, sans-serif`;
  paint.textAlign = "center";
  paint.lineJoin = "round";
  paint.fillStyle = colour;
  paint.strokeStyle = "#151b29";
  paint.lineWidth = size / 4;
  paint.strokeText(text, x, y);
  paint.fillText(text, x, y);
}

/** The splashes, bursts and floating words that are showing. */
export class Effects {
  /** @type {{born: number, ticks: number, draw: (paint: Paint, age: number) => void}[]} */
  #live = [];

  /**
   * Add a ring that grows to the radius of a splash.
   * @param {number} tick @param {Point} at @param {number} radius @param {string} colour
   */
  splash(tick, { x, y }, radius, colour) {
    this.#add(tick, 9, (paint, age) => {
      const reached = radius * (1 - 0.7 * (1 - age) ** 3);
      // Rings alone stay readable, and cheap, when many overlap.
      if (this.#live.length < MAX_EFFECTS / 4) disc(paint, x, y, reached, `${colour}38`);
      ring(paint, x, y, reached, `${colour}aa`, 5);
      disc(paint, x, y, radius * 0.14 * (1 - age), `${colour}cc`);
    });
  }

  /**
   * Add pieces that fly out from a point.
   * @param {number} tick @param {Point} at @param {number} radius @param {string} colour
   */
  burst(tick, { x, y }, radius, colour) {
    this.#add(tick, 12, (paint, age) => {
      for (let bit = 0; bit < 7; bit++) {
        const angle = (bit / 7) * TURN + x;
        const out = radius * (0.5 + 2 * age);
        disc(paint, x + Math.cos(angle) * out, y + Math.sin(angle) * out, radius / 3, colour);
      }
    });
  }

  /**
   * Add a text that floats up from a point.
   * @param {number} tick @param {Point} at @param {string} text @param {string} colour
   */
  words(tick, { x, y }, text, colour, size = 26) {
    this.#add(tick, 26, (paint, age) =>
      caption(paint, text, { x, y: y - 20 - 50 * age }, colour, size),
    );
  }

  /**
   * Draw the effects that are showing at a tick, and forget the others.
   * @param {Paint} paint @param {number} tick
   */
  draw(paint, tick) {
    this.#live = this.#live.filter(({ born, ticks }) => born <= tick && tick < born + ticks);
    for (const { born, ticks, draw } of this.#live) {
      const age = (tick - born) / ticks;
      paint.globalAlpha = 1 - age * age;
      draw(paint, age);
    }
    paint.globalAlpha = 1;
  }

  /** @param {number} born @param {number} ticks @param {(paint: Paint, age: number) => void} draw */
  #add(born, ticks, draw) {
    if (this.#live.length < MAX_EFFECTS) this.#live.push({ born, ticks, draw });
  }
}
