"""The `tickwright` command. Exit status: 0 success, 1 the check failed, 2 bad usage or input."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from tickwright import __version__
from tickwright.protocol import TickwrightError
from tickwright.server.commands import (
    admin,
    authoring,
    bots,
    play,
    query,
    replay,
    serve,
    sim,
    smoke,
)
from tickwright.server.logs import configure_logs
from tickwright.server.settings import SettingsError
from tickwright.store.errors import StoreError
from tickwright.transport.listeners import ListenError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (play.play, serve.serve, bots.bots, smoke.smoke, sim.sim):
    app.command()(command)
app.add_typer(replay.app, name="replay")
for tool in (authoring.new, authoring.check, authoring.catalog):
    app.command()(tool)
app.command()(serve.gateway)
app.command()(serve.battle)
app.command("compile")(serve.compile_kernels)
app.add_typer(admin.app, name="admin")
app.command()(query.query)
app.command()(query.mcp)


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
    configure_logs()


def _bad_input() -> tuple[type[Exception], ...]:
    # Imported only once something has gone wrong, so that the gateway never loads a simulation.
    from tickwright.sim import RulesError, SetupError
    from tickwright.sync.journal import JournalError

    settings = (SettingsError, ListenError, StoreError, TickwrightError)
    return (*settings, RulesError, SetupError, JournalError)


def main() -> None:
    atexit.register(gc.freeze)  # A last collection through all of Numba would take half a second.
    try:
        app(prog_name="tickwright")
    except Exception as error:
        if not isinstance(error, _bad_input()):
            raise
        message = error.message if isinstance(error, TickwrightError) else error
        print(f"tickwright: {message}", file=sys.stderr)
        sys.exit(2)
