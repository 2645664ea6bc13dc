// The part of the home screen that belongs to a game, if its view has a `home`.

import { act, el, fill, sentence, titled } from "./dom.js";
import { loadView } from "./stage.js";

/** @import { Manifest } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

/** An element that shows one game's panel at a time. @param {LocalPlayers} locals */
export function gamePanel(locals) {
  const element = el("div", "game-panel");
  let showing = new AbortController();

  /** Replace the panel with this game's. @param {Manifest} game */
  async function show({ name, late_join }) {
    showing.abort();
    showing = new AbortController();
    const { signal } = showing;
    const panel = el("section", { ariaLabel: titled(name) });
    fill(element);
    try {
      const view = await loadView(name);
      if (!view.home || signal.aborted) return;
      fill(element, panel);
      await view.home({
        client: locals.players[0],
        element: panel,
        showing: signal,
        attempt: act,
        findMatch: (settings, options) =>
          locals.search({ game: name, spectators: true, late_join, ...settings }, options),
      });
    } catch (error) {
      if (signal.aborted) return;
      const problem = el("p", { className: "problem", role: "alert" }, sentence(error));
      fill(element, el("section", "card", el("h2", "", titled(name)), problem));
    }
  }
  return { element, show, close: () => showing.abort() };
}
