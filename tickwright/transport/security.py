"""What a listener encrypts with."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass

from tickwright.protocol import TickwrightError, wire
from tickwright.transport.certificate import Certificate


@dataclass(frozen=True, repr=False)
class Security:
    """A listener's keys and certificate, and whether it takes unencrypted clients."""

    seal_keys: Sequence[bytes] = ()
    """The private keys for sealed KCP. The first is advertised, and the others still work."""
    certificate: Certificate | None = None
    allow_plain: bool = True
    """Whether TCP and KCP also take unencrypted clients."""


PLAIN = Security()


def seal_key(secret: str) -> bytes:
    """Derive the private key for sealed KCP from the server's secret.

    Gateways that share a secret share this key, so any of them can answer at one address.
    """
    return hmac.digest(secret.encode(), b"tickwright/seal", "sha256")


def needs_encryption() -> TickwrightError:
    """Make the refusal for an unencrypted client."""
    return TickwrightError(wire.NOT_ALLOWED, "this server needs encryption: use tls:// or kcps://")
