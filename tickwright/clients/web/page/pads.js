// Keyboard, mouse, gamepads and touch, as one pad for each player in the window.

import { el, nameTag } from "./dom.js";

/** @typedef {{label: string, up: string[], left: string[], down: string[], right: string[], actions: string[][], names: string[]}} Layout */

/** Codes name places on the keyboard, so other alphabets keep the same shape. @type {Layout[][]} */
const LAYOUTS = [
  [
    {
      label: "W A S D",
      up: ["KeyW", "ArrowUp"],
      left: ["KeyA", "ArrowLeft"],
      down: ["KeyS", "ArrowDown"],
      right: ["KeyD", "ArrowRight"],
      actions: [
        ["Space", "Mouse0"],
        ["ShiftLeft", "KeyQ"],
        ["KeyE", "Mouse2"],
      ],
      names: ["Click or Space", "Shift", "Right click or E"],
    },
  ],
  [
    {
      label: "W A S D",
      up: ["KeyW"],
      left: ["KeyA"],
      down: ["KeyS"],
      right: ["KeyD"],
      actions: [["KeyF"], ["KeyG"], ["KeyH"]],
      names: ["F", "G", "H"],
    },
    {
      label: "↑ ← ↓ →",
      up: ["ArrowUp"],
      left: ["ArrowLeft"],
      down: ["ArrowDown"],
      right: ["ArrowRight"],
      actions: [["Comma"], ["Period"], ["Slash"]],
      names: [",", ".", "/"],
    },
  ],
];
const STICK_DEAD_ZONE = 0.3;
// Buttons of the standard gamepad. The actions are the bottom, right and left face buttons.
const D_PAD = { up: 12, down: 13, left: 14, right: 15 };
const GAMEPAD_ACTIONS = [0, 1, 2];
// The sine of a sixteenth of a turn, so that each of the eight directions has an equal slice.
const DIAGONAL_SHARE = Math.sin(Math.PI / 8);

/** Listens to every device, and gives each player's `Pad` on demand. */
export class Pads {
  /** Where the mouse is, in the canvas's CSS pixels. @type {{x: number, y: number} | null} */
  mouse = null;
  #layouts;
  /** @type {Set<string>} */
  #down = new Set();
  /** @type {Set<string>} */
  #tapped = new Set();
  #onAction;
  #gamepadFrame = 0;

  /**
   * @param {number} players @param {HTMLElement} canvas @param {AbortSignal} signal
   * @param {(player: number, action: number) => void} onAction Called as an action's button goes down.
   */
  constructor(players, canvas, signal, onAction) {
    this.#layouts = LAYOUTS[players - 1].map(withGamepad);
    this.#onAction = onAction;
    const used = new Set(
      this.#layouts.flatMap((each) =>
        [each.up, each.left, each.down, each.right, ...each.actions].flat(),
      ),
    );
    /** @param {KeyboardEvent} event */
    const onKey = (event) => {
      const down = event.type === "keydown";
      const isShortcut = down && (event.ctrlKey || event.metaKey || event.altKey);
      if (!used.has(event.code) || isShortcut) return;
      event.preventDefault();
      this.#set(event.code, down);
    };
    addEventListener("keydown", onKey, { signal });
    addEventListener("keyup", onKey, { signal });
    // A key let go of in another window would otherwise stay down here.
    addEventListener("blur", () => this.#down.clear(), { signal });
    document.addEventListener("visibilitychange", () => this.#down.clear(), { signal });
    addEventListener("gamepadconnected", () => this.#pollGamepads(signal), { signal });
    this.#pollGamepads(signal);
    if (players > 1) return;
    /** @param {PointerEvent} event */
    const onPointer = (event) => {
      if (event.pointerType !== "mouse") return;
      const { left, top } = canvas.getBoundingClientRect();
      this.mouse = { x: event.clientX - left, y: event.clientY - top };
      const buttons = event.target === canvas ? event.buttons : 0;
      this.#set("Mouse0", Boolean(buttons & 1));
      this.#set("Mouse2", Boolean(buttons & 2));
    };
    for (const type of /** @type {const} */ (["pointermove", "pointerdown", "pointerup"])) {
      addEventListener(type, onPointer, { signal });
    }
    canvas.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
  }

  /** A player's pad. Call it once a tick, since it takes the taps. @param {number} player */
  read(player) {
    const { up, left, down, right, actions } = this.#layouts[player];
    const isDown = (/** @type {string[]} */ codes) => codes.some((code) => this.#down.has(code));
    const pressed = actions.map(
      (codes) => codes.filter((code) => this.#tapped.delete(code)).length > 0,
    );
    return {
      x: Number(isDown(right)) - Number(isDown(left)),
      y: Number(isDown(down)) - Number(isDown(up)),
      held: actions.map((codes, place) => pressed[place] || isDown(codes)),
      pressed,
    };
  }

  /**
   * An element that shows each local player which keys do what.
   * @param {string[]} actions @param {{seat: number, name: string}[]} players
   */
  legend(actions, players) {
    const key = (/** @type {string} */ keys, /** @type {string} */ does) =>
      el("span", "", el("kbd", "", keys), does);
    const lines = this.#layouts.map(({ label, names }, place) =>
      el(
        "div",
        "",
        players.length > 1 && nameTag(players[place].seat, players[place].name),
        key(label, "Move"),
        ...actions.map((action, each) => key(names[each], action)),
      ),
    );
    return el("div", "legend", ...lines);
  }

  /** A stick and buttons that press the first player's keys. @param {string[]} actions */
  touchControls(actions) {
    const [layout] = this.#layouts;
    const knob = el("i");
    const stick = el("div", { className: "stick", ariaLabel: "Move" }, knob);
    this.#track(stick, (event) => {
      const box = stick.getBoundingClientRect();
      const lean = (/** @type {number} */ offset) =>
        Math.min(Math.max((2 * offset) / box.width - 1, -1), 1);
      const [x, y] = event
        ? [lean(event.clientX - box.left), lean(event.clientY - box.top)]
        : [0, 0];
      knob.style.translate = `${x * 70}% ${y * 70}%`;
      this.#set(layout.left[0], x < -STICK_DEAD_ZONE);
      this.#set(layout.right[0], x > STICK_DEAD_ZONE);
      this.#set(layout.up[0], y < -STICK_DEAD_ZONE);
      this.#set(layout.down[0], y > STICK_DEAD_ZONE);
    });
    const buttons = actions.map((action, place) => {
      const control = el("button", "", action);
      this.#track(control, (event) => this.#set(layout.actions[place][0], event !== null));
      return control;
    });
    return el("div", "touch", stick, el("div", "inline", ...buttons.reverse()));
  }

  /** @param {HTMLElement} control @param {(event: PointerEvent | null) => void} follow Null on release. */
  #track(control, follow) {
    control.onpointerdown = (event) => {
      control.setPointerCapture(event.pointerId);
      follow(event);
    };
    control.onpointermove = (event) => control.hasPointerCapture(event.pointerId) && follow(event);
    control.onlostpointercapture = () => follow(null);
  }

