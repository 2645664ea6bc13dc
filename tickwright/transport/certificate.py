"""A server's TLS certificate, read again whenever its files change."""

import asyncio
import ssl
import time
from pathlib import Path
from typing import NoReturn

import structlog
from cryptography import x509

log = structlog.get_logger()

_LOOK_EVERY_S = 5.0
_MAX_FILE_BYTES = 1 << 20


class CertificateError(Exception):
    """A certificate or its key cannot be used. The message names the file at fault."""


class Certificate:
    """The TLS context for a chain and a key on disk. Making one raises CertificateError."""

    context: ssl.SSLContext
    """The context for new connections. Those that are open keep the keys they agreed."""
    expires_at: float

    def __init__(self, chain: Path, key: Path) -> None:
        self._chain = chain
        self._key = key
        self.pem = (b"", b"")
        """The chain and the key that are in use."""
        self.refresh()

    async def follow(self) -> None:
        """Load each renewed certificate.

        While the files are unusable, the last good pair is kept.
        """
        complaint = ""
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            try:
                if await asyncio.to_thread(self.refresh):
                    log.info("the certificate was renewed", file=str(self._chain))
                complaint = ""
            except CertificateError as error:
                if str(error) != complaint:
                    complaint = str(error)
                    log.error("keeping the old certificate", error=complaint)

    def refresh(self) -> bool:
        """Read the files again, and return whether they had changed. Raises CertificateError."""
        found = (_read(self._chain), _read(self._key))
        if found == self.pem:
            return False
        try:
            leaf = x509.load_pem_x509_certificates(found[0])[0]
        except ValueError:
            raise CertificateError(f"{self._chain}: it is not a certificate in PEM form") from None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.options |= ssl.OP_NO_RENEGOTIATION | ssl.OP_NO_TICKET
        context.num_tickets = 0
        try:
            context.load_cert_chain(self._chain, self._key, self._refuse_passphrase)
        except OSError:
            why = f"it is not the private key of {self._chain}, in PEM form"
            raise CertificateError(f"{self._key}: {why}") from None
        self.context = context
        self.pem = found
        self.expires_at = leaf.not_valid_after_utc.timestamp()
        if self.expires_at < time.time():
            log.error("the certificate has expired", file=str(self._chain))
        return True

    def _refuse_passphrase(self) -> NoReturn:
        """Refuse an encrypted key, or OpenSSL would ask for its passphrase on the terminal."""
        raise CertificateError(f"{self._key}: it has a passphrase; save it without one")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CertificateError(f"{path}: {error.strerror}") from None
    if not 0 < len(data) <= _MAX_FILE_BYTES:
        raise CertificateError(f"{path}: it is {'larger than 1 MB' if data else 'empty'}")
    return data
