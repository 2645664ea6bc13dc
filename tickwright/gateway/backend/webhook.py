"""Posts to the studio's webhook, signed as the Standard Webhooks specification says."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import structlog

from tickwright.gateway.backend.sender import DeliveryError
from tickwright.protocol.topics import RESULT, topic_name
from tickwright.store.outbox import Delivery, Destination

if TYPE_CHECKING:
    import aiohttp

log = structlog.get_logger()

EVERY_EVENT = "*"


@dataclass(frozen=True)
class Webhook:
    """Where results and events are posted, and how they are signed."""

    url: str = field(repr=False)
    secret: str = field(repr=False)
    events: frozenset[str] = frozenset()
    """The names of the backend events that the webhook takes, or EVERY_EVENT."""

    def takes(self, topic: str) -> bool:
        """Whether the webhook is sent a topic. It always takes results, and the rest by choice."""
        return topic == RESULT or topic_name(topic) in self.events or EVERY_EVENT in self.events

    def key(self) -> bytes:
        """The signing key: the base64 after `whsec_`, or else the secret's own bytes."""
        encoded = self.secret.removeprefix("whsec_")
        return self.secret.encode() if encoded == self.secret else b64decode(encoded, validate=True)

    def headers(self, delivery: Delivery, now: float) -> dict[str, str]:
        """The headers for one attempt. Each attempt is signed afresh, with its own time."""
        signed = f"{delivery.key}.{int(now)}.".encode() + delivery.body
        signature = b64encode(hmac.digest(self.key(), signed, "sha256")).decode()
        return {
            "Content-Type": "application/json",
            "Idempotency-Key": delivery.key,
            "webhook-id": delivery.key,
            "webhook-timestamp": str(int(now)),
            "webhook-signature": f"v1,{signature}",
        }


class WebhookReceiver:
    """The webhook, as a `Sender`'s receiver."""

    destination = Destination.WEBHOOK
    at_once = 16

    def __init__(self, webhook: Webhook | None, clock: Callable[[], float]) -> None:
        self._webhook = webhook
        self._clock = clock
        self._http: aiohttp.ClientSession | None = None
        if webhook and not webhook.secret.startswith("whsec_"):
            log.info(
                "webhook_secret does not start with whsec_, so a Standard Webhooks library "
                "must be given its base64, or its bytes as a raw key"
            )

    @property
    def is_set_up(self) -> bool:
        """Whether this gateway has a `webhook_url`."""
        return self._webhook is not None

    async def deliver(self, delivery: Delivery, timeout_s: float) -> None:
        """Post once. Raises DeliveryError unless the answer is a 2xx."""
        import aiohttp

        if self._webhook is None:
            raise DeliveryError("the lobby's gateway has no webhook_url")
        if not self._webhook.takes(delivery.topic):
            raise DeliveryError("the lobby's gateway does not have this event in webhook_events")
        self._http = self._http or aiohttp.ClientSession()
        try:
            async with self._http.post(
                self._webhook.url,
                data=delivery.body,
                headers=self._webhook.headers(delivery, self._clock()),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(timeout_s),
            ) as response:
                status = response.status
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The error's text may quote the URL, which can hold a secret.
            raise DeliveryError(type(error).__name__) from None
        if not 200 <= status < 300:
            raise DeliveryError(f"status {status}")

    async def close(self) -> None:
        """Close the connections to the webhook."""
        if self._http:
            await self._http.close()
