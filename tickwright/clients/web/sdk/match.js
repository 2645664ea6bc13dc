// A match, as one player or spectator follows it on the state feed.

import { enumsOf, valuesFrom } from "./cells.js";
import { InputClock } from "./clock.js";
import { CommandOutbox, tooLate } from "./commands.js";
import { applyDelta } from "./delta.js";
import { Emitter } from "./emitter.js";
import { TickwrightError, lost, malformed, mayPass } from "./errors.js";
import { EventClock } from "./event_clock.js";
import { Interpolator } from "./interpolation.js";
import { servedPredictor } from "./interpreter.js";
import { Rejoiner, newStats } from "./join.js";
import { Outbox } from "./outbox.js";
import { Prediction } from "./prediction.js";
import { PredictionError } from "./program.js";
import { MAX_FIXED_DELAY_MS } from "./render_clock.js";
import { viewOf } from "./view.js";

/** @import { Status } from "./client.js" */
/** @import { Picture } from "./delta.js" */
/** @import { MatchJoined, MatchResult, Member, Occupant, State, Viewport } from "./descriptors.js" */
/** @import { AnyGame, EventOf, FieldsArgument, GameTypes, InputOf, PredictorOf, ViewOf } from "./game_types.js" */
/** @import { Route } from "./join.js" */
/** @import { Link } from "./link.js" */
/** @import { Predictor } from "./prediction.js" */
/** @import { View } from "./view.js" */
/**
 * @template {GameTypes} [G=AnyGame]
 * @typedef {object} MatchOptions
 * @property {PredictorOf<G> | null} [predict] It takes the place of the game's own predictors. With null, nothing is predicted.
 * @property {number} [marginMs] How early inputs should reach the server.
 * @property {number} [interpolationDelayMs] How far behind the feed to draw. By default the delay follows the measured jitter.
 */

