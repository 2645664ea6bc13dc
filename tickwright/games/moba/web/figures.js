// How units, structures, projectiles and areas look. Positions are in world units.

import { shapes } from "tickwright";
import { TEAMS, at } from "./codex.js";
import { HERO, STRUCTURE } from "./protocol.js";

/** @import { Row } from "tickwright" */
/** @import { Codex } from "./codex.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, line, ring, slab, units } = shapes;
const INK = "#10141d";
const STEEL = "#dfe7f0";

/**
 * Fill a polygon, whose corners are given as x, y, x, y and so on.
 * @param {Paint} paint @param {number[]} corners @param {string} colour
 */
export function polygon(paint, corners, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  for (let place = 0; place < corners.length; place += 2)
    paint.lineTo(corners[place], corners[place + 1]);
  paint.fill();
}

/**
 * Paint a round light that fades towards its edge.
 * @param {Paint} paint @param {number} radius @param {string} colour Six hex digits.
 */
export function glow(paint, radius, colour, x = 0, y = 0) {
  const light = paint.createRadialGradient(x, y, 0, x, y, radius);
  light.addColorStop(0, `${colour}b0`);
  light.addColorStop(1, `${colour}00`);
  paint.fillStyle = light;
  paint.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
}

/** Draws something `count` times, turned evenly about the origin. @param {Paint} paint @param {number} count @param {number} angle @param {(place: number) => void} draw */
export function around(paint, count, angle, draw) {
  paint.save();
  paint.rotate(angle);
  for (let place = 0; place < count; place++, paint.rotate(TURN / count)) draw(place);
  paint.restore();
}

/**
 * Paint a centred text with a dark outline.
 * @param {Paint} paint @param {string} text @param {number} x @param {number} y @param {number} size @param {string} colour
 */
export function label(paint, text, x, y, size, colour) {
  paint.font = `700 ${size}px system-ui, sans-serif`;
  paint.textAlign = "center";
  paint.textBaseline = "middle";
  paint.lineJoin = "round";
  paint.strokeStyle = "#0a0e18cc";
  paint.lineWidth = size / 4;
  paint.fillStyle = colour;
  paint.strokeText(text, x, y);
  paint.fillText(text, x, y);
}

/**
 * Paint a structure at the origin, or its rubble if it is not standing.
 * @param {Paint} paint @param {number} radius @param {number} team @param {number} tick @param {boolean} standing
 */
export function paintStructure(paint, radius, team, tick, standing) {
  const { colour, dark, pale } = TEAMS[team];
  if (!standing) {
    disc(paint, 0, 0, radius, "#3a3d44");
    around(paint, 7, radius, (n) =>
      slab(paint, [radius * (0.15 + (n % 3) * 0.2), -7, 17, 14], 4, n % 2 ? "#6b7079" : "#565a63"),
    );
    return;
  }
  disc(paint, 6, 9, radius + 6, "#0006");
  disc(paint, 0, 0, radius + 4, "#2b303b");
  disc(paint, 0, 0, radius, "#9aa3b2");
  around(paint, 8, 0, () =>
    slab(paint, [radius - 10, -radius / 5, 15, radius / 2.5], 3, "#c3cad6"),
  );
  disc(paint, 0, 0, radius * 0.66, dark);
  ring(paint, 0, 0, radius * 0.66, "#2b303b", 3);
  const wide = radius * 0.42;
  const high = radius * 0.8;
  const y = -radius * 0.4 + 3 * Math.sin(tick / 12);
  glow(paint, radius * 1.5, colour, 0, y);
  polygon(paint, [0, y - high, wide, y, 0, y + high * 0.7, -wide, y], colour);
  polygon(paint, [0, y - high, -wide * 0.1, y, 0, y + high * 0.7, -wide, y], pale);
}

