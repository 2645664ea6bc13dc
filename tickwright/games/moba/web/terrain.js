// The ground and the trees, painted once; and the fog, painted over them on every frame.

import { shapes } from "tickwright";
import { TEAMS, at } from "./codex.js";

/** @import { Row } from "tickwright" */
/** @import { Box, Codex, Point } from "./codex.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, ring, slab, units } = shapes;
const MAX_GROUND_PIXELS = 3072;
const FOG_PIXELS = 320;
const TREE_GAP = 50;
const FOG_EVERY_MS = 40;
const RAYS = 48;
const HAIR = 0.001;

/** @param {number} width @param {number} height */
function surface(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {Paint} */ (canvas.getContext("2d"));
}

/** A seeded random number generator, so that every player sees the same scenery. */
function scatter(seed = 7) {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

/** @param {Paint} paint @param {number[][]} points @param {[string, number][]} coats */
function trail(paint, points, coats) {
  paint.lineCap = paint.lineJoin = "round";
  paint.beginPath();
  for (const [x, y] of points) paint.lineTo(x, y);
  for ([paint.strokeStyle, paint.lineWidth] of coats) paint.stroke();
}

/** @param {number[][]} points @param {number} gap @param {(x: number, y: number) => void} put */
function along(points, gap, put) {
  points.slice(1).forEach(([toX, toY], leg) => {
    const [x, y] = points[leg];
    const steps = Math.hypot(toX - x, toY - y) / gap;
    for (let step = 0; step < steps; step++)
      put(x + ((toX - x) * step) / steps, y + ((toY - y) * step) / steps);
  });
}

/** @param {Paint} paint @param {Codex} codex */
function paintGround(paint, codex) {
  const { width, height } = codex.map;
  const random = scatter();
  const spread = (/** @type {number} */ reach) => (random() - 0.5) * 2 * reach;
  const grass = paint.createLinearGradient(0, height, width, 0);
  grass.addColorStop(0.25, "#3f7346");
  grass.addColorStop(0.75, "#56633c");
  slab(paint, [0, 0, width, height], 0, "#000");
  paint.fillStyle = grass;
  paint.fill();
  for (let count = (width * height) / 9000; count > 0; count--) {
    const [x, y] = [random() * width, random() * height];
    disc(paint, x, y, 20 + random() * 70, random() < 0.5 ? "#0a200a0c" : "#d8ff9a08");
    const [tuftX, tuftY] = [random() * width, random() * height];
    const blades = [-5, 0, 5].flatMap((lean) => [
      [tuftX, tuftY],
      [tuftX + lean, tuftY - 9],
    ]);
    trail(paint, blades, [["#a5d47a45", 2]]);
    if (random() < 0.15) disc(paint, x, y, 3, random() < 0.5 ? "#f5e9a0aa" : "#f3c4e0aa");
  }
  for (const { points } of codex.objects("lane")) {
    trail(paint, points, [
      ["#7d7a4c50", 300],
      ["#8d7d55", 244],
      ["#9a885f", 170],
    ]);
    along(points, 14, (x, y) => {
      disc(paint, x + spread(115), y + spread(115), 10 + random() * 22, "#8d7d5560");
      disc(paint, x + spread(90), y + spread(90), 2 + random() * 4, "#5f523855");
    });
  }
  for (const { points } of codex.objects("river")) {
    trail(paint, points, [
      ["#b3ab7c70", 236],
      ["#3f8fa8c8", 196],
      ["#2f7a9c90", 120],
    ]);
    along(points, 26, (x, y) => {
      const [fromX, fromY] = [x + spread(60), y + spread(60)];
      shapes.line(paint, [fromX, fromY, fromX + 14 + random() * 20, fromY], "#d6f4ff38", 3);
    });
  }
  for (const { x, y, properties } of codex.objects("core")) {
    const fountain = codex.fountains[properties.team];
    const way = [
      [fountain.x, fountain.y],
      [x, y],
    ];
    trail(paint, way, [
      ["#3c434f", 216],
      ["#69717f", 200],
    ]);
    for (const [place, radius] of [
      [{ x, y }, 230],
      [fountain, fountain.width / 2],
    ]) {
      disc(paint, place.x, place.y, radius + 8, "#3c434f");
      disc(paint, place.x, place.y, radius, "#69717f");
      for (let row = radius - 20, odd = 0; row > 50; row -= 40, odd = 1 - odd) {
        paint.setLineDash([(TURN * row) / Math.round(row / 9) - 5, 5]);
        paint.lineCap = "butt";
        ring(paint, place.x, place.y, row, odd ? "#757e8d" : "#7d8696", 35);
      }
      paint.setLineDash([]);
      ring(paint, place.x, place.y, radius - 4, `${TEAMS[properties.team].colour}aa`, 5);
    }
  }
  for (const { left, top, right, bottom } of codex.woods)
    slab(paint, [left - 8, top - 4, right - left + 26, bottom - top + 26], 30, "#10241699");
  for (const wood of codex.woods) paintWood(paint, wood, random);
}

/** @param {Paint} paint @param {Box} wood @param {() => number} random */
function paintWood(paint, { left, top, right, bottom }, random) {
  const [across, down] = [right - left, bottom - top].map((size) => Math.ceil(size / TREE_GAP));
  for (let row = 0.5; row < down; row++) {
    for (let column = 0.5; column < across; column++) {
      const x = left + (column * (right - left)) / across + (random() - 0.5) * 16;
      const y = top + (row * (bottom - top)) / down + (random() - 0.5) * 16;
      const [size, hue] = [29 + random() * 9, 105 + random() * 45];
      disc(paint, x + 3, y + 6, size, "#08160ccc");
      disc(paint, x, y, size, `hsl(${hue} 42% 21%)`);
      disc(paint, x - 4, y - 6, size * 0.72, `hsl(${hue - 6} 42% 28%)`);
      disc(paint, x - 8, y - 11, size * 0.38, `hsl(${hue - 14} 44% 36%)`);
    }
  }
}

/**
 * Traces the edge of what an eye sees. A ray ends where it leaves a wood, so the trees are lit.
 * @param {Paint} paint @param {Point} eye @param {number} sight @param {Box[]} woods
 */
function traceSight(paint, { x, y }, sight, woods) {
  const near = woods.filter(
    ({ left, top, right, bottom }) => Math.max(left - x, x - right, top - y, y - bottom) < sight,
  );
  const angles = Array.from({ length: RAYS }, (_, ray) => TURN * ((ray + 0.5) / RAYS - 0.5));
  for (const { left, top, right, bottom } of near) {
    for (const dx of [left - x, right - x]) {
      for (const angle of [Math.atan2(top - y, dx), Math.atan2(bottom - y, dx)])
        angles.push(angle - HAIR, angle + HAIR);
    }
  }
  paint.beginPath();
  for (const angle of angles.sort((a, b) => a - b)) {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    let reach = sight;
    for (const { left, top, right, bottom } of near) {
      const [west, east] = [(left - x) / cos, (right - x) / cos];
      const [north, south] = [(top - y) / sin, (bottom - y) / sin];
      const enters = Math.max(Math.min(west, east), Math.min(north, south));
      const leaves = Math.min(Math.max(west, east), Math.max(north, south));
      if (enters > 0 && enters <= leaves) reach = Math.min(reach, leaves);
    }
    paint.lineTo(x + reach * cos, y + reach * sin);
  }
}

/** Holds the painted ground and the fog, for the view and the minimap. */
export class Terrain {
  #codex;
  #ground;
  #thumbnail;
  #fog;
  #fogScale;
  #foggedAt = -Infinity;

  /** @param {Codex} codex */
  constructor(codex) {
    const { width, height } = codex.map;
    const scale = Math.min(MAX_GROUND_PIXELS / Math.max(width, height), 1);
    this.#codex = codex;
    this.#ground = surface(width * scale, height * scale);
    this.#ground.scale(scale, scale);
    paintGround(this.#ground, codex);
    this.#fogScale = FOG_PIXELS / Math.max(width, height);
    const small = () => surface(width * this.#fogScale, height * this.#fogScale);
    this.#fog = small();
    this.#thumbnail = small();
    const { canvas } = this.#thumbnail;
    this.#thumbnail.imageSmoothingQuality = "high";
    this.#thumbnail.drawImage(this.#ground.canvas, 0, 0, canvas.width, canvas.height);
  }

  /**
   * Draw the ground of the whole map. With `small`, use the minimap's smaller picture of it.
   * @param {Paint} paint
   */
  drawGround(paint, small = false) {
    const { canvas } = small ? this.#thumbnail : this.#ground;
    paint.drawImage(canvas, 0, 0, this.#codex.map.width, this.#codex.map.height);
  }

  /** Draw the fog of war over the whole map. @param {Paint} paint */
  drawFog(paint) {
    paint.drawImage(this.#fog.canvas, 0, 0, this.#codex.map.width, this.#codex.map.height);
  }

  /** Lift the fog from what these units see. @param {Row[]} eyes */
  reveal(eyes) {
    if (performance.now() - this.#foggedAt < FOG_EVERY_MS) return;
    this.#foggedAt = performance.now();
    const fog = this.#fog;
    fog.reset();
    slab(fog, [0, 0, FOG_PIXELS, FOG_PIXELS], 0, "#060a18a0");
    fog.scale(this.#fogScale, this.#fogScale);
    fog.globalCompositeOperation = "destination-out";
    fog.fillStyle = "#000";
    for (const unit of eyes) {
      traceSight(fog, at(unit), units(unit.sight), this.#codex.woods);
      fog.fill();
    }
  }
}
