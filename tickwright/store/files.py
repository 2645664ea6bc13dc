"""File operations that have the same outcome on every system. Everything here blocks.

The stores rename, delete and flush files that are read-only, or that another process has open.
POSIX allows all of that. Windows has these rules instead, which this module works within:

- A read-only file cannot be deleted, replaced or flushed.
- An open file cannot be replaced. It can be renamed or deleted only if it was opened to allow that.
"""

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")

HAS_WINDOWS_RULES = sys.platform == "win32"
_RETRY_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.3, 0.5)
"""The waits between tries at a busy file. A virus scanner opens each new file for a moment."""


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    from filelock import lock_descriptor

    _GENERIC_READ = 0x80000000
    _GENERIC_WRITE = 0x40000000
    _SHARE_READ_WRITE_DELETE = 0x7
    _OPEN_EXISTING = 3
    _OPEN_ALWAYS = 4
    _INVALID_HANDLE = HANDLE(-1).value
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _create_file.restype = HANDLE

    def shared_opener(path: str, flags: int) -> int:
        """An `opener` for `open` that lets others rename and delete the file. Not for mode "w"."""
        name = os.fspath(path)
        access = _GENERIC_READ | (_GENERIC_WRITE if flags & (os.O_WRONLY | os.O_RDWR) else 0)
        creation = _OPEN_ALWAYS if flags & os.O_CREAT else _OPEN_EXISTING
        handle = _create_file(name, access, _SHARE_READ_WRITE_DELETE, None, creation, 0, None)
        if handle == _INVALID_HANDLE:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), name, code)
        return msvcrt.open_osfhandle(handle, (flags & os.O_APPEND) | os.O_NOINHERIT)

    def try_lock(file: BinaryIO) -> bool:
        """Lock a file until it closes or this process ends. Returns False if it is taken."""
        return lock_descriptor(file.fileno(), blocking=False)

else:
    import fcntl

    def shared_opener(path: str, flags: int) -> int:
        """An `opener` for `open`. Here any open file can be renamed and deleted."""
        return os.open(path, flags, 0o666)

    def try_lock(file: BinaryIO) -> bool:
        """Lock a file until it closes or this process ends. Returns False if it is taken."""
        try:  # filelock makes the same call, but importing it would slow every start.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def open_to_read(path: Path) -> BinaryIO:
    """Open a file that others may rename or delete while it is being read."""
    return open(path, "rb", opener=shared_opener)


def make_read_only(path: Path, mode: int) -> None:
    """Give a file a mode without write permission. Whoever has it open can still write to it."""
    if HAS_WINDOWS_RULES:
        # This is the last chance to flush it. Opening fails if it is read-only already.
        with suppress(PermissionError), open(path, "r+b", opener=shared_opener) as file:
            path.chmod(mode)
            os.fsync(file.fileno())
    path.chmod(mode)


def flush_file(path: Path) -> None:
    """Write a file's contents to the disk."""
    if not HAS_WINDOWS_RULES:
        with open_to_read(path) as file:
            os.fsync(file.fileno())
        return
    try:
        with open(path, "r+b", opener=shared_opener) as file:
            os.fsync(file.fileno())
    except PermissionError:
        if path.stat().st_mode & stat.S_IWUSR:  # Otherwise `make_read_only` has flushed it.
            raise


def is_still_writable(descriptor: int, path: Path) -> bool:
    """Whether an open file has been neither made read-only nor deleted."""
    status = os.fstat(descriptor)
    if not (status.st_mode & stat.S_IWUSR and status.st_nlink):
        return False
    # On Windows `delete_file` makes a file writable again, but only once it has lost its name.
    return not HAS_WINDOWS_RULES or path.exists()


def delete_file(path: Path) -> None:
    """Delete a file, unless it has gone already."""
    with suppress(FileNotFoundError):
        if HAS_WINDOWS_RULES:
            _delete_set_aside(_with_retries(lambda: _set_aside(path)))
        else:
            path.unlink()


def move_file(source: Path, target: Path) -> None:
    """Rename a file, replacing any that has the new name."""
    if HAS_WINDOWS_RULES:
        _with_retries(lambda: _move_on_windows(source, target))
    else:
        source.replace(target)


def _move_on_windows(source: Path, target: Path) -> Path:
    try:
        return source.replace(target)
    except PermissionError:
        if not target.is_file():
            raise
    # The target may be open or read-only, and then it has to be moved out of the way first.
    old_target = _set_aside(target)
    try:
        source.replace(target)
    except OSError:
        old_target.replace(target)
        raise
    _delete_set_aside(old_target)
    return target


def _set_aside(path: Path) -> Path:
    """Give a file a name that no store looks for. A deleted file may keep its name while open."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    return path.replace(path.with_name(f".{secrets.token_hex(8)}.deleted"))


def _delete_set_aside(path: Path) -> None:
    path.chmod(stat.S_IRUSR | stat.S_IWUSR)
    _with_retries(path.unlink)


def _with_retries(operation: Callable[[], T]) -> T:
    """Try again for about a second while another program has the file open."""
    for wait_s in _RETRY_WAITS_S:
        with suppress(PermissionError):
            return operation()
        time.sleep(wait_s)
    return operation()
