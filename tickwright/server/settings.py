"""The server's settings. Each is a flag, a TICKWRIGHT_* variable and a TOML key, in that order.

A default is declared here, unless a lower package needs it too. Then it is imported from there.
"""

import codecs
import difflib
import os
import tomllib
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tickwright.protocol.documents import DocumentLimits
from tickwright.room.matchmaking import SearchLimits
from tickwright.room.room import Timeouts
from tickwright.room.text import MAX_CHAT_CHARS, MAX_NAME_CHARS
from tickwright.server.cores import usable_cores
from tickwright.server.setting_kinds import (
    Amount,
    Boards,
    Count,
    File,
    LoginMethod,
    Networks,
    OneOrMore,
    Port,
    Private,
    Seconds,
    Secret,
    StorageKeys,
    Word,
    Words,
    as_path,
    broker,
    endpoint_url,
    host_name,
    listed,
    not_a_key,
    option_limit,
    origin,
    page_url,
    url,
    web_url,
)
from tickwright.store.board_rules import MatchFilter
from tickwright.sync.input_limits import InputLimits
from tickwright.sync.journal import HASH_EVERY_TICKS
from tickwright.transport.endpoint import DEFAULT_PORT, is_local
from tickwright.transport.limits import Limits
from tickwright.transport.public_url import PublicUrl

SETTINGS_FORMAT = 1
ENV_PREFIX = "TICKWRIGHT_"
_MAX_FILE_BYTES = 1 << 20
_LOOPBACK = ["127.0.0.0/8", "::1"]
_PRIVATE_NETWORKS = [
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "169.254.0.0/16",
    "fc00::/7",
]


class SettingsError(Exception):
    """A setting is wrong. The message says which, and where it came from."""


