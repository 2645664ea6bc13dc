"""Everything a game is written with. See docs/games.md."""

from tickwright.sim import fixed
from tickwright.sim.discovery import find_game
from tickwright.sim.errors import RulesError, SetupError, SnapshotError
from tickwright.sim.fixed import ONE, Fixed
from tickwright.sim.game import EntityPredictor, Game, GlobalPredictor, Option, Outcome
from tickwright.sim.grid import Grid
from tickwright.sim.kernels import Ints, Matrix, kernel, load_kernels
from tickwright.sim.rays import MISS, Box, ray_box, ray_boxes, ray_circle
from tickwright.sim.rng import Rng
from tickwright.sim.rows import Event, Input, Row
from tickwright.sim.schema import Audience, column, held, once
from tickwright.sim.seats import Frame, Presence, Seat, SeatChange, SeatChanged
from tickwright.sim.snapshot import Difference, Snapshot
from tickwright.sim.systems import Tick
from tickwright.sim.table import Batch, Table
from tickwright.sim.view import View
from tickwright.sim.visibility import Interest, Vision
from tickwright.sim.world import Setup, World

__all__ = [
    "MISS",
    "ONE",
    "Audience",
    "Batch",
    "Box",
    "Difference",
    "EntityPredictor",
    "Event",
    "Fixed",
    "Frame",
    "Game",
    "GlobalPredictor",
    "Grid",
    "Input",
    "Interest",
    "Ints",
    "Matrix",
    "Option",
    "Outcome",
    "Presence",
    "Rng",
    "Row",
    "RulesError",
    "Seat",
    "SeatChange",
    "SeatChanged",
    "Setup",
    "SetupError",
    "Snapshot",
    "SnapshotError",
    "Table",
    "Tick",
    "View",
    "Vision",
    "World",
    "column",
    "find_game",
    "fixed",
    "held",
    "kernel",
    "load_kernels",
    "once",
    "ray_box",
    "ray_boxes",
    "ray_circle",
]
