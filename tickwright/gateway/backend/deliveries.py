"""The lobby's part in deliveries: it stores events, runs the senders, and obeys an operator."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

import structlog

from tickwright.cluster.errors import StoreError
from tickwright.gateway.backend.hook_receiver import HookReceiver
from tickwright.gateway.backend.sender import Receiver, Sender
from tickwright.gateway.backend.webhook import WebhookReceiver
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics, labelled
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.outbox import Destination
from tickwright.store.stuck_deliveries import StuckDeliveries

log = structlog.get_logger()

EVERY_DELIVERY = "all"
_ADOPT_EVERY_S = 30.0


class Deliveries:
    """Runs the outbox for one term of the lobby. All of its state is in the database."""

    def __init__(self, services: Services, live: Mapping[str, Placement]) -> None:
        self._outbox = services.outbox
        self._has_webhook = services.options.webhook is not None
        self._live = live
        self._stuck = StuckDeliveries(services.database)
        receivers: list[Receiver] = [
            HookReceiver(services.hooks),
            WebhookReceiver(services.options.webhook, services.clock),
        ]
        self._senders = {each.destination: Sender(each, self._outbox) for each in receivers}
        self._dropped = 0

    def loops(self) -> list[Callable[[], Coroutine[Any, Any, None]]]:
        """Return the loops that must run for the lobby's whole term."""
        sending = [each.run for each in self._senders.values()]
        return [*sending, self._adoption_loop] if self._has_webhook else [*sending]

    def metrics(self) -> Metrics:
        """Return the counts of accepted, stuck and dropped deliveries."""
        metrics: Metrics = {
            "webhook_failures_total": self._senders[Destination.WEBHOOK].failures,
            "dropped_deliveries_total": self._dropped,
        }
        for destination, sender in self._senders.items():
            metrics[labelled("deliveries_total", destination)] = sender.accepted
            metrics[labelled("stuck_deliveries", destination)] = sender.stuck
        for name, count in self._outbox.unheard.items():
            metrics[labelled("unheard_events_total", name)] = count
        return metrics

    async def on_events(self, offer: control.StoreEvents, _: str) -> control.EventsStored:
        """Store a worker's events, except those of a match that may yet be called off."""
        offers = [
            (placement.record, each)
            for each in offer.matches
            if (placement := self._live.get(each.match_id)) and placement.begun
        ]
        if not offers:
            return control.EventsStored()
        return control.EventsStored(match_ids=await self._outbox.add_events(offers))

    async def retry(self, target: str) -> dict[str, Any]:
        """Try a stuck delivery, or EVERY_DELIVERY, now. Raises NOT_FOUND."""
        if target == EVERY_DELIVERY:
            count = await self._stuck.retry_all()
        elif await self._stuck.retry(target):
            count = 1
        else:
            raise _not_stuck(target)
        self._wake_all()
        return {"ok": True, "retried": count}

    async def drop(self, target: str, later_events: bool) -> dict[str, Any]:
        """Give up on a stuck delivery, and perhaps on the events behind it. Raises NOT_FOUND."""
        dropped = await self._stuck.drop(target, later_events=later_events)
        if dropped is None:
            raise _not_stuck(target)
        body, count = dropped
        self._dropped += count
        log.warning("dropped a delivery", delivery=target, body=body.decode(), count=count)
        self._wake_all()
        return {"ok": True, "dropped": count}

    def _wake_all(self) -> None:
        for has_work in self._outbox.has_work.values():
            has_work.set()

    async def _adoption_loop(self) -> None:
        while True:
            with suppress(StoreError):
                # The database logs its own outage, and the next pass tries again.
                await self._outbox.adopt_released_rows()
            await asyncio.sleep(_ADOPT_EVERY_S)


def _not_stuck(delivery_id: str) -> TickwrightError:
    return TickwrightError(wire.NOT_FOUND, f"no delivery {delivery_id!r} is stuck")