class Settings(BaseModel):
    """Every setting of a server. Each field's docstring is its help on the command line."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    host: Annotated[str, Field(min_length=1), Word, AfterValidator(host_name)] = "127.0.0.1"
    """The address to listen on: 0.0.0.0 for all of IPv4, or :: for IPv6 too."""
    port: Port = DEFAULT_PORT
    """The gateway's port, TCP and UDP; 0 takes a free one."""
    http_port: Port | None = None
    """The gateway's port for the page and WebSocket; by default, the one after its port."""
    battle_port: Port = 0
    """The first worker's port; the others, then their WebSocket ports, follow. 0 takes any."""
    probe_port: Annotated[Port, Field(ge=1)] | None = None
    """A plain HTTP port for probes and /metrics alone; each further process takes the next."""
    public_url: Annotated[str, AfterValidator(page_url)] = ""
    """The page's address, as https://play.example.com. Matches are then relayed through it."""
    allowed_origins: Annotated[
        list[Annotated[str, AfterValidator(origin)]], BeforeValidator(listed)
    ] = []
    """A site besides this server whose pages may connect, as https://example.com; * is any."""
    advertise_host: Annotated[str, Word, AfterValidator(host_name)] = ""
    """The host that tickets name; by default, the one a client reached the gateway at."""
    advertise_url: Annotated[
        list[Annotated[str, AfterValidator(endpoint_url)]], BeforeValidator(listed)
    ] = []
    """The first worker's public address for one transport; the others' ports follow on."""
    workers: Annotated[Count, Field(le=256)] = min(usable_cores(), 4)
    """How many battle processes to run."""
    game: Words = []
    """A game to serve, by name or as module:object; by default, all that are installed."""
    reload: bool = False
    """Watch each game's content, view and code, and take on each edit."""
    data_dir: Annotated[Path, BeforeValidator(as_path)] = Path("tickwright-data")
    """The folder for the secret, the database, journals and replays."""
    database: Annotated[str, url("postgresql", "postgres", "sqlite"), Private] = ""
    """postgresql://user:password@host/name; by default, SQLite in the data folder."""
    directory: Annotated[str, url("redis", "rediss", "valkey", "valkeys", "unix"), Private] = ""
    """redis://host:port, which joins this process to a cluster."""
    ready_file: File = None
    """A file that gets the server's addresses and process ids as JSON, once matches can start."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Word] = "info"
    """debug, info, warning or error."""
    log_format: Annotated[Literal["auto", "console", "json"], Word] = "auto"
    """console, json, or auto: console on a terminal."""

    open_queries: bool = False
    """For development: let a tool on this machine query everything, with no handshake or token."""
    grpc_port: Port | None = None
    """Also offer the command and query channel over gRPC, on this port; 0 takes a free one."""
    mqtt_url: Annotated[str, url("mqtt", "mqtts"), AfterValidator(broker), Private] = ""
    """Offer the channel through this broker, as mqtt://user:password@host:port/topic-prefix."""

    tls_cert: File = None
    """A certificate chain in PEM form. It turns encryption on, and is read again when renewed."""
    tls_key: File = None
    """The certificate's private key."""
    allow_plain: bool = False
    """With a certificate, still take unencrypted TCP and KCP clients."""

    max_connections: Count = Limits.max_connections
    """The most connections at the gateway, and at each worker."""
    max_connections_per_address: Count = Limits.max_connections_per_address
    """The most connections from one address. Loopback is exempt."""
    shared_addresses: Networks = []
    """A NAT, as an address or network, that is exempt from limits by address."""
    trusted_proxies: Networks = []
    """A proxy, as an address or network, whose X-Forwarded-For names the player's address."""
    max_anonymous: Count = Limits.max_anonymous
    """The most connections that have not yet logged in or shown a ticket."""
    handshakes_per_second: Count = Limits.handshakes_per_second
    """How many encrypted connections may begin each second; one address gets a quarter."""
    max_frame_bytes: Annotated[Count, Field(ge=8192, le=1 << 20)] = Limits.max_frame_bytes
    """The largest frame from a client, before and after decompression."""
    max_backlog_bytes: Annotated[Count, Field(ge=1 << 16)] = Limits.max_backlog_bytes
    """The most bytes that may be waiting for one client to read them."""
    messages_per_second: Annotated[Count, Field(ge=15)] = Limits.messages_per_second
    """How many messages one client may send each second, not counting inputs."""
    max_input_bytes: Annotated[Count, Field(ge=256)] = InputLimits.max_bytes
    """The largest input from a player."""
    inputs_per_tick: Annotated[Count, Field(ge=2, le=64)] = InputLimits.per_tick
    """How many inputs one player may send for each tick, on average."""
    max_content_bytes: Count = 4 << 20
    """The largest content of a game, as JSON. It goes to each client and into each replay."""
    view_cache_megabytes: Count = 128
    """The memory in which a gateway keeps the large files of games' views."""
    signups_per_minute: Count = 600
    """How many accounts one address may make each minute, guests included."""
    max_name_chars: Annotated[Count, Field(ge=8, le=MAX_NAME_CHARS)] = MAX_NAME_CHARS
    """The most characters in a player's name."""
    max_chat_chars: Annotated[Count, Field(le=MAX_CHAT_CHARS)] = MAX_CHAT_CHARS
    """The most characters in a line of chat."""
    chats_per_second: Count = 2
    """How many lines of chat one player may send each second."""
    option_limits: Annotated[
        list[Annotated[str, AfterValidator(option_limit)]], BeforeValidator(listed)
    ] = []
    """The most that a room may ask for, as swarm.npcs=5000; by default, what the game says."""
    max_entities: Count = 200_000
    """The most rows in one world."""
    max_tick_s: Annotated[Seconds, Field(ge=0.05)] = 1
    """CPU time after which a tick is taken for a runaway loop, and its match is ended."""
    max_match_megabytes: Count = 1000
    """The largest journal of one match."""
    max_event_backlog_bytes: Annotated[Count, Field(le=1 << 20)] = 1 << 19
    """The most bytes of unstored backend events in one match, after which the match waits."""
    max_worker_load: Annotated[Amount, Field(gt=0)] = 0.85
    """The share of its time that a worker gives to matches before it takes no more."""
    capacity_wait_s: Seconds = 60
    """How long a new match waits for a worker with the capacity, before it is called off."""
    max_rooms: Count = 10_000
    """The most rooms that may be open at once."""
    rooms_per_minute: Count = 60
    """How many rooms one player may open each minute."""
    max_matches: Count = 500
    """The most matches on each worker."""
    max_spectators: Count = 64
    """The most spectators of each match."""
    max_subscriptions: Count = 1000
    """The most subscriptions to the channel's events, at each gateway."""
    login_timeout_s: Seconds = Limits.login_timeout_s
    """How long a client has, after connecting, to log in or show a ticket."""
    idle_timeout_s: Annotated[Seconds, Field(ge=3)] = Limits.idle_timeout_s
    """How long a connection may be silent."""
    loading_timeout_s: Seconds = Timeouts.loading_s
    """How long a room waits at its loading barrier."""
    seat_hold_s: Seconds = Timeouts.seat_hold_s
    """How long a lobby keeps a dropped player's seat, and a match runs with nobody connected."""
    sleep_after_s: Seconds = 30
    """How long an event-driven match stays on its worker with nobody connected."""
    sleep_days: Annotated[float, Field(gt=0, le=365)] = 30
    """How long a match that can sleep lasts with no player connected. Then it is abandoned."""
    max_sleeping_matches: Count = 1_000_000
    """The most sleeping matches in all. One more is abandoned instead of being put to sleep."""
    max_matches_per_player: Annotated[int, Field(ge=1, le=200)] = 20
    """The most event-driven matches, asleep or awake, in which one player may have a seat."""
    owner_hold_s: Seconds = Timeouts.owner_hold_s
    """How long a room's owner stays its owner after dropping."""
    start_wait_s: Seconds = 10
    """How long a match waits for all its players to connect."""
    hash_every: Count = HASH_EVERY_TICKS
    """Ticks between the hashes that frame-feed clients check."""

    secret: Secret = ""
    """The secret that signs tokens and tickets; by default it is made on first run."""
    spare_secret: Secret = ""
    """A second secret that is also accepted, while the secret is being changed."""
    admin_token: Secret = ""
    """The admin API's token; by default it is made on first run, in the data folder."""
    login_methods: Annotated[list[LoginMethod], BeforeValidator(listed)] = list(
        get_args(LoginMethod)
    )
    """A way that players may log in: guest, device, password or provider."""
    jwt_audience: OneOrMore = ""
    """An aud claim that an identity provider's tokens for this server may have."""
    jwt_issuer: OneOrMore = ""
    """An iss claim that the provider's tokens may have; by default, it is not checked."""
    jwt_user_claim: Annotated[str, Field(min_length=1)] = "sub"
    """The claim that holds the user's id; uid for Nakama."""
    jwt_secret: Annotated[Secret, BeforeValidator(not_a_key)] = ""
    """The secret that the provider signs with."""
    jwks_url: Annotated[str, AfterValidator(web_url), Private] = ""
    """The URL at which the provider publishes its keys, if it does not sign with a secret."""
    webhook_url: Annotated[str, AfterValidator(web_url), Private] = ""
    """A URL that each match's result is posted to, until it accepts."""
    webhook_secret: Secret = ""
    """The secret that signs the webhook's requests."""
    webhook_events: Words = []
    """The name of a backend event that the webhook also gets, or * for all."""
    hook_timeout_s: Annotated[Seconds, Field(le=5)] = 2
    """How long an embedding program's hook may take."""

    storage_keys: StorageKeys = []
    """Who may read and write a key, as profile=anyone/owner; by default, the server alone."""
    max_document_bytes: Annotated[Count, Field(ge=256, le=512 << 10)] = (
        DocumentLimits.max_document_bytes
    )
    """The largest value of one document, as JSON."""
    max_documents: Annotated[Count, Field(le=10_000)] = DocumentLimits.max_documents
    """The most documents that one player may write; the server may keep as many again for them."""
    max_storage_bytes: Count = DocumentLimits.max_storage_bytes
    """The most bytes in the keys and values of the documents that one player has written."""
    storage_requests_per_second: Count = DocumentLimits.requests_per_second
    """How many requests for documents one player may make each second."""

    rating_window: Amount = SearchLimits.window
    """The spread of ratings that a new ticket accepts."""
    rating_window_per_s: Amount = SearchLimits.window_per_s
    """How much the rating window widens for each second that a ticket waits."""
    bots_after_s: Seconds = SearchLimits.bots_after_s
    """How long a ticket waits before bots fill its match."""
    rated_queues: Words = []
    """A queue whose matches are rated, as game or game/region; by default, every one."""
    grants_from: Annotated[MatchFilter, Word] = "all"
    """The matches whose grants are paid: all, not_private or rated."""
    leaderboards: Boards = []
    """A leaderboard, as 'wins stat=wins keep=sum period=week'."""
    replay_days: Annotated[Amount, Field(gt=0)] = 30
    """The age at which replays and desync reports are deleted."""
    replay_megabytes: Count = 10_000
    """The total size of replays and desync reports, beyond which the oldest are deleted."""

    on_stop: Annotated[Literal["suspend", "finish", "end"], Word] = "suspend"
    """What stopping `serve` does to its matches: suspend, finish or end."""
    drain_timeout_s: Seconds = 600
    """How long a draining worker lets matches finish, before it suspends them."""
    recovery_wait_s: Seconds = 30
    """How long a match that has lost its worker waits for one with its rules and capacity."""
    hang_timeout_s: Annotated[Seconds, Field(ge=3)] = 10
    """How long a worker may be unresponsive before it is killed and replaced."""

    @property
    def gateway_http_port(self) -> int:
        """The gateway's HTTP port: `http_port`, or else the one after `port`. 0 takes any."""
        return (self.port and self.port + 1) if self.http_port is None else self.http_port

    def worker_ports(self, index: int) -> tuple[int, int]:
        """A worker's port for TCP and UDP, and its port for WebSocket."""
        first = self.battle_port
        return (first + index, first + self.workers + index) if first else (0, 0)

    @property
    def public(self) -> PublicUrl | None:
        """The parsed `public_url`, or None if that is not set."""
        return PublicUrl.parse(self.public_url) if self.public_url else None

    @property
    def behind_tls_proxy(self) -> bool:
        """Whether players use HTTPS that this server does not speak, so that a proxy must."""
        return bool(self.public and self.public.secure and not self.tls_cert)

    @property
    def proxy_networks(self) -> list[str]:
        """`trusted_proxies`, or else where the proxy behind a public URL can be."""
        if self.trusted_proxies or not self.public_url:
            return self.trusted_proxies
        return _LOOPBACK + _PRIVATE_NETWORKS if self.behind_tls_proxy else _LOOPBACK

    @property
    def limits_by_option(self) -> dict[str, int]:
        """`option_limits`, keyed by `game.option`."""
        pairs = (each.split("=") for each in self.option_limits)
        return {name: int(most) for name, most in pairs}

    def for_worker(self) -> dict[str, Any]:
        """These settings as JSON, without the secrets that only a gateway needs."""
        return self.model_dump(mode="json", exclude=_gateway_secrets())

    @property
    def connection_limits(self) -> Limits:
        """The settings that limit connections, in the form that listeners take."""
        return Limits(
            max_connections=self.max_connections,
            max_connections_per_address=self.max_connections_per_address,
            shared_addresses=[ip_network(each) for each in self.shared_addresses],
            trusted_proxies=[ip_network(each) for each in self.proxy_networks],
            max_anonymous=self.max_anonymous,
            handshakes_per_second=self.handshakes_per_second,
            max_frame_bytes=self.max_frame_bytes,
            max_backlog_bytes=self.max_backlog_bytes,
            messages_per_second=self.messages_per_second,
            login_timeout_s=self.login_timeout_s,
            idle_timeout_s=self.idle_timeout_s,
        )


