"""Puts away the matches that have fallen asleep, and wakes them. See docs/sleeping-matches.md.

```text
put away:  shelve the journal -> step everyone out -> forget it -> commit -> release the journal
wake:      commit -> restore it and its room -> claim an epoch -> unshelve the journal -> start
```

The commits decide. Before the first, a match can still be recovered as any other is, and after the
second, a new lobby restores it as any other.

A new lobby does not read the sleeping matches. Redis keeps only each one's epoch, in a key that
expires after a day.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any, NoReturn, TypeVar

import structlog

from tickwright.cluster.background import Background, wait_for_event
from tickwright.cluster.bus import BEAT_S, lobby_is_moving, unavailable
from tickwright.cluster.errors import DeposedError, StoreError
from tickwright.gateway.events import Emit, TermEnded
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.placement.state import State
from tickwright.gateway.restorer import Restorer
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.saver import Saver
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.lobby_records import ROOM_PREFIX
from tickwright.store.sleeping import Sleeper, SleepingMatches

log = structlog.get_logger()

T = TypeVar("T")

WAKES_AT_ONCE = 16
_DAY_MS = 86_400_000
_LOOK_EVERY_S = 60
"""How often to look for a match that a transaction at another gateway has made due."""
_RETRY_S = 0.5
_WAIT_FOR_WORKERS_S = 0.1
_NO_RULES_DELAY_MS = 600_000
_ARRIVAL_S = 10
"""A player who logged in this recently may be about to connect to their room's match."""


def world_kind(manifest: wire.Manifest, settings: wire.RoomSettings, region: str) -> str:
    """Return a digest of the settings that the worlds of one `Play` request have in common.

    It leaves out the options that have their defaults, since a later build may add or remove some.
    """
    chosen = wire.RoomSettings()
    chosen.CopyFrom(settings)
    for option in manifest.options:
        if chosen.options.get(option.name) == option.default:
            del chosen.options[option.name]
    return sha256(chosen.SerializeToString(deterministic=True) + region.encode()).hexdigest()


