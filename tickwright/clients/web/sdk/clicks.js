// Tells the clicks that someone meant from those that a browser also delivers.

const CONTROLS = "button, select, input, summary, a";
const DOUBLE_TAP_MS = 300;
const DOUBLE_TAP_PIXELS = 24;

/** @type {WeakSet<Event>} */
const secondTaps = new WeakSet();

/** Whether a click is the second, or a later one, of a double click or tap. @param {MouseEvent} click */
export const isRepeat = (click) => click.detail > 1 || secondTaps.has(click);

/** @param {EventTarget | null} target */
const controlAt = (target) =>
  target instanceof Element ? (target.closest(CONTROLS) ?? target.closest("label")?.control) : null;

/**
 * Drop each click on a control that its press did not begin on. Call it once for a document.
 *
 * After a tap, a browser sends mouse events to whatever is under the finger by then. That may be
 * a panel which the tap itself has just opened.
 */
export function guardClicks() {
  /** @type {Element | null | undefined} */
  let pressed = null;
  let byTouch = false;
  /** @type {MouseEvent | null} */
  let lastTap = null;

  /** @param {PointerEvent} event */
  function notePress(event) {
    pressed = controlAt(event.target);
    byTouch = event.pointerType !== "mouse";
  }

  /** @param {MouseEvent} event */
  function dropStray(event) {
    const control = controlAt(event.target);
    const byKeyboard = event.detail === 0;
    if (byKeyboard || !control || control === pressed) return;
    event.preventDefault();
    event.stopPropagation();
  }

  /**
   * Note a tap that is the second of a pair, since not every browser counts taps in `detail`.
   * @param {MouseEvent} click
   */
  function countTaps(click) {
    if (!byTouch || !click.detail) return;
    if (lastTap && click.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS) {
      const gap = Math.hypot(click.clientX - lastTap.clientX, click.clientY - lastTap.clientY);
      if (gap < DOUBLE_TAP_PIXELS) secondTaps.add(click);
    }
    lastTap = click;
  }

  addEventListener("pointerdown", notePress, { capture: true });
  addEventListener("mousedown", dropStray, { capture: true }); // It is what opens a select.
  addEventListener("click", countTaps, { capture: true });
  addEventListener("click", dropStray, { capture: true });
}
