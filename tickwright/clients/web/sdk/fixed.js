// The server's fixed-point arithmetic, with the same rounding, for predictors. An angle is a
// fixed-point number of turns. Products go through bigint, since they outgrow a double.

/** The fixed-point value of 1. */
export const ONE = 65536;
const QUARTER = ONE / 4;
const STEPS = 256;
const SINES = Array.from({ length: STEPS + 2 }, (_, step) =>
  Math.round(Math.sin((step * Math.PI) / (2 * STEPS)) * ONE),
);

/** @param {number} value @param {number} by */
const modulo = (value, by) => ((value % by) + by) % by;

/** The product, rounded towards negative infinity. @param {number} a @param {number} b */
export const mul = (a, b) => Number((BigInt(a) * BigInt(b)) >> 16n);

/** The quotient, rounded towards negative infinity. Throws a RangeError if `b` is 0. @param {number} a @param {number} b */
export function div(a, b) {
  const top = BigInt(a) << 16n;
  const bottom = BigInt(b);
  return Number(top / bottom) - (top % bottom !== 0n && a < 0 !== b < 0 ? 1 : 0);
}

/** The length of a vector, rounded down. @param {number} x @param {number} y */
export function length(x, y) {
  const square = BigInt(x) ** 2n + BigInt(y) ** 2n;
  let root = BigInt(Math.ceil(Math.hypot(x, y))) + 1n;
  while (root * root > square) root--;
  return Number(root);
}

/** The vector of length `size` along (x, y). @param {number} x @param {number} y @param {number} size */
export function resize(x, y, size) {
  const current = BigInt(length(x, y));
  return [x, y].map((part) => (current ? Number((BigInt(part) * BigInt(size)) / current) : 0));
}

/** The length of a vector, rounded down. @param {number} x @param {number} y @param {number} z */
export function length3(x, y, z) {
  const square = BigInt(x) ** 2n + BigInt(y) ** 2n + BigInt(z) ** 2n;
  let root = BigInt(Math.ceil(Math.hypot(x, y, z))) + 1n;
  while (root * root > square) root--;
  return Number(root);
}

/** The vector of length `size` along (x, y, z). @param {number} x @param {number} y @param {number} z @param {number} size */
export function resize3(x, y, z, size) {
  const current = BigInt(length3(x, y, z));
  return [x, y, z].map((part) => (current ? Number((BigInt(part) * BigInt(size)) / current) : 0));
}

/** @typedef {[ax: number, ay: number, az: number, bx: number, by: number, bz: number]} TwoVectors */

/** The dot product, rounded towards negative infinity. @param {TwoVectors} parts */
export function dot3(...parts) {
  const [ax, ay, az, bx, by, bz] = parts.map(BigInt);
  return Number((ax * bx + ay * by + az * bz) >> 16n);
}

/** The cross product, rounded towards negative infinity. @param {TwoVectors} parts */
export function cross3(...parts) {
  const [ax, ay, az, bx, by, bz] = parts.map(BigInt);
  return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx].map((it) => Number(it >> 16n));
}

/** The sine of an angle in which `ONE` is a whole turn. @param {number} angle */
export function sin(angle) {
  const withinHalf = modulo(angle, 2 * QUARTER);
  const folded = Math.min(withinHalf, 2 * QUARTER - withinHalf);
  const whole = QUARTER / STEPS;
  const step = Math.floor(folded / whole);
  const part = folded % whole;
  const value =
    SINES[step] + Math.floor(((SINES[step + 1] - SINES[step]) * part + whole / 2) / whole);
  return modulo(angle, ONE) < 2 * QUARTER ? value : 0 - value;
}

/** The cosine of an angle in which `ONE` is a whole turn. @param {number} angle */
export const cos = (angle) => sin(angle + QUARTER);
