// Generated from proto/wire.proto by `make proto`. Do not edit.

/** @type {Record<string, Record<string, number>>} */
export const ENUMS = {
  Tag: {"TAG_NONE": 0, "TAG_PLAYER_COMMAND": 1, "TAG_GAME_EVENT": 2, "TAG_COMMAND_ACK": 3, "TAG_SUBSCRIBE_REQUEST": 4, "TAG_GAME_STATE_REQUEST": 5, "TAG_GAME_STATE_RESPONSE": 6, "TAG_GET_DOCUMENT": 16, "TAG_PUT_DOCUMENT": 17, "TAG_DELETE_DOCUMENT": 18, "TAG_LIST_DOCUMENTS": 19, "TAG_DOCUMENT_LIST": 20, "TAG_RENAME": 21, "TAG_RENAMED": 22, "TAG_EXPORT_ACCOUNT": 23, "TAG_EXPORT_PART": 24, "TAG_DELETE_ACCOUNT": 25, "TAG_GET_WALLET": 26, "TAG_WALLET": 27, "TAG_GET_LEDGER": 28, "TAG_LEDGER": 29, "TAG_HELLO": 32, "TAG_WELCOME": 33, "TAG_PING": 34, "TAG_PONG": 35, "TAG_ERROR": 36, "TAG_GOODBYE": 37, "TAG_OPEN_CHANNEL": 38, "TAG_CHANNEL_OPENED": 39, "TAG_PLAY": 40, "TAG_LIST_ONGOING_MATCHES": 44, "TAG_ONGOING_MATCH_LIST": 45, "TAG_RETURN_TO_MATCH": 46, "TAG_RESIGN": 47, "TAG_LOGIN": 48, "TAG_LOGGED_IN": 49, "TAG_DONE": 50, "TAG_LIST_GAMES": 51, "TAG_GAME_LIST": 52, "TAG_LIST_ROOMS": 53, "TAG_ROOM_LIST": 54, "TAG_CREATE_ROOM": 55, "TAG_JOIN_ROOM": 56, "TAG_LEAVE_ROOM": 57, "TAG_SET_TEAM": 58, "TAG_SET_PICK": 59, "TAG_SET_READY": 60, "TAG_SAY": 61, "TAG_KICK": 62, "TAG_ADD_BOT": 63, "TAG_START": 64, "TAG_CANCEL_START": 65, "TAG_LOADED": 66, "TAG_REMATCH": 67, "TAG_GET_TICKET": 68, "TAG_SPECTATE": 69, "TAG_ROOM_STATE": 70, "TAG_ROOM_LEFT": 71, "TAG_CHAT": 72, "TAG_TICKET": 73, "TAG_LINK_ACCOUNT": 74, "TAG_RENEW_TOKEN": 75, "TAG_TOKEN": 76, "TAG_LOGOUT": 77, "TAG_GET_PROFILE": 78, "TAG_PROFILE": 79, "TAG_FIND_MATCH": 80, "TAG_CANCEL_SEARCH": 81, "TAG_CREATE_PARTY": 82, "TAG_JOIN_PARTY": 83, "TAG_LEAVE_PARTY": 84, "TAG_PARTY_STATE": 85, "TAG_CHANGE_PASSWORD": 86, "TAG_ROOM_CHANGE": 87, "TAG_GET_ROOM": 88, "TAG_LIST_LEADERBOARDS": 89, "TAG_LEADERBOARD_LIST": 90, "TAG_GET_LEADERBOARD": 91, "TAG_LEADERBOARD_PAGE": 92, "TAG_QUEUED": 95, "TAG_JOIN_MATCH": 96, "TAG_MATCH_JOINED": 97, "TAG_PACE": 98, "TAG_SET_PACE": 99, "TAG_INPUT": 100, "TAG_INPUT_ACK": 101, "TAG_FRAME": 102, "TAG_CHECKPOINT": 103, "TAG_DESYNC": 104, "TAG_STATE": 105, "TAG_NEED_FULL_STATE": 106, "TAG_VIEWPORT": 107, "TAG_MATCH_RESULT": 108, "TAG_SEEK": 109, "TAG_GET_CONTENT": 110, "TAG_CONTENT": 111, "TAG_INPUT_AGAIN": 112, "TAG_OCCUPANT": 113, "TAG_SEND_COMMAND": 114, "TAG_COMMAND_REPLY": 115, "TAG_STEP_OUT": 122},
  ErrorCode: {"UNSPECIFIED": 0, "INTERNAL": 1, "MALFORMED": 2, "TOO_LARGE": 3, "UNKNOWN_TAG": 4, "OUT_OF_TURN": 5, "VERSION_MISMATCH": 6, "TIMED_OUT": 7, "SERVER_FULL": 8, "RATE_LIMITED": 9, "TOO_SLOW": 10, "SHUTTING_DOWN": 11, "REPLACED": 12, "INVALID_ARGUMENT": 13, "DISCONNECTED": 14, "UNAVAILABLE": 15, "NOT_FOUND": 16, "BAD_TOKEN": 20, "UNKNOWN_GAME": 21, "ROOM_NOT_FOUND": 22, "ROOM_FULL": 23, "WRONG_PASSWORD": 24, "ALREADY_IN_ROOM": 25, "NOT_IN_ROOM": 26, "NOT_ALLOWED": 27, "WRONG_PHASE": 28, "NOT_READY": 29, "TEAM_FULL": 30, "WRONG_CREDENTIALS": 31, "ALREADY_TAKEN": 32, "BANNED": 33, "KICKED": 34, "REFUSED": 35, "PARTY_NOT_FOUND": 36, "PARTY_FULL": 37, "MATCH_ENDED": 39, "BAD_TICKET": 40, "MATCH_NOT_FOUND": 41, "RULES_MISMATCH": 42, "FEED_UNAVAILABLE": 43, "INPUT_REFUSED": 44, "MATCH_MOVED": 45, "COMMAND_REFUSED": 46, "CONFLICT": 50, "QUOTA_EXCEEDED": 51, "ACCOUNT_DELETED": 52, "INSUFFICIENT_FUNDS": 55, "KEY_REUSED": 56, "WALLET_FULL": 57, "UPGRADE_FAILED": 80},
  Origin: {"ORIGIN_UNKNOWN": 0, "ORIGIN_PRIVATE": 1, "ORIGIN_MATCHMADE": 2, "ORIGIN_SERVER": 3},
  Mode: {"MODE_DEFAULT": 0, "MODE_FRAMESYNC": 1, "MODE_STATESYNC": 2},
  Phase: {"PHASE_LOBBY": 0, "PHASE_LOADING": 1, "PHASE_STARTING": 2, "PHASE_IN_BATTLE": 3, "PHASE_CLOSED": 4},
  Feed: {"FEED_STATE": 0, "FEED_FRAME": 1},
  Audience: {"AUDIENCE_EVERYONE": 0, "AUDIENCE_TEAM": 1, "AUDIENCE_OWNER": 2, "AUDIENCE_NOBODY": 3, "AUDIENCE_VIEWERS": 4},
  Ending: {"ENDING_FINISHED": 0, "ENDING_ABANDONED": 1, "ENDING_GAME_ERROR": 2, "ENDING_SHUTDOWN": 3, "ENDING_WORKER_LOST": 4, "ENDING_STOPPED": 5},
  Standing: {"STANDING_UNKNOWN": 0, "STANDING_WON": 1, "STANDING_LOST": 2, "STANDING_DREW": 3, "STANDING_LEFT": 4, "STANDING_NO_WINNER": 5},
};

