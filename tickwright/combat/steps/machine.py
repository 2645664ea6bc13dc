"""A state machine as a node. A state's `do` may be another machine."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

from pydantic import model_validator

from tickwright.combat.content.expressions import Amount
from tickwright.combat.content.nodes import Node, Plan, Status, Step
from tickwright.combat.content.values import Keyed, Listed, Model, Name, SignalName, Size
from tickwright.combat.engine.combat import RunContext
from tickwright.combat.problems import unknown
from tickwright.combat.steps.composites import Sequence as InTurn

_IDLE = InTurn.model_construct(sequence=())


class Transition(Model):
    """A way from one state `to` another, which is taken when all its conditions hold.

    One that has no conditions is taken when the state's `do` ends.
    """

    to: Name
    when: Amount | None = None
    after: Amount | None = None
    on: SignalName | None = None


class State(Model):
    """One state of a machine: what it does, and its ways out."""

    do: Step | None = None
    on_enter: Plan = ()
    on_exit: Plan = ()
    next: Listed[Transition] = ()
    """With none, the machine ends when this state's `do` does, with its result."""


class Machine(Node):
    """A state machine, which begins in the state `start`."""

    machine: Keyed[dict[Name, State]]
    start: Name
    every: Size = 0

    @model_validator(mode="after")
    def _states_exist(self) -> Self:
        targets = (each.to for state in self.machine.values() for each in state.next)
        for name in (self.start, *targets):
            if name not in self.machine:
                raise ValueError(unknown("state", name, self.machine))
        return self

    @cached_property
    def order(self) -> list[str]:
        return sorted(self.machine)

    def children(self) -> Sequence[Node]:
        return [self.machine[name].do or _IDLE for name in self.order]

    # The first slot is twice the state's place, plus one once its `do` has ended. The second is
    # when the state was entered.

    def enter(self, run: RunContext, at: int) -> None:
        self._enter_state(run, at, self.start)

    def advance(self, run: RunContext, at: int) -> Status:
        # A ring of transitions that are all ready goes round at most once a tick.
        for _ in self.order:
            place, ended = divmod(run.state[at], 2)
            state = self.machine[self.order[place]]
            taken = self._ready(run, at, state)
            if taken is None and not ended:
                status = self.tick_child(run, at, place)
                if status is Status.RUNNING or run.completed or not state.next:
                    return status
                run.state[at] += 1
                taken = next((it for it in state.next if not (it.when or it.after or it.on)), None)
            if taken is None:
                return Status.RUNNING
            self.halt_children(run, at)
            self.leave(run, at)
            self._enter_state(run, at, taken.to)
        return run.wait(1)

    def leave(self, run: RunContext, at: int) -> None:
        run.perform(self.machine[self.order[run.state[at] // 2]].on_exit)

    def _enter_state(self, run: RunContext, at: int, name: str) -> None:
        run.state[at], run.state[at + 1] = 2 * self.order.index(name), run.clock
        run.perform(self.machine[name].on_enter)

    def _ready(self, run: RunContext, at: int, state: State) -> Transition | None:
        for each in state.next:
            left = each.after and run.state[at + 1] + run.combat.ticks(each.after(run)) - run.clock
            if left and left > 0:
                run.wait(left)
            elif each.on and not run.heard(each.on, run.state[at + 1] < run.clock):
                continue
            elif each.when and not each.when.evaluate(run):
                run.poll(self.every)
            elif each.when or each.after or each.on:
                if each.on:
                    run.consume(each.on)
                return each
        return None
