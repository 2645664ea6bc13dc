"""Joining a cluster's directory. Its client is an extra, so it is imported only when asked for."""

import os
import secrets
import socket
from typing import TYPE_CHECKING

from tickwright.server.settings import SettingsError

if TYPE_CHECKING:
    from tickwright.store.redis_directory import RedisDirectory


def node_id(role: str) -> str:
    """Containers may share a host name and a pid, so it ends in something random."""
    return (
        f"{role}-{socket.gethostname().partition('.')[0][:32]}-{os.getpid()}-{secrets.token_hex(2)}"
    )


def redis_directory(url: str) -> "RedisDirectory":
    try:
        from tickwright.store.redis_directory import RedisDirectory
    except ImportError:
        raise SettingsError("a directory needs: pip install 'tickwright[redis]'") from None
    try:
        return RedisDirectory(url)
    except ValueError as error:
        raise SettingsError(f"directory: {error}") from None