/** @type {Record<string, [number, string, string, string][]>} */
export const MESSAGES = {
  Hello: [[1, "min_version", "uint32", "single"], [2, "max_version", "uint32", "single"]],
  Welcome: [[1, "version", "uint32", "single"], [2, "seal_key", "bytes", "single"], [3, "idle_timeout_ms", "uint32", "single"], [4, "handshake_wait_ms", "uint32", "single"], [5, "longest_backoff_ms", "uint32", "single"]],
  Ping: [[1, "echo", "fixed64", "single"]],
  Pong: [[1, "echo", "fixed64", "single"], [2, "held_us", "uint32", "single"]],
  Goodbye: [],
  Error: [[1, "request", "uint32", "single"], [2, "code", "ErrorCode", "single"], [3, "message", "string", "single"], [4, "fatal", "bool", "single"], [5, "retry_after_ms", "uint32", "single"]],
  Credentials: [[1, "device_id", "string", "single"], [2, "username", "string", "single"], [3, "password", "string", "single"], [4, "provider_token", "string", "single"]],
  Login: [[1, "request", "uint32", "single"], [2, "name", "string", "single"], [3, "token", "string", "single"], [4, "credentials", "Credentials", "optional"], [5, "register", "bool", "single"], [6, "rename", "bool", "single"], [7, "resumes_login_ms", "uint64", "single"], [12, "takes_room_changes", "bool", "single"]],
  Queued: [[1, "ahead", "uint32", "single"], [2, "wait_ms", "uint32", "single"]],
  LoggedIn: [[1, "request", "uint32", "single"], [2, "user_id", "string", "single"], [3, "name", "string", "single"], [4, "token", "string", "single"], [5, "room", "RoomState", "optional"], [6, "party", "PartyState", "optional"], [7, "chat", "Chat", "list"], [8, "login_ms", "uint64", "single"], [50, "max_document_bytes", "uint32", "single"]],
  LinkAccount: [[1, "request", "uint32", "single"], [2, "credentials", "Credentials", "optional"]],
  ChangePassword: [[1, "request", "uint32", "single"], [2, "old_password", "string", "single"], [3, "new_password", "string", "single"]],
  RenewToken: [[1, "request", "uint32", "single"]],
  Token: [[1, "request", "uint32", "single"], [2, "token", "string", "single"]],
  Logout: [[1, "request", "uint32", "single"]],
  GetProfile: [[1, "request", "uint32", "single"], [2, "offset", "uint32", "single"], [3, "after", "string", "single"]],
  Rating: [[1, "game", "string", "single"], [2, "rating", "sint32", "single"], [3, "uncertainty", "uint32", "single"], [4, "matches", "uint32", "single"]],
  PastMatch: [[1, "game", "string", "single"], [2, "ended_at_ms", "uint64", "single"], [3, "result", "MatchResult", "optional"], [55, "origin", "Origin", "single"], [56, "rated", "bool", "single"]],
  Profile: [[1, "request", "uint32", "single"], [2, "logins", "string", "list"], [3, "ratings", "Rating", "list"], [4, "matches", "PastMatch", "list"]],
  Rename: [[1, "request", "uint32", "single"], [2, "name", "string", "single"]],
  Renamed: [[1, "name", "string", "single"]],
  ExportAccount: [[1, "request", "uint32", "single"], [2, "after", "string", "single"]],
  ExportPart: [[1, "request", "uint32", "single"], [2, "text", "string", "single"], [3, "next", "string", "single"]],
  DeleteAccount: [[1, "request", "uint32", "single"], [2, "password", "string", "single"]],
  Document: [[1, "key", "string", "single"], [2, "value", "string", "single"], [3, "version", "uint64", "single"], [4, "updated_at_ms", "uint64", "single"]],
  GetDocument: [[1, "request", "uint32", "single"], [2, "key", "string", "single"], [3, "owner", "string", "single"]],
  PutDocument: [[1, "request", "uint32", "single"], [2, "key", "string", "single"], [3, "value", "string", "single"], [4, "version", "uint64", "single"], [5, "create_only", "bool", "single"]],
  DeleteDocument: [[1, "request", "uint32", "single"], [2, "key", "string", "single"], [3, "version", "uint64", "single"], [4, "create_only", "bool", "single"]],
  ListDocuments: [[1, "request", "uint32", "single"], [2, "owner", "string", "single"], [3, "prefix", "string", "single"], [4, "after", "string", "single"], [5, "limit", "uint32", "single"]],
  DocumentList: [[1, "request", "uint32", "single"], [2, "documents", "Document", "list"], [3, "next", "string", "single"]],
  Done: [[1, "request", "uint32", "single"]],
  GameOption: [[1, "name", "string", "single"], [2, "default", "string", "single"], [3, "low", "sint64", "single"], [4, "high", "sint64", "single"], [5, "choices", "string", "list"], [6, "lifted_by", "string", "single"]],
  PickCard: [[1, "title", "string", "single"], [2, "description", "string", "single"], [3, "icon", "string", "single"], [4, "details", "string", "list"]],
  Manifest: [[1, "name", "string", "single"], [2, "version", "uint32", "single"], [3, "rules_hash", "string", "single"], [4, "min_players", "uint32", "single"], [5, "max_players", "uint32", "single"], [6, "teams", "uint32", "single"], [7, "picks", "string", "list"], [8, "options", "GameOption", "list"], [9, "modes", "Mode", "list"], [10, "tick_hz", "uint32", "single"], [11, "late_join", "bool", "single"], [12, "has_bot", "bool", "single"], [13, "pace_control", "bool", "single"], [14, "team_names", "string", "list"], [15, "pick_cards", "PickCard", "list"], [20, "external_events", "TableSchema", "list"], [21, "backend_events", "TableSchema", "list"], [90, "drop_in", "bool", "single"], [91, "fill_with_bots", "uint32", "single"], [92, "replay_ticks", "uint32", "single"], [100, "event_driven", "bool", "single"], [101, "sleeps", "bool", "single"]],
  ListGames: [[1, "request", "uint32", "single"]],
  GameList: [[1, "request", "uint32", "single"], [2, "games", "Manifest", "list"]],
  RoomSettings: [[1, "game", "string", "single"], [2, "mode", "Mode", "single"], [3, "title", "string", "single"], [4, "seats", "uint32", "single"], [5, "options", "string", "map"], [6, "unlisted", "bool", "single"], [7, "auto_start", "bool", "single"], [8, "late_join", "bool", "single"], [9, "spectators", "bool", "single"], [10, "spectator_delay_s", "uint32", "single"], [11, "pace_control", "bool", "single"]],
  Member: [[1, "user_id", "string", "single"], [2, "name", "string", "single"], [3, "seat", "uint32", "single"], [4, "team", "uint32", "single"], [5, "pick", "uint32", "single"], [6, "bot", "bool", "single"], [7, "ready", "bool", "single"], [8, "online", "bool", "single"], [9, "loaded", "bool", "single"], [10, "wants_rematch", "bool", "single"], [90, "stay", "uint64", "single"]],
  RoomState: [[1, "id", "string", "single"], [2, "code", "string", "single"], [3, "revision", "uint32", "single"], [4, "phase", "Phase", "single"], [5, "settings", "RoomSettings", "optional"], [6, "owner_id", "string", "single"], [7, "members", "Member", "list"], [8, "generation", "uint32", "single"], [9, "rules_hash", "string", "single"], [10, "match_id", "string", "single"], [11, "last_result", "MatchResult", "optional"], [12, "notice", "string", "single"], [13, "matchmade", "bool", "single"], [14, "has_password", "bool", "single"], [15, "rated", "bool", "single"], [30, "reservation", "Reservation", "optional"]],
  Reservation: [[1, "awaited", "Member", "list"], [2, "deadline_ms", "uint64", "single"], [3, "seats_with_fixed_picks", "uint32", "list"], [4, "ready_check", "bool", "single"]],
  RoomChange: [[1, "code", "string", "single"], [2, "base_revision", "uint32", "single"], [3, "revision", "uint32", "single"], [4, "fields", "uint32", "list"], [5, "values", "RoomState", "optional"], [6, "left", "uint32", "list"], [7, "changed", "Member", "list"], [8, "joined", "Member", "list"]],
  GetRoom: [[1, "request", "uint32", "single"]],
  ListRooms: [[1, "request", "uint32", "single"], [2, "game", "string", "single"], [3, "mode", "Mode", "single"], [4, "joinable_only", "bool", "single"], [5, "offset", "uint32", "single"]],
  RoomListing: [[1, "id", "string", "single"], [2, "code", "string", "single"], [3, "settings", "RoomSettings", "optional"], [4, "phase", "Phase", "single"], [5, "players", "uint32", "single"], [6, "has_password", "bool", "single"], [7, "joinable", "bool", "single"]],
  RoomList: [[1, "request", "uint32", "single"], [2, "rooms", "RoomListing", "list"], [3, "more", "bool", "single"]],
  CreateRoom: [[1, "request", "uint32", "single"], [2, "settings", "RoomSettings", "optional"], [3, "password", "string", "single"], [4, "join_existing", "bool", "single"]],
  Play: [[1, "request", "uint32", "single"], [2, "settings", "RoomSettings", "optional"], [3, "region", "string", "single"], [4, "pick", "uint32", "single"]],
  JoinRoom: [[1, "request", "uint32", "single"], [2, "room", "string", "single"], [3, "password", "string", "single"]],
  LeaveRoom: [[1, "request", "uint32", "single"]],
  SetTeam: [[1, "request", "uint32", "single"], [2, "team", "uint32", "single"]],
  SetPick: [[1, "request", "uint32", "single"], [2, "pick", "uint32", "single"]],
  SetReady: [[1, "request", "uint32", "single"], [2, "ready", "bool", "single"]],
  Say: [[1, "request", "uint32", "single"], [2, "text", "string", "single"]],
  Kick: [[1, "request", "uint32", "single"], [2, "user_id", "string", "single"]],
  AddBot: [[1, "request", "uint32", "single"]],
  Start: [[1, "request", "uint32", "single"]],
  CancelStart: [[1, "request", "uint32", "single"]],
  Rematch: [[1, "request", "uint32", "single"]],
  Loaded: [[1, "request", "uint32", "single"], [2, "generation", "uint32", "single"], [3, "rules_hash", "string", "single"]],
  GetTicket: [[1, "request", "uint32", "single"]],
  Spectate: [[1, "request", "uint32", "single"], [2, "room", "string", "single"], [3, "password", "string", "single"]],
  RoomLeft: [[1, "room_id", "string", "single"], [2, "reason", "string", "single"], [30, "code", "ErrorCode", "single"], [100, "kept_match_id", "string", "single"]],
  StepOut: [[1, "request", "uint32", "single"]],
  ReturnToMatch: [[1, "request", "uint32", "single"], [2, "match_id", "string", "single"]],
  Resign: [[1, "request", "uint32", "single"], [2, "match_id", "string", "single"]],
  ListOngoingMatches: [[1, "request", "uint32", "single"]],
  OngoingMatch: [[1, "match_id", "string", "single"], [2, "game", "string", "single"], [3, "title", "string", "single"], [4, "seat", "uint32", "single"], [5, "members", "Member", "list"], [6, "turn", "uint32", "list"], [7, "asleep", "bool", "single"], [8, "created_at_ms", "uint64", "single"]],
  OngoingMatchList: [[1, "request", "uint32", "single"], [2, "matches", "OngoingMatch", "list"]],
  Chat: [[1, "user_id", "string", "single"], [2, "name", "string", "single"], [3, "text", "string", "single"]],
  FindMatch: [[1, "request", "uint32", "single"], [2, "settings", "RoomSettings", "optional"], [3, "region", "string", "single"], [4, "pick", "uint32", "single"]],
  CancelSearch: [[1, "request", "uint32", "single"]],
  CreateParty: [[1, "request", "uint32", "single"]],
  JoinParty: [[1, "request", "uint32", "single"], [2, "code", "string", "single"]],
  LeaveParty: [[1, "request", "uint32", "single"]],
  PartyMember: [[1, "user_id", "string", "single"], [2, "name", "string", "single"], [3, "online", "bool", "single"], [4, "searching", "bool", "single"]],
  PartyState: [[1, "code", "string", "single"], [2, "members", "PartyMember", "list"], [3, "settings", "RoomSettings", "optional"], [4, "region", "string", "single"], [5, "notice", "string", "single"]],
  Ticket: [[1, "request", "uint32", "single"], [2, "ticket", "string", "single"], [3, "match_id", "string", "single"], [4, "urls", "string", "list"], [5, "mode", "Mode", "single"], [6, "game", "string", "single"], [7, "epoch", "uint64", "single"], [100, "keeps_seat", "bool", "single"]],
  GetWallet: [[1, "request", "uint32", "single"]],
  Wallet: [[1, "request", "uint32", "single"], [2, "balances", "sint64", "map"]],
  GetLedger: [[1, "request", "uint32", "single"], [2, "after", "string", "single"], [3, "limit", "uint32", "single"]],
  LedgerEntry: [[1, "number", "uint64", "single"], [2, "at_ms", "uint64", "single"], [3, "source", "string", "single"], [4, "key", "string", "single"], [5, "reason", "string", "single"], [6, "amounts", "sint64", "map"], [7, "balances", "sint64", "map"]],
  Ledger: [[1, "request", "uint32", "single"], [2, "entries", "LedgerEntry", "list"], [3, "next", "string", "single"]],
  ListLeaderboards: [[1, "request", "uint32", "single"]],
  LeaderboardInfo: [[1, "name", "string", "single"], [2, "keep", "string", "single"], [3, "lower_is_better", "bool", "single"], [4, "period", "string", "single"], [5, "past_periods", "uint32", "single"]],
  LeaderboardList: [[1, "request", "uint32", "single"], [2, "leaderboards", "LeaderboardInfo", "list"]],
  GetLeaderboard: [[1, "request", "uint32", "single"], [2, "name", "string", "single"], [3, "periods_ago", "uint32", "single"], [4, "limit", "uint32", "single"], [5, "after", "string", "single"], [6, "around", "string", "single"]],
  LeaderboardEntry: [[1, "rank", "uint64", "single"], [2, "user_id", "string", "single"], [3, "name", "string", "single"], [4, "score", "sint64", "single"], [5, "at_ms", "uint64", "single"]],
  LeaderboardPage: [[1, "request", "uint32", "single"], [2, "entries", "LeaderboardEntry", "list"], [3, "next", "string", "single"], [4, "total", "uint64", "single"], [5, "starts_at_ms", "sint64", "single"], [6, "ends_at_ms", "sint64", "single"]],
  GetContent: [[1, "ticket", "string", "single"]],
  Content: [[1, "content_json", "string", "single"], [2, "revisions", "uint32", "map"], [80, "rules_hash", "string", "single"]],
  JoinMatch: [[1, "ticket", "string", "single"], [2, "feed", "Feed", "single"], [3, "rules_hash", "string", "single"], [4, "epoch", "uint64", "single"], [5, "last_tick", "uint32", "single"], [6, "last_event", "uint64", "single"], [25, "oldest_unanswered", "uint32", "single"], [80, "rules_id", "string", "single"]],
  EnumMember: [[1, "name", "string", "single"], [2, "value", "sint32", "single"]],
  EnumSchema: [[1, "name", "string", "single"], [2, "members", "EnumMember", "list"]],
  ColumnSchema: [[1, "name", "string", "single"], [2, "fixed", "bool", "single"], [3, "audience", "Audience", "single"], [4, "drop_bits", "uint32", "single"], [5, "smooth", "bool", "single"], [6, "predicted", "bool", "single"], [7, "low", "sint64", "single"], [8, "high", "sint64", "single"], [9, "once", "bool", "single"], [20, "boolean", "bool", "single"], [21, "text_bytes", "uint32", "single"], [22, "text_part", "uint32", "single"], [23, "enumeration", "EnumSchema", "optional"], [24, "default", "sint64", "single"], [75, "turn", "uint64", "single"]],
  TableSchema: [[1, "name", "string", "single"], [2, "columns", "ColumnSchema", "list"], [3, "limit", "uint32", "single"], [4, "owner", "string", "single"], [5, "team", "string", "single"], [6, "position", "string", "list"], [75, "shared", "bool", "single"]],
  Schema: [[1, "tables", "TableSchema", "list"], [2, "events", "TableSchema", "list"], [3, "input", "ColumnSchema", "list"], [25, "commands", "TableSchema", "list"], [70, "predictor", "bytes", "single"], [75, "update_period", "uint32", "single"]],
  Program: [[1, "version", "uint32", "single"], [2, "code", "uint32", "list"], [3, "registers", "uint32", "single"], [4, "constants", "sint64", "list"], [5, "arrays", "ProgramArray", "list"], [6, "tables", "string", "list"], [7, "columns", "ProgramColumn", "list"], [8, "inputs", "string", "list"], [9, "options", "ProgramOption", "list"], [10, "files", "string", "list"], [11, "lines", "uint32", "list"]],
  ProgramArray: [[1, "values", "sint64", "list"]],
  ProgramColumn: [[1, "table", "uint32", "single"], [2, "name", "string", "single"], [3, "scratch", "bool", "single"]],
  ProgramOption: [[1, "name", "string", "single"], [2, "choices", "string", "list"]],
  SeatChange: [[1, "seat", "uint32", "single"], [2, "presence", "uint32", "single"], [3, "team", "uint32", "single"], [4, "pick", "uint32", "single"]],
  MatchSetup: [[1, "seats", "uint32", "single"], [2, "roster", "SeatChange", "list"], [3, "seed", "uint64", "single"], [4, "numbers", "sint64", "map"], [5, "choices", "string", "map"]],
  MatchJoined: [[1, "match_id", "string", "single"], [2, "epoch", "uint64", "single"], [3, "seat", "sint32", "single"], [4, "tick_hz", "uint32", "single"], [5, "setup", "MatchSetup", "optional"], [6, "schema", "Schema", "optional"], [7, "content_json", "string", "single"], [8, "last_input", "uint32", "single"], [9, "resume_ticket", "string", "single"], [10, "game", "string", "single"], [11, "members", "Member", "list"], [12, "replay_ticks", "uint32", "single"], [13, "mode", "Mode", "single"], [14, "occupants", "Occupant", "list"], [15, "team_names", "string", "list"], [25, "last_command", "uint32", "single"], [80, "rules_id", "string", "single"], [81, "rules_hash", "string", "single"], [82, "game_version", "uint32", "single"], [90, "replay_first_tick", "uint32", "single"], [100, "event_driven", "bool", "single"], [101, "delay_ticks", "uint32", "single"]],
  Occupant: [[1, "since_tick", "uint32", "single"], [2, "member", "Member", "optional"]],
  Pace: [[1, "next_tick", "uint32", "single"], [2, "next_in_us", "uint32", "single"], [3, "speed", "uint32", "single"], [4, "paused", "bool", "single"], [5, "gathering", "bool", "single"]],
  SetPace: [[1, "speed", "uint32", "single"], [2, "paused", "bool", "optional"]],
  Seek: [[1, "tick", "uint32", "single"]],
  Input: [[1, "sequence", "uint32", "single"], [2, "tick", "uint32", "single"], [3, "values", "sint64", "list"], [4, "view_tick", "uint32", "single"]],
  InputAgain: [],
  InputAck: [[1, "sequence", "uint32", "single"], [2, "margin_ms", "sint32", "optional"], [3, "margin_from", "uint32", "single"]],
  SendCommand: [[1, "sequence", "uint32", "single"], [2, "type", "uint32", "single"], [3, "values", "sint64", "list"], [4, "oldest_unanswered", "uint32", "single"]],
  CommandReply: [[1, "sequence", "uint32", "single"], [2, "tick", "uint32", "single"], [3, "code", "ErrorCode", "single"], [4, "message", "string", "single"], [5, "reason", "string", "single"], [6, "reason_enum", "string", "single"], [7, "field", "string", "single"]],
  FrameRow: [[1, "type", "uint32", "single"], [2, "values", "sint64", "list"]],
  Frame: [[1, "tick", "uint32", "single"], [2, "inputs", "sint64", "list"], [3, "changes", "SeatChange", "list"], [4, "hash", "fixed64", "optional"], [25, "events", "FrameRow", "list"], [26, "commands", "FrameRow", "list"]],
  Checkpoint: [[1, "tick", "uint32", "single"], [2, "state", "bytes", "single"]],
  Desync: [[1, "tick", "uint32", "single"], [2, "state", "bytes", "single"], [3, "error", "string", "single"]],
  WorldEvent: [[1, "tick", "uint32", "single"], [2, "type", "uint32", "single"], [3, "values", "sint64", "list"]],
  Jump: [[1, "id", "uint64", "single"], [2, "age", "uint32", "single"]],
  State: [[1, "tick", "uint32", "single"], [2, "back", "uint32", "single"], [3, "delta", "bytes", "single"], [4, "events", "WorldEvent", "list"], [5, "first_event", "uint64", "single"], [6, "event_gap", "bool", "single"], [75, "jumps", "Jump", "list"], [76, "jump_history", "uint32", "single"]],
  NeedFullState: [],
  Viewport: [[1, "x", "sint64", "single"], [2, "y", "sint64", "single"], [3, "half_width", "uint64", "single"], [4, "half_height", "uint64", "single"]],
  SeatResult: [[1, "seat", "uint32", "single"], [2, "user_id", "string", "single"], [3, "name", "string", "single"], [4, "score", "sint64", "single"], [5, "won", "bool", "single"], [6, "team", "uint32", "single"], [7, "bot", "bool", "single"], [8, "standing", "Standing", "single"], [55, "stats", "sint64", "map"], [56, "grants", "sint64", "map"]],
  MatchResult: [[1, "match_id", "string", "single"], [2, "epoch", "uint64", "single"], [3, "ending", "Ending", "single"], [4, "ticks", "uint32", "single"], [5, "seats", "SeatResult", "list"], [6, "detail", "string", "single"], [7, "absent_seats", "uint32", "list"]],
  OpenChannel: [[1, "request", "uint32", "single"], [2, "credential", "string", "single"]],
  ChannelOpened: [[1, "request", "uint32", "single"], [2, "ticket", "string", "single"], [3, "match_id", "string", "single"], [4, "seat", "sint32", "single"]],
  PlayerCommand: [[1, "player_name", "string", "single"], [2, "msg_type", "string", "single"], [3, "action", "string", "single"], [4, "data_json", "bytes", "single"], [61, "key", "string", "single"]],
  CommandAck: [[1, "ok", "bool", "single"], [2, "message", "string", "single"], [61, "code", "ErrorCode", "single"], [62, "retry_after_ms", "uint32", "single"], [63, "tick", "uint32", "single"], [64, "reason", "string", "single"], [65, "field", "string", "single"]],
  SubscribeRequest: [[1, "player_name", "string", "single"], [61, "match_id", "string", "single"], [62, "cursor", "string", "single"]],
  JsonEvent: [[1, "msg_type", "string", "single"], [2, "action", "string", "single"], [3, "json", "bytes", "single"]],
  GameEvent: [[1, "sequence", "uint64", "single"], [60, "event", "JsonEvent", "optional"], [61, "tick", "uint32", "single"], [62, "cursor", "string", "single"]],
  GameStateRequest: [[1, "query_type", "string", "single"], [2, "player_name", "string", "single"], [61, "match_id", "string", "single"], [62, "game", "string", "single"], [63, "ability", "string", "single"], [64, "table", "string", "single"], [65, "entity", "uint64", "single"], [66, "tick", "uint32", "single"], [67, "offset", "uint32", "single"]],
  GameStateResponse: [[1, "success", "bool", "single"], [2, "error", "string", "single"], [3, "data_json", "bytes", "single"], [61, "code", "ErrorCode", "single"], [62, "retry_after_ms", "uint32", "single"]],
};