/** Drawn facing along +x. `swing` runs from 0 to 1 and back during an attack. @type {Record<string, (paint: Paint, r: number, team: (typeof TEAMS)[0], swing: number) => void>} */
const CREEPS = {
  footman(paint, r, { colour, dark }, swing) {
    line(paint, [0, r * 0.7, r * (1.5 + swing), r * (0.7 - swing * 0.6)], STEEL, r / 4);
    disc(paint, 0, 0, r, INK);
    disc(paint, 0, 0, r - 2, dark);
    disc(paint, 1, 0, r * 0.58, colour);
    slab(paint, [r * 0.55, -r, r * 0.45, r * 1.1], 3, STEEL);
  },
  slinger(paint, r, { colour, dark, pale }, swing) {
    line(paint, [0, r * 0.7, r * (1.2 - 2 * swing), r * 1.2], "#c9a66b", 3);
    disc(paint, r * (1.2 - 2 * swing), r * 1.2, 4, pale);
    disc(paint, 0, 0, r, INK);
    disc(paint, 0, 0, r - 2, dark);
    polygon(paint, [-r * 1.3, 0, r * 0.2, -r * 0.62, r * 0.75, 0, r * 0.2, r * 0.62], colour);
  },
  ram(paint, r, { colour, dark }, swing) {
    for (const x of [-0.8, 0.2]) slab(paint, [r * x, -r, r * 0.6, 2 * r], 4, INK);
    slab(paint, [r * (swing * 0.6 - 0.4), -5, r * 1.9, 10], 4, "#c9a66b");
    slab(paint, [-r, -r * 0.75, r * 1.9, r * 1.5], 5, dark);
    slab(paint, [-r, -r * 0.75, r * 1.9, r * 0.75], 5, colour);
  },
  hound(paint, r, { colour }, swing) {
    line(paint, [-r, 0, -r * 1.8, r * 0.3], "#8fa085", 4);
    slab(paint, [-r * 1.2, -r * 0.6, r * 2, r * 1.2], r, "#cfdcc6");
    line(paint, [r * 0.3, -r * 0.5, r * 0.3, r * 0.5], colour, 4);
    polygon(
      paint,
      [r * 0.4, -r * 0.8, r * (1.8 + swing / 2), 0, r * 0.4, r * 0.8, r * 0.7, 0],
      "#eef5e8",
    );
  },
};

/** Drawn facing along +x. @type {Record<string, (paint: Paint, swing: number) => void>} */
const WEAPONS = {
  bram(paint, swing) {
    slab(paint, [26 + swing * 12, -20, 11, 40], 6, STEEL);
    slab(paint, [33 + swing * 12, -6, 7, 12], 3, "#f0b84a");
  },
  wren(paint, swing) {
    paint.rotate(TURN / 4 - 1.05);
    ring(paint, 0, 0, 38, "#e0b070", 4, 1 / 3);
    paint.rotate(1.05 - TURN / 4);
    line(paint, [26 - swing * 10, 0, 52 - swing * 10, 0], "#fff", 2.5);
  },
  cinder(paint, swing) {
    glow(paint, 20 + swing * 12, "#ff8a2b", 36, 10);
    disc(paint, 36, 10, 6, "#ffe9a3");
  },
  moss(paint, swing) {
    line(paint, [-4, 28, 38 + swing * 10, 16], "#b98a5e", 5);
    disc(paint, 40 + swing * 10, 15, 7, "#b6f08a");
  },
  sable(paint, swing) {
    for (const side of [-1, 1])
      polygon(
        paint,
        [8, 30 * side, 52 + swing * 12, (18 - swing * 22) * side, 14, 20 * side],
        "#e6dcff",
      );
  },
};

/** What each tag adds to its unit. @type {Record<string, (paint: Paint, r: number, tick: number) => void>} */
const LOOKS = {
  "look.ablaze"(paint, r, tick) {
    disc(paint, 0, 0, 160, "#ff7a2b22");
    around(paint, 20, tick / 25, (n) =>
      polygon(paint, [146, -11, 166 + 7 * Math.sin(tick / 2 + n * 2), 0, 146, 11], "#ff9a3ccc"),
    );
  },
  "look.verdant": (paint, r, tick) =>
    around(paint, 6, tick / 40, () => slab(paint, [r + 16, -3, 13, 7], 4, "#b6f08aaa")),
  "look.blooming": (paint, r, tick) =>
    around(paint, 7, tick / 20, () => disc(paint, r + 22, 0, 17, "#ffc4deaa")),
  "look.barbed": (paint, r) =>
    around(paint, 10, 0, () => polygon(paint, [r, -5, r + 13, 0, r, 5], "#f0b84a")),
  "look.windborne": (paint, r, tick) =>
    around(paint, 2, tick / 5, () => ring(paint, 0, 0, r + 12, "#d8fbf777", 2, 0.2)),
  "look.frenzied": (paint, r, tick) =>
    around(paint, 3, tick / 3, () => ring(paint, 0, 0, r + 12, "#c9a5ff", 3, 0.15)),
  "look.rushing": (paint, r) => glow(paint, r * 3.2, "#f0b84a"),
  "look.drawing": (paint, r, tick) => ring(paint, 0, 0, r + 40 - ((tick * 3) % 36), "#8fe3e0", 3),
  "look.burning": (paint, r, tick) => glow(paint, r * (2 + Math.sin(tick) / 4), "#ff6a1a"),
  "look.healing": (paint, r) => glow(paint, r * 2.2, "#7dffa8"),
  "look.recalling"(paint, r, tick) {
    glow(paint, r * 3, "#7fd4ff");
    around(paint, 4, tick / 6, () => ring(paint, 0, 0, r + 22, "#d6f4ff", 4, 0.16));
  },
  "look.snared": (paint, r) =>
    around(paint, 7, 0, () => line(paint, [r - 4, -6, r + 10, 8], "#c3a06a", 5)),
  slowed: (paint, r) => ring(paint, 0, 0, r + 6, "#9fdcffaa", 5),
};

