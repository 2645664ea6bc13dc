"""Nodes that arrange other nodes."""

from collections.abc import Sequence as Nodes
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from tickwright.combat.content.expressions import ZERO, Amount
from tickwright.combat.content.nodes import FAILURE, RUNNING, SUCCESS, Node, Plan, Status, Step
from tickwright.combat.content.tags import NO_TAGS, Tags
from tickwright.combat.content.values import BuffName, Choice, Listed, Model, Size, names_of
from tickwright.combat.engine.combat import RunContext
from tickwright.sim import ONE

MAX_PARALLEL = 62
"""One bit of a slot remembers each finished branch."""


class Sequence(Node):
    """Each in turn, until one fails."""

    sequence: Listed[Step]

    def children(self) -> Nodes[Node]:
        return self.sequence

    def advance(self, run: RunContext, at: int) -> Status:
        for place in range(run.state[at], len(self.sequence)):
            if (status := self.tick_child(run, at, place)) is not SUCCESS:
                run.state[at] = place
                return status
        return SUCCESS


class Select(Node):
    """The first that does not fail. If `reactive`, earlier ones are retried and can take over."""

    select: Listed[Step]
    reactive: bool = False
    every: Size = 0

    def children(self) -> Nodes[Node]:
        return self.select

    def advance(self, run: RunContext, at: int) -> Status:
        for place in range(0 if self.reactive else run.state[at], len(self.select)):
            if (status := self.tick_child(run, at, place)) is FAILURE:
                continue
            if place < run.state[at]:
                self.halt_children(run, at, place + 1)
            run.state[at] = place
            if self.reactive and place and status is RUNNING:
                run.poll(self.every)
            return status
        return FAILURE


class Parallel(Node):
    """All at once, until all succeed or one fails."""

    parallel: Annotated[Listed[Step], Field(max_length=MAX_PARALLEL)]

    def children(self) -> Nodes[Node]:
        return self.parallel

    def advance(self, run: RunContext, at: int) -> Status:
        for place in range(len(self.parallel)):
            if not run.state[at] >> place & 1:
                status = self.tick_child(run, at, place)
                if status is FAILURE:
                    return status
                run.state[at] |= (status is SUCCESS) << place
        return SUCCESS if run.state[at].bit_count() == len(self.parallel) else RUNNING


class Race(Node):
    """All at once, until the first ends. Its result is the race's."""

    race: Annotated[Listed[Step], Field(min_length=1)]

    def children(self) -> Nodes[Node]:
        return self.race

    def advance(self, run: RunContext, at: int) -> Status:
        for place in range(len(self.race)):
            if (status := self.tick_child(run, at, place)) is not RUNNING:
                return status
        return RUNNING


class Branch(Model):
    """One choice of a `choose`: a step, and the condition for taking it."""

    when: Amount | None = None
    do: Step


class Choose(Node):
    """The first branch whose condition holds: on entry, or again and again if `continuous`."""

    choose: Listed[Branch]
    continuous: bool = False
    otherwise: Choice[Literal["skip", "complete", "fail", "wait"]] = "skip"
    """With no match: go on, end the whole run as a success, fail, or wait for one."""
    every: Size = 0

    def children(self) -> Nodes[Node]:
        return [branch.do for branch in self.choose]

    def advance(self, run: RunContext, at: int) -> Status:
        chosen = run.state[at]
        if self.continuous or not chosen:
            numbered = enumerate(self.choose, 1)
            chosen = next((n for n, it in numbered if not it.when or it.when.evaluate(run)), 0)
            if chosen != run.state[at]:
                self.halt_children(run, at)
                run.state[at] = chosen
        if chosen:
            status = self.tick_child(run, at, chosen - 1)
            return run.poll(self.every) if self.continuous and status is RUNNING else status
        if self.otherwise == "wait":
            return run.poll(self.every)
        if self.otherwise == "complete":
            run.completed = True
        return FAILURE if self.otherwise == "fail" else SUCCESS


class _Wrapper(Node):
    def children(self) -> Nodes[Node]:
        return [vars(self)["do"]]


class Repeat(_Wrapper):
    """Runs a step `repeat` times or until it fails. With 0 it runs for ever, even if it fails."""

    repeat: Amount
    do: Step
    interval: Amount = ZERO

    def advance(self, run: RunContext, at: int) -> Status:
        times = self.repeat(run) // ONE
        endless = self.repeat == ZERO
        while endless or run.state[at] < times:
            if run.clock < run.state[at + 1]:
                return run.wait(run.state[at + 1] - run.clock)
            if not run.take_turn():
                return run.wait(1)
            status = self.tick_child(run, at)
            if status is RUNNING or (status is FAILURE and not endless):
                return status
            run.state[at] += not endless
            run.state[at + 1] = run.clock + max(run.combat.ticks(self.interval(run)), endless)
        return SUCCESS


class Timeout(_Wrapper):
    """Fails if `do` has not ended in time."""

    timeout: Amount
    do: Step

    def enter(self, run: RunContext, at: int) -> None:
        run.state[at] = run.clock + run.combat.ticks(self.timeout(run))

    def advance(self, run: RunContext, at: int) -> Status:
        if (status := self.tick_child(run, at)) is not RUNNING:
            return status
        return run.wait(run.state[at] - run.clock) if run.clock < run.state[at] else FAILURE


class Invert(Node):
    """Turns success into failure, and failure into success."""

    invert: Step

    def children(self) -> Nodes[Node]:
        return [self.invert]

    def advance(self, run: RunContext, at: int) -> Status:
        status = self.tick_child(run, at)
        return status if status is RUNNING else FAILURE if status is SUCCESS else SUCCESS


class Scope(Node):
    """The source holds these tags and buffs while it runs. `on_exit` runs however it ends."""

    scope: Step
    tags: Tags = NO_TAGS
    buffs: Listed[BuffName] = ()
    on_exit: Plan = ()

    def children(self) -> Nodes[Node]:
        return [self.scope]

    def enter(self, run: RunContext, at: int) -> None:
        run.combat.tags.add(run.source, *self.tags.names)
        for buff in self.buffs:
            run.combat.buffs.hold(buff, run)

    def advance(self, run: RunContext, at: int) -> Status:
        return self.tick_child(run, at)

    def leave(self, run: RunContext, at: int) -> None:
        run.combat.tags.remove(run.source, *self.tags.names)
        for buff in self.buffs:
            run.combat.buffs.release(buff, run)
        run.perform(self.on_exit)


def _read_behaviour(value: object, info: ValidationInfo) -> Any:
    names = names_of(info)
    return names.behaviour(names.resolve("behaviours", value))


class UseBehaviour(Node):
    """Runs one of the content's `behaviours` in place."""

    behaviour: Annotated[Any, PlainValidator(_read_behaviour), PlainSerializer(lambda it: it.name)]

    def children(self) -> Nodes[Node]:
        # It is None if that behaviour has problems of its own, and then nothing will be run.
        return [self.behaviour.do] if self.behaviour else []

    def advance(self, run: RunContext, at: int) -> Status:
        outer = run.definition  # Its params are its own.
        run.definition = self.behaviour
        status = self.tick_child(run, at)
        run.definition = outer
        return status

    def halt(self, run: RunContext, at: int) -> None:
        outer = run.definition
        run.definition = self.behaviour
        super().halt(run, at)
        run.definition = outer


COMPOSITES = (
    Sequence,
    Select,
    Parallel,
    Race,
    Choose,
    Repeat,
    Timeout,
    Invert,
    Scope,
    UseBehaviour,
)
