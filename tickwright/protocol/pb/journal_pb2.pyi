from tickwright.protocol.pb import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JournalHeader(_message.Message):
    __slots__ = ("match_id", "epoch", "game", "game_version", "rules_hash", "content_json", "mode", "tick_hz", "setup", "members", "started_at_ms", "revisions", "event_driven", "schema", "code_digest", "since_tick")
    class RevisionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    CONTENT_JSON_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TICK_HZ_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    EVENT_DRIVEN_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SINCE_TICK_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    game: str
    game_version: int
    rules_hash: str
    content_json: str
    mode: _wire_pb2.Mode
    tick_hz: int
    setup: _wire_pb2.MatchSetup
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    started_at_ms: int
    revisions: _containers.ScalarMap[str, int]
    event_driven: bool
    schema: bytes
    code_digest: str
    since_tick: int
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., game: _Optional[str] = ..., game_version: _Optional[int] = ..., rules_hash: _Optional[str] = ..., content_json: _Optional[str] = ..., mode: _Optional[_Union[_wire_pb2.Mode, str]] = ..., tick_hz: _Optional[int] = ..., setup: _Optional[_Union[_wire_pb2.MatchSetup, _Mapping]] = ..., members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., started_at_ms: _Optional[int] = ..., revisions: _Optional[_Mapping[str, int]] = ..., event_driven: _Optional[bool] = ..., schema: _Optional[bytes] = ..., code_digest: _Optional[str] = ..., since_tick: _Optional[int] = ...) -> None: ...

class StateSchema(_message.Message):
    __slots__ = ("tables", "input", "events", "streams", "external_events", "commands", "picks", "teams", "drop_in")
    TABLES_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_EVENTS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    PICKS_FIELD_NUMBER: _ClassVar[int]
    TEAMS_FIELD_NUMBER: _ClassVar[int]
    DROP_IN_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    input: str
    events: _containers.RepeatedScalarFieldContainer[str]
    streams: _containers.RepeatedScalarFieldContainer[str]
    external_events: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    commands: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    picks: _containers.RepeatedScalarFieldContainer[str]
    teams: int
    drop_in: bool
    def __init__(self, tables: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ..., input: _Optional[str] = ..., events: _Optional[_Iterable[str]] = ..., streams: _Optional[_Iterable[str]] = ..., external_events: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ..., commands: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ..., picks: _Optional[_Iterable[str]] = ..., teams: _Optional[int] = ..., drop_in: _Optional[bool] = ...) -> None: ...

class StoredCheckpoint(_message.Message):
    __slots__ = ("tick", "state", "upgraded")
    TICK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    UPGRADED_FIELD_NUMBER: _ClassVar[int]
    tick: int
    state: bytes
    upgraded: UpgradedState
    def __init__(self, tick: _Optional[int] = ..., state: _Optional[bytes] = ..., upgraded: _Optional[_Union[UpgradedState, _Mapping]] = ...) -> None: ...

class UpgradedState(_message.Message):
    __slots__ = ("tick", "state", "rules")
    TICK_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    tick: int
    state: bytes
    rules: bytes
    def __init__(self, tick: _Optional[int] = ..., state: _Optional[bytes] = ..., rules: _Optional[bytes] = ...) -> None: ...

class BackendEvent(_message.Message):
    __slots__ = ("epoch", "tick", "name", "json", "cells")
    class CellsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    tick: int
    name: str
    json: str
    cells: _containers.ScalarMap[str, int]
    def __init__(self, epoch: _Optional[int] = ..., tick: _Optional[int] = ..., name: _Optional[str] = ..., json: _Optional[str] = ..., cells: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Seating(_message.Message):
    __slots__ = ("members", "left", "leavers")
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    LEAVERS_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    left: _containers.RepeatedScalarFieldContainer[int]
    leavers: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    def __init__(self, members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., left: _Optional[_Iterable[int]] = ..., leavers: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ...) -> None: ...

class EventLog(_message.Message):
    __slots__ = ("events", "seatings", "stored", "raised")
    class EventsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: BackendEvent
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[BackendEvent, _Mapping]] = ...) -> None: ...
    class SeatingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Seating
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Seating, _Mapping]] = ...) -> None: ...
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SEATINGS_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    RAISED_FIELD_NUMBER: _ClassVar[int]
    events: _containers.MessageMap[int, BackendEvent]
    seatings: _containers.MessageMap[int, Seating]
    stored: int
    raised: int
    def __init__(self, events: _Optional[_Mapping[int, BackendEvent]] = ..., seatings: _Optional[_Mapping[int, Seating]] = ..., stored: _Optional[int] = ..., raised: _Optional[int] = ...) -> None: ...

