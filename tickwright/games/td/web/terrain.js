// The ground: grass, the path with its gate and keep, and whatever blocks building.

import { shapes } from "tickwright";
import { placeOf } from "./rules.js";

/** @import { Row, View } from "tickwright" */
/** @import { Bounds } from "./camera.js" */
/** @import { Catalogue } from "./rules.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, line, ring, slab, units } = shapes;

export const SHADOW = "#10241433";
const PATH_WIDTH = 128;
const AREA_A_TUFT = 11_000;
const MOWN_WIDTH = 160;

/** From 0 to 1, and the same for everyone. @param {number} seed */
const scatter = (seed) => Math.abs(Math.sin(seed * 12.9898) * 43758.5453) % 1;

/** Blocked regions by their name in the map, drawn about the origin. @type {Record<string, (paint: Paint, radius: number) => void>} */
const ROUND_LOOKS = {
  pond(paint, radius) {
    disc(paint, 0, 0, radius, "#c9bd8a");
    disc(paint, 0, 0, radius - 10, "#56b4d3");
    disc(paint, 4, 6, radius * 0.66, "#469fc6");
    for (const [x, y] of [
      [-0.45, -0.25],
      [0.05, 0.4],
      [0.1, -0.5],
    ])
      line(paint, [x * radius, y * radius, (x + 0.28) * radius, y * radius], "#ffffff66", 4);
    disc(paint, radius * 0.5, radius * 0.08, 15, "#58a45c");
    disc(paint, radius * 0.5, radius * 0.08, 5, "#ffd7e6");
  },
  grove(paint, radius) {
    disc(paint, 6, 10, radius, SHADOW);
    for (let tree = 0; tree < 6; tree++) {
      const angle = (tree / 5) * TURN + radius;
      const out = tree < 5 ? radius * 0.55 : 0;
      const x = Math.cos(angle) * out;
      const y = Math.sin(angle) * out;
      const size = radius * 0.47;
      disc(paint, x, y, size, "#245a36");
      disc(paint, x - size * 0.1, y - size * 0.13, size * 0.8, "#317544");
      disc(paint, x - size * 0.28, y - size * 0.32, size * 0.36, "#459257");
    }
  },
  clearing(paint, radius) {
    disc(paint, 0, 0, radius - 30, "#ffffff14");
  },
  rock(paint, radius) {
    disc(paint, 5, 8, radius, SHADOW);
    crag(paint, 0, radius, "#717b8b");
    crag(paint, -radius * 0.14, radius * 0.66, "#99a3b3");
  },
};

/** @param {Paint} paint @param {number} shift @param {number} radius @param {string} colour */
function crag(paint, shift, radius, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  for (let corner = 0; corner < 7; corner++) {
    const angle = (corner / 7) * TURN;
    const out = radius * (0.92 + 0.16 * scatter(corner + 1));
    paint.lineTo(shift + Math.cos(angle) * out, shift + Math.sin(angle) * out);
  }
  paint.fill();
}

/** @param {Paint} paint @param {number} width @param {number} height */
function walls(paint, width, height) {
  const [left, top] = [-width / 2, -height / 2];
  slab(paint, [left + 5, top + 8, width, height], 8, SHADOW);
  slab(paint, [left, top, width, height], 8, "#99a3b3");
  if (Math.min(width, height) < 60) return;
  slab(paint, [left + 18, top + 18, width - 36, height - 36], 4, "#5f6979");
  for (let x = left + 26; x < width / 2 - 30; x += 44) {
    for (const y of [top, height / 2 - 18]) slab(paint, [x, y, 14, 18], 0, "#7d8798");
  }
}

/** @param {Paint} paint @param {number} x @param {number} y */
function keep(paint, x, y) {
  slab(paint, [x - 58, y - 54, 128, 128], 14, SHADOW);
  slab(paint, [x - 60, y - 60, 120, 120], 10, "#b9c2d3");
  slab(paint, [x - 42, y - 42, 84, 84], 6, "#7f8aa0");
  for (const across of [-54, 54]) {
    for (const down of [-54, 54]) {
      disc(paint, x + across, y + down, 22, "#d5dcea");
      disc(paint, x + across, y + down, 14, "#3f7fd6");
    }
  }
  disc(paint, x, y, 26, "#3f7fd6");
  disc(paint, x, y, 9, "#ffd166");
}

/** @param {Paint} paint @param {number} x @param {number} y @param {number} tick */
function gate(paint, x, y, tick) {
  disc(paint, x, y, 62, "#4b4160");
  disc(paint, x, y, 50, "#1b1230");
  for (const offset of [0, 0.5]) {
    const share = (tick / 60 + offset) % 1;
    paint.globalAlpha = 1 - share;
    ring(paint, x, y, 8 + 40 * share, "#b57cff", 5);
  }
  paint.globalAlpha = 1;
}

