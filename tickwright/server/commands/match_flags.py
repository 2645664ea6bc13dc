"""Flags that describe a match, shared by `sim` and `bots`."""

from typing import Annotated

import typer

GameFlag = Annotated[
    str, typer.Option(help="An installed game, a game's folder, or module:object.")
]
TicksFlag = Annotated[int | None, typer.Option(min=1, help="End the match at this tick.")]
PlayersFlag = Annotated[int | None, typer.Option(min=1, help="Seats in a match.")]
OptionFlag = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="A game option; may be repeated.")
]


def match_options(pairs: list[str] | None, ticks: int | None) -> dict[str, int | str]:
    """A match's options, from each `--option KEY=VALUE` and from `--ticks`."""
    options: dict[str, int | str] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE", param_hint="--option")
        options[key.strip()] = value
    return options | {"ticks": ticks} if ticks else options
