// The one or two players in this window, each on a connection of their own.

import { TickwrightError, connect } from "tickwright";
import { ownSocket, toast } from "./dom.js";
import { loadView } from "./stage.js";

/** @import { Client } from "tickwright" */
/** @import { Chat, Manifest } from "../sdk/descriptors.js" */

const MAX_CHAT_LINES = 100;
const STORAGE_KEY = "tickwright.tokens";

export class Party {
  /** @type {Client[]} */
  players = [];
  /** @type {Manifest[]} */
  games = [];
  /** @type {Chat[]} */
  chat = [];
  /** The room's, so that a second player can follow the first. */
  password = "";
  /** Why the first player's connection ended for good. @type {Error | undefined} */
  failure;
  onChange = () => {};
  /** @type {(line: Chat) => void} */
  onChat = () => {};
  #leaving = false;

  get room() {
    return this.players[0]?.room ?? null;
  }

  get game() {
    return this.games.find((game) => game.name === this.room?.settings?.game);
  }

  get owner() {
    return this.players.find((player) => player.userId === this.room?.owner_id);
  }

  /** Kept for this tab alone, so a refresh returns to the seat and a new window is a new player. @returns {string[]} */
  get savedTokens() {
    return (
      remember(() => sessionStorage.getItem(STORAGE_KEY))
        ?.split(" ")
        .filter(Boolean) ?? []
    );
  }

  async restore() {
    try {
      for (const token of this.savedTokens) await this.add({ token });
    } catch (error) {
      if (!(error instanceof TickwrightError && error.code === "BAD_TOKEN")) throw error;
    }
    for (const guest of this.players.slice(1)) if (!guest.room) this.#remove(guest);
    this.#save();
  }

  /** @param {Parameters<Client["login"]>[0]} who */
  async add(who) {
    const player = await connect(ownSocket());
    player.onLoading = (room) => loadView(room.settings?.game ?? "");
    try {
      await player.login(who);
      this.games = await player.games();
      if (this.room && !who.token) await player.joinRoom(this.room.id, this.password);
    } catch (error) {
      player.close();
      throw error;
    }
    const first = this.players.push(player) === 1;
    if (!who.token) this.#save();
    player.on("token", () => this.#save());
    player.on("room", () => this.onChange());
    player.on("party", () => this.onChange());
    player.on("status", (status, error) => {
      if (status === "closed" && first && !this.#leaving) this.failure = error;
      if (status === "closed" && !first) this.#remove(player);
      this.onChange();
    });
    player.on("left", (reason) => {
      if (!first) return this.#remove(player);
      this.chat = [];
      if (reason !== "you left") toast(reason);
      this.players[1]?.leaveRoom().catch(toast);
    });
    if (first) player.on("chat", (line) => this.#hear(line));
    this.onChange();
  }

  async logout() {
    this.#leaving = true;
    await this.players[0].logout().finally(() => (this.#leaving = false));
    this.players = [];
    this.#save();
    location.reload();
  }

  /** @param {Chat} line */
  #hear(line) {
    this.chat = [...this.chat, line].slice(-MAX_CHAT_LINES);
    this.onChat(line);
    this.onChange();
  }

  /** @param {Client} guest */
  #remove(guest) {
    this.players = this.players.filter((player) => player !== guest);
    this.#save();
    guest.close();
  }

  #save() {
    remember(() =>
      sessionStorage.setItem(STORAGE_KEY, this.players.map((each) => each.token).join(" ")),
    );
  }
}

/** Storage throws where the user has blocked it; the page then only forgets on a refresh. @template T @param {() => T} use */
function remember(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}
