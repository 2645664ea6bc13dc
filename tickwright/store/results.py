"""Ownership epochs and results: the part of a match that must be decided exactly once."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, NamedTuple

import sqlalchemy as sa

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.protocol.pb.journal_pb2 import EventLog
from tickwright.protocol.topics import RESULT
from tickwright.store.account_deletion import ANONYMOUS, deleted_among
from tickwright.store.accounts import read_login_methods
from tickwright.store.board_rules import Leaderboard
from tickwright.store.database import Database
from tickwright.store.lobby_records import check_term
from tickwright.store.outbox import Outbox
from tickwright.store.paging import Index
from tickwright.store.ratings import forget_ratings, read_ratings
from tickwright.store.rewards import reward
from tickwright.store.sql_tables import (
    history,
    matches,
    result_leavers,
    result_seats,
    results,
)
from tickwright.store.workloads import Workload

_IDS_A_QUERY = 5000
"""The most ids in one query. Each is a parameter, and a statement can have only so many."""
_MAX_OFFSET = (1 << 31) - 1
_SEAT_FIELDS = ("seat", "user_id", "name", "score", "won", "team", "bot", "standing")
_SEAT_FIGURES = ("stats", "grants")
STANDING_WORDS = {wire.STANDING_WON: "won", wire.STANDING_DREW: "drew", wire.STANDING_LEFT: "left"}


class Verdict(Enum):
    """What became of a result that was offered for storing."""

    STORED = auto()
    REPEATED = auto()
    """The match already has its result, from this epoch."""
    STALE = auto()
    """Another epoch has the match."""


class LiveMatchRecord(NamedTuple):
    """A match that is neither asleep nor retired."""

    record: SavedMatch
    epoch: int
    """The latest epoch that has been claimed."""


def describe(match: wire.PastMatch) -> dict[str, Any]:
    """A result as the webhook and the admin API give it."""
    result = match.result
    return {
        "match_id": result.match_id,
        "game": match.game,
        "ending": wire.Ending.Name(result.ending).removeprefix("ENDING_").lower(),
        "detail": result.detail,
        "ticks": result.ticks,
        "ended_at_ms": match.ended_at_ms,
        "origin": wire.Origin.Name(match.origin).removeprefix("ORIGIN_").lower(),
        "rated": match.rated,
        "seats": [_describe_seat(seat) for seat in result.seats],
    }


def _describe_seat(seat: wire.SeatResult) -> dict[str, Any]:
    fields = {name: getattr(seat, name) for name in _SEAT_FIELDS}
    return fields | {"standing": standing_name(seat)} | figures_of(seat)


def figures_of(seat: wire.SeatResult) -> dict[str, dict[str, int]]:
    """A seat's stats and its grants, each in order of name."""
    return {name: dict(sorted(getattr(seat, name).items())) for name in _SEAT_FIGURES}


def _seat_row(seat: wire.SeatResult) -> dict[str, Any]:
    figures = {name: values or None for name, values in figures_of(seat).items()}
    return {name: getattr(seat, name) for name in _SEAT_FIELDS} | figures


def standing_name(seat: wire.SeatResult) -> str:
    """Name a seat's standing as JSON has it, such as `won`."""
    return wire.Standing.Name(seat.standing).removeprefix("STANDING_").lower()


def seats_in_words(described: Mapping[str, Any]) -> str:
    """The players of a result that `describe` gave, as in "Ada: 5 (won), Bot 1: 2"."""

    def in_words(seat: Mapping[str, Any]) -> str:
        name = seat["name"]
        score = seat["score"]
        standing = seat.get("standing", "unknown")
        if standing == "unknown":
            if described["ending"] != "finished":
                return str(name)
            standing = "won" if seat["won"] else ""
        notable = standing in STANDING_WORDS.values()
        return f"{name}: {score} ({standing})" if notable else f"{name}: {score}"

    return ", ".join(map(in_words, described["seats"]))


