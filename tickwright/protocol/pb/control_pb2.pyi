from tickwright.protocol.pb import journal_pb2 as _journal_pb2
from tickwright.protocol.pb import wire_pb2 as _wire_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Leading(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WhoLeads(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListedFile(_message.Message):
    __slots__ = ("digest", "size")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    digest: str
    size: int
    def __init__(self, digest: _Optional[str] = ..., size: _Optional[int] = ...) -> None: ...

class ReadViewPiece(_message.Message):
    __slots__ = ("digest", "number")
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    digest: str
    number: int
    def __init__(self, digest: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...

class ViewPiece(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class Build(_message.Message):
    __slots__ = ("manifest", "offered_at_ms", "view", "takes_content", "listed_files", "view_digest", "view_worker_ids", "upgrades_from", "earlier", "code_digest")
    class ViewEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class ListedFilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ListedFile
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ListedFile, _Mapping]] = ...) -> None: ...
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    OFFERED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    TAKES_CONTENT_FIELD_NUMBER: _ClassVar[int]
    LISTED_FILES_FIELD_NUMBER: _ClassVar[int]
    VIEW_DIGEST_FIELD_NUMBER: _ClassVar[int]
    VIEW_WORKER_IDS_FIELD_NUMBER: _ClassVar[int]
    UPGRADES_FROM_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    manifest: _wire_pb2.Manifest
    offered_at_ms: int
    view: _containers.ScalarMap[str, bytes]
    takes_content: bool
    listed_files: _containers.MessageMap[str, ListedFile]
    view_digest: str
    view_worker_ids: _containers.RepeatedScalarFieldContainer[str]
    upgrades_from: _containers.RepeatedScalarFieldContainer[int]
    earlier: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Manifest]
    code_digest: str
    def __init__(self, manifest: _Optional[_Union[_wire_pb2.Manifest, _Mapping]] = ..., offered_at_ms: _Optional[int] = ..., view: _Optional[_Mapping[str, bytes]] = ..., takes_content: _Optional[bool] = ..., listed_files: _Optional[_Mapping[str, ListedFile]] = ..., view_digest: _Optional[str] = ..., view_worker_ids: _Optional[_Iterable[str]] = ..., upgrades_from: _Optional[_Iterable[int]] = ..., earlier: _Optional[_Iterable[_Union[_wire_pb2.Manifest, _Mapping]]] = ..., code_digest: _Optional[str] = ...) -> None: ...

class WorkerHello(_message.Message):
    __slots__ = ("pid", "urls", "builds", "max_matches", "report", "relay_target")
    PID_FIELD_NUMBER: _ClassVar[int]
    URLS_FIELD_NUMBER: _ClassVar[int]
    BUILDS_FIELD_NUMBER: _ClassVar[int]
    MAX_MATCHES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    RELAY_TARGET_FIELD_NUMBER: _ClassVar[int]
    pid: int
    urls: _containers.RepeatedScalarFieldContainer[str]
    builds: _containers.RepeatedCompositeFieldContainer[Build]
    max_matches: int
    report: WorkerReport
    relay_target: RelayTarget
    def __init__(self, pid: _Optional[int] = ..., urls: _Optional[_Iterable[str]] = ..., builds: _Optional[_Iterable[_Union[Build, _Mapping]]] = ..., max_matches: _Optional[int] = ..., report: _Optional[_Union[WorkerReport, _Mapping]] = ..., relay_target: _Optional[_Union[RelayTarget, _Mapping]] = ...) -> None: ...

class RelayTarget(_message.Message):
    __slots__ = ("name", "url", "key", "certificate_name")
    NAME_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    url: str
    key: str
    certificate_name: str
    def __init__(self, name: _Optional[str] = ..., url: _Optional[str] = ..., key: _Optional[str] = ..., certificate_name: _Optional[str] = ...) -> None: ...

class ListRelayTargets(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RelayTargets(_message.Message):
    __slots__ = ("targets",)
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    targets: _containers.RepeatedCompositeFieldContainer[RelayTarget]
    def __init__(self, targets: _Optional[_Iterable[_Union[RelayTarget, _Mapping]]] = ...) -> None: ...

class Enrolled(_message.Message):
    __slots__ = ("ticket_keys",)
    TICKET_KEYS_FIELD_NUMBER: _ClassVar[int]
    ticket_keys: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, ticket_keys: _Optional[_Iterable[bytes]] = ...) -> None: ...

class MatchReport(_message.Message):
    __slots__ = ("match_id", "epoch", "tick", "roster_revision", "connected", "speed", "paused", "unprotected", "ended", "cost", "setup_s", "degraded", "rules_hash", "game_version", "code_digest", "upgrade_error", "notice", "turn")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    ROSTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    CONNECTED_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    UNPROTECTED_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    SETUP_S_FIELD_NUMBER: _ClassVar[int]
    DEGRADED_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    UPGRADE_ERROR_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    tick: int
    roster_revision: int
    connected: int
    speed: int
    paused: bool
    unprotected: bool
    ended: bool
    cost: float
    setup_s: float
    degraded: bool
    rules_hash: str
    game_version: int
    code_digest: str
    upgrade_error: str
    notice: str
    turn: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., tick: _Optional[int] = ..., roster_revision: _Optional[int] = ..., connected: _Optional[int] = ..., speed: _Optional[int] = ..., paused: _Optional[bool] = ..., unprotected: _Optional[bool] = ..., ended: _Optional[bool] = ..., cost: _Optional[float] = ..., setup_s: _Optional[float] = ..., degraded: _Optional[bool] = ..., rules_hash: _Optional[str] = ..., game_version: _Optional[int] = ..., code_digest: _Optional[str] = ..., upgrade_error: _Optional[str] = ..., notice: _Optional[str] = ..., turn: _Optional[_Iterable[int]] = ...) -> None: ...

