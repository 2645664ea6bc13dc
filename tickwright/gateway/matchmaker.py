"""Parties and queues.

A pass of matchmaking runs on a thread, on a copy of the queue. Each match that it proposes is then
checked against the queue as it is now.
"""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

from tickwright.gateway.codes import as_issued, new_code
from tickwright.gateway.events import MatchCalledOff
from tickwright.gateway.hosted_room import HostedRoom
from tickwright.gateway.pacing import Pacer
from tickwright.gateway.placement.fleet import Fleet
from tickwright.gateway.presence import Presence
from tickwright.gateway.room_spec import RoomSpec, search_for
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.saved_lobby import SavedLobby
from tickwright.gateway.saver import Saver
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.errors import RoomError
from tickwright.room.matchmaking import (
    Matcher,
    Queue,
    Teams,
    Ticket,
    Vacancy,
    backfill,
    match_by_rating,
)
from tickwright.room.party import Party, PartyMember, Search
from tickwright.store.lobby_records import PARTY_PREFIX

PASS_EVERY_S = 0.5


class Matchmaker:
    """Keeps the lobby's parties and queues, and turns waiting parties into rooms."""

    def __init__(
        self,
        services: Services,
        presence: Presence,
        fleet: Fleet,
        rooms: Rooms,
        saved: SavedLobby,
        saver: Saver,
    ) -> None:
        self.of_user: dict[str, Party] = {}
        self._services = services
        self._presence = presence
        self._fleet = fleet
        self._rooms = rooms
        self._saver = saver
        self._loop = asyncio.get_running_loop()
        self._by_code: dict[str, Party] = {}
        self._queues: dict[Search, dict[str, Ticket]] = {}
        self._queued_in: dict[str, Search] = {}
        self._queued_players = 0
        self._offline: OrderedDict[str, PartyMember] = OrderedDict()
        """The party members who are offline, by user id, the longest offline first."""
        self._unrestored = saved.parties
        self._pacer = Pacer()
        self._matcher_failed = False

    def restore(self, id_or_code: str) -> int:
        """Restore a saved party, unless that is done. Returns the units of work that it took."""
        saved = self._unrestored.take(id_or_code)
        if saved is None:
            return 0
        state = saved.state
        party = Party(saved.id, saved.state.code)
        party.since = self._loop.time()
        if state.HasField("settings"):
            party.search = search_for(state.settings, state.region)
        for each in state.members:
            self.of_user[each.user_id] = party
            member = party.members[each.user_id] = PartyMember(
                user_id=each.user_id,
                name=each.name,
                pick=saved.picks[each.user_id],
                rating=saved.ratings[each.user_id],
                searching=each.searching,
            )
            if each.user_id not in self._presence.online:
                member.offline_since = party.since
                self._offline[each.user_id] = member
        if party.code:
            self._by_code[party.code] = party
        self._requeue(party)
        self._saver.restored(PARTY_PREFIX + party.id)
        return len(party.members)

    def queued_players(self) -> int:
        """Return how many players are waiting in all the queues."""
        return self._queued_players

    def state_for(self, user_id: str) -> wire.PartyState:
        """Describe a user's party. The state is empty for a user who has none."""
        return _state(self.of_user[user_id]) if user_id in self.of_user else wire.PartyState()

    def create_party(self, user_id: str, name: str) -> None:
        """Make a party with a new code, and put the user in it.

        Raises WRONG_PHASE if they have one.
        """
        code = new_code(self._by_code, self._unrestored.id_of_code)
        self._enter(Party(secrets.token_hex(8), code), user_id, name)

    def join_party(self, user_id: str, name: str, code: str) -> None:
        """Put a user in the party with this code. Raises TickwrightError or RoomError."""
        self.restore(as_issued(code))
        party = self._by_code.get(as_issued(code))
        if party is None:
            raise TickwrightError(wire.PARTY_NOT_FOUND, f"there is no party {code!r}")
        self._enter(party, user_id, name)

    def leave_party(self, user_id: str) -> None:
        """Take a user out of their party, if they have one."""
        if party := self.of_user.pop(user_id, None):
            party.leave(user_id)
            self._offline.pop(user_id, None)
            self._presence.push([user_id], encode(wire.PartyState(notice="you left the party")))
            self._settle(party, leaver=user_id)

    def seek(self, user_id: str, name: str, spec: RoomSpec, pick: int, rating: int) -> None:
        """Begin a user's search. Their party is queued once all of its members are searching."""
        party = self.of_user.get(user_id)
        if party is None:
            party = Party(secrets.token_hex(8))
            party.join(user_id, name)
        search = search_for(spec.settings_message(), spec.region)
        team_size = self._queue(spec).team_size
        party.seek(user_id, search, pick, rating, team_size, self._loop.time())
        self.of_user[user_id] = party
        self._settle(party)

    def on_called_off(self, news: MatchCalledOff) -> None:
        """Put back in their queue, in their old places, the parties that are still whole."""
        members = {e.user_id: e for e in news.members if e.user_id in self._presence.online}
        for ticket in news.tickets:
            first = ticket.players[0]
            together = self.of_user[first].members if first in self.of_user else [first]
            if set(together) != set(ticket.players) or not members.keys() >= set(together):
                continue
            with suppress(RoomError):  # The party has begun another search.
                for each in map(members.__getitem__, ticket.players):
                    self.seek(each.user_id, each.name, news.spec, each.pick, ticket.rating)
                self.of_user[first].since = ticket.since
                self._requeue(self.of_user[first])

    def stop(self, user_id: str, notice: str) -> None:
        """End the search of the user's party, if it has one, and tell its members why."""
        if (party := self.of_user.get(user_id)) and party.search:
            party.stop(notice)
            self._settle(party)

    def rename(self, user_id: str, name: str) -> None:
        """Change a member's name, and tell their party."""
        party = self.of_user.get(user_id)
        if party and party.members[user_id].name != name:
            party.members[user_id].name = name
            self._settle(party)

    def set_online(self, user_id: str, online: bool) -> None:
        """Tell a user's party that they have come or gone."""
        if party := self.of_user.get(user_id):
            member = party.members[user_id]
            if online:
                member.offline_since = None
                self._offline.pop(user_id, None)
            elif member.offline_since is None:
                member.offline_since = self._loop.time()
                self._offline[user_id] = member
            self._settle(party)

    async def run(self) -> None:
        """Make a pass over every queue twice a second, and drop members who stay offline."""
        while True:
            await asyncio.sleep(PASS_EVERY_S)
            await self._drop_long_offline()
            self._matcher_failed = False
            for search in list(self._queues):
                await self._run_pass(search)

    async def _drop_long_offline(self) -> None:
        lost_before = self._loop.time() - self._services.options.timeouts.seat_hold_s
        while self._offline and not self._presence.crowd_due_in_s:
            user_id, member = next(iter(self._offline.items()))
            if (member.offline_since or 0) >= lost_before:
                return
            self.leave_party(user_id)
            await self._pacer.spend()

    async def _run_pass(self, search: Search) -> None:
        """One pass over one queue: fill running matches' free seats, and then form new matches."""
        try:
            spec = self._spec(search)
        except TickwrightError:
            return  # No worker has the game just now.
        except RoomError as error:
            for ticket in self._waiting(search):
                self.stop(ticket.players[0], f"the game has changed: {error}")
                await self._pacer.spend(len(ticket.players))
            return
        queue = self._queue(spec)
        now = self._loop.time()
        self._backfill(search, spec, queue, now)
        for teams in await self._propose(queue, self._waiting(search), now):
            if self._rooms.placements.space(spec.manifest.rules_hash) <= len(self._rooms.loading):
                if self._tell_server_is_full(teams):
                    await asyncio.sleep(0)
                continue
            with suppress(TickwrightError, RoomError):
                # The remaining parties wait for the next pass.
                self._form(search, teams)
            await asyncio.sleep(0)

    def _tell_server_is_full(self, teams: Teams) -> bool:
        """Tell parties that they are waiting for a worker.

        Returns whether any had not been told.
        """
        parties = [self.of_user.get(ticket.players[0]) for team in teams for ticket in team]
        untold = [each for each in parties if each and each.search and not each.notice]
        for party in untold:
            party.notice = "the server is full, so the search is waiting its turn"
            self._settle(party)
        return bool(untold)

    def _backfill(self, search: Search, spec: RoomSpec, queue: Queue, now: float) -> None:
        tickets = self._waiting(search)
        short_handed = self._rooms.index.short_handed(spec.build, search, tickets)
        if not short_handed:
            return
        vacancies = (
            Vacancy(
                e.id, e.rating, e.room.free_places(), queue.seats - len(e.room.members), e.leavers
            )
            for e in short_handed
        )
        for room_id, team, ticket in backfill(queue, vacancies, tickets, now):
            hosted = self._rooms.by_id[room_id]
            self._seat(hosted, team, ticket)
            self._announce(hosted, [ticket])

    def _waiting(self, search: Search) -> list[Ticket]:
        return list(self._queues.get(search, {}).values())

    async def _propose(self, queue: Queue, tickets: list[Ticket], now: float) -> list[Teams]:
        """Ask the studio's matcher for matches, or the built-in one if that fails."""

        def run(matcher: Matcher) -> list[Teams]:
            oldest_first = sorted(tickets, key=lambda each: each.since)
            proposals = [[list(team) for team in e] for e in matcher(queue, oldest_first, now)]
            for teams in proposals:
                ids = [ticket.id for team in teams for ticket in team]
                if not queue.allows(teams) or len(set(ids)) < len(ids):
                    raise ValueError(f"the teams {teams} do not fit {queue}")
            return list(proposals)

        hooks = self._services.hooks
        if hooks.matcher is not match_by_rating and not self._matcher_failed:
            try:
                async with asyncio.timeout(hooks.timeout_s):
                    proposed: list[Teams] = await hooks.run("matcher", run, hooks.matcher)
                    return proposed
            except Exception as error:
                hooks.note_failure("matcher", error)
                # Otherwise a matcher that hangs would cost its whole timeout for every queue.
                self._matcher_failed = True
        return await asyncio.to_thread(run, match_by_rating)

    def _form(self, search: Search, teams: Teams) -> None:
        """Make a room of a proposed match, if the proposal still holds."""
        waiting = self._queues.get(search, {})
        tickets = [t for team in teams for t in team]
        if any(waiting.get(ticket.id) != ticket for ticket in tickets):
            return  # Someone cancelled, dropped or was seated while the pass ran.
        self._rooms.require_space()
        spec = self._spec(search)
        if not self._queue(spec).allows(teams):  # The game has a new build.
            return
        players = sum(len(each.players) for each in tickets)
        rating = sum(each.rating * len(each.players) for each in tickets) // players
        hosted = self._rooms.create(spec, rating=rating)
        hosted.queue_tickets = tickets
        hosted.party_of = {user_id: each.id for each in tickets for user_id in each.players}
        for team, parties in enumerate(teams):
            for ticket in parties:
                self._seat(hosted, team, ticket)
        hosted.room.begin_matchmade(self._loop.time(), bots=hosted.manifest.has_bot)
        self._announce(hosted, tickets)

    def _seat(self, hosted: HostedRoom, team: int, ticket: Ticket) -> None:
        for each in self.of_user[ticket.players[0]].members.values():
            pick = each.pick if each.pick < len(hosted.manifest.picks) else 0
            self._rooms.entered(hosted, hosted.room.assign(each.user_id, each.name, team, pick))

    def _announce(self, hosted: HostedRoom, tickets: Sequence[Ticket]) -> None:
        hosted.settle()
        for ticket in tickets:
            self.stop(ticket.players[0], "")

    def _spec(self, search: Search) -> RoomSpec:
        settings = wire.RoomSettings.FromString(search.settings)
        return RoomSpec.check(self._fleet, settings, search.region)

    def _queue(self, spec: RoomSpec) -> Queue:
        game = spec.game
        settings = spec.settings
        return Queue(
            game=game.name,
            mode=settings.mode,
            region=spec.region,
            options=settings.options,
            seats=settings.seats,
            teams=max(game.teams, 1),
            fewest=1 if game.has_bot else game.min_players,
            patience=self._services.options.search_limits,
        )

    def _enter(self, party: Party, user_id: str, name: str) -> None:
        if current := self.of_user.get(user_id):
            first = f"leave party {current.code}" if current.code else "cancel your search"
            raise TickwrightError(wire.WRONG_PHASE, f"{first} first")
        party.join(user_id, name)
        self.of_user[user_id] = party
        self._settle(party)

    def _requeue(self, party: Party) -> None:
        if (search := self._queued_in.pop(party.id, None)) is not None:
            self._queued_players -= len(self._queues[search].pop(party.id).players)
            if not self._queues[search]:
                del self._queues[search]
        if party.search and (ticket := party.ticket()):
            self._queued_in[party.id] = party.search
            self._queues.setdefault(party.search, {})[party.id] = ticket
            self._queued_players += len(ticket.players)

    def _settle(self, party: Party, leaver: str = "") -> None:
        """Bring the queues, the members and the saved record up to date with a changed party."""
        self._requeue(party)
        told = list(party.members)
        if not (party.code or party.search):
            for user_id in told:
                del self.of_user[user_id], party.members[user_id]
                self._offline.pop(user_id, None)
        self._presence.push(told, encode(_state(party)))
        # Any change may put a member in a queue, or take them out of one and into a room.
        moved = [*told, leaver] if leaver else told
        if not party.members:
            self._by_code.pop(party.code, None)
            self._saver.deleted(PARTY_PREFIX + party.id, moved)
            return
        if party.code:
            self._by_code[party.code] = party
        self._saver.changed(PARTY_PREFIX + party.id, lambda: _saved(party), moved)


def _state(party: Party) -> wire.PartyState:
    state = wire.PartyState(code=party.code, notice=party.notice)
    for each in party.members.values():
        online = each.offline_since is None
        state.members.add(
            user_id=each.user_id, name=each.name, online=online, searching=each.searching
        )
    if party.search:
        state.settings.ParseFromString(party.search.settings)
        state.region = party.search.region
    return state


def _saved(party: Party) -> control.Saved:
    record = control.SavedParty(
        id=party.id,
        state=_state(party),
        picks={user_id: each.pick for user_id, each in party.members.items()},
        ratings={user_id: each.rating for user_id, each in party.members.items()},
    )
    return control.Saved(party=record)