def leavers(starters: Sequence[wire.Member], result: wire.MatchResult) -> list[dict[str, Any]]:
    """Those who began a match and have no seat in its result, as when another took theirs."""
    seated = {each.user_id for each in result.seats}
    return [
        {"seat": each.seat, "user_id": each.user_id, "name": each.name, "team": each.team}
        for each in starters
        if not each.bot and each.user_id not in seated
    ]


class Results:
    """Gives out matches' epochs, and stores and reads their results.

    Each method raises StoreError while the database cannot be reached.
    """

    def __init__(
        self,
        database: Database,
        outbox: Outbox | None = None,
        *,
        boards: Mapping[str, Leaderboard] = MappingProxyType({}),
    ) -> None:
        """Each result also goes into the `outbox`, for those who take it.

        Results feed the leaderboards in `boards`, to which more may be added later.
        """
        self._database = database
        self._outbox = outbox or Outbox(database)
        self._boards = boards
        self._committing: dict[tuple[str, int], asyncio.Task[Verdict]] = {}
        """The commits that are under way, by match id and epoch."""

    async def claim(self, term: int, record: SavedMatch, worker_id: str) -> int | None:
        """Give the match an owner, under an epoch higher than any before. None if it has ended."""
        match_id = record.match_id
        game = record.settings.game
        saved = record.SerializeToString()

        def work(db: sa.Connection) -> int | None:
            check_term(db, term)
            row = {"id": match_id, "game": game, "worker_id": worker_id, "start": saved}
            adding = self._database.insert(matches).on_conflict_do_nothing()
            db.execute(adding, {"epoch": 0, "live": True, "created_at": self._now(), **row})
            mine = matches.c.id == match_id
            epoch = db.execute(
                sa.select(matches.c.epoch).where(mine).with_for_update()
            ).scalar_one()
            if db.scalar(sa.select(results.c.epoch).where(results.c.match_id == match_id)):
                return None
            owned = {"epoch": epoch + 1, "worker_id": worker_id}
            if record.other_rules_hash:
                owned["start"] = saved
            db.execute(matches.update().where(mine).values(owned))
            return int(epoch + 1)

        return await self._database.transact(work)

    async def save_record(self, term: int, record: SavedMatch, epoch: int) -> None:
        """Store a live match's record after an upgrade, unless a later epoch's claim has."""
        saved = record.SerializeToString()

        def work(db: sa.Connection) -> None:
            check_term(db, term)
            is_current = sa.and_(matches.c.id == record.match_id, matches.c.epoch == epoch)
            db.execute(matches.update().where(is_current, matches.c.live).values(start=saved))

        await self._database.transact(work)

    async def commit(self, result: wire.MatchResult, events: EventLog | None = None) -> Verdict:
        """Store the owner's result, its rewards, its news and its last `events` together.

        A worker that tires of waiting offers its result again. That waits for the first offer's
        transaction, since a second would only lengthen the queue that delayed the first.
        """
        key = (result.match_id, result.epoch)
        if earlier := self._committing.get(key):
            verdict = await asyncio.shield(earlier)
            return Verdict.REPEATED if verdict is Verdict.STORED else verdict
        storing = asyncio.create_task(self._store(result, events or EventLog()))
        self._committing[key] = storing
        storing.add_done_callback(lambda _: self._committing.pop(key))
        return await asyncio.shield(storing)

    async def _store(self, result: wire.MatchResult, events: EventLog) -> Verdict:
        match_id = result.match_id
        boards = list(self._boards.values())

        def work(db: sa.Connection) -> Verdict:
            owned = matches.select().where(matches.c.id == match_id).with_for_update()
            match = db.execute(owned).first()
            if match is None or match.epoch != result.epoch:
                return Verdict.STALE
            if db.scalar(sa.select(results.c.epoch).where(results.c.match_id == match_id)):
                return Verdict.REPEATED
            start = SavedMatch.FromString(match.start or b"")
            row = {
                "match_id": match_id,
                "epoch": result.epoch,
                "ending": wire.Ending.Name(result.ending),
                "detail": result.detail.replace("\0", ""),  # PostgreSQL's text cannot hold a NUL.
                "ticks": result.ticks,
                "ended_at": self._now(),
                "origin": start.origin,
                "rated": start.rated,
            }
            db.execute(results.insert(), row)
            starters = {each.user_id for each in start.members}
            deleted = deleted_among(db, starters | {each.user_id for each in result.seats})
            gone = _store_players(db, start, result, deleted)
            self._outbox.add_last_events(db, start, result.epoch, events)
            if self._outbox.destinations_of(RESULT):
                (past,) = read_past(db, [match_id])
                news = {"format": 1, "type": "match.ended", **describe(past), "leavers": gone}
                news |= {"room_id": start.room_id, "label": start.label}
                self._outbox.add_news(db, RESULT, match_id, news)
            if result.ending == wire.ENDING_FINISHED:
                reward(self._database, db, start, result, boards)
                # Deleted accounts' ratings were needed to rate the others, and can go now.
                forget_ratings(db, deleted)
            return Verdict.STORED

        verdict = await self._database.transact(work)
        if verdict is not Verdict.STALE:
            self._outbox.note_result_stored(events)
        return verdict

    async def retire(self, match_id: str) -> None:
        """Mark a match as no longer live, once its replay is sealed."""
        change = matches.update().where(matches.c.id == match_id).values(live=False, start=None)
        await self._database.transact(lambda db: db.execute(change))

    async def cancel(self, match_id: str) -> None:
        """Forget a match that never began."""
        undecided = ~sa.exists().where(results.c.match_id == match_id)
        deleting = matches.delete().where(matches.c.id == match_id, undecided)
        await self._database.transact(lambda db: db.execute(deleting))

    async def live(self) -> list[LiveMatchRecord]:
        """Each match that is not retired, with its latest epoch. Oldest first."""
        query = sa.select(matches.c.start, matches.c.epoch).where(matches.c.live)
        query = query.order_by(matches.c.created_at)
        rows = await self._database.read(lambda db: db.execute(query).all())
        return [LiveMatchRecord(SavedMatch.FromString(saved), epoch) for saved, epoch in rows]

    async def get(self, match_id: str) -> wire.MatchResult | None:
        """Return a match's result, if it has one."""
        return (await self.get_many([match_id])).get(match_id)

    async def get_many(self, match_ids: Sequence[str]) -> dict[str, wire.MatchResult]:
        """Return the results of those of these matches that have ended, by id."""
        past = await self._database.read(lambda db: read_past(db, match_ids))
        return {each.result.match_id: each.result for each in past}

    async def past(self, match_ids: Sequence[str]) -> list[wire.PastMatch]:
        """Return those of these matches that have ended, newest first, for the operator's lists."""
        return await self._database.read(lambda db: read_past(db, match_ids), Workload.BACKGROUND)

    async def history(self, user_id: str, offset: int, limit: int) -> list[wire.PastMatch]:
        """One account's matches or, with no id, everyone's. Newest first."""
        return await self._database.read(
            lambda db: _read_history(db, user_id, "", offset, limit), Workload.PROFILES
        )

    async def profile(self, user_id: str, after: str, offset: int, limit: int) -> wire.Profile:
        """An account's profile, with those of its matches that are older than the match `after`."""

        def work(db: sa.Connection) -> wire.Profile:
            return wire.Profile(
                logins=read_login_methods(db, user_id),
                ratings=read_ratings(db, user_id),
                matches=_read_history(db, user_id, after, offset, limit),
            )

        return await self._database.read(work, Workload.PROFILES)

    async def played_in(self, user_id: str, match_id: str) -> bool:
        """Whether a match is in an account's history."""
        ended_at = sa.select(results.c.ended_at).where(results.c.match_id == match_id)
        query = sa.select(history.c.match_id).where(
            history.c.user_id == user_id,
            history.c.ended_at == ended_at.scalar_subquery(),
            history.c.match_id == match_id,
        )
        return bool(await self._database.read(lambda db: db.scalar(query), Workload.PROFILES))

    async def ratings(self, user_id: str) -> list[wire.Rating]:
        """Return an account's rating in each game that it has been rated in."""
        return await self._database.read(lambda db: read_ratings(db, user_id), Workload.PROFILES)

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._database.now_ms() / 1000, UTC)


