"""A bot that plays to win from one seat's view: it lanes, fights, retreats, shops and pushes."""

from tickwright.combat import Buff
from tickwright.games.moba import tactics
from tickwright.games.moba.codex import Codex
from tickwright.games.moba.definitions import HeroSkill, Point
from tickwright.games.moba.names import Skills
from tickwright.games.moba.tables import (
    ADVANCING,
    ATTACKING,
    CREEP,
    HERO,
    MOVING,
    STRUCTURE,
    Command,
    Fighter,
    Hero,
    Orders,
)
from tickwright.games.moba.travel import is_near
from tickwright.sim import ONE, Fixed, Rng, View, fixed

THINKS_EVERY_TICKS = 8
_AWARE = 700 * ONE
_PICKS_FIGHTS = 460 * ONE
_TOWER_MARGIN = 110 * ONE
_FLEES_BELOW = 30
_DEFENDS_BELOW = 65
_RESTED = 90
"""Percent of its health."""
_SHOPS_WITH = 1500


def play(codex: Codex, view: View, seat: int, rng: Rng) -> Orders:
    # The engine asks only on these ticks, but a client that drives a match may ask on all.
    if (view.tick + seat) % THINKS_EVERY_TICKS or not (hero := view.owned(Hero, seat)):
        return Orders()
    unit = view[Fighter].get(hero.unit)
    return (unit and _Turn(codex, view, hero, unit, rng).choose()) or Orders()


def _health(unit: Fighter) -> int:
    return 100 * unit.hp // unit.max_hp


