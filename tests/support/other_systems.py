"""Imposes on Linux the rules of Windows, and takes away what Windows or macOS lacks."""

import asyncio
import errno
import os
import select
import selectors
import stat
import sys
from contextlib import suppress

from tickwright.store import files

if sys.platform == "linux":
    import fcntl

    SHARES_DELETE = os.O_NONBLOCK
    """Marks a descriptor from `shared_opener`. It has no effect on a file."""


def is_read_only(path):
    return not os.stat(path).st_mode & stat.S_IWUSR  # noqa: PTH116


def flags_of_holders(path):
    """The flags of each descriptor that this process has open on a file."""
    found, wanted = [], os.stat(path)  # noqa: PTH116
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), wanted):
                found.append(fcntl.fcntl(descriptor, fcntl.F_GETFL))
    return found


def refuse_if(condition, why):
    if condition:
        raise PermissionError(errno.EACCES, why)


def impose_windows_file_rules(patch):
    """Make the stores take their Windows paths, and make `os` refuse what Windows does."""
    real_open, unlink, replace, fsync = os.open, os.unlink, os.replace, os.fsync

    def refuse_if_held(path):
        is_held = any(not flags & SHARES_DELETE for flags in flags_of_holders(path))
        refuse_if(is_held, "the file is being used by another process")

    def marking_open(path, flags, *more, **options):
        is_shared = sys._getframe(1).f_code is files.shared_opener.__code__
        return real_open(path, flags | (SHARES_DELETE if is_shared else 0), *more, **options)

    def strict_unlink(path, *, dir_fd=None):
        if dir_fd is None:  # Only `rmtree` passes one, when a test cleans up.
            refuse_if(is_read_only(path), "a read-only file cannot be deleted")
            refuse_if_held(path)
        unlink(path, dir_fd=dir_fd)

    def strict_replace(source, target):
        refuse_if_held(source)
        with suppress(FileNotFoundError):
            refuse_if(is_read_only(target) or flags_of_holders(target), "it cannot be replaced")
        replace(source, target)

    def strict_fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "a file that is open for reading cannot be flushed")
        fsync(descriptor)

    patch.setattr(files, "HAS_WINDOWS_RULES", True)
    patch.setattr(os, "open", marking_open)
    patch.setattr(os, "unlink", strict_unlink)
    patch.setattr(os, "replace", strict_replace)
    patch.setattr(os, "fsync", strict_fsync)


def take_away_linux(patch):
    """Leave plain asyncio on `select`, with no epoll, uvloop, fork or native sockets."""
    from tickwright.server import template_launch
    from tickwright.transport import sockets

    def no_signal_handlers(*_):
        raise NotImplementedError

    patch.setitem(sys.modules, "uvloop", None)
    patch.delattr(select, "epoll")
    patch.delattr(os, "fork")
    patch.setattr(selectors, "DefaultSelector", selectors.SelectSelector)
    patch.setattr(asyncio.SelectorEventLoop, "add_signal_handler", no_signal_handlers)
    patch.setattr(template_launch, "CAN_FORK", False)
    patch.setattr(sockets, "HAS_NATIVE_SOCKETS", False)


class Permanent:
    """Stands in for `monkeypatch` in a process that is to stay patched."""

    setattr = staticmethod(setattr)
    delattr = staticmethod(delattr)
    setitem = staticmethod(dict.__setitem__)
