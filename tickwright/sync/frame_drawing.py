"""What a client on the frame feed draws: a copy of its world, smoothed between ticks."""

from typing import Any

from tickwright.sim import View, World
from tickwright.sim.jumps import ANY_ROW, Jump
from tickwright.sync.schedule import MAX_SPEED
from tickwright.sync.smooth_columns import SmoothColumns
from tickwright.sync.smoothing import Sample, Smoother


class _WorldCopy(View):
    def __init__(self, world: World) -> None:
        super().__init__([table.kind for table in world.tables], world.options)
        self._tick = 0
        self._world = world

    def __getattr__(self, name: str) -> Any:
        """Programs read `over`, `setup` and the like from what they draw, as from the world."""
        return getattr(self._world, name)

    @property
    def tick(self) -> int:
        return self._tick

    def show(self, world: World) -> None:
        for ours, theirs in zip(self.tables, world.tables, strict=True):
            if len(ours) or len(theirs):
                ours.reset(len(theirs))[:] = theirs.matrix()
        self._tick = world.tick
        self._world = world


class FrameDrawing:
    """Follows the confirmed and the predicted world as they run, rollbacks included."""

    def __init__(self, world: World, speed: int) -> None:
        """`world` is the one that the client is showing."""
        specs = {kind: kind.__table__ for kind in world.game.tables}
        tables = {kind: SmoothColumns(spec, spec.columns) for kind, spec in specs.items()}
        self._smoother = Smoother(tables, world.game.tick_hz)
        self._smoother.set_pace(speed, paused=False)
        self._samples: dict[int, Sample] = {}
        """The last few ticks that were run, each as it was most recently."""
        self._copy = _WorldCopy(world)
        self._copy.show(world)
        self._take_sample(world)

    def set_speed(self, speed: int) -> None:
        """Note how many of the match's ticks each of the client's now covers."""
        self._smoother.set_pace(speed, paused=False)

    def note_step(self, world: World) -> None:
        """Record the tick that the confirmed or the predicted world has just run."""
        self._smoother.note_jumps(Jump(it, world.tick) for it in world.jump_log.ids_at(world.tick))
        self._take_sample(world)

    def note_checkpoint(self, tick: int) -> None:
        """Note that the client has gone to a tick without running those before it."""
        self._smoother.note_jumps([Jump(ANY_ROW, tick)])
        self._samples.clear()

    def begin_tick(self, world: World, confirmed_tick: int, due_at: float, now: float) -> None:
        """Start drawing the way to `world` as it is now."""
        self._take_sample(world)
        self._smoother.begin_tick(self._samples.get, world.tick, confirmed_tick, due_at, now)
        self._samples = {world.tick: self._samples[world.tick]}
        self._copy.show(world)

    def view_at(self, now: float) -> View:
        """The copy of the world, with its smooth columns as they should be drawn now."""
        self._smoother.write(self._copy, now)
        return self._copy

    def _take_sample(self, world: World) -> None:
        self._samples.pop(world.tick - MAX_SPEED - 1, None)
        self._samples[world.tick] = {
            kind: world[kind].matrix()[:, [0, *smooth.places]]
            for kind, smooth in self._smoother.tables.items()
        }
