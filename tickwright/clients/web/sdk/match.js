// A match, as one player or spectator follows it on the state feed. `Match` is the public face. It
// keeps the match's status, and routes messages and ticks between its parts: `MatchLink` (the
// connection), `StateFeed` (what the server has confirmed), `PlayerInput` and `CommandOutbox` (what
// is sent), and `PredictedView` (what is shown).

import { enumsOf } from "./cells.js";
import { CommandOutbox, tooLate } from "./commands.js";
import { Emitter, until } from "./emitter.js";
import { TickwrightError, isTransient, lost, malformed } from "./errors.js";
import { EventClock } from "./event_clock.js";
import { servedPredictor } from "./interpreter.js";
import { Rejoiner, newStats } from "./join.js";
import { MatchLink } from "./match_link.js";
import { Occupants } from "./occupants.js";
import { PlayerInput } from "./player_input.js";
import { PredictedView } from "./predicted_view.js";
import { MAX_FIXED_DELAY_MS } from "./render_clock.js";
import { StateFeed } from "./state_feed.js";
import { TickTimer } from "./tick_timer.js";

/** @import { Status } from "./client.js" */
/** @import { MatchJoined, MatchResult, Member, State, Viewport } from "./descriptors.js" */
/** @import { AnyGame, EventOf, FieldsArgument, GameTypes, InputOf, PredictorOf, ViewOf } from "./game_types.js" */
/** @import { Route } from "./join.js" */
/** @import { Link } from "./link.js" */
/** @import { Predictor } from "./prediction.js" */
/** @import { PredictionError } from "./program.js" */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {object} MatchOptions
 * @property {PredictorOf<G> | null} [predict] It takes the place of the game's own predictors. With null, nothing is predicted.
 * @property {number} [marginMs] How early inputs should reach the server.
 * @property {number} [interpolationDelayMs] How far behind the feed to draw. By default the delay follows the measured jitter.
 */

const DEFAULT_MARGIN_MS = 10;
const LAST_REPLY_WAIT_MS = 5000;

/**
 * Follow the replay that `tickwright replay view` serves at `ws://host:port`.
 * @template {GameTypes} [G=AnyGame]
 * @param {string} url @returns {Promise<Match<G>>}
 */
export const openReplay = (url) => Match.open(new Rejoiner({ url, ticket: "", epoch: 0 }));

/** @param {MatchJoined} joined */
const optionsOf = ({ setup }) => ({ ...setup?.numbers, ...setup?.choices });

/**
 * @template {GameTypes} G
 * @typedef {object} MatchEvents
 * @property {EventOf<G, [tick: number]>} event
 * @property {[tick: number]} state
 * @property {[Status, Error?]} status
 * @property {[MatchResult]} result
 * @property {[]} upgrade The match has new rules, and `view` shows their first state. `schema`, `enums`, `content`, `options` and `version` are theirs.
 * @property {[]} pace `paused` or `speed` may have changed.
 * @property {[TickwrightError]} refusal The server declined `setPace`.
 * @property {[PredictionError]} predictionFailure The first fault of the game's predictors, or one that `isFinal`, after which play goes on without them.
 */

/**
 * A live match or a replay: its state, its events, and a player's inputs and commands. After a drop
 * it resumes by itself, on another worker if need be, and each event is still delivered once.
 * @template {GameTypes} [G=AnyGame]
 * @extends {Emitter<MatchEvents<G>>}
 */
export class Match extends Emitter {
  /** @type {Status} */
  status = "reconnecting";
  /** @type {MatchResult | null} */
  result = null;
  /** Why it closed, if not by your choice or with a result. @type {Error | undefined} */
  failure;
  /** The final fault of the game's predictors, or else their first. @type {PredictionError | undefined} */
  predictionFailure;
  /** Who sat where when this client last connected. @type {Member[]} */
  members = [];
  /** A number that rises whenever the match changes worker. */
  epoch = 0;

