"""Each client decodes exactly what a plain-Python reading of the rules says it may see."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.feeds import Theatre
from tests.support.games import Bang, Beacon, Order, Rock, Unit, fog
from tickwright.protocol import wire
from tickwright.sim import MISS, ray_boxes

SEATS = 4


def varint(value):
    return wire.Input(values=[value]).SerializeToString()[2:]


class Expected:
    """One seat's view, worked out by brute force."""

    def __init__(self, world, seat):
        self.world, self.seat, self.team = world, seat, seat % 2
        self.centre, self.viewport, self.known = (0, 0), None, set()

    def team_of(self, row):
        return row.seat % 2 if getattr(row, "seat", -1) >= 0 else -1

    def aim(self):
        own = self.world.owned(Unit, self.seat)
        if own and not self.viewport:
            self.centre = own.x, own.y

    def in_reach(self, x, y, margin):
        if not self.world.game.interest:
            return True
        dx, dy = abs(x - self.centre[0]), abs(y - self.centre[1])
        if self.viewport:
            return dx <= min(self.viewport[0], 100) + margin and dy <= self.viewport[1] + margin
        return dx * dx + dy * dy <= (60 + margin) ** 2

    def in_sight(self, x, y):
        return not self.world.game.vision or any(
            (eye.x - x) ** 2 + (eye.y - y) ** 2 <= eye.sight**2
            and ray_boxes(eye.x, eye.y, x - eye.x, y - eye.y, self.world[Rock]) == MISS
            for eye in self.world[Unit]
            if self.team_of(eye) == self.team and eye.sight
        )

    def shows(self, row):
        if getattr(row, "seat", -1) == self.seat:
            return True
        lit = self.team_of(row) == self.team or self.in_sight(row.x, row.y)
        return lit and self.in_reach(row.x, row.y, 15 * (row.id in self.known))

    def tables(self):
        self.aim()
        units = [
            [
                u.id,
                u.seat,
                u.x,
                u.y,
                u.sight,
                u.badge,
                u.coarse // 16 * 16,
                u.plan * (self.team_of(u) == self.team),
                u.gold * (u.seat == self.seat),
            ]
            for u in filter(self.shows, self.world[Unit])
        ]
        beacons = [[b.id, b.x, b.y, b.badge] for b in filter(self.shows, self.world[Beacon])]
        self.known = {row[0] for row in units + beacons}
        orders = [[o.id, o.team, o.badge] for o in self.world[Order] if o.team == self.team]
        return {"unit": units, "beacon": beacons, "order": orders}


def stir(world, random, secrets):
    def secret():
        secrets.append(random.getrandbits(55) | 1 << 55)
        return secrets[-1]

    def place():
        return {"x": random.randint(-120, 120), "y": random.randint(-120, 120)}

    for _ in range(random.randint(0, 3)):
        hidden = {name: secret() for name in ("badge", "plan", "gold", "dice")}
        sight = random.choice([0, 50, 110])
        world.spawn(Unit(seat=random.randint(-1, SEATS - 1), sight=sight, **place(), **hidden))
    if random.random() < 0.4:
        world.spawn(Beacon(badge=secret(), **place()))
        world.spawn(Order(team=random.randrange(2), badge=secret()))
    for row in [*world[Unit], *world[Beacon], *world[Order]]:
        if random.random() < 0.06:
            world.despawn(row)
        elif isinstance(row, Unit):
            row.x += row.id % 7 - 3
            row.y += random.choice([0, 0, 9, -9])
            row.coarse = random.choice(
                [row.coarse, -(1 << 63), (1 << 63) - 1, random.getrandbits(8)]
            )
            if random.random() < 0.05:
                row.seat = random.randrange(SEATS)
    bang = Bang(badge=secret(), **place())
    told = (bang.x, bang.y, bang.badge)
    world.emit(bang)
    return told


@pytest.mark.parametrize(
    "game",
    [fog, replace(fog, vision=None), replace(fog, interest=None)],
    ids=["both", "near", "fog"],
)
@settings(max_examples=20)
@given(st.integers())
def test_each_client_decodes_exactly_its_seats_view_and_is_sent_no_secret(game, seed):
    random, theatre, secrets = Random(seed), Theatre(game, SEATS), []
    world = theatre.world
    world.spawn(Rock(left=-10, top=-60, right=10, bottom=40))
    viewers = [(theatre.viewer(seat), Expected(world, seat), set(), []) for seat in range(SEATS)]
    for _ in range(30):
        x, y, badge = stir(world, random, secrets)
        for viewer, expected, _, _ in viewers:
            viewer.backlog = (random.random() < 0.25) << 20
            if random.random() < 0.1:
                half = random.choice([0, 30, 500])
                expected.viewport = (half, 40) if half else None
                if half:
                    expected.centre = random.randint(-99, 99), random.randint(-99, 99)
                port = dict(zip("xy", expected.centre, strict=True))
                port = wire.Viewport(**port, half_width=half, half_height=40)
                theatre.feed.set_viewport(viewer.subscriber, port)
        theatre.tick()
        for viewer, expected, allowed, heard in viewers:
            expected.aim()
            if expected.in_reach(x, y, 0) and expected.in_sight(x, y):
                heard.append(badge)
            if viewer.backlog:
                assert viewer.follower.received_tick < world.tick
                continue
            for table, rows in expected.tables().items():
                assert viewer.rows(table) == rows
                allowed.update(cell for row in rows for cell in row)
            assert [event.badge for event in viewer.events] == heard
    for viewer, _, allowed, _ in viewers:
        sent = b"".join(state.SerializeToString() for state in viewer.states)
        allowed.update(event.badge for event in viewer.events)
        assert {each for each in secrets if varint(each) in sent} == allowed & set(secrets)


@pytest.mark.parametrize(("see_all", "units"), [(False, []), (True, [[1, 0, 5, 5, 9, 0, 0, 3, 4]])])
def test_a_spectator_sees_through_the_fog_only_when_allowed(see_all, units):
    theatre = Theatre(fog, see_all=see_all)
    theatre.world.spawn(Unit(seat=0, x=5, y=5, sight=9, plan=3, gold=4, dice=5))
    spectator = theatre.viewer(-1)
    theatre.tick()
    assert spectator.rows("unit") == units