  /**
   * A gamepad raises no events as it is used, so it is read on every frame while one is connected.
   * The first is the first player's, and the second the second's.
   * @param {AbortSignal} signal
   */
  #pollGamepads(signal) {
    cancelAnimationFrame(this.#gamepadFrame);
    if (signal.aborted) return;
    // Some browsers have no gamepads on a page that is not secure.
    const gamepads = (navigator.getGamepads?.() ?? []).filter((gamepad) => gamepad !== null);
    for (const player of this.#layouts.keys()) {
      for (const [control, down] of Object.entries(controlsOf(gamepads[player])))
        this.#set(gamepadCode(player, control), down);
    }
    if (gamepads.length)
      this.#gamepadFrame = requestAnimationFrame(() => this.#pollGamepads(signal));
  }

  /** @param {string} code @param {boolean} down */
  #set(code, down) {
    if (!down) this.#down.delete(code);
    if (!down || this.#down.has(code)) return;
    this.#down.add(code);
    this.#tapped.add(code);
    this.#layouts.forEach(({ actions }, player) => {
      const action = actions.findIndex((codes) => codes.includes(code));
      if (action >= 0) this.#onAction(player, action);
    });
  }
}

/** @param {number} player @param {string | number} control A direction, or an action's place. */
const gamepadCode = (player, control) => `Gamepad${player}:${control}`;

/** @param {Layout} layout @param {number} player @returns {Layout} */
function withGamepad(layout, player) {
  return {
    ...layout,
    up: [...layout.up, gamepadCode(player, "up")],
    left: [...layout.left, gamepadCode(player, "left")],
    down: [...layout.down, gamepadCode(player, "down")],
    right: [...layout.right, gamepadCode(player, "right")],
    actions: layout.actions.map((codes, action) => [...codes, gamepadCode(player, action)]),
  };
}

/** Whether each direction and action is down. With no gamepad, none is. @param {Gamepad | undefined} gamepad */
function controlsOf(gamepad) {
  const [x = 0, y = 0] = gamepad?.axes ?? [];
  const lean = Math.hypot(x, y);
  const least = lean > STICK_DEAD_ZONE ? lean * DIAGONAL_SHARE : Infinity;
  const isPressed = (/** @type {number} */ button) => gamepad?.buttons[button]?.pressed ?? false;
  return {
    up: -y > least || isPressed(D_PAD.up),
    down: y > least || isPressed(D_PAD.down),
    left: -x > least || isPressed(D_PAD.left),
    right: x > least || isPressed(D_PAD.right),
    ...Object.fromEntries(GAMEPAD_ACTIONS.map((button, action) => [action, isPressed(button)])),
  };
}
