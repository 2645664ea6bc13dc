// Short-lived decoration. It runs on the tick being drawn, so it pauses with a replay.

import { shapes } from "tickwright";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {(paint: CanvasRenderingContext2D, age: number) => void} Painter `age` runs from 0 to 1. */

const { TURN, disc, line, ring } = shapes;
const MAX_EFFECTS = 256;

/** The beams, sparks, blasts and damage numbers that are showing. */
export class Effects {
  /** @type {{began: number, ticks: number, painter: Painter}[]} */
  #live = [];
  #numbers = 0;

  /**
   * Add a rail shot's beam, with sparks where it ends.
   * @param {number} tick @param {Point} from @param {Point} to @param {string} colour
   */
  beam(tick, from, to, colour) {
    this.#add(tick, 14, (paint, age) => {
      line(paint, [from.x, from.y, to.x, to.y], colour, 12 * (1 - age));
      line(paint, [from.x, from.y, to.x, to.y], "#ffffff", 4 * (1 - age));
    });
    this.sparks(tick, to, colour, 8, 36);
  }

  /**
   * Add `count` sparks that fly out from a point.
   * @param {number} tick @param {Point} at @param {string} colour @param {number} count @param {number} reach
   */
  sparks(tick, at, colour, count, reach) {
    const rays = Array.from({ length: count }, () => [
      Math.random() * TURN,
      0.5 + Math.random() / 2,
    ]);
    this.#add(tick, 12, (paint, age) => {
      for (const [angle, share] of rays) {
        const [dx, dy] = [Math.cos(angle) * reach * share, Math.sin(angle) * reach * share];
        const tail = age;
        const head = Math.sqrt(age);
        line(
          paint,
          [at.x + dx * tail, at.y + dy * tail, at.x + dx * head, at.y + dy * head],
          colour,
          3,
        );
      }
    });
  }

  /**
   * Add an explosion: a growing ring, and sparks.
   * @param {number} tick @param {Point} at @param {string} colour
   */
  blast(tick, at, colour) {
    this.#add(tick, 18, (paint, age) =>
      ring(paint, at.x, at.y, 18 + 80 * Math.sqrt(age), colour, 8 * (1 - age)),
    );
    this.sparks(tick, at, colour, 22, 120);
  }

  /**
   * Add a fading afterimage of a hero.
   * @param {number} tick @param {Point} at @param {string} colour
   */
  ghost(tick, at, colour) {
    this.#add(tick, 7, (paint, age) => disc(paint, at.x, at.y, 16 * (1 - age / 2), `${colour}33`));
  }

  /**
   * Add a damage number that floats away from a point.
   * @param {number} tick @param {Point} at @param {number} damage
   */
  number(tick, at, damage) {
    // Fanned out, so that hits in quick succession can each be read.
    const angle = (this.#numbers++ % 3) * 0.6 - 0.8;
    this.#add(tick, 22, (paint, age) => {
      paint.font = "800 20px system-ui, sans-serif";
      paint.textAlign = "left";
      paint.fillStyle = "#ffd166";
      paint.fillText(
        `−${damage}`,
        at.x + (34 + 40 * age) * Math.cos(angle),
        at.y + 8 + (34 + 40 * age) * Math.sin(angle),
      );
    });
  }

  /**
   * Draw the effects that are showing at a tick, and forget the others.
   * @param {CanvasRenderingContext2D} paint @param {number} tick
   */
  draw(paint, tick) {
    this.#live = this.#live.filter(({ began, ticks }) => tick >= began && tick < began + ticks);
    for (const { began, ticks, painter } of this.#live) {
      const age = (tick - began) / ticks;
      paint.globalAlpha = 1 - age * age;
      painter(paint, age);
    }
    paint.globalAlpha = 1;
  }

  /** @param {number} began @param {number} ticks @param {Painter} painter */
  #add(began, ticks, painter) {
    if (this.#live.push({ began, ticks, painter }) > MAX_EFFECTS) this.#live.shift();
  }
}
