// How the world looks, and how a mouse, a finger or keys steer. The page predicts from rules.py.

import { dom, fixed, shapes } from "tickwright";

/** @import { GameView, Row, View } from "tickwright" */

const { disc, line, ring, slab, units } = shapes;
const GRID = 100;
const SIGHT = 600;
const FULL_TILT_PIXELS = 90;
const SPLASH_TICKS = 15;

/** Hues a golden angle apart, so that neighbouring numbers differ. @param {number} number */
const colour = (number, lightness = 60) => `hsl(${(number * 137.5 + 190) % 360} 80% ${lightness}%)`;

const PANEL = `position: absolute; left: 0.6rem; padding: 0.4rem 0.7rem; border-radius: 10px;
  background: #0a0e18b0; font-size: clamp(0.7rem, 2vmin, 0.9rem); pointer-events: none;`;

/** @type {GameView} */
export default {
  create({ match, nameOf, announce, canvas, hud, playing }) {
    const { size, full_tilt: fullTilt } = match.content;
    const topTen = dom.el("ol", { ariaLabel: "Top ten" });
    const ownMass = dom.el("output", { ariaLabel: "Mass", ariaLive: "off" });
    topTen.style.cssText = `${PANEL} top: 0.6rem; margin: 0; width: 13em; list-style: none;`;
    ownMass.style.cssText = `${PANEL} bottom: 0.6rem; font-weight: 700;`;
    hud.append(topTen, ownMass);

    /** Where the mouse or a finger is, in pixels from the middle of the canvas. */
    let lean = { x: 0, y: 0 };
    /** @param {PointerEvent} event */
    const follow = ({ offsetX, offsetY }) => {
      lean = { x: offsetX - canvas.clientWidth / 2, y: offsetY - canvas.clientHeight / 2 };
    };
    canvas.style.touchAction = "none";
    canvas.addEventListener("pointerdown", follow, { signal: playing });
    canvas.addEventListener("pointermove", follow, { signal: playing });
    if (match.seat < 0) canvas.addEventListener("pointerleave", () => (lean = { x: 0, y: 0 }));

    let centre = { x: size / 2, y: size / 2 };
    let seen = { left: 0, top: 0, right: size, bottom: size };
    let shownTopTen = "";
    /** @type {{x: number, y: number, seat: number, tick: number}[]} */
    let splashes = [];

    /** @param {View} view */
    const ownBlob = (view) => view.tables.blob.find((blob) => blob.seat === match.seat);

    /** A spectator steers the camera instead, and asks the server for what is round it. */
    function roam() {
      const within = (/** @type {number} */ at) => Math.round(Math.min(Math.max(at, 0), size));
      if (Math.hypot(lean.x, lean.y) > FULL_TILT_PIXELS)
        centre = { x: within(centre.x + lean.x / 30), y: within(centre.y + lean.y / 30) };
      const [x, y, reach] = [centre.x, centre.y, SIGHT].map((each) => each * fixed.ONE);
      match.setViewport({ x, y, half_width: reach, half_height: reach });
    }

    /** @param {View} view */
    function showPanels(view) {
      const me = ownBlob(view);
      ownMass.hidden = !me;
      if (me) ownMass.value = `Mass ${me.mass} · best ${me.best}`;
      const rows = view.tables.leader.map(({ seat, mass }) => ({ seat, mass, name: nameOf(seat) }));
      if (JSON.stringify(rows) === shownTopTen) return;
      shownTopTen = JSON.stringify(rows);
      topTen.replaceChildren(
        ...rows.map(({ seat, mass, name }, place) => {
          const who = dom.el("bdi", "", name);
          who.style.cssText = `flex: 1; overflow: hidden; white-space: nowrap; color: ${colour(seat, 72)}`;
          const row = dom.el("li", "", `${place + 1}.`, who, dom.el("span", "", `${mass}`));
          row.style.cssText = `display: flex; gap: 0.4em; font-weight: ${seat === match.seat ? 800 : 400}`;
          return row;
        }),
      );
    }

    /** @param {CanvasRenderingContext2D} paint @param {number} pixel */
    function drawGround(paint, pixel) {
      slab(paint, [-6, -6, size + 12, size + 12], 8, "#4cc9f0");
      slab(paint, [0, 0, size, size], 0, "#111a2f");
      for (let at = 0; at <= size; at += GRID) {
        if (at >= seen.left && at <= seen.right) line(paint, [at, 0, at, size], "#1c2847", pixel);
        if (at >= seen.top && at <= seen.bottom) line(paint, [0, at, size, at], "#1c2847", pixel);
      }
    }

    /** @param {CanvasRenderingContext2D} paint @param {Row} blob @param {number} tick @param {number} pixel */
    function drawBlob(paint, blob, tick, pixel) {
      const [x, y, radius] = [blob.x, blob.y, blob.radius].map(units);
      paint.globalAlpha = blob.shield_until > tick ? 0.55 : 1;
      disc(paint, x, y, radius, colour(blob.seat, 42));
      disc(paint, x, y, radius * 0.88, colour(blob.seat));
      disc(paint, x - radius * 0.35, y - radius * 0.4, radius * 0.18, "#ffffff55");
      paint.globalAlpha = 1;
      if (blob.seat === match.seat) ring(paint, x, y, radius + 4 * pixel, "#ffffff", 2 * pixel);
      paint.font = `700 ${Math.max(radius * 0.35, 13 * pixel)}px system-ui, sans-serif`;
      paint.textAlign = "center";
      paint.fillStyle = "#f4f7ff";
      paint.fillText(nameOf(blob.seat), x, y - radius - 10 * pixel, 240 * pixel);
    }

    return {
      actions: [],

      camera(view, { width, height }) {
        const me = ownBlob(view);
        if (me) centre = { x: units(me.x), y: units(me.y) };
        else if (match.seat < 0) roam();
        // The corners stay within the game's interest radius, so nothing pops into view.
        const scale = (SIGHT + units(me?.radius ?? 0) / 2) / Math.hypot(width, height);
        const { x, y } = centre;
        const across = width * scale;
        const down = height * scale;
        seen = { left: x - across, top: y - down, right: x + across, bottom: y + down };
        return seen;
      },

      input(_view, _seat, pad) {
        if (pad.x || pad.y) {
          lean = { x: 0, y: 0 };
          return { x: pad.x * fullTilt, y: pad.y * fullTilt };
        }
        const scale = fullTilt / Math.max(Math.hypot(lean.x, lean.y), FULL_TILT_PIXELS);
        return { x: Math.round(lean.x * scale), y: Math.round(lean.y * scale) };
      },

      onEvent(name, { seat, by, x, y }, { tick }) {
        if (name !== "eaten") return;
        splashes.push({ x: units(x), y: units(y), seat, tick });
        if (match.seat === seat || match.seat === by) announce(by, " ate ", seat);
      },

      draw(paint, view, pixel) {
        const { tables, tick } = view;
        drawGround(paint, pixel);
        for (const { id, x, y } of tables.pellet)
          disc(paint, units(x), units(y), 5, colour(id, 66));
        for (const blob of tables.blob.toSorted((a, b) => a.mass - b.mass))
          drawBlob(paint, blob, tick, pixel);
        splashes = splashes.filter((each) => Math.abs(tick - each.tick) < SPLASH_TICKS);
        for (const splash of splashes) {
          const age = Math.abs(tick - splash.tick) / SPLASH_TICKS;
          ring(paint, splash.x, splash.y, 20 + 70 * age, colour(splash.seat), 8 * (1 - age));
        }
        showPanels(view);
      },
    };
  },
};
