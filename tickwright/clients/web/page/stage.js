// The match screen: the game's canvas, with scores, a feed, network figures and controls round it.

import {
  button,
  closeDialogs,
  colourOf,
  el,
  fill,
  nameTag,
  refresh,
  sentence,
  toast,
} from "./dom.js";
import { Inspector } from "./inspector.js";
import { Pads } from "./pads.js";
import { playbackBar } from "./playback.js";
import { scoreboard } from "./result.js";
import { PRESENCES, scoreChips } from "./scores.js";
import { matchStorage } from "./storage.js";
import { verdict } from "./verdict.js";

/** @import { GameView, Match, Row, View } from "tickwright" */
/** @import { MatchResult, Member } from "../sdk/descriptors.js" */
/** @import { Child } from "./dom.js" */
/** @import { Playback } from "./playback.js" */

const MAX_EVENTS = 2048;
const MAX_FEED_LINES = 5;
const FEED_LINE_MS = 6000;
const PANELS_EVERY_MS = 100;
const RATES_EVERY_MS = 1000;
const PICK_REACH_PIXELS = 30;
const MAX_PIXEL_RATIO = 2;
const WHOLE_MAP = 2 ** 52;

/**
 * Import a game's view.js. A page loads a module only once, so the view for new rules is asked for
 * under their id.
 * @param {string} game @param {string} [rulesId] @returns {Promise<GameView>}
 */
export async function loadView(game, rulesId) {
  const folder = rulesId ? `games-${rulesId}` : "games";
  return (await import(`../${folder}/${encodeURIComponent(game)}/view.js`)).default;
}

/** Runs a game's view for one match: draws each frame, and feeds it input and events. */
export class Stage {
  #matches;
  #scene;
  #isOffline;
  #playback;
  #bar;
  #inspector;
  #canvas = el("canvas");
  #hud = el("div", "hud");
  #scores = el("div", { className: "scores", ariaLabel: "Scores" });
  #network = el("div", { className: "network", ariaLabel: "Network" });
  #feed = el("ol", { className: "feed", ariaLabel: "Feed" });
  #card = el("section", "card");
  #overlay = el("div", { className: "overlay", hidden: true }, this.#card);
  #pause = el("div", { className: "pause", role: "status", hidden: true });
  #footer = el("footer");
  #playing = new AbortController();
  /** Aborted when the scene is replaced, and when the pads are. */
  #sceneLife = new AbortController();
  #padsLife = new AbortController();
  /** From an upgrade until the new view has loaded, the scene may not fit the match. */
  #isSceneOutdated = false;
  #camera = { x: 0, y: 0, scale: 1 };
  /** Recent events, kept so that they show as their tick is drawn. @type {[string, Row, number][]} */
  #events = [];
  #drawnTick = Infinity;
  /** Who was in each seat when the panels were last updated. @type {{tick: number, members: (Member | undefined)[]} | null} */
  #seated = null;
  #frame = 0;
  #panelsAt = 0;
  #counted = { at: 0, bytesIn: 0, bytesOut: 0 };

