"""Starts the bridges that the settings ask for, importing their extras only then."""

import os
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import TYPE_CHECKING

from tickwright.server.settings import Settings, SettingsError
from tickwright.transport.security import Security

if TYPE_CHECKING:
    from tickwright.gateway.gateway import Gateway


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Turn an ImportError in the block into a SettingsError that names the extra to install."""
    try:
        yield
    except ImportError:
        raise SettingsError(f"{what} needs: pip install 'tickwright[{extra}]'") from None


async def start_bridges(
    settings: Settings, gateway: "Gateway", security: Security, stack: AsyncExitStack
) -> dict[str, str]:
    """Start the bridges that the settings ask for, and return their addresses by name."""
    addresses = {}
    if settings.grpc_port is not None:
        # Workers exec as soon as they fork, so gRPC need not stop its threads for them.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
        with needing("grpc", "grpc_port"):
            from tickwright.server.bridges.grpc_service import serving_grpc
        service = serving_grpc(gateway.channel, settings.host, settings.grpc_port, security)
        addresses["grpc"] = await stack.enter_async_context(service)
    if settings.mqtt_url:
        with needing("mqtt", "mqtt_url"):
            from tickwright.server.bridges.mqtt_bridge import bridging_mqtt
        await stack.enter_async_context(bridging_mqtt(gateway, settings.mqtt_url))
    return addresses
