"""Keeps the gateway that holds the lobby connected to an MQTT broker.

No other gateway connects, since each of them would apply every command again.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import unquote, urlsplit

import aiomqtt
import structlog

from tickwright.cluster.background import Background
from tickwright.gateway.gateway import Gateway
from tickwright.server.bridges.mqtt_client import connected
from tickwright.server.bridges.mqtt_requests import MAX_WAITING, Requests
from tickwright.throttling import Backoff

log = structlog.get_logger()

_LOOK_EVERY_S = 0.25
"""How often to check whether this gateway holds the lobby."""
_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 5.0
_KEEPALIVE_S = 10
_TIMEOUT_S = 5.0


@asynccontextmanager
async def bridging_mqtt(gateway: Gateway, url: str) -> AsyncIterator[None]:
    """Run the bridge in the background, so that a broker that is down holds nothing else up."""
    secure = urlsplit(url).scheme == "mqtts"
    trust = await asyncio.to_thread(ssl.create_default_context) if secure else None
    tasks = Background()
    tasks.spawn(_Bridge(gateway, url, trust).run())
    try:
        yield
    finally:
        await tasks.close()


class _Bridge:
    """Connects while this gateway holds the lobby, and reconnects with a growing wait."""

    def __init__(self, gateway: Gateway, url: str, trust: ssl.SSLContext | None) -> None:
        self._gateway = gateway
        self._url = urlsplit(url)
        self._trust = trust
        self._prefix = unquote(self._url.path).strip("/") or "tickwright"
        self._status = f"{self._prefix}/status"
        self._backoff = Backoff(_FIRST_RETRY_S, _LONGEST_RETRY_S)

    async def run(self) -> None:
        """Bridge whenever this gateway holds the lobby, until cancelled."""
        counts = self._gateway.channel.counts
        while True:
            counts["mqtt_up"] = 0
            if not self._gateway.lobby:
                await asyncio.sleep(_LOOK_EVERY_S)
                continue
            try:
                await self._bridge()
            except Exception as error:
                counts["mqtt_up"] = 0
                if not self._backoff.failures:
                    log.warning("the MQTT broker is unavailable", error=str(error))
                await self._backoff.wait()

    def _new_client(self) -> aiomqtt.Client:
        url = self._url
        client = aiomqtt.Client(
            url.hostname or "",
            url.port or (8883 if self._trust else 1883),
            username=url.username and unquote(url.username),
            password=url.password and unquote(url.password),
            # The broker drops whoever else has this id, so two gateways never both answer.
            identifier=f"{self._prefix}-bridge",
            will=aiomqtt.Will(self._status, "offline", qos=1, retain=True),
            clean_session=True,
            keepalive=_KEEPALIVE_S,
            timeout=_TIMEOUT_S,
            max_queued_incoming_messages=MAX_WAITING,
            tls_context=self._trust,
        )
        client.pending_calls_threshold = MAX_WAITING
        return client

    async def _bridge(self) -> None:
        """Connect, and answer requests until the lobby moves. Raises if the connection fails."""
        tasks = Background()
        async with connected(self._new_client) as client:
            requests = Requests(self._gateway.channel, client, self._prefix, tasks)
            try:
                # A message arrives at the lower of its own QoS and this, and at 1 it could repeat.
                (granted,) = await client.subscribe(f"{self._prefix}/+/request/+", qos=2)
                if getattr(granted, "is_failure", False):
                    raise aiomqtt.MqttError("it does not let this user subscribe to the requests")
                await client.publish(self._status, "online", qos=1, retain=True)
                self._backoff.reset()
                self._gateway.channel.counts["mqtt_up"] = 1
                log.info("bridged to the MQTT broker", host=self._url.hostname, prefix=self._prefix)
                reading = tasks.spawn(requests.read())
                while self._gateway.lobby and not reading.done():
                    await asyncio.wait([reading], timeout=_LOOK_EVERY_S)
                if reading.done():
                    raise aiomqtt.MqttError("the connection was lost")
            finally:
                await tasks.close()
                with suppress(aiomqtt.MqttError):  # A goodbye cancels the will.
                    await client.publish(self._status, "offline", retain=True, timeout=1)
