"""From the rules' outcome to what a result says of each seat."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from tickwright.protocol import wire
from tickwright.sim import Outcome, RulesError, World
from tickwright.sim.rewards import checked_figures


def final_outcome(world: World, *, with_grants: bool = True) -> Outcome:
    """The outcome of a match that is over.

    Raises RulesError for a bad stat or grant, or if the game's `result` gives no `Outcome`.
    """
    outcome = _checked_outcome(world)
    seats = world.setup.seats
    stats = checked_figures(outcome.stats, "stats", seats)
    grants = checked_figures(outcome.grants, "grants", seats)
    return replace(outcome, stats=stats, grants=grants if with_grants else {})


def outcome_so_far(world: World) -> Outcome | None:
    """The outcome of a match that is not over, or None if its rules cannot give one yet.

    A game's `result` is written for the end. Earlier it may raise, or change the world, as by
    drawing lots to break a tie. Any such change is undone, since no replay would repeat it.
    """
    before = world.snapshot()
    try:
        return _checked_outcome(world)
    except Exception:
        return None
    finally:
        if world.hash() != before.hash():
            world.restore(before)


def _checked_outcome(world: World) -> Outcome:
    outcome = world.outcome()
    if not isinstance(outcome, Outcome):
        wanted = "an Outcome, such as Outcome.by_score(scores)"
        raise RulesError(f"result must give {wanted}, not {outcome!r:.60}")
    return outcome


def seat_results(
    outcome: Outcome, members: Sequence[wire.Member], *, teams: int, left: Collection[int] = ()
) -> list[wire.SeatResult]:
    """A result's rows. `teams` is the game's, and `left` has the seats that were given up."""
    sides = {each.seat: each.team if teams else each.seat for each in members}
    if sides.keys() <= set(left):  # The room closed behind its last person, and took its bots.
        left = [each.seat for each in members if not each.bot]
    standings = _standings(outcome, sides, set(left))
    return [
        wire.SeatResult(
            seat=each.seat,
            user_id=each.user_id,
            name=each.name,
            score=outcome.scores.get(each.seat, 0),
            won=each.seat in outcome.winners,
            team=each.team,
            bot=each.bot,
            standing=standings[each.seat],
            stats=outcome.stats.get(each.seat),
            grants=outcome.grants.get(each.seat),
        )
        for each in sorted(members, key=lambda each: each.seat)
    ]


def _standings(outcome: Outcome, sides: dict[int, int], left: set[int]) -> dict[int, wire.Standing]:
    def count_sides(seats: Iterable[int]) -> int:
        return len({sides[seat] for seat in seats})

    stayed = sides.keys() - left
    all_tied = outcome.draw and not outcome.winners
    named = set(sides) if all_tied else sides.keys() & outcome.winners
    best = named - left
    if named and not best and count_sides(stayed) == 1:
        best = stayed  # Whoever beat them has forfeited.
    tie_stands = count_sides(best) > 1 or (all_tied and count_sides(best) == count_sides(named))

    standings = dict.fromkeys(left, wire.STANDING_LEFT)
    for seat in stayed:
        if not best:
            standings[seat] = wire.STANDING_NO_WINNER
        elif seat not in best:
            standings[seat] = wire.STANDING_LOST
        else:
            drew = outcome.draw and tie_stands
            standings[seat] = wire.STANDING_DREW if drew else wire.STANDING_WON
    return standings