class TurnChanged(_message.Message):
    __slots__ = ("match_id", "turn")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    turn: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, match_id: _Optional[str] = ..., turn: _Optional[_Iterable[int]] = ...) -> None: ...

class PutAway(_message.Message):
    __slots__ = ("match_id", "epoch", "roster_revision", "journal_size", "wake_at_ms", "turn")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    ROSTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_SIZE_FIELD_NUMBER: _ClassVar[int]
    WAKE_AT_MS_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    roster_revision: int
    journal_size: int
    wake_at_ms: int
    turn: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., roster_revision: _Optional[int] = ..., journal_size: _Optional[int] = ..., wake_at_ms: _Optional[int] = ..., turn: _Optional[_Iterable[int]] = ...) -> None: ...

class PutAwayOutcome(_message.Message):
    __slots__ = ("refusal",)
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    refusal: str
    def __init__(self, refusal: _Optional[str] = ...) -> None: ...

class JournalMark(_message.Message):
    __slots__ = ("offset", "checksum", "tick")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    offset: int
    checksum: int
    tick: int
    def __init__(self, offset: _Optional[int] = ..., checksum: _Optional[int] = ..., tick: _Optional[int] = ...) -> None: ...

class ShelvedJournal(_message.Message):
    __slots__ = ("epoch", "header_size", "open", "end", "position")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    HEADER_SIZE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    header_size: int
    open: JournalMark
    end: JournalMark
    position: int
    def __init__(self, epoch: _Optional[int] = ..., header_size: _Optional[int] = ..., open: _Optional[_Union[JournalMark, _Mapping]] = ..., end: _Optional[_Union[JournalMark, _Mapping]] = ..., position: _Optional[int] = ...) -> None: ...

class WorkerLoad(_message.Message):
    __slots__ = ("used", "limit", "core_share")
    USED_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CORE_SHARE_FIELD_NUMBER: _ClassVar[int]
    used: float
    limit: float
    core_share: float
    def __init__(self, used: _Optional[float] = ..., limit: _Optional[float] = ..., core_share: _Optional[float] = ...) -> None: ...

class WorkerReport(_message.Message):
    __slots__ = ("busy_permille", "draining", "matches", "metrics", "overloaded", "load", "arriving", "why_full")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    BUSY_PERMILLE_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    OVERLOADED_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    ARRIVING_FIELD_NUMBER: _ClassVar[int]
    WHY_FULL_FIELD_NUMBER: _ClassVar[int]
    busy_permille: int
    draining: bool
    matches: _containers.RepeatedCompositeFieldContainer[MatchReport]
    metrics: _containers.ScalarMap[str, float]
    overloaded: bool
    load: WorkerLoad
    arriving: _containers.RepeatedCompositeFieldContainer[MatchReport]
    why_full: str
    def __init__(self, busy_permille: _Optional[int] = ..., draining: _Optional[bool] = ..., matches: _Optional[_Iterable[_Union[MatchReport, _Mapping]]] = ..., metrics: _Optional[_Mapping[str, float]] = ..., overloaded: _Optional[bool] = ..., load: _Optional[_Union[WorkerLoad, _Mapping]] = ..., arriving: _Optional[_Iterable[_Union[MatchReport, _Mapping]]] = ..., why_full: _Optional[str] = ...) -> None: ...

class WorkerProgress(_message.Message):
    __slots__ = ("worker_id",)
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    def __init__(self, worker_id: _Optional[str] = ...) -> None: ...

class WorkerFault(_message.Message):
    __slots__ = ("worker_id", "exited", "match_id", "runaway")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    EXITED_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    RUNAWAY_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    exited: bool
    match_id: str
    runaway: bool
    def __init__(self, worker_id: _Optional[str] = ..., exited: _Optional[bool] = ..., match_id: _Optional[str] = ..., runaway: _Optional[bool] = ...) -> None: ...

class Drain(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StartMatch(_message.Message):
    __slots__ = ("match_id", "epoch", "rules_hash", "settings", "seed", "members", "roster_revision", "begun", "rated", "game_version", "expected_cost", "degraded", "withholds_grants", "start_events", "loadouts", "upgrade_to")
    class LoadoutsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Loadout
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Loadout, _Mapping]] = ...) -> None: ...
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    ROSTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    BEGUN_FIELD_NUMBER: _ClassVar[int]
    RATED_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_COST_FIELD_NUMBER: _ClassVar[int]
    DEGRADED_FIELD_NUMBER: _ClassVar[int]
    WITHHOLDS_GRANTS_FIELD_NUMBER: _ClassVar[int]
    START_EVENTS_FIELD_NUMBER: _ClassVar[int]
    LOADOUTS_FIELD_NUMBER: _ClassVar[int]
    UPGRADE_TO_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    rules_hash: str
    settings: _wire_pb2.RoomSettings
    seed: int
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    roster_revision: int
    begun: bool
    rated: bool
    game_version: int
    expected_cost: float
    degraded: bool
    withholds_grants: bool
    start_events: _containers.RepeatedCompositeFieldContainer[ExternalEvent]
    loadouts: _containers.MessageMap[int, Loadout]
    upgrade_to: str
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., rules_hash: _Optional[str] = ..., settings: _Optional[_Union[_wire_pb2.RoomSettings, _Mapping]] = ..., seed: _Optional[int] = ..., members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., roster_revision: _Optional[int] = ..., begun: _Optional[bool] = ..., rated: _Optional[bool] = ..., game_version: _Optional[int] = ..., expected_cost: _Optional[float] = ..., degraded: _Optional[bool] = ..., withholds_grants: _Optional[bool] = ..., start_events: _Optional[_Iterable[_Union[ExternalEvent, _Mapping]]] = ..., loadouts: _Optional[_Mapping[int, Loadout]] = ..., upgrade_to: _Optional[str] = ...) -> None: ...

