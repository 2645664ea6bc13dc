"""The settings that are chosen for each match."""

from dataclasses import dataclass

from tickwright.sim.errors import SetupError


@dataclass(frozen=True)
class Option:
    """A setting that is chosen for each match, for `Game.options`.

    The rules read it with `world.option` or `world.options`.
    """

    name: str
    """The name by which rooms set it, and by which the rules read it."""
    default: int | str
    """Its value in a match that does not choose one."""
    low: int = 0
    """The least integer that it may be. It is ignored if there are `choices`."""
    high: int = 0
    """The greatest integer that it may be."""
    choices: tuple[str, ...] = ()
    """The words that it may be. With none, the option is an integer."""
    room_high: int | None = None
    """The most that players may ask a server for, unless its `option_limits` says otherwise."""
    lifted_by: str = ""
    """Another option. The rules ignore this one while that is not 0, and the page says so."""

    def parse(self, value: int | str) -> int | str:
        """Check a value or its text, and return it in the option's type. Raises SetupError."""
        text = str(value).strip()
        if self.choices:
            if text in self.choices:
                return text
            raise SetupError(
                f"option {self.name} must be one of {', '.join(self.choices)}, not {value!r}"
            )
        try:
            if self.low <= int(text) <= self.high:
                return int(text)
        except ValueError:
            pass
        raise SetupError(
            f"option {self.name} must be an integer from {self.low} to {self.high}, not {value!r}"
        )


TICKS = Option("ticks", 0, high=10_000_000)
"""Every game has this option: the tick at which the match ends, or 0 to play it out."""