class Sleepers:
    """Moves matches between the lobby's memory and the database.

    Nothing of a sleeping one stays here.
    """

    def __init__(
        self, rooms: Rooms, restorer: Restorer, saver: Saver, tasks: Background, emit: Emit
    ) -> None:
        self._services = rooms.services
        self._options = rooms.services.options
        self.store = SleepingMatches(rooms.services.database)
        self._rooms = rooms
        self._placements = rooms.placements
        self._restorer = restorer
        self._saver = saver
        self._tasks = tasks
        self._emit = emit
        self._in_transit: dict[str, asyncio.Task[Any]] = {}
        """By match id, the work on each match that is on its way to sleep or back."""
        self._look_again = asyncio.Event()
        self._next_look_ms = 0
        self._total = 0
        self._sleeps = 0
        self._wakes = 0

    def metrics(self) -> Metrics:
        """Return how many matches are asleep, and how many have slept and woken."""
        return {
            "sleeping_matches": self._total,
            "sleeps_total": self._sleeps,
            "wakes_total": self._wakes,
        }

    @property
    def changes(self) -> int:
        """A number that rises whenever a match goes to sleep or wakes."""
        return self._sleeps + self._wakes

    def look_again(self) -> None:
        """Have `run` look at once for matches that are due."""
        self._look_again.set()

    async def settled(self, match_id: str = "") -> None:
        """Wait until this match, or else every match, has finished going to sleep or waking."""
        while match_id in self._in_transit:
            await asyncio.wait([self._in_transit[match_id]])
        if self._in_transit and not match_id:
            await asyncio.wait(list(self._in_transit.values()))

    async def on_put_away(self, asked: control.PutAway, _: str) -> control.PutAwayOutcome:
        """Put away a match at its owner's request.

        Raises MATCH_MOVED if the match has to stay awake, and then recovers it.
        """
        return await self._exclusively(asked.match_id, partial(self._put_away, asked))

    async def wake(self, match_id: str, *, even_without_rules: bool = False) -> None:
        """Make a match live, if it is asleep. It then has its room, and soon a worker.

        Raises UNAVAILABLE, and leaves it asleep, if no worker could take it now.
        """
        if match_id in self._in_transit or match_id not in self._placements.live:
            await self._exclusively(match_id, partial(self._wake, match_id, even_without_rules))

    def has_rules_for(self, record: control.SavedMatch) -> bool:
        """Whether some worker could carry on a match, under its own rules or by upgrading it."""
        fleet = self._placements.fleet
        return bool(fleet.able_to_run(record, rescue=True) or fleet.newer_build(record))

    async def run(self) -> None:
        """Wake the matches that are due, the earliest first, as fast as workers can take them."""
        await self._restorer.wait_until_done()
        while True:
            wait_s = _RETRY_S
            with suppress(StoreError):  # The database logs its own outage.
                wait_s = await self._wake_some()
            self._next_look_ms = self._now_ms() + int(1000 * wait_s)
            await wait_for_event(self._look_again, wait_s)
            self._next_look_ms = 0

    async def _wake_some(self) -> float:
        """Wake some matches that are due, and return how long to wait before the next pass."""
        soonest = await self.store.soonest(WAKES_AT_ONCE)
        self._total = (await self.store.counts())[0] if soonest else 0
        due = [match_id for match_id, at_ms in soonest if at_ms <= self._now_ms()]
        if not due:
            waits_s = [(at_ms - self._now_ms()) / 1000 for _, at_ms in soonest[:1]]
            return min([*waits_s, _LOOK_EVERY_S])
        # Half of what is free is left for new matches, and for players who come back.
        room = min((self._free_slots() + 1) // 2, WAKES_AT_ONCE)
        room -= sum(each.is_waking for each in self._placements.live.values())
        if room <= 0:
            return _WAIT_FOR_WORKERS_S if self._free_slots() > 0 else BEAT_S
        was_woken = await asyncio.gather(*map(self._wake_on_time, due[:room]))
        return 0 if any(was_woken) else _RETRY_S

    async def _wake_on_time(self, match_id: str) -> bool:
        try:
            await self.wake(match_id)
        except (TickwrightError, StoreError):
            return False
        return True

    def _free_slots(self) -> int:
        """How many more matches the workers could hold, besides those that wait for one."""
        workers = self._placements.fleet.workers.values()
        willing = [e for e in workers if not (e.report.draining or e.report.overloaded)]
        waiting = sum(self._placements.waiting().values())
        free_rooms = self._options.max_rooms - self._rooms.count
        return min(sum(max(each.free_slots, 0) for each in willing) - waiting, free_rooms)

    async def _exclusively(self, match_id: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run some work on a match, after any earlier work on it.

        The work runs to its end even if the caller is cancelled.
        """

        async def outcome() -> T | TickwrightError | StoreError:
            try:
                return await work()
            except (TickwrightError, StoreError) as error:
                return error
            finally:
                del self._in_transit[match_id]

        await self.settled(match_id)
        task = self._in_transit[match_id] = self._tasks.spawn(outcome())
        await asyncio.wait([task])
        if task.cancelled():
            raise lobby_is_moving()
        answer: T | TickwrightError | StoreError = task.result()
        if isinstance(answer, TickwrightError | StoreError):
            raise answer
        return answer

    async def _put_away(self, asked: control.PutAway) -> control.PutAwayOutcome:
        match_id = asked.match_id
        archive = self._services.archive
        if match_id not in self._placements.live:
            # An earlier request has put the match away, but may not have released its journal.
            if found := await self.store.find(match_id):
                await archive.release(match_id, found[0].shelved)
            return control.PutAwayOutcome()
        if refusal := await self._why_over_limit(self._room_ready_to_sleep(asked)):
            log.warning("a match may not sleep", match=match_id, why=refusal)
            return control.PutAwayOutcome(refusal=refusal)
        shelved = await archive.shelve(match_id, asked.epoch, asked.journal_size)
        hosted = self._room_ready_to_sleep(asked)
        for user_id in [each.user_id for each in hosted.room.members.values() if not each.bot]:
            hosted.step_out(user_id, "the match has gone to sleep")
        hosted.settle()
        revision = None
        while revision != hosted.room.revision:
            revision = hosted.room.revision
            await self._saver.save_now(ROOM_PREFIX + hosted.id)
        self._room_ready_to_sleep(asked)
        kind = None
        if hosted.is_open_world:
            kind = world_kind(hosted.manifest, hosted.settings, hosted.region)
        room = self._rooms.put_away(hosted)
        self._placements.put_away(self._placements.live[match_id])
        self._sleeps += 1
        sleeper = Sleeper(match_id, room, asked.turn, self._now_ms(), asked.wake_at_ms)
        await self._until_stored(
            partial(self.store.put_away, self._rooms.term, sleeper, shelved, kind)
        )
        self._total += 1
        log.info("match put to sleep", match=match_id)
        if not self._next_look_ms or asked.wake_at_ms < self._next_look_ms:
            self.look_again()
        await archive.release(match_id, shelved)
        return control.PutAwayOutcome()

    def _room_ready_to_sleep(self, asked: control.PutAway) -> HostedRoom:
        """Return the room of a match that may go to sleep now. Raises TickwrightError otherwise."""
        placement = self._placements.live.get(asked.match_id)
        if placement is None or placement.claimed_epoch > asked.epoch:
            raise TickwrightError(wire.MATCH_MOVED, "a later epoch has the match")
        if placement.state is not State.RUNNING or self._rooms.closed:
            raise unavailable("the match's place is not settled; try again shortly")
        hosted = self._rooms.of_match(asked.match_id)
        if hosted is None or placement.roster_revision != asked.roster_revision:
            self._keep_awake(asked)
        since_ms = self._now_ms() - 1000 * min(_ARRIVAL_S, self._options.sleep_after_s)
        visits = map(self._rooms.presence.online.get, hosted.room.members)
        if any(each and (hosted.manifest.drop_in or each.since_ms > since_ms) for each in visits):
            self._keep_awake(asked)
        return hosted

    def _keep_awake(self, asked: control.PutAway) -> NoReturn:
        """Refuse to put a match away, and recover it, since its owner has stopped for good."""
        self._placements.on_stale_owner(asked.match_id, asked.epoch)
        raise TickwrightError(wire.MATCH_MOVED, "a player has come or gone meanwhile")

    async def _why_over_limit(self, hosted: HostedRoom) -> str:
        options = self._options
        total, most = await self.store.counts([*hosted.room.members, *hosted.room.away])
        if total >= options.max_sleeping_matches:
            return f"{total} matches were asleep already; see max_sleeping_matches"
        if most >= options.max_matches_per_player:
            return f"a player had {most} sleeping matches already; see max_matches_per_player"
        return ""

    async def _wake(self, match_id: str, even_without_rules: bool) -> None:
        if match_id in self._placements.live or not (found := await self.store.find(match_id)):
            return
        record, slept_at_ms = found
        await self._restorer.wait_until_done()  # Until then, not every room's code is known.
        if self._free_slots() <= 0:
            raise unavailable("no battle worker has room to wake the match; try again shortly")
        is_expired = self._now_ms() - slept_at_ms > self._options.sleep_days * _DAY_MS
        if not (self.has_rules_for(record) or even_without_rules or is_expired):
            log.warning("no worker has a sleeping match's rules", match=match_id)
            await self.store.postpone(match_id, self._now_ms() + _NO_RULES_DELAY_MS)
            raise unavailable(
                f"no battle worker has the rules of that {record.settings.game} match"
            )
        woken = await self._until_stored(partial(self.store.wake, self._rooms.term, match_id))
        if woken and not self._rooms.closed:
            self._total = max(self._total - 1, 0)
            self._wakes += 1
            self._placements.wake(woken.record, woken.epoch)
            if woken.room:
                self._rooms.reopen(woken.room)

    async def _until_stored(self, commit: Callable[[], Awaitable[T]]) -> T:
        """Repeat a commit until it succeeds.

        One that fails may have gone through, so only a success settles where a match is.
        """
        while True:
            try:
                return await commit()
            except DeposedError:
                self._emit(TermEnded())
                raise
            except StoreError:  # The database logs its own outage.
                await asyncio.sleep(_RETRY_S)

    def _now_ms(self) -> int:
        return self._services.database.now_ms()
