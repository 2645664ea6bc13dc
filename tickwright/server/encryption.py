"""From settings to what a process encrypts with, and the addresses that it gives out."""

from collections.abc import Sequence

import structlog

from tickwright.server.settings import Settings, SettingsError
from tickwright.transport.certificate import Certificate, CertificateError
from tickwright.transport.endpoint import Endpoint, is_local
from tickwright.transport.noise import new_key
from tickwright.transport.security import Security, seal_key

log = structlog.get_logger()


def gateway_security(settings: Settings, secret: str) -> Security:
    """A gateway's encryption. Its KCP keys derive from the secret and the spare secret."""
    return _security(settings, [seal_key(each) for each in (secret, settings.spare_secret) if each])


def worker_security(settings: Settings) -> Security:
    """A worker's encryption. Its KCP key is new, and clients learn it from their tickets."""
    return _security(settings, [new_key()])


def _security(settings: Settings, seal_keys: Sequence[bytes]) -> Security:
    if not (settings.tls_cert and settings.tls_key):
        return Security(seal_keys)
    try:
        certificate = Certificate(settings.tls_cert, settings.tls_key)
    except CertificateError as error:
        raise SettingsError(str(error)) from None
    return Security(seal_keys, certificate, settings.allow_plain)


def warn_if_exposed(settings: Settings) -> None:
    """Log a warning if the server takes unencrypted connections from other machines."""
    if not is_local(settings.host) and (settings.allow_plain or not settings.tls_cert):
        remedy = "turn allow_plain off" if settings.tls_cert else "set tls_cert and tls_key"
        if settings.behind_tls_proxy:
            remedy = "let only the proxy reach this host's ports"
        log.warning(
            "NOT ENCRYPTED: anyone on the network can read plain clients' traffic and take over "
            "their accounts",
            host=settings.host,
            remedy=remedy,
        )


def by_name(urls: Sequence[str]) -> dict[str, str]:
    """The first URL of each transport under its name, and sealed KCP's under its own too."""
    named: dict[str, str] = {}
    for url in urls:
        endpoint = Endpoint.parse(url)
        named.setdefault(endpoint.transport, url)
        if endpoint.key:
            named["kcps"] = url
    return named


def advertised(bound: Sequence[str], public: Sequence[str], index: int) -> list[str]:
    """A worker's URLs, each at its transport's public address if there is one."""
    outside = {each.transport: each for each in map(Endpoint.parse, public)}
    urls: dict[str, None] = {}
    for ours in map(Endpoint.parse, bound):
        if given := outside.get(ours.transport):
            # A proxy can add TLS, but nothing can seal KCP on a worker's behalf.
            secure = ours.secure or (given.secure and ours.transport != "kcp")
            ours = given._replace(port=given.port + index, secure=secure, key=ours.key)
        urls[str(ours)] = None
    return list(urls)
