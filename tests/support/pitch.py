"""A small game with all that is drawn specially: shared rows, jumps and an angle.

proto/golden_motion.json is a match of it, and tests/browser/js/motion.test.js has its predictor.
"""

from tickwright.sim import (
    Audience,
    Game,
    GlobalPredictor,
    Input,
    Row,
    Table,
    View,
    World,
    column,
    held,
    once,
)

STRIDE, REACH, KICK, BLINK = 100, 300, 400, 50_000
FAR, FLIGHT_TICKS = 100_000, 12


class Stick(Input):
    move: int = held(-1, 1)
    kick: int = once()
    blink: int = once()


class Disc(Row, owner="seat", shared=True, position=("x", "y")):
    seat: int
    x: int = column(predicted=True)
    y: int = 0
    move: int = column(predicted=True)
    heading: int = column(predicted=True, angle=360)
    steps: int = column(predicted=True, audience=Audience.OWNER)


class Ball(Row, shared=True, audience=Audience.VIEWERS, position=("x", "y")):
    x: int = column(predicted=True)
    y: int = 0
    speed: int = column(predicted=True)


class Bird(Row, audience=Audience.VIEWERS, position=("x", "y")):
    """It flies a short way, and then jumps from near 0 to near `FAR`, or back."""

    x: int = 0
    y: int = 0
    heading: int = column(angle=360, precision=2)


def obey(view: View, disc: Disc, stick: Stick) -> None:
    disc.move = stick.move
    if stick.blink:
        disc.x += BLINK
        view.mark_jump(disc)
    for ball in view[Ball]:
        if stick.kick and abs(ball.x - disc.x) <= REACH:
            ball.speed = KICK


def roll(view: View) -> None:
    for disc in view[Disc]:
        disc.x += STRIDE * disc.move
        disc.heading = (disc.heading + 50 * disc.move) % 360
        disc.steps += abs(disc.move)
    for ball in view[Ball]:
        ball.x += ball.speed
        ball.speed = max(ball.speed - 40, 0)
        for disc in view[Disc]:
            if 0 < ball.x - disc.x < REACH:
                ball.x = disc.x + REACH


def predict(view: View, seat: int, stick: Stick) -> None:
    if disc := view.owned(Disc, seat):
        obey(view, disc, stick)
    roll(view)


def play(world: World, sticks: Table[Stick]) -> None:
    for disc in world[Disc]:
        obey(world, disc, sticks[disc.seat])
    roll(world)


def fly(world: World) -> None:
    for bird in world[Bird]:
        bird.x += STRIDE
        bird.heading = (bird.heading + 20) % 360
        if world.tick % FLIGHT_TICKS == 0:
            bird.x = 0 if bird.x > FAR else FAR
            world.mark_jump(bird)


def setup(world: World) -> None:
    for seat in world.seats:
        world.spawn(Disc(seat=seat.index, x=-20_000 * seat.index))
    world.spawn(Ball(x=REACH))
    world.spawn(Bird())


pitch = Game(
    name="pitch",
    version=1,
    tick_hz=50,
    max_players=2,
    modes=["statesync", "framesync"],
    input=Stick,
    tables=[Disc, Ball, Bird],
    setup=setup,
    systems=[play, fly],
    predictors=[GlobalPredictor(predict)],
)


def assert_flew_without_streaks(places):
    """The bird was drawn at both ends and between ticks, but never on its way or off its path."""
    longest = (FLIGHT_TICKS + 3) * STRIDE  # With the most that may be extrapolated.
    assert [x for x in places if not 0 <= x % FAR <= longest or not 0 <= x < 2 * FAR] == []
    assert {x // FAR for x in places} == {0, 1}
    assert sum(x % STRIDE != 0 for x in places) > len(places) / 3
