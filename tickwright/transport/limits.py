"""What one process allows its peers. docs/security.md lists every limit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

UNKNOWN_ADDRESS = IPv4Address(0)
"""Stands for every player whose proxy gave no address, so that they share one address's limits."""

LOGINS_A_SECOND = 1000
"""The rate at which a crowd is asked to come back. A core logs in more than this by token."""

ACCEPTS_A_TURN = 32
"""How many connections a port accepts in a turn. It is few, so a flood delays no tick."""

_WITH_PORT = re.compile(r"\[(?P<bracketed>.*)\](:\d+)?|(?P<bare>.*):\d+")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits on one process's connections. `server/settings.py` describes each."""

    max_connections: int = 10_000
    max_connections_per_address: int = 256
    shared_addresses: Sequence[IPv4Network | IPv6Network] = ()
    """The addresses of large NATs. Like loopback, they are exempt from limits by address."""
    trusted_proxies: Sequence[IPv4Network | IPv6Network] = ()
    """The proxies whose X-Forwarded-For is believed. They are exempt from limits by address."""
    max_anonymous: int = 2048
    """The most connections that have not yet logged in or joined a match."""
    accepts_a_turn: int = ACCEPTS_A_TURN
    """How many TCP connections each port accepts in one turn of the event loop."""
    handshakes_per_second: int = 200
    login_timeout_s: float = 10
    idle_timeout_s: float = 15
    max_frame_bytes: int = 16 << 10
    max_backlog_bytes: int = 8 << 20
    messages_per_second: int = 30
    message_burst: int = 200

    def arrivals_per_second(self, *, encrypted: bool) -> int:
        """How fast a crowd can be let in."""
        return min(self.handshakes_per_second, LOGINS_A_SECOND) if encrypted else LOGINS_A_SECOND

    def counted_as(self, host: str) -> str:
        """The name under which a host's use is limited, or nothing if it is exempt."""
        address = _parse(host)
        exempt = (*self.shared_addresses, *self.trusted_proxies)
        if address == UNKNOWN_ADDRESS:
            return str(address)
        if address.is_loopback or any(address in each for each in exempt):
            return ""
        # One IPv6 subscriber has a whole /64.
        return str(address if address.version == 4 else ip_network((address, 64), strict=False))

    def is_proxy(self, host: str) -> bool:
        """Whether a host is one of the `trusted_proxies`."""
        address = _parse(host)
        return any(address in each for each in self.trusted_proxies)

    def is_this_machine(self, host: str) -> bool:
        """Whether a host is loopback, and is not a proxy that anyone may be behind."""
        return _parse(host).is_loopback and not self.is_proxy(host)

    def client_behind(self, peer: str, forwarded_for: Sequence[str]) -> str:
        """The last address in X-Forwarded-For that is not a trusted proxy's.

        Each proxy adds to the end of that header. A client may have written the rest.
        """
        hops = [hop for hop in ",".join(forwarded_for).split(",") if hop.strip()]
        if forwarded_for and not hops:
            hops = ["unknown"]
        address = _parse(peer)
        while hops and address != UNKNOWN_ADDRESS and self.is_proxy(str(address)):
            address = forwarded_address(hops.pop())
        return str(address)


def forwarded_address(hop: str) -> IPv4Address | IPv6Address:
    """Read one entry of X-Forwarded-For, which some proxies write with a port, brackets or quotes.

    Anything else is UNKNOWN_ADDRESS. The proxy's own address would be exempt from every limit.
    """
    hop = hop.strip().strip('"')
    with suppress(ValueError):
        return _parse(hop)
    if found := _WITH_PORT.fullmatch(hop):
        with suppress(ValueError):
            return _parse(found["bracketed"] or found["bare"] or "")
    return UNKNOWN_ADDRESS


# Parsing is cached, since letting one peer in asks about its address several times.
@lru_cache(maxsize=1024)
def _parse(host: str) -> IPv4Address | IPv6Address:
    address = ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address
