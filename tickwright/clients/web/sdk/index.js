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

/** @typedef {import("./client.js").Client} Client */
/** @typedef {import("./storage.js").Document} Document */
/** @typedef {import("./backoff.js").Waiting} Waiting */
/** @typedef {import("./match.js").Match} Match */
/** @typedef {import("./match.js").InputChanges} InputChanges */
/** @typedef {import("./prediction.js").Predictor} Predictor */
/** @typedef {import("./view.js").Row} Row */
/** @typedef {import("./view.js").View} View */
/** @typedef {import("./game_view.js").GameView} GameView */
/** @typedef {import("./game_view.js").Host} Host */
/** @typedef {import("./game_view.js").Pad} Pad */
/** @typedef {import("./game_view.js").Scene} Scene */
