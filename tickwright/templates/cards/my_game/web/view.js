// What the page asks of a game: its panel on the home screen, and its table during a duel.

import { dom } from "tickwright";
import { home } from "./home.js";
import { create } from "./table.js";

const href = new URL("style.css", import.meta.url).href;
document.head.append(dom.el("link", { rel: "stylesheet", href }));

/** @type {import("tickwright").GameView} */
export default { home, create };
