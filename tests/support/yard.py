"""A user's game on the toolkit, whose every round meets each thing that revision 2 changed.

fixtures/toolkit_1 was recorded with it at revision 1, so its rules must never change.
"""

from tickwright.combat import Combat, Obstacle, Rules, Unit, combat_part
from tickwright.sim import ONE, Game, Input, Row, Table, World, held

ROUND_TICKS = 90
RULES = Rules.from_toml("""
units.pawn = { radius = 8, stats = { max_hp = 1000, speed = 300 }, skills = "fire, rush, hop" }
skills.fire.phases = { shoot = "shot" }
skills.rush.phases = { dash = 300, speed = 1500 }
skills.hop.phases = { blink = 300 }
projectiles.shot = { speed = 780, distance = 500, damage = 1 }
areas.wire = { radius = 2, duration = 0, on_enter = { damage = 1 } }
buffs.banner.aura = { buff = "heart", within = 50 }
buffs.heart.reapply = "ignore"
""")


class Nod(Input):
    nod: int = held(0, 1)


class Faults(Row):
    """Counts of what revision 1 got wrong."""

    shots_missed: int = 0
    wires_missed: int = 0
    walks_stuck: int = 0
    aura_gaps: int = 0
    strandings: int = 0


def set_up(world: World):
    combat = world.service(Combat)
    world.spawn(Faults())
    for team in (0, 1, 1, 0, 0, 0):
        combat.units.spawn("pawn", team=team)
    shooter, *_, bearer, _ = world[Unit]
    combat.areas.spawn("wire", combat.by(shooter), 125 * ONE, 200 * ONE)
    combat.buffs.add(bearer, "banner")
    for x, y, width, height in [
        (0, -50, 110, 10),
        (0, 50, 110, 10),
        (-50, 0, 10, 110),
        (50, 0, 10, 110),
    ]:
        world.spawn(Obstacle.box(x * ONE, (1000 + y) * ONE, width * ONE, height * ONE))


def play_round(world: World, combat: Combat, faults: Table[Faults]):
    shooter, runner, sprinter, walker, bearer, hopper = world[Unit]
    phase, count = world.tick % ROUND_TICKS, faults[0]
    count.aura_gaps += not combat.buffs.stacks(bearer, "heart")
    if phase == 1:
        places = [(0, 0), (190, 0), (0, 200), (0, 400), (0, 700), (0, 1000)]
        for unit, (x, y) in zip(world[Unit], places, strict=True):
            unit.x, unit.y, unit.hp = x * ONE, y * ONE, unit.max_hp
    elif phase == 2:
        combat.skills.press(shooter, "fire", point=(500 * ONE, 0))
        combat.skills.press(runner, "rush", point=(-500 * ONE, 0))
        combat.skills.press(sprinter, "rush", point=(500 * ONE, 200 * ONE))
        combat.skills.press(hopper, "hop", point=(54 * ONE, 1000 * ONE))
        combat.movement.go_to(walker, 300 * ONE, 400 * ONE)
        world.spawn(Obstacle.box(150 * ONE, 400 * ONE, 20 * ONE, 80 * ONE))
    elif phase == 0:
        world.despawn(world[Obstacle][-1])
        count.shots_missed += runner.hp == runner.max_hp
        count.wires_missed += sprinter.hp == sprinter.max_hp
        count.walks_stuck += walker.x != 300 * ONE
        count.strandings += hopper.x > 50 * ONE


yard = Game(
    name="yard",
    version=1,
    input=Nod,
    tables=[Faults],
    setup=set_up,
    systems=[play_round, combat_part(RULES)],
    bot=lambda view, seat, rng: Nod(nod=rng.between(0, 1)),
)
