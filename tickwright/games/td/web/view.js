// td in the browser: joins the picture, the HUD and the controls.

import { shapes } from "tickwright";
import { Camera } from "./camera.js";
import { Commander, snapped } from "./commander.js";
import { Effects, caption } from "./effects.js";
import { Figures } from "./figures.js";
import { followGestures } from "./gestures.js";
import { Hud } from "./hud.js";
import { Panel } from "./panel.js";
import { ORDER, REASONS, catalogueOf, goldOf, placeOf, placementFault, wordsFor } from "./rules.js";
import { Terrain } from "./terrain.js";

/** @import { GameView, Host, Row, Scene, View } from "tickwright" */
/** @import { Point } from "./rules.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { disc, ring, units } = shapes;

const TAP_SLACK_PIXELS = 20;
const [LEGAL, ILLEGAL] = ["#ffffff", "#ff5468"];

/** @param {Paint} paint @param {Point} at @param {number} range @param {string} colour @param {number} pixel */
function drawRange(paint, { x, y }, range, colour, pixel) {
  disc(paint, x, y, range, `${colour}26`);
  ring(paint, x, y, range, `${colour}cc`, 2 * pixel);
}

/** @param {Host} host @returns {Scene} */
function create(host) {
  const { match, localSeats, colourOf } = host;
  const catalogue = catalogueOf(match);
  const commander = new Commander(host, catalogue, (why) => hud.notify(why));
  const camera = new Camera(match, match.view.tables.plot);
  const terrain = new Terrain(catalogue, match.view.tables.leg);
  const effects = new Effects();
  const figures = new Figures(host, catalogue, effects);
  const panel = new Panel(host, catalogue, commander);
  /** @type {Hud} */
  const hud = new Hud(host, catalogue, commander, panel.element);
  let drawn = { view: match.view, pixel: 1 };
  /**
   * Where the mouse is. It is in pixels, so that it stays true while the camera moves.
   * @type {Point | null}
   */
  let mouse = null;
  /** The creeps as they last were, since a dead one is gone when its cue comes. @type {Row[]} */
  let creepsBefore = [];

  followGestures(host, camera, {
    tap(at, touch) {
      commander.tap(drawn.view, at, touch, TAP_SLACK_PIXELS * drawn.pixel);
      if (commander.selected && hud.cardSide) camera.centreOn(at);
    },
    hover: (pixel) => (mouse = pixel),
    cancel: () => commander.cancel(),
  });

  /** @type {Record<string, () => void>} */
  const keys = {
    escape: () => commander.cancel(),
    n: () => commander.startWave(),
    p: () => hud.togglePause(),
    f: () => hud.nextSpeed(),
  };
  catalogue.roster.forEach((kind, place) => (keys[place + 1] = () => commander.pick(kind)));
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault(); // Or a menu that has the focus would take N for "Nearest".
    if (!event.repeat) action();
  }
  if (localSeats.length) addEventListener("keydown", onKey, { signal: host.playing });

  /** @param {Paint} paint @param {View} view @param {number} pixel */
  function drawPlans(paint, view, pixel) {
    for (const { seat, order } of commander.waiting) {
      if (order.order !== ORDER.build) continue;
      const at = { x: order.x, y: order.y };
      figures.drawGhost(paint, catalogue.towers.get(order.kind), at, colourOf(seat));
    }
    const { building: kind, proposed, seat } = commander;
    const at = proposed ?? (mouse && snapped(host.toWorld(mouse)));
    if (!kind || !at) return;
    const tooDear = kind.cost > goldOf(view, seat) ? REASONS.noGold : "";
    const fault = placementFault(view, at, catalogue.radius) || tooDear;
    drawRange(paint, at, kind.range, fault ? ILLEGAL : LEGAL, pixel);
    figures.drawGhost(paint, kind, at, fault ? ILLEGAL : colourOf(seat));
    const above = { x: at.x, y: at.y - catalogue.radius - 12 * pixel };
    const words = fault || (proposed ? "Tap again to build" : "");
    caption(paint, words, above, fault ? "#ffc2c9" : LEGAL, 14 * pixel);
  }

  /** @param {Row} cue @param {number} tick */
  function showCue(cue, tick) {
    const at = placeOf(cue);
    const kind = catalogue.creeps.get(creepsBefore.find(({ id }) => id === cue.unit)?.kind ?? 0);
    if (match.content.cues[cue.kind] === "leak") {
      effects.splash(tick, at, 130, ILLEGAL);
      effects.words(tick, at, "−1 ♥", "#ff8a98", 44);
    } else if (kind) {
      effects.burst(tick, at, kind.radius ?? 16, kind.colour ?? "#e5484d");
      if (kind.bounty) effects.words(tick, at, `+${kind.bounty}`, "#ffd166");
    }
  }

  return {
    camera: (_, screen) => camera.frame(screen, hud.insets),
    input: (_, seat) => commander.next(seat),
    scores: (view) => view.tables.player.map(({ seat, kills }) => ({ seat, score: kills })),

    figures(seat) {
      const player = match.view.tables.player.find((each) => each.seat === seat);
      return player && { Kills: player.kills };
    },

    verdict() {
      const [{ won, lives, wave }] = match.view.tables.battle;
      if (won) return `Victory, with ${lives} ${lives > 1 ? "lives" : "life"} left`;
      return lives ? "Time is up" : `Overrun in wave ${wave}`;
    },

    onEvent(name, event, view) {
      if (name === "cue") showCue(event, view.tick);
      else if (name === "refused" && localSeats.includes(event.seat))
        hud.notify(wordsFor(event.reason));
      else if (name === "wave_cleared" && event.bonus)
        hud.notify(`Wave ${event.wave} cleared: +${event.bonus} gold`, true);
    },

    draw(paint, view, pixel) {
      drawn = { view, pixel };
      creepsBefore = view.tables.creep;
      const { view: planned, steps } = commander.plan(view);
      const chosen = planned.tables.tower.find(({ id }) => id === commander.selected);
      terrain.draw(paint, view, camera.bounds);
      if (chosen) {
        const at = placeOf(chosen);
        drawRange(paint, at, units(chosen.range), LEGAL, pixel);
        ring(paint, at.x, at.y, catalogue.radius + 4 * pixel, LEGAL, 3 * pixel);
      }
      figures.draw(paint, view);
      effects.draw(paint, view.tick);
      drawPlans(paint, planned, pixel);
      hud.update(view, goldOf(planned, commander.seat), steps);
      const { left, right } = camera.bounds;
      panel.update(planned, chosen, units(chosen?.x ?? 0) > (left + right) / 2);
    },
  };
}

/** @type {GameView} */
export default { create };