class PrepareMove(_message.Message):
    __slots__ = ("match_id", "hold", "stand_still", "call_off")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    STAND_STILL_FIELD_NUMBER: _ClassVar[int]
    CALL_OFF_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    hold: bool
    stand_still: bool
    call_off: bool
    def __init__(self, match_id: _Optional[str] = ..., hold: _Optional[bool] = ..., stand_still: _Optional[bool] = ..., call_off: _Optional[bool] = ...) -> None: ...

class DropMatch(_message.Message):
    __slots__ = ("match_id", "epoch", "discard")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    DISCARD_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    discard: bool
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., discard: _Optional[bool] = ...) -> None: ...

class Roster(_message.Message):
    __slots__ = ("match_id", "revision", "members", "loadouts")
    class LoadoutsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Loadout
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Loadout, _Mapping]] = ...) -> None: ...
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    LOADOUTS_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    revision: int
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    loadouts: _containers.MessageMap[int, Loadout]
    def __init__(self, match_id: _Optional[str] = ..., revision: _Optional[int] = ..., members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., loadouts: _Optional[_Mapping[int, Loadout]] = ...) -> None: ...

class FreedSeats(_message.Message):
    __slots__ = ("match_id", "epoch", "seats")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    seats: _containers.RepeatedCompositeFieldContainer[_journal_pb2.FreedSeat]
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., seats: _Optional[_Iterable[_Union[_journal_pb2.FreedSeat, _Mapping]]] = ...) -> None: ...

class SteerMatch(_message.Message):
    __slots__ = ("match_id", "pace", "stop", "evict")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    PACE_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    EVICT_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    pace: _wire_pb2.SetPace
    stop: str
    evict: str
    def __init__(self, match_id: _Optional[str] = ..., pace: _Optional[_Union[_wire_pb2.SetPace, _Mapping]] = ..., stop: _Optional[str] = ..., evict: _Optional[str] = ...) -> None: ...

class MatchEvents(_message.Message):
    __slots__ = ("match_id", "epoch", "log")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    log: _journal_pb2.EventLog
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., log: _Optional[_Union[_journal_pb2.EventLog, _Mapping]] = ...) -> None: ...

class StoreEvents(_message.Message):
    __slots__ = ("matches",)
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    matches: _containers.RepeatedCompositeFieldContainer[MatchEvents]
    def __init__(self, matches: _Optional[_Iterable[_Union[MatchEvents, _Mapping]]] = ...) -> None: ...

class EventsStored(_message.Message):
    __slots__ = ("match_ids",)
    MATCH_IDS_FIELD_NUMBER: _ClassVar[int]
    match_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, match_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ResultWithEvents(_message.Message):
    __slots__ = ("result", "log")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    result: _wire_pb2.MatchResult
    log: _journal_pb2.EventLog
    def __init__(self, result: _Optional[_Union[_wire_pb2.MatchResult, _Mapping]] = ..., log: _Optional[_Union[_journal_pb2.EventLog, _Mapping]] = ...) -> None: ...

class DesyncReport(_message.Message):
    __slots__ = ("match_id", "number", "json")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    number: int
    json: bytes
    def __init__(self, match_id: _Optional[str] = ..., number: _Optional[int] = ..., json: _Optional[bytes] = ...) -> None: ...

class ReadSegments(_message.Message):
    __slots__ = ("match_id", "first_tick", "last_tick", "skip")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_TICK_FIELD_NUMBER: _ClassVar[int]
    LAST_TICK_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    first_tick: int
    last_tick: int
    skip: int
    def __init__(self, match_id: _Optional[str] = ..., first_tick: _Optional[int] = ..., last_tick: _Optional[int] = ..., skip: _Optional[int] = ...) -> None: ...

class ArchivedSegments(_message.Message):
    __slots__ = ("data", "size", "end_tick")
    DATA_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    END_TICK_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    size: int
    end_tick: int
    def __init__(self, data: _Optional[bytes] = ..., size: _Optional[int] = ..., end_tick: _Optional[int] = ...) -> None: ...

class Visitor(_message.Message):
    __slots__ = ("session", "user_id", "name", "since_ms", "login_ms", "takes_room_changes")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SINCE_MS_FIELD_NUMBER: _ClassVar[int]
    LOGIN_MS_FIELD_NUMBER: _ClassVar[int]
    TAKES_ROOM_CHANGES_FIELD_NUMBER: _ClassVar[int]
    session: int
    user_id: str
    name: str
    since_ms: int
    login_ms: int
    takes_room_changes: bool
    def __init__(self, session: _Optional[int] = ..., user_id: _Optional[str] = ..., name: _Optional[str] = ..., since_ms: _Optional[int] = ..., login_ms: _Optional[int] = ..., takes_room_changes: _Optional[bool] = ...) -> None: ...

class GatewayHello(_message.Message):
    __slots__ = ("visitors", "crowd_return_ms")
    VISITORS_FIELD_NUMBER: _ClassVar[int]
    CROWD_RETURN_MS_FIELD_NUMBER: _ClassVar[int]
    visitors: _containers.RepeatedCompositeFieldContainer[Visitor]
    crowd_return_ms: int
    def __init__(self, visitors: _Optional[_Iterable[_Union[Visitor, _Mapping]]] = ..., crowd_return_ms: _Optional[int] = ...) -> None: ...

