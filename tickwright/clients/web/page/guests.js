// The guests who have played in this browser, so that they can come back after their tab has closed.

import { browserStorage } from "./storage.js";

/** @typedef {{userId: string, name: string, token: string}} Guest */

const MAX_GUESTS = 5;
const stored = browserStorage("guests");

/** The guests of this browser, the latest to play first. @returns {Guest[]} */
export function knownGuests() {
  try {
    return JSON.parse(stored.get() || "[]").filter((/** @type {Guest} */ each) => each.token);
  } catch {
    return [];
  }
}

/** Put a guest first among those that this browser can log in as again. @param {Guest} guest */
export function rememberGuest({ userId, name, token }) {
  const others = knownGuests().filter((each) => each.userId !== userId);
  stored.set(JSON.stringify([{ userId, name, token }, ...others].slice(0, MAX_GUESTS)));
}

/** Keep a player's latest name and token, if they are a known guest. @param {Guest} player */
export function updateGuest(player) {
  if (knownGuests().some((each) => each.userId === player.userId)) rememberGuest(player);
}

/** Remove a guest from those that this browser remembers. @param {string} userId */
export function forgetGuest(userId) {
  stored.set(JSON.stringify(knownGuests().filter((each) => each.userId !== userId)));
}
