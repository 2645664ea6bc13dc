// The types by which the SDK follows one game's own, which `tickwright generate` writes.

/** @import { RoomSettings } from "./descriptors.js" */
/** @import { Row } from "./view.js" */

/**
 * The shape of a generated type. Tables, events and commands give their fields' types, by name.
 * @typedef {object} GameTypes
 * @property {string} name
 * @property {Record<string, Record<string, any>>} tables
 * @property {Record<string, Record<string, any>>} events
 * @property {Record<string, Record<string, any>>} commands
 * @property {Record<string, Record<string, number>>} enums
 * @property {Record<string, number>} input
 * @property {Record<string, any>} options
 */

/**
 * What is assumed of a game without generated types.
 * @typedef {object} AnyGame
 * @property {string} name
 * @property {Record<string, Row>} tables
 * @property {Record<string, Row>} events
 * @property {Record<string, Record<string, unknown>>} commands
 * @property {Record<string, Record<string, number>>} enums
 * @property {Row} input
 * @property {Record<string, string | number | bigint>} options
 */

/**
 * The `View` of view.js, with a game's own rows.
 * @template {GameTypes} G
 * @typedef {object} ViewOf
 * @property {number} tick
 * @property {number} [predictedTick] Only from `interpolated()`, while predicting: the later tick that own and shared rows are gliding to.
 * @property {{[Name in keyof G["tables"]]: G["tables"][Name][]}} tables Each table's rows by the table's name, in order of id.
 * @property {(row: G["tables"][keyof G["tables"]]) => void} [markJump] Only while a predictor runs: says that a row jumped in this tick.
 */

/**
 * Some fields of the input. A boolean may stand for 0 or 1, but not for a member of an enum. A
 * field that is left out may still be inherited, as `constructor` is.
 * @template {GameTypes} G
 * @typedef {{
 *   [Name in keyof G["input"]]?:
 *     | (number extends G["input"][Name] ? number | boolean : G["input"][Name])
 *     | (Name extends keyof Object ? Object[Name] : never)
 * }} InputOf
 */

/**
 * An event's name and its fields, such that testing the name narrows the fields.
 * @template {GameTypes} G
 * @template {unknown[]} Rest What follows those two.
 * @typedef {{
 *   [Name in keyof G["events"] & string]: [name: Name, fields: G["events"][Name], ...rest: Rest]
 * }[keyof G["events"] & string]} EventOf
 */

/**
 * A command's fields as arguments. They may be left out if none of them is required.
 * @template Fields
 * @typedef {{} extends Fields ? [fields?: Fields] : [fields: Fields]} FieldsArgument
 */

/**
 * Moves what `seat` owns on by one tick.
 * @template {GameTypes} G
 * @typedef {(view: ViewOf<G>, seat: number, input: G["input"]) => void} PredictorOf
 */

/**
 * A room's settings, in which each option is given as text.
 * @template {GameTypes} G
 * @typedef {string extends G["name"] ? Partial<RoomSettings> : Partial<Omit<RoomSettings, "game" | "options">> & {
 *   game?: G["name"],
 *   options?: {[Name in keyof G["options"]]?: `${G["options"][Name] & (string | number)}`},
 * }} SettingsOf
 */

export {};