_NEEDS = {
    "jwt_secret": "jwt_audience",
    "jwks_url": "jwt_audience",
    "webhook_url": "webhook_secret",
    "webhook_events": "webhook_url",
    "tls_cert": "tls_key",
    "tls_key": "tls_cert",
}


def _gateway_secrets() -> set[str]:
    """Every private setting but the directory. The lobby sends a worker the key to tickets."""
    return {name for name, each in Settings.model_fields.items() if not each.repr} - {"directory"}


def worker_environment() -> dict[str, str]:
    """This process's environment, without the variables that hold a gateway's secrets."""
    secret = {"PGPASSWORD", *(ENV_PREFIX + name.upper() for name in _gateway_secrets())}
    return {name: value for name, value in os.environ.items() if name not in secret}


def flag_of(name: str) -> str:
    """The command-line flag of a setting."""
    return "--" + name.replace("_", "-")


def load_settings(config: Path | None, flags: dict[str, Any]) -> Settings:
    """Read the settings from flags, variables and a TOML file, in that order of priority.

    Raises SettingsError, which says where each wrong value came from.
    """
    values = _read_file(config) if config else {}
    origins = {name: f"{config}: {name}" for name in values}
    for name in Settings.model_fields | flags:
        variable = ENV_PREFIX + name.upper()
        if flags.get(name) not in (None, []):
            values[name] = flags[name]
            origins[name] = flag_of(name)
        elif os.environ.get(variable):
            values[name] = os.environ[variable]
            origins[name] = variable
    try:
        settings = Settings(**values)
    except ValidationError as invalid:
        faults = [_explain(error, origins) for error in invalid.errors()]
        raise SettingsError("\n".join(faults)) from None
    if max(settings.worker_ports(settings.workers - 1)) > 65_535:
        raise SettingsError(f"{origins['battle_port']}: the last worker's port would be over 65535")
    if settings.gateway_http_port > 65_535:
        raise SettingsError(f"{origins['port']}: there is no port after it, so set http_port")
    for name, needs in _NEEDS.items():
        if name == "jwt_secret" and settings.jwt_user_claim != "sub":
            continue  # Such tokens, as Nakama's, have no audience either.
        if getattr(settings, name) and getattr(settings, needs) in (None, "", [], [""]):
            raise SettingsError(f"{origins[name]}: it also needs {needs}")
    if settings.jwt_secret and settings.jwks_url:
        raise SettingsError(f"{origins['jwks_url']}: set either this or jwt_secret, not both")
    if settings.probe_port and settings.probe_port + settings.workers > 65_535:
        raise SettingsError(f"{origins['probe_port']}: the last worker's port would be over 65535")
    if conflict := _public_url_conflict(settings):
        raise SettingsError(f"{origins['public_url']}: {conflict}")
    return settings