class GatewayReport(_message.Message):
    __slots__ = ("metrics", "has_users_returning")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    METRICS_FIELD_NUMBER: _ClassVar[int]
    HAS_USERS_RETURNING_FIELD_NUMBER: _ClassVar[int]
    metrics: _containers.ScalarMap[str, float]
    has_users_returning: bool
    def __init__(self, metrics: _Optional[_Mapping[str, float]] = ..., has_users_returning: _Optional[bool] = ...) -> None: ...

class Arrive(_message.Message):
    __slots__ = ("visitor", "reply")
    VISITOR_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    visitor: Visitor
    reply: _wire_pb2.LoggedIn
    def __init__(self, visitor: _Optional[_Union[Visitor, _Mapping]] = ..., reply: _Optional[_Union[_wire_pb2.LoggedIn, _Mapping]] = ...) -> None: ...

class Depart(_message.Message):
    __slots__ = ("visitor", "for_good", "grace_ms")
    VISITOR_FIELD_NUMBER: _ClassVar[int]
    FOR_GOOD_FIELD_NUMBER: _ClassVar[int]
    GRACE_MS_FIELD_NUMBER: _ClassVar[int]
    visitor: Visitor
    for_good: bool
    grace_ms: int
    def __init__(self, visitor: _Optional[_Union[Visitor, _Mapping]] = ..., for_good: _Optional[bool] = ..., grace_ms: _Optional[int] = ...) -> None: ...

class LoginsWaiting(_message.Message):
    __slots__ = ("user_ids",)
    USER_IDS_FIELD_NUMBER: _ClassVar[int]
    user_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, user_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Playing(_message.Message):
    __slots__ = ("user_ids",)
    USER_IDS_FIELD_NUMBER: _ClassVar[int]
    user_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, user_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Request(_message.Message):
    __slots__ = ("visitor", "tag", "payload")
    VISITOR_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    visitor: Visitor
    tag: int
    payload: bytes
    def __init__(self, visitor: _Optional[_Union[Visitor, _Mapping]] = ..., tag: _Optional[int] = ..., payload: _Optional[bytes] = ...) -> None: ...

class Delivery(_message.Message):
    __slots__ = ("sessions", "frames", "close", "name")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedScalarFieldContainer[int]
    frames: bytes
    close: _wire_pb2.Error
    name: str
    def __init__(self, sessions: _Optional[_Iterable[int]] = ..., frames: _Optional[bytes] = ..., close: _Optional[_Union[_wire_pb2.Error, _Mapping]] = ..., name: _Optional[str] = ...) -> None: ...

class AccountsChanged(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetBuild(_message.Message):
    __slots__ = ("game", "known_view_digest")
    GAME_FIELD_NUMBER: _ClassVar[int]
    KNOWN_VIEW_DIGEST_FIELD_NUMBER: _ClassVar[int]
    game: str
    known_view_digest: str
    def __init__(self, game: _Optional[str] = ..., known_view_digest: _Optional[str] = ...) -> None: ...

class AdminCall(_message.Message):
    __slots__ = ("action", "json")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    action: str
    json: str
    def __init__(self, action: _Optional[str] = ..., json: _Optional[str] = ...) -> None: ...

class ExternalEvent(_message.Message):
    __slots__ = ("type", "cells")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    type: str
    cells: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, type: _Optional[str] = ..., cells: _Optional[_Iterable[int]] = ...) -> None: ...

class Loadout(_message.Message):
    __slots__ = ("events", "schemas")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[ExternalEvent]
    schemas: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    def __init__(self, events: _Optional[_Iterable[_Union[ExternalEvent, _Mapping]]] = ..., schemas: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ...) -> None: ...

class Inject(_message.Message):
    __slots__ = ("match_id", "key", "json")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    key: str
    json: str
    def __init__(self, match_id: _Optional[str] = ..., key: _Optional[str] = ..., json: _Optional[str] = ...) -> None: ...

class InjectOutcome(_message.Message):
    __slots__ = ("tick",)
    TICK_FIELD_NUMBER: _ClassVar[int]
    tick: int
    def __init__(self, tick: _Optional[int] = ...) -> None: ...

class InjectionsWaiting(_message.Message):
    __slots__ = ("match_id",)
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    def __init__(self, match_id: _Optional[str] = ...) -> None: ...

class FetchInjections(_message.Message):
    __slots__ = ("match_id", "epoch", "applied")
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    APPLIED_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    epoch: int
    applied: _journal_pb2.InjectedBatch
    def __init__(self, match_id: _Optional[str] = ..., epoch: _Optional[int] = ..., applied: _Optional[_Union[_journal_pb2.InjectedBatch, _Mapping]] = ...) -> None: ...

class Injections(_message.Message):
    __slots__ = ("events", "schemas")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SCHEMAS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[ExternalEvent]
    schemas: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    def __init__(self, events: _Optional[_Iterable[_Union[ExternalEvent, _Mapping]]] = ..., schemas: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ...) -> None: ...

class ReservedSeat(_message.Message):
    __slots__ = ("user_id", "team", "pick")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    PICK_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    team: int
    pick: int
    def __init__(self, user_id: _Optional[str] = ..., team: _Optional[int] = ..., pick: _Optional[int] = ...) -> None: ...

class OpenRoom(_message.Message):
    __slots__ = ("key", "label", "settings", "players", "bots", "events_json", "wait_ms", "no_show", "ready_check")
    KEY_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    BOTS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    NO_SHOW_FIELD_NUMBER: _ClassVar[int]
    READY_CHECK_FIELD_NUMBER: _ClassVar[int]
    key: str
    label: str
    settings: _wire_pb2.RoomSettings
    players: _containers.RepeatedCompositeFieldContainer[ReservedSeat]
    bots: int
    events_json: str
    wait_ms: int
    no_show: str
    ready_check: bool
    def __init__(self, key: _Optional[str] = ..., label: _Optional[str] = ..., settings: _Optional[_Union[_wire_pb2.RoomSettings, _Mapping]] = ..., players: _Optional[_Iterable[_Union[ReservedSeat, _Mapping]]] = ..., bots: _Optional[int] = ..., events_json: _Optional[str] = ..., wait_ms: _Optional[int] = ..., no_show: _Optional[str] = ..., ready_check: _Optional[bool] = ...) -> None: ...

