// Mouse, touch and keys, as orders for the seat that is being commanded.

import { shapes } from "tickwright";
import { at, distance } from "./codex.js";
import { skillNumbers } from "./numbers.js";
import { Command, HERO, MAX_COORDINATE } from "./protocol.js";

/** @import { Host, InputChanges, Row, View } from "tickwright" */
/** @import { Camera } from "./camera.js" */
/** @import { Codex, Point } from "./codex.js" */
/** @import { Effects } from "./effects.js" */
/** An order that is waiting for a place. @typedef {{command: number, slot: number, skill?: any}} Aim */
/** @typedef {"shop" | "scores" | "hero"} PanelName */

export const SKILL_KEYS = ["Q", "W", "E", "R", "T", "B"];
const PICK_SLACK = 22;
const MAX_QUEUED = 8;
const DRAG_EVERY_MS = 160;
const PAN_STEP = 120;
/** @type {Record<string, number[]>} */
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Queues orders from the devices, and keeps what is being aimed and which panel is open. */
export class Controls {
  /** The view last drawn. @type {View} */
  view;
  /** @type {Aim | null} */
  aim = null;
  /** The charged skill whose key or button is down. @type {Aim | null} */
  charging = null;
  /** The `unit` of the hero that a spectator follows. */
  watched = 0;
  /** @type {PanelName | null} */
  panel = null;
  helping = true;
  #host;
  #codex;
  #camera;
  #effects;
  #refuse;
  #player = 0;
  /** @type {Point | null} */
  #mouse = null;
  #draggedAt = 0;
  /** @type {Map<number, InputChanges[]>} */
  #queues;

