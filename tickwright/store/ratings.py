"""Skill ratings, one for each account and game: Weng and Lin's Plackett-Luce model."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa
from openskill.models import PlackettLuce, PlackettLuceRating

from tickwright.protocol import wire
from tickwright.store.database import Database
from tickwright.store.sql_tables import ratings

_MODEL = PlackettLuce()
_POINTS = 40
"""The rating points for one unit of the model's skill, chosen so that a newcomer has 1,000."""
NEWCOMER = round(_MODEL.mu * _POINTS)


def read_ratings(db: sa.Connection, user_id: str) -> list[wire.Rating]:
    """An account's rating in each game that it has been rated in."""
    rows = db.execute(ratings.select().where(ratings.c.user_id == user_id).order_by(ratings.c.game))
    return [
        wire.Rating(
            game=row.game,
            rating=round(row.mu * _POINTS),
            uncertainty=round(row.sigma * _POINTS),
            matches=row.matches,
        )
        for row in rows
    ]


def forget_ratings(db: sa.Connection, user_ids: Collection[str]) -> None:
    """Delete these accounts' ratings in every game."""
    if user_ids:
        db.execute(ratings.delete().where(ratings.c.user_id.in_(sorted(user_ids))))


def rate(
    database: Database,
    db: sa.Connection,
    game: str,
    starters: Sequence[wire.Member],
    party_of: Mapping[str, str],
    result: wire.MatchResult,
) -> dict[str, int]:
    """Rate those who began the match. Returns their new ratings, by user id.

    One who gave up their seat counts as beaten. One who disconnected and stayed away shares their
    side's loss but not its gain, since a bot or their allies earned that. Members of one party
    who are opponents are each rated as if the others had not played, or they could trade points.
    """
    teamed = len({each.team for each in starters}) > 1
    began = {each.user_id: each.seat for each in starters}
    seats = {
        each.user_id: each
        for each in result.seats
        if began.get(each.user_id) == each.seat and each.standing != wire.STANDING_LEFT
    }
    teams: dict[int, list[str]] = {}
    for each in starters:
        teams.setdefault(each.team if teamed else each.seat, []).append(each.user_id)
    if len(teams) < 2:
        return {}
    sides = list(teams.values())

    def standing(side: list[str]) -> tuple[bool, bool, int]:
        stayed = [seats[user] for user in side if user in seats]
        return any(s.won for s in stayed), bool(stayed), sum(s.score for s in stayed)

    standings = [standing(side) for side in sides]
    ranks = {n: float(sum(other > each for other in standings)) for n, each in enumerate(standings)}
    users = sorted(each.user_id for each in starters)
    fresh = {"game": game, "mu": _MODEL.mu, "sigma": _MODEL.sigma, "matches": 0}
    adding = database.insert(ratings).on_conflict_do_nothing()
    db.execute(adding, [{"user_id": user, **fresh} for user in users])
    theirs = ratings.select().where(ratings.c.game == game, ratings.c.user_id.in_(users))
    rows = db.execute(theirs.order_by(ratings.c.user_id).with_for_update())
    before = {row.user_id: (row.mu, row.sigma) for row in rows}

    def rated(ranks: Mapping[int, float]) -> dict[int, list[PlackettLuceRating]]:
        """Rate these sides as if only they had played. Each side is given by its index."""
        old = [[_MODEL.rating(*before[user]) for user in sides[place]] for place in ranks]
        return dict(zip(ranks, _MODEL.rate(old, ranks=list(ranks.values())), strict=True))

    parties = [{party_of.get(user, user) for user in side} for side in sides]
    after = rated(ranks)
    points = {}
    for place, side in enumerate(sides):
        field = {
            n: rank for n, rank in ranks.items() if n == place or not parties[n] & parties[place]
        }
        theirs_after = (after if field == ranks else rated(field))[place]
        for slot, user in enumerate(side):
            rating = theirs_after[slot]
            if user not in seats:
                # The player is rated as if their side had come last, however it did without them.
                rating = rated({n: float(n == place) for n in field})[place][slot]
            elif began[user] in result.absent_seats:
                rating.mu = min(rating.mu, before[user][0])
            change = ratings.update().where(ratings.c.user_id == user, ratings.c.game == game)
            played = ratings.c.matches + 1
            db.execute(change.values(mu=rating.mu, sigma=rating.sigma, matches=played))
            points[user] = round(rating.mu * _POINTS)
    return points
