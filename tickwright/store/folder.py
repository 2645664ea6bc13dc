"""The data folder: its layout, the secrets kept in it, and work on its disk."""

import asyncio
import codecs
import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tickwright.cluster.errors import Condition, OutageError, StoreError
from tickwright.cluster.health import StoreHealth
from tickwright.store.files import delete_file, move_file, try_lock

T = TypeVar("T")

MIN_SECRET_CHARS = 32
_CONDITIONS: dict[int | None, Condition] = {
    errno.ENOSPC: Condition.FULL,
    errno.EDQUOT: Condition.FULL,
    errno.EROFS: Condition.READ_ONLY,
    errno.EACCES: Condition.READ_ONLY,
    errno.EFBIG: Condition.JOURNAL_TOO_LONG,
}


def replay_name(match_id: str) -> str:
    """Return the archive's name for a match's replay."""
    return f"{match_id}.replay"


def world_replay_name(match_id: str, end_offset: int) -> str:
    """Return the archive's name for a running world's replay that ends at this journal offset."""
    return f"{match_id}.{end_offset:014}.replay"


def report_name(match_id: str, number: int) -> str:
    """Return the archive's name for one of a match's desync reports."""
    return f"{match_id}.desync-{number}.json"


@dataclass(frozen=True)
class DataFolder:
    """The paths under a server's `data_dir`."""

    root: Path

    @property
    def database(self) -> Path:
        """The SQLite file, which is used unless the settings name another database."""
        return self.root / "tickwright.db"

    @property
    def asleep(self) -> Path:
        """The folder with a subfolder for each sleeping match's journal."""
        return self.root / "asleep"

    @property
    def journals(self) -> Path:
        """The folder of live journals."""
        return self.root / "journals"

    @property
    def replays(self) -> Path:
        """The folder of replays and desync reports."""
        return self.root / "replays"

    @property
    def sealed(self) -> Path:
        """The folder with an empty file for each recent match that closed with no replay."""
        return self.root / "sealed"

    def replay(self, match_id: str) -> Path:
        """The path of a match's replay."""
        return self.replays / replay_name(match_id)

    @property
    def admin_token(self) -> Path:
        """The file that holds the admin token."""
        return self.root / "admin-token"

    def prepare(self) -> str:
        """Make whatever is missing, and return the signing secret."""
        with self._explained():
            is_new = not self.root.exists()
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if is_new:  # It is often inside a project, and its secrets must not be committed.
                (self.root / ".gitignore").write_bytes(b"*\n")
            self.journals.mkdir(exist_ok=True)
            self.replays.mkdir(exist_ok=True)
        return self.keep_secret(self.root / "secret")

    def keep_secret(self, path: Path, value: str = "") -> str:
        """Write `value`, or else read the secret in a file, which is made on first use."""
        with self._explained():
            if value or not path.exists():
                write_atomically(path, (value or secrets.token_hex(32)).encode() + b"\n")
            secret = read_secret(path)
        if len(secret) < MIN_SECRET_CHARS:
            raise StoreError(
                f"{path} holds fewer than {MIN_SECRET_CHARS} bytes; delete it to get a new secret"
            )
        return secret

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other servers out, since two in one folder would take each other's matches.

        The lock ends with this process. Raises StoreError if another server has it.
        """
        with self._explained():
            file = (self.root / "lock").open("ab")
        with file:
            if not try_lock(file):
                raise StoreError(f"another server is using the data folder {self.root}")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot use the data folder {self.root}: {error.strerror}") from None


def disk_error(folder: Path, error: OSError) -> OutageError:
    """Turn the system's error into a store's."""
    condition = _CONDITIONS.get(error.errno, Condition.UNAVAILABLE)
    return OutageError(f"cannot use {folder}: {error.strerror}", condition)


def require_space(folder: Path, size: int) -> None:
    """Raise OSError unless so many bytes fit. Trying anyway would take the last of the space."""
    if shutil.disk_usage(folder).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


async def on_disk(folder: Path, health: StoreHealth, work: Callable[[], T]) -> T:
    """Do file work on a thread. A failure is noted in `health`, and raised as OutageError."""
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        outage = disk_error(folder, error)
        health.fail(outage)
        raise outage from None


async def probe_disk(folder: Path) -> None:
    """Raise OutageError unless a file can be written in this folder."""

    def write() -> None:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))

    try:
        await asyncio.to_thread(write)
    except OSError as error:
        raise disk_error(folder, error) from None


def read_secret(path: Path) -> str:
    """Read a secret from a file, which an editor may have saved in UTF-8 or in UTF-16."""
    raw = path.read_bytes()
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return raw.decode("utf-16" if wide else "utf-8-sig", "replace").strip()


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Write a file so that a reader sees the old content or the new, never a part."""
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=f".{path.name}.", delete=False
    ) as file:
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).chmod(mode)
            move_file(Path(file.name), path)
        except OSError:
            with suppress(OSError):  # Closing tries again to write what was refused.
                file.close()
            delete_file(Path(file.name))
            raise
