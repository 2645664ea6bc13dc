"""The combat toolkit: mechanisms that a game picks from. See docs/combat.md."""

from tickwright.combat.authored import game_from
from tickwright.combat.content.definitions import (
    AreaType,
    BuffType,
    Definition,
    ProjectileType,
    Skill,
    UnitType,
)
from tickwright.combat.content.expressions import Amount
from tickwright.combat.content.library import Library
from tickwright.combat.content.maps import GameMap, MapObject
from tickwright.combat.content.nodes import Action, Node, Plan, Status, Step
from tickwright.combat.content.triggers import Hook, hook
from tickwright.combat.content.values import Choice, Listed, Model, Number, Size, Whole, one_of
from tickwright.combat.engine.combat import Combat, Context, RunContext
from tickwright.combat.engine.skills import Refusal
from tickwright.combat.engine.trace import Cause
from tickwright.combat.part import combat_part
from tickwright.combat.problems import ContentError, ContentWarning, Problem
from tickwright.combat.rules import Rules
from tickwright.combat.space import (
    Body,
    Group,
    Movement,
    Obstacle,
    Route,
    Walls,
    contact,
    displacement,
    is_free,
    movement_part,
    overlaps,
    shapes_overlap,
    slide,
    sweep,
    sweep_obstacles,
)
from tickwright.combat.steps.base import UnitAction
from tickwright.combat.tables import (
    NEVER,
    Ability,
    Area,
    Block,
    Buff,
    Cue,
    Died,
    Heal,
    Hit,
    Projectile,
    Run,
    Unit,
)

__all__ = [
    "NEVER",
    "Ability",
    "Action",
    "Amount",
    "Area",
    "AreaType",
    "Block",
    "Body",
    "Buff",
    "BuffType",
    "Cause",
    "Choice",
    "Combat",
    "ContentError",
    "ContentWarning",
    "Context",
    "Cue",
    "Definition",
    "Died",
    "GameMap",
    "Group",
    "Heal",
    "Hit",
    "Hook",
    "Library",
    "Listed",
    "MapObject",
    "Model",
    "Movement",
    "Node",
    "Number",
    "Obstacle",
    "Plan",
    "Problem",
    "Projectile",
    "ProjectileType",
    "Refusal",
    "Route",
    "Rules",
    "Run",
    "RunContext",
    "Size",
    "Skill",
    "Status",
    "Step",
    "Unit",
    "UnitAction",
    "UnitType",
    "Walls",
    "Whole",
    "combat_part",
    "contact",
    "displacement",
    "game_from",
    "hook",
    "is_free",
    "movement_part",
    "one_of",
    "overlaps",
    "shapes_overlap",
    "slide",
    "sweep",
    "sweep_obstacles",
]