class FindOpening(_message.Message):
    __slots__ = ("key", "cancel")
    KEY_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    key: str
    cancel: str
    def __init__(self, key: _Optional[str] = ..., cancel: _Optional[str] = ...) -> None: ...

class RoomOpening(_message.Message):
    __slots__ = ("key", "digest", "room_id", "code", "label", "status", "match_id", "absent", "reason")
    KEY_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ROOM_ID_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    key: str
    digest: bytes
    room_id: str
    code: str
    label: str
    status: str
    match_id: str
    absent: _containers.RepeatedScalarFieldContainer[str]
    reason: str
    def __init__(self, key: _Optional[str] = ..., digest: _Optional[bytes] = ..., room_id: _Optional[str] = ..., code: _Optional[str] = ..., label: _Optional[str] = ..., status: _Optional[str] = ..., match_id: _Optional[str] = ..., absent: _Optional[_Iterable[str]] = ..., reason: _Optional[str] = ...) -> None: ...

class Viewer(_message.Message):
    __slots__ = ("operator", "match_id", "seat", "user_id")
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    operator: bool
    match_id: str
    seat: int
    user_id: str
    def __init__(self, operator: _Optional[bool] = ..., match_id: _Optional[str] = ..., seat: _Optional[int] = ..., user_id: _Optional[str] = ...) -> None: ...

class Locate(_message.Message):
    __slots__ = ("caller", "player_name", "match_id", "game")
    CALLER_FIELD_NUMBER: _ClassVar[int]
    PLAYER_NAME_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    caller: Viewer
    player_name: str
    match_id: str
    game: str
    def __init__(self, caller: _Optional[_Union[Viewer, _Mapping]] = ..., player_name: _Optional[str] = ..., match_id: _Optional[str] = ..., game: _Optional[str] = ...) -> None: ...

class Located(_message.Message):
    __slots__ = ("worker_id", "viewer")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    VIEWER_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    viewer: Viewer
    def __init__(self, worker_id: _Optional[str] = ..., viewer: _Optional[_Union[Viewer, _Mapping]] = ...) -> None: ...

class EventPlace(_message.Message):
    __slots__ = ("epoch", "tick", "skip")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    tick: int
    skip: int
    def __init__(self, epoch: _Optional[int] = ..., tick: _Optional[int] = ..., skip: _Optional[int] = ...) -> None: ...

class ReadEvents(_message.Message):
    __slots__ = ("start", "first")
    START_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    start: EventPlace
    first: bool
    def __init__(self, start: _Optional[_Union[EventPlace, _Mapping]] = ..., first: _Optional[bool] = ...) -> None: ...

class EventBatch(_message.Message):
    __slots__ = ("start", "next", "gap", "events", "schema", "game", "result", "rules_id", "game_version")
    START_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    RULES_ID_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    start: EventPlace
    next: EventPlace
    gap: bool
    events: _containers.RepeatedCompositeFieldContainer[_wire_pb2.WorldEvent]
    schema: _containers.RepeatedCompositeFieldContainer[_wire_pb2.TableSchema]
    game: str
    result: _wire_pb2.MatchResult
    rules_id: str
    game_version: int
    def __init__(self, start: _Optional[_Union[EventPlace, _Mapping]] = ..., next: _Optional[_Union[EventPlace, _Mapping]] = ..., gap: _Optional[bool] = ..., events: _Optional[_Iterable[_Union[_wire_pb2.WorldEvent, _Mapping]]] = ..., schema: _Optional[_Iterable[_Union[_wire_pb2.TableSchema, _Mapping]]] = ..., game: _Optional[str] = ..., result: _Optional[_Union[_wire_pb2.MatchResult, _Mapping]] = ..., rules_id: _Optional[str] = ..., game_version: _Optional[int] = ...) -> None: ...

class ChannelCall(_message.Message):
    __slots__ = ("viewer", "command", "query", "read")
    VIEWER_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    viewer: Viewer
    command: _wire_pb2.PlayerCommand
    query: _wire_pb2.GameStateRequest
    read: ReadEvents
    def __init__(self, viewer: _Optional[_Union[Viewer, _Mapping]] = ..., command: _Optional[_Union[_wire_pb2.PlayerCommand, _Mapping]] = ..., query: _Optional[_Union[_wire_pb2.GameStateRequest, _Mapping]] = ..., read: _Optional[_Union[ReadEvents, _Mapping]] = ...) -> None: ...

