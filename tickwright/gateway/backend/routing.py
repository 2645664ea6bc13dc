"""Who takes each result and backend event, as this gateway is set up."""

from tickwright.gateway.backend.webhook import Webhook
from tickwright.gateway.hooks import Hooks
from tickwright.protocol.topics import is_event
from tickwright.store.outbox import Destination


class Routing:
    """Finds the destinations of a topic.

    The hooks are looked at as each result or event is stored, so one may be added at any time.
    """

    def __init__(self, hooks: Hooks, webhook: Webhook | None) -> None:
        self._hooks = hooks
        self._webhook = webhook

    @property
    def takes_any_event(self) -> bool:
        """Whether a backend event of any name would be queued."""
        return any(map(is_event, self._hooks.kinds)) or bool(self._webhook and self._webhook.events)

    def destinations_of(self, topic: str) -> list[Destination]:
        """Return the destinations that take a topic."""
        found = []
        if topic in self._hooks.kinds:
            found.append(Destination.HOOKS)
        if self._webhook and self._webhook.takes(topic):
            found.append(Destination.WEBHOOK)
        return found
