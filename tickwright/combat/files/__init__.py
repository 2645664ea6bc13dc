"""Reads a content folder into plain data. See docs/content-files.md."""

from tickwright.combat.files.cells import Cell
from tickwright.combat.files.folder import read_folder
from tickwright.combat.files.sources import Sources
from tickwright.combat.files.toml import read_toml

__all__ = ["Cell", "Sources", "read_folder", "read_toml"]