  #link;
  #feed;
  #input;
  #commands;
  #shown;
  #timer = new TickTimer(() => this.#runDueTick());
  #occupants = new Occupants();
  #stats;
  #gathering = false;
  #delayTicks;
  /** The result as the gateway has stored it. @type {MatchResult | undefined} */
  #storedResult;
  /** Whether the worker has sent the result, which comes after every reply. */
  #hasAllReplies = false;
  #lastReplyTimer = 0;
  /** Whether the caller has turned prediction off, which an upgrade must not undo. */
  #isPredictionOff = false;
  /** The rules of the present connection. */
  #joinedRulesId;
  /** After an upgrade, what describes the new rules, until their first state comes. @type {MatchJoined | null} */
  #upgrade = null;
  /** Events that wait until `open`'s caller can have added handlers. @type {EventOf<G, [tick: number]>[] | null} */
  #earlyEvents = [];
  #isInTick = false;

  /**
   * Join a match, and resolve once there is a state to show.
   * @template {GameTypes} [G=AnyGame]
   * @param {Rejoiner} rejoiner @param {MatchOptions<G>} [options]
   * @returns {Promise<Match<G>>}
   */
  static async open(rejoiner, options = {}) {
    const delayMs = options.interpolationDelayMs ?? 0;
    if (!(typeof delayMs === "number" && delayMs >= 0 && delayMs <= MAX_FIXED_DELAY_MS))
      throw new RangeError(`interpolationDelayMs is a number from 0 to ${MAX_FIXED_DELAY_MS}`);
    const stats = newStats();
    const match = await rejoiner.join(stats, {}, (link, joined) => {
      const match = new Match(rejoiner, joined, stats, options);
      match.#adopt(link, joined);
      return match;
    });
    await match.#until(() => match.#feed.snapshot);
    // The first events come with the first state, before the caller can have added a handler.
    setTimeout(() => {
      const early = match.#earlyEvents ?? [];
      match.#earlyEvents = null;
      for (const event of early) match.emit("event", ...event);
    });
    return match;
  }

  /**
   * @private
   * @param {Rejoiner} rejoiner @param {MatchJoined} joined @param {ReturnType<typeof newStats>} stats
   * @param {MatchOptions<G>} options
   */
  constructor(
    rejoiner,
    joined,
    stats,
    { predict, marginMs = DEFAULT_MARGIN_MS, interpolationDelayMs },
  ) {
    super();
    if (!joined.schema) throw malformed("the match has no schema");
    this.id = joined.match_id;
    this.game = joined.game;
    this.mode = joined.mode;
    /** Your seat, or -1 for a spectator. */
    this.seat = joined.seat;
    this.tickHz = joined.tick_hz;
    /** The version of the match's rules. */
    this.version = joined.game_version;
    /** An id that changes whenever the rules do, even by an edit that keeps their version. */
    this.rulesId = this.#joinedRulesId = joined.rules_id;
    this.schema = joined.schema;
    /** The values of the enums that columns hold, as in `enums.Suit.HEARTS`. */
    this.enums = /** @type {G["enums"]} */ (enumsOf(joined.schema));
    /** The teams' names, by number. It is empty in a game without teams. */
    this.teamNames = joined.team_names;
    this.content = JSON.parse(joined.content_json);
    this.options = /** @type {G["options"]} */ (optionsOf(joined));
    /** The length of a replay; 0 for a live match. */
    this.replayTicks = joined.replay_ticks;
    /** Where a replay begins. It is not 0 in a world's later ones. */
    this.replayFirstTick = joined.replay_first_tick;
    /** Whether a state comes only when something has happened. */
    this.eventDriven = joined.event_driven;
    this.#stats = stats;
    this.#delayTicks = joined.delay_ticks;
    this.#link = new MatchLink(rejoiner, joined, stats);
    this.#feed = new StateFeed(this.schema, joined, interpolationDelayMs);
    this.#input = new PlayerInput(this.schema, joined, marginMs);
    this.#commands = new CommandOutbox(this.schema.commands);
    this.#shown = new PredictedView(this.#feed, this.#input, joined, stats);
    this.usePredictor(predict);
  }

