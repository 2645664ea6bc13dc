"""structlog on standard error: readable on a terminal, JSON lines otherwise.

Importing structlog takes a tenth of a second, so a command that logs nothing never does.
"""

import atexit
import queue
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_MAX_QUEUED_LINES = 10_000
_FLUSH_WAIT_S = 2.0
_REMEMBERED_WARNINGS = 1024
_MAX_WARNING_CHARS = 2000


class _Writer:
    """Writes from a thread, so a stalled reader costs log lines rather than ticks."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_MAX_QUEUED_LINES)
        self._thread: threading.Thread | None = None
        atexit.register(self.stop)

    def start(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="log", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        if self._thread and self._thread.is_alive():
            self.msg(None)
            self._thread.join(_FLUSH_WAIT_S)

    def msg(self, line: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    debug = info = warning = error = critical = exception = msg

    def _run(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError, ValueError):
                sys.stderr.write(line + "\n")
                sys.stderr.flush()


_writer = _Writer()


class _AfterImport:
    """An import hook that calls `then` as soon as anything has imported structlog."""

    def __init__(self, then: Callable[[], None]) -> None:
        self._then = then

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "structlog" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_call(module: ModuleType) -> None:
                with _hidden("rich"):
                    # Hiding these halves structlog's import time. They serve only for fancier
                    # tracebacks.
                    execute(module)
                self._then()

            vars(spec.loader)["exec_module"] = execute_and_call
        return spec


@contextmanager
def _hidden(package: str) -> Iterator[None]:
    """Make a package seem not to be installed, unless it has been imported already."""
    modules: dict[str, Any] = sys.modules
    unseen = modules.setdefault(package, None) is None
    try:
        yield
    finally:
        if unseen:
            del modules[package]


def configure_logs(level: str = "info", style: str = "auto", **context: object) -> None:
    """Set up structlog: now if it has been imported, or else when it is."""
    configure = partial(_configure, level, style, context)
    if "structlog" in sys.modules:
        configure()
    else:
        sys.meta_path.insert(0, _AfterImport(configure))
    send_warnings_to(log_warning)


def stop_logs() -> None:
    """Write what is queued and end the thread that does so, until `configure_logs` is called."""
    _writer.stop()


def logger() -> Any:
    """structlog's logger, for a module that may have nothing to log."""
    import structlog

    return structlog.get_logger()


def _configure(level: str, style: str, context: dict[str, object]) -> None:
    import logging

    import structlog

    processors: list[Any] = [
        lambda _, __, event: {**event, **context},
        structlog.processors.add_log_level,
    ]
    if style == "console" or (style == "auto" and sys.stderr.isatty()):
        processors += [
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            # Values go through repr, so a player's text cannot forge a line or a terminal code.
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                repr_native_str=True,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ]
    else:
        processors += [
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ]
    _writer.start()
    threshold = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: _writer,
    )


@lru_cache(maxsize=_REMEMBERED_WARNINGS)
def log_warning(text: str, category: str, file: str, line: int) -> None:
    """Log a Python warning, unless it has been logged already."""
    logger().warning("a Python warning", warning=text, category=category, file=file, line=line)


def send_warnings_to(receiver: Callable[[str, str, str, int], None]) -> None:
    """Give `receiver` what `log_warning` takes for each Python warning, instead of printing it."""

    def show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: object = None,
        line: str | None = None,
    ) -> None:
        receiver(str(message)[:_MAX_WARNING_CHARS], category.__name__, filename, lineno)

    warnings.showwarning = show
