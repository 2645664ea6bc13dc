from tickwright.protocol.pb import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GameView(_message.Message):
    __slots__ = ("game", "files")
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    GAME_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    game: str
    files: _containers.ScalarMap[str, bytes]
    def __init__(self, game: _Optional[str] = ..., files: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class WorkerHello(_message.Message):
    __slots__ = ("token", "pid", "urls", "games", "max_matches", "views")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    GAMES_FIELD_NUMBER: _ClassVar[int]
    MAX_MATCHES_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    token: str
    pid: int
    urls: _containers.RepeatedScalarFieldContainer[str]
    games: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Manifest]
    max_matches: int
    views: _containers.RepeatedCompositeFieldContainer[GameView]
    def __init__(self, token: _Optional[str] = ..., pid: _Optional[int] = ..., urls: _Optional[_Iterable[str]] = ..., games: _Optional[_Iterable[_Union[_wire_pb2.Manifest, _Mapping]]] = ..., max_matches: _Optional[int] = ..., views: _Optional[_Iterable[_Union[GameView, _Mapping]]] = ...) -> None: ...

class WorkerLoad(_message.Message):
    __slots__ = ("busy_permille",)
    BUSY_PERMILLE_FIELD_NUMBER: _ClassVar[int]
    busy_permille: int
    def __init__(self, busy_permille: _Optional[int] = ...) -> None: ...

class StartMatch(_message.Message):
    __slots__ = ("match_id", "epoch", "rules_hash", "settings", "seed", "members")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    rules_hash: str
    settings: _wire_pb2.RoomSettings
    seed: int
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., rules_hash: _Optional[str] = ..., settings: _Optional[_Union[_wire_pb2.RoomSettings, _Mapping]] = ..., seed: _Optional[int] = ..., members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ...) -> None: ...

class DropMatch(_message.Message):
    __slots__ = ("match_id", "epoch")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...

class SeatPlayer(_message.Message):
    __slots__ = ("match_id", "member")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    member: _wire_pb2.Member
    def __init__(self, match_id: _Optional[str] = ..., member: _Optional[_Union[_wire_pb2.Member, _Mapping]] = ...) -> None: ...

class UnseatPlayer(_message.Message):
    __slots__ = ("match_id", "user_id")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    user_id: str
    def __init__(self, match_id: _Optional[str] = ..., user_id: _Optional[str] = ...) -> None: ...

class Control(_message.Message):
    __slots__ = ("call", "answers", "error", "worker_hello", "worker_load", "start_match", "drop_match", "seat_player", "unseat_player", "match_result")
    CALL_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    WORKER_HELLO_FIELD_NUMBER: _ClassVar[int]
    WORKER_LOAD_FIELD_NUMBER: _ClassVar[int]
    START_MATCH_FIELD_NUMBER: _ClassVar[int]
    DROP_MATCH_FIELD_NUMBER: _ClassVar[int]
    SEAT_PLAYER_FIELD_NUMBER: _ClassVar[int]
    UNSEAT_PLAYER_FIELD_NUMBER: _ClassVar[int]
    MATCH_RESULT_FIELD_NUMBER: _ClassVar[int]
    call: int
    answers: int
    error: _wire_pb2.Error
    worker_hello: WorkerHello
    worker_load: WorkerLoad
    start_match: StartMatch
    drop_match: DropMatch
    seat_player: SeatPlayer
    unseat_player: UnseatPlayer
    match_result: _wire_pb2.MatchResult
    def __init__(self, call: _Optional[int] = ..., answers: _Optional[int] = ..., error: _Optional[_Union[_wire_pb2.Error, _Mapping]] = ..., worker_hello: _Optional[_Union[WorkerHello, _Mapping]] = ..., worker_load: _Optional[_Union[WorkerLoad, _Mapping]] = ..., start_match: _Optional[_Union[StartMatch, _Mapping]] = ..., drop_match: _Optional[_Union[DropMatch, _Mapping]] = ..., seat_player: _Optional[_Union[SeatPlayer, _Mapping]] = ..., unseat_player: _Optional[_Union[UnseatPlayer, _Mapping]] = ..., match_result: _Optional[_Union[_wire_pb2.MatchResult, _Mapping]] = ...) -> None: ...
