"""Everything a game is written with. See docs/games.md."""

from tickwright.sim import fixed
from tickwright.sim.commands import Command
from tickwright.sim.discovery import find_game
from tickwright.sim.drop_in import DropIn
from tickwright.sim.errors import RulesError, SetupError, SnapshotError, UpgradeError
from tickwright.sim.fixed import ONE, Fixed
from tickwright.sim.game import Game, PickCard
from tickwright.sim.grid import Grid
from tickwright.sim.jumps import Jumps, mark_jump
from tickwright.sim.kernels import Ints, Matrix, kernel, lazy_kernel, load_kernels
from tickwright.sim.keys import Index
from tickwright.sim.old_world import OldWorld
from tickwright.sim.options import Option
from tickwright.sim.outcome import Outcome
from tickwright.sim.parts import Part, Revision
from tickwright.sim.predictors import EntityPredictor, GlobalPredictor
from tickwright.sim.profiler import Profiler
from tickwright.sim.rays import Box, ray_box, ray_boxes, ray_circle
from tickwright.sim.rng import Rng
from tickwright.sim.rows import Event, Input, Row
from tickwright.sim.schema import Audience, column, held, once
from tickwright.sim.seats import Frame, Presence, Seat, SeatChange, SeatChanged
from tickwright.sim.services import Lifetime, Service
from tickwright.sim.slabs import MISS
from tickwright.sim.snapshot import Difference, Snapshot
from tickwright.sim.spatial import SpatialIndex, SweepAndPrune
from tickwright.sim.systems import Tick
from tickwright.sim.table import Batch, Table
from tickwright.sim.text import Text
from tickwright.sim.trees import Bvh, Quadtree
from tickwright.sim.view import View
from tickwright.sim.visibility import Interest, Vision
from tickwright.sim.world import Setup, World

__all__ = [
    "MISS",
    "ONE",
    "Audience",
    "Batch",
    "Box",
    "Bvh",
    "Command",
    "Difference",
    "DropIn",
    "EntityPredictor",
    "Event",
    "Fixed",
    "Frame",
    "Game",
    "GlobalPredictor",
    "Grid",
    "Index",
    "Input",
    "Interest",
    "Ints",
    "Jumps",
    "Lifetime",
    "Matrix",
    "OldWorld",
    "Option",
    "Outcome",
    "Part",
    "PickCard",
    "Presence",
    "Profiler",
    "Quadtree",
    "Revision",
    "Rng",
    "Row",
    "RulesError",
    "Seat",
    "SeatChange",
    "SeatChanged",
    "Service",
    "Setup",
    "SetupError",
    "Snapshot",
    "SnapshotError",
    "SpatialIndex",
    "SweepAndPrune",
    "Table",
    "Text",
    "Tick",
    "UpgradeError",
    "View",
    "Vision",
    "World",
    "column",
    "find_game",
    "fixed",
    "held",
    "kernel",
    "lazy_kernel",
    "load_kernels",
    "mark_jump",
    "once",
    "ray_box",
    "ray_boxes",
    "ray_circle",
]