class InjectedBatch(_message.Message):
    __slots__ = ("first", "last", "tick", "unfit")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    UNFIT_FIELD_NUMBER: _ClassVar[int]
    first: int
    last: int
    tick: int
    unfit: int
    def __init__(self, first: _Optional[int] = ..., last: _Optional[int] = ..., tick: _Optional[int] = ..., unfit: _Optional[int] = ...) -> None: ...

class FreedSeat(_message.Message):
    __slots__ = ("seat", "user_id", "stay", "reason")
    SEAT_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    STAY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    seat: int
    user_id: str
    stay: int
    reason: str
    def __init__(self, seat: _Optional[int] = ..., user_id: _Optional[str] = ..., stay: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class HandoverState(_message.Message):
    __slots__ = ("epoch", "members", "commands", "speed", "paused", "joined_at", "parting_scores", "last_ticks", "command_logs", "backend_events", "injected", "freed", "clock_tick", "clock_ms", "unattended_since_ms", "asleep")
    class MembersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: _wire_pb2.Member
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[_wire_pb2.Member, _Mapping]] = ...) -> None: ...
    class CommandsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class JoinedAtEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class PartingScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class LastTicksEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class CommandLogsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: CommandLog
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[CommandLog, _Mapping]] = ...) -> None: ...
    class FreedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: FreedSeat
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[FreedSeat, _Mapping]] = ...) -> None: ...
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    JOINED_AT_FIELD_NUMBER: _ClassVar[int]
    PARTING_SCORES_FIELD_NUMBER: _ClassVar[int]
    LAST_TICKS_FIELD_NUMBER: _ClassVar[int]
    COMMAND_LOGS_FIELD_NUMBER: _ClassVar[int]
    BACKEND_EVENTS_FIELD_NUMBER: _ClassVar[int]
    INJECTED_FIELD_NUMBER: _ClassVar[int]
    FREED_FIELD_NUMBER: _ClassVar[int]
    CLOCK_TICK_FIELD_NUMBER: _ClassVar[int]
    CLOCK_MS_FIELD_NUMBER: _ClassVar[int]
    UNATTENDED_SINCE_MS_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    members: _containers.MessageMap[int, _wire_pb2.Member]
    commands: _containers.ScalarMap[int, int]
    speed: int
    paused: bool
    joined_at: _containers.ScalarMap[int, int]
    parting_scores: _containers.ScalarMap[int, int]
    last_ticks: _containers.ScalarMap[int, int]
    command_logs: _containers.MessageMap[int, CommandLog]
    backend_events: EventLog
    injected: InjectedBatch
    freed: _containers.MessageMap[int, FreedSeat]
    clock_tick: int
    clock_ms: int
    unattended_since_ms: int
    asleep: bool
    def __init__(self, epoch: _Optional[int] = ..., members: _Optional[_Mapping[int, _wire_pb2.Member]] = ..., commands: _Optional[_Mapping[int, int]] = ..., speed: _Optional[int] = ..., paused: _Optional[bool] = ..., joined_at: _Optional[_Mapping[int, int]] = ..., parting_scores: _Optional[_Mapping[int, int]] = ..., last_ticks: _Optional[_Mapping[int, int]] = ..., command_logs: _Optional[_Mapping[int, CommandLog]] = ..., backend_events: _Optional[_Union[EventLog, _Mapping]] = ..., injected: _Optional[_Union[InjectedBatch, _Mapping]] = ..., freed: _Optional[_Mapping[int, FreedSeat]] = ..., clock_tick: _Optional[int] = ..., clock_ms: _Optional[int] = ..., unattended_since_ms: _Optional[int] = ..., asleep: _Optional[bool] = ...) -> None: ...

class CommandLog(_message.Message):
    __slots__ = ("answered", "replies", "keyed_replies")
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    KEYED_REPLIES_FIELD_NUMBER: _ClassVar[int]
    answered: int
    replies: _containers.RepeatedCompositeFieldContainer[_wire_pb2.CommandReply]
    keyed_replies: _containers.RepeatedCompositeFieldContainer[KeyedReply]
    def __init__(self, answered: _Optional[int] = ..., replies: _Optional[_Iterable[_Union[_wire_pb2.CommandReply, _Mapping]]] = ..., keyed_replies: _Optional[_Iterable[_Union[KeyedReply, _Mapping]]] = ...) -> None: ...

class KeyedReply(_message.Message):
    __slots__ = ("key", "fingerprint", "reply")
    KEY_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    key: int
    fingerprint: int
    reply: _wire_pb2.CommandReply
    def __init__(self, key: _Optional[int] = ..., fingerprint: _Optional[int] = ..., reply: _Optional[_Union[_wire_pb2.CommandReply, _Mapping]] = ...) -> None: ...
