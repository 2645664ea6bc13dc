// The home screen's list of the matches that a player can go back to.

import { ask } from "./dialog.js";
import { button, el, refresh, titled } from "./dom.js";

/** @import { OngoingMatch } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

const LIST_EVERY_MS = 10_000;

/** The card that lists those matches. It is hidden while there are none. @param {LocalPlayers} locals */
export function ongoingCard(locals) {
  if (!locals.games.some((game) => game.event_driven)) return null;
  const [player] = locals.players;
  const list = el("ul", "rows");
  const card = el(
    "section",
    { className: "card", hidden: true },
    el("h2", "", "Your matches"),
    list,
  );

  /** @param {OngoingMatch} match */
  function listed({ match_id: id, game, title, seat, members, turn }) {
    /** @param {(seat: number) => boolean} isWanted */
    const names = (isWanted) =>
      members.flatMap((each) => (isWanted(each.seat) ? [each.name] : [])).join(", ");
    const others = names((each) => each !== seat);
    const awaited = names((each) => turn.includes(each));
    const isMine = turn.includes(seat);
    const facts = [
      title || titled(game),
      isMine ? "your turn" : awaited && `waiting for ${awaited}`,
    ];
    const resign = () =>
      ask(
        "Resign the match?",
        "Resign",
        () => player.resign(id).then(load),
        el("p", "muted", "You give up your seat, and the result will say that you left."),
      );
    return el(
      "li",
      "",
      el(
        "div",
        "grow",
        el("bdi", "strong", others || "On your own"),
        el("small", "", facts.filter(Boolean).join(" · ")),
      ),
      button("Resign", resign, "quiet"),
      button("Open", () => player.returnToMatch(id), isMine ? "primary" : ""),
    );
  }

  async function load() {
    const matches = await player.ongoingMatches().catch(() => null);
    if (!matches) return;
    card.hidden = matches.length === 0;
    refresh(list, ...matches.map(listed));
  }

  async function poll() {
    if (!document.hidden) await load();
    setTimeout(() => card.isConnected && poll(), LIST_EVERY_MS);
  }
  poll();
  return card;
}
