"""The errors and warnings that a simulation raises."""

from pathlib import PurePath
from traceback import extract_tb

_MAX_WORDS_CHARS = 500


class RulesError(Exception):
    """A game is declared wrongly, or its rules did something a world cannot allow."""


class SnapshotError(ValueError):
    """A snapshot, or its bytes, is not a state of this game's world."""


class UpgradeError(Exception):
    """A running match cannot move to new rules.

    A game's `upgrade` may raise it, with the reason in words for the operator.
    """


class SetupError(ValueError):
    """A game cannot be loaded, or does not accept a match's options, roster or frame."""


class KernelWarning(UserWarning):
    """Warns of rules that may not do what their source says. `tickwright check` fails on it."""


def error_in_words(error: BaseException) -> str:
    """An error in a game's code as one short line, with the place where that code raised it."""
    words = f"{type(error).__name__}: {error}"
    engine = PurePath(__file__).parents[1]
    for frame in reversed(extract_tb(error.__traceback__)):
        path = PurePath(frame.filename)
        is_games = not path.is_relative_to(engine) or path.is_relative_to(engine / "games")
        if is_games and path.is_absolute() and not isinstance(error, SyntaxError):
            words = f"{path.name}, line {frame.lineno}: {words}"
            break
    return words[:_MAX_WORDS_CHARS]
