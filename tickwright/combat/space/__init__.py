"""Collision, motion and navigation. See docs/space.md."""

from tickwright.combat.space.bodies import Body, Group, Motion, Walls, Waypoint
from tickwright.combat.space.collision import (
    Obstacle,
    contact,
    is_free,
    overlaps,
    shapes_overlap,
    slide,
    sweep,
    sweep_obstacles,
)
from tickwright.combat.space.navigation import Route
from tickwright.combat.space.service import Movement, movement_part
from tickwright.combat.space.stepping import displacement

__all__ = [
    "Body",
    "Group",
    "Motion",
    "Movement",
    "Obstacle",
    "Route",
    "Walls",
    "Waypoint",
    "contact",
    "displacement",
    "is_free",
    "movement_part",
    "overlaps",
    "shapes_overlap",
    "slide",
    "sweep",
    "sweep_obstacles",
]
