// The public API of the browser SDK, which pages import as "tickwright".

export { connect } from "./client.js";
export * as collision from "./collision.js";
export { byId, hasTag } from "./content.js";
export * as dom from "./dom.js";
export { TickwrightError } from "./errors.js";
export * as fixed from "./fixed.js";
export { openReplay } from "./match.js";
export * as modifiers from "./modifiers.js";
export * as shapes from "./shapes.js";
export { GLOBAL } from "./storage.js";

/** @typedef {import("./game_types.js").AnyGame} AnyGame */
/** @typedef {import("./game_types.js").GameTypes} GameTypes */
/** @typedef {import("./storage.js").Document} Document */
/** @typedef {import("./backoff.js").Waiting} Waiting */
/** @typedef {import("./view.js").Row} Row */
/** @typedef {import("./game_view.js").Pad} Pad */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./client.js").Client<G>} Client
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./match.js").Match<G>} Match
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_types.js").InputOf<G>} InputChanges
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_types.js").PredictorOf<G>} Predictor
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_types.js").ViewOf<G>} View
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_view.js").GameView<G>} GameView
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_view.js").Home<G>} Home
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_view.js").Host<G>} Host
 */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {import("./game_view.js").Scene<G>} Scene
 */
