// How a card looks, wherever it is.

import { dom } from "tickwright";

const { el } = dom;

/**
 * One entry of the catalogue in cards.py.
 * @typedef {{name: string, kind: number, power: number, text: string, price: number}} Card
 */

/**
 * An element that shows a card. A `power` other than the card's own is marked as raised or lowered.
 * @param {Card} card @param {number} power What it has now, if that is not what is printed.
 */
export function cardFace(card, power = card.power) {
  const change = power > card.power ? "raised" : power < card.power ? "lowered" : "";
  const src = new URL(`art/${card.name}.svg`, import.meta.url).href;
  return el(
    "span",
    { className: `face ${card.name}`, title: card.text },
    el("b", `power ${change}`, `${power}`),
    el("img", { src, alt: "", draggable: false }),
    el("span", "title", card.name),
    el("span", "text", card.text),
  );
}
