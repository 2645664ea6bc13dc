// Follows a hero until it is moved by hand.

/** @import { Point } from "./codex.js" */

const USUAL_AREA = 1560 * 860;
const [CLOSEST, FARTHEST] = [0.6, 3.2];
const CATCH_UP_MS = 90;
// The bar covers the bottom of the screen, so the hero stands a little above the middle.
const LIFT = 0.06;

/** Decides which part of the map is on the screen. */
export class Camera {
  bounds = { left: 0, top: 0, right: 1, bottom: 1 };
  /** Where it was put, if it is not following. @type {Point | null} */
  parked = null;
  #map;
  #zoom = 1;
  /** @type {Point | null} */
  #centre = null;
  #movedAt = 0;

  /** @param {{width: number, height: number}} map */
  constructor(map) {
    this.#map = map;
  }

  /** Multiply the zoom by a factor, within its limits. @param {number} factor */
  zoom(factor) {
    this.#zoom = Math.min(Math.max(this.#zoom * factor, CLOSEST), FARTHEST);
  }

  /**
   * Stop following the hero, and move the camera within the map.
   * @param {number} dx @param {number} dy
   */
  pan(dx, dy) {
    const { x, y } = this.parked ?? this.#centre ?? { x: 0, y: 0 };
    const { width, height } = this.#map;
    this.parked = {
      x: Math.min(Math.max(x + dx, 0), width),
      y: Math.min(Math.max(y + dy, 0), height),
    };
  }

  /** Glide towards the goal, and return what to show. @param {Point | undefined} followed @param {{width: number, height: number}} screen */
  frame(followed, screen) {
    const now = performance.now();
    const map = this.#map;
    const goal = this.parked ?? followed ?? this.#centre ?? { x: map.width / 2, y: map.height / 2 };
    const from = this.#centre ?? goal;
    const share = 1 - Math.exp((this.#movedAt - now) / CATCH_UP_MS);
    const { x, y } = (this.#centre = {
      x: from.x + (goal.x - from.x) * share,
      y: from.y + (goal.y - from.y) * share,
    });
    this.#movedAt = now;
    const scale = Math.min(Math.sqrt(USUAL_AREA / (screen.width * screen.height)), 2) * this.#zoom;
    /** @param {number} centre @param {number} seen @param {number} size @param {number} spare */
    const span = (centre, seen, size, spare) => {
      const last = size - seen + spare;
      const low = last < 0 ? last / 2 : Math.min(Math.max(centre - seen / 2, 0), last);
      return [low, low + seen];
    };
    const [wide, high] = [screen.width * scale, screen.height * scale];
    const [left, right] = span(x, wide, map.width, 0);
    const [top, bottom] = span(y + LIFT * high, high, map.height, 3 * LIFT * high);
    return (this.bounds = { left, top, right, bottom });
  }
}