/**
 * Paint a unit at the origin.
 * @param {Paint} paint @param {Codex} codex @param {Row} unit @param {number} tick
 */
export function paintUnit(paint, codex, unit, tick) {
  const kind = codex.units.get(unit.kind);
  const r = units(unit.radius);
  const team = TEAMS[unit.team];
  if (unit.role === STRUCTURE) return paintStructure(paint, r, unit.team, tick, true);
  if (!unit.hp) {
    slab(paint, [-13, -20, 26, 34], 9, "#8b93a1");
    return line(paint, [-6, -6, 6, -6], team.dark, 4);
  }
  const swing = unit.strikes_at ? Math.max(1 - Math.abs(unit.strikes_at - tick) / 6, 0) : 0;
  disc(paint, 3, 6, r + 2, "#0005");
  if (unit.tags0 || unit.tags1)
    for (const [tag, look] of Object.entries(LOOKS)) if (codex.has(unit, tag)) look(paint, r, tick);
  paint.save();
  paint.rotate(units(unit.facing) * TURN);
  if (unit.role === HERO) WEAPONS[kind.name]?.(paint, swing);
  else (CREEPS[kind.name] ?? CREEPS.footman)(paint, r, team, swing);
  paint.restore();
  if (unit.role === HERO) {
    disc(paint, 0, 0, r + 5, INK);
    paintPortrait(paint, codex.image(kind.icon), r + 1);
    ring(paint, 0, 0, r + 2, team.colour, 4);
  }
  if (unit.shield) {
    disc(paint, 0, 0, r + 13, "#bfe8ff40");
    ring(paint, 0, 0, r + 13, "#e6f6ff", 2);
  }
  if (codex.has(unit, "state.stunned"))
    around(paint, 3, tick / 4, () => label(paint, "★", r + 4, 0, 17, "#ffe27a"));
  if (codex.has(unit, "state.silenced")) label(paint, "…", r, -r, 24, "#d8c6ff");
}

/**
 * Paint an image at the origin, cut to a circle of radius `r`.
 * @param {Paint} paint @param {HTMLCanvasElement | undefined} image @param {number} r
 */
export function paintPortrait(paint, image, r) {
  if (!image) return;
  paint.save();
  paint.beginPath();
  paint.arc(0, 0, r, 0, TURN);
  paint.clip();
  paint.drawImage(image, -r, -r, 2 * r, 2 * r);
  paint.restore();
}

/**
 * Paint the health and other bars above a unit.
 * @param {Paint} paint @param {Codex} codex @param {Row} unit @param {string} colour @param {string} name
 */
