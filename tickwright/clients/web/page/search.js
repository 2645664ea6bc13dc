// The card for a party, and for a search while one is under way.

import { button, el, field, form, refresh, titled } from "./dom.js";

/** @import { Client } from "tickwright" */
/** @import { PartyMember } from "../sdk/descriptors.js" */

/** @param {Client} player */
export function searchCard(player) {
  const code = el("input", { required: true, className: "code", autocomplete: "off" });
  const alone = form(
    "inline",
    () => player.joinParty(code.value),
    field("Party code", code),
    el("button", "", "Join party"),
    button("Start a party", player.createParty),
  );
  const together = el("div", "stack");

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
    player.findMatch(player.party.settings ?? {}, { region: player.party.region });

  function update() {
    const { code: partyCode, members, settings } = player.party;
    const everyone = members.every((each) => each.searching);
    together.hidden = !(alone.hidden = members.length > 0);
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
  return { element: el("section", "card", alone, together), update };
}
