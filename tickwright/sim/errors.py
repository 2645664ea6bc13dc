"""What a simulation raises."""


class RulesError(Exception):
    """A game is declared wrongly, or its rules did something a world cannot allow."""


class SnapshotError(ValueError):
    """Bytes that are not a state of this game's world."""


class SetupError(ValueError):
    """Options, a roster or a frame that the game does not accept."""


class KernelWarning(UserWarning):
    """Rules that run, but may not do what their source says. `tickwright check` fails on these."""
