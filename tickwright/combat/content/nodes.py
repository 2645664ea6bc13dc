"""The one node runtime. A skill's phases, a flow, a machine and a tree are all made of nodes."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, TypeAlias

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from tickwright.combat.content.expressions import Amount
from tickwright.combat.content.names import describe
from tickwright.combat.content.values import Listed, Model, names_of
from tickwright.combat.problems import unknown

MAX_NESTING = 24
SLOTS = 2

AnyContext: TypeAlias = Any
"""What the engine runs a node with. Content lies below the engine, so it cannot name the class.

A subclass annotates `run` as `RunContext`, and `context` as `Context`.
"""

BUILT_IN_STEPS: list[type["Node"]] = []
"""The steps that all content may use. They drive the engine, so `combat.steps` registers them."""


class Status(Enum):
    """What a `Node` reports after a tick: that it is still running, or how it ended."""

    RUNNING = auto()
    """The node has not finished, and will be ticked again."""
    SUCCESS = auto()
    """The node has finished, and a sequence goes on to its next node."""
    FAILURE = auto()
    """The node has failed, and a sequence that it is in fails too."""


# An enum's members are slow to look up, and a run looks these up for every node.
RUNNING, SUCCESS, FAILURE = Status


class Node(Model):
    """A step of a skill or a behaviour that may take many ticks.

    To add your own, subclass it, write `advance`, and pass the class in the `steps` of `Rules`.
    Content names it by its first field.

    Every run shares the one node. So it keeps what it must remember in `run.state[at]` and
    `run.state[at + 1]`, two integers that start at 0 and are stored in the world.
    """

    @classmethod
    def keyword(cls) -> str:
        """The name by which content chooses this step, which is that of its first field."""
        return next(name for name in cls.model_fields if name not in ("when", "to"))

    def enter(self, run: AnyContext, at: int) -> None:
        """Override this to prepare. It is called before the first `advance`."""

    def advance(self, run: AnyContext, at: int) -> Status:
        """Override this to do one tick's work, and return a `Status`.

        To be called again, return `run.wait(ticks)`. A signal also wakes a run.
        """
        raise NotImplementedError

    def leave(self, run: AnyContext, at: int) -> None:
        """Override this to clean up.

        It is called once, whether the node finished or was stopped.
        """

    def children(self) -> Sequence["Node"]:
        """Override this to return the nodes that this one runs with `tick_child`."""
        return ()

    @cached_property
    def placed(self) -> list[tuple["Node", int]]:
        """Each child, and how far its slots are from this node's."""
        placed = []
        offset = SLOTS
        for child in self.children():
            placed.append((child, offset))
            offset += child.size
        return placed

    @cached_property
    def size(self) -> int:
        """How many slots of a run's state this node and all beneath it take."""
        return SLOTS + sum(child.size for child in self.children())

    def tick(self, run: AnyContext, at: int) -> Status:
        """Enter the node if need be, advance it, and leave it if it has ended.

        Override this instead of `advance` in a node that never waits and keeps no state.
        """
        if run.completed:
            return RUNNING
        if at not in run.state:
            run.state[at] = run.state[at + 1] = 0
            self.enter(run, at)
        status = self.advance(run, at)
        if status is not RUNNING:
            self.halt(run, at)
        return status

    def tick_child(self, run: AnyContext, at: int, place: int = 0) -> Status:
        """Tick the child at this place in `children`, and return its status."""
        child, offset = self.placed[place]
        return child.tick(run, at + offset)

    def halt_children(self, run: AnyContext, at: int, first: int = 0) -> None:
        """Stop each child that is running, from the place `first` on."""
        for child, offset in self.placed[first:]:
            if at + offset in run.state:
                child.halt(run, at + offset)

    def halt(self, run: AnyContext, at: int) -> None:
        """Stop this node and its children, if it is running, and free its slots."""
        if at in run.state:
            self.halt_children(run, at)
            self.leave(run, at)
            del run.state[at], run.state[at + 1]


class Action(Node):
    """A step that happens at once, in a plan, a skill or a behaviour.

    To add your own, subclass it, write `run`, and pass the class in the `steps` of `Rules`. Content
    names it by its first field.
    """

    when: Amount | None = None
    """A condition. While it is 0 the action is skipped, which counts as success."""

    def run(self, context: AnyContext) -> str | None:
        """Override this to act. Return None, or the reason why the action failed."""
        raise NotImplementedError

    def perform(self, context: AnyContext) -> bool:
        """Run the action if its `when` holds, and return False if it failed.

        The reason is traced.
        """
        if self.when and not self.when.evaluate(context):
            return True
        reason = self.run(context)
        if reason:
            context.trace_failure(context.source, self.keyword(), reason)
        return not reason

    def tick(self, run: AnyContext, at: int) -> Status:
        """Perform the action as a node, which succeeds or fails in this tick."""
        return SUCCESS if run.completed or self.perform(run) else FAILURE


def _step_class(value: Mapping[str, Any], steps: Mapping[str, type[Node]], what: str) -> type[Node]:
    named = [steps[key] for key in value if key in steps]
    if not named:
        fields = {name for step in steps.values() for name in step.model_fields}
        odd = [key for key in value if key not in fields] or list(value) or [""]
        raise ValueError(unknown(what, str(odd[0]), steps))
    # Some fields share a name with a step, as `timeout` does in `until`.
    for step in named:
        if all(other.keyword() in step.model_fields for other in named):
            return step
    both = " and ".join(step.keyword() for step in named)
    raise ValueError(f"{both} are separate steps; give each a table of its own")


def _reader(base: type[Node], what: str) -> PlainValidator:
    def read(value: object, info: ValidationInfo) -> Node:
        names = names_of(info)
        if base is Node and isinstance(value, list | tuple):
            value = value[0] if len(value) == 1 else {"sequence": value}
        if not isinstance(value, Mapping):
            raise ValueError(f"expected a step such as {{ damage = 10 }}, not {describe(value)}")
        step = _step_class(value, names.steps, what)
        if not issubclass(step, base):
            raise ValueError(
                f"{step.keyword()} takes time, so it belongs in a skill or a behaviour"
            )
        if names.depth >= MAX_NESTING:
            raise ValueError(f"steps are nested more than {MAX_NESTING} deep")
        names.depth += 1
        names.deepest = max(names.deepest, names.depth)
        try:
            return step.model_validate(value, context=names)
        finally:
            names.depth -= 1

    return PlainValidator(read)


_AS_SOURCE = PlainSerializer(lambda step: step.source())

Step: TypeAlias = Annotated[Node, _reader(Node, "action or node"), _AS_SOURCE]
"""A content field that takes a node, an action, or a list of them to run in sequence."""
Plan: TypeAlias = Listed[Annotated[Action, _reader(Action, "action"), _AS_SOURCE]]
"""A content field that takes actions. `Context.perform` runs them all, even if some fail."""
