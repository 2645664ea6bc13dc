"""The rules: blobs swim, eat, and start again when they are eaten."""

from tickwright.sim import (
    ONE,
    Audience,
    Batch,
    Event,
    Fixed,
    Grid,
    Input,
    Outcome,
    Presence,
    Row,
    SeatChanged,
    Table,
    View,
    World,
    column,
    fixed,
    held,
)

TICK_HZ = 30
SIZE = 4000 * ONE
PELLETS = 1500
FULL_TILT = 16
START_MASS = 20
MAX_MASS = 2500
SHIELD_TICKS = 3 * TICK_HZ
IDLE_TICKS = 180 * TICK_HZ
LEADERS = 10
CELL = 128 * ONE


class Steer(Input):
    """Which way to swim. A length of FULL_TILT or more is full speed."""

    x: int = held(-FULL_TILT, FULL_TILT)
    y: int = held(-FULL_TILT, FULL_TILT)


class Blob(Row, audience=Audience.VIEWERS, owner="seat", position=("x", "y")):
    """A player. `VIEWERS` sends a row only to the players who are near it."""

    seat: int
    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    mass: int = START_MASS
    radius: Fixed = column(smooth=True)
    shield_until: int = 0
    """Until this tick it neither eats other blobs nor is eaten."""
    best: int = column(START_MASS, audience=Audience.OWNER)
    steered_at: int = column(audience=Audience.NOBODY)


class Pellet(Row, audience=Audience.VIEWERS, position=("x", "y")):
    """A speck of food, which adds 1 to the mass of the blob that eats it."""

    x: Fixed = column(precision=ONE)
    y: Fixed = column(precision=ONE)


class Leader(Row, limit=LEADERS):
    """The top ten, biggest first. Everyone is sent it, since they cannot see distant blobs."""

    seat: int
    mass: int


class Eaten(Event, audience=Audience.VIEWERS, owner="seat", position=("x", "y")):
    """Tells those nearby that the blob in `seat` was eaten `by` another seat's."""

    seat: int
    by: int
    x: Fixed
    y: Fixed


class Departed(Event, audience=Audience.BACKEND):
    """Tells serve.py that a player has left, so that it can pay them."""

    seat: int
    best: int


def anywhere(world: World) -> tuple[Fixed, Fixed]:
    return world.rng().below(SIZE // ONE) * ONE, world.rng().below(SIZE // ONE) * ONE


def add_pellet(world: World) -> None:
    x, y = anywhere(world)
    world.spawn(Pellet(x=x, y=y))


def scatter_pellets(world: World) -> None:
    for _ in range(PELLETS):
        add_pellet(world)


def set_mass(blob: Blob, mass: int) -> None:
    blob.mass = min(mass, MAX_MASS)
    blob.radius = 4 * fixed.sqrt(blob.mass * ONE)
    blob.best = max(blob.best, blob.mass)


def start_afresh(world: World, blob: Blob) -> None:
    blob.x, blob.y = anywhere(world)
    blob.shield_until = world.tick + SHIELD_TICKS
    set_mass(blob, START_MASS)
    world.mark_jump(blob)


def come_and_go(world: World, changes: Batch[SeatChanged]) -> None:
    """A seat is used again and again, so all that belongs to a player goes when they leave."""
    for change in changes:
        if change.presence == Presence.JOINED:
            start_afresh(world, world.spawn(Blob(seat=change.seat, steered_at=world.tick)))
        elif change.presence == Presence.LEFT and (blob := world.owned(Blob, change.seat)):
            world.emit(Departed(seat=change.seat, best=blob.best))
            world.despawn(blob)
    rank(world)


def swim(blob: Blob, steer: Steer) -> None:
    """The bigger a blob, the slower. The server and the player's browser both run this."""
    tilt = min(fixed.length(steer.x * ONE, steer.y * ONE) // FULL_TILT, ONE)
    speed = fixed.div(900 * ONE, blob.radius + 100 * ONE)
    dx, dy = fixed.resize(steer.x * ONE, steer.y * ONE, fixed.mul(speed, tilt))
    blob.x = fixed.clamp(blob.x + dx, 0, SIZE)
    blob.y = fixed.clamp(blob.y + dy, 0, SIZE)


def predict(view: View, blob: Blob, steer: Steer) -> None:
    swim(blob, steer)


def move(world: World, blobs: Table[Blob], steers: Table[Steer]) -> None:
    for blob in blobs:
        x, y = blob.x, blob.y
        swim(blob, steers[blob.seat])
        if (blob.x, blob.y) != (x, y):
            blob.steered_at = world.tick


def eat_pellets(world: World, blobs: Table[Blob], pellets: Table[Pellet]) -> None:
    grid = Grid(CELL)
    grid.rebuild(pellets)
    for blob in blobs:
        for pellet_id in grid.near(blob.x, blob.y, blob.radius):
            if pellet_id in pellets:
                pellets.despawn(pellet_id)
                add_pellet(world)
                set_mass(blob, blob.mass + 1)


def eat_blobs(world: World, blobs: Table[Blob]) -> None:
    """A blob eats one whose centre it covers, if it is a quarter as heavy again."""
    grid = Grid(CELL)
    grid.rebuild(blobs)
    for blob in blobs:
        if blob.shield_until > world.tick:
            continue
        for prey_id in grid.near(blob.x, blob.y, blob.radius):
            prey = blobs.get(prey_id)
            if prey and 4 * blob.mass >= 5 * prey.mass and prey.shield_until <= world.tick:
                world.emit(Eaten(seat=prey.seat, by=blob.seat, x=prey.x, y=prey.y))
                set_mass(blob, blob.mass + prey.mass)
                start_afresh(world, prey)


def each_second(world: World, blobs: Table[Blob]) -> None:
    """Big blobs waste away, and those who have stopped playing make room for others."""
    if world.tick % TICK_HZ:
        return
    for blob in blobs:
        set_mass(blob, blob.mass - blob.mass // 200)
        if world.tick - blob.steered_at >= IDLE_TICKS:
            world.free_seat(blob.seat, "you were idle for too long")
    rank(world)


def rank(world: World) -> None:
    top = sorted(world[Blob], key=lambda blob: (-blob.mass, blob.seat))[:LEADERS]
    for leader in list(world[Leader])[len(top) :]:
        world.despawn(leader)
    while len(world[Leader]) < len(top):
        world.spawn(Leader(seat=0, mass=0))
    for leader, blob in zip(world[Leader], top, strict=True):
        leader.seat = blob.seat
        leader.mass = blob.mass


def result(world: World) -> Outcome:
    return Outcome.by_score({blob.seat: blob.mass for blob in world[Blob]})
