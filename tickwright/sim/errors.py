"""What a simulation raises."""


class RulesError(Exception):
    """A game is declared wrongly, or its rules did something a world cannot allow."""


class SnapshotError(ValueError):
    """Bytes that are not a state of this game's world."""


class SetupError(ValueError):
    """Options or a roster that the game does not accept."""
