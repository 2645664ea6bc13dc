"""What the content cannot say: controls, the field and the score."""

from tickwright.combat import Combat, Died, Obstacle, Unit, displacement, slide
from tickwright.games.starter.names import Units
from tickwright.sim import (
    ONE,
    Batch,
    Event,
    Fixed,
    Input,
    Outcome,
    Presence,
    SeatChanged,
    Table,
    View,
    World,
    column,
    fixed,
    held,
    once,
)

TICK_HZ = 30
WIDTH = 960 * ONE
HEIGHT = 600 * ONE
WALL = 20 * ONE
RESPAWN_TICKS = 60


class Controls(Input):
    """One player's controls. They aim at a point on the field, in whole units."""

    move_x: int = held(-1, 1)
    move_y: int = held(-1, 1)
    aim_x: int = held(0, WIDTH // ONE)
    aim_y: int = held(0, HEIGHT // ONE)
    cast: int = once(0, 3)
    """The first, second or third of the wizard's skills."""


class Wizard(Unit):
    """A player's unit. Its position is predicted, so that it moves as soon as a key is pressed."""

    x: Fixed = column(predicted=True)
    y: Fixed = column(predicted=True)
    kills: int = 0


class Respawn(Event, timed=True):
    """The timer that revives a wizard."""

    wizard: int


def build_walls(world: World) -> None:
    for x in (0, WIDTH):
        world.spawn(Obstacle.box(x, HEIGHT // 2, WALL, HEIGHT + WALL))
    for y in (0, HEIGHT):
        world.spawn(Obstacle.box(WIDTH // 2, y, WIDTH + WALL, WALL))
    world.spawn(Obstacle.circle(WIDTH // 2, HEIGHT // 2, 50 * ONE))


def place(world: World, wizard: Unit) -> None:
    wizard.x = WIDTH // 8 if wizard.seat % 2 == 0 else WIDTH * 7 // 8
    wizard.y = world.rng().between(HEIGHT // 8, HEIGHT * 7 // 8)


def seat_wizards(world: World, combat: Combat, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            place(world, combat.units.spawn(Units.WIZARD, seat=change.seat, team=change.seat))


def heading(controls: Controls) -> tuple[Fixed, Fixed]:
    return fixed.resize(controls.move_x * ONE, controls.move_y * ONE, ONE)


def predict(view: View, wizard: Wizard, controls: Controls) -> None:
    """Walk as the toolkit is about to, so that a player need not wait for the server to see it."""
    if wizard.rooted or not wizard.hp:
        return
    dx, dy = (
        displacement(fixed.mul(wizard.speed, part), view.tick, TICK_HZ)
        for part in heading(controls)
    )
    if dx or dy:
        wizard.x, wizard.y = slide(
            wizard.x, wizard.y, dx, dy, wizard.radius, wizard.blocked_by, view[Obstacle]
        )


def obey(combat: Combat, wizards: Table[Wizard], controls: Table[Controls]) -> None:
    for wizard in wizards:
        if wizard.seat < 0:  # A summon.
            continue
        wanted = controls[wizard.seat]
        wizard.walk_x, wizard.walk_y = heading(wanted)
        if wanted.cast and wanted.cast <= len(skills := combat.skills.of(wizard)):
            skill = combat.rules.skills[skills[wanted.cast - 1].kind]
            combat.skills.press(wizard, skill.name, point=(wanted.aim_x * ONE, wanted.aim_y * ONE))


def score_kills(world: World, wizards: Table[Wizard], deaths: Batch[Died]) -> None:
    for death in deaths:
        victim = wizards.get(death.target)
        if victim is None or victim.seat < 0:  # A summon.
            continue
        world.after(RESPAWN_TICKS, Respawn(wizard=death.target))
        if killer := wizards.get(death.credit):
            killer.kills += 1
            if killer.kills >= world.option("score_limit") and not world.option("ticks"):
                world.finish()


def respawn(world: World, combat: Combat, wizards: Table[Wizard], due: Batch[Respawn]) -> None:
    for each in due:
        if wizard := wizards.get(each.wizard):
            place(world, wizard)
            combat.units.revive(wizard)


def result(world: World) -> Outcome:
    return Outcome.by_score({it.seat: it.kills for it in world[Wizard] if it.seat >= 0})
