"""The data folder's layout, and the secret kept in it."""

import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tickwright.store.errors import StoreError

_MIN_SECRET_BYTES = 32


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "tickwright.db"

    @property
    def journals(self) -> Path:
        return self.root / "journals"

    @property
    def replays(self) -> Path:
        return self.root / "replays"

    def replay(self, match_id: str) -> Path:
        return self.replays / f"{match_id}.replay"

    def prepare(self) -> bytes:
        """Make whatever is missing, and return the signing secret."""
        path = self.root / "secret"
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.journals.mkdir(exist_ok=True)
            self.replays.mkdir(exist_ok=True)
            if not path.exists():
                write_atomically(path, secrets.token_hex(32).encode() + b"\n")
            secret = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
        except OSError as error:
            raise StoreError(f"cannot use the data folder {self.root}: {error.strerror}") from None
        if len(secret) < _MIN_SECRET_BYTES:
            raise StoreError(
                f"{path} holds fewer than {_MIN_SECRET_BYTES} bytes; delete it to get a new secret"
            )
        return secret


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """A reader sees the old content or the new, never a part."""
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=f".{path.name}.", delete=False
    ) as file:
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).chmod(mode)
            Path(file.name).replace(path)
        except OSError:
            Path(file.name).unlink()
            raise
