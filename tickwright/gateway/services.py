"""What a gateway is given: its limits, its stores, and the studio's own code."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random, SystemRandom

from tickwright.gateway.backend.routing import Routing
from tickwright.gateway.backend.webhook import Webhook
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.provider import Provider
from tickwright.gateway.room_locks import RoomLocks
from tickwright.protocol.documents import DocumentLimits
from tickwright.protocol.rate import KeyedBuckets
from tickwright.protocol.tickets import Signer, ticket_key
from tickwright.room.matchmaking import SearchLimits
from tickwright.room.room import Timeouts
from tickwright.store.account_deletion import AccountDeletion
from tickwright.store.account_export import AccountExport
from tickwright.store.accounts import Accounts
from tickwright.store.archive import Archive
from tickwright.store.board_rules import Leaderboard, MatchFilter
from tickwright.store.database import Database
from tickwright.store.documents import Documents
from tickwright.store.key_rules import KeyRule, KeyRules
from tickwright.store.leaderboards import LeaderboardStore
from tickwright.store.outbox import Outbox
from tickwright.store.results import Results
from tickwright.store.wallets import WalletStore
from tickwright.transport.public_url import PublicUrl

_STORAGE_BURST_S = 5


@dataclass(frozen=True, kw_only=True)
class GatewayOptions:
    """The settings that a gateway uses.

    `server/settings.py` describes each, and has its default.
    """

    max_rooms: int
    rooms_per_minute: int
    max_name_chars: int
    max_chat_chars: int
    chats_per_second: int
    signups_per_minute: int
    max_subscriptions: int
    document_limits: DocumentLimits
    key_rules: tuple[KeyRule, ...]
    open_queries: bool
    admin_token: str = field(repr=False)
    spare_secret: str = field(repr=False)
    timeouts: Timeouts
    search_limits: SearchLimits
    rated_queues: frozenset[str]
    grants_from: MatchFilter
    leaderboards: tuple[Leaderboard, ...]
    capacity_wait_s: float
    recovery_wait_s: float
    sleep_after_s: float
    sleep_days: float
    max_sleeping_matches: int
    max_matches_per_player: int
    replay_days: float
    replay_megabytes: int
    login_methods: tuple[str, ...]
    provider: Provider | None
    webhook: Webhook | None
    public_url: PublicUrl | None


class Services:
    """The stores, signers and hooks that a gateway's sessions and its lobby share."""

    def __init__(
        self,
        options: GatewayOptions,
        database: Database,
        archive: Archive,
        hooks: Hooks,
        secret: str,
        clock: Callable[[], float],
    ) -> None:
        self.options = options
        self.database = database
        self.archive = archive
        self.hooks = hooks
        self.clock = clock
        self.accounts = Accounts(database)
        self.account_export = AccountExport(database)
        self.documents = Documents(database, options.document_limits)
        self.key_rules = KeyRules([*options.key_rules, *hooks.key_rules])
        storage_rate = options.document_limits.requests_per_second
        self.storage_allowances = KeyedBuckets(storage_rate, storage_rate * _STORAGE_BURST_S)
        """Each user's allowance of storage requests, by user id."""
        boards = ChainMap(hooks.leaderboards, {each.name: each for each in options.leaderboards})
        self.leaderboards = LeaderboardStore(database, boards)
        self.wallets = WalletStore(database)
        self.routing = Routing(hooks, options.webhook)
        self.outbox = Outbox(database, self.routing.destinations_of)
        self.account_deletion = AccountDeletion(database, self.outbox)
        self.results = Results(database, self.outbox, boards=boards)
        secrets = [each.encode() for each in (secret, options.spare_secret) if each]
        self.tokens = Signer(secrets[0], clock, secrets[1:])
        self.ticket_keys = [ticket_key(each) for each in secrets]
        self.tickets = Signer(self.ticket_keys[0], clock)
        self.room_locks = RoomLocks(secrets)
        self.seeds: Random = SystemRandom()
        """Where matches get their seeds."""
