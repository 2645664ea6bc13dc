"""The battle worker: many matches on one tick loop, their seats and their feeds."""
