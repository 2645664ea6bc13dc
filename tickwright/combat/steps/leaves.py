"""Nodes that wait, test, or have the unit do something that takes time."""

from typing import Literal

from tickwright.combat.content.expressions import ZERO, Amount
from tickwright.combat.content.nodes import Node, Plan, Status
from tickwright.combat.content.targets import Targets
from tickwright.combat.content.values import Choice, Listed, Model, SignalName, Size, SkillName
from tickwright.combat.engine.combat import RunContext
from tickwright.combat.tables import Run
from tickwright.sim import ONE, fixed

RUNNING, SUCCESS, FAILURE = Status
_REPLAN_S = ONE // 2


class Wait(Node):
    """A delay, in seconds."""

    wait: Amount

    def enter(self, run: RunContext, at: int) -> None:
        run.state[at] = run.clock + run.combat.ticks(self.wait(run))

    def advance(self, run: RunContext, at: int) -> Status:
        return run.wait(run.state[at] - run.clock) if run.clock < run.state[at] else SUCCESS


class Gate(Node):
    """Succeeds if the condition holds, and fails if not."""

    gate: Amount

    def tick(self, run: RunContext, at: int) -> Status:
        return SUCCESS if self.gate.evaluate(run) else FAILURE


class _WaitWithTimeout(Node):
    """A node that waits for something, and fails at its `timeout`."""

    def enter(self, run: RunContext, at: int) -> None:
        timeout = vars(self)["timeout"]
        run.state[at] = run.clock + run.combat.lasts(timeout, timeout(run))

    def keep_waiting(self, run: RunContext, at: int) -> Status:
        return run.wait(run.state[at] - run.clock) if run.clock < run.state[at] else FAILURE


class Until(_WaitWithTimeout):
    """Waits for a condition, testing it `every` so many seconds. It fails at its `timeout`."""

    until: Amount
    timeout: Amount = ZERO
    every: Size = 0

    def advance(self, run: RunContext, at: int) -> Status:
        if self.until.evaluate(run):
            return SUCCESS
        run.poll(self.every)
        return self.keep_waiting(run, at)


class WaitFor(_WaitWithTimeout):
    """Waits for a signal. It fails at its `timeout`."""

    wait_for: SignalName
    timeout: Amount = ZERO

    def advance(self, run: RunContext, at: int) -> Status:
        was_waiting = bool(run.state[at + 1])
        run.state[at + 1] = 1
        if not run.heard(self.wait_for, was_waiting):
            return self.keep_waiting(run, at)
        run.consume(self.wait_for)
        return SUCCESS


class Moment(Model):
    """One entry of a `timeline`: a plan, and its time in seconds."""

    at: Size
    do: Plan


class Timeline(Node):
    """Plans at set times after it starts."""

    timeline: Listed[Moment]

    def enter(self, run: RunContext, at: int) -> None:
        run.state[at + 1] = run.clock

    def advance(self, run: RunContext, at: int) -> Status:
        for moment in sorted(self.timeline, key=lambda each: each.at)[run.state[at] :]:
            if (left := run.state[at + 1] + run.combat.ticks(moment.at) - run.clock) > 0:
                return run.wait(left)
            run.state[at] += 1
            run.perform(moment.do)
        return SUCCESS


class Find(Node):
    """Makes the best of these units the run's target, and fails if there is none."""

    find: Targets

    def tick(self, run: RunContext, at: int) -> Status:
        found = run.combat.targets.select(self.find, run)
        if found:
            run.aim_at(run.combat.unit(found[0]))
        return SUCCESS if found else FAILURE


class MoveTo(Node):
    """Walks by a path until `within` reach. It fails if the target dies or there is no way."""

    move_to: Choice[Literal["target", "point"]]
    within: Amount = ZERO

    def advance(self, run: RunContext, at: int) -> Status:
        unit = run.source
        movement = run.combat.movement
        if self.move_to == "target" and not run.target.hp:
            return FAILURE
        x, y = run.spot(self.move_to)
        touching = unit.radius + (run.target.radius if self.move_to == "target" else 0)
        if fixed.length(x - unit.x, y - unit.y) <= self.within(run) + touching:
            return SUCCESS
        if run.clock >= run.state[at]:
            if run.state[at] and self.move_to == "point" and not movement.is_travelling(unit):
                return FAILURE
            run.state[at] = run.clock + run.combat.ticks(_REPLAN_S)
            movement.go_to(unit, x, y)
            run.state[at + 1] = run.combat.world.new_id()
        return run.wait(1)

    def leave(self, run: RunContext, at: int) -> None:
        # Ids rise, so a path with a higher one is one that something else has begun.
        if run.combat.movement.path_id(run.source) < run.state[at + 1]:
            run.combat.movement.stop(run.source)


class Cast(Node):
    """Casts a skill at the run's target and waits for it to end. It fails if that is refused."""

    cast: SkillName

    def advance(self, run: RunContext, at: int) -> Status:
        skills = run.combat.skills
        if not run.state[at]:
            target = run.target if run.target.id else None
            point = run.spot("target")
            if skills.press(run.source, self.cast, target=target, point=point, cause=run):
                return FAILURE
            run.state[at] = skills.casting(run.source, self.cast)[-1].id
        return run.wait(1) if run.state[at] in run.combat.world[Run] else SUCCESS

    def leave(self, run: RunContext, at: int) -> None:
        if cast := run.combat.world[Run].get(run.state[at]):
            run.combat.runs.stop(cast, "its behaviour moved on")


LEAVES = (Wait, Gate, Until, WaitFor, Timeline, Find, MoveTo, Cast)
