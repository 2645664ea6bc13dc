"""Makes identifiers from a game's names, which may be any text."""

import re
from collections.abc import Iterable


def pascal_case(name: str) -> str:
    """`rail_shot` as `RailShot`, in ASCII letters and digits, and never beginning with a digit."""
    joined = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", name))
    return joined if joined[:1].isalpha() else f"N{joined}"


class Scope:
    """The identifiers of one scope of generated code, no two of which may be alike."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._taken

    def claim(self, wanted: str) -> str:
        """`wanted` itself, or else with the lowest number after it that is free."""
        identifier, number = wanted, 1
        while identifier in self._taken:
            number += 1
            identifier = f"{wanted}{number}"
        self._taken.add(identifier)
        return identifier
