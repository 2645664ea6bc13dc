"""The Noise NK handshake: the client knows the server's key, and both get fresh traffic keys.

<- s
...
-> e, es
<- e, ee
"""

import hashlib
import secrets
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

KEY_BYTES = 32
NONCE = struct.Struct("<4xQ")

# The name is exactly as long as a hash, so Noise uses it as the first hash.
_NAME = b"Noise_NK_25519_ChaChaPoly_SHA256"


class HandshakeError(Exception):
    """A message was damaged, forged, or meant for another key."""


class TrafficKeys(NamedTuple):
    """One end's keys for the two directions of a session."""

    sending: bytes
    receiving: bytes


def new_key() -> bytes:
    """Make a random private key."""
    return secrets.token_bytes(KEY_BYTES)


def public_key(private: bytes) -> bytes:
    """Return the X25519 public key of a private one."""
    return X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


class _State(NamedTuple):
    """Noise's symmetric state. It is immutable, so a forged message leaves no trace.

    Each key encrypts once, with nonce 0.
    """

    chain: bytes = _NAME
    transcript: bytes = _NAME
    key: bytes = b""

    def mix(self, data: bytes) -> "_State":
        return self._replace(transcript=hashlib.sha256(self.transcript + data).digest())

    def agree(self, ours: bytes, theirs: bytes) -> "_State":
        try:
            peer = X25519PublicKey.from_public_bytes(theirs)
            shared = X25519PrivateKey.from_private_bytes(ours).exchange(peer)
        except ValueError:  # The key is too short, or is a point of low order.
            raise HandshakeError from None
        chain, key = self.derive(shared)
        return self._replace(chain=chain, key=key)

    def derive(self, material: bytes) -> tuple[bytes, bytes]:
        both = HKDF(SHA256(), 2 * KEY_BYTES, salt=self.chain, info=b"").derive(material)
        return both[:KEY_BYTES], both[KEY_BYTES:]

    def encrypt(self, payload: bytes) -> bytes:
        return ChaCha20Poly1305(self.key).encrypt(NONCE.pack(0), payload, self.transcript)

    def decrypt(self, sealed: bytes) -> bytes:
        try:
            return ChaCha20Poly1305(self.key).decrypt(NONCE.pack(0), sealed, self.transcript)
        except InvalidTag:
            raise HandshakeError from None


class Initiator:
    """The client's half of a handshake. Send `message`, and give the reply to `finish`."""

    def __init__(self, server_key: bytes, prologue: bytes) -> None:
        self._ephemeral = new_key()
        ours = public_key(self._ephemeral)
        state = _State().mix(prologue).mix(server_key).mix(ours).agree(self._ephemeral, server_key)
        tag = state.encrypt(b"")
        self._state = state.mix(tag)
        self.message = ours + tag

    def finish(self, reply: bytes) -> tuple[TrafficKeys, bytes]:
        """Read the server's reply, and return the keys and its payload. Raises HandshakeError."""
        theirs = reply[:KEY_BYTES]
        state = self._state.mix(theirs).agree(self._ephemeral, theirs)
        payload = state.decrypt(reply[KEY_BYTES:])
        return TrafficKeys(*state.derive(b"")), payload


def respond(
    private: bytes, prologue: bytes, message: bytes, payload: bytes
) -> tuple[TrafficKeys, bytes]:
    """Answer a client's message. Returns the server's keys and reply, or raises HandshakeError."""
    theirs = message[:KEY_BYTES]
    tag = message[KEY_BYTES:]
    state = _State().mix(prologue).mix(public_key(private)).mix(theirs).agree(private, theirs)
    state.decrypt(tag)
    ephemeral = new_key()
    ours = public_key(ephemeral)
    state = state.mix(tag).mix(ours).agree(ephemeral, theirs)
    receiving, sending = state.derive(b"")
    return TrafficKeys(sending, receiving), ours + state.encrypt(payload)