/** Draws the ground, keeping a picture of the parts that never move. */
export class Terrain {
  #catalogue;
  #tufts = new Path2D();
  #flowers = new Path2D();
  #road = new Path2D();
  #arrows = new Path2D();
  /** What never moves is drawn again only when the camera does. */
  #still = document.createElement("canvas");
  #framing = "";

  /** @param {Catalogue} catalogue @param {Row[]} legs */
  constructor(catalogue, legs) {
    this.#catalogue = catalogue;
    const { width, height } = catalogue.map;
    for (let tuft = 1; tuft < (width * height) / AREA_A_TUFT; tuft++) {
      const [x, y] = [20 + scatter(tuft) * (width - 40), 20 + scatter(tuft + 0.5) * (height - 40)];
      if (tuft % 5) this.#tufts.addPath(new Path2D(`M${x} ${y}l-5-9m10 9v-13m5 13l5-9`));
      else this.#flowers.roundRect(x, y, 8, 8, 4);
    }
    for (const leg of legs) {
      const { x, y } = placeOf(leg);
      const dx = units(leg.dx);
      const dy = units(leg.dy);
      if (leg.first) this.#road.moveTo(x - dx, y - dy);
      this.#road.lineTo(x, y);
      const middle = new DOMMatrix().translate(x - dx / 2, y - dy / 2).rotateFromVector(dx, dy);
      this.#arrows.addPath(new Path2D("M-18-18l18 18-18 18M6-18l18 18-18 18"), middle);
    }
  }

  /**
   * Draw the terrain in the box `seen`. What stands still is drawn again only if the camera moves.
   * @param {Paint} paint @param {View} view @param {Bounds} seen
   */
  draw(paint, view, seen) {
    const { width, height } = paint.canvas;
    const transform = paint.getTransform();
    if (this.#framing !== `${width} ${height} ${transform}`) {
      this.#framing = `${width} ${height} ${transform}`;
      const still = Object.assign(this.#still, { width, height }).getContext("2d");
      still?.setTransform(transform);
      if (still) this.#drawStill(still, view, seen);
    }
    paint.resetTransform();
    paint.drawImage(this.#still, 0, 0);
    paint.setTransform(transform);
    view.tables.leg.forEach((leg, place, legs) => {
      const { x, y } = placeOf(leg);
      const last = legs[place + 1]?.first ?? true;
      if (leg.first) gate(paint, x - units(leg.dx), y - units(leg.dy), view.tick);
      if (last && this.#catalogue.loops) gate(paint, x, y, (-view.tick % 60) + 60);
      else if (last) keep(paint, x, y);
    });
  }

  /** @param {Paint} paint @param {View} view @param {Bounds} seen */
  #drawStill(paint, view, seen) {
    paint.lineCap = "round";
    paint.lineJoin = "round";
    /** @param {Path2D} path @param {string} colour @param {number} width */
    const stroke = (path, colour, width) => {
      paint.strokeStyle = colour;
      paint.lineWidth = width;
      paint.stroke(path);
    };
    const { width, height } = this.#catalogue.map;
    for (const plot of view.tables.plot) {
      const [left, top] = [units(plot.x) - width / 2, units(plot.y) - height / 2];
      if (left > seen.right || left + width < seen.left) continue;
      if (top > seen.bottom || top + height < seen.top) continue;
      paint.save();
      paint.translate(left, top);
      slab(paint, [0, 0, width, height], view.tables.plot.length > 1 ? 0 : 24, "#5c9a52");
      paint.fillStyle = "#61a056";
      for (let x = MOWN_WIDTH / 2; x + MOWN_WIDTH < width; x += 2 * MOWN_WIDTH)
        paint.fillRect(x, 0, MOWN_WIDTH, height);
      stroke(this.#tufts, "#4f8a48", 3);
      paint.fillStyle = "#f4f0c8";
      paint.fill(this.#flowers);
      this.#drawScenery(paint);
      paint.restore();
    }
    stroke(this.#road, "#a3895a", PATH_WIDTH);
    stroke(this.#road, "#dcc590", PATH_WIDTH - 16);
    stroke(this.#arrows, "#c6ac74", 7);
  }

  /** @param {Paint} paint */
  #drawScenery(paint) {
    for (const each of this.#catalogue.map.objects) {
      if (!["blocked", "solid"].includes(each.kind ?? each.layer)) continue;
      paint.save();
      paint.translate(each.x ?? 0, each.y ?? 0);
      paint.rotate(((each.angle ?? 0) / 360) * TURN);
      if (each.shape === "box") walls(paint, each.width, each.height);
      else (ROUND_LOOKS[each.name] ?? ROUND_LOOKS.rock)(paint, each.width / 2);
      paint.restore();
    }
  }
}
