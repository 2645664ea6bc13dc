from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Tag(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TAG_NONE: _ClassVar[Tag]
    TAG_PLAYER_COMMAND: _ClassVar[Tag]
    TAG_GAME_EVENT: _ClassVar[Tag]
    TAG_COMMAND_ACK: _ClassVar[Tag]
    TAG_SUBSCRIBE_REQUEST: _ClassVar[Tag]
    TAG_GAME_STATE_REQUEST: _ClassVar[Tag]
    TAG_GAME_STATE_RESPONSE: _ClassVar[Tag]
    TAG_GET_DOCUMENT: _ClassVar[Tag]
    TAG_PUT_DOCUMENT: _ClassVar[Tag]
    TAG_DELETE_DOCUMENT: _ClassVar[Tag]
    TAG_LIST_DOCUMENTS: _ClassVar[Tag]
    TAG_DOCUMENT_LIST: _ClassVar[Tag]
    TAG_RENAME: _ClassVar[Tag]
    TAG_RENAMED: _ClassVar[Tag]
    TAG_EXPORT_ACCOUNT: _ClassVar[Tag]
    TAG_EXPORT_PART: _ClassVar[Tag]
    TAG_DELETE_ACCOUNT: _ClassVar[Tag]
    TAG_GET_WALLET: _ClassVar[Tag]
    TAG_WALLET: _ClassVar[Tag]
    TAG_GET_LEDGER: _ClassVar[Tag]
    TAG_LEDGER: _ClassVar[Tag]
    TAG_HELLO: _ClassVar[Tag]
    TAG_WELCOME: _ClassVar[Tag]
    TAG_PING: _ClassVar[Tag]
    TAG_PONG: _ClassVar[Tag]
    TAG_ERROR: _ClassVar[Tag]
    TAG_GOODBYE: _ClassVar[Tag]
    TAG_OPEN_CHANNEL: _ClassVar[Tag]
    TAG_CHANNEL_OPENED: _ClassVar[Tag]
    TAG_PLAY: _ClassVar[Tag]
    TAG_LIST_ONGOING_MATCHES: _ClassVar[Tag]
    TAG_ONGOING_MATCH_LIST: _ClassVar[Tag]
    TAG_RETURN_TO_MATCH: _ClassVar[Tag]
    TAG_RESIGN: _ClassVar[Tag]
    TAG_LOGIN: _ClassVar[Tag]
    TAG_LOGGED_IN: _ClassVar[Tag]
    TAG_DONE: _ClassVar[Tag]
    TAG_LIST_GAMES: _ClassVar[Tag]
    TAG_GAME_LIST: _ClassVar[Tag]
    TAG_LIST_ROOMS: _ClassVar[Tag]
    TAG_ROOM_LIST: _ClassVar[Tag]
    TAG_CREATE_ROOM: _ClassVar[Tag]
    TAG_JOIN_ROOM: _ClassVar[Tag]
    TAG_LEAVE_ROOM: _ClassVar[Tag]
    TAG_SET_TEAM: _ClassVar[Tag]
    TAG_SET_PICK: _ClassVar[Tag]
    TAG_SET_READY: _ClassVar[Tag]
    TAG_SAY: _ClassVar[Tag]
    TAG_KICK: _ClassVar[Tag]
    TAG_ADD_BOT: _ClassVar[Tag]
    TAG_START: _ClassVar[Tag]
    TAG_CANCEL_START: _ClassVar[Tag]
    TAG_LOADED: _ClassVar[Tag]
    TAG_REMATCH: _ClassVar[Tag]
    TAG_GET_TICKET: _ClassVar[Tag]
    TAG_SPECTATE: _ClassVar[Tag]
    TAG_ROOM_STATE: _ClassVar[Tag]
    TAG_ROOM_LEFT: _ClassVar[Tag]
    TAG_CHAT: _ClassVar[Tag]
    TAG_TICKET: _ClassVar[Tag]
    TAG_LINK_ACCOUNT: _ClassVar[Tag]
    TAG_RENEW_TOKEN: _ClassVar[Tag]
    TAG_TOKEN: _ClassVar[Tag]
    TAG_LOGOUT: _ClassVar[Tag]
    TAG_GET_PROFILE: _ClassVar[Tag]
    TAG_PROFILE: _ClassVar[Tag]
    TAG_FIND_MATCH: _ClassVar[Tag]
    TAG_CANCEL_SEARCH: _ClassVar[Tag]
    TAG_CREATE_PARTY: _ClassVar[Tag]
    TAG_JOIN_PARTY: _ClassVar[Tag]
    TAG_LEAVE_PARTY: _ClassVar[Tag]
    TAG_PARTY_STATE: _ClassVar[Tag]
    TAG_CHANGE_PASSWORD: _ClassVar[Tag]
    TAG_ROOM_CHANGE: _ClassVar[Tag]
    TAG_GET_ROOM: _ClassVar[Tag]
    TAG_LIST_LEADERBOARDS: _ClassVar[Tag]
    TAG_LEADERBOARD_LIST: _ClassVar[Tag]
    TAG_GET_LEADERBOARD: _ClassVar[Tag]
    TAG_LEADERBOARD_PAGE: _ClassVar[Tag]
    TAG_QUEUED: _ClassVar[Tag]
    TAG_JOIN_MATCH: _ClassVar[Tag]
    TAG_MATCH_JOINED: _ClassVar[Tag]
    TAG_PACE: _ClassVar[Tag]
    TAG_SET_PACE: _ClassVar[Tag]
    TAG_INPUT: _ClassVar[Tag]
    TAG_INPUT_ACK: _ClassVar[Tag]
    TAG_FRAME: _ClassVar[Tag]
    TAG_CHECKPOINT: _ClassVar[Tag]
    TAG_DESYNC: _ClassVar[Tag]
    TAG_STATE: _ClassVar[Tag]
    TAG_NEED_FULL_STATE: _ClassVar[Tag]
    TAG_VIEWPORT: _ClassVar[Tag]
    TAG_MATCH_RESULT: _ClassVar[Tag]
    TAG_SEEK: _ClassVar[Tag]
    TAG_GET_CONTENT: _ClassVar[Tag]
    TAG_CONTENT: _ClassVar[Tag]
    TAG_INPUT_AGAIN: _ClassVar[Tag]
    TAG_OCCUPANT: _ClassVar[Tag]
    TAG_SEND_COMMAND: _ClassVar[Tag]
    TAG_COMMAND_REPLY: _ClassVar[Tag]
    TAG_STEP_OUT: _ClassVar[Tag]

class ErrorCode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNSPECIFIED: _ClassVar[ErrorCode]
    INTERNAL: _ClassVar[ErrorCode]
    MALFORMED: _ClassVar[ErrorCode]
    TOO_LARGE: _ClassVar[ErrorCode]
    UNKNOWN_TAG: _ClassVar[ErrorCode]
    OUT_OF_TURN: _ClassVar[ErrorCode]
    VERSION_MISMATCH: _ClassVar[ErrorCode]
    TIMED_OUT: _ClassVar[ErrorCode]
    SERVER_FULL: _ClassVar[ErrorCode]
    RATE_LIMITED: _ClassVar[ErrorCode]
    TOO_SLOW: _ClassVar[ErrorCode]
    SHUTTING_DOWN: _ClassVar[ErrorCode]
    REPLACED: _ClassVar[ErrorCode]
    INVALID_ARGUMENT: _ClassVar[ErrorCode]
    DISCONNECTED: _ClassVar[ErrorCode]
    UNAVAILABLE: _ClassVar[ErrorCode]
    NOT_FOUND: _ClassVar[ErrorCode]
    BAD_TOKEN: _ClassVar[ErrorCode]
    UNKNOWN_GAME: _ClassVar[ErrorCode]
    ROOM_NOT_FOUND: _ClassVar[ErrorCode]
    ROOM_FULL: _ClassVar[ErrorCode]
    WRONG_PASSWORD: _ClassVar[ErrorCode]
    ALREADY_IN_ROOM: _ClassVar[ErrorCode]
    NOT_IN_ROOM: _ClassVar[ErrorCode]
    NOT_ALLOWED: _ClassVar[ErrorCode]
    WRONG_PHASE: _ClassVar[ErrorCode]
    NOT_READY: _ClassVar[ErrorCode]
    TEAM_FULL: _ClassVar[ErrorCode]
    WRONG_CREDENTIALS: _ClassVar[ErrorCode]
    ALREADY_TAKEN: _ClassVar[ErrorCode]
    BANNED: _ClassVar[ErrorCode]
    KICKED: _ClassVar[ErrorCode]
    REFUSED: _ClassVar[ErrorCode]
    PARTY_NOT_FOUND: _ClassVar[ErrorCode]
    PARTY_FULL: _ClassVar[ErrorCode]
    MATCH_ENDED: _ClassVar[ErrorCode]
    BAD_TICKET: _ClassVar[ErrorCode]
    MATCH_NOT_FOUND: _ClassVar[ErrorCode]
    RULES_MISMATCH: _ClassVar[ErrorCode]
    FEED_UNAVAILABLE: _ClassVar[ErrorCode]
    INPUT_REFUSED: _ClassVar[ErrorCode]
    MATCH_MOVED: _ClassVar[ErrorCode]
    COMMAND_REFUSED: _ClassVar[ErrorCode]
    CONFLICT: _ClassVar[ErrorCode]
    QUOTA_EXCEEDED: _ClassVar[ErrorCode]
    ACCOUNT_DELETED: _ClassVar[ErrorCode]
    INSUFFICIENT_FUNDS: _ClassVar[ErrorCode]
    KEY_REUSED: _ClassVar[ErrorCode]
    WALLET_FULL: _ClassVar[ErrorCode]
    UPGRADE_FAILED: _ClassVar[ErrorCode]

class Origin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ORIGIN_UNKNOWN: _ClassVar[Origin]
    ORIGIN_PRIVATE: _ClassVar[Origin]
    ORIGIN_MATCHMADE: _ClassVar[Origin]
    ORIGIN_SERVER: _ClassVar[Origin]

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_DEFAULT: _ClassVar[Mode]
    MODE_FRAMESYNC: _ClassVar[Mode]
    MODE_STATESYNC: _ClassVar[Mode]

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PHASE_LOBBY: _ClassVar[Phase]
    PHASE_LOADING: _ClassVar[Phase]
    PHASE_STARTING: _ClassVar[Phase]
    PHASE_IN_BATTLE: _ClassVar[Phase]
    PHASE_CLOSED: _ClassVar[Phase]

class Feed(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FEED_STATE: _ClassVar[Feed]
    FEED_FRAME: _ClassVar[Feed]

class Audience(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUDIENCE_EVERYONE: _ClassVar[Audience]
    AUDIENCE_TEAM: _ClassVar[Audience]
    AUDIENCE_OWNER: _ClassVar[Audience]
    AUDIENCE_NOBODY: _ClassVar[Audience]
    AUDIENCE_VIEWERS: _ClassVar[Audience]

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENDING_FINISHED: _ClassVar[Ending]
    ENDING_ABANDONED: _ClassVar[Ending]
    ENDING_GAME_ERROR: _ClassVar[Ending]
    ENDING_SHUTDOWN: _ClassVar[Ending]
    ENDING_WORKER_LOST: _ClassVar[Ending]
    ENDING_STOPPED: _ClassVar[Ending]

class Standing(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STANDING_UNKNOWN: _ClassVar[Standing]
    STANDING_WON: _ClassVar[Standing]
    STANDING_LOST: _ClassVar[Standing]
    STANDING_DREW: _ClassVar[Standing]
    STANDING_LEFT: _ClassVar[Standing]
    STANDING_NO_WINNER: _ClassVar[Standing]
TAG_NONE: Tag
TAG_PLAYER_COMMAND: Tag
TAG_GAME_EVENT: Tag
TAG_COMMAND_ACK: Tag
TAG_SUBSCRIBE_REQUEST: Tag
TAG_GAME_STATE_REQUEST: Tag
TAG_GAME_STATE_RESPONSE: Tag
TAG_GET_DOCUMENT: Tag
TAG_PUT_DOCUMENT: Tag
TAG_DELETE_DOCUMENT: Tag
TAG_LIST_DOCUMENTS: Tag
TAG_DOCUMENT_LIST: Tag
TAG_RENAME: Tag
TAG_RENAMED: Tag
TAG_EXPORT_ACCOUNT: Tag
TAG_EXPORT_PART: Tag
TAG_DELETE_ACCOUNT: Tag
TAG_GET_WALLET: Tag
TAG_WALLET: Tag
TAG_GET_LEDGER: Tag
TAG_LEDGER: Tag
TAG_HELLO: Tag
TAG_WELCOME: Tag
TAG_PING: Tag
TAG_PONG: Tag
TAG_ERROR: Tag
TAG_GOODBYE: Tag
TAG_OPEN_CHANNEL: Tag
TAG_CHANNEL_OPENED: Tag
TAG_PLAY: Tag
TAG_LIST_ONGOING_MATCHES: Tag
TAG_ONGOING_MATCH_LIST: Tag
TAG_RETURN_TO_MATCH: Tag
TAG_RESIGN: Tag
TAG_LOGIN: Tag
TAG_LOGGED_IN: Tag
TAG_DONE: Tag
TAG_LIST_GAMES: Tag
TAG_GAME_LIST: Tag
TAG_LIST_ROOMS: Tag
TAG_ROOM_LIST: Tag
TAG_CREATE_ROOM: Tag
TAG_JOIN_ROOM: Tag
TAG_LEAVE_ROOM: Tag
TAG_SET_TEAM: Tag
TAG_SET_PICK: Tag
TAG_SET_READY: Tag
TAG_SAY: Tag
TAG_KICK: Tag
TAG_ADD_BOT: Tag
TAG_START: Tag
TAG_CANCEL_START: Tag
TAG_LOADED: Tag
TAG_REMATCH: Tag
TAG_GET_TICKET: Tag
TAG_SPECTATE: Tag
TAG_ROOM_STATE: Tag
TAG_ROOM_LEFT: Tag
TAG_CHAT: Tag
TAG_TICKET: Tag
TAG_LINK_ACCOUNT: Tag
TAG_RENEW_TOKEN: Tag
TAG_TOKEN: Tag
TAG_LOGOUT: Tag
TAG_GET_PROFILE: Tag
TAG_PROFILE: Tag
TAG_FIND_MATCH: Tag
TAG_CANCEL_SEARCH: Tag
TAG_CREATE_PARTY: Tag
TAG_JOIN_PARTY: Tag
TAG_LEAVE_PARTY: Tag
TAG_PARTY_STATE: Tag
TAG_CHANGE_PASSWORD: Tag
TAG_ROOM_CHANGE: Tag
TAG_GET_ROOM: Tag
TAG_LIST_LEADERBOARDS: Tag
TAG_LEADERBOARD_LIST: Tag
TAG_GET_LEADERBOARD: Tag
TAG_LEADERBOARD_PAGE: Tag
TAG_QUEUED: Tag
TAG_JOIN_MATCH: Tag
TAG_MATCH_JOINED: Tag
TAG_PACE: Tag
TAG_SET_PACE: Tag
TAG_INPUT: Tag
TAG_INPUT_ACK: Tag
TAG_FRAME: Tag
TAG_CHECKPOINT: Tag
TAG_DESYNC: Tag
TAG_STATE: Tag
TAG_NEED_FULL_STATE: Tag
TAG_VIEWPORT: Tag
TAG_MATCH_RESULT: Tag
TAG_SEEK: Tag
TAG_GET_CONTENT: Tag
TAG_CONTENT: Tag
TAG_INPUT_AGAIN: Tag
TAG_OCCUPANT: Tag
TAG_SEND_COMMAND: Tag
TAG_COMMAND_REPLY: Tag
TAG_STEP_OUT: Tag
UNSPECIFIED: ErrorCode
INTERNAL: ErrorCode
MALFORMED: ErrorCode
TOO_LARGE: ErrorCode
UNKNOWN_TAG: ErrorCode
OUT_OF_TURN: ErrorCode
VERSION_MISMATCH: ErrorCode
TIMED_OUT: ErrorCode
SERVER_FULL: ErrorCode
RATE_LIMITED: ErrorCode
TOO_SLOW: ErrorCode
SHUTTING_DOWN: ErrorCode
REPLACED: ErrorCode
INVALID_ARGUMENT: ErrorCode
DISCONNECTED: ErrorCode
UNAVAILABLE: ErrorCode
NOT_FOUND: ErrorCode
BAD_TOKEN: ErrorCode
UNKNOWN_GAME: ErrorCode
ROOM_NOT_FOUND: ErrorCode
ROOM_FULL: ErrorCode
WRONG_PASSWORD: ErrorCode
ALREADY_IN_ROOM: ErrorCode
NOT_IN_ROOM: ErrorCode
NOT_ALLOWED: ErrorCode
WRONG_PHASE: ErrorCode
NOT_READY: ErrorCode
TEAM_FULL: ErrorCode
WRONG_CREDENTIALS: ErrorCode
ALREADY_TAKEN: ErrorCode
BANNED: ErrorCode
KICKED: ErrorCode
REFUSED: ErrorCode
PARTY_NOT_FOUND: ErrorCode
PARTY_FULL: ErrorCode
MATCH_ENDED: ErrorCode
BAD_TICKET: ErrorCode
MATCH_NOT_FOUND: ErrorCode
RULES_MISMATCH: ErrorCode
FEED_UNAVAILABLE: ErrorCode
INPUT_REFUSED: ErrorCode
MATCH_MOVED: ErrorCode
COMMAND_REFUSED: ErrorCode
CONFLICT: ErrorCode
QUOTA_EXCEEDED: ErrorCode
ACCOUNT_DELETED: ErrorCode
INSUFFICIENT_FUNDS: ErrorCode
KEY_REUSED: ErrorCode
WALLET_FULL: ErrorCode
UPGRADE_FAILED: ErrorCode
ORIGIN_UNKNOWN: Origin
ORIGIN_PRIVATE: Origin
ORIGIN_MATCHMADE: Origin
ORIGIN_SERVER: Origin
MODE_DEFAULT: Mode
MODE_FRAMESYNC: Mode
MODE_STATESYNC: Mode
PHASE_LOBBY: Phase
PHASE_LOADING: Phase
PHASE_STARTING: Phase
PHASE_IN_BATTLE: Phase
PHASE_CLOSED: Phase
FEED_STATE: Feed
FEED_FRAME: Feed
AUDIENCE_EVERYONE: Audience
AUDIENCE_TEAM: Audience
AUDIENCE_OWNER: Audience
AUDIENCE_NOBODY: Audience
AUDIENCE_VIEWERS: Audience
ENDING_FINISHED: Ending
ENDING_ABANDONED: Ending
ENDING_GAME_ERROR: Ending
ENDING_SHUTDOWN: Ending
ENDING_WORKER_LOST: Ending
ENDING_STOPPED: Ending
STANDING_UNKNOWN: Standing
STANDING_WON: Standing
STANDING_LOST: Standing
STANDING_DREW: Standing
STANDING_LEFT: Standing
STANDING_NO_WINNER: Standing

class Hello(_message.Message):
    __slots__ = ("min_version", "max_version")
    MIN_VERSION_FIELD_NUMBER: _ClassVar[int]
    MAX_VERSION_FIELD_NUMBER: _ClassVar[int]
    min_version: int
    max_version: int
    def __init__(self, min_version: _Optional[int] = ..., max_version: _Optional[int] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("version", "seal_key", "idle_timeout_ms", "handshake_wait_ms", "longest_backoff_ms")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SEAL_KEY_FIELD_NUMBER: _ClassVar[int]
    IDLE_TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    HANDSHAKE_WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    LONGEST_BACKOFF_MS_FIELD_NUMBER: _ClassVar[int]
    version: int
    seal_key: bytes
    idle_timeout_ms: int
    handshake_wait_ms: int
    longest_backoff_ms: int
    def __init__(self, version: _Optional[int] = ..., seal_key: _Optional[bytes] = ..., idle_timeout_ms: _Optional[int] = ..., handshake_wait_ms: _Optional[int] = ..., longest_backoff_ms: _Optional[int] = ...) -> None: ...

class Ping(_message.Message):
    __slots__ = ("echo",)
    ECHO_FIELD_NUMBER: _ClassVar[int]
    echo: int
    def __init__(self, echo: _Optional[int] = ...) -> None: ...

class Pong(_message.Message):
    __slots__ = ("echo", "held_us")
    ECHO_FIELD_NUMBER: _ClassVar[int]
    HELD_US_FIELD_NUMBER: _ClassVar[int]
    echo: int
    held_us: int
    def __init__(self, echo: _Optional[int] = ..., held_us: _Optional[int] = ...) -> None: ...

class Goodbye(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Error(_message.Message):
    __slots__ = ("request", "code", "message", "fatal", "retry_after_ms")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FATAL_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    request: int
    code: ErrorCode
    message: str
    fatal: bool
    retry_after_ms: int
    def __init__(self, request: _Optional[int] = ..., code: _Optional[_Union[ErrorCode, str]] = ..., message: _Optional[str] = ..., fatal: _Optional[bool] = ..., retry_after_ms: _Optional[int] = ...) -> None: ...

class Credentials(_message.Message):
    __slots__ = ("device_id", "username", "password", "provider_token")
    DEVICE_ID_FIELD_NUMBER: _ClassVar[int]
    USERNAME_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_TOKEN_FIELD_NUMBER: _ClassVar[int]
    device_id: str
    username: str
    password: str
    provider_token: str
    def __init__(self, device_id: _Optional[str] = ..., username: _Optional[str] = ..., password: _Optional[str] = ..., provider_token: _Optional[str] = ...) -> None: ...

class Login(_message.Message):
    __slots__ = ("request", "name", "token", "credentials", "register", "rename", "resumes_login_ms", "takes_room_changes")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    REGISTER_FIELD_NUMBER: _ClassVar[int]
    RENAME_FIELD_NUMBER: _ClassVar[int]
    RESUMES_LOGIN_MS_FIELD_NUMBER: _ClassVar[int]
    TAKES_ROOM_CHANGES_FIELD_NUMBER: _ClassVar[int]
    request: int
    name: str
    token: str
    credentials: Credentials
    register: bool
    rename: bool
    resumes_login_ms: int
    takes_room_changes: bool
    def __init__(self, request: _Optional[int] = ..., name: _Optional[str] = ..., token: _Optional[str] = ..., credentials: _Optional[_Union[Credentials, _Mapping]] = ..., register: _Optional[bool] = ..., rename: _Optional[bool] = ..., resumes_login_ms: _Optional[int] = ..., takes_room_changes: _Optional[bool] = ...) -> None: ...

class Queued(_message.Message):
    __slots__ = ("ahead", "wait_ms")
    AHEAD_FIELD_NUMBER: _ClassVar[int]
    WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    ahead: int
    wait_ms: int
    def __init__(self, ahead: _Optional[int] = ..., wait_ms: _Optional[int] = ...) -> None: ...

class LoggedIn(_message.Message):
    __slots__ = ("request", "user_id", "name", "token", "room", "party", "chat", "login_ms", "max_document_bytes")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    PARTY_FIELD_NUMBER: _ClassVar[int]
    CHAT_FIELD_NUMBER: _ClassVar[int]
    LOGIN_MS_FIELD_NUMBER: _ClassVar[int]
    MAX_DOCUMENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    request: int
    user_id: str
    name: str
    token: str
    room: RoomState
    party: PartyState
    chat: _containers.RepeatedCompositeFieldContainer[Chat]
    login_ms: int
    max_document_bytes: int
    def __init__(self, request: _Optional[int] = ..., user_id: _Optional[str] = ..., name: _Optional[str] = ..., token: _Optional[str] = ..., room: _Optional[_Union[RoomState, _Mapping]] = ..., party: _Optional[_Union[PartyState, _Mapping]] = ..., chat: _Optional[_Iterable[_Union[Chat, _Mapping]]] = ..., login_ms: _Optional[int] = ..., max_document_bytes: _Optional[int] = ...) -> None: ...

class LinkAccount(_message.Message):
    __slots__ = ("request", "credentials")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    request: int
    credentials: Credentials
    def __init__(self, request: _Optional[int] = ..., credentials: _Optional[_Union[Credentials, _Mapping]] = ...) -> None: ...

class ChangePassword(_message.Message):
    __slots__ = ("request", "old_password", "new_password")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    OLD_PASSWORD_FIELD_NUMBER: _ClassVar[int]
    NEW_PASSWORD_FIELD_NUMBER: _ClassVar[int]
    request: int
    old_password: str
    new_password: str
    def __init__(self, request: _Optional[int] = ..., old_password: _Optional[str] = ..., new_password: _Optional[str] = ...) -> None: ...

class RenewToken(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Token(_message.Message):
    __slots__ = ("request", "token")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    request: int
    token: str
    def __init__(self, request: _Optional[int] = ..., token: _Optional[str] = ...) -> None: ...

class Logout(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class GetProfile(_message.Message):
    __slots__ = ("request", "offset", "after")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    request: int
    offset: int
    after: str
    def __init__(self, request: _Optional[int] = ..., offset: _Optional[int] = ..., after: _Optional[str] = ...) -> None: ...

class Rating(_message.Message):
    __slots__ = ("game", "rating", "uncertainty", "matches")
    GAME_FIELD_NUMBER: _ClassVar[int]
    RATING_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    game: str
    rating: int
    uncertainty: int
    matches: int
    def __init__(self, game: _Optional[str] = ..., rating: _Optional[int] = ..., uncertainty: _Optional[int] = ..., matches: _Optional[int] = ...) -> None: ...

class PastMatch(_message.Message):
    __slots__ = ("game", "ended_at_ms", "result", "origin", "rated")
    GAME_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    RATED_FIELD_NUMBER: _ClassVar[int]
    game: str
    ended_at_ms: int
    result: MatchResult
    origin: Origin
    rated: bool
    def __init__(self, game: _Optional[str] = ..., ended_at_ms: _Optional[int] = ..., result: _Optional[_Union[MatchResult, _Mapping]] = ..., origin: _Optional[_Union[Origin, str]] = ..., rated: _Optional[bool] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("request", "logins", "ratings", "matches")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    LOGINS_FIELD_NUMBER: _ClassVar[int]
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    request: int
    logins: _containers.RepeatedScalarFieldContainer[str]
    ratings: _containers.RepeatedCompositeFieldContainer[Rating]
    matches: _containers.RepeatedCompositeFieldContainer[PastMatch]
    def __init__(self, request: _Optional[int] = ..., logins: _Optional[_Iterable[str]] = ..., ratings: _Optional[_Iterable[_Union[Rating, _Mapping]]] = ..., matches: _Optional[_Iterable[_Union[PastMatch, _Mapping]]] = ...) -> None: ...

class Rename(_message.Message):
    __slots__ = ("request", "name")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    request: int
    name: str
    def __init__(self, request: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class Renamed(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class ExportAccount(_message.Message):
    __slots__ = ("request", "after")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    request: int
    after: str
    def __init__(self, request: _Optional[int] = ..., after: _Optional[str] = ...) -> None: ...

class ExportPart(_message.Message):
    __slots__ = ("request", "text", "next")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    request: int
    text: str
    next: str
    def __init__(self, request: _Optional[int] = ..., text: _Optional[str] = ..., next: _Optional[str] = ...) -> None: ...

class DeleteAccount(_message.Message):
    __slots__ = ("request", "password")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    request: int
    password: str
    def __init__(self, request: _Optional[int] = ..., password: _Optional[str] = ...) -> None: ...

class Document(_message.Message):
    __slots__ = ("key", "value", "version", "updated_at_ms")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: str
    version: int
    updated_at_ms: int
    def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ..., version: _Optional[int] = ..., updated_at_ms: _Optional[int] = ...) -> None: ...

class GetDocument(_message.Message):
    __slots__ = ("request", "key", "owner")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    request: int
    key: str
    owner: str
    def __init__(self, request: _Optional[int] = ..., key: _Optional[str] = ..., owner: _Optional[str] = ...) -> None: ...

class PutDocument(_message.Message):
    __slots__ = ("request", "key", "value", "version", "create_only")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    request: int
    key: str
    value: str
    version: int
    create_only: bool
    def __init__(self, request: _Optional[int] = ..., key: _Optional[str] = ..., value: _Optional[str] = ..., version: _Optional[int] = ..., create_only: _Optional[bool] = ...) -> None: ...

class DeleteDocument(_message.Message):
    __slots__ = ("request", "key", "version", "create_only")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CREATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    request: int
    key: str
    version: int
    create_only: bool
    def __init__(self, request: _Optional[int] = ..., key: _Optional[str] = ..., version: _Optional[int] = ..., create_only: _Optional[bool] = ...) -> None: ...

class ListDocuments(_message.Message):
    __slots__ = ("request", "owner", "prefix", "after", "limit")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    request: int
    owner: str
    prefix: str
    after: str
    limit: int
    def __init__(self, request: _Optional[int] = ..., owner: _Optional[str] = ..., prefix: _Optional[str] = ..., after: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class DocumentList(_message.Message):
    __slots__ = ("request", "documents", "next")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    request: int
    documents: _containers.RepeatedCompositeFieldContainer[Document]
    next: str
    def __init__(self, request: _Optional[int] = ..., documents: _Optional[_Iterable[_Union[Document, _Mapping]]] = ..., next: _Optional[str] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class GameOption(_message.Message):
    __slots__ = ("name", "default", "low", "high", "choices", "lifted_by")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    LIFTED_BY_FIELD_NUMBER: _ClassVar[int]
    name: str
    default: str
    low: int
    high: int
    choices: _containers.RepeatedScalarFieldContainer[str]
    lifted_by: str
    def __init__(self, name: _Optional[str] = ..., default: _Optional[str] = ..., low: _Optional[int] = ..., high: _Optional[int] = ..., choices: _Optional[_Iterable[str]] = ..., lifted_by: _Optional[str] = ...) -> None: ...

class PickCard(_message.Message):
    __slots__ = ("title", "description", "icon", "details")
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    ICON_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    title: str
    description: str
    icon: str
    details: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, title: _Optional[str] = ..., description: _Optional[str] = ..., icon: _Optional[str] = ..., details: _Optional[_Iterable[str]] = ...) -> None: ...

class Manifest(_message.Message):
    __slots__ = ("name", "version", "rules_hash", "min_players", "max_players", "teams", "picks", "options", "modes", "tick_hz", "late_join", "has_bot", "pace_control", "team_names", "pick_cards", "external_events", "backend_events", "drop_in", "fill_with_bots", "replay_ticks", "event_driven", "sleeps")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    MIN_PLAYERS_FIELD_NUMBER: _ClassVar[int]
    MAX_PLAYERS_FIELD_NUMBER: _ClassVar[int]
    TEAMS_FIELD_NUMBER: _ClassVar[int]
    PICKS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MODES_FIELD_NUMBER: _ClassVar[int]
    TICK_HZ_FIELD_NUMBER: _ClassVar[int]
    LATE_JOIN_FIELD_NUMBER: _ClassVar[int]
    HAS_BOT_FIELD_NUMBER: _ClassVar[int]
    PACE_CONTROL_FIELD_NUMBER: _ClassVar[int]
    TEAM_NAMES_FIELD_NUMBER: _ClassVar[int]
    PICK_CARDS_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_EVENTS_FIELD_NUMBER: _ClassVar[int]
    BACKEND_EVENTS_FIELD_NUMBER: _ClassVar[int]
    DROP_IN_FIELD_NUMBER: _ClassVar[int]
    FILL_WITH_BOTS_FIELD_NUMBER: _ClassVar[int]
    REPLAY_TICKS_FIELD_NUMBER: _ClassVar[int]
    EVENT_DRIVEN_FIELD_NUMBER: _ClassVar[int]
    SLEEPS_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    rules_hash: str
    min_players: int
    max_players: int
    teams: int
    picks: _containers.RepeatedScalarFieldContainer[str]
    options: _containers.RepeatedCompositeFieldContainer[GameOption]
    modes: _containers.RepeatedScalarFieldContainer[Mode]
    tick_hz: int
    late_join: bool
    has_bot: bool
    pace_control: bool
    team_names: _containers.RepeatedScalarFieldContainer[str]
    pick_cards: _containers.RepeatedCompositeFieldContainer[PickCard]
    external_events: _containers.RepeatedCompositeFieldContainer[TableSchema]
    backend_events: _containers.RepeatedCompositeFieldContainer[TableSchema]
    drop_in: bool
    fill_with_bots: int
    replay_ticks: int
    event_driven: bool
    sleeps: bool
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., rules_hash: _Optional[str] = ..., min_players: _Optional[int] = ..., max_players: _Optional[int] = ..., teams: _Optional[int] = ..., picks: _Optional[_Iterable[str]] = ..., options: _Optional[_Iterable[_Union[GameOption, _Mapping]]] = ..., modes: _Optional[_Iterable[_Union[Mode, str]]] = ..., tick_hz: _Optional[int] = ..., late_join: _Optional[bool] = ..., has_bot: _Optional[bool] = ..., pace_control: _Optional[bool] = ..., team_names: _Optional[_Iterable[str]] = ..., pick_cards: _Optional[_Iterable[_Union[PickCard, _Mapping]]] = ..., external_events: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., backend_events: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., drop_in: _Optional[bool] = ..., fill_with_bots: _Optional[int] = ..., replay_ticks: _Optional[int] = ..., event_driven: _Optional[bool] = ..., sleeps: _Optional[bool] = ...) -> None: ...

class ListGames(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class GameList(_message.Message):
    __slots__ = ("request", "games")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    request: int
    games: _containers.RepeatedCompositeFieldContainer[Manifest]
    def __init__(self, request: _Optional[int] = ..., games: _Optional[_Iterable[_Union[Manifest, _Mapping]]] = ...) -> None: ...

class RoomSettings(_message.Message):
    __slots__ = ("game", "mode", "title", "seats", "options", "unlisted", "auto_start", "late_join", "spectators", "spectator_delay_s", "pace_control")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    GAME_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    UNLISTED_FIELD_NUMBER: _ClassVar[int]
    AUTO_START_FIELD_NUMBER: _ClassVar[int]
    LATE_JOIN_FIELD_NUMBER: _ClassVar[int]
    SPECTATORS_FIELD_NUMBER: _ClassVar[int]
    SPECTATOR_DELAY_S_FIELD_NUMBER: _ClassVar[int]
    PACE_CONTROL_FIELD_NUMBER: _ClassVar[int]
    game: str
    mode: Mode
    title: str
    seats: int
    options: _containers.ScalarMap[str, str]
    unlisted: bool
    auto_start: bool
    late_join: bool
    spectators: bool
    spectator_delay_s: int
    pace_control: bool
    def __init__(self, game: _Optional[str] = ..., mode: _Optional[_Union[Mode, str]] = ..., title: _Optional[str] = ..., seats: _Optional[int] = ..., options: _Optional[_Mapping[str, str]] = ..., unlisted: _Optional[bool] = ..., auto_start: _Optional[bool] = ..., late_join: _Optional[bool] = ..., spectators: _Optional[bool] = ..., spectator_delay_s: _Optional[int] = ..., pace_control: _Optional[bool] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("user_id", "name", "seat", "team", "pick", "bot", "ready", "online", "loaded", "wants_rematch", "stay")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    BOT_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    ONLINE_FIELD_NUMBER: _ClassVar[int]
    LOADED_FIELD_NUMBER: _ClassVar[int]
    WANTS_REMATCH_FIELD_NUMBER: _ClassVar[int]
    STAY_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    name: str
    seat: int
    team: int
    pick: int
    bot: bool
    ready: bool
    online: bool
    loaded: bool
    wants_rematch: bool
    stay: int
    def __init__(self, user_id: _Optional[str] = ..., name: _Optional[str] = ..., seat: _Optional[int] = ..., team: _Optional[int] = ..., pick: _Optional[int] = ..., bot: _Optional[bool] = ..., ready: _Optional[bool] = ..., online: _Optional[bool] = ..., loaded: _Optional[bool] = ..., wants_rematch: _Optional[bool] = ..., stay: _Optional[int] = ...) -> None: ...

class RoomState(_message.Message):
    __slots__ = ("id", "code", "revision", "phase", "settings", "owner_id", "members", "generation", "rules_hash", "match_id", "last_result", "notice", "matchmade", "has_password", "rated", "reservation")
    ID_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    LAST_RESULT_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    MATCHMADE_FIELD_NUMBER: _ClassVar[int]
    HAS_PASSWORD_FIELD_NUMBER: _ClassVar[int]
    RATED_FIELD_NUMBER: _ClassVar[int]
    RESERVATION_FIELD_NUMBER: _ClassVar[int]
    id: str
    code: str
    revision: int
    phase: Phase
    settings: RoomSettings
    owner_id: str
    members: _containers.RepeatedCompositeFieldContainer[Member]
    generation: int
    rules_hash: str
    match_id: str
    last_result: MatchResult
    notice: str
    matchmade: bool
    has_password: bool
    rated: bool
    reservation: Reservation
    def __init__(self, id: _Optional[str] = ..., code: _Optional[str] = ..., revision: _Optional[int] = ..., phase: _Optional[_Union[Phase, str]] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., owner_id: _Optional[str] = ..., members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., generation: _Optional[int] = ..., rules_hash: _Optional[str] = ..., match_id: _Optional[str] = ..., last_result: _Optional[_Union[MatchResult, _Mapping]] = ..., notice: _Optional[str] = ..., matchmade: _Optional[bool] = ..., has_password: _Optional[bool] = ..., rated: _Optional[bool] = ..., reservation: _Optional[_Union[Reservation, _Mapping]] = ...) -> None: ...

class Reservation(_message.Message):
    __slots__ = ("awaited", "deadline_ms", "seats_with_fixed_picks", "ready_check")
    AWAITED_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_MS_FIELD_NUMBER: _ClassVar[int]
    SEATS_WITH_FIXED_PICKS_FIELD_NUMBER: _ClassVar[int]
    READY_CHECK_FIELD_NUMBER: _ClassVar[int]
    awaited: _containers.RepeatedCompositeFieldContainer[Member]
    deadline_ms: int
    seats_with_fixed_picks: _containers.RepeatedScalarFieldContainer[int]
    ready_check: bool
    def __init__(self, awaited: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., deadline_ms: _Optional[int] = ..., seats_with_fixed_picks: _Optional[_Iterable[int]] = ..., ready_check: _Optional[bool] = ...) -> None: ...

class RoomChange(_message.Message):
    __slots__ = ("code", "base_revision", "revision", "fields", "values", "left", "changed", "joined")
    CODE_FIELD_NUMBER: _ClassVar[int]
    BASE_REVISION_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    JOINED_FIELD_NUMBER: _ClassVar[int]
    code: str
    base_revision: int
    revision: int
    fields: _containers.RepeatedScalarFieldContainer[int]
    values: RoomState
    left: _containers.RepeatedScalarFieldContainer[int]
    changed: _containers.RepeatedCompositeFieldContainer[Member]
    joined: _containers.RepeatedCompositeFieldContainer[Member]
    def __init__(self, code: _Optional[str] = ..., base_revision: _Optional[int] = ..., revision: _Optional[int] = ..., fields: _Optional[_Iterable[int]] = ..., values: _Optional[_Union[RoomState, _Mapping]] = ..., left: _Optional[_Iterable[int]] = ..., changed: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., joined: _Optional[_Iterable[_Union[Member, _Mapping]]] = ...) -> None: ...

class GetRoom(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class ListRooms(_message.Message):
    __slots__ = ("request", "game", "mode", "joinable_only", "offset")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    JOINABLE_ONLY_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    request: int
    game: str
    mode: Mode
    joinable_only: bool
    offset: int
    def __init__(self, request: _Optional[int] = ..., game: _Optional[str] = ..., mode: _Optional[_Union[Mode, str]] = ..., joinable_only: _Optional[bool] = ..., offset: _Optional[int] = ...) -> None: ...

class RoomListing(_message.Message):
    __slots__ = ("id", "code", "settings", "phase", "players", "has_password", "joinable")
    ID_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    HAS_PASSWORD_FIELD_NUMBER: _ClassVar[int]
    JOINABLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    code: str
    settings: RoomSettings
    phase: Phase
    players: int
    has_password: bool
    joinable: bool
    def __init__(self, id: _Optional[str] = ..., code: _Optional[str] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., phase: _Optional[_Union[Phase, str]] = ..., players: _Optional[int] = ..., has_password: _Optional[bool] = ..., joinable: _Optional[bool] = ...) -> None: ...

class RoomList(_message.Message):
    __slots__ = ("request", "rooms", "more")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ROOMS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    request: int
    rooms: _containers.RepeatedCompositeFieldContainer[RoomListing]
    more: bool
    def __init__(self, request: _Optional[int] = ..., rooms: _Optional[_Iterable[_Union[RoomListing, _Mapping]]] = ..., more: _Optional[bool] = ...) -> None: ...

class CreateRoom(_message.Message):
    __slots__ = ("request", "settings", "password", "join_existing")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    JOIN_EXISTING_FIELD_NUMBER: _ClassVar[int]
    request: int
    settings: RoomSettings
    password: str
    join_existing: bool
    def __init__(self, request: _Optional[int] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., password: _Optional[str] = ..., join_existing: _Optional[bool] = ...) -> None: ...

class Play(_message.Message):
    __slots__ = ("request", "settings", "region", "pick")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    request: int
    settings: RoomSettings
    region: str
    pick: int
    def __init__(self, request: _Optional[int] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., region: _Optional[str] = ..., pick: _Optional[int] = ...) -> None: ...

class JoinRoom(_message.Message):
    __slots__ = ("request", "room", "password")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    request: int
    room: str
    password: str
    def __init__(self, request: _Optional[int] = ..., room: _Optional[str] = ..., password: _Optional[str] = ...) -> None: ...

class LeaveRoom(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class SetTeam(_message.Message):
    __slots__ = ("request", "team")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    request: int
    team: int
    def __init__(self, request: _Optional[int] = ..., team: _Optional[int] = ...) -> None: ...

class SetPick(_message.Message):
    __slots__ = ("request", "pick")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    request: int
    pick: int
    def __init__(self, request: _Optional[int] = ..., pick: _Optional[int] = ...) -> None: ...

class SetReady(_message.Message):
    __slots__ = ("request", "ready")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    request: int
    ready: bool
    def __init__(self, request: _Optional[int] = ..., ready: _Optional[bool] = ...) -> None: ...

class Say(_message.Message):
    __slots__ = ("request", "text")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    request: int
    text: str
    def __init__(self, request: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class Kick(_message.Message):
    __slots__ = ("request", "user_id")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    request: int
    user_id: str
    def __init__(self, request: _Optional[int] = ..., user_id: _Optional[str] = ...) -> None: ...

class AddBot(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class CancelStart(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Rematch(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Loaded(_message.Message):
    __slots__ = ("request", "generation", "rules_hash")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    request: int
    generation: int
    rules_hash: str
    def __init__(self, request: _Optional[int] = ..., generation: _Optional[int] = ..., rules_hash: _Optional[str] = ...) -> None: ...

class GetTicket(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Spectate(_message.Message):
    __slots__ = ("request", "room", "password")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ROOM_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    request: int
    room: str
    password: str
    def __init__(self, request: _Optional[int] = ..., room: _Optional[str] = ..., password: _Optional[str] = ...) -> None: ...

class RoomLeft(_message.Message):
    __slots__ = ("room_id", "reason", "code", "kept_match_id")
    ROOM_ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    KEPT_MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    room_id: str
    reason: str
    code: ErrorCode
    kept_match_id: str
    def __init__(self, room_id: _Optional[str] = ..., reason: _Optional[str] = ..., code: _Optional[_Union[ErrorCode, str]] = ..., kept_match_id: _Optional[str] = ...) -> None: ...

class StepOut(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class ReturnToMatch(_message.Message):
    __slots__ = ("request", "match_id")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    request: int
    match_id: str
    def __init__(self, request: _Optional[int] = ..., match_id: _Optional[str] = ...) -> None: ...

class Resign(_message.Message):
    __slots__ = ("request", "match_id")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    request: int
    match_id: str
    def __init__(self, request: _Optional[int] = ..., match_id: _Optional[str] = ...) -> None: ...

class ListOngoingMatches(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class OngoingMatch(_message.Message):
    __slots__ = ("match_id", "game", "title", "seat", "members", "turn", "asleep", "created_at_ms")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    game: str
    title: str
    seat: int
    members: _containers.RepeatedCompositeFieldContainer[Member]
    turn: _containers.RepeatedScalarFieldContainer[int]
    asleep: bool
    created_at_ms: int
    def __init__(self, match_id: _Optional[str] = ..., game: _Optional[str] = ..., title: _Optional[str] = ..., seat: _Optional[int] = ..., members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., turn: _Optional[_Iterable[int]] = ..., asleep: _Optional[bool] = ..., created_at_ms: _Optional[int] = ...) -> None: ...

class OngoingMatchList(_message.Message):
    __slots__ = ("request", "matches")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    request: int
    matches: _containers.RepeatedCompositeFieldContainer[OngoingMatch]
    def __init__(self, request: _Optional[int] = ..., matches: _Optional[_Iterable[_Union[OngoingMatch, _Mapping]]] = ...) -> None: ...

class Chat(_message.Message):
    __slots__ = ("user_id", "name", "text")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    name: str
    text: str
    def __init__(self, user_id: _Optional[str] = ..., name: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class FindMatch(_message.Message):
    __slots__ = ("request", "settings", "region", "pick")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    request: int
    settings: RoomSettings
    region: str
    pick: int
    def __init__(self, request: _Optional[int] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., region: _Optional[str] = ..., pick: _Optional[int] = ...) -> None: ...

class CancelSearch(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class CreateParty(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class JoinParty(_message.Message):
    __slots__ = ("request", "code")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    request: int
    code: str
    def __init__(self, request: _Optional[int] = ..., code: _Optional[str] = ...) -> None: ...

class LeaveParty(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class PartyMember(_message.Message):
    __slots__ = ("user_id", "name", "online", "searching")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ONLINE_FIELD_NUMBER: _ClassVar[int]
    SEARCHING_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    name: str
    online: bool
    searching: bool
    def __init__(self, user_id: _Optional[str] = ..., name: _Optional[str] = ..., online: _Optional[bool] = ..., searching: _Optional[bool] = ...) -> None: ...

class PartyState(_message.Message):
    __slots__ = ("code", "members", "settings", "region", "notice")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    code: str
    members: _containers.RepeatedCompositeFieldContainer[PartyMember]
    settings: RoomSettings
    region: str
    notice: str
    def __init__(self, code: _Optional[str] = ..., members: _Optional[_Iterable[_Union[PartyMember, _Mapping]]] = ..., settings: _Optional[_Union[RoomSettings, _Mapping]] = ..., region: _Optional[str] = ..., notice: _Optional[str] = ...) -> None: ...

class Ticket(_message.Message):
    __slots__ = ("request", "ticket", "match_id", "urls", "mode", "game", "epoch", "keeps_seat")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    KEEPS_SEAT_FIELD_NUMBER: _ClassVar[int]
    request: int
    ticket: str
    match_id: str
    urls: _containers.RepeatedScalarFieldContainer[str]
    mode: Mode
    game: str
    epoch: int
    keeps_seat: bool
    def __init__(self, request: _Optional[int] = ..., ticket: _Optional[str] = ..., match_id: _Optional[str] = ..., urls: _Optional[_Iterable[str]] = ..., mode: _Optional[_Union[Mode, str]] = ..., game: _Optional[str] = ..., epoch: _Optional[int] = ..., keeps_seat: _Optional[bool] = ...) -> None: ...

class GetWallet(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class Wallet(_message.Message):
    __slots__ = ("request", "balances")
    class BalancesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    BALANCES_FIELD_NUMBER: _ClassVar[int]
    request: int
    balances: _containers.ScalarMap[str, int]
    def __init__(self, request: _Optional[int] = ..., balances: _Optional[_Mapping[str, int]] = ...) -> None: ...

class GetLedger(_message.Message):
    __slots__ = ("request", "after", "limit")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    request: int
    after: str
    limit: int
    def __init__(self, request: _Optional[int] = ..., after: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class LedgerEntry(_message.Message):
    __slots__ = ("number", "at_ms", "source", "key", "reason", "amounts", "balances")
    class AmountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class BalancesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    AT_MS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    AMOUNTS_FIELD_NUMBER: _ClassVar[int]
    BALANCES_FIELD_NUMBER: _ClassVar[int]
    number: int
    at_ms: int
    source: str
    key: str
    reason: str
    amounts: _containers.ScalarMap[str, int]
    balances: _containers.ScalarMap[str, int]
    def __init__(self, number: _Optional[int] = ..., at_ms: _Optional[int] = ..., source: _Optional[str] = ..., key: _Optional[str] = ..., reason: _Optional[str] = ..., amounts: _Optional[_Mapping[str, int]] = ..., balances: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Ledger(_message.Message):
    __slots__ = ("request", "entries", "next")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    request: int
    entries: _containers.RepeatedCompositeFieldContainer[LedgerEntry]
    next: str
    def __init__(self, request: _Optional[int] = ..., entries: _Optional[_Iterable[_Union[LedgerEntry, _Mapping]]] = ..., next: _Optional[str] = ...) -> None: ...

class ListLeaderboards(_message.Message):
    __slots__ = ("request",)
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    request: int
    def __init__(self, request: _Optional[int] = ...) -> None: ...

class LeaderboardInfo(_message.Message):
    __slots__ = ("name", "keep", "lower_is_better", "period", "past_periods")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    LOWER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    PERIOD_FIELD_NUMBER: _ClassVar[int]
    PAST_PERIODS_FIELD_NUMBER: _ClassVar[int]
    name: str
    keep: str
    lower_is_better: bool
    period: str
    past_periods: int
    def __init__(self, name: _Optional[str] = ..., keep: _Optional[str] = ..., lower_is_better: _Optional[bool] = ..., period: _Optional[str] = ..., past_periods: _Optional[int] = ...) -> None: ...

class LeaderboardList(_message.Message):
    __slots__ = ("request", "leaderboards")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    LEADERBOARDS_FIELD_NUMBER: _ClassVar[int]
    request: int
    leaderboards: _containers.RepeatedCompositeFieldContainer[LeaderboardInfo]
    def __init__(self, request: _Optional[int] = ..., leaderboards: _Optional[_Iterable[_Union[LeaderboardInfo, _Mapping]]] = ...) -> None: ...

class GetLeaderboard(_message.Message):
    __slots__ = ("request", "name", "periods_ago", "limit", "after", "around")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PERIODS_AGO_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    AROUND_FIELD_NUMBER: _ClassVar[int]
    request: int
    name: str
    periods_ago: int
    limit: int
    after: str
    around: str
    def __init__(self, request: _Optional[int] = ..., name: _Optional[str] = ..., periods_ago: _Optional[int] = ..., limit: _Optional[int] = ..., after: _Optional[str] = ..., around: _Optional[str] = ...) -> None: ...

class LeaderboardEntry(_message.Message):
    __slots__ = ("rank", "user_id", "name", "score", "at_ms")
    RANK_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    AT_MS_FIELD_NUMBER: _ClassVar[int]
    rank: int
    user_id: str
    name: str
    score: int
    at_ms: int
    def __init__(self, rank: _Optional[int] = ..., user_id: _Optional[str] = ..., name: _Optional[str] = ..., score: _Optional[int] = ..., at_ms: _Optional[int] = ...) -> None: ...

class LeaderboardPage(_message.Message):
    __slots__ = ("request", "entries", "next", "total", "starts_at_ms", "ends_at_ms")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    STARTS_AT_MS_FIELD_NUMBER: _ClassVar[int]
    ENDS_AT_MS_FIELD_NUMBER: _ClassVar[int]
    request: int
    entries: _containers.RepeatedCompositeFieldContainer[LeaderboardEntry]
    next: str
    total: int
    starts_at_ms: int
    ends_at_ms: int
    def __init__(self, request: _Optional[int] = ..., entries: _Optional[_Iterable[_Union[LeaderboardEntry, _Mapping]]] = ..., next: _Optional[str] = ..., total: _Optional[int] = ..., starts_at_ms: _Optional[int] = ..., ends_at_ms: _Optional[int] = ...) -> None: ...

class GetContent(_message.Message):
    __slots__ = ("ticket",)
    TICKET_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    def __init__(self, ticket: _Optional[str] = ...) -> None: ...

class Content(_message.Message):
    __slots__ = ("content_json", "revisions", "rules_hash")
    class RevisionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    CONTENT_JSON_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    content_json: str
    revisions: _containers.ScalarMap[str, int]
    rules_hash: str
    def __init__(self, content_json: _Optional[str] = ..., revisions: _Optional[_Mapping[str, int]] = ..., rules_hash: _Optional[str] = ...) -> None: ...

class JoinMatch(_message.Message):
    __slots__ = ("ticket", "feed", "rules_hash", "epoch", "last_tick", "last_event", "oldest_unanswered", "rules_id")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    FEED_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    LAST_TICK_FIELD_NUMBER: _ClassVar[int]
    LAST_EVENT_FIELD_NUMBER: _ClassVar[int]
    OLDEST_UNANSWERED_FIELD_NUMBER: _ClassVar[int]
    RULES_ID_FIELD_NUMBER: _ClassVar[int]
    ticket: str
    feed: Feed
    rules_hash: str
    epoch: int
    last_tick: int
    last_event: int
    oldest_unanswered: int
    rules_id: str
    def __init__(self, ticket: _Optional[str] = ..., feed: _Optional[_Union[Feed, str]] = ..., rules_hash: _Optional[str] = ..., epoch: _Optional[int] = ..., last_tick: _Optional[int] = ..., last_event: _Optional[int] = ..., oldest_unanswered: _Optional[int] = ..., rules_id: _Optional[str] = ...) -> None: ...

class EnumMember(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: int
    def __init__(self, name: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...

class EnumSchema(_message.Message):
    __slots__ = ("name", "members")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    members: _containers.RepeatedCompositeFieldContainer[EnumMember]
    def __init__(self, name: _Optional[str] = ..., members: _Optional[_Iterable[_Union[EnumMember, _Mapping]]] = ...) -> None: ...

class ColumnSchema(_message.Message):
    __slots__ = ("name", "fixed", "audience", "drop_bits", "smooth", "predicted", "low", "high", "once", "boolean", "text_bytes", "text_part", "enumeration", "default", "turn")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIXED_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    DROP_BITS_FIELD_NUMBER: _ClassVar[int]
    SMOOTH_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    ONCE_FIELD_NUMBER: _ClassVar[int]
    BOOLEAN_FIELD_NUMBER: _ClassVar[int]
    TEXT_BYTES_FIELD_NUMBER: _ClassVar[int]
    TEXT_PART_FIELD_NUMBER: _ClassVar[int]
    ENUMERATION_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    name: str
    fixed: bool
    audience: Audience
    drop_bits: int
    smooth: bool
    predicted: bool
    low: int
    high: int
    once: bool
    boolean: bool
    text_bytes: int
    text_part: int
    enumeration: EnumSchema
    default: int
    turn: int
    def __init__(self, name: _Optional[str] = ..., fixed: _Optional[bool] = ..., audience: _Optional[_Union[Audience, str]] = ..., drop_bits: _Optional[int] = ..., smooth: _Optional[bool] = ..., predicted: _Optional[bool] = ..., low: _Optional[int] = ..., high: _Optional[int] = ..., once: _Optional[bool] = ..., boolean: _Optional[bool] = ..., text_bytes: _Optional[int] = ..., text_part: _Optional[int] = ..., enumeration: _Optional[_Union[EnumSchema, _Mapping]] = ..., default: _Optional[int] = ..., turn: _Optional[int] = ...) -> None: ...

class TableSchema(_message.Message):
    __slots__ = ("name", "columns", "limit", "owner", "team", "position", "shared")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    name: str
    columns: _containers.RepeatedCompositeFieldContainer[ColumnSchema]
    limit: int
    owner: str
    team: str
    position: _containers.RepeatedScalarFieldContainer[str]
    shared: bool
    def __init__(self, name: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[ColumnSchema, _Mapping]]] = ..., limit: _Optional[int] = ..., owner: _Optional[str] = ..., team: _Optional[str] = ..., position: _Optional[_Iterable[str]] = ..., shared: _Optional[bool] = ...) -> None: ...

class Schema(_message.Message):
    __slots__ = ("tables", "events", "input", "commands", "predictor", "update_period")
    TABLES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    PREDICTOR_FIELD_NUMBER: _ClassVar[int]
    UPDATE_PERIOD_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[TableSchema]
    events: _containers.RepeatedCompositeFieldContainer[TableSchema]
    input: _containers.RepeatedCompositeFieldContainer[ColumnSchema]
    commands: _containers.RepeatedCompositeFieldContainer[TableSchema]
    predictor: bytes
    update_period: int
    def __init__(self, tables: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., input: _Optional[_Iterable[_Union[ColumnSchema, _Mapping]]] = ..., commands: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ..., predictor: _Optional[bytes] = ..., update_period: _Optional[int] = ...) -> None: ...

class Program(_message.Message):
    __slots__ = ("version", "code", "registers", "constants", "arrays", "tables", "columns", "inputs", "options", "files", "lines")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_FIELD_NUMBER: _ClassVar[int]
    CONSTANTS_FIELD_NUMBER: _ClassVar[int]
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    version: int
    code: _containers.RepeatedScalarFieldContainer[int]
    registers: int
    constants: _containers.RepeatedScalarFieldContainer[int]
    arrays: _containers.RepeatedCompositeFieldContainer[ProgramArray]
    tables: _containers.RepeatedScalarFieldContainer[str]
    columns: _containers.RepeatedCompositeFieldContainer[ProgramColumn]
    inputs: _containers.RepeatedScalarFieldContainer[str]
    options: _containers.RepeatedCompositeFieldContainer[ProgramOption]
    files: _containers.RepeatedScalarFieldContainer[str]
    lines: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, version: _Optional[int] = ..., code: _Optional[_Iterable[int]] = ..., registers: _Optional[int] = ..., constants: _Optional[_Iterable[int]] = ..., arrays: _Optional[_Iterable[_Union[ProgramArray, _Mapping]]] = ..., tables: _Optional[_Iterable[str]] = ..., columns: _Optional[_Iterable[_Union[ProgramColumn, _Mapping]]] = ..., inputs: _Optional[_Iterable[str]] = ..., options: _Optional[_Iterable[_Union[ProgramOption, _Mapping]]] = ..., files: _Optional[_Iterable[str]] = ..., lines: _Optional[_Iterable[int]] = ...) -> None: ...

class ProgramArray(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[int]] = ...) -> None: ...

class ProgramColumn(_message.Message):
    __slots__ = ("table", "name", "scratch")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCRATCH_FIELD_NUMBER: _ClassVar[int]
    table: int
    name: str
    scratch: bool
    def __init__(self, table: _Optional[int] = ..., name: _Optional[str] = ..., scratch: _Optional[bool] = ...) -> None: ...

class ProgramOption(_message.Message):
    __slots__ = ("name", "choices")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    name: str
    choices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., choices: _Optional[_Iterable[str]] = ...) -> None: ...

class SeatChange(_message.Message):
    __slots__ = ("seat", "presence", "team", "pick")
    SEAT_FIELD_NUMBER: _ClassVar[int]
    PRESENCE_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    seat: int
    presence: int
    team: int
    pick: int
    def __init__(self, seat: _Optional[int] = ..., presence: _Optional[int] = ..., team: _Optional[int] = ..., pick: _Optional[int] = ...) -> None: ...

class MatchSetup(_message.Message):
    __slots__ = ("seats", "roster", "seed", "numbers", "choices")
    class NumbersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class ChoicesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SEATS_FIELD_NUMBER: _ClassVar[int]
    ROSTER_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    seats: int
    roster: _containers.RepeatedCompositeFieldContainer[SeatChange]
    seed: int
    numbers: _containers.ScalarMap[str, int]
    choices: _containers.ScalarMap[str, str]
    def __init__(self, seats: _Optional[int] = ..., roster: _Optional[_Iterable[_Union[SeatChange, _Mapping]]] = ..., seed: _Optional[int] = ..., numbers: _Optional[_Mapping[str, int]] = ..., choices: _Optional[_Mapping[str, str]] = ...) -> None: ...

class MatchJoined(_message.Message):
    __slots__ = ("match_id", "epoch", "seat", "tick_hz", "setup", "schema", "content_json", "last_input", "resume_ticket", "game", "members", "replay_ticks", "replay_first_tick", "mode", "occupants", "team_names", "last_command", "event_driven", "delay_ticks", "rules_id", "rules_hash", "game_version")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    TICK_HZ_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    CONTENT_JSON_FIELD_NUMBER: _ClassVar[int]
    LAST_INPUT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TICKET_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    REPLAY_TICKS_FIELD_NUMBER: _ClassVar[int]
    REPLAY_FIRST_TICK_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    OCCUPANTS_FIELD_NUMBER: _ClassVar[int]
    TEAM_NAMES_FIELD_NUMBER: _ClassVar[int]
    LAST_COMMAND_FIELD_NUMBER: _ClassVar[int]
    EVENT_DRIVEN_FIELD_NUMBER: _ClassVar[int]
    DELAY_TICKS_FIELD_NUMBER: _ClassVar[int]
    RULES_ID_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    seat: int
    tick_hz: int
    setup: MatchSetup
    schema: Schema
    content_json: str
    last_input: int
    resume_ticket: str
    game: str
    members: _containers.RepeatedCompositeFieldContainer[Member]
    replay_ticks: int
    replay_first_tick: int
    mode: Mode
    occupants: _containers.RepeatedCompositeFieldContainer[Occupant]
    team_names: _containers.RepeatedScalarFieldContainer[str]
    last_command: int
    event_driven: bool
    delay_ticks: int
    rules_id: str
    rules_hash: str
    game_version: int
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., seat: _Optional[int] = ..., tick_hz: _Optional[int] = ..., setup: _Optional[_Union[MatchSetup, _Mapping]] = ..., schema: _Optional[_Union[Schema, _Mapping]] = ..., content_json: _Optional[str] = ..., last_input: _Optional[int] = ..., resume_ticket: _Optional[str] = ..., game: _Optional[str] = ..., members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., replay_ticks: _Optional[int] = ..., replay_first_tick: _Optional[int] = ..., mode: _Optional[_Union[Mode, str]] = ..., occupants: _Optional[_Iterable[_Union[Occupant, _Mapping]]] = ..., team_names: _Optional[_Iterable[str]] = ..., last_command: _Optional[int] = ..., event_driven: _Optional[bool] = ..., delay_ticks: _Optional[int] = ..., rules_id: _Optional[str] = ..., rules_hash: _Optional[str] = ..., game_version: _Optional[int] = ...) -> None: ...

class Occupant(_message.Message):
    __slots__ = ("since_tick", "member")
    SINCE_TICK_FIELD_NUMBER: _ClassVar[int]
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    since_tick: int
    member: Member
    def __init__(self, since_tick: _Optional[int] = ..., member: _Optional[_Union[Member, _Mapping]] = ...) -> None: ...

class Pace(_message.Message):
    __slots__ = ("next_tick", "next_in_us", "speed", "paused", "gathering")
    NEXT_TICK_FIELD_NUMBER: _ClassVar[int]
    NEXT_IN_US_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    GATHERING_FIELD_NUMBER: _ClassVar[int]
    next_tick: int
    next_in_us: int
    speed: int
    paused: bool
    gathering: bool
    def __init__(self, next_tick: _Optional[int] = ..., next_in_us: _Optional[int] = ..., speed: _Optional[int] = ..., paused: _Optional[bool] = ..., gathering: _Optional[bool] = ...) -> None: ...

class SetPace(_message.Message):
    __slots__ = ("speed", "paused")
    SPEED_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    speed: int
    paused: bool
    def __init__(self, speed: _Optional[int] = ..., paused: _Optional[bool] = ...) -> None: ...

class Seek(_message.Message):
    __slots__ = ("tick",)
    TICK_FIELD_NUMBER: _ClassVar[int]
    tick: int
    def __init__(self, tick: _Optional[int] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("sequence", "tick", "values", "view_tick")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VIEW_TICK_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    tick: int
    values: _containers.RepeatedScalarFieldContainer[int]
    view_tick: int
    def __init__(self, sequence: _Optional[int] = ..., tick: _Optional[int] = ..., values: _Optional[_Iterable[int]] = ..., view_tick: _Optional[int] = ...) -> None: ...

class InputAgain(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class InputAck(_message.Message):
    __slots__ = ("sequence", "margin_ms", "margin_from")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    MARGIN_MS_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FROM_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    margin_ms: int
    margin_from: int
    def __init__(self, sequence: _Optional[int] = ..., margin_ms: _Optional[int] = ..., margin_from: _Optional[int] = ...) -> None: ...

class SendCommand(_message.Message):
    __slots__ = ("sequence", "type", "values", "oldest_unanswered")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    OLDEST_UNANSWERED_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    type: int
    values: _containers.RepeatedScalarFieldContainer[int]
    oldest_unanswered: int
    def __init__(self, sequence: _Optional[int] = ..., type: _Optional[int] = ..., values: _Optional[_Iterable[int]] = ..., oldest_unanswered: _Optional[int] = ...) -> None: ...

class CommandReply(_message.Message):
    __slots__ = ("sequence", "tick", "code", "message", "reason", "reason_enum", "field")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REASON_ENUM_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    tick: int
    code: ErrorCode
    message: str
    reason: str
    reason_enum: str
    field: str
    def __init__(self, sequence: _Optional[int] = ..., tick: _Optional[int] = ..., code: _Optional[_Union[ErrorCode, str]] = ..., message: _Optional[str] = ..., reason: _Optional[str] = ..., reason_enum: _Optional[str] = ..., field: _Optional[str] = ...) -> None: ...

class FrameRow(_message.Message):
    __slots__ = ("type", "values")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    type: int
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, type: _Optional[int] = ..., values: _Optional[_Iterable[int]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("tick", "inputs", "changes", "hash", "events", "commands")
    TICK_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    tick: int
    inputs: _containers.RepeatedScalarFieldContainer[int]
    changes: _containers.RepeatedCompositeFieldContainer[SeatChange]
    hash: int
    events: _containers.RepeatedCompositeFieldContainer[FrameRow]
    commands: _containers.RepeatedCompositeFieldContainer[FrameRow]
    def __init__(self, tick: _Optional[int] = ..., inputs: _Optional[_Iterable[int]] = ..., changes: _Optional[_Iterable[_Union[SeatChange, _Mapping]]] = ..., hash: _Optional[int] = ..., events: _Optional[_Iterable[_Union[FrameRow, _Mapping]]] = ..., commands: _Optional[_Iterable[_Union[FrameRow, _Mapping]]] = ...) -> None: ...

class Checkpoint(_message.Message):
    __slots__ = ("tick", "state")
    TICK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    tick: int
    state: bytes
    def __init__(self, tick: _Optional[int] = ..., state: _Optional[bytes] = ...) -> None: ...

class Desync(_message.Message):
    __slots__ = ("tick", "state", "error")
    TICK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    tick: int
    state: bytes
    error: str
    def __init__(self, tick: _Optional[int] = ..., state: _Optional[bytes] = ..., error: _Optional[str] = ...) -> None: ...

class WorldEvent(_message.Message):
    __slots__ = ("tick", "type", "values")
    TICK_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    tick: int
    type: int
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, tick: _Optional[int] = ..., type: _Optional[int] = ..., values: _Optional[_Iterable[int]] = ...) -> None: ...

class Jump(_message.Message):
    __slots__ = ("id", "age")
    ID_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    age: int
    def __init__(self, id: _Optional[int] = ..., age: _Optional[int] = ...) -> None: ...

class State(_message.Message):
    __slots__ = ("tick", "back", "delta", "events", "first_event", "event_gap", "jumps", "jump_history")
    TICK_FIELD_NUMBER: _ClassVar[int]
    BACK_FIELD_NUMBER: _ClassVar[int]
    DELTA_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_EVENT_FIELD_NUMBER: _ClassVar[int]
    EVENT_GAP_FIELD_NUMBER: _ClassVar[int]
    JUMPS_FIELD_NUMBER: _ClassVar[int]
    JUMP_HISTORY_FIELD_NUMBER: _ClassVar[int]
    tick: int
    back: int
    delta: bytes
    events: _containers.RepeatedCompositeFieldContainer[WorldEvent]
    first_event: int
    event_gap: bool
    jumps: _containers.RepeatedCompositeFieldContainer[Jump]
    jump_history: int
    def __init__(self, tick: _Optional[int] = ..., back: _Optional[int] = ..., delta: _Optional[bytes] = ..., events: _Optional[_Iterable[_Union[WorldEvent, _Mapping]]] = ..., first_event: _Optional[int] = ..., event_gap: _Optional[bool] = ..., jumps: _Optional[_Iterable[_Union[Jump, _Mapping]]] = ..., jump_history: _Optional[int] = ...) -> None: ...

class NeedFullState(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Viewport(_message.Message):
    __slots__ = ("x", "y", "half_width", "half_height")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    HALF_WIDTH_FIELD_NUMBER: _ClassVar[int]
    HALF_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    x: int
    y: int
    half_width: int
    half_height: int
    def __init__(self, x: _Optional[int] = ..., y: _Optional[int] = ..., half_width: _Optional[int] = ..., half_height: _Optional[int] = ...) -> None: ...

class SeatResult(_message.Message):
    __slots__ = ("seat", "user_id", "name", "score", "won", "team", "bot", "standing", "stats", "grants")
    class StatsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class GrantsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SEAT_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    WON_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    BOT_FIELD_NUMBER: _ClassVar[int]
    STANDING_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    seat: int
    user_id: str
    name: str
    score: int
    won: bool
    team: int
    bot: bool
    standing: Standing
    stats: _containers.ScalarMap[str, int]
    grants: _containers.ScalarMap[str, int]
    def __init__(self, seat: _Optional[int] = ..., user_id: _Optional[str] = ..., name: _Optional[str] = ..., score: _Optional[int] = ..., won: _Optional[bool] = ..., team: _Optional[int] = ..., bot: _Optional[bool] = ..., standing: _Optional[_Union[Standing, str]] = ..., stats: _Optional[_Mapping[str, int]] = ..., grants: _Optional[_Mapping[str, int]] = ...) -> None: ...

class MatchResult(_message.Message):
    __slots__ = ("match_id", "epoch", "ending", "ticks", "seats", "detail", "absent_seats")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    ABSENT_SEATS_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    ending: Ending
    ticks: int
    seats: _containers.RepeatedCompositeFieldContainer[SeatResult]
    detail: str
    absent_seats: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., ending: _Optional[_Union[Ending, str]] = ..., ticks: _Optional[int] = ..., seats: _Optional[_Iterable[_Union[SeatResult, _Mapping]]] = ..., detail: _Optional[str] = ..., absent_seats: _Optional[_Iterable[int]] = ...) -> None: ...

class OpenChannel(_message.Message):
    __slots__ = ("request", "credential")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CREDENTIAL_FIELD_NUMBER: _ClassVar[int]
    request: int
    credential: str
    def __init__(self, request: _Optional[int] = ..., credential: _Optional[str] = ...) -> None: ...

class ChannelOpened(_message.Message):
    __slots__ = ("request", "ticket", "match_id", "seat")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    request: int
    ticket: str
    match_id: str
    seat: int
    def __init__(self, request: _Optional[int] = ..., ticket: _Optional[str] = ..., match_id: _Optional[str] = ..., seat: _Optional[int] = ...) -> None: ...

class PlayerCommand(_message.Message):
    __slots__ = ("player_name", "msg_type", "action", "data_json", "key")
    PLAYER_NAME_FIELD_NUMBER: _ClassVar[int]
    MSG_TYPE_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DATA_JSON_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    player_name: str
    msg_type: str
    action: str
    data_json: bytes
    key: str
    def __init__(self, player_name: _Optional[str] = ..., msg_type: _Optional[str] = ..., action: _Optional[str] = ..., data_json: _Optional[bytes] = ..., key: _Optional[str] = ...) -> None: ...

class CommandAck(_message.Message):
    __slots__ = ("ok", "message", "code", "retry_after_ms", "tick", "reason", "field")
    OK_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    ok: bool
    message: str
    code: ErrorCode
    retry_after_ms: int
    tick: int
    reason: str
    field: str
    def __init__(self, ok: _Optional[bool] = ..., message: _Optional[str] = ..., code: _Optional[_Union[ErrorCode, str]] = ..., retry_after_ms: _Optional[int] = ..., tick: _Optional[int] = ..., reason: _Optional[str] = ..., field: _Optional[str] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ("player_name", "match_id", "cursor")
    PLAYER_NAME_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    player_name: str
    match_id: str
    cursor: str
    def __init__(self, player_name: _Optional[str] = ..., match_id: _Optional[str] = ..., cursor: _Optional[str] = ...) -> None: ...

class JsonEvent(_message.Message):
    __slots__ = ("msg_type", "action", "json")
    MSG_TYPE_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    msg_type: str
    action: str
    json: bytes
    def __init__(self, msg_type: _Optional[str] = ..., action: _Optional[str] = ..., json: _Optional[bytes] = ...) -> None: ...

class GameEvent(_message.Message):
    __slots__ = ("sequence", "event", "tick", "cursor")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    event: JsonEvent
    tick: int
    cursor: str
    def __init__(self, sequence: _Optional[int] = ..., event: _Optional[_Union[JsonEvent, _Mapping]] = ..., tick: _Optional[int] = ..., cursor: _Optional[str] = ...) -> None: ...

class GameStateRequest(_message.Message):
    __slots__ = ("query_type", "player_name", "match_id", "game", "ability", "table", "entity", "tick", "offset")
    QUERY_TYPE_FIELD_NUMBER: _ClassVar[int]
    PLAYER_NAME_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    ABILITY_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    query_type: str
    player_name: str
    match_id: str
    game: str
    ability: str
    table: str
    entity: int
    tick: int
    offset: int
    def __init__(self, query_type: _Optional[str] = ..., player_name: _Optional[str] = ..., match_id: _Optional[str] = ..., game: _Optional[str] = ..., ability: _Optional[str] = ..., table: _Optional[str] = ..., entity: _Optional[int] = ..., tick: _Optional[int] = ..., offset: _Optional[int] = ...) -> None: ...

class GameStateResponse(_message.Message):
    __slots__ = ("success", "error", "data_json", "code", "retry_after_ms")
    SUCCESS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    DATA_JSON_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    success: bool
    error: str
    data_json: bytes
    code: ErrorCode
    retry_after_ms: int
    def __init__(self, success: _Optional[bool] = ..., error: _Optional[str] = ..., data_json: _Optional[bytes] = ..., code: _Optional[_Union[ErrorCode, str]] = ..., retry_after_ms: _Optional[int] = ...) -> None: ...
