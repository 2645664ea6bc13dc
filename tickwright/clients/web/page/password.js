// Asking for a room's password, wherever one turns out to be needed.

import { TickwrightError } from "tickwright";
import { ask } from "./dialog.js";
import { el, field } from "./dom.js";

/**
 * Try to enter a room, and ask for its password if it has one that is not `known`.
 * @param {string} code @param {(password: string) => unknown} enter
 */
export async function withPassword(code, enter, known = "") {
  try {
    await enter(known);
  } catch (error) {
    if (!(error instanceof TickwrightError && error.code === "WRONG_PASSWORD")) throw error;
    const input = el("input", { type: "password", required: true, autocomplete: "off" });
    const heading = `Room ${code.trim().toUpperCase()} has a password`;
    await ask(heading, "Enter", () => enter(input.value), field("Password", input));
  }
}
