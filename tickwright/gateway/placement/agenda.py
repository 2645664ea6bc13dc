"""What the `Placer` has yet to hand to its runner or hear back about: orders, requests, timers."""

import heapq
from collections.abc import Iterator
from itertools import count

from tickwright.gateway.placement.orders import MatchNotice, Notify, Order, Request
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.placement.workers import WorkerEntry
from tickwright.protocol.pb import control_pb2 as control


class Agenda:
    """Collects the placer's orders, and tracks its requests and timers. It decides nothing."""

    def __init__(self) -> None:
        self._orders: list[Order] = []
        self._awaiting: dict[str, Placement] = {}
        """The matches with a request under way. A match that is over stays until it is answered."""
        self._timers: list[tuple[float, int, Placement]] = []
        """A heap of timers. An entry is stale unless its time is still the match's `wake_at`."""
        self._timer_numbers = count()

    def order(self, order: Order) -> None:
        """Add an order for the runner."""
        self._orders.append(order)

    def take_orders(self) -> list[Order]:
        """Return the orders that have been added since the last call."""
        orders = self._orders
        self._orders = []
        return orders

    def send_roster(self, placement: Placement, worker: WorkerEntry) -> None:
        """Order a match's present roster to be sent to a worker."""
        self.order(Notify(worker.id, placement.roster_message()))

    def drop(
        self, worker: WorkerEntry, match_id: str, epoch: int, *, discard: bool = False
    ) -> None:
        """Order a worker to let go of a match, up to this epoch. `discard` deletes its journal."""
        drop = control.DropMatch(match_id=match_id, epoch=epoch, discard=discard)
        self.order(Notify(worker.id, drop))

    def tell_players(self, placement: Placement, notice: str) -> None:
        """Have the match's room show a notice, or none, unless it already does."""
        if notice != placement.notice:
            placement.notice = notice
            self.order(MatchNotice(placement.id, notice))

    def request(self, placement: Placement, request: Request) -> None:
        """Add an order that the runner must answer. A match has one at a time."""
        assert not self.awaits_answer(placement), "a match has one request at a time"
        self._awaiting[placement.id] = placement
        self.order(request)

    def awaits_answer(self, placement: Placement) -> bool:
        """Whether a match has a request under way."""
        return placement.id in self._awaiting

    def asker(self, match_id: str) -> Placement:
        """The match that has a request under way, even if it is over."""
        return self._awaiting[match_id]

    def take_asker(self, match_id: str) -> Placement:
        """Return the match whose request has now been answered, and forget the request."""
        return self._awaiting.pop(match_id)

    def set_timer(self, placement: Placement, at: float) -> None:
        """Have `take_due` give a match at this time, unless its state changes first."""
        placement.wake_at = at
        heapq.heappush(self._timers, (at, next(self._timer_numbers), placement))

    def deadline(self) -> float | None:
        """Return the time of the earliest timer, if there is one."""
        return self._timers[0][0] if self._timers else None

    def take_due(self, now: float) -> Iterator[Placement]:
        """The matches whose timers have run out, including those that are set meanwhile."""
        while self._timers and self._timers[0][0] <= now:
            due_at, _, placement = heapq.heappop(self._timers)
            if placement.wake_at == due_at:
                yield placement
