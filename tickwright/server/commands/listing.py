"""The list of commands, as a Typer program that imports only the one that is run."""

from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from tickwright import __version__
from tickwright.server.gc_pause import gc_paused

# Where each command is in `tickwright.server.commands`, and the first line of its own help.
_COMMANDS = {
    "play": ("play:play", "Start a server, and open a page with a room to play in."),
    "serve": ("serve:serve", "Run a gateway and supervised battle workers."),
    "bots": ("bots:bots", "Play real matches on a running server."),
    "smoke": (
        "smoke:smoke",
        "Start a server, play every transport in both modes, verify the replays, and clean up.",
    ),
    "sim": ("sim:sim", "Play a match between bots with no sockets, as fast as it goes."),
    "new": (
        "authoring:new",
        "Make a small working game, with rules, content, a bot, a view and tests.",
    ),
    "check": (
        "authoring:check",
        "Find mistakes in a game's declarations, content and predictors, and any non-determinism.",
    ),
    "catalog": (
        "authoring:catalog",
        "Write one HTML page of a game's units, skills, items, stat keys and hooks.",
    ),
    "generate": (
        "generate:generate",
        "Write a client's types for a game's tables, events, input, commands and options.",
    ),
    "gateway": ("serve:gateway", "Run one gateway of a cluster."),
    "battle": ("serve:battle", "Run one host's supervised battle workers for a cluster."),
    "compile": (
        "serve:compile_kernels",
        "Fill the kernel cache, as when building an image, "
        "so that a worker's first start is quick.",
    ),
    "query": ("query:query", "Ask a running server about its players, worlds and abilities."),
    "mcp": (
        "query:mcp",
        "Offer the queries as read-only Model Context Protocol tools, "
        "on standard input and output.",
    ),
    "replay": ("replay:app", "Work with a recorded match."),
    "admin": ("admin:app", "Operate a running server."),
}


class _LazyGroup(TyperGroup):
    """Lists stand-ins for the commands, and imports only the one that is run."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in _COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in _COMMANDS:
            self.add_command(load_command(args[0]))
        return super().resolve_command(ctx, args)


@gc_paused()
def load_command(name: str) -> Any:
    """Import a command, and return it as Typer runs it."""
    place, _ = _COMMANDS[name]
    found = resolve_name(f"tickwright.server.commands.{place}")
    holder = typer.Typer()
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(found)
    return typer.main.get_group(holder).commands[name]


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tickwright {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """An authoritative multiplayer game server."""
    from tickwright.server.logs import configure_logs

    configure_logs()