class Control(_message.Message):
    __slots__ = ("sender", "term", "call", "answers", "wants_progress", "working_on", "error", "leading", "who_leads", "worker_hello", "enrolled", "worker_report", "worker_fault", "drain", "start_match", "prepare_move", "drop_match", "roster", "steer_match", "desync_report", "match_result", "gateway_hello", "gateway_report", "arrive", "depart", "request", "delivery", "get_build", "build", "admin_call", "command_reply", "locate", "located", "channel_call", "event_batch", "game_state_response", "list_relay_targets", "relay_targets", "logins_waiting", "playing", "worker_progress", "read_segments", "archived_segments", "read_view_piece", "view_piece", "store_events", "events_stored", "result_with_events", "inject", "inject_outcome", "injections_waiting", "fetch_injections", "injections", "open_room", "find_opening", "room_opening", "accounts_changed", "freed_seats", "put_away", "put_away_outcome", "turn_changed", "match_report")
    SENDER_FIELD_NUMBER: _ClassVar[int]
    TERM_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    WANTS_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WORKING_ON_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LEADING_FIELD_NUMBER: _ClassVar[int]
    WHO_LEADS_FIELD_NUMBER: _ClassVar[int]
    WORKER_HELLO_FIELD_NUMBER: _ClassVar[int]
    ENROLLED_FIELD_NUMBER: _ClassVar[int]
    WORKER_REPORT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FAULT_FIELD_NUMBER: _ClassVar[int]
    DRAIN_FIELD_NUMBER: _ClassVar[int]
    START_MATCH_FIELD_NUMBER: _ClassVar[int]
    PREPARE_MOVE_FIELD_NUMBER: _ClassVar[int]
    DROP_MATCH_FIELD_NUMBER: _ClassVar[int]
    ROSTER_FIELD_NUMBER: _ClassVar[int]
    STEER_MATCH_FIELD_NUMBER: _ClassVar[int]
    DESYNC_REPORT_FIELD_NUMBER: _ClassVar[int]
    MATCH_RESULT_FIELD_NUMBER: _ClassVar[int]
    GATEWAY_HELLO_FIELD_NUMBER: _ClassVar[int]
    GATEWAY_REPORT_FIELD_NUMBER: _ClassVar[int]
    ARRIVE_FIELD_NUMBER: _ClassVar[int]
    DEPART_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    DELIVERY_FIELD_NUMBER: _ClassVar[int]
    GET_BUILD_FIELD_NUMBER: _ClassVar[int]
    BUILD_FIELD_NUMBER: _ClassVar[int]
    ADMIN_CALL_FIELD_NUMBER: _ClassVar[int]
    COMMAND_REPLY_FIELD_NUMBER: _ClassVar[int]
    LOCATE_FIELD_NUMBER: _ClassVar[int]
    LOCATED_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_CALL_FIELD_NUMBER: _ClassVar[int]
    EVENT_BATCH_FIELD_NUMBER: _ClassVar[int]
    GAME_STATE_RESPONSE_FIELD_NUMBER: _ClassVar[int]
    LIST_RELAY_TARGETS_FIELD_NUMBER: _ClassVar[int]
    RELAY_TARGETS_FIELD_NUMBER: _ClassVar[int]
    LOGINS_WAITING_FIELD_NUMBER: _ClassVar[int]
    PLAYING_FIELD_NUMBER: _ClassVar[int]
    WORKER_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    READ_SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    READ_VIEW_PIECE_FIELD_NUMBER: _ClassVar[int]
    VIEW_PIECE_FIELD_NUMBER: _ClassVar[int]
    STORE_EVENTS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_STORED_FIELD_NUMBER: _ClassVar[int]
    RESULT_WITH_EVENTS_FIELD_NUMBER: _ClassVar[int]
    INJECT_FIELD_NUMBER: _ClassVar[int]
    INJECT_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    INJECTIONS_WAITING_FIELD_NUMBER: _ClassVar[int]
    FETCH_INJECTIONS_FIELD_NUMBER: _ClassVar[int]
    INJECTIONS_FIELD_NUMBER: _ClassVar[int]
    OPEN_ROOM_FIELD_NUMBER: _ClassVar[int]
    FIND_OPENING_FIELD_NUMBER: _ClassVar[int]
    ROOM_OPENING_FIELD_NUMBER: _ClassVar[int]
    ACCOUNTS_CHANGED_FIELD_NUMBER: _ClassVar[int]
    FREED_SEATS_FIELD_NUMBER: _ClassVar[int]
    PUT_AWAY_FIELD_NUMBER: _ClassVar[int]
    PUT_AWAY_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    TURN_CHANGED_FIELD_NUMBER: _ClassVar[int]
    MATCH_REPORT_FIELD_NUMBER: _ClassVar[int]
    sender: str
    term: int
    call: int
    answers: int
    wants_progress: bool
    working_on: int
    error: _wire_pb2.Error
    leading: Leading
    who_leads: WhoLeads
    worker_hello: WorkerHello
    enrolled: Enrolled
    worker_report: WorkerReport
    worker_fault: WorkerFault
    drain: Drain
    start_match: StartMatch
    prepare_move: PrepareMove
    drop_match: DropMatch
    roster: Roster
    steer_match: SteerMatch
    desync_report: DesyncReport
    match_result: _wire_pb2.MatchResult
    gateway_hello: GatewayHello
    gateway_report: GatewayReport
    arrive: Arrive
    depart: Depart
    request: Request
    delivery: Delivery
    get_build: GetBuild
    build: Build
    admin_call: AdminCall
    command_reply: _wire_pb2.CommandReply
    locate: Locate
    located: Located
    channel_call: ChannelCall
    event_batch: EventBatch
    game_state_response: _wire_pb2.GameStateResponse
    list_relay_targets: ListRelayTargets
    relay_targets: RelayTargets
    logins_waiting: LoginsWaiting
    playing: Playing
    worker_progress: WorkerProgress
    read_segments: ReadSegments
    archived_segments: ArchivedSegments
    read_view_piece: ReadViewPiece
    view_piece: ViewPiece
    store_events: StoreEvents
    events_stored: EventsStored
    result_with_events: ResultWithEvents
    inject: Inject
    inject_outcome: InjectOutcome
    injections_waiting: InjectionsWaiting
    fetch_injections: FetchInjections
    injections: Injections
    open_room: OpenRoom
    find_opening: FindOpening
    room_opening: RoomOpening
    accounts_changed: AccountsChanged
    freed_seats: FreedSeats
    put_away: PutAway
    put_away_outcome: PutAwayOutcome
    turn_changed: TurnChanged
    match_report: MatchReport
    def __init__(self, sender: _Optional[str] = ..., term: _Optional[int] = ..., call: _Optional[int] = ..., answers: _Optional[int] = ..., wants_progress: _Optional[bool] = ..., working_on: _Optional[int] = ..., error: _Optional[_Union[_wire_pb2.Error, _Mapping]] = ..., leading: _Optional[_Union[Leading, _Mapping]] = ..., who_leads: _Optional[_Union[WhoLeads, _Mapping]] = ..., worker_hello: _Optional[_Union[WorkerHello, _Mapping]] = ..., enrolled: _Optional[_Union[Enrolled, _Mapping]] = ..., worker_report: _Optional[_Union[WorkerReport, _Mapping]] = ..., worker_fault: _Optional[_Union[WorkerFault, _Mapping]] = ..., drain: _Optional[_Union[Drain, _Mapping]] = ..., start_match: _Optional[_Union[StartMatch, _Mapping]] = ..., prepare_move: _Optional[_Union[PrepareMove, _Mapping]] = ..., drop_match: _Optional[_Union[DropMatch, _Mapping]] = ..., roster: _Optional[_Union[Roster, _Mapping]] = ..., steer_match: _Optional[_Union[SteerMatch, _Mapping]] = ..., desync_report: _Optional[_Union[DesyncReport, _Mapping]] = ..., match_result: _Optional[_Union[_wire_pb2.MatchResult, _Mapping]] = ..., gateway_hello: _Optional[_Union[GatewayHello, _Mapping]] = ..., gateway_report: _Optional[_Union[GatewayReport, _Mapping]] = ..., arrive: _Optional[_Union[Arrive, _Mapping]] = ..., depart: _Optional[_Union[Depart, _Mapping]] = ..., request: _Optional[_Union[Request, _Mapping]] = ..., delivery: _Optional[_Union[Delivery, _Mapping]] = ..., get_build: _Optional[_Union[GetBuild, _Mapping]] = ..., build: _Optional[_Union[Build, _Mapping]] = ..., admin_call: _Optional[_Union[AdminCall, _Mapping]] = ..., command_reply: _Optional[_Union[_wire_pb2.CommandReply, _Mapping]] = ..., locate: _Optional[_Union[Locate, _Mapping]] = ..., located: _Optional[_Union[Located, _Mapping]] = ..., channel_call: _Optional[_Union[ChannelCall, _Mapping]] = ..., event_batch: _Optional[_Union[EventBatch, _Mapping]] = ..., game_state_response: _Optional[_Union[_wire_pb2.GameStateResponse, _Mapping]] = ..., list_relay_targets: _Optional[_Union[ListRelayTargets, _Mapping]] = ..., relay_targets: _Optional[_Union[RelayTargets, _Mapping]] = ..., logins_waiting: _Optional[_Union[LoginsWaiting, _Mapping]] = ..., playing: _Optional[_Union[Playing, _Mapping]] = ..., worker_progress: _Optional[_Union[WorkerProgress, _Mapping]] = ..., read_segments: _Optional[_Union[ReadSegments, _Mapping]] = ..., archived_segments: _Optional[_Union[ArchivedSegments, _Mapping]] = ..., read_view_piece: _Optional[_Union[ReadViewPiece, _Mapping]] = ..., view_piece: _Optional[_Union[ViewPiece, _Mapping]] = ..., store_events: _Optional[_Union[StoreEvents, _Mapping]] = ..., events_stored: _Optional[_Union[EventsStored, _Mapping]] = ..., result_with_events: _Optional[_Union[ResultWithEvents, _Mapping]] = ..., inject: _Optional[_Union[Inject, _Mapping]] = ..., inject_outcome: _Optional[_Union[InjectOutcome, _Mapping]] = ..., injections_waiting: _Optional[_Union[InjectionsWaiting, _Mapping]] = ..., fetch_injections: _Optional[_Union[FetchInjections, _Mapping]] = ..., injections: _Optional[_Union[Injections, _Mapping]] = ..., open_room: _Optional[_Union[OpenRoom, _Mapping]] = ..., find_opening: _Optional[_Union[FindOpening, _Mapping]] = ..., room_opening: _Optional[_Union[RoomOpening, _Mapping]] = ..., accounts_changed: _Optional[_Union[AccountsChanged, _Mapping]] = ..., freed_seats: _Optional[_Union[FreedSeats, _Mapping]] = ..., put_away: _Optional[_Union[PutAway, _Mapping]] = ..., put_away_outcome: _Optional[_Union[PutAwayOutcome, _Mapping]] = ..., turn_changed: _Optional[_Union[TurnChanged, _Mapping]] = ..., match_report: _Optional[_Union[MatchReport, _Mapping]] = ...) -> None: ...

