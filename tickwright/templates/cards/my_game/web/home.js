// The panel on the home screen: coins, the deck, the shop and the leaderboard.

import { dom } from "tickwright";
import { cardFace } from "./card.js";

/** @import { Client, Home } from "tickwright" */
/** @import { Card } from "./card.js" */

const { button, el, fill, refresh } = dom;
const BOARD = "victories";
const BOARD_LINES = 5;

/**
 * Fill the game's panel in the lobby, where a player builds a deck and looks for a match.
 * @param {Home} host
 */
export async function home({ client, element, findMatch, attempt }) {
  const content = await client.fetch("api/cards").catch((error) => {
    const hasNoHooks = error.code === "NOT_FOUND";
    throw hasNoHooks ? new Error("decks and coins need `python server.py`") : error;
  });
  const [saved, board] = await Promise.all([client.storage.get("deck"), leaderboard(client)]);
  /** The names of the cards in the deck, as it is being edited. @type {string[]} */
  const deck = [...(saved?.value ?? content.first_deck)];
  let isSaved = true;
  let { coins, bought } = await belongings(client);

  const purse = el("span", { className: "purse", role: "status" });
  const deckState = el("span", { className: "deck-state", role: "status" });
  const saveButton = button("", () => attempt(save), "Save deck");
  const findButton = button("primary", () => attempt(findDuel), "Find a duel");
  /** @type {ReturnType<typeof tile>[]} */
  const tiles = content.cards.map(tile);

  async function save() {
    const sent = [...deck];
    await client.storage.put("deck", sent);
    isSaved = sent.join() === deck.join();
    update();
  }

  async function findDuel() {
    if (!isSaved) await save();
    await findMatch();
  }

  /** @param {Card} card */
  async function buy(card) {
    await client.fetch(`api/cards/${card.name}/buy`, { method: "POST" });
    ({ coins, bought } = await belongings(client));
    update();
  }

  /** A card, over the buttons that add, remove or buy it. @param {Card} card */
  function tile(card) {
    const copies = () => deck.filter((name) => name === card.name).length;
    /** @param {number} step */
    function change(step) {
      if (copies() + step < 0 || copies() + step > content.max_copies) return;
      if (step > 0) deck.push(card.name);
      else deck.splice(deck.indexOf(card.name), 1);
      isSaved = false;
      update();
    }
    const count = el("output", { ariaLabel: `Copies of ${card.name}` });
    const less = el("button", { ariaLabel: `Remove ${card.name}`, onclick: () => change(-1) }, "−");
    const more = el("button", { ariaLabel: `Add ${card.name}`, onclick: () => change(1) }, "+");
    const stepper = el("div", "stepper", less, count, more);
    const purchase = button(
      { className: "buy", ariaLabel: `Buy ${card.name} for ${card.price} coins` },
      () => attempt(() => buy(card).then(() => more.focus())),
      `Buy for ${card.price}`,
    );
    const item = el("li", "", cardFace(card), stepper, purchase);

    // The buttons stay, and are never disabled in mid-use, so the keyboard keeps its place.
    function show() {
      const isOwned = !card.price || bought.includes(card.name);
      item.classList.toggle("unused", !copies());
      stepper.hidden = !isOwned;
      purchase.hidden = isOwned;
      purchase.disabled = coins < card.price;
      less.ariaDisabled = `${copies() === 0}`;
      more.ariaDisabled = `${copies() === content.max_copies}`;
      refresh(count, `${copies()}`);
    }
    return { item, show };
  }

  function update() {
    const isFull = deck.length === content.deck_size;
    refresh(purse, `${coins} coins`);
    refresh(
      deckState,
      `${deck.length} of ${content.deck_size} cards, ${isSaved ? "" : "not "}saved`,
    );
    deckState.classList.toggle("wrong", !isFull);
    for (const each of tiles) each.show();
  }

  update();
  fill(
    element,
    el(
      "div",
      "harbour",
      el("header", "", el("h1", "", "my_game".replaceAll("_", " ")), purse, findButton),
      el(
        "section",
        { className: "deck", ariaLabel: "Deck" },
        el("div", "heading", el("h2", "", "Your deck"), deckState, saveButton),
        el("ul", "", ...tiles.map(({ item }) => item)),
      ),
      el("aside", "", el("h2", "", "Most victories"), board, ...howToPlay(content)),
    ),
  );
}

/** @param {Client} client */
async function belongings(client) {
  const [balances, bought] = await Promise.all([
    client.wallet.balances(),
    client.storage.get("bought"),
  ]);
  return { coins: balances.coins ?? 0, bought: bought?.value ?? [] };
}

/** The best players, and this one if they are further down. @param {Client} client */
async function leaderboard(client) {
  const [top, own] = await Promise.all([
    client.leaderboards.top(BOARD, { limit: BOARD_LINES }),
    client.leaderboards.around(BOARD, { limit: 1 }),
  ]);
  const isOnTop = top.entries.some((entry) => entry.user_id === client.userId);
  const lines = [...top.entries, ...(isOnTop ? [] : own.entries)].map((entry) =>
    el(
      "li",
      entry.user_id === client.userId ? "own" : "",
      el("span", "", `${entry.rank}`),
      el("bdi", "", entry.name),
      el("b", "", `${entry.score}`),
    ),
  );
  const empty = !lines.length && el("li", "", "Nobody has won yet.");
  return el("ol", { ariaLabel: "Leaderboard" }, ...lines, empty);
}

/** @param {Record<string, number>} content */
function howToPlay({ turns_per_wave, pearls_to_win, waves, prize, waves_for_prize }) {
  const paragraphs = [
    `Take turns to put a card on one of three shores. After ${turns_per_wave / 2} turns each, ` +
      "the wave breaks on the marked shore. The stronger side takes its pearls, its cards wash " +
      "away, and the next wave comes to the next shore.",
    `Take ${pearls_to_win} pearls to win, or have more after ${waves} waves.`,
    `A duel that you find here pays its winner ${prize} coins, unless the loser gives up before ` +
      `wave ${waves_for_prize} breaks. Rooms and rematches are for practice.`,
  ];
  return [el("h2", "", "How to play"), ...paragraphs.map((text) => el("p", "", text))];
}
