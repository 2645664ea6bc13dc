// Creeps, turrets and plinths, each drawn once to a small canvas, since there may be thousands.

import { shapes } from "tickwright";
import { SHADOW } from "./terrain.js";

/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, line, ring } = shapes;

const PIXELS = 128;
/** A sprite reaches this many radii from its centre. */
const REACH = 1.5;
const OUTLINE = "#1d2433";

/** @param {Paint} paint @param {string} outline An SVG path. @param {string} colour */
function body(paint, outline, colour) {
  const path = new Path2D(outline);
  paint.fillStyle = colour;
  paint.strokeStyle = OUTLINE;
  paint.lineWidth = 0.12;
  paint.fill(path);
  paint.stroke(path);
}

/** @param {number} long @param {number} wide */
const oval = (long, wide, x = 0) =>
  `M${x - long} 0a${long} ${wide} 0 0 0 ${2 * long} 0a${long} ${wide} 0 0 0 ${-2 * long} 0`;

/** @param {Paint} paint */
function feet(paint) {
  for (const x of [-0.5, 0, 0.45]) {
    for (const side of [-1, 1]) line(paint, [x, side * 0.4, x * 1.5, side * 1.12], OUTLINE, 0.15);
  }
}

/** Each faces right, and has a radius of 1. @type {Record<string, (paint: Paint, colour: string) => void>} */
const LOOKS = {
  bug(paint, colour) {
    feet(paint);
    body(paint, oval(1, 0.82), colour);
    for (const y of [-0.3, 0.3]) disc(paint, -0.4, y, 0.17, "#00000044");
  },
  dart: (paint, colour) => body(paint, "M1.35 0Q.4-.9-1.1-.95L-.55 0-1.1.95Q.4.9 1.35 0Z", colour),
  shell(paint, colour) {
    feet(paint);
    body(paint, "M1.05 0 .55.88H-.55L-1.05 0-.55-.88H.55Z", colour);
    body(paint, "M.15 0-.05.5H-.5L-.72 0-.5-.5H-.05Z", "#ffffff55");
  },
  ghost: (paint, colour) =>
    body(paint, "M.1-.9A.9.9 0 0 1 .1.9L-1.3.75-.8.35-1.4 0-.8-.35-1.3-.75Z", colour),
  blob(paint, colour) {
    body(paint, oval(1, 1), colour);
    line(paint, [-0.65, 0, -0.05, 0], "#ffffff", 0.2);
    line(paint, [-0.35, -0.3, -0.35, 0.3], "#ffffff", 0.2);
  },
  giant(paint, colour) {
    feet(paint);
    body(paint, "M.5-.7 1.4-.6.8-.2ZM.5.7 1.4.6.8.2Z", "#f4ead2");
    body(paint, oval(1, 0.95), colour);
    body(paint, "M.15 0-.3-.3-.3.3ZM-.35 0-.8-.3-.8.3Z", "#ffd166");
  },
};

/** The URL of an icon in this folder. @param {string} icon */
export const iconUrl = (icon) => new URL(icon, import.meta.url).href;

/** A cache of sprites, each drawn when it is first asked for. */
export class Sprites {
  /** @type {Map<string, HTMLCanvasElement>} */
  #made = new Map();

  /** The sprite of a kind of creep, slowed or not. @param {any} kind @param {boolean} slowed */
  creep(kind, slowed) {
    return this.#sprite(`creep ${kind.id} ${slowed}`, (paint) => {
      LOOKS[kind.look ?? "bug"](paint, kind.colour ?? "#e5484d");
      for (const y of [-0.3, 0.3]) {
        disc(paint, 0.48, y, 0.23, "#ffffff");
        disc(paint, 0.56, y, 0.11, OUTLINE);
      }
      if (!slowed) return;
      paint.globalCompositeOperation = "source-atop";
      disc(paint, 0, 0, REACH, "#2fb4ff90");
    });
  }

  /** A tower's icon is also its turret. @param {any} kind */
  turret(kind) {
    return this.#sprite(`turret ${kind.id}`, (paint) => {
      if (!kind.icon) return body(paint, "M1.2 0-.6-.6V.6Z", "#e6edf7");
      const image = new Image();
      image.onload = () => paint.drawImage(image, -1.2, -1.2, 2.4, 2.4);
      image.src = iconUrl(kind.icon);
    });
  }

  /** The sprite of the base that a tower stands on. @param {string} colour Its owner's. */
  plinth(colour) {
    return this.#sprite(`plinth ${colour}`, (paint) => {
      disc(paint, 0.1, 0.16, 1.04, SHADOW);
      disc(paint, 0, 0, 1, OUTLINE);
      disc(paint, 0, 0, 0.8, "#a9b3c6");
      ring(paint, 0, 0, 0.86, colour, 0.16);
    });
  }

  /** @param {string} key @param {(paint: Paint) => void} draw */
  #sprite(key, draw) {
    let canvas = this.#made.get(key);
    if (canvas) return canvas;
    canvas = Object.assign(document.createElement("canvas"), { width: PIXELS, height: PIXELS });
    const paint = /** @type {Paint} */ (canvas.getContext("2d"));
    const scale = PIXELS / REACH / 2;
    paint.setTransform(scale, 0, 0, scale, PIXELS / 2, PIXELS / 2);
    paint.lineJoin = "round";
    draw(paint);
    this.#made.set(key, canvas);
    return canvas;
  }
}

/**
 * Draw a sprite at a place, rotated by a number of turns.
 * @param {Paint} paint @param {HTMLCanvasElement} sprite @param {{x: number, y: number}} at @param {number} radius
 */
export function stamp(paint, sprite, { x, y }, radius, turns = 0) {
  const half = radius * REACH;
  paint.save();
  paint.translate(x, y);
  paint.rotate(turns * TURN);
  paint.drawImage(sprite, -half, -half, 2 * half, 2 * half);
  paint.restore();
}
