// The server's `slide` and `displacement`, bit for bit, for predictors. This follows
// tickwright/combat/space/collision.py step by step, in bigint, since products outgrow a double.

/**
 * A row of the game's obstacle table, in fixed point.
 * @typedef {Readonly<Record<string, number>>} Obstacle
 */
/**
 * @typedef {object} Shape
 * @property {bigint} x
 * @property {bigint} y
 * @property {bigint} wide
 * @property {bigint} high
 * @property {bigint} radius
 * @property {bigint} cos
 * @property {bigint} sin
 */
/** @typedef {(a: bigint, b: bigint) => bigint} Binary */

const ONE = 65536n;
const MISS = ONE + 1n;
const SKIN = ONE / 1024n;
const SLACK = 16n;
const INSET = 4n;
const LONG = 1n << 30n;
const DEFLECTIONS = 4;

/** @param {bigint} value */
const abs = (value) => (value < 0n ? -value : value);
/** @type {Binary} */
const min = (a, b) => (a < b ? a : b);
/** @type {Binary} */
const max = (a, b) => (a > b ? a : b);
/** Division by a positive number, rounding down. @type {Binary} */
const over = (a, b) => a / b - (a % b < 0n ? 1n : 0n);
/** @type {Binary} */
const scaledDown = (value, by) => (value >= 0n ? (value * by) >> 16n : -((-value * by) >> 16n));
/** @type {Binary} */
const scaledUp = (value, by) => (value >= 0n ? -((-value * by) >> 16n) : (value * by) >> 16n);

/** @param {bigint} square */
function squareRoot(square) {
  let root = BigInt(Math.ceil(Math.sqrt(Number(square)))) + 1n;
  while (root * root > square) root--;
  return root;
}

/** @param {bigint} x @param {bigint} y @param {Shape} shape */
function local(x, y, shape) {
  [x, y] = [x - shape.x, y - shape.y];
  return [(x * shape.cos + y * shape.sin) >> 16n, (y * shape.cos - x * shape.sin) >> 16n];
}

/** The gap to a shape, and the way out of it. @param {bigint} x @param {bigint} y @param {Shape} shape */
function contact(x, y, shape) {
  const [across, down] = local(x, y, shape);
  const [pastX, pastY] = [abs(across) - shape.wide, abs(down) - shape.high];
  let gap = max(pastX, pastY);
  let [outX, outY] = pastX > pastY ? [ONE, 0n] : [0n, ONE];
  if (pastX > 0n && pastY > 0n) {
    gap = squareRoot(pastX * pastX + pastY * pastY);
    [outX, outY] = [(pastX * ONE) / gap, (pastY * ONE) / gap];
  }
  [outX, outY] = [across < 0n ? -outX : outX, down < 0n ? -outY : outY];
  return [
    gap - shape.radius,
    (outX * shape.cos - outY * shape.sin) >> 16n,
    (outX * shape.sin + outY * shape.cos) >> 16n,
  ];
}

/** @param {bigint[]} ray @param {bigint} wide @param {bigint} high */
function rayCentredBox([x, y, dx, dy], wide, high) {
  let [enter, leave] = [0n, ONE];
  for (const [from, step, half] of [
    [x, dx, wide],
    [y, dy, high],
  ]) {
    if (min(from, from + step) > half || max(from, from + step) < -half) return MISS;
    if (!step) continue;
    const start = step > 0n ? from : -from;
    enter = max(enter, over((-half - start) * ONE, abs(step)));
    leave = min(leave, over((half - start) * ONE, abs(step)));
  }
  return enter <= leave ? enter : MISS;
}

/** @param {bigint[]} ray @param {bigint} centreX @param {bigint} centreY @param {bigint} radius */
function rayCircle([x, y, dx, dy], centreX, centreY, radius) {
  const [toX, toY] = [centreX - x, centreY - y];
  if (abs(toX) > abs(dx) + radius || abs(toY) > abs(dy) + radius) return MISS;
  if (toX * toX + toY * toY <= radius * radius) return 0n;
  if (!dx && !dy) return MISS;
  const stretch = max(LONG / max(abs(dx), abs(dy)), 1n);
  [dx, dy] = [dx * stretch, dy * stretch];
  const reach = squareRoot(dx * dx + dy * dy);
  const [along, aside] = [over(toX * dx + toY * dy, reach), abs(toX * dy - toY * dx) / reach];
  if (along < 0n || aside > radius) return MISS;
  const distance = max(along - squareRoot(radius * radius - aside * aside), 0n);
  return distance <= reach / stretch ? (distance * stretch * ONE) / reach : MISS;
}

