"""What each of `serve`, `gateway` and `battle` needs of the settings, checked before it starts."""

from collections.abc import Iterator
from typing import Literal

import structlog

from tickwright.server.settings import Settings, SettingsError
from tickwright.transport.endpoint import ANY_HOSTS

log = structlog.get_logger()

Role = Literal["serve", "gateway", "battle"]


def check_role(settings: Settings, role: Role) -> None:
    """Raise SettingsError if the role cannot work with these settings, and log what is doubtful."""
    _check_stores(settings, role)
    _check_ports(settings, role)
    if role != "battle":
        _check_provider(settings)
    is_named = settings.advertise_host or settings.advertise_url or settings.public_url
    if role == "battle" and settings.host in ANY_HOSTS and not is_named:
        log.warning(
            "players will look for these workers at the gateway's host; set advertise_host, "
            "unless the gateways have a public_url"
        )


def for_workers(settings: Settings, role: Role) -> Settings:
    """The workers' settings. Under `serve` their probe ports follow the gateway's."""
    if role == "serve" and settings.probe_port:
        return settings.model_copy(update={"probe_port": settings.probe_port + 1})
    return settings


def _check_stores(settings: Settings, role: Role) -> None:
    if role != "serve" and not settings.directory:
        raise SettingsError(
            f"{role} is part of a cluster, so it needs --directory redis://host:port"
        )
    # With one each, they would issue the same epochs and sign with different secrets.
    if role != "battle" and settings.directory and not settings.database:
        raise SettingsError(
            f"the gateways of a cluster share a database, so {role} --directory also needs "
            "--database postgresql://…"
        )


def _check_ports(settings: Settings, role: Role) -> None:
    """Raise SettingsError if two of a role's listeners would share a port.

    The system would only say that the port is in use, as if by another program.
    """
    uses: dict[int, str] = {}
    for port, use in _ports(settings, role):
        if port and uses.setdefault(port, use) != use:
            raise SettingsError(
                f"port {port} would be both {uses[port]} and {use}; change one of those settings"
            )


def _ports(settings: Settings, role: Role) -> Iterator[tuple[int | None, str]]:
    """Each TCP port that the role listens on, with the setting that it comes from."""
    if role != "battle":
        yield settings.port, "the gateway's port"
        yield settings.gateway_http_port, "the gateway's http_port"
        yield settings.probe_port, "the gateway's probe_port"
        yield settings.grpc_port, "the gateway's grpc_port"
    if role != "gateway":
        first_probe = for_workers(settings, role).probe_port
        for index in range(settings.workers):
            for port in settings.worker_ports(index):
                yield port, "a worker's (each takes two, counting from battle_port)"
            if first_probe:
                yield first_probe + index, "a worker's (each takes one, counting from probe_port)"


def _check_provider(settings: Settings) -> None:
    if settings.jwt_secret or settings.jwks_url:
        return
    if set(settings.login_methods) == {"provider"}:
        raise SettingsError("login_methods has only provider, which needs jwks_url or jwt_secret")
    if settings.jwt_audience or settings.jwt_issuer:
        log.warning("nobody can log in with a provider's token until jwks_url or jwt_secret is set")
