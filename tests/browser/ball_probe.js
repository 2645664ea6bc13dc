// Watches the ball template's page from inside, for test_ball.py.

const MARGIN_MS = 300;
const KEYS = { KeyD: [1, 0], KeyA: [-1, 0], KeyS: [0, 1], KeyW: [0, -1] };

/** The ball and the first disc as each animation frame drew them, in world units. */
export const frames = [];
/** For each press of Space, how many frames had been drawn. */
export const presses = [];
export let match;
let afterFrame = () => {};

// A busy machine can hold up an input past its tick, which is corrected whatever the predictor
// does. So inputs are sent earlier than usual, and the page must predict that much further.
const { Client } = await import("/sdk/client.js");
const openMatch = Client.prototype.match;
Client.prototype.match = function (options) {
  return openMatch.call(this, { ...options, marginMs: MARGIN_MS });
};

/** How early the server has said that inputs were, in ms. One below 0 missed its tick. */
export const margins = [];
const { InputClock } = await import("/sdk/clock.js");
const { steer } = InputClock.prototype;
InputClock.prototype.steer = function (ack, sequence) {
  if (ack.margin_ms !== undefined) margins.push(ack.margin_ms);
  steer.call(this, ack, sequence);
};

/** A page that stalls as it joins sets its clock wrongly, and takes a few reports to put it right. */
export const isClockSettled = () => Math.abs(margins.at(-1) - MARGIN_MS) < MARGIN_MS / 2;

// No timer fires between a press and the next frame. That is the worst case, in which the
// client's next tick comes only after that frame.
const startTimer = setTimeout;
let heldTimers = null;
window.setTimeout = (call, ms) =>
  startTimer(() => (heldTimers ? heldTimers.push(call) : call()), ms);
addEventListener("keydown", ({ code }) => {
  if (code !== "Space") return;
  presses.push(frames.length);
  heldTimers ??= [];
});

export async function watch(game) {
  const { default: view } = await import(`/games/${game}/view.js`);
  const { create } = view;
  view.create = (host) => {
    match = host.match;
    const scene = create(host);
    const draw = (paint, drawn, pixel) => {
      scene.draw(paint, drawn, pixel);
      note(drawn);
    };
    return { ...scene, draw };
  };
}

function note({ tables, predictedTick }) {
  const [[ball], [disc]] = [tables.ball, tables.disc];
  if (!disc) return;
  const placeOf = ({ x, y }) => [x / 65536, y / 65536];
  frames.push({
    tick: predictedTick,
    isInPlay: predictedTick > tables.match[0].whistle_at,
    ball: placeOf(ball),
    disc: placeOf(disc),
    pushedAt: disc.touched_at > disc.kicked_at ? disc.touched_at : 0,
  });
  for (const call of heldTimers ?? []) startTimer(call);
  heldTimers = null;
  afterFrame(frames.at(-1));
}

/** Run at the ball with the direction keys, until it has been pushed this far. */
export function dribble(distance) {
  const startTick = frames.at(-1).tick;
  const press = (code, isDown) =>
    dispatchEvent(new KeyboardEvent(isDown ? "keydown" : "keyup", { code }));
  return new Promise((resolve) => {
    afterFrame = ({ ball, disc, tick }) => {
      const from = frames.find(({ pushedAt }) => pushedAt > startTick)?.ball ?? ball;
      const isDone = Math.hypot(ball[0] - from[0], ball[1] - from[1]) > distance;
      // It weaves, so that the input keeps changing and the ball is met at an angle.
      const way = [ball[0] - disc[0], ball[1] - disc[1] + (tick % 24 < 12 ? 9 : -9)];
      for (const [code, [x, y]] of Object.entries(KEYS))
        press(code, !isDone && x * way[0] + y * way[1] > 4);
      if (!isDone) return;
      afterFrame = () => {};
      resolve(tick);
    };
  });
}
