// The contract between the page and a game's view.js. Positions here are in world units: a
// fixed-point column's value divided by `fixed.ONE`, or a plain column's value as it is.

/** @import { Client } from "./client.js" */
/** @import { MatchResult } from "./descriptors.js" */
/** @import { EventOf, GameTypes, InputOf, PredictorOf, SettingsOf, ViewOf } from "./game_types.js" */
/** @import { Match } from "./match.js" */

/**
 * The default export of view.js.
 * @template {GameTypes} G
 * @typedef {object} GameView
 * @property {(host: Host<G>) => Scene<G>} create Called once for each match.
 * @property {PredictorOf<G>} [predict]
 * @property {(host: Home<G>) => unknown} [home] Fills the game's panel, each time that the home screen opens. It may be async.
 */

/**
 * What a view has outside a match.
 * @template {GameTypes} G
 * @typedef {object} Home
 * @property {Client<G>} client Logged in.
 * @property {HTMLElement} element Empty, and as wide as the home screen.
 * @property {AbortSignal} showing Aborted when the panel goes. Pass it to listeners outside `element`.
 * @property {(settings?: Partial<SettingsOf<G>>, options?: Parameters<Client<G>["findMatch"]>[1]) => Promise<void>} findMatch Searches as the page's own button does, and resolves when the search ends.
 * @property {(action: () => unknown) => Promise<void>} attempt Runs an action, and shows the player any error.
 */

/**
 * What the page gives a view for one match.
 * @template {GameTypes} G
 * @typedef {object} Host
 * @property {Match<G>} match
 * @property {number[]} localSeats The seats played in this window.
 * @property {(seat: number) => string} nameOf As of the tick being drawn.
 * @property {(seat: number) => string} colourOf
 * @property {(...parts: (string | number)[]) => void} announce Adds a line to the feed; a number is a seat.
 * @property {HTMLCanvasElement} canvas For a view that listens to the pointer itself.
 * @property {HTMLElement} hud An empty layer over the canvas. Only what a view puts in it takes clicks.
 * @property {(point: {x: number, y: number}) => {x: number, y: number}} toWorld From the canvas's CSS pixels.
 * @property {AbortSignal} playing Aborted when the controls are given back. Pass it to listeners.
 * @property {{get: () => any, set: (value: unknown) => void}} saved One JSON value, which this tab keeps for this match across a reload.
 */

/**
 * One player's keys, mouse, gamepad or touch.
 * @typedef {object} Pad
 * @property {number} x -1, 0 or 1.
 * @property {number} y -1, 0 or 1, which is down.
 * @property {boolean[]} held For each action, whether it is down or was tapped since the last tick.
 * @property {boolean[]} pressed For each action, whether it went down since the last tick.
 * @property {{x: number, y: number} | null} pointer Where the mouse is, if this player uses it.
 */

/** @typedef {{left: number, top: number, right: number, bottom: number}} Bounds */

/**
 * What a view gives the page for one match: how to draw it, and how to play it.
 * @template {GameTypes} G
 * @typedef {object} Scene
 * @property {string[]} [actions] The names of up to three buttons. Without it the pad is idle, and the view has its own controls.
 * @property {number} [seat] With two players in the window, the one whose picture and events to show.
 * @property {boolean} [inspecting] Start with the inspector open.
 * @property {(view: ViewOf<G>, screen: {width: number, height: number}) => Bounds} [camera] What to fit on the screen. A view that is all in `hud` needs neither this nor `draw`.
 * @property {(paint: CanvasRenderingContext2D, view: ViewOf<G>, pixel: number) => void} [draw] `pixel` is a screen pixel in world units.
 * @property {(view: ViewOf<G>, seat: number, pad: Pad) => InputOf<G>} [input] A game of commands alone needs none.
 * @property {(view: ViewOf<G>) => void} [update] Called for each frame, before `draw`, to keep `hud` current.
 * @property {(...event: EventOf<G, [view: ViewOf<G>]>) => void} [onEvent] Called as its tick is drawn.
 * @property {(view: ViewOf<G>) => {seat: number, score: number}[]} [scores]
 * @property {(result: MatchResult) => string | undefined} [verdict] The heading of a finished match's result, in place of the page's.
 * @property {(seat: number) => Record<string, number> | undefined} [figures] A seat's columns in the result, by heading, in place of its score.
 */

export {};