export function paintBars(paint, codex, unit, colour, name) {
  const { x, y } = at(unit);
  const r = units(unit.radius);
  const [width, height, lift] = [
    [34, 4, 12],
    [76, 9, 30],
    [r * 2.4, 8, r * 0.4 + 20],
  ][unit.role];
  const left = x - width / 2;
  const top = y - r - lift;
  const whole = Math.max(unit.max_hp, unit.hp + unit.shield);
  const warded = codex.has(unit, "state.invulnerable");
  slab(paint, [left - 1.5, top - 1.5, width + 3, height + (unit.max_mana && name ? 8 : 3)], 3, INK);
  slab(paint, [left, top, (width * (unit.hp + unit.shield)) / whole, height], 1, "#f2f6fb");
  slab(paint, [left, top, (width * unit.hp) / whole, height], 1, warded ? "#8b93a1" : colour);
  if (unit.role !== HERO) return;
  for (let mark = 250; mark < units(unit.hp); mark += 250)
    slab(paint, [left + (width * mark) / units(whole), top, 1, height], 0, "#0007");
  if (unit.max_mana)
    slab(paint, [left, top + height + 1, (width * unit.mana) / unit.max_mana, 4], 1, "#6f8dff");
  disc(paint, left - 10, top + 6, 11, INK);
  label(paint, `${unit.level}`, left - 10, top + 7, 13, "#ffe08a");
  label(paint, name, x, top - 12, 14, TEAMS[unit.team].pale);
}

/** @param {Paint} paint @param {number} length @param {string} colour @param {number} width */
function arrow(paint, length, colour, width) {
  line(paint, [-length * 2, 0, 0, 0], `${colour}40`, width * 2);
  line(paint, [-length, 0, 0, 0], colour, width);
  polygon(paint, [width * 4, 0, -width, -width * 2, -width, width * 2], "#fff");
}

/** @param {Paint} paint @param {number} r @param {string} colour @param {string} heart */
function orb(paint, r, colour, heart) {
  polygon(paint, [0, -r, -r * 5, 0, 0, r], `${colour}90`);
  glow(paint, r * 3, colour);
  disc(paint, 0, 0, r * 0.8, heart);
}

/** Drawn flying along +x. @type {Record<string, (paint: Paint, colour: string, tick: number) => void>} */
export const SHOTS = {
  arrow: (paint) => arrow(paint, 22, "#e9f7f7", 2),
  volley_arrow: (paint) => arrow(paint, 26, "#9fdcff", 2.5),
  drawn_arrow: (paint) => arrow(paint, 70, "#7ff5e6", 5),
  ember: (paint) => orb(paint, 6, "#ff8a2b", "#ffe9a3"),
  firebolt: (paint) => orb(paint, 16, "#ff6a1a", "#fff0b8"),
  seed: (paint) => orb(paint, 6, "#7fd45a", "#e8ffd0"),
  bolt: (paint, colour) => orb(paint, 10, colour, "#fff"),
  pebble: (paint, colour) => disc(paint, 0, 0, 4, colour),
  glaive(paint, _, tick) {
    glow(paint, 48, "#b48cff");
    around(paint, 3, tick * 0.8, () =>
      polygon(paint, [0, -7, 22, -14, 32, 6, 16, -2, 0, 7], "#f1e8ff"),
    );
  },
};

/** `age` is in ticks since it was first seen. @type {Record<string, (paint: Paint, r: number, age: number, id: number) => void>} */
export const AREAS = {
  brambles(paint, r, age) {
    const grown = r * Math.min(age / 5 + 0.2, 1);
    disc(paint, 0, 0, grown, "#1d3a1699");
    around(paint, 13, 0, (n) => {
      const out = grown * (0.3 + (n % 4) * 0.17);
      ring(paint, out, 0, grown * 0.2, n % 2 ? "#c3a06a" : "#7fb85a", 5, 0.65);
      polygon(
        paint,
        [out, -grown * 0.2, out + 5, -grown * 0.2 - 13, out + 10, -grown * 0.18],
        "#e8ffd0",
      );
    });
  },
  arrowfall(paint, r, age, id) {
    disc(paint, 0, 0, r, "#8fe3e026");
    for (let n = 0; n < 22; n++) {
      const out = r * Math.sqrt((n + 0.5) / 22);
      const angle = n * 2.4 + id;
      const high = Math.max(6 - age + (n % 4), 0) * 22;
      const [x, y] = [out * Math.cos(angle) - high / 4, out * Math.sin(angle) - high];
      line(paint, [x - 7, y - 28, x, y], "#e9f7f7", 2.5);
    }
  },
  meteor_shadow(paint, r, age) {
    const fallen = Math.min(age / 30, 1);
    disc(paint, 0, 0, r, "#ff6a1a30");
    disc(paint, 0, 0, r * fallen, "#40100866");
    paint.save();
    paint.translate((fallen - 1) * 500, (fallen - 1) * 800);
    paint.rotate(1);
    orb(paint, 44, "#ff6a1a", "#4a2a22");
    paint.restore();
  },
};