def _store_players(
    db: sa.Connection, start: SavedMatch, result: wire.MatchResult, deleted: Collection[str]
) -> list[dict[str, Any]]:
    """Store a result's seats and leavers, without naming the `deleted`. Returns the leavers."""

    def anonymised(players: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [each | ANONYMOUS if each["user_id"] in deleted else each for each in players]

    if seats := anonymised([_seat_row(each) for each in result.seats]):
        db.execute(result_seats.insert().values(match_id=result.match_id), seats)
    gone = anonymised(leavers(start.members, result))
    if rows := [{"user_id": each["user_id"]} for each in gone if each["user_id"]]:
        db.execute(result_leavers.insert().values(match_id=result.match_id), rows)
    return gone


def history_index(user_id: str) -> Index:
    """The matches that a player had a seat in, or began and left. With no id, every match."""
    if user_id:
        return Index(history.c.ended_at, history.c.match_id, [history.c.user_id == user_id])
    return Index(results.c.ended_at, results.c.match_id)


def read_past(db: sa.Connection, match_ids: Sequence[str]) -> list[wire.PastMatch]:
    """Read those of these matches that have ended, newest first."""
    found: list[wire.PastMatch] = []
    for start in range(0, len(match_ids), _IDS_A_QUERY):
        found += _read(db, match_ids[start : start + _IDS_A_QUERY])
    return sorted(found, key=lambda each: (each.ended_at_ms, each.result.match_id), reverse=True)


def _read_history(
    db: sa.Connection, user_id: str, after: str, offset: int, limit: int
) -> list[wire.PastMatch]:
    place = history_index("").key_of(db, after) if after and after.isprintable() else None
    if after and place is None:
        raise TickwrightError(wire.NOT_FOUND, "`after` is not the id of a finished match")
    keys = history_index(user_id).keys(db, place, min(offset, _MAX_OFFSET), limit)
    return read_past(db, [each.id for each in keys])


def _read(db: sa.Connection, match_ids: Sequence[str]) -> list[wire.PastMatch]:
    game = sa.select(matches.c.game).where(matches.c.id == results.c.match_id).scalar_subquery()
    query = sa.select(results, game.label("game")).where(results.c.match_id.in_(match_ids))
    found: dict[str, wire.PastMatch] = {}
    for row in db.execute(query).all():
        ended = row.ended_at if row.ended_at.tzinfo else row.ended_at.replace(tzinfo=UTC)
        result = wire.MatchResult(
            match_id=row.match_id,
            epoch=row.epoch,
            ending=row.ending,
            detail=row.detail,
            ticks=row.ticks,
        )
        found[row.match_id] = wire.PastMatch(
            game=row.game,
            ended_at_ms=round(ended.timestamp() * 1000),
            result=result,
            origin=row.origin,
            rated=row.rated,
        )
    seats = result_seats.select().where(result_seats.c.match_id.in_(found))
    in_order = seats.order_by(result_seats.c.match_id, result_seats.c.seat)
    for seat in db.execute(in_order).mappings():
        fields = {name: seat[name] for name in (*_SEAT_FIELDS, *_SEAT_FIGURES)}
        found[seat["match_id"]].result.seats.add(**fields)
    return list(found.values())
