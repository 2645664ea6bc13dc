// A player's session with a gateway. `Client` is the public face, and routes messages between its
// parts: `GatewayLink` (requests and logging in again), `RoomTracker` and `OpenMatches`.

import { Backoff } from "./backoff.js";
import { Leaderboards, Wallet } from "./economy.js";
import { Emitter, until } from "./emitter.js";
import { TickwrightError } from "./errors.js";
import { GatewayLink, openFirstSocket } from "./gateway_link.js";
import { OpenMatches } from "./open_matches.js";
import { RoomTracker } from "./room_tracker.js";
import { callRoute } from "./routes.js";
import { Storage } from "./storage.js";

/** @import { Waiting } from "./backoff.js" */
/** @import { Chat, Credentials, LoggedIn, Manifest, OngoingMatch, PartyState, Profile, RoomListing, RoomState } from "./descriptors.js" */
/** @import { AnyGame, GameTypes, SettingsOf } from "./game_types.js" */
/** @import { Link } from "./link.js" */
/** @import { Match, MatchOptions } from "./match.js" */
/** @typedef {import("./gateway_link.js").Status} Status */

const MAX_CHAT_LINES = 100;
const PLAY_TRIES = 3;
const PLAY_AGAIN_MS = 2000;
const SEAT_GONE_CODES = ["NOT_IN_ROOM", "MATCH_NOT_FOUND"];
const LOCAL = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * Connect to a gateway at `ws://host:port`. Passwords and other credentials are sent only over
 * `wss:`, to loopback, or on a `trustedNetwork`.
 * @template {GameTypes} [G=AnyGame] A game's type from `tickwright generate`.
 * @param {string} url
 * @param {object} [options]
 * @param {boolean} [options.trustedNetwork]
 * @param {boolean} [options.waitIfBusy] Connecting and the first login also wait, rather than
 *   reject, for as long as the server answers "later".
 * @param {(waiting: Waiting | null) => void} [options.onWaiting] Hears the `waiting` event, from
 *   before there is a client.
 */
export async function connect(url, { trustedNetwork = false, waitIfBusy = false, onWaiting } = {}) {
  const { protocol, hostname } = new URL(url);
  const safe = trustedNetwork || protocol === "wss:" || LOCAL.test(hostname);
  const socket = await openFirstSocket(url, waitIfBusy, onWaiting);
  /** @type {Client<G>} */
  const client = new Client(url, socket, safe, waitIfBusy);
  if (onWaiting) client.on("waiting", onWaiting);
  return client;
}

/**
 * @typedef {object} ClientEvents
 * @property {[RoomState | null]} room
 * @property {[reason: string]} left
 * @property {[Chat]} chat
 * @property {[PartyState]} party
 * @property {[Status, Error?]} status
 * @property {[Waiting | null]} waiting
 * @property {[string]} token
 * @property {[string]} name
 */

/**
 * A player's account, party, room and matches. After a drop it logs in again by itself, and keeps
 * its room. A refused request rejects with a TickwrightError; otherwise `room` already shows its
 * effect.
 * @template {GameTypes} [G=AnyGame]
 * @extends {Emitter<ClientEvents>}
 */
export class Client extends Emitter {
  userId = "";
  name = "";
  /** The room that you are in, or null. @type {RoomState | null} */
  room = null;
  /** The latest that has been said in your room, oldest first. @type {Chat[]} */
  chat = [];
  /** Your party and its search. It has no members while you have neither. @type {PartyState} */
  party = { code: "", members: [], region: "", notice: "" };
  /** Load your assets here; the room waits. @type {(room: RoomState) => Promise<unknown>} */
  onLoading = async () => {};

  #url;
  #link;
  #maySendPassword;
  #roomTracker;
  /** @type {OpenMatches<G>} */
  #matches;
  /** The room and generation for which `onLoading` was last called. */
  #lastLoad = "";

