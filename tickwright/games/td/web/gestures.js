// Turns mouse and touch on the canvas into taps, hovers, drags and zooms.

import { distance } from "./rules.js";

/** @import { Host } from "tickwright" */
/** @import { Camera } from "./camera.js" */
/** @import { Point } from "./rules.js" */

const DRAG_PIXELS = 7;
const WHEEL_PIXELS_A_DOUBLING = 400;

/**
 * Move the camera as the player drags and zooms, and tell `on` of taps and hovering.
 * @param {Host} host @param {Camera} camera
 * @param {{tap: (at: Point, touch: boolean) => void, hover: (pixel: Point | null) => void, cancel: () => void}} on
 */
export function followGestures({ canvas, toWorld }, camera, on) {
  /** Where each finger or button last was. @type {Map<number, Point>} */
  const down = new Map();
  let dragged = false;
  const pixelOf = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button === 2) return;
    canvas.setPointerCapture(event.pointerId);
    down.set(event.pointerId, pixelOf(event));
    dragged = down.size > 1 || event.button !== 0;
  });
  canvas.addEventListener("pointermove", (event) => {
    const before = down.get(event.pointerId);
    const now = pixelOf(event);
    if (event.pointerType === "mouse") on.hover(now);
    if (!before || !(dragged ||= distance(before, now) > DRAG_PIXELS)) return;
    const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
    down.set(event.pointerId, now);
    if (other) camera.zoom(distance(other, now) / (distance(other, before) || 1), toWorld(other));
    camera.pan((now.x - before.x) / down.size, (now.y - before.y) / down.size);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (down.delete(event.pointerId) && !dragged)
      on.tap(toWorld(pixelOf(event)), event.pointerType !== "mouse");
  });
  canvas.addEventListener("pointercancel", (event) => down.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => on.hover(null));
  canvas.addEventListener("contextmenu", (event) => (event.preventDefault(), on.cancel()));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoom(2 ** (-event.deltaY / WHEEL_PIXELS_A_DOUBLING), toWorld(pixelOf(event)));
  });
}