  /** @param {Host} host @param {Codex} codex @param {Camera} camera @param {Effects} effects @param {(why: string) => void} refuse */
  constructor(host, codex, camera, effects, refuse) {
    this.#refuse = refuse;
    this.#host = host;
    this.#codex = codex;
    this.#camera = camera;
    this.#effects = effects;
    this.view = host.match.view;
    this.#queues = new Map(host.localSeats.map((seat) => [seat, []]));
    const { canvas } = host;
    const options = { signal: host.playing };
    canvas.style.touchAction = "none";
    host.hud.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    canvas.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    canvas.addEventListener("pointerdown", (event) => this.#press(event), options);
    canvas.addEventListener("pointermove", (event) => this.#drag(event), options);
    canvas.addEventListener("pointerup", ({ button }) => button || this.#release(), options);
    canvas.addEventListener("wheel", (event) => camera.zoom(1.001 ** event.deltaY), {
      ...options,
      passive: true,
    });
    addEventListener("keydown", (event) => this.#keyDown(event), options);
    addEventListener("keyup", (event) => this.#keyUp(event), options);
    addEventListener("blur", () => this.#release(), options);
  }

  /** The seat being commanded; undefined for a spectator. @returns {number | undefined} */
  get seat() {
    return this.#host.localSeats[this.#player];
  }

  /** The scoreboard's row for the hero being commanded or watched. */
  get hero() {
    const { hero: heroes } = this.view.tables;
    const chosen = (/** @type {Row} */ each) =>
      this.seat === undefined ? each.unit === this.watched : each.seat === this.seat;
    return heroes.find(chosen) ?? heroes.find((each) => each.seat >= 0) ?? heroes[0];
  }

  /** The row of the hero's unit, if it is in view. */
  get unit() {
    const id = this.hero?.unit;
    return this.view.tables.unit.find((unit) => unit.id === id);
  }

  /** Where the mouse is in the world, if it has a place. */
  get pointer() {
    return this.#mouse && this.#host.toWorld(this.#mouse);
  }

  /** The unit at a place. Heroes are easier to hit. @param {Point | null} place */
  unitAt(place, friendly = false) {
    if (!place) return undefined;
    const gap = (/** @type {Row} */ unit) =>
      distance(at(unit), place) - shapes.units(unit.radius) - (unit.role === HERO ? 8 : 0);
    const { team } = this.hero;
    return this.view.tables.unit
      .filter((unit) => unit.hp && (unit.team === team) === friendly && gap(unit) < PICK_SLACK)
      .sort((a, b) => gap(a) - gap(b))[0];
  }

  /** A skill as the hero has it now. @param {any} skill */
  numbersOf(skill) {
    return skillNumbers(this.#codex.content, this.view, this.hero.unit, skill);
  }

  /** A seat's next order, as this tick's input. @param {number} seat */
  take(seat) {
    return this.#queues.get(seat)?.shift() ?? {};
  }

  /** Queue an order for the seat being commanded. @param {number} command @param {InputChanges} [fields] @param {Point} [place] */
  give(command, fields, place = { x: 0, y: 0 }) {
    const queue = this.#queues.get(this.seat ?? -1);
    const [x, y] = [place.x, place.y].map((each) =>
      Math.min(Math.max(Math.round(each), 0), MAX_COORDINATE),
    );
    if (!queue) return;
    // Nothing would show that it had been given, so it would be given again.
    const isHeldByPause = this.#host.match.paused && command !== Command.RELEASE;
    if (isHeldByPause) this.#refuse("The match is paused");
    else if (queue.length < MAX_QUEUED) queue.push({ command, x, y, ...fields });
  }

  /** Attack what is there, or else go there. @param {Point} place */
  point(place, forSummons = false, command = Command.MOVE) {
    const target = this.unitAt(place);
    const summons = this.view.tables.unit.filter((each) => each.summoner === this.hero.unit);
    for (const unit of forSummons ? summons.map(({ id }) => id) : [0])
      this.give(target ? Command.ATTACK : command, { target: target?.id, unit }, place);
    const isPlainMove = !target && command === Command.MOVE;
    this.#effects.show(
      isPlainMove ? "move" : "attack",
      this.view.tick,
      target ? at(target) : place,
    );
  }

  /** Cast a skill or use an item: at the pointer if `quick`, and otherwise at the next click. Choosing it again cancels. @param {number} command @param {number} slot */
  invoke(command, slot, quick = false) {
    const codex = this.#codex;
    const { kind, unit } = this.hero;
    const skill =
      command === Command.CAST
        ? codex.bar(kind)[slot]
        : codex.skill(codex.itemIn(this.view, unit, slot)?.skill);
    const aim = { command, slot, skill };
    const place = this.pointer;
    const again = this.aim?.command === command && this.aim.slot === slot;
    this.aim = null;
    if (!skill?.phases || skill.aim === "self") this.give(command, { slot });
    else if (quick && place) this.#fire(aim, place);
    else if (!again && this.seat !== undefined) this.aim = aim;
  }

  /** Open a panel, or close it if it is open. @param {PanelName} panel */
  toggle(panel) {
    this.panel = this.panel === panel ? null : panel;
  }

  /** The other seat in this window, or for a spectator the next hero. */
  next() {
    const { localSeats } = this.#host;
    const heroes = this.view.tables.hero;
    this.#release();
    if (localSeats.length) this.#player = (this.#player + 1) % localSeats.length;
    else this.watched = heroes[(heroes.indexOf(this.hero) + 1) % heroes.length].unit;
    this.aim = this.#camera.parked = null;
  }

  /** @param {Aim} aim @param {Point} place */
  #fire(aim, place) {
    const { command, slot, skill } = aim;
    this.aim = null;
    if (!skill) return this.point(place, false, command);
    if (skill.aim === "unit") {
      const target = this.unitAt(place, skill.targets?.teams === "allies");
      return this.give(command, { slot, target: target?.id }, place);
    }
    // Pointing a little too far means "as far as it goes".
    const from = this.unit ? at(this.unit) : place;
    const { range } = this.numbersOf(skill);
    const over = range ? distance(from, place) / (range - PICK_SLACK) : 0;
    if (over > 1 && over < 1.5)
      place = { x: from.x + (place.x - from.x) / over, y: from.y + (place.y - from.y) / over };
    this.give(command, { slot }, place);
    if (command === Command.CAST && skill.charged) this.charging = aim;
  }

  #release() {
    const { charging, pointer } = this;
    if (charging && pointer) this.give(Command.RELEASE, { slot: charging.slot }, pointer);
    this.charging = null;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    this.#mouse = { x: event.offsetX, y: event.offsetY };
    const place = this.#host.toWorld(this.#mouse);
    this.#draggedAt = event.timeStamp;
    if (this.seat === undefined) {
      const hero = [true, false]
        .map((side) => this.unitAt(place, side))
        .find((it) => it?.role === HERO);
      if (hero) [this.watched, this.#camera.parked] = [hero.id, null];
    } else if (this.aim && event.button === 0) {
      this.#fire(this.aim, place);
    } else if (event.button === 2 || event.pointerType !== "mouse") {
      this.aim = null;
      this.point(place, event.shiftKey);
    }
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const before = this.pointer;
    this.#mouse = { x: event.offsetX, y: event.offsetY };
    const place = this.#host.toWorld(this.#mouse);
    if (event.buttons & (this.seat === undefined ? 5 : 4) && before) {
      this.#camera.pan(before.x - place.x, before.y - place.y);
    } else if (event.buttons & 2 && event.timeStamp - this.#draggedAt > DRAG_EVERY_MS) {
      this.#draggedAt = event.timeStamp;
      this.point(place, event.shiftKey);
    }
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    // A replay's slider and speed menu keep their arrow keys.
    const taken = event.code in PANS && event.target !== document.body;
    const typing = event.target instanceof HTMLInputElement && event.target.type === "number";
    if (taken || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = this.#actionFor(event.code, event.shiftKey);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || event.code in PANS) action();
  }

  /** @param {KeyboardEvent} event */
  #keyUp(event) {
    if (this.charging && event.code === `Key${SKILL_KEYS[this.charging.slot]}`) this.#release();
  }

  /** @param {string} code @param {boolean} shift @returns {(() => unknown) | undefined} */
  #actionFor(code, shift) {
    if (code in PANS)
      return () => this.#camera.pan(PANS[code][0] * PAN_STEP, PANS[code][1] * PAN_STEP);
    /** @type {Record<string, () => unknown>} */
    const forAnyone = {
      KeyG: () => this.toggle("scores"),
      KeyI: () => this.toggle("hero"),
      KeyH: () => (this.helping = !this.helping),
      KeyX: () => this.next(),
      KeyC: () => (this.#camera.parked = null),
      Escape: () => (this.aim = this.panel = null),
    };
    if (code in forAnyone || this.seat === undefined) return forAnyone[code];
    const slot = SKILL_KEYS.findIndex((key) => code === `Key${key}`);
    const digit = /^Digit([1-6])$/.exec(code);
    if (slot >= 0 && (shift || code === "KeyT")) return () => this.give(Command.LEARN, { slot });
    if (slot >= 0) return () => this.invoke(Command.CAST, slot, true);
    if (digit) return () => this.invoke(Command.USE, Number(digit[1]) - 1, true);
    return {
      KeyA: () => (this.aim = { command: Command.ATTACK_MOVE, slot: 0 }),
      KeyS: () => this.give(Command.STOP),
      KeyP: () => this.toggle("shop"),
      Space: forAnyone.KeyC,
    }[code];
  }
}
