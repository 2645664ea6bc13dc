"""Actions and nodes: the steps of which plans, skills and behaviours are made.

Importing `tickwright.combat` registers them here, so `Rules` knows them without importing them.
"""

from tickwright.combat.content.nodes import BUILT_IN_STEPS
from tickwright.combat.steps.composites import COMPOSITES
from tickwright.combat.steps.control import CONTROL
from tickwright.combat.steps.effects import EFFECTS
from tickwright.combat.steps.leaves import LEAVES
from tickwright.combat.steps.machine import Machine
from tickwright.combat.steps.spatial import SPATIAL

BUILT_IN_STEPS.extend((*EFFECTS, *SPATIAL, *CONTROL, *COMPOSITES, Machine, *LEAVES))
