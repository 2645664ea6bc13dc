"""The games that ship with Tickwright. Each uses only the public API of `tickwright.sim`."""