  /**
   * Change how rows are predicted, as the option `predict` does. An upgrade goes back to the game's
   * own predictors, unless this is null.
   * @param {PredictorOf<G> | null} [predict]
   */
  usePredictor(predict) {
    this.#isPredictionOff = predict === null;
    const predictor = predict === undefined ? servedPredictor(this.schema, this.options) : predict;
    this.#shown.usePredictor(/** @type {Predictor | null | undefined} */ (predictor));
  }

  /** Whether the match's time is standing still. */
  get paused() {
    return this.#input.clock.paused;
  }

  /** Whether it is paused only until its players have connected. */
  get gathering() {
    return this.#gathering;
  }

  /** How many times faster than real time the match runs, from 1 to 16. */
  get speed() {
    return this.#input.clock.speed;
  }

  /** The tick of the newest state from the server. */
  get confirmedTick() {
    return this.#feed.snapshot?.tick ?? -1;
  }

  /** The match's time, for a countdown. In an event-driven match it goes on between states. */
  get presentTick() {
    const { clock } = this.#input;
    if (!(clock instanceof EventClock) || this.result) return this.confirmedTick;
    const tick = clock.tickAt(performance.now()) - this.#delayTicks;
    return Math.max(tick, this.confirmedTick);
  }

  /** The earliest tick that `viewAt` can show. */
  get oldestTick() {
    return this.#feed.interpolator.snapshots[0].tick;
  }