class _Turn:
    def __init__(self, codex: Codex, view: View, hero: Hero, unit: Fighter, rng: Rng) -> None:
        self.codex = codex
        self.view = view
        self.hero = hero
        self.me = unit
        self.rng = rng
        units = view[Fighter]
        close = (units.column("x") - unit.x) ** 2 + (units.column("y") - unit.y) ** 2 < _AWARE**2
        around = [
            units[place] for place in (close & (units.column("hp") > 0)).nonzero()[0].tolist()
        ]
        self.enemies = [each for each in around if each.team != unit.team]
        self.allies = [each for each in around if each.team == unit.team]
        self.rivals = [each for each in self.enemies if each.role == HERO]
        self.home = tactics.home(codex, view, unit.team)
        self.at_shop = not unit.hp or codex.field(view).in_shop(unit.team, unit.x, unit.y)

    def choose(self) -> Orders | None:
        codex = self.codex
        view = self.view
        hero = self.hero
        me = self.me
        if (slot := tactics.next_skill_to_learn(codex, view, hero, me)) is not None:
            return Orders(command=Command.LEARN, slot=slot)
        shopping = self.at_shop or hero.gold >= _SHOPS_WITH
        item = tactics.next_purchase(codex, view, hero) if shopping else None
        if item and self.at_shop:
            return Orders(command=Command.BUY, target=item.id)
        if not me.hp or me.rooted:
            return None
        if not me.attack_speed:
            return self._release()
        homeward = self.at_shop or tactics.is_bound_for(me, MOVING, self.home)
        if _health(me) < (_RESTED if homeward else _FLEES_BELOW) or (item and not self.enemies):
            return self._retreat()
        if any(
            self._is_under(tower, me) and not self._is_covered(tower) for tower in self._towers()
        ):
            return self._walk(Command.MOVE, MOVING, tactics.front(codex, view, me))
        if rival := self._hero_to_attack():
            hurt = _health(me) < _DEFENDS_BELOW
            cast = (hurt and self._cast("defend", me)) or self._cast("attack", rival)
            return cast or self._attack(rival)
        return self._push()

    def _release(self) -> Orders | None:
        """Release the skill that the hero is charging, after a second or so on average."""
        marks = self.rivals or self.enemies
        for slot, skill in enumerate(self.codex.bar(self.me.kind)):
            if skill.charged and marks and not self.rng.between(0, 3):
                return _aimed(Command.RELEASE, marks[0].x, marks[0].y, slot=slot)
        return None

    def _retreat(self) -> Orders | None:
        if self.rivals and (cast := self._cast("defend", self.me) or self._cast("escape", None)):
            return cast
        if toggle := self._cast("attack", None):
            return toggle
        recall = self.codex.skills[Skills.RECALL]
        me = self.me
        worth_it = not (self.enemies or is_near(me, *self.home, 2 * _AWARE))
        if worth_it and recall.requires.matches(me.tags0):
            slots = [skill.id for skill in self.codex.bar(me.kind)]
            return Orders(command=Command.CAST, slot=slots.index(recall.id))
        return self._walk(Command.MOVE, MOVING, self.home)

    def _push(self) -> Orders | None:
        me = self.me
        creeps = [each for each in self.enemies if each.role == CREEP]
        spare_mana = me.mana * 10 > me.max_mana * 7
        if cast := self._cast("attack", creeps[0] if spare_mana and len(creeps) > 2 else None):
            return cast
        for creep in creeps:
            in_reach = is_near(me, creep.x, creep.y, me.attack_range + 120 * ONE)
            if in_reach and creep.hp <= me.attack_power * 3 // 2:
                return self._attack(creep)
        if me.target and me.order == ADVANCING:
            return None
        return self._walk(Command.ATTACK_MOVE, ADVANCING, tactics.front(self.codex, self.view, me))

    def _towers(self) -> list[Fighter]:
        return [each for each in self.enemies if each.role == STRUCTURE and each.attack_range]

    def _is_under(self, tower: Fighter, unit: Fighter) -> bool:
        return is_near(unit, tower.x, tower.y, tower.attack_range + _TOWER_MARGIN)

    def _is_covered(self, tower: Fighter) -> bool:
        return any(each.role == CREEP and self._is_under(tower, each) for each in self.allies)

    def _hero_to_attack(self) -> Fighter | None:
        """The weakest hero in reach, unless the odds or a tower are against the fight."""
        ours = sum(each.hp for each in self.allies if each.role == HERO)
        outmatched = 3 * ours < 2 * sum(each.hp for each in self.rivals)
        reach = self.me.attack_range + 60 * ONE if outmatched else _PICKS_FIGHTS
        fair = [
            each
            for each in self.rivals
            if is_near(self.me, each.x, each.y, reach)
            and (_health(each) < 15 or not any(self._is_under(it, each) for it in self._towers()))
        ]
        return min(fair, key=lambda each: each.hp, default=None)

    def _attack(self, target: Fighter) -> Orders | None:
        if (self.me.order, self.me.target) == (ATTACKING, target.id):
            return None
        return Orders(command=Command.ATTACK, target=target.id)

    def _walk(self, command: Command, order: int, goal: Point) -> Orders | None:
        if tactics.is_bound_for(self.me, order, goal) or is_near(self.me, *goal, 50 * ONE):
            return None
        return _aimed(command, goal[0] + self._wobble(), goal[1] + self._wobble())

    def _wobble(self) -> Fixed:
        return self.rng.between(-30, 30) * ONE

    def _cast(self, use: str, target: Fighter | None) -> Orders | None:
        """The first ready skill or item of this use. With no target, toggles are switched off."""
        me = self.me
        codex = self.codex
        known = tactics.abilities_of(self.view, me.id)
        choices = [(Command.CAST, slot, skill) for slot, skill in enumerate(codex.bar(me.kind))]
        for carried in tactics.bag_of(self.view, me.id):
            if name := codex.items[carried.item].skill:
                choices.append((Command.USE, carried.slot, codex.skills[name]))
        for command, slot, skill in choices:
            ability = known.get(skill.id)
            if skill.use != use or not ability or not ability.rank:
                continue
            able = me.mana >= skill.cost(ability) and skill.requires.matches(me.tags0)
            if able and ability.ready_at <= self.view.tick and self._suits(skill, target):
                x, y = (target.x, target.y) if target else self.home
                aim = target.id if target and skill.aim == "unit" else 0
                return _aimed(command, x, y, slot=slot, target=aim)
        return None

    def _suits(self, skill: HeroSkill, target: Fighter | None) -> bool:
        in_reach = target is not None and is_near(self.me, target.x, target.y, skill.reach)
        if skill.toggles:
            kind = self.codex.rules.buffs[skill.toggles].id
            return in_reach != any(
                it.kind == kind and it.unit == self.me.id for it in self.view[Buff]
            )
        saved_for_heroes = skill.aim == "unit" or skill.levels[0] > 1
        if target and target.role != HERO and saved_for_heroes:
            return False
        return in_reach or skill.use == "escape"


def _aimed(command: Command, x: Fixed, y: Fixed, **fields: int) -> Orders:
    x, y = (fixed.clamp(each // ONE, 0, 16_000) for each in (x, y))
    return Orders(command=command, x=x, y=y, **fields)
