"""The Python SDK. See docs/sdk.md."""

from tickwright.clients.channel import Channel, open_channel
from tickwright.clients.client import Client, connect
from tickwright.clients.economy import Leaderboards, Wallet
from tickwright.clients.match import Match
from tickwright.clients.match_link import MatchState
from tickwright.clients.room import Room
from tickwright.clients.storage import Storage
from tickwright.clients.waiting import Waiting
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.commands import CommandRefused
from tickwright.protocol.documents import GLOBAL, Document, DocumentPage
from tickwright.protocol.rows import FieldError
from tickwright.sync.follower import Stats
from tickwright.sync.match_client import Netcode
from tickwright.transport.conditions import Conditions

__all__ = [
    "GLOBAL",
    "Channel",
    "Client",
    "CommandRefused",
    "Conditions",
    "Document",
    "DocumentPage",
    "FieldError",
    "Leaderboards",
    "Match",
    "MatchState",
    "Netcode",
    "Room",
    "Stats",
    "Storage",
    "TickwrightError",
    "Waiting",
    "Wallet",
    "connect",
    "open_channel",
    "wire",
]