class SavedMatch(_message.Message):
    __slots__ = ("match_id", "rules_hash", "settings", "seed", "members", "rated", "game_version", "party_of", "room_id", "expected_cost", "withholds_grants", "origin", "label", "start_events", "loadouts", "replay_ticks", "shelved", "other_rules_hash")
    class PartyOfEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class LoadoutsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Loadout
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Loadout, _Mapping]] = ...) -> None: ...
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    RATED_FIELD_NUMBER: _ClassVar[int]
    GAME_VERSION_FIELD_NUMBER: _ClassVar[int]
    PARTY_OF_FIELD_NUMBER: _ClassVar[int]
    ROOM_ID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_COST_FIELD_NUMBER: _ClassVar[int]
    WITHHOLDS_GRANTS_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    START_EVENTS_FIELD_NUMBER: _ClassVar[int]
    LOADOUTS_FIELD_NUMBER: _ClassVar[int]
    REPLAY_TICKS_FIELD_NUMBER: _ClassVar[int]
    SHELVED_FIELD_NUMBER: _ClassVar[int]
    OTHER_RULES_HASH_FIELD_NUMBER: _ClassVar[int]
    match_id: str
    rules_hash: str
    settings: _wire_pb2.RoomSettings
    seed: int
    members: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    rated: bool
    game_version: int
    party_of: _containers.ScalarMap[str, str]
    room_id: str
    expected_cost: float
    withholds_grants: bool
    origin: _wire_pb2.Origin
    label: str
    start_events: _containers.RepeatedCompositeFieldContainer[ExternalEvent]
    loadouts: _containers.MessageMap[int, Loadout]
    replay_ticks: int
    shelved: ShelvedJournal
    other_rules_hash: str
    def __init__(self, match_id: _Optional[str] = ..., rules_hash: _Optional[str] = ..., settings: _Optional[_Union[_wire_pb2.RoomSettings, _Mapping]] = ..., seed: _Optional[int] = ..., members: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., rated: _Optional[bool] = ..., game_version: _Optional[int] = ..., party_of: _Optional[_Mapping[str, str]] = ..., room_id: _Optional[str] = ..., expected_cost: _Optional[float] = ..., withholds_grants: _Optional[bool] = ..., origin: _Optional[_Union[_wire_pb2.Origin, str]] = ..., label: _Optional[str] = ..., start_events: _Optional[_Iterable[_Union[ExternalEvent, _Mapping]]] = ..., loadouts: _Optional[_Mapping[int, Loadout]] = ..., replay_ticks: _Optional[int] = ..., shelved: _Optional[_Union[ShelvedJournal, _Mapping]] = ..., other_rules_hash: _Optional[str] = ...) -> None: ...

