// Choosing a pick from its game's cards.

import { button, el } from "./dom.js";

/** @import { Client } from "tickwright" */
/** @import { Manifest, Member } from "../sdk/descriptors.js" */

/** What the lobby calls each pick. @param {Manifest} game */
export const pickTitles = ({ picks, pick_cards }) =>
  picks.map((name, place) => pick_cards[place]?.title ?? name);

/** Every card to choose from, and all that the chosen one says. @param {Manifest} game @param {Client} player @param {Member} member */
export function pickGallery({ name, pick_cards: cards }, player, member) {
  const choices = cards.map(({ title, icon }, place) => {
    const choice = button(title, () => player.setPick(place), "pick");
    if (icon) choice.prepend(el("img", { src: `games/${name}/${icon}`, alt: "" }));
    choice.ariaPressed = `${place === member.pick}`;
    return choice;
  });
  const { title, description, details } = cards[member.pick];
  return el(
    "section",
    { className: "card", ariaLabel: `Pick for ${member.name}` },
    el("h2", "", "Pick for ", el("bdi", "", member.name)),
    el("div", "picks", ...choices),
    el("p", "", el("b", "", title), description && `. ${description}`),
    el("ul", "details", ...details.map((line) => el("li", "", line))),
  );
}
