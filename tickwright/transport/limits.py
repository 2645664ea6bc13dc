"""What one process allows its peers. docs/security.md lists every limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_connections: int = 10_000
    max_connections_per_address: int = 256
    shared_addresses: Sequence[IPv4Network | IPv6Network] = ()
    """Proxies and large NATs. Like loopback, they are exempt from limits by address."""
    max_anonymous: int = 2048
    """Connections that have not yet logged in or joined a match."""
    handshakes_per_second: int = 200
    login_timeout_s: float = 10
    idle_timeout_s: float = 15
    max_frame_bytes: int = 16 << 10
    max_backlog_bytes: int = 8 << 20
    messages_per_second: int = 30
    message_burst: int = 200

    def counted_as(self, host: str) -> str:
        """The name under which a host's use is limited, or nothing if it is exempt."""
        address = ip_address(host.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback or any(address in each for each in self.shared_addresses):
            return ""
        # One IPv6 subscriber has a whole /64.
        return str(address if address.version == 4 else ip_network((address, 64), strict=False))