  /**
   * @param {GameView} gameView
   * @param {Match[]} matches One for each player in the window, or a spectator's.
   * @param {{playback?: Playback, isOffline?: (seat: number) => boolean, leave?: () => unknown, buttons?: Child[]}} options
   */
  constructor(gameView, matches, { playback, isOffline = () => false, leave, buttons = [] }) {
    const [match] = (this.#matches = matches);
    this.#isOffline = isOffline;
    /** Whether the game has a panel on the home screen. */
    this.hasHome = Boolean(gameView.home);
    this.#scene = this.#createScene(gameView);
    this.#playback = playback;
    // A spectator has no row to follow, so it asks for as much as the game allows.
    if (playback) match.setViewport({ x: 0, y: 0, half_width: WHOLE_MAP, half_height: WHOLE_MAP });
    this.#bar = playback && playbackBar(playback, match.tickHz);
    this.#inspector = new Inspector(match);
    this.#inspector.element.hidden = !this.#scene.inspecting;
    if (playback || this.#scene.inspecting) {
      this.#canvas.onclick = ({ offsetX: x, offsetY: y }) =>
        this.#inspector.pick(
          this.#view(),
          this.#toWorld({ x, y }),
          PICK_REACH_PIXELS / this.#camera.scale,
        );
    }
    for (const each of matches) {
      each.on("upgrade", () => this.#followUpgrade());
      each.on("event", (name, fields, tick) => {
        if (each !== this.#inFront()[0]) return;
        // One that comes after its tick was drawn shows on the next frame.
        const late = !playback && tick <= this.#drawnTick && this.#drawnTick < Infinity;
        const shownAt = late ? Math.floor(this.#drawnTick) + 1 : tick;
        if (this.#events.push([name, fields, shownAt]) > MAX_EVENTS) this.#events.shift();
      });
    }
    match.on("state", (tick) => {
      // A replay that has gone back sends its events again.
      while (playback && (this.#events.at(-1)?.[2] ?? -1) > tick) this.#events.pop();
    });
    const inspect = button(
      "Inspect",
      () => (this.#inspector.element.hidden = !this.#inspector.element.hidden),
      "quiet",
    );
    this.element = el(
      "main",
      "stage",
      el(
        "header",
        "",
        this.#scores,
        this.#network,
        ...buttons,
        inspect,
        leave && button("Leave", leave, "quiet"),
      ),
      el(
        "div",
        "middle",
        el("div", "field-of-play", this.#canvas, this.#hud, this.#feed, this.#pause),
        this.#inspector.element,
      ),
      this.#footer,
      this.#overlay,
    );
    fill(this.#footer, ...(this.#bar ? [this.#bar.element] : this.#takeControls()));
    this.#frame = requestAnimationFrame(this.#draw);
  }

  /** @param {number} seat */
  #nameOf = (seat) =>
    this.#matches[0].occupantAt(seat, this.#drawnTick)?.name ?? `Seat ${seat + 1}`;

  /**
   * Add a line of chat to the feed. It brings a name, since its speaker may not be in the match yet.
   * @param {number} seat @param {string} name @param {string} text
   */
  showChat(seat, name, text) {
    this.announce(nameTag(seat, name), `: ${text}`);
  }

  /** Add a line to the feed. @param {(string | number | Node)[]} parts A number is a seat. */
  announce(...parts) {
    const line = el(
      "li",
      "",
      ...parts.map((part) => (typeof part === "number" ? nameTag(part, this.#nameOf(part)) : part)),
    );
    this.#feed.append(line);
    if (this.#feed.children.length > MAX_FEED_LINES) this.#feed.firstChild?.remove();
    setTimeout(() => line.remove(), FEED_LINE_MS);
  }

  /** Put a card over the match, and give the keyboard back. With nothing, take it away. @param {Child[]} children */
  cover(...children) {
    if (!this.#playing.signal.aborted) closeDialogs();
    this.#playing.abort();
    this.#overlay.hidden = !children.length;
    refresh(this.#card, ...children);
  }

  /** A result's heading and scoreboard. @param {MatchResult} result */
  summary(result) {
    const [{ teamNames }] = this.#matches;
    const own = result.ending === "ENDING_FINISHED" ? this.#scene.verdict?.(result) : undefined;
    return [
      el("h1", "", own ?? sentence(verdict(result, teamNames))),
      scoreboard(result, teamNames, (seat) => this.#scene.figures?.(seat)),
    ];
  }

  /** Stop drawing and taking input, and close the matches. */
  close() {
    this.#playing.abort();
    cancelAnimationFrame(this.#frame);
    for (const match of this.#matches) match.close();
  }

  get #localSeats() {
    return this.#matches.map(({ seat }) => seat).filter((seat) => seat >= 0);
  }

  /** @param {GameView} gameView */
  #createScene(gameView) {
    const [match] = this.#matches;
    const announce = this.announce.bind(this);
    return gameView.create({
      match,
      localSeats: this.#localSeats,
      nameOf: this.#nameOf,
      colourOf,
      announce,
      canvas: this.#canvas,
      hud: this.#hud,
      toWorld: (point) => this.#toWorld(point),
      playing: AbortSignal.any([this.#playing.signal, this.#sceneLife.signal]),
      saved: matchStorage(match.id),
    });
  }

  /** Once all the window's matches have the new rules, show them with the view for those. */
  async #followUpgrade() {
    const [match] = this.#matches;
    const { game, rulesId } = match;
    const isCurrent = () => this.#matches.every((it) => it.rulesId === rulesId || it.failure);
    this.#isSceneOutdated = true;
    this.#events = [];
    if (!isCurrent()) return;
    try {
      const gameView = await loadView(game, rulesId);
      if (isCurrent()) this.#replaceScene(gameView);
    } catch (error) {
      toast(`the game's new view failed: ${error}`);
      const { default: genericView } = await import("./generic_view.js");
      if (isCurrent()) this.#replaceScene(genericView);
    }
  }

  /** @param {GameView} gameView */
  #replaceScene(gameView) {
    const { actions } = this.#scene;
    this.#sceneLife.abort();
    this.#sceneLife = new AbortController();
    fill(this.#hud);
    for (const match of this.#matches) match.usePredictor(gameView.predict);
    this.#scene = this.#createScene(gameView);
    const former = this.#inspector.element;
    this.#inspector = new Inspector(this.#matches[0]);
    this.#inspector.element.hidden = former.hidden;
    former.replaceWith(this.#inspector.element);
    // New pads would not know which keys are being held.
    if (!this.#bar && JSON.stringify(actions) !== JSON.stringify(this.#scene.actions))
      fill(this.#footer, ...this.#takeControls());
    this.#isSceneOutdated = false;
  }

  #takeControls() {
    const seats = this.#localSeats;
    const { actions } = this.#scene;
    this.#padsLife.abort();
    this.#padsLife = new AbortController();
    const lasting = AbortSignal.any([this.#playing.signal, this.#padsLife.signal]);
    const signal = actions ? lasting : AbortSignal.abort();
    const pads = new Pads(seats.length, this.#canvas, signal, (player, action) => {
      if (actions?.[action]) this.#matches[player].flushInput();
    });
    this.#matches.forEach((match, player) =>
      match.drive((view) => {
        if (this.#isSceneOutdated) return {};
        const pointer = pads.mouse && this.#toWorld(pads.mouse);
        return this.#scene.input?.(view, match.seat, { ...pads.read(player), pointer }) ?? {};
      }),
    );
    const players = seats.map((seat) => ({ seat, name: this.#nameOf(seat) }));
    return actions ? [pads.legend(actions, players), pads.touchControls(actions)] : [];
  }

  /** The matches, with the one whose picture is shown first. */
  #inFront() {
    const [, second] = this.#matches;
    return second && second.seat === this.#scene.seat ? this.#matches.toReversed() : this.#matches;
  }

  /** One player's view, with the other's own rows as the other's connection predicts them. */
  #view() {
    const [first, second] = this.#inFront();
    const view = this.#playback?.view() ?? first.interpolated();
    if (second?.status !== "connected") return view;
    const theirs = second.interpolated();
    // Shared rows push one another about, so they all come from one prediction.
    for (const { name, owner } of first.schema.tables.filter((it) => it.owner && !it.shared)) {
      const others = view.tables[name].filter((row) => row[owner] !== second.seat);
      const own = theirs.tables[name].filter((row) => row[owner] === second.seat);
      view.tables[name] = others.concat(own).sort((a, b) => a.id - b.id);
    }
    return view;
  }

  /** @param {{x: number, y: number}} point */
  #toWorld(point) {
    const { x, y, scale } = this.#camera;
    return { x: (point.x - x) / scale, y: (point.y - y) / scale };
  }

  /** Draw one frame, and ask for the next. A hidden tab gets no frames, so it draws nothing. @param {number} now */
  #draw = (now) => {
    if (this.#isSceneOutdated) {
      this.#frame = requestAnimationFrame(this.#draw);
      return;
    }
    const view = this.#view();
    try {
      this.#showEvents(view);
      this.#scene.update?.(view);
      this.#paint(view);
      if (now - this.#panelsAt >= PANELS_EVERY_MS) this.#updatePanels(view, now);
    } catch (error) {
      toast(`the game's view failed: ${error}`);
      throw error;
    }
    this.#frame = requestAnimationFrame(this.#draw);
  };

  /** @param {View} view */
  #showEvents(view) {
    // What happened during a seek, or while the tab was hidden, is not replayed all at once.
    const [{ tickHz, speed }] = this.#matches;
    const since = Math.max(this.#drawnTick, view.tick - tickHz * speed);
    if (view.tick < this.#drawnTick - 1) fill(this.#feed);
    this.#drawnTick = view.tick;
    for (const [name, fields, tick] of this.#events) {
      if (tick > since && tick <= view.tick) this.#scene.onEvent?.(name, fields, view);
    }
  }

  /** @param {View} view */
  #paint(view) {
    if (!this.#scene.camera || !this.#scene.draw) return;
    const canvas = this.#canvas;
    const { clientWidth: width, clientHeight: height } = canvas;
    const paint = canvas.getContext("2d");
    if (!paint || !width || !height) return;
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== across || canvas.height !== down) {
      canvas.width = across;
      canvas.height = down;
    }
    const { left, top, right, bottom } = this.#scene.camera(view, { width, height });
    const scale = Math.min(width / (right - left), height / (bottom - top));
    const [x, y] = [(width - (left + right) * scale) / 2, (height - (top + bottom) * scale) / 2];
    this.#camera = { x, y, scale };
    paint.reset();
    paint.setTransform(scale * ratio, 0, 0, scale * ratio, x * ratio, y * ratio);
    this.#scene.draw(paint, view, 1 / scale);
    const chosen = this.#inspector.locate(view);
    if (!chosen) return;
    paint.strokeStyle = "#ffffff";
    paint.lineWidth = 1.5 / scale;
    paint.setLineDash([4 / scale, 4 / scale]);
    paint.beginPath();
    paint.arc(chosen.x, chosen.y, Math.min(Math.max(30 * scale, 12), 30) / scale, 0, 2 * Math.PI);
    paint.stroke();
  }

  /** Why the picture is not moving, unless that is plain. */
  #whyStill() {
    const [{ paused, gathering, replayTicks, result }] = this.#matches;
    if (replayTicks || result) return "";
    if (paused) return gathering ? "Waiting for players" : "Paused";
    return this.#playback?.state().paused ? "Frozen here; the match goes on" : "";
  }

  /** @param {View} view */
  #announceSeatChanges({ tick, tables }) {
    const [match] = this.#matches;
    const members = tables.seat.map(({ index, presence }) =>
      ["empty", "left"].includes(PRESENCES[presence]) ? undefined : match.occupantAt(index, tick),
    );
    const before = this.#seated;
    this.#seated = { tick, members };
    const jumped = before && this.#playback && tick - before.tick > match.tickHz * match.speed;
    if (!before || jumped || tick < before.tick) return;
    members.forEach((member, seat) => {
      const was = before.members[seat];
      const isWorld = was?.stay || member?.stay;
      if (was?.user_id === member?.user_id || isWorld) return;
      if (was) this.announce(nameTag(seat, was.name), " left");
      if (member) this.announce(nameTag(seat, member.name), " joined");
    });
  }

  /** @param {View} view @param {number} now */
  #updatePanels(view, now) {
    const [match] = this.#matches;
    this.#panelsAt = now;
    const scores = this.#scene.scores?.(view) ?? [];
    // In a world so many come and go that only those whom the game scores get a chip.
    const seats = view.tables.seat.filter(
      ({ index }) =>
        !match.occupantAt(index, view.tick)?.stay || scores.some(({ seat }) => seat === index),
    );
    refresh(
      this.#scores,
      ...scoreChips(seats, scores, match.teamNames, this.#nameOf, this.#isOffline),
    );
    this.#announceSeatChanges(view);
    this.#inspector.update(view);
    this.#bar?.update(view.tick);
    const standstill = this.#whyStill();
    this.#pause.hidden = !standstill;
    refresh(this.#pause, standstill);

    const counted = this.#counted;
    if (now - counted.at < RATES_EVERY_MS) return;
    const { roundTripMs, bytesIn, bytesOut, corrections } = match.stats;
    const rate = (/** @type {number} */ bytes) =>
      `${(counted.at ? bytes / (now - counted.at) : 0).toFixed(1)} kB/s`;
    const figure = (/** @type {string} */ label, /** @type {string} */ value) =>
      el("span", "", `${label} `, el("b", "", value));
    fill(
      this.#network,
      figure("round trip", `${Math.round(roundTripMs)} ms`),
      figure("in", rate(bytesIn - counted.bytesIn)),
      figure("out", rate(bytesOut - counted.bytesOut)),
      match.seat >= 0 && figure("corrections", `${corrections}`),
    );
    this.#counted = { at: now, bytesIn, bytesOut };
  }
}
