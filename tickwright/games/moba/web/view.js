// The MOBA in the browser: what is drawn in which order, and what each event looks like.

import { shapes } from "tickwright";
import { Camera } from "./camera.js";
import { Codex, TEAMS, at, distance } from "./codex.js";
import { Controls } from "./controls.js";
import { Deaths } from "./deaths.js";
import { Effects } from "./effects.js";
import { AREAS, SHOTS, paintBars, paintStructure, paintUnit } from "./figures.js";
import { Hud } from "./hud.js";
import { Minimap } from "./minimap.js";
import { HERO, REASONS, STRUCTURE } from "./protocol.js";
import { Terrain } from "./terrain.js";

/** @import { GameView, Host, Row, Scene, View } from "tickwright" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, line, ring, units } = shapes;
const HUD_EVERY_MS = 66;
const OFF_SCREEN = 260;
const OWN_HEALTH = "#6fe38a";
const SMALLEST_NUMBER = 12;
const LONGEST_LABEL = 14;

/** A name to write over a hero. @param {string} name */
function shortened(name) {
  const letters = [...name];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
}

/** Rings for the selected hero, its aim, its target, and towers that threaten it. @param {Paint} paint @param {View} view @param {Controls} controls */
function paintGuides(paint, view, controls) {
  const { unit: me, pointer } = controls;
  if (!me?.hp) return;
  const here = at(me);
  const aim = controls.aim ?? controls.charging;
  ring(paint, here.x, here.y, units(me.radius) + 9, "#ffffffb0", 2);
  if (controls.seat === undefined) return;
  const hovered = controls.unitAt(pointer);
  for (const other of view.tables.unit.filter(({ team }) => team !== me.team)) {
    const there = at(other);
    const reach = units(other.attack_range + other.radius + me.radius);
    if (other === hovered || other.id === me.target)
      ring(paint, there.x, there.y, units(other.radius) + 9, "#ff5a4d", other === hovered ? 4 : 2);
    if (other.role === STRUCTURE && distance(here, there) < reach + 200)
      ring(
        paint,
        there.x,
        there.y,
        reach,
        distance(here, there) < reach ? "#ff5a4dc0" : "#ffd16660",
        3,
      );
  }
  if (!aim) return;
  const reach = aim.skill
    ? controls.numbersOf(aim.skill).reach
    : units(me.attack_range + me.radius);
  ring(paint, here.x, here.y, reach, "#bfe8ff90", 2);
  if (!aim.skill || !pointer) return;
  const share = Math.min(reach / distance(here, pointer), 1);
  const tip = [here.x + (pointer.x - here.x) * share, here.y + (pointer.y - here.y) * share];
  line(paint, [here.x, here.y, ...tip], "#bfe8ff40", 26);
}