/**
 * Twice the time of the first touch, plus one if it is on a corner.
 * @param {bigint[]} move @param {bigint} radius @param {Shape} shape
 */
function impact([x, y, dx, dy], radius, shape) {
  const [[fromX, fromY], [toX, toY]] = [local(x, y, shape), local(x + dx, y + dy, shape)];
  const ray = [fromX, fromY, toX - fromX, toY - fromY];
  const [{ wide, high }, grown] = [shape, radius + shape.radius];
  if (rayCentredBox(ray, wide + grown, high + grown) === MISS) return 2n * MISS;
  let first =
    2n * min(rayCentredBox(ray, wide + grown, high), rayCentredBox(ray, wide, high + grown));
  for (const cornerX of [-wide, wide]) {
    for (const cornerY of [-high, high]) {
      first = min(first, 2n * rayCircle(ray, cornerX, cornerY, grown - INSET) + 1n);
    }
  }
  return first;
}

/**
 * The obstacles on the layers of `mask` that might come within `reach` of a point.
 * @param {number} x @param {number} y @param {number} reach @param {number} mask
 * @param {Iterable<Obstacle>} obstacles
 */
function shapesNear(x, y, reach, mask, obstacles) {
  /** @type {Shape[]} */
  const shapes = [];
  for (const each of obstacles) {
    const size = reach + each.half_width + each.half_height + each.radius + 2 * Number(ONE);
    if (Math.abs(each.x - x) > size || Math.abs(each.y - y) > size) continue;
    if (!(BigInt(each.layer) & BigInt(mask))) continue;
    shapes.push({
      x: BigInt(each.x),
      y: BigInt(each.y),
      wide: BigInt(each.half_width),
      high: BigInt(each.half_height),
      radius: BigInt(each.radius),
      cos: BigInt(each.axis_x),
      sin: BigInt(each.axis_y),
    });
  }
  return shapes;
}

/**
 * Where a circle ends up when it moves by (dx, dy) and slides along what it meets.
 * @param {number} x @param {number} y @param {number} dx @param {number} dy
 * @param {number} radius @param {number} mask
 * @param {Iterable<Obstacle>} obstacles In order of id.
 * @returns {[number, number]}
 */
export function slide(x, y, dx, dy, radius, mask, obstacles) {
  const shapes = shapesNear(x, y, Math.abs(dx) + Math.abs(dy) + radius, mask, obstacles);
  const size = max(BigInt(radius), SKIN);
  let [atX, atY, leftX, leftY] = [x, y, dx, dy].map(BigInt);
  for (let pass = 0; pass < DEFLECTIONS; pass++) {
    let [first, blocker] = [2n * MISS, shapes[0]];
    for (const shape of shapes) {
      const time = impact([atX, atY, leftX, leftY], size - INSET, shape);
      if (time >= first) continue;
      const [, outX, outY] = contact(atX, atY, shape);
      if (leftX * outX + leftY * outY < 0n) [first, blocker] = [time, shape];
    }
    first >>= 1n;
    if (first === MISS) return [Number(atX + leftX), Number(atY + leftY)];
    const [stepX, stepY] = [scaledDown(leftX, first), scaledDown(leftY, first)];
    if (abs(stepX) + abs(stepY) > SLACK) {
      [atX, atY, leftX, leftY] = [atX + stepX, atY + stepY, leftX - stepX, leftY - stepY];
    }
    const [gap, outX, outY] = contact(atX, atY, blocker);
    const lift = min(size + SKIN - gap, 2n * SKIN);
    const [restX, restY] = [atX + scaledUp(outX, lift), atY + scaledUp(outY, lift)];
    if (lift > 0n && shapes.every((shape) => contact(restX, restY, shape)[0] >= size)) {
      [atX, atY] = [restX, restY];
    }
    const depth = max(-over(leftX * outX + leftY * outY, (outX * outX + outY * outY) >> 16n), 0n);
    [leftX, leftY] = [leftX + scaledUp(outX, depth), leftY + scaledUp(outY, depth)];
    if (leftX * BigInt(dx) + leftY * BigInt(dy) <= 0n) break;
  }
  return [Number(atX), Number(atY)];
}

/**
 * How far a velocity in units a second carries on one tick.
 * @param {number} velocity @param {number} tick @param {number} tickHz
 */
export function displacement(velocity, tick, tickHz) {
  const [speed, part, rate] = [velocity, tick % tickHz, tickHz].map(BigInt);
  return Number(over(speed * (part + 1n), rate) - over(speed * part, rate));
}
