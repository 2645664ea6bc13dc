"""An embedding program's durable hooks, as a `Sender`'s receiver."""

import json

from tickwright.gateway.backend.handlers import EventNews
from tickwright.gateway.backend.sender import DeliveryError
from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import Hooks
from tickwright.protocol.topics import NEWS_TOPICS, is_event
from tickwright.store.outbox import Delivery, Destination


class HookReceiver:
    """Calls the hooks whose kind is a delivery's topic."""

    destination = Destination.HOOKS
    at_once = 256

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._server = Facade(hooks)

    @property
    def is_set_up(self) -> bool:
        """Whether this gateway has a hook for results, events or deletions."""
        return any(kind in NEWS_TOPICS or is_event(kind) for kind in self._hooks.kinds)

    async def deliver(self, delivery: Delivery, timeout_s: float) -> None:
        """Call each hook once. Raises what a hook raises, TimeoutError or DeliveryError."""
        if delivery.topic not in self._hooks.kinds:
            raise DeliveryError("the lobby's gateway has no hook for it")
        news = json.loads(delivery.body)
        if is_event(delivery.topic):
            news = EventNews.from_body(news, self._server)
        await self._hooks.deliver(delivery.topic, news, timeout_s)

    async def close(self) -> None:
        """Do nothing, since the hooks outlast a lobby."""
