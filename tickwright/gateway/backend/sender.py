"""Empties one destination's queues in the outbox, and tries again whatever fails."""

import asyncio
import traceback
from collections.abc import Sequence
from typing import Protocol

import structlog

from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.errors import StoreError
from tickwright.store.outbox import Delivery, Destination, Failure, Outbox, Progress

log = structlog.get_logger()

_FIRST_TIMEOUT_S = 10
_LONGEST_TIMEOUT_S = 80
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 600
_LOOK_EVERY_S = 30.0
"""How often to look for rows that woke no sender, such as a former lobby's last ones."""
_REST_S = 1.0
_LONGEST_TURN_S = 1.0
"""How long a turn may go on beginning deliveries, before its progress is stored."""
_TURNS_A_LOOK = 32
_RETRIES_SHARE = 0.75
"""The share of turns that retries may take. The rest are for matches with no failure."""
_MAX_ERROR_CHARS = 200
_FAILURE_WORDS = {Destination.WEBHOOK: "the webhook failed", Destination.HOOKS: "a hook failed"}


class DeliveryError(Exception):
    """An attempt has failed, for a reason that needs no traceback."""


class Receiver(Protocol):
    """What a sender delivers to."""

    destination: Destination
    at_once: int
    """How many matches may have a delivery under way."""

    @property
    def is_set_up(self) -> bool:
        """Whether this gateway expects to have anything for the receiver."""

    async def deliver(self, delivery: Delivery, timeout_s: float) -> None:
        """Make one attempt. Any exception is a failure."""

    async def close(self) -> None:
        """Let go of any connections."""


class Sender:
    """Gives each match's queue turns, in which its deliveries are made one after another.

    Several matches have a turn at once, so one that is slow or failing holds up only itself.

    A busy match gives way after 32 events or a second. Once as many matches have failed in a row as
    may have a turn at once, only 32 are tried a second for the hooks, and 16 for the webhook, until
    a delivery succeeds.
    """

    def __init__(self, receiver: Receiver, outbox: Outbox) -> None:
        self.accepted = 0
        self.failures = 0
        self.stuck = 0
        """How many queues a failure holds up, as of the last look."""
        self._receiver = receiver
        self._outbox = outbox
        self._woken = outbox.has_work[receiver.destination]
        self._sending: dict[str, bool] = {}
        """By the id of each match that has a turn, whether that is a retry."""
        self._progress: dict[str, Progress] = {}
        """By match id, the progress that is not stored yet.

        These matches get no turn until it is.
        """
        self._failing: set[str] = set()
        """Up to `at_once` of the matches that have failed since anything was accepted."""

    async def run(self) -> None:
        """Send until cancelled."""
        turns = Background()
        try:
            if not self._receiver.is_set_up:  # Another gateway may still have queued something.
                await wait_for_event(self._woken, _LOOK_EVERY_S)
            while True:
                try:
                    wait_s = await self._look(turns)
                except StoreError:  # The database logs its own outage.
                    await asyncio.sleep(_REST_S)
                    continue
                if len(self._failing) >= self._receiver.at_once:
                    # The receiver is down, so trying the backlog would only load it and the
                    # gateway.
                    await asyncio.sleep(_REST_S)
                    wait_s = max(wait_s - _REST_S, 0)
                await wait_for_event(self._woken, wait_s)
        finally:
            await turns.close()
            await self._receiver.close()

    async def _look(self, turns: Background) -> float:
        """Store the progress so far, and begin more turns.

        Returns how long the sender may sleep.
        """
        destination = self._receiver.destination
        at_once = self._receiver.at_once
        if progress := dict(self._progress):
            await self._outbox.record(destination, progress)
            for match_id in progress:
                del self._progress[match_id]
        room = min(at_once - len(self._sending), _TURNS_A_LOOK)
        if not room:
            return _LOOK_EVERY_S
        retry_room = int(_RETRIES_SHARE * at_once) - sum(self._sending.values())
        busy = [*self._sending, *self._progress]
        due = await self._outbox.due(destination, room, retry_room, busy)
        self.stuck = due.stuck
        for turn in due.turns:
            self._sending[turn[0].match_id] = turn[0].attempts > 0
            turns.spawn(self._take_turn(turn))
        if len(due.turns) == _TURNS_A_LOOK:
            return 0
        return min(due.next_retry_in_s or _LOOK_EVERY_S, _LOOK_EVERY_S)

    async def _take_turn(self, turn: Sequence[Delivery]) -> None:
        loop = asyncio.get_running_loop()
        ends_at = loop.time() + _LONGEST_TURN_S
        accepted_through = 0
        failure = None
        try:
            for delivery in turn:
                if failure := await self._attempt(delivery):
                    break
                accepted_through = delivery.position
                if loop.time() >= ends_at:
                    break
        finally:
            del self._sending[turn[0].match_id]
            self._progress[turn[0].match_id] = Progress(accepted_through, failure)
            self._woken.set()

    async def _attempt(self, delivery: Delivery) -> Failure | None:
        growth = 2 ** min(delivery.attempts, 20)
        try:
            # The timeout grows, or a receiver slower than it would be sent one delivery for ever.
            timeout_s = min(_FIRST_TIMEOUT_S * growth, _LONGEST_TIMEOUT_S)
            await self._receiver.deliver(delivery, timeout_s)
        except Exception as error:
            return self._note_failure(delivery, error, min(_FIRST_WAIT_S * growth, _LONGEST_WAIT_S))
        self.accepted += 1
        self._failing.clear()
        return None

    def _note_failure(self, delivery: Delivery, error: Exception, wait_s: float) -> Failure:
        self.failures += 1
        if len(self._failing) < self._receiver.at_once:
            self._failing.add(delivery.match_id)
        is_explained = isinstance(error, DeliveryError)
        words = str(error) if is_explained else _one_line(error)
        # A database's text cannot hold every character, and this is shown in a terminal.
        words = "".join(c if c.isprintable() else " " for c in words[:_MAX_ERROR_CHARS])
        log.warning(
            _FAILURE_WORDS[self._receiver.destination],
            match=delivery.match_id,
            delivery=delivery.id,
            error=words,
            retry_in_s=wait_s,
            exc_info=None if is_explained else error,
        )
        return Failure(delivery.id, words, wait_s)


def _one_line(error: Exception) -> str:
    """Describe an error as a traceback's last line does, even if the error cannot be printed."""
    return traceback.format_exception_only(error)[-1].strip()