/** @param {Host} host @returns {Scene} */
function create(host) {
  const { match, localSeats, announce } = host;
  const codex = new Codex(match);
  const effects = new Effects();
  const terrain = new Terrain(codex);
  const camera = new Camera(codex.map);
  const controls = new Controls(host, codex, camera, effects, (why) => hud.refuse(why));
  const deaths = new Deaths(codex.scenario, host.saved);
  const minimap = new Minimap(codex, camera, terrain, controls);
  const nameOf = (/** @type {Row} */ hero) =>
    hero.seat >= 0 ? host.nameOf(hero.seat) : codex.units.get(hero.kind).title.split(" ")[0];
  /** @type {Hud} */
  const hud = new Hud(host, codex, controls, minimap.element, nameOf, deaths);
  /** The units of the last frame. @type {Map<number, Row>} */
  let before = new Map();
  /** When each area was first seen. @type {Map<number, number>} */
  let laidAt = new Map();
  let [hudAt, drawnTick] = [0, 0];

  /** Show damage numbers and deaths, worked out from changes in health. @param {View} view */
  function noteChanges(view) {
    const now = new Map(view.tables.unit.map((unit) => [unit.id, unit]));
    const smooth = view.tick > drawnTick && view.tick - drawnTick < 15;
    for (const old of smooth ? before.values() : []) {
      const unit = now.get(old.id);
      const lost = unit?.max_hp === old.max_hp ? Math.round(units(old.hp - unit.hp)) : 0;
      const place = { x: at(old).x + ((old.hp % 5) - 2) * 9, y: at(old).y - 14 };
      if (!unit && old.hp < old.max_hp / 4) effects.show("fall", view.tick, at(old));
      if (lost >= SMALLEST_NUMBER && (old.role === HERO || old.id === controls.unit?.target)) {
        const colour = old.id === controls.hero.unit ? "#ff8f85" : "#fff";
        effects.float(`${lost}`, view.tick, place, colour, Math.min(15 + lost / 16, 30));
      }
    }
    before = now;
    drawnTick = view.tick;
    laidAt = new Map(view.tables.area.map(({ id }) => [id, laidAt.get(id) ?? view.tick]));
  }

  /** @param {Row} event @param {View} view */
  function onSlain({ victim, killer }, view) {
    const [fallen, victor] = [victim, killer].map((id) =>
      view.tables.hero.find(({ unit }) => unit === id),
    );
    const site = view.tables.site.find(({ unit }) => unit === victim);
    const titleOf = (/** @type {Row} */ hero) =>
      hero.seat >= 0 ? hero.seat : `${TEAMS[hero.team].name}'s ${nameOf(hero)}`;
    if (site) {
      announce(`${TEAMS[site.team].name} lost ${site.tier ? "a tower" : "its core"}`);
      effects.show("ruin", view.tick, at(site));
    } else if (fallen) {
      deaths.note(victim, view);
      announce(
        ...(victor ? [titleOf(victor), " slew ", titleOf(fallen)] : [titleOf(fallen), " fell"]),
      );
    }
  }

  return {
    input: (_, seat) => controls.take(seat),

    get seat() {
      return controls.seat;
    },

    verdict({ seats }) {
      const sides = match.view.tables.side;
      const [dawn, dusk] = sides;
      const lead = dawn.won - dusk.won || dawn.razed - dusk.razed || dawn.kills - dusk.kills;
      const ahead = lead > 0 ? 0 : 1;
      const forfeiter = seats.find(({ standing, won }) => standing === "STANDING_WON" && !won);
      if (!lead && !forfeiter) return "Time is up: a draw";
      const winner = forfeiter?.team ?? ahead;
      const how = forfeiter ? " by forfeit" : sides[winner].won ? "" : " on time";
      const mood = controls.hero.team === winner ? "Victory: " : "Defeat: ";
      return `${localSeats.length === 1 ? mood : ""}${TEAMS[winner].name} wins${how}`;
    },

    figures(seat) {
      const hero = match.view.tables.hero.find((each) => each.seat === seat);
      return hero && { Kills: hero.kills, Deaths: hero.deaths, Assists: hero.assists };
    },

    camera(view, screen) {
      controls.view = view;
      return camera.frame(controls.unit && at(controls.unit), screen);
    },

    onEvent(name, event, view) {
      if (name === "cue") {
        effects.show(codex.content.cues[event.kind], view.tick, at(event), units(event.value));
      } else if (name === "slain") {
        onSlain(event, view);
      } else if (name === "refused" && event.seat === controls.seat) {
        hud.refuse(Object.values(REASONS)[event.reason] ?? "That was refused");
      } else if (name === "earned" && event.seat === controls.seat && controls.unit) {
        const { x, y } = at(controls.unit);
        effects.float(
          `+${event.gold}`,
          view.tick,
          { x: x + 44, y },
          "#ffd45e",
          event.gold > 20 ? 20 : 14,
        );
      }
    },

    draw(paint, view) {
      const { unit: everyone, site: sites, area: areas, projectile: shots } = view.tables;
      const { left, top, right, bottom } = camera.bounds;
      const onScreen = (/** @type {Row} */ row) => {
        const { x, y } = at(row);
        return Math.max(left - x, x - right, top - y, y - bottom) < OFF_SCREEN;
      };
      /** @param {Row[]} rows @param {(row: Row) => void} drawOne */
      const each = (rows, drawOne) => {
        for (const row of rows.filter(onScreen)) {
          paint.save();
          paint.translate(at(row).x, at(row).y);
          drawOne(row);
          paint.restore();
        }
      };
      noteChanges(view);
      terrain.drawGround(paint);
      // An enemy structure in the fog is drawn from its site, which has no health.
      each(
        sites.filter(({ unit }) => !before.has(unit)),
        ({ kind, team, standing }) =>
          paintStructure(paint, codex.units.get(kind).radius ?? 16, team, view.tick, standing > 0),
      );
      const fogged = localSeats.length > 0 || !everyone.length;
      if (fogged) {
        terrain.reveal(everyone.filter(({ team, sight }) => sight && team === controls.hero.team));
        terrain.drawFog(paint);
      }
      each(areas, ({ id, kind, radius, team }) => {
        const age = view.tick - (laidAt.get(id) ?? 0);
        AREAS[codex.areas.get(kind).name]?.(paint, units(radius), age, id);
        ring(paint, 0, 0, units(radius), `${TEAMS[team].colour}b0`, 3);
      });
      paintGuides(paint, view, controls);
      // Heroes walk through creeps, so they are drawn over them, and graves under everything.
      const layerOf = (/** @type {Row} */ unit) => (unit.hp ? 1 + Number(unit.role === HERO) : 0);
      const standing = everyone.toSorted((a, b) => layerOf(a) - layerOf(b) || a.y - b.y);
      each(standing, (unit) => paintUnit(paint, codex, unit, view.tick));
      each(shots, ({ kind, team, angle }) => {
        paint.rotate(units(angle) * TURN);
        (SHOTS[codex.projectiles.get(kind).name] ?? SHOTS.bolt)(
          paint,
          TEAMS[team].colour,
          view.tick,
        );
      });
      for (const unit of standing.filter((it) => it.hp && onScreen(it))) {
        const hero = view.tables.hero.find((it) => it.unit === unit.id);
        const colour = unit.seat === controls.seat ? OWN_HEALTH : TEAMS[unit.team].colour;
        if (unit.role !== STRUCTURE || sites.some((site) => site.unit === unit.id))
          paintBars(paint, codex, unit, colour, hero ? shortened(nameOf(hero)) : "");
      }
      effects.draw(paint, view.tick);
      if (performance.now() - hudAt < HUD_EVERY_MS) return;
      hudAt = performance.now();
      hud.update(view);
      minimap.draw(view, fogged, controls.hero.unit);
    },
  };
}

/** @type {GameView} */
export default { create };
