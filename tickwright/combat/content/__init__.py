"""Definitions: what a designer writes, checked and compiled. Nothing here has run state."""
