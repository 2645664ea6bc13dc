"""What a room's members were last told of it, and the difference that each change makes."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from tickwright.gateway.messages import MEMBER_FIELDS, member_message
from tickwright.protocol import wire
from tickwright.room.room import Member

_values_of = attrgetter(*MEMBER_FIELDS)
_FIELD_NUMBERS = {each.name: each.number for each in wire.RoomState.DESCRIPTOR.fields}


class RoomFeed:
    """One room as of its last revision, to be sent whole or as a `RoomChange`.

    A change is found by comparing every field, so no transition can forget to report one. Only the
    members who differ are encoded again, since that is most of the cost in a large room.
    """

    def __init__(self, revision: int, fields: Mapping[str, Any], members: Iterable[Member]) -> None:
        """`fields` has the RoomState's fields by name, other than `revision` and `members`."""
        self.revision = revision
        self._fields = fields
        self._members = {each.user_id: (each, _values_of(each)) for each in members}
        self._encoded: dict[str, bytes] = {}
        """By user id, a serialized RoomState that has only that member."""

    def state(self) -> wire.RoomState:
        """Return the whole room as a message."""
        encoded = self._encoded
        if len(encoded) < len(self._members):
            for user_id, (member, _) in self._members.items():
                if user_id not in encoded:
                    alone = wire.RoomState(members=[member_message(member)])
                    encoded[user_id] = alone.SerializeToString()
        state = wire.RoomState(revision=self.revision, **self._fields)
        state.MergeFromString(b"".join(map(encoded.__getitem__, self._members)))
        return state

    def advance(
        self, revision: int, fields: Mapping[str, Any], members: Mapping[str, Member]
    ) -> wire.RoomChange:
        """Move on to a later revision, and return the change from the last one."""
        change = wire.RoomChange(
            code=fields["code"], base_revision=self.revision, revision=revision
        )
        differing = {name: new for name, new in fields.items() if new != self._fields[name]}
        if differing:
            change.fields.extend(_FIELD_NUMBERS[name] for name in differing)
            change.values.CopyFrom(wire.RoomState(**differing))
        self.revision = revision
        self._fields = fields
        self._compare_members(members, change)
        return change

    def _compare_members(self, members: Mapping[str, Member], change: wire.RoomChange) -> None:
        known = self._members
        for user_id in [each for each in known if members.get(each) is not known[each][0]]:
            member, _ = known.pop(user_id)
            self._encoded.pop(user_id, None)
            change.left.append(member.seat)
        for user_id, member in members.items():
            values = _values_of(member)
            earlier = known.get(user_id)
            if earlier and earlier[1] == values:
                continue
            known[user_id] = (member, values)
            self._encoded.pop(user_id, None)
            message = member_message(member)
            if earlier:
                message.ClearField("user_id")
                message.ClearField("name")
                change.changed.append(message)
            else:
                change.joined.append(message)
