// The table during a duel. It only shows the state and sends commands: the server decides.

import { TickwrightError, dom } from "tickwright";
import { cardFace } from "./card.js";

/** @import { Host, Row, Scene, View } from "tickwright" */
/** @import { Card } from "./card.js" */

const { button, el, fill, refresh } = dom;
const SHORES = ["Cove", "Reef", "Sandbar"];
const SHORE_KEYS = ["A", "S", "D"];
const NOBODY = -1;
const HURRY_SECONDS = 8;

/** A sentence for each `Why` in tables.py. @type {Record<string, string>} */
const REASONS = {
  NOT_YOUR_TURN: "It is not your turn.",
  NOT_IN_HAND: "That card is not in your hand.",
  SHORE_FULL: "Your side of that shore is full.",
  TOO_SHALLOW: "A whale cannot go where the wave breaks next.",
  TOO_SOON: "Wait a moment before you taunt again.",
};

/** @param {number} count */
const pearlsInWords = (count) => `${count} pearl${count === 1 ? "" : "s"}`;

/** Make the card table for one match. @param {Host} host @returns {Scene} */
export function create({ match, localSeats, nameOf, hud, playing }) {
  const { content } = match;
  /** @type {Map<number, Card>} */
  const cards = new Map(content.cards.map((/** @type {Card} */ card) => [card.kind, card]));
  /** @param {Row} row */
  const faceOf = (row) => cardFace(/** @type {Card} */ (cards.get(row.kind)), row.power);
  const isPlaying = localSeats.length > 0;
  const me = localSeats[0] ?? 0;
  const rival = 1 - me;
  /** @type {Row[]} */
  let hand = [];
  /** The id of the card that has been picked up. @type {number | undefined} */
  let chosen;
  let shownState = "";

  // Controls are made once and then only filled in, so that they keep the keyboard's focus.
  const players = [playerBar(), playerBar()];
  const shores = SHORES.map(shoreButton);
  const slots = Array.from({ length: content.hand_size }, (_, place) =>
    el("button", { className: "slot", onclick: () => choose(place) }),
  );
  const prompt = el("span", { role: "status" });
  const clock = el("span", { className: "clock", role: "timer" });
  const notice = el("p", { className: "notice", role: "alert" });
  const words = el("input", { ariaLabel: "Taunt", placeholder: "Taunt…", required: true });
  const concede = button("quiet", confirmConcession, "Concede");
  const controls = el(
    "div",
    "controls",
    el("form", { onsubmit: taunt }, words, el("button", "", "Say")),
    button("", () => send("pass"), "Pass"),
    concede,
  );
  fill(
    hud,
    el(
      "div",
      "duel",
      players[rival].element,
      el("div", "shores", ...shores.map((shore) => shore.element), notice),
      players[me].element,
      el("div", "prompt", prompt, clock),
      isPlaying && el("div", { className: "hand", role: "group", ariaLabel: "Hand" }, ...slots),
      isPlaying && controls,
    ),
  );
  if (isPlaying) addEventListener("keydown", onKey, { signal: playing });

  /** Send a command, and show why if it is refused. @param {string} name @param {{}} fields */
  async function send(name, fields = {}) {
    fill(notice);
    try {
      await match.command(name, fields);
      return true;
    } catch (error) {
      if (!(error instanceof TickwrightError)) throw error;
      const reason = error.code === "TOO_LARGE" ? "That is too long." : REASONS[error.reason];
      fill(notice, el("span", "refused", reason ?? error.message));
      return false;
    }
  }

  /** @param {number} place */
  function choose(place) {
    chosen = hand[place]?.id;
  }

  /** @param {number} shore */
  async function playOn(shore) {
    if (chosen === undefined) fill(notice, el("span", "refused", "Choose a card first."));
    else await send("play", { card: chosen, shore });
  }

  /** @param {SubmitEvent} event */
  async function taunt(event) {
    event.preventDefault();
    if (!(await send("taunt", { words: words.value }))) return;
    words.value = "";
    words.blur();
  }

  async function confirmConcession() {
    if (concede.textContent === "Really?") return send("concede");
    fill(concede, "Really?");
    setTimeout(() => fill(concede, "Concede"), 4000);
  }

  /** @param {KeyboardEvent} event */
  function onKey({ code, target, repeat, ctrlKey, metaKey, altKey }) {
    if (target === words || repeat || ctrlKey || metaKey || altKey) return;
    const shore = SHORE_KEYS.findIndex((key) => code === `Key${key}`);
    if (shore >= 0) playOn(shore);
    if (code.startsWith("Digit")) choose(Number(code.at(-1)) - 1);
  }

  function playerBar() {
    const facts = el("div", "facts");
    const speech = el("div", { className: "speech", role: "log" });
    /** @param {Row} player @param {Row} duel */
    function show({ seat, pearls, cards_held }, duel) {
      const won = { className: "pearls", role: "img", ariaLabel: pearlsInWords(pearls) };
      const track = Array.from({ length: content.pearls_to_win }, (_, place) =>
        el("i", place < pearls ? "pearl" : "pearl missing"),
      );
      const held = { className: "backs", role: "img", ariaLabel: `${cards_held} cards in hand` };
      facts.classList.toggle("moving", duel.turn === seat);
      refresh(
        facts,
        el("bdi", "", nameOf(seat)),
        el("span", won, ...track),
        el("span", held, ...Array.from({ length: cards_held }, () => el("i"))),
      );
    }
    return { element: el("div", "player", facts, speech), speech, show };
  }

  /** @param {string} name @param {number} index */
  function shoreButton(name, index) {
    const sides = [el("span", "side"), el("span", "side")];
    const middle = el("span", "middle-line");
    const element = el(
      "button",
      { className: "shore", onclick: () => playOn(index), disabled: !isPlaying },
      sides[rival],
      middle,
      sides[me],
    );
    /** @param {View} view */
    function show({ tables }) {
      const [duel] = tables.duel;
      const { pearls } = tables.shore[index];
      const [theirs, mine] = [rival, me].map((seat) => {
        const here = tables.creature.filter((each) => each.shore === index && each.seat === seat);
        refresh(sides[seat], ...here.map(faceOf));
        return here.reduce((sum, each) => sum + each.power, 0);
      });
      const wavesAway =
        (index - (duel.waves_broken % SHORES.length) + SHORES.length) % SHORES.length;
      const wave = duel.waves_broken + wavesAway + 1;
      const when = wave > content.waves ? "No more waves" : `Wave ${wave} of ${content.waves}`;
      element.classList.toggle("next", wavesAway === 0);
      element.classList.toggle("breaking", wavesAway === 0 && duel.turn === NOBODY);
      element.classList.toggle("open", chosen !== undefined && duel.turn === me);
      element.ariaLabel = `${name}: ${pearlsInWords(pearls)}, ${mine} against ${theirs}. ${when}`;
      refresh(
        middle,
        el("b", theirs > mine ? "total theirs" : "total", `${theirs}`),
        el("span", "place", isPlaying && el("kbd", "", SHORE_KEYS[index]), name),
        el("span", "pearls", ...Array.from({ length: pearls }, () => el("i", "pearl"))),
        el("span", "when", when),
        el("b", mine > theirs ? "total mine" : "total", `${mine}`),
      );
    }
    return { element, show };
  }

  /** @param {Row} duel */
  function promptFor({ turn, turns_taken }) {
    if (turn === NOBODY) return "The wave is breaking…";
    const left = content.turns_per_wave - turns_taken;
    const whose = isPlaying && turn === me ? "Your turn" : `${nameOf(turn)}'s turn`;
    return `${whose} · ${left === 1 ? "the last" : `${left} turns`} before the wave`;
  }

  /** @param {View} view */
  function showTable(view) {
    const [duel] = view.tables.duel;
    hand = view.tables.hand_card.filter((card) => card.seat === me);
    if (!hand.some((card) => card.id === chosen)) chosen = undefined;
    for (const player of view.tables.player) players[player.seat].show(player, duel);
    for (const shore of shores) shore.show(view);
    slots.forEach((slot, place) => {
      const card = hand[place];
      slot.hidden = !card;
      slot.ariaPressed = `${card?.id === chosen}`;
      if (card) refresh(slot, faceOf(card), el("kbd", "", `${place + 1}`));
    });
    prompt.classList.toggle("yours", isPlaying && duel.turn === me);
    refresh(prompt, promptFor(duel));
  }

  return {
    update(view) {
      const [duel] = view.tables.duel ?? [];
      if (!duel?.deadline) return; // The hands have yet to be drawn.
      const state = JSON.stringify([view.tables, chosen]);
      if (state !== shownState) showTable(view);
      shownState = state;
      const seconds = Math.max(0, Math.ceil((duel.deadline - view.tick) / match.tickHz));
      clock.classList.toggle("hurry", seconds <= HURRY_SECONDS);
      refresh(clock, duel.turn !== NOBODY && timeLeft(seconds));
    },

    onEvent(name, fields) {
      // `el` makes a text node of a string, so markup in a taunt is only ever shown.
      if (name === "taunted") fill(players[fields.seat].speech, el("bdi", "", `${fields.words}`));
      if (name === "wave_broke") {
        const { winner, pearls } = fields;
        const taken = () => `${nameOf(winner)} takes ${pearlsInWords(pearls)}.`;
        fill(notice, el("span", "", winner === NOBODY ? "A tie. The pearls stay." : taken()));
      }
    },

    figures: (seat) => ({ Pearls: match.view.tables.player[seat].pearls }),
  };
}

/** A turn may last for days. @param {number} seconds */
function timeLeft(seconds) {
  if (seconds <= 120) return `${seconds} s`;
  return seconds <= 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