  /** @param {string} url @param {Link} socket @param {boolean} maySendPassword */
  constructor(url, socket, maySendPassword, waitIfBusy = false) {
    super();
    this.#url = url;
    this.#maySendPassword = maySendPassword;
    this.#link = new GatewayLink(url, socket, {
      waitIfBusy,
      onMessage: (type, message) => this.#receive(type, message),
      isPlaying: () => Boolean(this.room?.match_id),
    });
    this.#link.on("status", (status, error) => this.emit("status", status, error));
    this.#link.on("waiting", (waiting) => this.emit("waiting", waiting));
    this.#roomTracker = new RoomTracker(this.#link);
    this.#roomTracker.on("changed", (room) => this.#onRoomChanged(room));
    this.#roomTracker.on("left", (reason) => this.#onRoomLeft(reason));
    this.#matches = new OpenMatches(this.#link, url, (matchId) => this.returnToMatch(matchId));
    this.wallet = new Wallet(this.#link);
    this.leaderboards = new Leaderboards(this.#link, () => this.userId);
    this.storage = new Storage(this.#link);
  }

  /**
   * Your session token. Pass it to `login` to be this user again, in the same seat. It lasts 24
   * hours, or a week for a guest.
   */
  get token() {
    return this.#link.token;
  }

  /** The state of the connection to the gateway. */
  get status() {
    return this.#link.status;
  }

  /** Why the client is reconnecting or waiting for a busy server, and for how long. Otherwise null. */
  get waiting() {
    return this.#link.waiting;
  }

  /**
   * Call one of the server's own HTTP routes as this player, and give the JSON or text of its
   * answer. A `body` is sent as JSON, by POST unless `method` says otherwise. Any status but a
   * success rejects with a TickwrightError.
   * @param {string} path @param {{method?: string, body?: unknown, signal?: AbortSignal}} [options]
   * @returns {Promise<any>}
   */
  fetch(path, options = {}) {
    return callRoute(this.#url, this.token, path, options);
  }

  /**
   * Log in. A name alone is a new guest. With `register`, a username and password make an account.
   * With `rename`, a guest's token and a name change that guest's name.
   * @param {{name?: string, token?: string, register?: boolean, rename?: boolean} & Partial<Credentials>} who
   */
  async login({ name = "", token = "", register = false, rename = false, ...credentials }) {
    if (this.token && !this.#link.failure)
      throw new TickwrightError("OUT_OF_TURN", `you are already logged in as ${this.name}`);
    await this.#link.logIn({
      name,
      token,
      register,
      rename,
      credentials: this.#checkSecrets(credentials),
      takes_room_changes: true,
    });
  }

  /** Add a way to log in. A guest keeps their id and history. @param {Partial<Credentials>} credentials */
  async link(credentials) {
    await this.#link.request("LinkAccount", { credentials: this.#checkSecrets(credentials) });
  }

  /** Change your password, and void this account's earlier tokens. @param {string} old @param {string} next */
  async changePassword(old, next) {
    this.#checkSecrets({ password: old || next });
    await this.#link.request("ChangePassword", { old_password: old, new_password: next });
  }

  /** Get a fresh `token`. The client also does so by itself, every six hours. */
  renewToken = () => this.#link.request("RenewToken");

  /** Void all of this account's tokens, give up your seat, and disconnect. */
  async logout() {
    await this.#link.request("Logout");
    this.close();
  }

  /** Take another name. @param {string} name */
  async rename(name) {
    await this.#link.request("Rename", { name });
  }

  /**
   * What you may see of your account, in pieces of text that join into one JSON object.
   * @returns {AsyncGenerator<string>}
   */
  async *exportAccount() {
    let after = "";
    do {
      const part = await this.#link.request("ExportAccount", { after });
      yield part.text;
      after = part.next;
    } while (after);
  }

  /** Delete your account and its data for good, and disconnect. Give its password, if it has one. */
  async deleteAccount(password = "") {
    await this.#link.request("DeleteAccount", this.#checkSecrets({ password })).catch((error) => {
      if (error.code !== "ACCOUNT_DELETED") throw error; // That can overtake the reply.
    });
    this.close();
  }

  /**
   * Your ways to log in, your ratings, and 20 of your matches. For the next 20, give `{after}`, the last one's id.
   * @param {number | {offset?: number, after?: string}} [page] A number is an offset.
   * @returns {Promise<Profile>}
   */
  profile(page = 0) {
    return this.#link.request(
      "GetProfile",
      typeof page === "object" ? { ...page } : { offset: page },
    );
  }

  /** Start a party. Others join it by `party.code`. */
  createParty = () => this.#enterParty("CreateParty");
  /** Join a party by its code. @param {string} code */
  joinParty = (code) => this.#enterParty("JoinParty", { code });
  /** Leave your party. */
  leaveParty = () => this.#link.request("LeaveParty");
  /** Stop searching, for the whole party. Each member's `findMatch` rejects. */
  cancelSearch = () => this.#link.request("CancelSearch");

  /** Whether you have called `findMatch`, and are still waiting. */
  get searching() {
    return this.party.members.some((each) => each.searching && each.user_id === this.userId);
  }

  /**
   * Wait in a queue, until there is a room that is already loading. Each member of a party calls it.
   * @param {SettingsOf<G>} settings
   */
  async findMatch(settings, { region = "", pick = 0 } = {}) {
    const earlier = this.room?.id;
    this.#roomTracker.forgetDeparture();
    const found = () => Boolean(this.room?.matchmade && this.room.id !== earlier);
    await this.#enter("FindMatch", { settings, region, pick }, () => this.searching || found());
    await this.#until(() => this.room !== null || !this.searching);
    if (this.room?.matchmade) return this.room;
    if (this.#roomTracker.departure) throw this.#roomTracker.departure;
    throw new TickwrightError("NOT_READY", this.party.notice || "the search was not kept");
  }

  /** The games that the server offers. @returns {Promise<Manifest[]>} */
  async games() {
    return (await this.#link.request("ListGames")).games;
  }

  /**
   * Up to 50 listed rooms, oldest first.
   * @param {{game?: string, mode?: string, joinable_only?: boolean, offset?: number}} [query]
   * @returns {Promise<RoomListing[]>}
   */
  async rooms(query = {}) {
    return (await this.#link.request("ListRooms", query)).rooms;
  }

  /** Make a room, and enter it as its owner. @param {SettingsOf<G>} settings */
  async createRoom(settings, password = "") {
    return this.#enterRoom("CreateRoom", this.#checkSecrets({ settings, password }));
  }

  /** Join an open room with these settings, or make one. @param {SettingsOf<G>} settings */
  joinOrCreate(settings) {
    const request = { settings: { auto_start: true, ...settings }, join_existing: true };
    return this.#enterRoom("CreateRoom", request);
  }

  /**
   * Join the fullest drop-in world that has room for you and your party, or start one. If you have
   * a seat in a world of this game, it goes back there.
   * @param {string | SettingsOf<G>} game Its name, or its settings.
   * @param {{region?: string, pick?: number} & MatchOptions<G>} [options]
   * @returns {Promise<Match<G>>}
   */
  async play(game, { region = "", pick = 0, ...options } = {}) {
    for (let tries = 1; ; tries++) {
      try {
        await this.enterWorld(game, { region, pick });
        return this.#matches.entered ?? (await this.match(options));
      } catch (error) {
        const isSeatGone = error instanceof TickwrightError && SEAT_GONE_CODES.includes(error.code);
        if (!isSeatGone || tries === PLAY_TRIES) throw error;
      }
      // The world has just ended or freed the seat, and the lobby is about to hear.
      if (this.room) await new Promise((resolve) => setTimeout(resolve, PLAY_AGAIN_MS));
    }
  }

  /**
   * Take a seat in a drop-in world as `play` does, without connecting. `match` then joins the world.
   * @param {string | SettingsOf<G>} game
   */
  async enterWorld(game, { region = "", pick = 0 } = {}) {
    const settings = typeof game === "string" ? { game } : game;
    await this.#enterRoom("Play", { settings, region, pick });
  }

  /** Take a seat in a room. @param {string} idOrCode */
  async joinRoom(idOrCode, password = "") {
    return this.#enterRoom("JoinRoom", this.#checkSecrets({ room: idOrCode, password }));
  }

  /**
   * Your room, once you have one that is not a reserved room whose match is over. The server puts
   * you in a room that has a seat reserved for you, and in a new one if it has sent you back to a queue.
   * @returns {Promise<RoomState>}
   */
  async nextRoom() {
    const usable = () => (this.room?.reservation && this.room.last_result ? null : this.room);
    for (;;) {
      await this.#until(() => usable() !== null);
      const room = usable();
      if (room) return room;
    }
  }

  /**
   * The event-driven matches in which you have a seat, asleep or awake. Oldest first.
   * @returns {Promise<OngoingMatch[]>}
   */
  async ongoingMatches() {
    return (await this.#link.request("ListOngoingMatches")).matches;
  }

  /** Enter the room of one of your `ongoingMatches`, and wake it if it is asleep. Then call `match`. @param {string} matchId */
  returnToMatch(matchId) {
    const isThere = () => this.room?.match_id === matchId;
    return this.#enter("ReturnToMatch", { match_id: matchId }, isThere);
  }

  /** Give up your seat in one of your `ongoingMatches`. @param {string} matchId */
  resign = (matchId) => this.#link.request("Resign", { match_id: matchId });

  /** Leave the room of an event-driven match, and keep your seat. Its `Match` closes. */
  async stepOut() {
    const matchId = this.room?.match_id;
    await this.#link.request("StepOut");
    this.#matches.close(matchId);
  }

  /** Leave your room, and give up your seat. */
  leaveRoom = () => this.#link.request("LeaveRoom");
  /** Say whether you are ready to start. */
  setReady = (ready = true) => this.#link.request("SetReady", { ready });
  /** Move to a team, by its number. @param {number} team */
  setTeam = (team) => this.#link.request("SetTeam", { team });
  /** Choose one of the game's picks, such as a hero, by its number. @param {number} pick */
  setPick = (pick) => this.#link.request("SetPick", { pick });
  /** Send a line of chat to your room. @param {string} text */
  say = (text) => this.#link.request("Say", { text });
  /** As the owner, remove a player or a bot from the room. @param {string} userId */
  kick = (userId) => this.#link.request("Kick", { user_id: userId });
  /** As the owner, fill a free seat with a bot. */
  addBot = () => this.#link.request("AddBot");
  /** As the owner, have the room load and start its match. */
  start = () => this.#link.request("Start");
  /** As the owner, take a room that is loading back to its lobby. */
  cancelStart = () => this.#link.request("CancelStart");

  /** Vote to play again, once the last result has reached the room. */
  async rematch() {
    await this.#until(() => this.room?.phase !== "PHASE_IN_BATTLE");
    await this.#link.request("Rematch");
  }

  /** Wait for the room's next match, or its current one, and join it. @param {MatchOptions<G>} [options] */
  async match(options) {
    const isNew = (/** @type {string} */ id) => id !== "" && id !== this.#matches.enteredId;
    await this.#until(() => !this.room || isNew(this.room.match_id));
    const getTicket = () =>
      this.#link.request("GetTicket").catch((error) => {
        const beingSeated = error.code === "WRONG_PHASE" && this.room?.match_id;
        throw beingSeated ? new TickwrightError("TIMED_OUT", error.message) : error;
      });
    const ticket = await new Backoff(() => !this.#link.failure).run(getTicket).catch((error) => {
      throw (error.code === "NOT_IN_ROOM" && this.#roomTracker.departure) || error;
    });
    const match = await this.#matches.open(ticket, getTicket, options);
    this.#matches.markEntered(match);
    return match;
  }

  /** Watch a room's match without a seat. @param {string} idOrCode */
  async spectate(idOrCode, password = "") {
    const getTicket = () =>
      this.#link.request("Spectate", this.#checkSecrets({ room: idOrCode, password }));
    return this.#matches.open(await getTicket(), getTicket);
  }

  /** Disconnect. The server keeps the seat for a while. */
  close() {
    this.#matches.closeAll();
    this.#link.close();
  }

  /**
   * Return the fields of a request, or throw if they hold a secret that would travel unencrypted.
   * @template {Partial<Credentials>} T @param {T} credentials
   */
  #checkSecrets(credentials) {
    const secret = credentials.password || credentials.device_id || credentials.provider_token;
    if (secret && !this.#maySendPassword)
      throw new TickwrightError(
        "NOT_ALLOWED",
        "the password or credential would travel unencrypted",
      );
    return credentials;
  }

  /** Wait until a condition on the room or party holds. @param {() => boolean} condition */
  #until(condition) {
    return until(this, ["room", "party", "status"], () => {
      if (this.#link.failure) throw this.#link.failure;
      return condition();
    });
  }

  /**
   * Make a request that puts the player in a room, party or queue. If a drop cuts it off, the next
   * login shows whether it took effect, and it rejects only if it did not.
   * @param {string} type @param {object} fields @param {() => boolean} tookEffect
   */
  async #enter(type, fields, tookEffect) {
    try {
      return await this.#link.request(type, fields);
    } catch (error) {
      if (this.status !== "reconnecting") throw error;
      await this.#link.ready();
      if (!tookEffect()) throw error;
    }
  }

  /** @param {string} type @param {object} fields */
  #enterRoom(type, fields) {
    const earlier = this.room?.id;
    const isNew = () => Boolean(this.room && this.room.id !== earlier && !this.room.matchmade);
    return this.#enter(type, fields, isNew);
  }

  /** @param {string} type @param {object} [fields] */
  #enterParty(type, fields = {}) {
    const earlier = this.party.code;
    return this.#enter(type, fields, () => !["", earlier].includes(this.party.code));
  }

  /** @param {string} type @param {any} message */
  #receive(type, message) {
    if (type === "LoggedIn") this.#takeLogin(message);
    else if (type === "RoomState") this.#roomTracker.receiveRoom(message);
    else if (type === "RoomChange") this.#roomTracker.receiveChange(message);
    else if (type === "RoomLeft") this.#roomTracker.receiveNoRoom(message.reason, message.code);
    else if (type === "PartyState") this.emit("party", (this.party = message));
    else if (type === "Token") this.emit("token", message.token);
    else if (type === "Renamed") this.emit("name", (this.name = message.name));
    else if (type === "Ticket") this.#matches.receiveTicket(message);
    else if (type === "Chat") this.#takeChat(message);
  }

  /** @param {LoggedIn} login */
  #takeLogin(login) {
    const wasRenamed = this.name !== "" && this.name !== login.name;
    this.userId = login.user_id;
    this.name = login.name;
    if (wasRenamed) this.emit("name", this.name);
    this.emit("token", login.token);
    // A lobby that has just taken over has no chat to give.
    if (login.chat.length || login.room?.id !== this.room?.id) this.chat = login.chat;
    if (login.room) this.#roomTracker.receiveRoom(login.room);
    else this.#roomTracker.receiveNoRoom("your seat was not kept while you were away");
    this.party = /** @type {PartyState} */ (login.party);
    this.emit("party", this.party);
  }

  /** @param {Chat} line */
  #takeChat(line) {
    this.chat = [...this.chat, line].slice(-MAX_CHAT_LINES);
    this.emit("chat", line);
  }

  /** @param {string} reason */
  #onRoomLeft(reason) {
    this.room = null;
    this.chat = [];
    this.#matches.forgetEntered();
    this.emit("left", reason);
    this.emit("room", null);
  }

  /** @param {RoomState} room */
  #onRoomChanged(room) {
    this.room = room;
    if (room.last_result) this.#matches.receiveResult(room.last_result);
    const load = `${room.id}/${room.generation}`;
    if (room.phase === "PHASE_LOADING" && load !== this.#lastLoad) {
      this.#lastLoad = load;
      this.#load(room).catch((error) => {
        if (this.room && !this.#link.failure) reportError(error);
      });
    }
    this.emit("room", room);
  }

  /** @param {RoomState} room */
  async #load(room) {
    await this.onLoading(room);
    const report = () => this.#link.request("Loaded", { generation: room.generation });
    await new Backoff(() => !this.#link.failure).run(report);
  }
}
