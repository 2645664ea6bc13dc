"""The database's current schema. Each change needs a revision in migrations/versions."""

import sqlalchemy as sa

metadata = sa.MetaData()

matches = sa.Table(
    "matches",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("game", sa.Text, nullable=False),
    sa.Column("epoch", sa.BigInteger, nullable=False),
    sa.Column("worker_id", sa.Text, nullable=False),
    sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    # The match's SavedMatch, until its result is stored and its replay sealed.
    sa.Column("start", sa.LargeBinary),
    sa.Column("live", sa.Boolean, nullable=False, server_default=sa.false(), index=True),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("match_id", sa.String(32), sa.ForeignKey("matches.id"), primary_key=True),
    sa.Column("epoch", sa.BigInteger, nullable=False),
    sa.Column("ending", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("ticks", sa.BigInteger, nullable=False),
    sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
    # A wire.Origin.
    sa.Column("origin", sa.Integer, nullable=False, server_default="0"),
    sa.Column("rated", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("ix_results_newest", "ended_at", "match_id"),
)

result_seats = sa.Table(
    "result_seats",
    metadata,
    sa.Column("match_id", sa.String(32), sa.ForeignKey("results.match_id"), primary_key=True),
    sa.Column("seat", sa.Integer, primary_key=True),
    sa.Column("user_id", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("score", sa.BigInteger, nullable=False),
    sa.Column("won", sa.Boolean, nullable=False),
    sa.Column("team", sa.Integer, nullable=False, server_default="0"),
    sa.Column("bot", sa.Boolean, nullable=False, server_default=sa.false()),
    # A wire.Standing.
    sa.Column("standing", sa.Integer, nullable=False, server_default="0"),
    # Integers by name, or NULL for none.
    sa.Column("stats", sa.JSON(none_as_null=True)),
    sa.Column("grants", sa.JSON(none_as_null=True)),
)

result_leavers = sa.Table(
    "result_leavers",
    metadata,
    sa.Column("match_id", sa.String(32), sa.ForeignKey("results.match_id"), primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True, index=True),
)

# Each player's matches, in order. Triggers on result_seats and result_leavers fill it, so it also
# has what a gateway of an earlier release stores.
history = sa.Table(
    "history",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("ended_at", sa.DateTime(timezone=True), primary_key=True),
    sa.Column("match_id", sa.String(32), primary_key=True),
    sqlite_with_rowid=False,
)


def _partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


# It also has ix_accounts_name, on lower(name) in byte order, which Alembic could not compare.
accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("guest", sa.Boolean, nullable=False),
    # Tokens carry the generation, so raising it voids them all.
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("banned_until_ms", sa.BigInteger, nullable=False),
    sa.Column("ban_reason", sa.Text, nullable=False),
    sa.Column("seen_at_ms", sa.BigInteger, nullable=False),
    sa.Index("ix_accounts_newest", "seen_at_ms", "id"),
    _partial_index("ix_accounts_guests", "seen_at_ms", where="guest"),
    _partial_index("ix_accounts_banned", "seen_at_ms", "id", where="banned_until_ms > 0"),
    _partial_index(
        "ix_accounts_ban_ends",
        "banned_until_ms",
        where=f"banned_until_ms > 0 AND banned_until_ms < {1 << 53}",
    ),
)

logins = sa.Table(
    "logins",
    metadata,
    sa.Column("kind", sa.String(16), primary_key=True),
    # A folded username, the hash of a device id, or a provider's subject.
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False, index=True),
    sa.Column("password_hash", sa.Text, nullable=False),
)

# Accounts that were renamed or deleted, until the lobby has acted on it.
account_changes = sa.Table(
    "account_changes",
    metadata,
    sa.Column("user_id", sa.String(32), primary_key=True),
    # Each change raises this number, so that the lobby removes only what it has seen.
    sa.Column("serial", sa.BigInteger, nullable=False),
)

# Kept for good, so that a match which ends at any later time stores no name for these.
deleted_accounts = sa.Table(
    "deleted_accounts", metadata, sa.Column("user_id", sa.String(32), primary_key=True)
)

# Accounts that have gone, and had more data than one transaction erases.
erasures = sa.Table("erasures", metadata, sa.Column("user_id", sa.String(32), primary_key=True))

# The credentials of accounts that were deleted while banned, until the ban ends.
banned_logins = sa.Table(
    "banned_logins",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("user_id", sa.String(32), nullable=False, index=True),
    sa.Column("until_ms", sa.BigInteger, nullable=False, index=True),
)

documents = sa.Table(
    "documents",
    metadata,
    # An account's id, or "global".
    sa.Column("user_id", sa.String(32), primary_key=True),
    sa.Column(
        "key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True
    ),
    sa.Column("version", sa.BigInteger, nullable=False),
    # The bytes of the document's key and its value.
    sa.Column("size", sa.Integer, nullable=False),
    # Whether its owner wrote it last, so that it counts against their quota and not the server's.
    sa.Column("by_player", sa.Boolean, nullable=False),
    sa.Column("updated_at_ms", sa.BigInteger, nullable=False),
    # JSON as plain text, since PostgreSQL's own types refuse or alter some of it.
    sa.Column("value", sa.Text, nullable=False),
)

document_totals = sa.Table(
    "document_totals",
    metadata,
    sa.Column("user_id", sa.String(32), primary_key=True),
    sa.Column("player_documents", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("player_bytes", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("server_documents", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("server_bytes", sa.BigInteger, nullable=False, server_default="0"),
    # The highest version of the owner's deleted documents. A new document gets the next.
    sa.Column("deleted_version", sa.BigInteger, nullable=False, server_default="0"),
)

ratings = sa.Table(
    "ratings",
    metadata,
    sa.Column("user_id", sa.String(32), primary_key=True),
    sa.Column("game", sa.Text, primary_key=True),
    sa.Column("mu", sa.Double, nullable=False),
    sa.Column("sigma", sa.Double, nullable=False),
    sa.Column("matches", sa.Integer, nullable=False),
)

wallet_balances = sa.Table(
    "wallet_balances",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("currency", sa.Text, primary_key=True),
    sa.Column("balance", sa.BigInteger, nullable=False),
    sa.CheckConstraint("balance >= 0", name="ck_wallet_balances_not_overdrawn"),
    sqlite_with_rowid=False,
)

# Each row is a wire.LedgerEntry.
wallet_ledger = sa.Table(
    "wallet_ledger",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("amounts", sa.JSON, nullable=False),
    sa.Column("balances", sa.JSON, nullable=False),
    sa.Index("ix_wallet_ledger_key", "key", "source", "user_id", unique=True),
)

# It holds for every entry. Only a query that repeats it can use the index of ranks, which
# PostgreSQL might otherwise search for one user, in a new period that it takes to be empty.
IS_RANKED = sa.text("tiebreak <> 0")

leaderboard_entries = sa.Table(
    "leaderboard_entries",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("board", sa.Text, primary_key=True),
    # When the period ends, or 0 for all time.
    sa.Column("period", sa.BigInteger, primary_key=True),
    sa.Column("score", sa.BigInteger, nullable=False),
    # When the score was reached. It is negated where higher is better, so that in the direction
    # from the best score to the worst, the earliest of equal scores always comes first.
    sa.Column("tiebreak", sa.BigInteger, nullable=False),
    _partial_index(
        "ix_leaderboard_entries_ranked",
        *("board", "period", "score", "tiebreak", "user_id"),
        where=IS_RANKED.text,
    ),
    sqlite_with_rowid=False,
)

# See rank_counts.py.
leaderboard_counts = sa.Table(
    "leaderboard_counts",
    metadata,
    sa.Column("board", sa.Text, primary_key=True),
    sa.Column("period", sa.BigInteger, primary_key=True),
    sa.Column("level", sa.Integer, primary_key=True),
    sa.Column("bucket", sa.BigInteger, primary_key=True),
    sa.Column("stripe", sa.Integer, primary_key=True),
    sa.Column("entries", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

# The idempotency keys of the values that server code has submitted lately.
leaderboard_keys = sa.Table(
    "leaderboard_keys",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("board", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False, index=True),
    sqlite_with_rowid=False,
)

# Only a gateway of the first release writes here. The lobby moves its rows to deliveries.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("match_id", sa.String(32), primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at_ms", sa.BigInteger, nullable=False, index=True),
)

IS_UNTRIED = sa.text("attempts = 0 AND due_at_ms IS NOT NULL")
HAS_FAILED = sa.text("attempts > 0")

# The queues that store/outbox.py describes.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("destination", sa.Text, nullable=False),
    sa.Column("match_id", sa.String(32), nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("queued_at_ms", sa.BigInteger, nullable=False),
    sa.Column("due_at_ms", sa.BigInteger),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("error", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("ix_deliveries_queues", "match_id", "destination", "position"),
    _partial_index("ix_deliveries_fronts", "match_id", where="due_at_ms IS NOT NULL"),
    _partial_index("ix_deliveries_untried", "destination", "due_at_ms", where=IS_UNTRIED.text),
    _partial_index("ix_deliveries_retries", "destination", "due_at_ms", where=HAS_FAILED.text),
    _partial_index("ix_deliveries_stuck", "queued_at_ms", "id", where=HAS_FAILED.text),
)

# For each epoch that has raised events in a running match, the number of the last that was queued.
event_marks = sa.Table(
    "event_marks",
    metadata,
    sa.Column("match_id", sa.String(32), primary_key=True),
    sa.Column("epoch", sa.BigInteger, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False),
)

# Until it has statistics, PostgreSQL expects few rows of a LIKE, and would sort them all.
IS_REPLAY = sa.text("name NOT LIKE '%.json'")
IS_REPORT = sa.text("name NOT LIKE '%.replay'")


def _archive_index(table: str, *more: sa.Column[bytes]) -> sa.Table:
    """Triggers on such a table keep its row in archive_totals."""
    return sa.Table(
        table,
        metadata,
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("saved_at_ms", sa.BigInteger, nullable=False),
        *more,
        _partial_index(f"ix_{table}_replays", "saved_at_ms", "name", where=IS_REPLAY.text),
        _partial_index(f"ix_{table}_reports", "saved_at_ms", "name", where=IS_REPORT.text),
    )


# A cluster's replays and reports. One that has no data is in archive_chunks.
archive = _archive_index("archive", sa.Column("data", sa.LargeBinary))
# Those in a lone server's data folder.
replay_files = _archive_index("replay_files")

archive_chunks = sa.Table(
    "archive_chunks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # The chunk's position in the replay.
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("epoch", sa.BigInteger, nullable=False),
    # The marks in the journal that the chunk lies between.
    sa.Column("start", sa.BigInteger, nullable=False),
    sa.Column("start_checksum", sa.BigInteger, nullable=False),
    sa.Column("end_checksum", sa.BigInteger, nullable=False),
    sa.Column("end_tick", sa.BigInteger, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Replays that have been deleted, and still have chunks. A trigger on archive fills it.
archive_trash = sa.Table("archive_trash", metadata, sa.Column("name", sa.Text, primary_key=True))

archive_totals = sa.Table(
    "archive_totals",
    metadata,
    # The name of the table that is totalled: archive or replay_files.
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    # The folder of replays as it was when replay_files last agreed with it.
    sa.Column("folder_stamp", sa.Text, nullable=False),
)

lobby_term = sa.Table(
    "lobby_term",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("term", sa.BigInteger, nullable=False),
)

lobby_records = sa.Table(
    "lobby_records",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("record", sa.LargeBinary, nullable=False),
)

room_openings = sa.Table(
    "room_openings",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Column("saved_at_ms", sa.BigInteger, nullable=False, index=True),
)

injections = sa.Table(
    "injections",
    metadata,
    sa.Column("match_id", sa.String(32), primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("key", sa.Text, nullable=False),
    # A TableSchema, and an ExternalEvent.
    sa.Column("event_schema", sa.LargeBinary, nullable=False),
    sa.Column("event", sa.LargeBinary, nullable=False),
    # The tick that applied the event, once that tick is durable.
    sa.Column("tick", sa.BigInteger),
    # When to look whether its match ended long enough ago for it to be deleted.
    sa.Column("review_at_ms", sa.BigInteger, nullable=False, index=True),
    sa.Index("ix_injections_key", "match_id", "key", unique=True),
    _partial_index("ix_injections_waiting", "match_id", "sequence", where="tick IS NULL"),
)

# Such a match is not `live` in matches, and its room is here instead of in lobby_records.
sleeping_matches = sa.Table(
    "sleeping_matches",
    metadata,
    sa.Column("match_id", sa.String(32), primary_key=True),
    sa.Column("game", sa.Text, nullable=False),
    # A SavedRoom.
    sa.Column("room", sa.LargeBinary, nullable=False),
    # The seats that the match is waiting for.
    sa.Column("turn", sa.JSON, nullable=False),
    sa.Column("slept_at_ms", sa.BigInteger, nullable=False),
    sa.Column("wake_at_ms", sa.BigInteger, nullable=False, index=True),
    # A world is found by its room's code and, if it is open to anyone, by a digest of its settings.
    sa.Column("world_code", sa.Text, index=True),
    sa.Column("world_kind", sa.Text),
    sa.Index("ix_sleeping_matches_newest", "slept_at_ms", "match_id"),
    sa.Index("ix_sleeping_matches_worlds", "world_kind", "slept_at_ms"),
)

# Who has a seat in each sleeping match. One whose row is deleted loses the seat as it wakes.
kept_seats = sa.Table(
    "kept_seats",
    metadata,
    sa.Column("user_id", sa.String(32), primary_key=True),
    sa.Column("match_id", sa.String(32), primary_key=True, index=True),
)

sleeping_total = sa.Table(
    "sleeping_total",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("matches", sa.BigInteger, nullable=False),
)

shared_keys = sa.Table(
    "shared_keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
