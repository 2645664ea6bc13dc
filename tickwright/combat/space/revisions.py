"""The toolkit's revisions. Code that one of them changed keeps its earlier behaviour too."""

from tickwright.combat.space.bodies import Journey
from tickwright.sim import Revision

SECOND_REVISION = Revision("toolkit", 2, tables=(Journey,))
"""Sweeps follow moving units, paths are mended, auras leave no gaps, and jumps strand nobody."""
