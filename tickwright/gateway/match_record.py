"""Makes the record of a room's new match, which says whether it is rated and may pay grants."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tickwright.gateway.messages import (
    member_message,
)
from tickwright.gateway.services import Services
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.store.board_rules import admits

if TYPE_CHECKING:
    from tickwright.gateway.hosted_room import HostedRoom


def new_match_record(
    hosted: "HostedRoom",
    services: Services,
    match_id: str,
    loadouts: Mapping[int, control.Loadout],
    *,
    is_short: bool,
) -> control.SavedMatch:
    """Describe the match that a room is starting, with these loadouts by seat.

    The match `is_short` if the seat hook refused some of its players, and is then not rated.
    """
    room = hosted.room
    is_from_queue = room.matchmade and not room.played
    is_one_party = len(set(hosted.party_of.values())) == 1
    has_bots = any(each.bot for each in room.members.values())
    is_fair = not (is_one_party or has_bots or is_short)
    rated = is_from_queue and is_fair and _is_queue_rated(hosted, services)
    origin = wire.ORIGIN_MATCHMADE if is_from_queue or hosted.is_open_world else wire.ORIGIN_PRIVATE
    if hosted.reservation:
        origin = wire.ORIGIN_SERVER
    grants_from = services.options.grants_from
    return control.SavedMatch(
        match_id=match_id,
        room_id=hosted.id,
        rules_hash=room.game.rules_hash,
        game_version=hosted.manifest.version,
        settings=hosted.settings,
        seed=services.seeds.getrandbits(63),
        members=() if room.game.drop_in else map(member_message, room.members.values()),
        replay_ticks=hosted.manifest.replay_ticks,
        rated=rated,
        origin=origin,
        withholds_grants=not admits(grants_from, origin, rated=rated),
        party_of=hosted.party_of,
        label=hosted.label,
        loadouts=loadouts,
    )


def _is_queue_rated(hosted: "HostedRoom", services: Services) -> bool:
    rated_queues = services.options.rated_queues
    if not rated_queues:
        return True
    game = hosted.room.game
    queue = f"{game.name.casefold()}/{hosted.region}".removesuffix("/")
    usual = {name: each.default for name, each in game.options.items()}
    return queue in rated_queues and hosted.room.settings.options == usual
