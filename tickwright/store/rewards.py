"""What a finished match does to its players' ratings, wallets and leaderboards."""

from collections.abc import Sequence

import sqlalchemy as sa

from tickwright.protocol import wire
from tickwright.protocol.pb.control_pb2 import SavedMatch
from tickwright.store.accounts import lock_accounts
from tickwright.store.board_entries import post_values, unbanned
from tickwright.store.board_rules import Leaderboard, admits
from tickwright.store.database import Database
from tickwright.store.ratings import rate
from tickwright.store.wallets import pay_grants


def reward(
    database: Database,
    db: sa.Connection,
    start: SavedMatch,
    result: wire.MatchResult,
    boards: Sequence[Leaderboard],
) -> None:
    """Rate, pay and rank a finished match's players, as the last act of its result's transaction.

    Nothing here can refuse the result. A bot, or an account that has been deleted, gets nothing.
    """
    game = start.settings.game
    now_ms = database.now_ms()
    fed = [each for each in boards if _is_fed_by(each, start)]
    seats = {each.user_id: each for each in result.seats if not each.bot}
    if not (start.rated or fed or any(each.grants for each in seats.values())):
        return
    players = lock_accounts(db, seats.keys() | {each.user_id for each in start.members})
    seats = {user_id: seat for user_id, seat in seats.items() if user_id in players}
    if grants := {user_id: seat.grants for user_id, seat in seats.items() if seat.grants}:
        pay_grants(db, result.match_id, game, grants, now_ms)
    values = [(each, _stat_by_user(seats, each.stat)) for each in fed]
    if start.rated:
        ratings = rate(database, db, game, start.members, start.party_of, result)
        values.append((Leaderboard("ratings", ratings=game), ratings))
    if values:
        ranked = unbanned(db, players, now_ms)
        counted = [
            (board, {user_id: value for user_id, value in by_user.items() if user_id in ranked})
            for board, by_user in values
        ]
        post_values(db, counted, now_ms)


def _is_fed_by(board: Leaderboard, start: SavedMatch) -> bool:
    is_of_game = board.game in ("", start.settings.game)
    is_admitted = admits(board.from_matches, start.origin, rated=start.rated)
    return bool(board.stat) and is_of_game and is_admitted


def stats_of(seat: wire.SeatResult) -> dict[str, int]:
    """Return the stats that a seat can be ranked by.

    The game's own stats replace any built-in ones of the same names.
    """
    stats = {"matches": 1, "wins": int(seat.standing == wire.STANDING_WON)}
    if seat.standing != wire.STANDING_LEFT:
        # Otherwise leaving at once would give the best score where lower is better.
        stats["score"] = seat.score
    return stats | dict(seat.stats)


def _stat_by_user(seats: dict[str, wire.SeatResult], stat: str) -> dict[str, int]:
    """The stat of each seat that has it."""
    by_user = {user_id: stats_of(seat) for user_id, seat in seats.items()}
    return {user_id: stats[stat] for user_id, stats in by_user.items() if stat in stats}