class SavedRoom(_message.Message):
    __slots__ = ("state", "manifest", "password", "played", "match_id", "region", "rating", "created_at_ms", "kicked", "party_of", "term", "loadouts", "awaiting_loadout", "reservation", "away")
    class PartyOfEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class LoadoutsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Loadout
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Loadout, _Mapping]] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    PLAYED_FIELD_NUMBER: _ClassVar[int]
    MATCH_ID_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    RATING_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    KICKED_FIELD_NUMBER: _ClassVar[int]
    PARTY_OF_FIELD_NUMBER: _ClassVar[int]
    TERM_FIELD_NUMBER: _ClassVar[int]
    LOADOUTS_FIELD_NUMBER: _ClassVar[int]
    AWAITING_LOADOUT_FIELD_NUMBER: _ClassVar[int]
    RESERVATION_FIELD_NUMBER: _ClassVar[int]
    AWAY_FIELD_NUMBER: _ClassVar[int]
    state: _wire_pb2.RoomState
    manifest: _wire_pb2.Manifest
    password: str
    played: bool
    match_id: str
    region: str
    rating: int
    created_at_ms: int
    kicked: _containers.RepeatedScalarFieldContainer[str]
    party_of: _containers.ScalarMap[str, str]
    term: int
    loadouts: _containers.MessageMap[str, Loadout]
    awaiting_loadout: _containers.RepeatedScalarFieldContainer[str]
    reservation: SavedReservation
    away: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    def __init__(self, state: _Optional[_Union[_wire_pb2.RoomState, _Mapping]] = ..., manifest: _Optional[_Union[_wire_pb2.Manifest, _Mapping]] = ..., password: _Optional[str] = ..., played: _Optional[bool] = ..., match_id: _Optional[str] = ..., region: _Optional[str] = ..., rating: _Optional[int] = ..., created_at_ms: _Optional[int] = ..., kicked: _Optional[_Iterable[str]] = ..., party_of: _Optional[_Mapping[str, str]] = ..., term: _Optional[int] = ..., loadouts: _Optional[_Mapping[str, Loadout]] = ..., awaiting_loadout: _Optional[_Iterable[str]] = ..., reservation: _Optional[_Union[SavedReservation, _Mapping]] = ..., away: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ...) -> None: ...

class SavedReservation(_message.Message):
    __slots__ = ("order", "opening", "holders", "declined")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    OPENING_FIELD_NUMBER: _ClassVar[int]
    HOLDERS_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    order: OpenRoom
    opening: RoomOpening
    holders: _containers.RepeatedCompositeFieldContainer[_wire_pb2.Member]
    declined: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, order: _Optional[_Union[OpenRoom, _Mapping]] = ..., opening: _Optional[_Union[RoomOpening, _Mapping]] = ..., holders: _Optional[_Iterable[_Union[_wire_pb2.Member, _Mapping]]] = ..., declined: _Optional[_Iterable[str]] = ...) -> None: ...

class SavedParty(_message.Message):
    __slots__ = ("state", "picks", "ratings", "id")
    class PicksEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class RatingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    PICKS_FIELD_NUMBER: _ClassVar[int]
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    state: _wire_pb2.PartyState
    picks: _containers.ScalarMap[str, int]
    ratings: _containers.ScalarMap[str, int]
    id: str
    def __init__(self, state: _Optional[_Union[_wire_pb2.PartyState, _Mapping]] = ..., picks: _Optional[_Mapping[str, int]] = ..., ratings: _Optional[_Mapping[str, int]] = ..., id: _Optional[str] = ...) -> None: ...

class Saved(_message.Message):
    __slots__ = ("room", "party", "opening")
    ROOM_FIELD_NUMBER: _ClassVar[int]
    PARTY_FIELD_NUMBER: _ClassVar[int]
    OPENING_FIELD_NUMBER: _ClassVar[int]
    room: SavedRoom
    party: SavedParty
    opening: RoomOpening
    def __init__(self, room: _Optional[_Union[SavedRoom, _Mapping]] = ..., party: _Optional[_Union[SavedParty, _Mapping]] = ..., opening: _Optional[_Union[RoomOpening, _Mapping]] = ...) -> None: ...
