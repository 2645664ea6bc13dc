// The few shapes that views are drawn with. Everything is in world units.

import { ONE } from "./fixed.js";

/** @typedef {CanvasRenderingContext2D} Paint */

/** A whole turn, in radians. */
export const TURN = 2 * Math.PI;
/** A fixed-point column's value as a plain number. @param {number} value */
export const units = (value) => value / ONE;

/** Fill a circle. @param {Paint} paint @param {number} x @param {number} y @param {number} radius @param {string} colour */
export function disc(paint, x, y, radius, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  paint.arc(x, y, radius, 0, TURN);
  paint.fill();
}

/**
 * Outline a circle, or a `share` of it from 0 to 1, clockwise from the top.
 * @param {Paint} paint @param {number} x @param {number} y @param {number} radius
 * @param {string} colour @param {number} width
 */
export function ring(paint, x, y, radius, colour, width, share = 1) {
  paint.strokeStyle = colour;
  paint.lineWidth = width;
  paint.beginPath();
  paint.arc(x, y, radius, -TURN / 4, (share - 1 / 4) * TURN);
  paint.stroke();
}

/** Draw a line with round ends. @param {Paint} paint @param {number[]} ends @param {string} colour @param {number} width */
export function line(paint, [x, y, toX, toY], colour, width) {
  paint.strokeStyle = colour;
  paint.lineWidth = width;
  paint.lineCap = "round";
  paint.beginPath();
  paint.moveTo(x, y);
  paint.lineTo(toX, toY);
  paint.stroke();
}

/** Fill a box whose corners have the radius `corner`. @param {Paint} paint @param {number[]} box @param {number} corner @param {string} colour */
export function slab(paint, [x, y, width, height], corner, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  paint.roundRect(x, y, width, height, corner);
  paint.fill();
}