const DEFAULT_MARGIN_MS = 10;
const VIEWPORT_EVERY_MS = 100;
const LAST_REPLY_WAIT_MS = 5000;
const MAX_OCCUPANTS_A_SEAT = 4096;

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
 * After a drop it resumes by itself, on another worker if need be, and each event is still
 * delivered once.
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

  /** It rises whenever the match changes worker. */
  epoch;

  /** By seat, oldest first. @type {Map<number, Occupant[]>} */
  #occupants = new Map();
  #gathering = false;
  #rejoiner;
  #followedEpoch;
  /** @type {MatchResult | undefined} */
  #storedResult;
  /** @type {Link | null} */
  #link = null;
  #stats;
  /** @type {InputClock | EventClock} */
  #clock;
  /** The same, if the match is event-driven. */
  #eventClock;
  #delayTicks;
  /** In such a match: there is something that the controller has not been shown. */
  #hasNews = false;
  #outbox;
  #commands;
  /** Whether the worker has sent the result, which comes after every reply. */
  #hasAllReplies = false;
  #lastReplyTimer = 0;
  #interpolator;
  #interpolationDelayMs;
  /** @type {Prediction | null} */
  #prediction = null;
  /** @type {PredictorOf<G> | null | undefined} */
  #predict;
  /** The rules of the present connection. */
  #joinedRulesId;
  /** After an upgrade, what describes the new rules, until their first state comes. @type {MatchJoined | null} */
  #upgrade = null;
  /** @type {Picture | null} */
  #picture = null;
  /** @type {View | null} */
  #view = null;
  /** @type {((view: ViewOf<G>) => InputOf<G> | void) | null} */
  #controller = null;
  /** @type {Viewport | null} */
  #viewport = null;
  #viewportTimer = 0;
  #acknowledged = 0;
  #lastEvent = 0;
  /** @type {EventOf<G, [tick: number]>[] | null} */
  #heldEvents = [];
  #awaitingFullState = false;
  #timer = 0;
  #timerAt = Infinity;
  #isInTick = false;

  /**
   * Resolves once there is a state to show.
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
    await match.#until(() => match.#picture);
    // The first events come with the first state, before the caller can have added a handler.
    setTimeout(() => {
      const held = match.#heldEvents ?? [];
      match.#heldEvents = null;
      for (const event of held) match.emit("event", ...event);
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
    /** -1 for a spectator. */
    this.seat = joined.seat;
    this.tickHz = joined.tick_hz;
    /** That of the match's rules. */
    this.version = joined.game_version;
    /** It changes whenever the rules do, even by an edit that keeps their version. */
    this.rulesId = this.#joinedRulesId = joined.rules_id;
    this.schema = joined.schema;
    /** The values of the enums that columns hold, as in `enums.Suit.HEARTS`. */
    this.enums = /** @type {G["enums"]} */ (enumsOf(joined.schema));
    /** Empty in a game without teams. */
    this.teamNames = joined.team_names;
    this.content = JSON.parse(joined.content_json);
    this.options = /** @type {G["options"]} */ (optionsOf(joined));
    /** The length of a replay; 0 for a live match. */
    this.replayTicks = joined.replay_ticks;
    /** Where a replay begins. It is not 0 in a world's later ones. */
    this.replayFirstTick = joined.replay_first_tick;
    this.#rejoiner = rejoiner;
    this.epoch = this.#followedEpoch = Number(joined.epoch);
    this.#stats = stats;
    /** Whether a state comes only when something has happened. */
    this.eventDriven = joined.event_driven;
    this.#eventClock = joined.event_driven ? new EventClock(this.tickHz) : null;
    this.#clock = this.#eventClock ?? new InputClock(this.tickHz, marginMs);
    this.#delayTicks = joined.delay_ticks;
    this.#outbox = new Outbox(this.schema.input);
    this.#commands = new CommandOutbox(this.schema.commands);
    this.#interpolator = new Interpolator(this.schema, this.tickHz, interpolationDelayMs);
    this.#interpolationDelayMs = interpolationDelayMs;
    this.usePredictor(predict);
  }

  /**
   * As the option `predict`. An upgrade goes back to the game's own predictors, unless this is null.
   * @param {PredictorOf<G> | null} [predict]
   */
  usePredictor(predict) {
    this.#predict = predict;
    const predictor = predict === undefined ? servedPredictor(this.schema, this.options) : predict;
    this.#prediction =
      predictor && this.seat >= 0 && !this.eventDriven
        ? new Prediction(this.schema, /** @type {Predictor} */ (predictor), this.seat, this.tickHz)
        : null;
    this.#prediction?.setPace(this.speed, this.paused);
    this.#view = null;
  }

  get paused() {
    return this.#clock.paused;
  }

  /** Whether it is paused only until its players have connected. */
  get gathering() {
    return this.#gathering;
  }

  get speed() {
    return this.#clock.speed;
  }

  get confirmedTick() {
    return this.#picture?.tick ?? -1;
  }

  /** The match's time, for a countdown. In an event-driven match it goes on between states. */
  get presentTick() {
    if (!this.#eventClock || this.result) return this.confirmedTick;
    const tick = this.#eventClock.tickAt(performance.now()) - this.#delayTicks;
    return Math.max(tick, this.confirmedTick);
  }

  /** The earliest tick that `viewAt` can show. */
  get oldestTick() {
    return this.#interpolator.pictures[0].tick;
  }

  get stats() {
    return { ...this.#stats, roundTripMs: this.#link?.roundTripMs ?? 0 };
  }

  /** The newest state, with your own and shared rows predicted. Read it; do not change it. */
  get view() {
    this.#view ??= viewOf(this.schema, /** @type {Picture} */ (this.#picture));
    return /** @type {ViewOf<G>} */ (this.#view);
  }

  /** What to draw now: predicted rows glide between ticks, and others a little behind. */
  interpolated() {
    const now = performance.now();
    const view = this.#interpolator.viewAt(this.#interpolator.renderTick(now));
    this.#stats.interpolationDelayMs = this.#interpolator.clock.delayMs;
    if (this.#predicting) this.#prediction?.draw(view, now);
    if (this.eventDriven) view.tick = this.presentTick;
    return /** @type {ViewOf<G>} */ (view);
  }

  /** A recent tick, which may be fractional, with nothing predicted. @param {number} tick */
  viewAt(tick) {
    return /** @type {ViewOf<G>} */ (this.#interpolator.viewAt(tick));
  }

  /** Who had a seat at a tick, or had last had it. @param {number} seat @param {number} tick */
  occupantAt(seat, tick) {
    return this.#occupants.get(seat)?.findLast((each) => each.since_tick <= tick)?.member;
  }

  /** Keep this many states for `viewAt`, as far as a fixed share of memory allows. @param {number} states */
  keepHistory(states) {
    this.#interpolator.keep = states;
  }

  /** Set the next tick's input. Held fields keep their values. @param {InputOf<G>} changes */
  send(changes) {
    this.#outbox.set(changes);
    if (this.eventDriven) this.#setTimer();
  }

  /**
   * Send and predict the next tick's input now, so that a press shows on the next frame instead of
   * waiting for that tick. It applies on the same tick as it would have. This does nothing if that
   * would put the client more than a tick early, or if nothing is being predicted.
   */
  flushInput() {
    if (!this.#link || !this.#predicting || this.#isInTick) return;
    if (this.#clock instanceof EventClock) return;
    const now = performance.now();
    const tick = this.#clock.takeEarly(now);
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
    this.#controller = controller;
    this.#hasNews = true;
    if (this.eventDriven) this.#setTimer();
  }

  /**
   * Call `handler` for each event of one type.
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
    this.#viewport = viewport;
    this.#viewportTimer ||= setTimeout(() => {
      this.#viewportTimer = 0;
      if (this.#viewport) this.#link?.send("Viewport", this.#viewport);
    }, VIEWPORT_EVERY_MS);
  }

  /** In a replay, or a room with `pace_control`. @param {{speed?: number, paused?: boolean}} pace */
  setPace(pace) {
    this.#link?.send("SetPace", pace);
  }

  /** In a replay. @param {number} tick */
  seek(tick) {
    if (!this.replayTicks) throw new TickwrightError("NOT_ALLOWED", "only a replay can seek");
    this.#link?.send("Seek", { tick });
  }

  /** Resolves with the result, or rejects if the match is lost or closed first. @returns {Promise<MatchResult>} */
  finished() {
    return this.#until(() => this.result);
  }

  /** For the client that opened it: the gateway has sent a ticket. @param {Route} route */
  follow(route) {
    if (this.#rejoiner.offer(route) && this.status === "connected") this.#resume();
  }

  /** And the stored result. While its worker is connected, the last ticks come first. @param {MatchResult} result */
  settle(result) {
    this.#storedResult = result;
    if (this.status !== "connected" || Number(result.epoch) !== this.epoch)
      this.#endOnceAnswered(result);
  }

  /** Take the result, from the worker or else from the gateway. @param {MatchResult} result */
  end(result) {
    if (this.status === "closed") return;
    this.result = result;
    this.#view = null;
    this.#interpolator.clock.setPace(1, true);
    this.emit("result", result);
    this.close();
  }

  /** Disconnect. The seat stays yours until you leave the room. */
  close() {
    this.#setStatus("closed");
  }

  get #predicting() {
    return this.#prediction !== null && !this.paused && !this.result;
  }

  /** @template T @param {() => T | null} find @returns {Promise<T>} */
  #until(find) {
    return new Promise((resolve, reject) => {
      const check = () => {
        const found = find();
        if (found) resolve(found);
        else if (this.status === "closed") reject(this.failure ?? lost("the match was closed"));
        else return;
        for (const stop of stops) stop();
      };
      const stops = [this.on("state", check), this.on("status", check)];
      check();
    });
  }

  /** A worker keeps an ended match a while, so the reply to a winning move can be fetched. @param {MatchResult} result */
  #endOnceAnswered(result) {
    if (!this.#commands.isInDoubt) this.end(result);
    else this.#lastReplyTimer ||= setTimeout(() => this.end(result), LAST_REPLY_WAIT_MS);
  }

  #sendCommands() {
    if (!this.#link) return;
    for (const command of this.#commands.takeUnsent()) this.#link.send("SendCommand", command);
  }

  /** @param {Status} status @param {Error} [error] */
  #setStatus(status, error) {
    if (this.status === "closed") return;
    const awaited = this.#lastReplyTimer && !this.result && this.#storedResult;
    if (status === "closed" && awaited) return this.end(awaited);
    [this.status, this.failure] = [status, error];
    if (status === "closed") {
      this.#rejoiner.close();
      clearTimeout(this.#lastReplyTimer);
      this.#commands.close({ hasResult: this.result !== null, hasAllReplies: this.#hasAllReplies });
    }
    if (status !== "connected") {
      this.#link?.close();
      this.#link = null;
      clearTimeout(this.#timer);
      this.#timerAt = Infinity;
    }
    this.emit("status", status, error);
  }

  /** @param {Link} link @param {MatchJoined} joined */
  #adopt(link, joined) {
    if (this.status === "closed") return link.close();
    [this.#link, this.epoch] = [link, Number(joined.epoch)];
    this.#noteRules(joined);
    this.members = joined.members;
    // An older server says only who sits where now.
    const fromTheStart = joined.members.map((member) => ({ since_tick: 0, member }));
    for (const each of joined.occupants.length ? joined.occupants : fromTheStart) this.#seat(each);
    link.onMessage = (type, message) => this.#receive(link, type, message);
    link.onDrop = (error) =>
      mayPass(error) ? this.#resume(error) : this.#setStatus("closed", error);
    const outbox = this.#outbox;
    outbox.sequence = Math.max(outbox.sequence, joined.last_input);
    outbox.reconnected();
    for (const input of outbox.unacknowledged) {
      if (input.sequence > joined.last_input) link.send(...outbox.messageFor(input));
    }
    this.#commands.reconnected(joined.last_command);
    this.#sendCommands();
    if (this.#viewport) link.send("Viewport", this.#viewport);
    this.#setStatus("connected");
  }

  /** What is sent must fit new rules at once. What is shown waits for their first state. @param {MatchJoined} joined */
  #noteRules(joined) {
    if (!this.#joinedRulesId || joined.rules_id === this.#joinedRulesId) return;
    if (!joined.schema) throw malformed("the match has no schema");
    this.#joinedRulesId = joined.rules_id;
    this.#outbox.followUpgrade(joined.schema.input);
    this.#commands.followUpgrade(joined.schema.commands);
    this.#upgrade = joined;
  }

  /** @param {MatchJoined} joined */
  #showRules(joined) {
    this.#upgrade = null;
    this.version = joined.game_version;
    this.rulesId = joined.rules_id;
    this.schema = joined.schema ?? this.schema;
    this.enums = /** @type {G["enums"]} */ (enumsOf(this.schema));
    this.teamNames = joined.team_names;
    this.content = JSON.parse(joined.content_json);
    this.options = /** @type {G["options"]} */ (optionsOf(joined));
    const { keep } = this.#interpolator;
    this.#interpolator = new Interpolator(this.schema, this.tickHz, this.#interpolationDelayMs);
    this.#interpolator.keep = keep;
    this.#interpolator.clock.setPace(this.speed, this.paused);
    this.#picture = null;
    this.predictionFailure = undefined;
    this.usePredictor(this.#predict === null ? null : undefined);
  }

  /** It replaces any from its tick on, which a reconnection repeats. @param {Occupant} occupant */
  #seat(occupant) {
    const seat = occupant.member?.seat ?? 0;
    const known = this.#occupants.get(seat) ?? [];
    const earlier = known.filter((each) => each.since_tick < occupant.since_tick);
    this.#occupants.set(seat, [...earlier, occupant].slice(-MAX_OCCUPANTS_A_SEAT));
  }

  /** @param {Error} [drop] */
  async #resume(drop) {
    this.#setStatus("reconnecting");
    if (this.#storedResult) this.#endOnceAnswered(this.#storedResult);
    if (this.result) return;
    const from = {
      epoch: this.#followedEpoch,
      last_tick: this.confirmedTick,
      last_event: this.#lastEvent,
      oldest_unanswered: this.#commands.oldestUnanswered,
      rules_id: this.#joinedRulesId,
    };
    try {
      const adopt = this.#adopt.bind(this);
      await this.#rejoiner.join(this.#stats, this.#picture ? from : {}, adopt, drop);
      this.#stats.reconnects++;
    } catch (error) {
      this.#setStatus("closed", /** @type {Error} */ (error));
    }
  }

  /** @param {Link} link @param {string} type @param {any} message */
  #receive(link, type, message) {
    if (type === "State") {
      // Not on joining: until now, what this client had was still the last owner's.
      this.#followedEpoch = this.epoch;
      if (this.#upgrade) {
        this.#showRules(this.#upgrade);
        this.#takeState(link, message, () => this.emit("upgrade"));
        this.#takeEvents(message);
      } else {
        this.#takeEvents(message);
        this.#takeState(link, message);
      }
    } else if (type === "MatchJoined") {
      this.#noteRules(message); // A replay has crossed an upgrade.
    } else if (type === "InputAck") {
      this.#acknowledged = message.sequence;
      this.#stats.inputMarginMs = message.margin_ms ?? this.#stats.inputMarginMs;
      this.#clock.steer(message, this.#outbox.sequence);
    } else if (type === "Pace") {
      this.#clock.setPace(message, performance.now(), link.roundTripMs, this.#outbox.sequence);
      this.#interpolator.clock.setPace(this.speed, this.paused || this.eventDriven);
      this.#prediction?.setPace(this.speed, this.paused);
      this.#gathering = message.gathering;
      this.emit("pace");
    } else if (type === "Occupant") {
      this.#seat(message);
    } else if (type === "CommandReply") {
      this.#commands.receive(message);
    } else if (type === "MatchResult") {
      this.#hasAllReplies = true;
      this.end(message);
    } else if (type === "Error" && message.code === "INPUT_REFUSED") {
      this.#stats.inputsRefused++;
      this.#outbox.refused(message.request);
    } else if (type === "Error") {
      this.emit("refusal", new TickwrightError(message.code, message.message));
    }
    // A predicted view takes in the new state only on this client's next tick.
    if (!this.#predicting) this.#commands.settleThrough(this.confirmedTick);
    this.#setTimer();
  }

  /** @param {State} state */
  #takeEvents({ events, first_event, event_gap }) {
    if (event_gap) this.#stats.eventGaps++;
    if (first_event) this.#lastEvent = Number(first_event) + events.length - 1;
    for (const { type, values, tick } of events) {
      const kind = this.schema.events[type];
      if (kind?.columns.length !== values.length)
        throw malformed("an event does not fit the schema");
      const heard = [kind.name, valuesFrom(kind, values), tick];
      const event = /** @type {EventOf<G, [tick: number]>} */ (heard);
      if (this.#heldEvents) this.#heldEvents.push(event);
      else this.emit("event", ...event);
    }
  }

  /** @param {Link} link @param {State} state @param {() => void} [beforeTelling] */
  #takeState(link, state, beforeTelling) {
    const { tick, back, delta } = state;
    if (back && tick - back !== this.#picture?.tick) {
      if (!this.#awaitingFullState) link.send("NeedFullState");
      this.#awaitingFullState = true;
      return;
    }
    this.#awaitingFullState = false;
    this.#picture = applyDelta(this.schema, back ? this.#picture : null, tick, delta);
    // After a seek there is nothing to glide from.
    if (!back && this.replayTicks) this.#interpolator.forget();
    const jumps = this.#interpolator.add(this.#picture, state, performance.now());
    this.#prediction?.noteJumps(jumps);
    this.#outbox.acknowledge(this.#acknowledged);
    if (!this.#predicting) this.#view = null;
    this.#hasNews = true;
    beforeTelling?.();
    this.emit("state", tick);
  }

  #setTimer() {
    const hasInput = this.#eventClock && this.#outbox.hasChange && !this.#outbox.full;
    if (hasInput || (this.#hasNews && this.#controller)) this.#eventClock?.askForTick();
    const { nextAt } = this.#clock;
    if (this.seat < 0 || !this.#link || !this.#picture || nextAt >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = nextAt;
    this.#timer = setTimeout(
      () => {
        const now = performance.now();
        this.#runTick(this.#clock.takeDue(now), now);
      },
      Math.ceil(nextAt - performance.now()),
    );
  }

  /** Run a tick, if there is one, and set the timer for the next. @param {number | null} tick @param {number} now */
  #runTick(tick, now) {
    clearTimeout(this.#timer);
    this.#timerAt = Infinity;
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

  /** @param {number} tick @param {number} now */
  #step(tick, now) {
    if (!this.#picture || this.#upgrade) return;
    if (this.eventDriven) return this.#stepOnEvent();
    if (!this.#outbox.full) {
      const changes = this.#controller?.(this.view);
      if (changes) this.send(changes);
      const input = this.#outbox.stamp(tick, this.#interpolator.viewTick(now));
      this.#link?.stream(...this.#outbox.messageFor(input));
      this.#stats.inputsSent++;
    }
    if (!this.#prediction) return;
    this.#view = viewOf(this.schema, this.#picture);
    try {
      if (this.#prediction.run(this.#view, this.#outbox, tick + this.speed - 1))
        this.#stats.corrections++;
      this.#prediction.beginDrawingTick(this.#clock.nextAt - this.#clock.periodMs, now);
    } catch (error) {
      if (!(error instanceof PredictionError)) throw error;
      this.#prediction = null;
      this.#view = null;
      this.#reportFault(error);
    }
    const fault = this.#prediction?.firstFault;
    if (fault && !this.predictionFailure) this.#reportFault(fault);
  }

  /** Ask the controller if there is news, and send an input only if it changes something. */
  #stepOnEvent() {
    const hadNews = this.#hasNews;
    this.#hasNews = false;
    const changes = hadNews && this.#controller?.(this.view);
    if (changes) this.#outbox.set(changes);
    if (this.#outbox.full || !this.#outbox.hasChange) return;
    // With no tick, it applies as soon as it arrives.
    this.#link?.send(...this.#outbox.messageFor(this.#outbox.stamp(0, 0)));
    this.#stats.inputsSent++;
  }

  /** @param {PredictionError} error */
  #reportFault(error) {
    this.predictionFailure = error;
    const outcome = error.isFinal ? "is playing on without prediction" : "could not predict a tick";
    console.warn(`Tickwright ${outcome}: ${error.message}`);
    this.emit("predictionFailure", error);
  }
}
