"""Connecting to SQLite and to PostgreSQL, and what their errors mean."""

import math
import sqlite3
import time
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit, urlunsplit

import sqlalchemy as sa

from tickwright.cluster.errors import Condition, OutageError, SlowQueryError, StoreError

TIMEOUT_S = 5.0
"""The longest that a statement may take, unless its connection has the option `limit_s`."""
_CONNECT_S = 15
_CONNECT_TO_ONE_OF_SEVERAL_S = 4
"""The connection timeout when a URL lists several hosts. Each is tried after the last fails."""
_STEPS_BETWEEN_CHECKS = 50_000
"""How many of SQLite's instructions run between looks at the time, which each need the GIL."""
_KEPT_LOG_BYTES = 64 << 20
_OLDEST_SQLITE = (3, 35)
"""The oldest SQLite that works, which is the first to have RETURNING."""
_READ_ONLY_STATE = "25006"
_DISK_FULL_STATE = "53100"
# Errors that fail one transaction: a statement's or a lock's timeout, a deadlock, a conflict, and
# being left idle.
_SLOW_STATES = ("57014", "55P03", "40P01", "40001", "25P03")
# A query that needs more memory or temporary space than it may have, or is too large.
_TOO_LARGE_STATES = ("53200", "53400", "54")
_SLOW_IN_SQLITE = ("SQLITE_INTERRUPT", "SQLITE_BUSY")
_SLOW_IN_A_POOLER = ("query_wait_timeout", "query_timeout")
_NO_MORE_CONNECTIONS = ("too many clients", "too many connections", "remaining connection slots")
# The idle timeout frees the locks of a gateway that froze in mid-transaction.
_TIME_LIMITS = ("statement_timeout", "idle_in_transaction_session_timeout")
# Hosts put these in their pooled URLs for other drivers. libpq would refuse them.
_FOREIGN_OPTIONS = ("pgbouncer", "supa")
_HINTS = {
    "statement pooling mode": "set the pooler's pool_mode to transaction or session",
    "invalid connection option": "remove it from the URL",
    "unsupported startup parameter": "remove it from the URL, since the pooler does not take it",
    "permission denied for": "make the URL's user the owner of the database and its tables",
    'FATAL:  database "': "create it, or correct the name in the URL",
    "read-only transaction": "it must take writes, so use an address of the primary",
}


class Engines(NamedTuple):
    """One database's engines, which have yet to connect."""

    writer: sa.Engine
    reader: sa.Engine | None
    """For an SQLite file, connections that read beside its one writer."""
    place: str
    """The database's address, without its password."""


class ConnectionLostError(StoreError):
    """One connection broke in mid-transaction. Only another can tell if the database is down."""


def make_engines(where: str | Path) -> Engines:
    """The engines for a URL, or for the path of an SQLite file.

    Raises StoreError for a URL, or a version of SQLite, that cannot work.
    """
    url = _parse(where)
    try:
        if url.get_backend_name() == "sqlite":
            return _sqlite_engines(url)
        hosts = url.host or ",".join(url.normalized_query.get("host", ()))
        for host in hosts.split(","):
            if not host.startswith("/"):  # A host that is a path names the folder of a Unix socket.
                host.encode("idna")  # A name such as a..b raises, as it would when looked up.
        return Engines(_postgres_engine(url), None, f"{hosts}/{url.database or ''}")
    except (sa.exc.ArgumentError, ValueError, TypeError):
        # The text of these errors may quote the password.
        raise StoreError(
            "the database's URL should be postgresql://user:password@host:port/name, with a comma "
            "between several hosts, or sqlite:///path"
        ) from None


def check_encoding(db: sa.Connection, place: str) -> None:
    """Refuse a PostgreSQL database that could not store every player's name."""
    encoding = db.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(
            f"the database {place} has the encoding {encoding}; create one with ENCODING 'UTF8'"
        )


def explain(error: sa.exc.DBAPIError, place: str) -> StoreError:
    """Turn a driver's error into a StoreError: an OutageError, unless one query was at fault."""
    # Later lines may quote the row, which can hold a credential.
    why = str(error.orig).strip().partition("\n")[0]
    hint = next((f"; {hint}" for words, hint in _HINTS.items() if words in why), "")
    message = f"cannot use the database {place}: {why}{hint}"
    if isinstance(error, sa.exc.IntegrityError | sa.exc.DataError):
        return StoreError(message)
    state = getattr(error.orig, "sqlstate", None)
    sqlite_name = getattr(error.orig, "sqlite_errorname", "")
    is_slow = state in _SLOW_STATES or sqlite_name.startswith(_SLOW_IN_SQLITE)
    if is_slow or why.endswith(_SLOW_IN_A_POOLER):
        return SlowQueryError(f"a query of the database {place} took too long: {why}")
    if state and state.startswith(_TOO_LARGE_STATES):
        return StoreError(message)
    # With several hosts, libpq passes over each that is read-only.
    passed_over = state is None and "session is read-only" in str(error.orig)
    if state == _READ_ONLY_STATE or passed_over or sqlite_name.startswith("SQLITE_READONLY"):
        return OutageError(message, Condition.READ_ONLY)
    if state == _DISK_FULL_STATE or sqlite_name == "SQLITE_FULL":
        return OutageError(message, Condition.FULL)
    if error.connection_invalidated:
        return ConnectionLostError(message)
    has_no_room = any(words in why for words in _NO_MORE_CONNECTIONS)
    if isinstance(error, sa.exc.OperationalError) and not has_no_room:
        return OutageError(message)
    return OutageError(message, Condition.REFUSING)


