// The one or two players in this window, each on a connection of their own.

import { TickwrightError, connect } from "tickwright";
import { ownSocket, toast } from "./dom.js";
import { forgetGuest, rememberGuest, updateGuest } from "./guests.js";
import { withPassword } from "./password.js";
import { loadView } from "./stage.js";
import { tabStorage } from "./storage.js";

/** @import { Client, Waiting } from "tickwright" */
/** @import { Chat, Manifest, RoomSettings } from "../sdk/descriptors.js" */
/** @typedef {Parameters<Client["login"]>[0]} Login */

const MAX_PLAYERS = 2;
/** Tokens are kept for this tab alone, so a reload returns to the seat and a new window is a new player. */
const tokens = tabStorage("tokens");

/** Logs the players in, keeps their tokens, and has the second follow the first. */
export class LocalPlayers {
  /** @type {Client[]} */
  players = [];
  /** @type {Manifest[]} */
  games = [];
  /** Why the first player's connection ended for good. @type {Error | undefined} */
  failure;
  /** Why the view of the room's game did not load, or "". */
  viewFailure = "";
  /** Called when the page should show the players' new state. */
  onChange = () => {};
  /** Why a player is not logged in yet. @type {Waiting | null} */
  waiting = null;
  /** Called when a player starts or stops waiting for the server. */
  onWaiting = () => {};
  /** Called with each line of the room's chat. @type {(line: Chat) => void} */
  onChat = () => {};
  /** The room's password, so that a second player can follow the first. */
  #password = "";
  #adding = false;
  /** While set, the first player's connection is expected to end. */
  #isEndingLogin = false;

  /** The first player's room, or null. */
  get room() {
    return this.players[0]?.room ?? null;
  }

  /** The manifest of the room's game. */
  get game() {
    return this.games.find((game) => game.name === this.room?.settings?.game);
  }

  /** The local player who owns the room, if either does. */
  get owner() {
    return this.players.find((player) => player.userId === this.room?.owner_id);
  }

  /** Whether another player can share this keyboard. */
  get hasSpace() {
    return this.players.length < MAX_PLAYERS;
  }

  /** The session tokens that this tab has kept, one for each player. */
  get savedTokens() {
    return tokens.get().split(" ").filter(Boolean).slice(0, MAX_PLAYERS);
  }

  /** Log in again with the tokens that this tab has kept. */
  async restore() {
    try {
      for (const token of this.savedTokens) this.#keep(await this.#logIn({ token }));
    } catch (error) {
      if (!(error instanceof TickwrightError && error.code === "BAD_TOKEN")) throw error;
    }
    const [, second] = this.players;
    if (second && (!second.room || second.room.id !== this.room?.id)) this.#dismiss(second);
    this.#save();
  }

  /** Log in as the first player, in place of whoever that is. @param {Login} who */
  async signIn(who) {
    this.#isEndingLogin = true;
    const player = await this.#logIn(who).finally(() => (this.#isEndingLogin = false));
    const [before] = this.players.splice(0);
    this.#keep(player);
    if (!who.token && !who.username) rememberGuest(player);
    this.#save();
    this.onChange();
    // Or their party would wait for someone who is not coming back.
    if (before && before.userId !== player.userId) await unlessClosed(before, before.leaveParty());
    before?.close();
  }

