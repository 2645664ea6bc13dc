"""The lobby's side of logging in and out: who may arrive, and what they are told when they do."""

from tickwright.gateway.auth import ban_error, deletion_error
from tickwright.gateway.catch_up import CatchUp
from tickwright.gateway.matchmaker import Matchmaker
from tickwright.gateway.presence import Presence, Visit
from tickwright.gateway.rooms import Rooms
from tickwright.gateway.services import Services
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.recent import RecentDict
from tickwright.store.accounts import Account

_MAX_RECENT = 10_000


class Logins:
    """Admits and expels users, and remembers recent bans, renames and deletions."""

    def __init__(
        self,
        services: Services,
        presence: Presence,
        rooms: Rooms,
        matchmaker: Matchmaker,
        catch_up: CatchUp,
    ) -> None:
        self._services = services
        self._presence = presence
        self._rooms = rooms
        self._matchmaker = matchmaker
        self._catch_up = catch_up
        # A login that was under way, or a gateway that was cut off, may not have heard of these.
        self._recent_bans: RecentDict[str, Account] = RecentDict(_MAX_RECENT)
        self._recent_names: RecentDict[str, str | None] = RecentDict(_MAX_RECENT)
        """The new names of recently renamed users, by id. A deleted account's is None."""

    def on_hello(self, hello: control.GatewayHello, gateway: str) -> None:
        """Enrol a gateway. Its users may have missed pushes, so each is told how things stand."""
        present = self._presence.enrol(gateway, hello)
        for user_id in present:
            if ban := self.ban_of(user_id):
                self.expel(user_id, ban)
            elif name := self._recent_names.get(user_id):
                self._presence.rename(user_id, name)
        self._catch_up.greet(present)

    def on_waiting(self, waiting: control.LoginsWaiting, _: str) -> control.Playing:
        """Say which of the users in a gateway's queue have a seat in a live match."""
        rooms = self._rooms.of_user
        return control.Playing(
            user_ids=[each for each in waiting.user_ids if each in rooms and rooms[each].placement]
        )

    def on_arrive(self, arrival: control.Arrive, gateway: str) -> None:
        """Complete a login's reply with the user's room and party, and deliver it."""
        user_id = arrival.visitor.user_id
        reply = arrival.reply
        self._presence.require_gateway(gateway)
        if ban := self.ban_of(user_id):
            raise ban
        visit = Visit.of(arrival.visitor, gateway)
        self._presence.require_not_replaced(user_id, visit)
        name = self._recent_names.get(user_id) or visit.name
        self._matchmaker.rename(user_id, name)
        self._presence.arrive(user_id, visit)
        if hosted := self._rooms.of_user.get(user_id):
            reply.room.CopyFrom(hosted.state())
            reply.chat.extend(hosted.chat.history_of(user_id))
        reply.party.CopyFrom(self._matchmaker.state_for(user_id))
        self._presence.push([user_id], encode(reply))
        self._presence.rename(user_id, name)
        if hosted:
            hosted.push_ticket(user_id)

    def on_depart(self, departure: control.Depart, gateway: str) -> None:
        """Mark a user as offline. One who has logged out also loses their seat and their party."""
        user_id = departure.visitor.user_id
        self._presence.depart(user_id, Visit.of(departure.visitor, gateway))
        if departure.grace_ms:
            self._presence.expect_crowd(departure.grace_ms / 1000)
        if departure.for_good:
            self.expel(user_id, TickwrightError(wire.BAD_TOKEN, "you have logged out"))

    def expel(self, user_id: str, error: TickwrightError) -> None:
        """Disconnect a user with this error, and give up their seat and their party."""
        self._presence.disconnect(user_id, error)
        self._matchmaker.leave_party(user_id)
        self._rooms.remove(user_id, error.message, kicked=error.code == wire.KICKED)

    def note_ban(self, account: Account) -> None:
        """Remember that the account has just been banned, or its ban lifted."""
        self._recent_bans[account.id] = account

    def note_change(self, user_id: str, name: str | None) -> None:
        """Show an account's new name wherever it is. With None, remember that it was deleted."""
        self._recent_names[user_id] = name
        if name is not None:
            self._presence.rename(user_id, name)
            self._matchmaker.rename(user_id, name)
            if hosted := self._rooms.of_user.get(user_id):
                hosted.rename(user_id, name)

    def is_online_under_other_name(self, user_id: str, name: str | None) -> bool:
        """Whether a user is online under a name other than this.

        None stands for a deleted account.
        """
        visit = self._presence.online.get(user_id)
        return visit is not None and visit.name != name

    def is_deleted(self, user_id: str) -> bool:
        """Whether this lobby has seen the account deleted."""
        return self._recent_names.get(user_id, "") is None

    def ban_of(self, user_id: str) -> TickwrightError | None:
        """The refusal for a user whom this lobby has seen deleted, or banned until a later time."""
        if self.is_deleted(user_id):
            return deletion_error()
        account = self._recent_bans.get(user_id)
        if account and account.banned_until_ms > self._services.database.now_ms():
            return ban_error(account.banned_until_ms, account.ban_reason)
        return None
