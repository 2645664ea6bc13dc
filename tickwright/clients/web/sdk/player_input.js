// Decides when a player's input is sent, and what it is.

import { InputClock } from "./clock.js";
import { EventClock } from "./event_clock.js";
import { LatePaceDetector } from "./late_pace.js";
import { Outbox } from "./outbox.js";

/** @import { InputAck, MatchJoined, Pace, Schema } from "./descriptors.js" */
/** @typedef {(view: any) => Record<string, unknown> | void} Controller */

/**
 * A player's clock, unacknowledged inputs and controller. It has no socket or timer: it says when
 * its next tick is due, and returns the messages to send.
 */
export class PlayerInput {
  /** @type {InputClock | EventClock} */
  clock;
  outbox;
  #latePace;
  /** @type {Controller | null} */
  #controller = null;
  /** Whether the controller has yet to be shown the newest state. */
  #hasUnseenState = false;
  /** The last input that the next state will have applied. */
  #acknowledged = 0;

  /** @param {Schema} schema @param {MatchJoined} joined @param {number} marginMs */
  constructor(schema, { event_driven, tick_hz }, marginMs) {
    this.clock = event_driven ? new EventClock(tick_hz) : new InputClock(tick_hz, marginMs);
    this.outbox = new Outbox(schema.input);
    this.#latePace = new LatePaceDetector(tick_hz);
  }

  /** Have a function choose each input. @param {Controller | null} controller */
  drive(controller) {
    this.#controller = controller;
    this.#hasUnseenState = true;
  }

  /**
   * Set the clock to the server's schedule.
   * @param {Pace} pace @param {number} now @param {number} roundTripMs
   */
  receivePace(pace, now, roundTripMs) {
    this.clock.setPace(pace, now, roundTripMs, this.outbox.sequence);
    this.#latePace.notePace(pace, now);
  }

  /**
   * Note which input the server has applied, and steer the clock by how early inputs arrive.
   * @param {InputAck} ack
   */
  receiveAck(ack) {
    this.#acknowledged = ack.sequence;
    this.clock.steer(ack, this.outbox.sequence);
  }

  /**
   * A state has been applied, so the inputs acknowledged before it need no more predicting.
   * @param {number} liveTick The state's tick, plus a spectator's delay.
   * @param {number} now @param {number} roundTripMs
   */
  noteState(liveTick, now, roundTripMs) {
    const pace = this.#latePace.betterPace(liveTick, now);
    if (pace) this.receivePace(pace, now, roundTripMs);
    this.outbox.acknowledge(this.#acknowledged);
    this.#hasUnseenState = true;
  }

  /** When the next tick is due, or Infinity. An event-driven match has one only if it has work. */
  scheduleTick() {
    if (this.clock instanceof EventClock) {
      const mustAskController = this.#hasUnseenState && Boolean(this.#controller);
      if (this.#canSendChange || mustAskController) this.clock.askForTick();
    }
    return this.clock.nextAt;
  }

  /** Let the controller, if there is one, set the next input. @param {() => unknown} getView */
  askController(getView) {
    const changes = this.#controller?.(getView());
    if (changes) this.outbox.set(changes);
  }

  /** The message that sends the next input for a tick. @param {number} tick @param {number} viewTick */
  takeMessage(tick, viewTick) {
    return this.outbox.messageFor(this.outbox.takeInput(tick, viewTick));
  }

  /**
   * In an event-driven match: show the controller any new state, and return a message only if the
   * input changes something.
   * @param {() => unknown} getView
   */
  takeMessageIfChanged(getView) {
    if (this.#hasUnseenState) {
      this.#hasUnseenState = false;
      this.askController(getView);
    }
    // With no tick, the input applies as soon as it arrives.
    return this.#canSendChange ? this.takeMessage(0, 0) : null;
  }

  /** The messages that a new connection must begin with. @param {number} lastInput The last that the server has. */
  takeResends(lastInput) {
    this.outbox.reconnected(lastInput);
    const unreceived = this.outbox.unacknowledged.filter((input) => input.sequence > lastInput);
    return unreceived.map((input) => this.outbox.messageFor(input));
  }

  get #canSendChange() {
    return this.outbox.hasChange && !this.outbox.full;
  }
}