  /** Seat a second player in the first one's room. @param {string} name */
  async addPlayer(name) {
    const { room } = this;
    if (!room || !this.hasSpace || this.#adding) return;
    this.#adding = true;
    /** @type {Client | undefined} */
    let guest;
    try {
      const player = (guest = await this.#logIn({ name }));
      await withPassword(room.code, (typed) => player.joinRoom(room.id, typed), this.#password);
      if (!player.room) return;
      guest = undefined;
      this.#keep(player);
      if (this.room?.id !== room.id) this.#dismiss(player);
      this.#save();
      this.onChange();
    } finally {
      guest?.close();
      this.#adding = false;
    }
  }

  /**
   * Have the first player make a room.
   * @param {Partial<RoomSettings>} settings @param {string} password
   */
  async createRoom(settings, password) {
    await this.players[0].createRoom(settings, password);
    this.#password = password;
  }

  /**
   * Have the first player join a room, and ask for its password if it has one.
   * @param {string} code
   */
  joinRoom(code) {
    return withPassword(code, async (password) => {
      await this.players[0].joinRoom(code, password);
      this.#password = password;
    });
  }

  /**
   * Search for a match. Ending with none is no error: the party's `notice` says why.
   * @param {Parameters<Client["findMatch"]>} wanted
   */
  async search(...wanted) {
    const [player] = this.players;
    try {
      await unlessClosed(player, player.findMatch(...wanted));
    } catch (error) {
      const ended = error instanceof TickwrightError && error.code === "NOT_READY";
      if (!(ended && player.party.notice)) throw error;
    }
  }

  /** Leave the room. A second player follows the first out. */
  leaveRoom = () => this.players[0].leaveRoom();

  /** Log the first player out. */
  logout = () => this.#endLogin(() => this.players[0].logout());

  /** Delete the first player's account. @param {string} password */
  deleteAccount = (password) => this.#endLogin(() => this.players[0].deleteAccount(password));

  /** End the first player's login for good, and start afresh. @param {() => Promise<unknown>} end */
  async #endLogin(end) {
    const { userId } = this.players[0];
    this.#isEndingLogin = true;
    await end().finally(() => (this.#isEndingLogin = false));
    forgetGuest(userId);
    this.players = [];
    this.#save();
    location.reload();
  }

  /** @param {Login} who */
  async #logIn(who) {
    const player = await connect(ownSocket(), {
      waitIfBusy: true,
      onWaiting: (waiting) => {
        this.waiting = waiting;
        this.onWaiting();
      },
    });
    player.onLoading = (room) => this.#loadView(room.settings?.game ?? "");
    try {
      await player.login(who);
      this.games = await player.games();
    } catch (error) {
      player.close();
      throw error;
    }
    return player;
  }

  /** Load a game's view, and keep any error for the loading screen. @param {string} game */
  async #loadView(game) {
    this.viewFailure = "";
    try {
      await loadView(game);
    } catch (error) {
      this.viewFailure = `The game's view did not load: ${error}. Reload the page to try again.`;
      this.onChange();
      throw error;
    }
  }

  /** Add a player who has logged in, and follow their events. @param {Client} player */
  #keep(player) {
    const first = this.players.push(player) === 1;
    player.on("token", () => this.#save());
    let reservedCode = "";
    player.on("room", (room) => {
      reservedCode = room?.reservation && !room.match_id && !room.last_result ? room.code : "";
      this.onChange();
    });
    player.on("party", () => this.onChange());
    player.on("name", () => {
      this.#save();
      this.onChange();
    });
    player.on("status", (status, error) => {
      if (!this.players.includes(player)) return;
      if (status === "closed" && first && !this.#isEndingLogin) this.failure = error;
      if (status === "closed" && !first) this.#remove(player);
      this.onChange();
    });
    player.on("left", (reason) => {
      const isSeatKept = reservedCode && !reason.startsWith("the match was called off");
      if (isSeatKept) return toast(`${reason}. Join room ${reservedCode} to take your seat again`);
      const asked = reason === "you left" || (!first && this.owner);
      if (!asked) toast(first ? reason : `${player.name}, ${reason}`);
      if (!first) return this.#remove(player);
      if (this.players[1]) this.#dismiss(this.players[1]);
    });
    if (!first) return;
    player.on("chat", (line) => {
      this.onChat(line);
      this.onChange();
    });
  }

  /** Take the second player out of this window, and out of any room. @param {Client} guest */
  #dismiss(guest) {
    if (!guest.room) return this.#remove(guest);
    this.players = this.players.filter((player) => player !== guest);
    this.#save();
    unlessClosed(guest, guest.leaveRoom()).catch(toast);
  }

  /** @param {Client} guest */
  #remove(guest) {
    this.players = this.players.filter((player) => player !== guest);
    this.#save();
    guest.close();
  }

  #save() {
    tokens.set(this.players.map((each) => each.token).join(" "));
    if (this.players[0]) updateGuest(this.players[0]);
  }
}

/**
 * Wait for a request, which is no failure if its player's connection has been closed meanwhile.
 * @param {Client} player @param {Promise<unknown>} request
 */
async function unlessClosed(player, request) {
  try {
    await request;
  } catch (error) {
    if (player.status !== "closed") throw error;
  }
}
