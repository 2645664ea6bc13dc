// A room's settings in words, and the form that chooses them.

import { attempt, el, field, fill, form, select, titled } from "./dom.js";

/** @import { Manifest, RoomSettings } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

/** @param {string} option */
const titleOf = (option) => (option === "ticks" ? "Tick limit" : titled(option));

/**
 * A room's settings as text, such as "statesync · 2 seats · score limit 5".
 * @param {RoomSettings} settings @param {Manifest} [game]
 */
export function settingsInWords({ mode, seats, options }, game) {
  const chosen = (game?.options ?? []).flatMap(({ name, lifted_by }) => {
    const title = titleOf(name).toLowerCase();
    if (name === "ticks" && !Number(options.ticks)) return [];
    return Number(options[lifted_by]) ? `no ${title}` : `${title} ${options[name]}`;
  });
  const size = `${seats} seat${seats > 1 ? "s" : ""}`;
  return [titled(mode).toLowerCase(), size, ...chosen].join(" · ");
}

/**
 * The form for choosing a game and its settings, and then making a room or searching.
 * @param {LocalPlayers} locals @param {(game: Manifest) => void} onGame Hears which game is chosen.
 */
export function creationForm(locals, onGame) {
  const game = select(
    "Game",
    locals.games.map(({ name }) => [name, titled(name)]),
  );
  const title = el("input", { maxLength: 64, placeholder: "Optional" });
  const password = el("input", { type: "password", placeholder: "Optional", autocomplete: "off" });
  const details = el("div", "stack");
  /** @type {() => object} */
  let chosen = () => ({});

  const find = el("button", "", "Find a match");

  function showGame() {
    const manifest = locals.games[game.selectedIndex];
    if (!manifest) return;
    const { elements, read } = gameFields(manifest);
    fill(details, ...elements);
    chosen = read;
    find.hidden = manifest.drop_in;
    onGame(manifest);
  }
  game.onchange = showGame;
  showGame();

  /** @param {HTMLElement | null} submitter */
  const create = (submitter) => {
    const settings = { game: game.value, title: title.value, spectators: true, ...chosen() };
    // Not awaited, since the form takes nothing else until it returns.
    if (submitter === find) return void attempt(() => locals.search(settings));
    return locals.createRoom(settings, password.value);
  };
  return form(
    "stack",
    create,
    field("Game", game),
    details,
    el("div", "pairs", field("Title", title), field("Room password", password)),
    el("div", "actions", el("button", "primary", "Create room"), find),
  );
}

/** @param {Manifest} manifest */
function gameFields({ modes, min_players, max_players, late_join, options }) {
  const mode = select(
    "Mode",
    modes.map((each) => [each, titled(each)]),
  );
  const seats = numberInput(max_players, min_players, max_players);
  const controls = Object.fromEntries(
    options.map(({ name, choices, low, high, default: usual }) => {
      /** @type {[string, string][]} */
      const offered = choices.map((each) => [each, each]);
      const control = offered.length
        ? select(titled(name), offered, usual)
        : numberInput(usual, low, high);
      return [name, control];
    }),
  );
  const labelled = options.map(({ name }) =>
    field(name === "ticks" ? "Tick limit (0 is none)" : titleOf(name), controls[name]),
  );
  const pairs = el("div", "pairs", field("Mode", mode), field("Seats", seats), ...labelled);
  const note = el("small", { role: "status", hidden: true });

  pairs.oninput = () => {
    const lifted = options.filter(({ lifted_by }) => Number(controls[lifted_by]?.value));
    for (const option of options) controls[option.name].disabled = lifted.includes(option);
    const lines = lifted.map(({ name, lifted_by }) =>
      titled(`with a ${titleOf(lifted_by)} there is no ${titleOf(name)}.`),
    );
    fill(note, lines.join(" ")).hidden = !lines.length;
  };
  const read = () => ({
    mode: mode.value,
    seats: Number(seats.value),
    late_join,
    options: Object.fromEntries(
      Object.entries(controls).flatMap(([name, { value, disabled }]) =>
        disabled ? [] : [[name, value]],
      ),
    ),
  });
  return { elements: [pairs, note], read };
}

/** @param {unknown} value @param {unknown} low @param {unknown} high */
function numberInput(value, low, high) {
  return el("input", {
    type: "number",
    required: true,
    value: `${value}`,
    min: `${low}`,
    max: `${high}`,
  });
}