def _parse(where: str | Path) -> sa.URL:
    if isinstance(where, Path):
        return sa.URL.create("sqlite", database=str(where))
    try:
        url = _parse_postgres(where) if where.startswith("postgres") else sa.make_url(where)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # With an @ there, part of a password would be logged as the host or the name.
    if url is None or "@" in f"{url.host}{url.database}":
        raise StoreError(
            "the database's URL cannot be read; in a password, write @ as %40 and / as %2F"
        )
    return url


def _parse_postgres(where: str) -> sa.URL:
    """Parse a PostgreSQL URL, also in libpq's form `host:port,host:port`."""
    parts = urlsplit(where)
    user, at, hosts = parts.netloc.rpartition("@")
    if "," not in hosts:
        return sa.make_url(where)
    addresses = [urlsplit(f"//{each}") for each in hosts.split(",")]
    url = sa.make_url(urlunsplit(parts._replace(netloc=f"{user}{at}host")))
    if url.host != "host":
        raise ValueError("there is an @ in the password")
    listed = {
        "host": ",".join(each.hostname or "" for each in addresses),
        "port": ",".join(str(each.port or 5432) for each in addresses),
    }
    return url._replace(host=None).update_query_dict(listed)


def _sqlite_engines(url: sa.URL) -> Engines:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {'.'.join(map(str, sqlite3.sqlite_version_info))}, and the "
            "server needs 3.35 or later; use a newer Python build, or --database postgresql://…"
        )
    # Taking the write lock first makes read-then-write safe beside another process.
    writer = _sqlite_engine(url, "BEGIN IMMEDIATE", poolclass=sa.StaticPool)
    place = url.database or ":memory:"
    if ":memory:" in place or url.query.get("mode") == "memory":
        return Engines(writer, None, place)
    return Engines(writer, _sqlite_engine(url, "BEGIN", poolclass=sa.QueuePool, pool_size=0), place)


def _sqlite_engine(url: sa.URL, begin: str, **pool: Any) -> sa.Engine:
    """An SQLite engine. SQLite has no time limit, so a callback interrupts a late statement."""

    def configure(connection: Any, record: Any) -> None:
        # Otherwise the driver would begin transactions by its own rules.
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
        info = record.info
        connection.set_progress_handler(
            lambda: time.monotonic() > info.get("deadline", math.inf), _STEPS_BETWEEN_CHECKS
        )

    def set_deadline(db: sa.Connection, *_: object) -> None:
        db.info["deadline"] = time.monotonic() + (_limit_s(db) or math.inf)

    options = {"timeout": TIMEOUT_S, "check_same_thread": False}
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True, **pool)
    sa.event.listen(engine, "connect", configure)
    sa.event.listen(engine, "before_cursor_execute", set_deadline)
    sa.event.listen(engine, "begin", lambda db: db.exec_driver_sql(begin))
    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    """A PostgreSQL engine that keeps nothing in a session, since a pooler may swap sessions."""
    defaults = {
        "client_encoding": "utf8",
        "connect_timeout": str(_CONNECT_S),
        "tcp_user_timeout": str(int(TIMEOUT_S * 1000)),
        "keepalives_idle": "5",
        "keepalives_interval": "1",
    }
    if "," in ",".join(url.normalized_query.get("host", ())):
        defaults["target_session_attrs"] = "read-write"
        defaults["connect_timeout"] = str(_CONNECT_TO_ONE_OF_SEVERAL_S)
    url = url.difference_update_query(_FOREIGN_OPTIONS)
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    try:
        engine = sa.create_engine(
            url,
            # The driver sends no BEGIN of its own, so that ours can carry the time limits.
            connect_args={"autocommit": True, "prepare_threshold": None},
            pool_pre_ping=True,
            pool_size=0,  # The threads bound the connections, so nothing waits for the pool.
            hide_parameters=True,
        )
    except ImportError:
        raise StoreError("PostgreSQL needs: pip install 'tickwright[postgres]'") from None
    own_options = str(url.query.get("options", ""))
    limits = [name for name in _TIME_LIMITS if name not in own_options]

    def begin(db: sa.Connection) -> None:
        if not db.get_execution_options().get("outside_transaction"):
            settings = [f"SET LOCAL {name} = {int(_limit_s(db) * 1000)}" for name in limits]
            only_reads = db.get_execution_options().get("only_reads")
            opening = "BEGIN ISOLATION LEVEL REPEATABLE READ" if only_reads else "BEGIN"
            # JIT compilation would take longer than any of these queries does.
            db.exec_driver_sql("; ".join([opening, "SET LOCAL jit = off", *settings]))

    sa.event.listen(engine, "begin", begin)
    sa.event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


def _limit_s(db: sa.Connection) -> float:
    """The limit for each statement on a connection. 0 is none."""
    return float(db.get_execution_options().get("limit_s", TIMEOUT_S))


def _reconnect_if_read_only(context: Any) -> None:
    """Drop a connection that turns out read-only, as an old primary's is after a failover."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY_STATE:
        context.is_disconnect = True
