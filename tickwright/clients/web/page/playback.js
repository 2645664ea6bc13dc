// Play, pause, speed and scrub: done by the server for a replay, and from memory for a spectator.

import { button, el, refresh, select } from "./dom.js";

/** @import { Match, View } from "tickwright" */
/**
 * @typedef {object} Playback
 * @property {() => {first: number, last: number, paused: boolean, speed: number}} state
 * @property {() => View} view
 * @property {(tick: number) => void} seek
 * @property {(speed: number, paused: boolean) => void} setPace
 * @property {() => void} [goLive]
 */

export const SPEEDS = [1, 2, 4, 8, 16];
const REWIND_S = 120;
const SEEK_EVERY_MS = 80;

/**
 * Playback in which the server seeks and sets the pace.
 * @param {Match} match @returns {Playback}
 */
export function replayPlayback(match) {
  let wanted = 0;
  let timer = 0;
  return {
    state: () => ({
      first: match.replayFirstTick,
      last: match.replayTicks,
      paused: match.paused,
      speed: match.speed,
    }),
    view: () => match.interpolated(),
    seek(tick) {
      wanted = tick;
      timer ||= setTimeout(() => {
        timer = 0;
        match.seek(wanted);
      }, SEEK_EVERY_MS);
    },
    setPace(speed, paused) {
      if (!paused && match.confirmedTick >= match.replayTicks) match.seek(0);
      match.setPace({ speed, paused });
    },
  };
}

/**
 * Playback of the last two minutes of a live match, from memory.
 * @param {Match} match @returns {Playback}
 */
export function spectatorPlayback(match) {
  match.keepHistory(REWIND_S * match.tickHz);
  /** Null while watching live. @type {{tick: number, at: number} | null} */
  let mark = null;
  let speed = 1;
  let paused = false;
  function goLive() {
    mark = null;
    speed = 1;
    paused = false;
  }

  function view() {
    const live = match.interpolated();
    if (!mark) return live;
    const passed = paused ? 0 : ((performance.now() - mark.at) / 1000) * match.tickHz * speed;
    const tick = Math.max(mark.tick + passed, match.oldestTick);
    if (tick < live.tick || paused) return match.viewAt(Math.min(tick, match.confirmedTick));
    goLive();
    return live;
  }

  /** @param {number} tick */
  const seek = (tick) => void (mark = { tick, at: performance.now() });
  return {
    state: () => ({ first: match.oldestTick, last: match.confirmedTick, paused, speed }),
    view,
    seek,
    goLive,
    setPace(newSpeed, newPaused) {
      seek(Math.floor(view().tick));
      speed = newSpeed;
      paused = newPaused;
    },
  };
}

/**
 * The playback controls' element, and `update`, which takes the tick being drawn.
 * @param {Playback} playback @param {number} tickHz
 */
export function playbackBar(playback, tickHz) {
  let shown = 0;
  let dragging = false;
  /** The tick last asked for during a pause, which the picture may not have reached. @type {number | null} */
  let asked = null;
  // A spectator holds only their own picture, and must not think that the match has stopped.
  const holding = playback.goLive ? "Freeze" : "Pause";
  const toggle = button(
    holding,
    () => {
      asked = null;
      playback.setPace(playback.state().speed, !playback.state().paused);
    },
    "primary",
  );
  const slider = el("input", { type: "range", ariaLabel: "Position", className: "grow" });
  slider.oninput = () => {
    asked = playback.state().paused ? Number(slider.value) : null;
    playback.seek(Number(slider.value));
  };
  slider.onpointerdown = () => (dragging = true);
  slider.onpointerup = slider.onpointercancel = () => (dragging = false);
  const speeds = select(
    "Speed",
    SPEEDS.map((each) => [`${each}`, `${each}×`]),
  );
  speeds.onchange = () => playback.setPace(Number(speeds.value), playback.state().paused);
  /** Pause at a tick. @param {number} tick */
  function goTo(tick) {
    const { first, last, speed } = playback.state();
    asked = Math.min(Math.max(tick, first), last);
    tickInput.value = `${asked}`;
    playback.setPace(speed, true);
    playback.seek(asked);
  }
  /** Every press counts, however quick. @param {string} label @param {string} ariaLabel @param {number} by */
  const stepper = (label, ariaLabel, by) =>
    el("button", { ariaLabel, onclick: () => goTo((asked ?? shown) + by) }, label);
  const back = stepper("‹", "Back one tick", -1);
  const on = stepper("›", "On one tick", 1);
  const tickInput = el("input", { type: "number", ariaLabel: "Tick", min: "0", step: "1" });
  tickInput.onchange = () => tickInput.value && goTo(Math.round(tickInput.valueAsNumber));
  const time = el("output", { ariaLabel: "Time", ariaLive: "off" });
  const live =
    playback.goLive &&
    button("Live", () => {
      asked = null;
      playback.goLive?.();
    });
  /** @param {number} tick */
  const clock = (tick) =>
    `${Math.floor(tick / tickHz / 60)}:${`${Math.floor(tick / tickHz) % 60}`.padStart(2, "0")}`;

  let shownSpeed = 1;
  /** @param {number} tick */
  function update(tick) {
    const { first, last, paused, speed } = playback.state();
    shown = Math.min(Math.floor(tick), last);
    refresh(toggle, paused ? "Play" : holding);
    if (document.activeElement !== tickInput) tickInput.value = `${asked ?? shown}`;
    refresh(time, `${clock(shown)} / ${clock(last)} · tick ${shown}`);
    if (speed !== shownSpeed) speeds.value = `${(shownSpeed = speed)}`;
    if (!dragging) Object.assign(slider, { min: first, max: last, value: shown });
  }
  return {
    element: el("div", "playback", toggle, back, tickInput, on, slider, time, speeds, live),
    update,
  };
}
