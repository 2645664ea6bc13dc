"""Games of random tables and audiences, whose rows come, go and change at random."""

from random import Random

from tests.support.games import Keys, Rock
from tickwright.sim import Audience, Event, Game, Interest, Rng, Row, Vision, World, column

SEATS = 5
_FIELD = 90
_FOR_ROWS = [Audience.EVERYONE, Audience.TEAM, Audience.OWNER, *[Audience.VIEWERS] * 3]
_FOR_COLUMNS = [*[Audience.EVERYONE] * 3, Audience.TEAM, Audience.OWNER, Audience.NOBODY]


def _random_kind(random, base, name, audiences, *, is_followed=False):
    """Each has a seat, a side and a position, though it may not declare them as such."""
    row_audiences, column_audiences = audiences
    columns = {
        each: column(audience=random.choice(column_audiences), precision=random.choice([1, 1, 4]))
        for each in ("seat", "side", "x", "y", "sight", *"abc"[: random.randrange(4)])
    }
    has_owner = is_followed or len(set(column_audiences)) > 1 or random.random() < 0.5
    audience = random.choice(row_audiences)
    has_owner = has_owner or audience in (Audience.OWNER, Audience.TEAM)
    has_team = random.random() < 0.4
    has_sight = base is Row and (has_owner or has_team) and random.random() < 0.7
    return type(base)(
        name,
        (base,),
        {**columns, "__annotations__": dict.fromkeys(columns, int)},
        audience=audience,
        owner="seat" if has_owner else None,
        team="side" if has_team else None,
        position=("x", "y"),
        sight="sight" if has_sight else None,
        priority=random.choice([0, 0, 7]),
    )


def random_game(random):
    """Some have nothing private, and some nothing but for teams, so that viewers share streams."""
    audiences = random.choice(
        [
            ([Audience.EVERYONE, Audience.VIEWERS], [Audience.EVERYONE]),
            ([Audience.TEAM, Audience.VIEWERS], [Audience.EVERYONE, Audience.TEAM]),
            *[(_FOR_ROWS, _FOR_COLUMNS)] * 3,
        ]
    )
    tables = [
        _random_kind(random, Row, f"Table{number}", audiences, is_followed=number == 0)
        for number in range(random.randint(1, 3))
    ]
    interest = Interest(
        follow=random.choice([tables[0], tables[0], None]),
        radius=random.choice([25, 60, 300]),
        margin=random.choice([0, 10]),
        max_viewport=random.choice([0, 50]),
        periods=random.choice([(1, 1, 1), (1, 2, 3), (2, 2, 5)]),
        budget_bytes=random.choice([0, 0, 1, 25, 70]),
    )
    return Game(
        name="random",
        version=1,
        input=Keys,
        tables=[*tables, Rock],
        events=[_random_kind(random, Event, f"Event{number}", audiences) for number in range(2)],
        systems=[churn],
        teams=2,
        interest=random.choice([None, interest, interest]),
        vision=random.choice([None, None, Vision(), Vision(obstacles=Rock)]),
    )


def _random_value(random, name):
    if name == "seat":
        return random.randint(-1, SEATS)
    if name == "side":
        return random.randint(-1, 2)
    if name in ("x", "y", "sight"):
        return random.randrange(-5, _FIELD)
    return random.choice([0, 1, -1, 300, -70_000, (1 << 63) - 1, -(1 << 63)])


def _random_row(random, kind):
    columns = kind.__table__.columns[1:]
    return kind(**{each.name: _random_value(random, each.name) for each in columns})


def churn(world: World, rng: Rng):
    random = Random(rng.word())
    for kind in world.game.tables[:-1]:
        for row in world[kind]:
            row.x += row.id % 3 - 1  # Steadily, so that extrapolating is sometimes shorter.
            name = random.choice(kind.__table__.columns[1:]).name
            if random.random() < 0.3:
                setattr(row, name, _random_value(random, name))
            elif random.random() < 0.1:
                world.despawn(row)
        for _ in range(12 if world.tick == 1 else random.randrange(3)):
            world.spawn(_random_row(random, kind))
    if random.random() < 0.2:
        x, y = random.randrange(_FIELD), random.randrange(_FIELD)
        world.spawn(Rock(left=x, top=y, right=x + 8, bottom=y + 20))
    for kind in world.game.events:
        if random.random() < 0.5:
            world.emit(_random_row(random, kind))
