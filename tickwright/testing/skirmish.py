"""A small scene for testing skills: place units, cast, advance, assert and explain."""

from typing import Any

from tickwright.combat import Combat, Refusal, Rules, Unit, combat_part
from tickwright.combat.content.values import from_fixed, to_fixed
from tickwright.combat.engine.trace import DECISIONS
from tickwright.sim import Frame, Game, Input, Setup, World
from tickwright.sim.checks import step_checked

Spot = tuple[float, float]


class NoInput(Input):
    """The input of a scene that has no players."""


class Skirmish:
    """A small world for testing combat content: place units, cast skills, advance, and assert.

    Numbers go in and come out as they are written in content, not as `Fixed`. Every tick is also
    run again in a world restored from its bytes, unless `check_rollback` is off. A tick that then
    differs raises `DeterminismError`.
    """

    def __init__(
        self, rules: Rules | Game, *, seed: int = 0, check_rollback: bool = True, **part: Any
    ) -> None:
        """With `Rules`, the world is empty and `part` goes to `combat_part`. A `Game` is set up."""
        if isinstance(rules, Rules):
            systems = [combat_part(rules, **part)]
            rules = Game(name="skirmish", version=1, input=NoInput, systems=systems)
        self.world = World(rules, Setup.filled(rules, rules.min_players, seed))
        """The scene's world."""
        self.combat = self.world.service(Combat)
        """The world's `Combat`, for whatever these methods do not cover."""
        self.combat.trace.start()
        self._check_rollback = check_rollback

    def spawn(self, name: str, at: Spot = (0, 0), *, team: int = 0, **columns: int) -> Unit:
        """Place a unit of the kind that the content calls `name`.

        `columns` set its other fields.
        """
        x, y = map(to_fixed, at)
        return self.combat.units.spawn(name, team=team, x=x, y=y, **columns)

    def cast(
        self, unit: Unit, skill: str, at: Unit | Spot | None = None, *, rank: int | None = None
    ) -> Refusal:
        """Press a skill, and run the tick on which it starts.

        `at` is a target or a point. The unit first learns the skill if it has to, or if `rank` is
        given. The result says why the press was refused, if it was.
        """
        skills = self.combat.skills
        known = skills.ability(unit, skill)
        if rank is not None or not (known and known.rank):
            skills.learn(unit, skill, 1 if rank is None else rank)
        point = (to_fixed(at[0]), to_fixed(at[1])) if isinstance(at, tuple) else None
        refusal = skills.press(
            unit, skill, target=at if isinstance(at, Unit) else None, point=point
        )
        self.step()
        return refusal

    def step(self, ticks: int = 1) -> None:
        """Run a number of ticks."""
        for _ in range(ticks):
            step_checked(self.world, Frame(), rollback=self._check_rollback, overflow=False)

    def advance(self, seconds: float) -> None:
        """Run as many ticks as make up this much time."""
        self.step(self.combat.ticks(to_fixed(seconds)))

    def read(self, unit: Unit, name: str = "hp") -> float:
        """Return a unit's health, mana, coordinate or attribute by its name, as a plain number."""
        return from_fixed(getattr(unit, name))

    def buffs(self, unit: Unit) -> dict[str, int]:
        """Return the stacks of each of a unit's buffs that is not paused, by name."""
        kinds = self.combat.rules.buffs
        found = dict[str, int]()
        for buff in self.combat.buffs.on(unit):
            if not buff.paused:
                found[kinds[buff.kind].name] = found.get(kinds[buff.kind].name, 0) + buff.stacks
        return found

    def explain(self, unit: Unit | None = None, kind: str = "damage") -> str:
        """Return the causes of the last damage, or of another kind of result, one to a line."""
        last = self.combat.trace.last(kind, unit.id if unit else 0)
        return "\n".join(map(str, last.chain())) if last else f"there has been no {kind}"

    def decisions(self, unit: Unit | None = None) -> list[str]:
        """List what was lately blocked, refused, paused, resumed, ended or interrupted, and why."""
        return [
            f"{each.kind} {each.name}: {each.detail}"
            for each in self.combat.trace.recent
            if each.kind in DECISIONS and (unit is None or each.target == unit.id)
        ]