  /** A copy of the measurements and totals, which outlast each connection. */
  get stats() {
    return { ...this.#stats, roundTripMs: this.#link.roundTripMs };
  }

  /** The newest state, with your own and shared rows predicted. Read it; do not change it. */
  get view() {
    return /** @type {ViewOf<G>} */ (this.#shown.newest);
  }

  /** What to draw now: predicted rows glide between ticks, and others a little behind. */
  interpolated() {
    const view = this.#shown.interpolated(performance.now());
    if (this.eventDriven) view.tick = this.presentTick;
    return /** @type {ViewOf<G>} */ (view);
  }

  /** The rows at a recent tick, which may be fractional, with nothing predicted. @param {number} tick */
  viewAt(tick) {
    return /** @type {ViewOf<G>} */ (this.#feed.interpolator.viewAt(tick));
  }

  /** Who had a seat at a tick, or had last had it. @param {number} seat @param {number} tick */
  occupantAt(seat, tick) {
    return this.#occupants.memberAt(seat, tick);
  }

  /** Keep this many states for `viewAt`, as far as a fixed share of memory allows. @param {number} states */
  keepHistory(states) {
    this.#feed.interpolator.keep = states;
  }

  /**
   * Set the next tick's input. Held fields keep their values. Throws a RangeError for a field that
   * is unknown or out of range, and RATE_LIMITED if 64 inputs with `once` fields are waiting.
   * @param {InputOf<G>} changes
   */
  send(changes) {
    this.#input.outbox.set(changes);
    if (this.eventDriven) this.#setTimer();
  }

  /**
   * Send and predict the next tick's input now, so that a press shows on the next frame instead of
   * waiting for that tick. It applies on the same tick as it would have. This does nothing if that
   * would put the client more than a tick early, or if nothing is being predicted.
   */
  flushInput() {
    const { clock } = this.#input;
    if (!this.#link.isConnected || this.#isInTick) return;
    if (!this.#shown.isPredicting || clock instanceof EventClock) return;
    const now = performance.now();
    const tick = clock.takeEarly(now);
    if (tick !== null) this.#runTick(tick, now);
  }

  /**
   * Send a typed command. It applies once and in the order sent, across resumes and moves.
   * Resolves with the tick that accepted it, once `view` shows that tick. Rejects with a
   * TickwrightError, whose `reason` is the rules' for the code COMMAND_REFUSED. Only with the code
   * DISCONNECTED may the command have applied.
   * @template {keyof G["commands"] & string} Name
   * @param {Name} name @param {FieldsArgument<G["commands"][Name]>} given @returns {Promise<number>}
   */
  async command(name, ...given) {
    const fields = /** @type {Record<string, unknown>} */ (given[0] ?? {});
    if (this.status === "closed") throw tooLate(this.result !== null);
    if (this.seat < 0) throw new TickwrightError("NOT_ALLOWED", "only a player can send commands");
    const reply = this.#commands.add(name, fields);
    this.#sendCommands();
    return reply;
  }

  /** Have `controller` choose each input just before it is sent. @param {((view: ViewOf<G>) => InputOf<G> | void) | null} controller */
  drive(controller) {
    this.#input.drive(controller?.bind(this) ?? null);
    if (this.eventDriven) this.#setTimer();
  }

  /**
   * Call `handler` for each event of one type, and return a function that stops the calls. Throws a
   * RangeError if the game has no such event.
   * @template {keyof G["events"] & string} Name
   * @param {Name} name @param {(fields: G["events"][Name], tick: number) => void} handler
   */
  onEvent(name, handler) {
    const known = this.schema.events.map((event) => event.name);
    if (!known.includes(name))
      throw new RangeError(`there is no event ${name}, only ${known.join(", ")}`);
    return this.on("event", (...[each, fields, tick]) => {
      if (each === name) handler(/** @type {G["events"][Name]} */ (fields), tick);
    });
  }

  /** Ask for what is in this box, in a game with interest management. @param {Viewport} viewport */
  setViewport(viewport) {
    this.#link.setViewport(viewport);
  }

  /** Pause, resume or change the speed, in a replay or a room with `pace_control`. @param {{speed?: number, paused?: boolean}} pace */
  setPace(pace) {
    this.#link.send("SetPace", pace);
  }

  /** Go to a tick of a replay. Throws NOT_ALLOWED in a live match. @param {number} tick */
  seek(tick) {
    if (!this.replayTicks) throw new TickwrightError("NOT_ALLOWED", "only a replay can seek");
    this.#link.send("Seek", { tick });
  }

  /** Resolves with the result, or rejects if the match is lost or closed first. @returns {Promise<MatchResult>} */
  finished() {
    return this.#until(() => this.result);
  }

  /** For the SDK: take a ticket from the gateway, and move if it is for a later worker. @param {Route} route */
  follow(route) {
    if (this.#link.offer(route) && this.status === "connected") this.#resume();
  }

  /**
   * For the SDK: take the result that the gateway has stored. If the worker that made the result is
   * connected, the match waits for its last ticks.
   * @param {MatchResult} result
   */
  settle(result) {
    this.#storedResult = result;
    if (this.status !== "connected" || Number(result.epoch) !== this.epoch)
      this.#endOnceAnswered(result);
  }

  /** For the SDK: finish with a result, from the worker or else from the gateway. @param {MatchResult} result */
  end(result) {
    if (this.status === "closed") return;
    this.result = result;
    this.#shown.end();
    this.#feed.interpolator.clock.setPace(1, true);
    this.emit("result", result);
    this.close();
  }

  /** Disconnect. The seat stays yours until you leave the room. */
  close() {
    this.#setStatus("closed");
  }

  /** @template T @param {() => T | null} find @returns {Promise<T>} */
  #until(find) {
    return until(this, ["state", "status"], () => {
      const found = find();
      if (!found && this.status === "closed") throw this.failure ?? lost("the match was closed");
      return found;
    });
  }

  /**
   * End now, or wait a little if a command has no reply. A worker keeps an ended match a while, so
   * the reply to a winning move can still be fetched.
   * @param {MatchResult} result
   */
  #endOnceAnswered(result) {
    if (!this.#commands.isInDoubt) this.end(result);
    else this.#lastReplyTimer ||= setTimeout(() => this.end(result), LAST_REPLY_WAIT_MS);
  }

  #sendCommands() {
    if (!this.#link.isConnected) return;
    for (const command of this.#commands.takeUnsent()) this.#link.send("SendCommand", command);
  }

  /**
   * Change `status`, and release what the new status does not need. A match that closes while it
   * waits for a last reply still ends with its stored result.
   * @param {Status} status @param {Error} [error]
   */
  #setStatus(status, error) {
    if (this.status === "closed") return;
    const postponedResult = this.#lastReplyTimer && !this.result ? this.#storedResult : undefined;
    if (status === "closed" && postponedResult) return this.end(postponedResult);
    this.status = status;
    this.failure = error;
    if (status === "closed") {
      this.#link.stopRejoining();
      clearTimeout(this.#lastReplyTimer);
      this.#commands.close({ hasResult: this.result !== null, hasAllReplies: this.#hasAllReplies });
    }
    if (status !== "connected") {
      this.#link.disconnect();
      this.#timer.cancel();
    }
    this.emit("status", status, error);
  }

  /** Carry on over a new connection, sending again what the server lacks. @param {Link} link @param {MatchJoined} joined */
  #adopt(link, joined) {
    if (this.status === "closed") return link.close();
    this.#link.adopt(link);
    this.epoch = Number(joined.epoch);
    this.#noteRules(joined);
    this.members = joined.members;
    this.#occupants.addAll(joined);
    link.onMessage = (type, message) => this.#receive(type, message);
    link.onDrop = (error) =>
      isTransient(error) ? this.#resume(error) : this.#setStatus("closed", error);
    for (const message of this.#input.takeResends(joined.last_input)) link.send(...message);
    this.#commands.reconnected(joined.last_command);
    this.#sendCommands();
    this.#link.sendViewport();
    this.#setStatus("connected");
  }

  /**
   * After an upgrade, fit what is sent to the new rules at once. What is shown waits for their first
   * state.
   * @param {MatchJoined} joined
   */
  #noteRules(joined) {
    if (!this.#joinedRulesId || joined.rules_id === this.#joinedRulesId) return;
    if (!joined.schema) throw malformed("the match has no schema");
    this.#joinedRulesId = joined.rules_id;
    this.#input.outbox.followUpgrade(joined.schema.input);
    this.#commands.followUpgrade(joined.schema.commands);
    this.#upgrade = joined;
  }

  /** Switch the public fields and the feed to upgraded rules. @param {MatchJoined} joined */
  #showRules(joined) {
    this.#upgrade = null;
    this.version = joined.game_version;
    this.rulesId = joined.rules_id;
    this.schema = joined.schema ?? this.schema;
    this.enums = /** @type {G["enums"]} */ (enumsOf(this.schema));
    this.teamNames = joined.team_names;
    this.content = JSON.parse(joined.content_json);
    this.options = /** @type {G["options"]} */ (optionsOf(joined));
    this.#feed.followUpgrade(this.schema);
    this.#feed.interpolator.clock.setPace(this.speed, this.paused);
    this.predictionFailure = undefined;
    this.usePredictor(this.#isPredictionOff ? null : undefined);
  }

  /** Join again after a drop or a move, or end if the gateway has the result. @param {Error} [drop] */
  async #resume(drop) {
    this.#setStatus("reconnecting");
    if (this.#storedResult) this.#endOnceAnswered(this.#storedResult);
    if (this.result) return;
    const progress = this.#feed.snapshot && {
      last_tick: this.confirmedTick,
      last_event: this.#feed.lastEvent,
      oldest_unanswered: this.#commands.oldestUnanswered,
      rules_id: this.#joinedRulesId,
    };
    try {
      await this.#link.rejoin(progress, this.#adopt.bind(this), drop);
    } catch (error) {
      this.#setStatus("closed", /** @type {Error} */ (error));
    }
  }

  /** @param {string} type @param {any} message */
  #receive(type, message) {
    if (type === "State") {
      this.#link.noteState(this.epoch);
      if (this.#upgrade) {
        this.#showRules(this.#upgrade);
        this.#takeState(message, () => this.emit("upgrade"));
        this.#takeEvents(message);
      } else {
        this.#takeEvents(message);
        this.#takeState(message);
      }
    } else if (type === "MatchJoined") {
      this.#noteRules(message); // A replay has crossed an upgrade.
    } else if (type === "InputAck") {
      this.#stats.inputMarginMs = message.margin_ms ?? this.#stats.inputMarginMs;
      this.#input.receiveAck(message);
    } else if (type === "Pace") {
      this.#input.receivePace(message, performance.now(), this.#link.roundTripMs);
      this.#feed.interpolator.clock.setPace(this.speed, this.paused || this.eventDriven);
      this.#shown.followPace();
      this.#gathering = message.gathering;
      this.emit("pace");
    } else if (type === "Occupant") {
      this.#occupants.add(message);
    } else if (type === "CommandReply") {
      this.#commands.receive(message);
    } else if (type === "MatchResult") {
      this.#hasAllReplies = true;
      this.end(message);
    } else if (type === "Error" && message.code === "INPUT_REFUSED") {
      this.#stats.inputsRefused++;
      this.#input.outbox.refused(message.request);
    } else if (type === "Error") {
      this.emit("refusal", new TickwrightError(message.code, message.message));
    }
    // A predicted view takes in the new state only on this client's next tick.
    if (!this.#shown.isPredicting) this.#commands.settleThrough(this.confirmedTick);
    this.#setTimer();
  }

  /** @param {State} state */
  #takeEvents(state) {
    if (state.event_gap) this.#stats.eventGaps++;
    for (const each of this.#feed.takeEvents(state)) {
      const event = /** @type {EventOf<G, [tick: number]>} */ (each);
      if (this.#earlyEvents) this.#earlyEvents.push(event);
      else this.emit("event", ...event);
    }
  }

  /** @param {State} state @param {() => void} [beforeEmitting] */
  #takeState(state, beforeEmitting) {
    if (!this.#feed.canApply(state)) {
      if (this.#feed.takeFullStateRequest()) this.#link.send("NeedFullState");
      return;
    }
    const now = performance.now();
    const jumps = this.#feed.apply(state, now);
    this.#shown.followState(jumps);
    this.#input.noteState(state.tick + this.#delayTicks, now, this.#link.roundTripMs);
    beforeEmitting?.();
    this.emit("state", state.tick);
  }

  /** Make sure that the timer fires no later than the player's next tick. */
  #setTimer() {
    const nextAt = this.#input.scheduleTick();
    const isPlaying = this.seat >= 0 && this.#link.isConnected;
    if (isPlaying && this.#feed.snapshot) this.#timer.fireBy(nextAt);
  }

  #runDueTick() {
    const now = performance.now();
    this.#runTick(this.#input.clock.takeDue(now), now);
  }

  /** Run a tick, if there is one, and set the timer for the next. @param {number | null} tick @param {number} now */
  #runTick(tick, now) {
    this.#timer.cancel();
    this.#isInTick = true;
    try {
      if (tick !== null) this.#step(tick, now);
      this.#commands.settleThrough(this.confirmedTick);
      this.#setTimer();
    } catch (error) {
      this.#setStatus("closed", /** @type {Error} */ (error));
    } finally {
      this.#isInTick = false;
    }
  }

  /** Send the input for a tick, and predict up to that tick. @param {number} tick @param {number} now */
  #step(tick, now) {
    if (!this.#feed.snapshot || this.#upgrade) return;
    if (this.eventDriven) return this.#sendInputIfChanged();
    if (!this.#input.outbox.full) {
      this.#input.askController(() => this.view);
      this.#link.stream(...this.#input.takeMessage(tick, this.#feed.interpolator.viewTick(now)));
      this.#stats.inputsSent++;
    }
    const fault = this.#shown.predictThrough(tick + this.speed - 1, now);
    if (fault) this.#reportFault(fault);
  }

  #sendInputIfChanged() {
    const message = this.#input.takeMessageIfChanged(() => this.view);
    if (!message) return;
    this.#link.send(...message);
    this.#stats.inputsSent++;
  }

  /** Tell the caller of the predictors' first fault, and of a final one. @param {PredictionError} error */
  #reportFault(error) {
    if (this.predictionFailure && !error.isFinal) return;
    this.predictionFailure = error;
    const outcome = error.isFinal ? "is playing on without prediction" : "could not predict a tick";
    console.warn(`Tickwright ${outcome}: ${error.message}`);
    this.emit("predictionFailure", error);
  }
}
