from tickwright.combat import Rules
from tickwright.sim import fixed
from tickwright.testing import Skirmish

DUMMY = """
[units.dummy]
radius = 10
stats = { max_hp = 1000, max_mana = 100, speed = 300 }
"""


def scene(toml="", *, rules=None, **keywords):
    return Skirmish(Rules.from_toml(toml + DUMMY, **rules or {}), **keywords)


def duel(toml="", gap=100, **keywords):
    """A scene, a dummy of team 0 at the origin, and one of team 1 to its right."""
    play = scene(toml, **keywords)
    return play, play.spawn("dummy"), play.spawn("dummy", (gap, 0), team=1)


def buff(play, unit, *names, **keywords):
    for name in names:
        play.combat.buffs.add(unit, name, **keywords)
    play.step()


def hit(play, source, target, amount, **keywords):
    """Lands one hit, and returns the health that the target lost."""
    before = target.hp
    play.combat.damage.deal(target, fixed.of(str(amount)), play.combat.by(source), **keywords)
    play.step()
    return (before - target.hp) / fixed.ONE
