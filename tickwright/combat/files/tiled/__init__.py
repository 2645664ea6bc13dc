"""Reads Tiled's maps, with the tilesets, templates and classes that they use."""

from tickwright.combat.files.tiled.maps import Maps

__all__ = ["Maps"]
