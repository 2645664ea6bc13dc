// Decoration: the ball's trail, the ripple of a kick, and confetti. The rules know nothing of it.

import { shapes } from "tickwright";
import { TEAM_COLOURS } from "./pitch.js";

/** @import { Row } from "tickwright" */
/** @import { Paint, Pitch } from "./pitch.js" */

const { line, ring, slab, units, TURN } = shapes;

const TRAIL_MS = 220;
const RIPPLE_TICKS = 12;
const CONFETTI_MS = 1400;
const CONFETTI_PIECES = 70;

/** Remembers and draws the decoration. */
export class Effects {
  #pitch;
  /** Where the ball has been drawn lately. @type {{x: number, y: number, at: number}[]} */
  #trail = [];
  /** @type {{x: number, y: number, angle: number, reach: number, colour: string}[]} */
  #confetti = [];
  #thrownAt = -Infinity;

  /** @param {Pitch} pitch */
  constructor(pitch) {
    this.#pitch = pitch;
  }

  /**
   * Draw the ball's trail. One that is lined up has none, or it would join the net to the spot.
   * @param {Paint} paint @param {Row} ball @param {boolean} isLinedUp
   */
  drawTrail(paint, ball, isLinedUp) {
    const now = performance.now();
    const trail = isLinedUp ? [] : this.#trail.filter(({ at }) => now - at < TRAIL_MS);
    trail.push({ x: units(ball.x), y: units(ball.y), at: now });
    this.#trail = trail;
    trail.slice(1).forEach(({ x, y, at }, before) => {
      const width = 1.6 * this.#pitch.ballRadius * (1 - (now - at) / TRAIL_MS);
      line(paint, [trail[before].x, trail[before].y, x, y], "#ffffff24", width);
    });
  }

  /**
   * Draw a kick's ripple from a predicted column, since an event would come a round trip later.
   * @param {Paint} paint @param {Row} disc @param {number} tick
   */
  drawKick(paint, disc, tick) {
    const age = (tick - disc.kicked_at) / RIPPLE_TICKS;
    if (!disc.kicked_at || age < 0 || age >= 1) return;
    const radius = this.#pitch.discRadius * (1.2 + age);
    ring(paint, units(disc.x), units(disc.y), radius, `rgb(255 255 255 / ${1 - age})`, 3);
  }

  /**
   * Throw confetti from the ball, unless the player prefers reduced motion.
   * @param {Row} ball @param {number} team
   */
  throwConfetti(ball, team) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    this.#thrownAt = performance.now();
    this.#confetti = Array.from({ length: CONFETTI_PIECES }, (_, piece) => ({
      x: units(ball.x),
      y: units(ball.y),
      angle: (ball.x > 0 ? TURN / 2 : 0) + (Math.random() - 0.5) * (TURN / 2),
      reach: 40 + 260 * Math.random(),
      colour: piece % 3 ? TEAM_COLOURS[team] : "#ffffff",
    }));
  }

  /** Draw the confetti that is still in the air. @param {Paint} paint */
  drawConfetti(paint) {
    const left = 1 - (performance.now() - this.#thrownAt) / CONFETTI_MS;
    if (left <= 0) return;
    paint.globalAlpha = Math.min(3 * left, 1);
    for (const { x, y, angle, reach, colour } of this.#confetti) {
      const flown = reach * (1 - left ** 3);
      slab(paint, [x + flown * Math.cos(angle), y + flown * Math.sin(angle), 7, 7], 2, colour);
    }
    paint.globalAlpha = 1;
  }
}
