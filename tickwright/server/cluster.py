"""Joining a cluster. Redis's client is an extra, so it is imported only when asked for."""

import os
import secrets
import socket
from typing import NamedTuple

from tickwright.cluster.directory import Directory
from tickwright.server.settings import SettingsError
from tickwright.store.journal_store import JournalStore


class RedisStores(NamedTuple):
    """What a process keeps on Redis. Opening the directory opens the connection for both."""

    directory: Directory
    journals: JournalStore


def node_id(role: str) -> str:
    """A process's name on the bus. It ends in something random, since containers repeat pids."""
    host = socket.gethostname().partition(".")[0][:32]
    return f"{role}-{host}-{os.getpid()}-{secrets.token_hex(2)}"


def redis_stores(url: str) -> RedisStores:
    """Make the directory and the journal store for a Redis URL.

    Raises StoreError for a URL that cannot work, and SettingsError if redis is not installed.
    """
    try:
        from tickwright.cluster.redis_connection import RedisConnection
        from tickwright.cluster.redis_directory import RedisDirectory
        from tickwright.store.redis_journals import RedisJournalStore
    except ImportError:
        raise SettingsError("a directory needs: pip install 'tickwright[redis]'") from None
    connection = RedisConnection(url)
    return RedisStores(RedisDirectory(connection), RedisJournalStore(connection))
