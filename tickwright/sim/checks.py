"""Checks that a game's rules are deterministic."""

from itertools import islice

from tickwright.sim.kernels import exact_arithmetic
from tickwright.sim.seats import Frame
from tickwright.sim.world import World

_FIELDS_SHOWN = 5


class DeterminismError(AssertionError):
    """A tick that was run twice, from the same state and frame, gave different results.

    The message names the first fields that differ, and the likely cause.
    """


def step_checked(world: World, frame: Frame, *, rollback: bool, overflow: bool) -> None:
    """Step `world`, and run the same tick again in a fresh world restored from its bytes.

    `rollback` finds state kept outside the tables. `overflow` runs the second tick in exact
    arithmetic, and so finds integers that wrap in a kernel.
    """
    before = world.snapshot().to_bytes() if rollback or overflow else b""
    world.step(frame)
    if rollback:
        cause = "some state lives outside the tables"
        _compare(world, _step_afresh(world, before, frame), "after a rollback", cause)
    if overflow:
        try:
            with exact_arithmetic():
                twin = _step_afresh(world, before, frame)
        except (OverflowError, FloatingPointError) as error:
            raise DeterminismError(f"tick {world.tick} overflows: {error}") from error
        _compare(world, twin, "in exact arithmetic", "a kernel overflows 64 bits")


def _step_afresh(world: World, state: bytes, frame: Frame) -> World:
    twin = World(world.game, world.setup)
    twin.restore(twin.parse_snapshot(state, world.tick - 1))
    twin.step(frame)
    return twin


def _compare(world: World, twin: World, when: str, cause: str) -> None:
    found = [str(each) for each in islice(world.snapshot().diff(twin.snapshot()), _FIELDS_SHOWN)]
    if not found and world.announced != twin.announced:
        found = [f"events {world.announced} != {twin.announced}"]
    if not found and world.refusals != twin.refusals:
        found = [f"refusals {world.refusals} != {twin.refusals}"]
    if found:
        raise DeterminismError(f"tick {world.tick} differs {when}, so {cause}: {'; '.join(found)}")
