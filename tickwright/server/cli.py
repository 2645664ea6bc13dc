"""The `tickwright` command. Exit status: 0 success, 1 the check failed, 2 bad usage or input."""

import atexit
import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from io import TextIOWrapper

from tickwright import __version__
from tickwright.server.gc_pause import gc_paused

_WITH_WORKERS = {"play", "serve", "battle", "smoke"}

# The errors are listed by name, since importing them would load the simulation into a gateway.
_BAD_INPUT = (
    ("tickwright.protocol.errors", "TickwrightError"),
    ("tickwright.server.settings", "SettingsError"),
    ("tickwright.sim.errors", "RulesError"),
    ("tickwright.sim.errors", "SetupError"),
    ("tickwright.cluster.errors", "StoreError"),
    ("tickwright.sync.journal", "JournalError"),
    ("tickwright.transport.listeners", "ListenError"),
)


def _is_bad_input(error: Exception) -> bool:
    return any((kind.__module__, kind.__name__) in _BAD_INPUT for kind in type(error).__mro__)


def _head_start_for(command: list[str]) -> AbstractContextManager[None]:
    if not _WITH_WORKERS.intersection(command):
        return nullcontext()
    from tickwright.server.template_launch import head_start

    return head_start()


def _print_any_text() -> None:
    """Make any text printable. Windows gives a pipe or a file a legacy encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
            if stream.encoding != "utf-8":
                stream.reconfigure(errors="backslashreplace")


def main() -> None:
    """Run the command that the arguments name."""
    if sys.argv[1:] == ["--version"]:  # Typer loads all of Pydantic to read even one flag.
        print(f"tickwright {__version__}")
        return
    _print_any_text()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core.
    atexit.register(gc.freeze)  # A last collection through all of Numba would take half a second.
    try:
        with _head_start_for(sys.argv[1:2]):
            with gc_paused():
                from typer.main import get_command

                from tickwright.server.commands.listing import app

                program = get_command(app)
            program(prog_name="tickwright")
    except Exception as error:
        if not _is_bad_input(error):
            raise
        from tickwright.protocol import TickwrightError

        message = error.message if isinstance(error, TickwrightError) else error
        print(f"tickwright: {message}", file=sys.stderr)
        sys.exit(2)
