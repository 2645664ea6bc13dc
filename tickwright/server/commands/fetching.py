"""Saves a download of any size to a file, going on from where it was cut off."""

import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from http.client import HTTPException, HTTPResponse
from os.path import realpath
from pathlib import Path

from tickwright.server.logs import logger
from tickwright.server.progress import progress
from tickwright.server.settings import SettingsError
from tickwright.store.files import move_file

MAX_TRIES = 5
"""How many attempts in a row may fail with no byte arriving."""
MAX_WAIT_S = 300
"""How long to wait for a server that says to come back, as while it stores a large replay."""
_RETRY_S = 1
_PIECE_BYTES = 1 << 20

Opener = Callable[[Mapping[str, str]], HTTPResponse]
"""Makes a download's request, with these further headers. Raises SettingsError."""


class TryLaterError(SettingsError):
    """The server has refused a request for now, and said for how long."""

    def __init__(self, message: str, wait_s: int) -> None:
        super().__init__(message)
        self.wait_s = wait_s


def save_download(open_response: Opener, out: Path) -> int:
    """Save a download to `out`, and return its size. The file gets its name once it is whole."""
    is_device = out.exists() and not out.is_file()
    target = out if is_device else Path(realpath(out))  # A rename would replace a link.
    unfinished = target if is_device else target.with_name(f"{target.name}.part")
    try:
        with unfinished.open("wb") as file, closing(_pieces(open_response)) as pieces:
            size = sum(file.write(piece) for piece in pieces)
        if not is_device:
            move_file(unfinished, target)
    except OSError as error:
        raise SettingsError(f"{out}: {error.strerror}") from None
    finally:
        if not is_device and unfinished.is_file():
            unfinished.unlink()
    return size


def _pieces(open_response: Opener) -> Generator[bytes, None, None]:
    """Yield a download's bytes, asking again for the rest whenever it is cut off."""
    received = failures = waited_s = 0
    with progress("downloading") as update:
        while True:
            try:
                with open_response({"Range": f"bytes={received}-"} if received else {}) as response:
                    if received and response.status != 206:
                        raise SettingsError("the server cannot go on from where it was cut off")
                    total = received + (response.length or 0)
                    while piece := response.read1(_PIECE_BYTES):
                        yield piece
                        received += len(piece)
                        failures = waited_s = 0
                        update(received, max(total, received))
                if received >= total:
                    return
                raise HTTPException(f"it has {received} of {total} bytes")
            except TryLaterError as refusal:
                waited_s += refusal.wait_s
                if waited_s > MAX_WAIT_S:
                    raise
                if waited_s == refusal.wait_s:
                    logger().info("waiting for the server", why=str(refusal))
                time.sleep(refusal.wait_s)
            except (OSError, HTTPException, SettingsError) as error:
                failures += 1
                if isinstance(error, SettingsError) and not received:
                    raise
                if failures == MAX_TRIES:
                    raise SettingsError(f"the download was cut off: {error}") from None
                time.sleep(_RETRY_S)
