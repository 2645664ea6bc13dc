"""A few bytes of shared memory in which a worker shows its supervisor what it is doing.

This module is compiled, and heartbeat.pxd declares its classes' attributes.
"""

import mmap
from pathlib import Path

_SIZE = 34
IDLE = bytes(_SIZE - 2)


def heartbeat_tag_of(match_id: str) -> bytes:
    """A match's id, as `WorkerHeartbeat.enter` takes it."""
    return match_id.encode().ljust(len(IDLE), b"\0")[: len(IDLE)]


class WorkerHeartbeat:
    """A count of beats, a count of work done, and the match that is running.

    It outlasts a crash, so the match that caused one can be told from the bystanders.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._memory: mmap.mmap | bytearray = bytearray(_SIZE)
        if path:
            with path.open("a+b") as file:
                file.truncate(_SIZE)
                self._memory = mmap.mmap(file.fileno(), _SIZE)

    def close(self) -> None:
        """Let go of the file, which Windows cannot delete until then."""
        if isinstance(self._memory, mmap.mmap):
            self._memory.close()

    def beat(self) -> None:
        """Show that the event loop is turning."""
        self._memory[0] = self._memory[0] % 255 + 1

    def note_progress(self) -> None:
        """Show that a match's work is going forward, however long the loop's turn is."""
        self._memory[1] = self._memory[1] % 251 + 1

    def enter(self, tag: bytes) -> None:
        """Show that the worker is running the match with this tag, or is `IDLE`."""
        self._memory[2:] = tag

    @property
    def count(self) -> int:
        """A number that changes at each beat, and is 0 until the first."""
        return self._memory[0]

    @property
    def progress(self) -> int:
        """A number that changes at each `note_progress`."""
        return self._memory[1]

    @property
    def match_id(self) -> str:
        """The id of the match that the worker is running, or an empty string."""
        return self._memory[2:].rstrip(b"\0").decode(errors="replace")
