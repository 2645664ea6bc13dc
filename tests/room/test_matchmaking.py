from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tickwright.room.matchmaking import Queue, Ticket, Vacancy, backfill, match_by_rating

DUEL = Queue(game="g", seats=2, fewest=2)


def tickets(*ratings, sizes=None):
    sizes = sizes or [1] * len(ratings)
    return [
        Ticket(str(n), tuple(f"{n}/{m}" for m in range(size)), rating, since=0)
        for n, (rating, size) in enumerate(zip(ratings, sizes, strict=True))
    ]


def ratings(queue, waiting, now=0):
    matches = match_by_rating(queue, waiting, now)
    return [sorted(sorted(t.rating for t in team) for team in teams) for teams in matches]


def test_the_oldest_ticket_takes_the_nearest_rating_and_the_window_widens():
    assert ratings(DUEL, tickets(1000, 1090, 1040, 1400)) == [[[1000, 1040]]]
    assert [ratings(DUEL, tickets(1000, 1400), now) for now in (11, 12)] == [[], [[[1000, 1400]]]]


def test_teams_are_balanced_and_parties_are_packed():
    teamed = Queue(game="g", seats=4, teams=2)
    assert ratings(teamed, tickets(1000, 1010, 1050, 1060)) == [[[1000, 1060], [1010, 1050]]]
    awkward = tickets(1, 2, 3, 4, 5, sizes=[3, 3, 2, 2, 2])
    assert ratings(replace(teamed, seats=12), awkward) == [[[1, 2], [3, 4, 5]]]
    assert ratings(replace(teamed, seats=6), tickets(1, 2, 3, sizes=[2, 2, 2])) == []


def test_after_the_wait_a_match_begins_short_if_the_game_allows():
    assert [ratings(replace(DUEL, fewest=1), tickets(7), now) for now in (29, 30)] == [[], [[[7]]]]
    assert ratings(DUEL, tickets(7), 999) == []


def test_backfill_takes_those_who_fit_the_rating_and_the_team():
    waiting = tickets(2000, 1010, 1020, 990, sizes=[1, 2, 1, 1])
    vacancies = [Vacancy("a", 1000, [0, 1], 1), Vacancy("b", 1000, [2, 1], 3)]
    filled = [(room, team, t.rating) for room, team, t in backfill(DUEL, vacancies, waiting, 0)]
    assert filled == [("a", 1, 990), ("b", 0, 1010), ("b", 1, 1020)]


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(1, 4)), max_size=60),
    st.integers(1, 12),
    st.integers(1, 4),
    st.sampled_from([0, 5, 40]),
)
def test_no_ticket_is_used_twice_and_every_match_fits(parties, seats, teams, now):
    queue, used = Queue(game="g", seats=seats, teams=teams), []
    waiting = tickets(*[rating for rating, _ in parties], sizes=[size for _, size in parties])
    for match in match_by_rating(queue, waiting, now):
        group = [ticket for team in match for ticket in team]
        spread = max(t.rating for t in group) - min(t.rating for t in group)
        assert queue.allows(match) and spread <= queue.window(group[0], now)
        assert now == 40 or sum(len(t.players) for t in group) == seats
        used += group
    assert len(used) == len(set(used))