def _public_url_conflict(settings: Settings) -> str:
    """Why the public URL cannot work with the other settings, or nothing."""
    public = settings.public
    if public is None:
        return ""
    if settings.advertise_url:
        return "players reach every worker through it, so remove advertise_url"
    if settings.open_queries and not settings.trusted_proxies:
        return "players may then come from loopback, so remove open_queries"
    if settings.tls_cert and not public.secure:
        return "with tls_cert the server speaks only HTTPS, so it should start with https://"
    is_own_port = is_local(public.host) and public.port == settings.gateway_http_port
    if is_own_port and settings.behind_tls_proxy:
        return "that is this server's own port, so start it with http://, or set tls_cert"
    if is_local(public.host) and public.port == settings.port:
        return f"that port is for TCP and KCP; the page's is {settings.gateway_http_port}"
    return ""


def _explain(error: Any, origins: dict[str, str]) -> str:
    name = error["loc"][0]
    if error["type"] == "extra_forbidden":
        near = difflib.get_close_matches(name, Settings.model_fields, 1)
        hint = f"; did you mean {near[0]}?" if near else ""
        table = "; settings go at the top, not in a [table]" if type(error["input"]) is dict else ""
        return f"{origins[name]}: there is no such setting{table or hint}"
    why = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if str(error["input"]).startswith(('"', "'")):  # `docker --env-file` keeps them, for one.
        why = "it should have no quotes around it"
    may_be_secret = not Settings.model_fields[name].repr or "@" in str(error["input"])
    names_the_value = ", not " in why
    shown = "" if may_be_secret or names_the_value else f", not {error['input']!r}"
    return f"{origins[name]}: {why}{shown}"


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # Text pasted from a web page may have no-break spaces.
        return tomllib.loads(text.replace("\u00a0", " "))


def _read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_FILE_BYTES + 1)
        if len(raw) > _MAX_FILE_BYTES:
            raise SettingsError(f"{path}: it is larger than {_MAX_FILE_BYTES >> 20} MB")
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if wide else "utf-8-sig")
        table = _parse_toml(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path}: {error}") from None
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in values:
            raise SettingsError(f"{path}: {name} is set twice")
        values[name] = value
    if str(found := values.pop("format", SETTINGS_FORMAT)) != str(SETTINGS_FORMAT):
        raise SettingsError(
            f"{path}: it has format {found!r}; this release reads {SETTINGS_FORMAT}"
        )
    return values