/** @typedef {{min_version: number, max_version: number}} Hello */
/** @typedef {{version: number, seal_key: Uint8Array, idle_timeout_ms: number, handshake_wait_ms: number, longest_backoff_ms: number}} Welcome */
/** @typedef {{echo: number | bigint}} Ping */
/** @typedef {{echo: number | bigint, held_us: number}} Pong */
/** @typedef {{}} Goodbye */
/** @typedef {{request: number, code: string, message: string, fatal: boolean, retry_after_ms: number}} Error */
/** @typedef {{device_id: string, username: string, password: string, provider_token: string}} Credentials */
/** @typedef {{request: number, name: string, token: string, credentials?: Credentials, register: boolean, rename: boolean, resumes_login_ms: number | bigint, takes_room_changes: boolean}} Login */
/** @typedef {{ahead: number, wait_ms: number}} Queued */
/** @typedef {{request: number, user_id: string, name: string, token: string, room?: RoomState, party?: PartyState, chat: Array<Chat>, login_ms: number | bigint, max_document_bytes: number}} LoggedIn */
/** @typedef {{request: number, credentials?: Credentials}} LinkAccount */
/** @typedef {{request: number, old_password: string, new_password: string}} ChangePassword */
/** @typedef {{request: number}} RenewToken */
/** @typedef {{request: number, token: string}} Token */
/** @typedef {{request: number}} Logout */
/** @typedef {{request: number, offset: number, after: string}} GetProfile */
/** @typedef {{game: string, rating: number, uncertainty: number, matches: number}} Rating */
/** @typedef {{game: string, ended_at_ms: number | bigint, result?: MatchResult, origin: string, rated: boolean}} PastMatch */
/** @typedef {{request: number, logins: Array<string>, ratings: Array<Rating>, matches: Array<PastMatch>}} Profile */
/** @typedef {{request: number, name: string}} Rename */
/** @typedef {{name: string}} Renamed */
/** @typedef {{request: number, after: string}} ExportAccount */
/** @typedef {{request: number, text: string, next: string}} ExportPart */
/** @typedef {{request: number, password: string}} DeleteAccount */
/** @typedef {{key: string, value: string, version: number | bigint, updated_at_ms: number | bigint}} Document */
/** @typedef {{request: number, key: string, owner: string}} GetDocument */
/** @typedef {{request: number, key: string, value: string, version: number | bigint, create_only: boolean}} PutDocument */
/** @typedef {{request: number, key: string, version: number | bigint, create_only: boolean}} DeleteDocument */
/** @typedef {{request: number, owner: string, prefix: string, after: string, limit: number}} ListDocuments */
/** @typedef {{request: number, documents: Array<Document>, next: string}} DocumentList */
/** @typedef {{request: number}} Done */
/** @typedef {{name: string, default: string, low: number | bigint, high: number | bigint, choices: Array<string>, lifted_by: string}} GameOption */
/** @typedef {{title: string, description: string, icon: string, details: Array<string>}} PickCard */
/** @typedef {{name: string, version: number, rules_hash: string, min_players: number, max_players: number, teams: number, picks: Array<string>, options: Array<GameOption>, modes: Array<string>, tick_hz: number, late_join: boolean, has_bot: boolean, pace_control: boolean, team_names: Array<string>, pick_cards: Array<PickCard>, external_events: Array<TableSchema>, backend_events: Array<TableSchema>, drop_in: boolean, fill_with_bots: number, replay_ticks: number, event_driven: boolean, sleeps: boolean}} Manifest */
/** @typedef {{request: number}} ListGames */
/** @typedef {{request: number, games: Array<Manifest>}} GameList */
/** @typedef {{game: string, mode: string, title: string, seats: number, options: Record<string, string>, unlisted: boolean, auto_start: boolean, late_join: boolean, spectators: boolean, spectator_delay_s: number, pace_control: boolean}} RoomSettings */
/** @typedef {{user_id: string, name: string, seat: number, team: number, pick: number, bot: boolean, ready: boolean, online: boolean, loaded: boolean, wants_rematch: boolean, stay: number | bigint}} Member */
/** @typedef {{id: string, code: string, revision: number, phase: string, settings?: RoomSettings, owner_id: string, members: Array<Member>, generation: number, rules_hash: string, match_id: string, last_result?: MatchResult, notice: string, matchmade: boolean, has_password: boolean, rated: boolean, reservation?: Reservation}} RoomState */
/** @typedef {{awaited: Array<Member>, deadline_ms: number | bigint, seats_with_fixed_picks: Array<number>, ready_check: boolean}} Reservation */
/** @typedef {{code: string, base_revision: number, revision: number, fields: Array<number>, values?: RoomState, left: Array<number>, changed: Array<Member>, joined: Array<Member>}} RoomChange */
/** @typedef {{request: number}} GetRoom */
/** @typedef {{request: number, game: string, mode: string, joinable_only: boolean, offset: number}} ListRooms */
/** @typedef {{id: string, code: string, settings?: RoomSettings, phase: string, players: number, has_password: boolean, joinable: boolean}} RoomListing */
/** @typedef {{request: number, rooms: Array<RoomListing>, more: boolean}} RoomList */
/** @typedef {{request: number, settings?: RoomSettings, password: string, join_existing: boolean}} CreateRoom */
/** @typedef {{request: number, settings?: RoomSettings, region: string, pick: number}} Play */
/** @typedef {{request: number, room: string, password: string}} JoinRoom */
/** @typedef {{request: number}} LeaveRoom */
/** @typedef {{request: number, team: number}} SetTeam */
/** @typedef {{request: number, pick: number}} SetPick */
/** @typedef {{request: number, ready: boolean}} SetReady */
/** @typedef {{request: number, text: string}} Say */
/** @typedef {{request: number, user_id: string}} Kick */
/** @typedef {{request: number}} AddBot */
/** @typedef {{request: number}} Start */
/** @typedef {{request: number}} CancelStart */
/** @typedef {{request: number}} Rematch */
/** @typedef {{request: number, generation: number, rules_hash: string}} Loaded */
/** @typedef {{request: number}} GetTicket */
/** @typedef {{request: number, room: string, password: string}} Spectate */
/** @typedef {{room_id: string, reason: string, code: string, kept_match_id: string}} RoomLeft */
/** @typedef {{request: number}} StepOut */
/** @typedef {{request: number, match_id: string}} ReturnToMatch */
/** @typedef {{request: number, match_id: string}} Resign */
/** @typedef {{request: number}} ListOngoingMatches */
/** @typedef {{match_id: string, game: string, title: string, seat: number, members: Array<Member>, turn: Array<number>, asleep: boolean, created_at_ms: number | bigint}} OngoingMatch */
/** @typedef {{request: number, matches: Array<OngoingMatch>}} OngoingMatchList */
/** @typedef {{user_id: string, name: string, text: string}} Chat */
/** @typedef {{request: number, settings?: RoomSettings, region: string, pick: number}} FindMatch */
/** @typedef {{request: number}} CancelSearch */
/** @typedef {{request: number}} CreateParty */
/** @typedef {{request: number, code: string}} JoinParty */
/** @typedef {{request: number}} LeaveParty */
/** @typedef {{user_id: string, name: string, online: boolean, searching: boolean}} PartyMember */
/** @typedef {{code: string, members: Array<PartyMember>, settings?: RoomSettings, region: string, notice: string}} PartyState */
/** @typedef {{request: number, ticket: string, match_id: string, urls: Array<string>, mode: string, game: string, epoch: number | bigint, keeps_seat: boolean}} Ticket */
/** @typedef {{request: number}} GetWallet */
/** @typedef {{request: number, balances: Record<string, number | bigint>}} Wallet */
/** @typedef {{request: number, after: string, limit: number}} GetLedger */
/** @typedef {{number: number | bigint, at_ms: number | bigint, source: string, key: string, reason: string, amounts: Record<string, number | bigint>, balances: Record<string, number | bigint>}} LedgerEntry */
/** @typedef {{request: number, entries: Array<LedgerEntry>, next: string}} Ledger */
/** @typedef {{request: number}} ListLeaderboards */
/** @typedef {{name: string, keep: string, lower_is_better: boolean, period: string, past_periods: number}} LeaderboardInfo */
/** @typedef {{request: number, leaderboards: Array<LeaderboardInfo>}} LeaderboardList */
/** @typedef {{request: number, name: string, periods_ago: number, limit: number, after: string, around: string}} GetLeaderboard */
/** @typedef {{rank: number | bigint, user_id: string, name: string, score: number | bigint, at_ms: number | bigint}} LeaderboardEntry */
/** @typedef {{request: number, entries: Array<LeaderboardEntry>, next: string, total: number | bigint, starts_at_ms: number | bigint, ends_at_ms: number | bigint}} LeaderboardPage */
/** @typedef {{ticket: string}} GetContent */
/** @typedef {{content_json: string, revisions: Record<string, number>, rules_hash: string}} Content */
/** @typedef {{ticket: string, feed: string, rules_hash: string, epoch: number | bigint, last_tick: number, last_event: number | bigint, oldest_unanswered: number, rules_id: string}} JoinMatch */
/** @typedef {{name: string, value: number}} EnumMember */
/** @typedef {{name: string, members: Array<EnumMember>}} EnumSchema */
/** @typedef {{name: string, fixed: boolean, audience: string, drop_bits: number, smooth: boolean, predicted: boolean, low: number | bigint, high: number | bigint, once: boolean, boolean: boolean, text_bytes: number, text_part: number, enumeration?: EnumSchema, default: number | bigint, turn: number | bigint}} ColumnSchema */
/** @typedef {{name: string, columns: Array<ColumnSchema>, limit: number, owner: string, team: string, position: Array<string>, shared: boolean}} TableSchema */
/** @typedef {{tables: Array<TableSchema>, events: Array<TableSchema>, input: Array<ColumnSchema>, commands: Array<TableSchema>, predictor: Uint8Array, update_period: number}} Schema */
/** @typedef {{version: number, code: Array<number>, registers: number, constants: Array<number | bigint>, arrays: Array<ProgramArray>, tables: Array<string>, columns: Array<ProgramColumn>, inputs: Array<string>, options: Array<ProgramOption>, files: Array<string>, lines: Array<number>}} Program */
/** @typedef {{values: Array<number | bigint>}} ProgramArray */
/** @typedef {{table: number, name: string, scratch: boolean}} ProgramColumn */
/** @typedef {{name: string, choices: Array<string>}} ProgramOption */
/** @typedef {{seat: number, presence: number, team: number, pick: number}} SeatChange */
/** @typedef {{seats: number, roster: Array<SeatChange>, seed: number | bigint, numbers: Record<string, number | bigint>, choices: Record<string, string>}} MatchSetup */
/** @typedef {{match_id: string, epoch: number | bigint, seat: number, tick_hz: number, setup?: MatchSetup, schema?: Schema, content_json: string, last_input: number, resume_ticket: string, game: string, members: Array<Member>, replay_ticks: number, mode: string, occupants: Array<Occupant>, team_names: Array<string>, last_command: number, rules_id: string, rules_hash: string, game_version: number, replay_first_tick: number, event_driven: boolean, delay_ticks: number}} MatchJoined */
/** @typedef {{since_tick: number, member?: Member}} Occupant */
/** @typedef {{next_tick: number, next_in_us: number, speed: number, paused: boolean, gathering: boolean}} Pace */
/** @typedef {{speed: number, paused?: boolean}} SetPace */
/** @typedef {{tick: number}} Seek */
/** @typedef {{sequence: number, tick: number, values: Array<number | bigint>, view_tick: number}} Input */
/** @typedef {{}} InputAgain */
/** @typedef {{sequence: number, margin_ms?: number, margin_from: number}} InputAck */
/** @typedef {{sequence: number, type: number, values: Array<number | bigint>, oldest_unanswered: number}} SendCommand */
/** @typedef {{sequence: number, tick: number, code: string, message: string, reason: string, reason_enum: string, field: string}} CommandReply */
/** @typedef {{type: number, values: Array<number | bigint>}} FrameRow */
/** @typedef {{tick: number, inputs: Array<number | bigint>, changes: Array<SeatChange>, hash?: number | bigint, events: Array<FrameRow>, commands: Array<FrameRow>}} Frame */
/** @typedef {{tick: number, state: Uint8Array}} Checkpoint */
/** @typedef {{tick: number, state: Uint8Array, error: string}} Desync */
/** @typedef {{tick: number, type: number, values: Array<number | bigint>}} WorldEvent */
/** @typedef {{id: number | bigint, age: number}} Jump */
/** @typedef {{tick: number, back: number, delta: Uint8Array, events: Array<WorldEvent>, first_event: number | bigint, event_gap: boolean, jumps: Array<Jump>, jump_history: number}} State */
/** @typedef {{}} NeedFullState */
/** @typedef {{x: number | bigint, y: number | bigint, half_width: number | bigint, half_height: number | bigint}} Viewport */
/** @typedef {{seat: number, user_id: string, name: string, score: number | bigint, won: boolean, team: number, bot: boolean, standing: string, stats: Record<string, number | bigint>, grants: Record<string, number | bigint>}} SeatResult */
/** @typedef {{match_id: string, epoch: number | bigint, ending: string, ticks: number, seats: Array<SeatResult>, detail: string, absent_seats: Array<number>}} MatchResult */
/** @typedef {{request: number, credential: string}} OpenChannel */
/** @typedef {{request: number, ticket: string, match_id: string, seat: number}} ChannelOpened */
/** @typedef {{player_name: string, msg_type: string, action: string, data_json: Uint8Array, key: string}} PlayerCommand */
/** @typedef {{ok: boolean, message: string, code: string, retry_after_ms: number, tick: number, reason: string, field: string}} CommandAck */
/** @typedef {{player_name: string, match_id: string, cursor: string}} SubscribeRequest */
/** @typedef {{msg_type: string, action: string, json: Uint8Array}} JsonEvent */
/** @typedef {{sequence: number | bigint, event?: JsonEvent, tick: number, cursor: string}} GameEvent */
/** @typedef {{query_type: string, player_name: string, match_id: string, game: string, ability: string, table: string, entity: number | bigint, tick: number, offset: number}} GameStateRequest */
/** @typedef {{success: boolean, error: string, data_json: Uint8Array, code: string, retry_after_ms: number}} GameStateResponse */
