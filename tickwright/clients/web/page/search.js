// The card for a party, and for a search while one is under way.

import { button, el, field, form, refresh, titled } from "./dom.js";
import { settingsInWords } from "./settings.js";

/** @import { PartyMember } from "../sdk/descriptors.js" */
/** @import { LocalPlayers } from "./local_players.js" */

/**
 * The card's element, and `update`, to call when the party changes.
 * @param {LocalPlayers} locals
 */
export function searchCard(locals) {
  const [player] = locals.players;
  const code = el("input", { required: true, className: "code", autocomplete: "off" });
  const alone = form(
    "inline",
    () => player.joinParty(code.value),
    field("Party code", code),
    el("button", "", "Join party"),
    button("Start a party", player.createParty),
  );
  const together = el("div", "stack");
  const ended = el("p", { className: "muted", role: "status" });

  /** @param {PartyMember} member */
  const row = ({ name, online, searching }) =>
    el(
      "li",
      "",
      el("bdi", "grow strong", name),
      el(
        "span",
        searching ? "state good" : "state",
        !online ? "Away" : searching ? "Searching" : "",
      ),
    );
  const joinSearch = () =>
    locals.search(player.party.settings ?? {}, { region: player.party.region });

  const element = el("section", { className: "card", ariaLabel: "Party" }, alone, together, ended);
  let wasSearching = false;

  function update() {
    // On a phone, the button that begins a search is a screen or two below this card.
    if (player.searching && !wasSearching) element.scrollIntoView({ block: "nearest" });
    wasSearching = player.searching;
    const { code: partyCode, members, settings, region, notice } = player.party;
    const game = locals.games.find(({ name }) => name === settings?.game);
    ended.hidden = !notice || notice === "you left the party";
    refresh(ended, settings ? `Still searching: ${notice}.` : `The search ended: ${notice}.`);
    const everyone = members.every((each) => each.searching);
    alone.hidden = members.length > 0;
    together.hidden = members.length === 0;
    refresh(
      together,
      partyCode &&
        el("div", "inline", el("h2", "grow", "Party"), el("span", "badge code", partyCode)),
      partyCode && el("ul", "rows", ...members.map(row)),
      settings &&
        el(
          "p",
          "",
          everyone
            ? `Looking for a match of ${titled(settings.game)}…`
            : `${titled(settings.game)}: waiting for the whole party`,
          el("small", "", settingsInWords(settings, game), region && ` · region ${region}`),
        ),
      settings && everyone && el("progress"),
      el(
        "div",
        "actions",
        settings && !player.searching && button("Join the search", joinSearch, "primary"),
        settings && button("Cancel search", player.cancelSearch),
        partyCode && button("Leave party", player.leaveParty),
      ),
    );
  }
  return { element, update };
}
