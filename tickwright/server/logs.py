"""structlog on standard error: readable on a terminal, JSON lines otherwise."""

import atexit
import logging
import queue
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import structlog

_MAX_QUEUED_LINES = 10_000
_FLUSH_WAIT_S = 2.0
_REMEMBERED_WARNINGS = 1024
_MAX_WARNING_CHARS = 2000


class _Writer:
    """Writes from a thread, so a stalled reader costs log lines rather than ticks."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_MAX_QUEUED_LINES)
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)
        self._thread.start()
        atexit.register(self._finish)

    def msg(self, line: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    debug = info = warning = error = critical = exception = msg

    def _run(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError, ValueError):
                sys.stderr.write(line + "\n")
                sys.stderr.flush()

    def _finish(self) -> None:
        self.msg(None)
        self._thread.join(_FLUSH_WAIT_S)


def configure_logs(level: str = "info", style: str = "auto", **context: object) -> None:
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
    writer = _Writer()
    threshold = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: writer,
    )
    send_warnings_to(log_warning)


@lru_cache(maxsize=_REMEMBERED_WARNINGS)
def log_warning(text: str, category: str, file: str, line: int) -> None:
    """Log a Python warning, unless it has been logged already."""
    structlog.get_logger().warning(
        "a Python warning", warning=text, category=category, file=file, line=line
    )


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
