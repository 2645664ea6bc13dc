"""Converts the room package's values to and from their wire messages."""

from dataclasses import fields
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.modes import mode_name, mode_number
from tickwright.room.errors import RoomError
from tickwright.room.room import Member
from tickwright.room.settings import GameLimits, OptionLimits, Settings


def coded(error: RoomError) -> TickwrightError:
    """Turn a room's refusal into the error with the wire code of the same name."""
    return TickwrightError(getattr(wire, error.refusal.name), str(error))


def game_limits(manifest: wire.Manifest) -> GameLimits:
    """Pick out of a manifest what a room needs to know of its game."""
    return GameLimits(
        name=manifest.name,
        rules_hash=manifest.rules_hash,
        modes=[mode_name(mode) for mode in manifest.modes],
        min_players=manifest.min_players,
        max_players=manifest.max_players,
        teams=manifest.teams,
        picks=len(manifest.picks),
        late_join=manifest.late_join,
        pace_control=manifest.pace_control,
        has_bot=manifest.has_bot,
        drop_in=manifest.drop_in,
        fill_with_bots=manifest.fill_with_bots,
        options={
            each.name: OptionLimits(
                default=each.default, low=each.low, high=each.high, choices=list(each.choices)
            )
            for each in manifest.options
        },
    )


def settings_from(message: wire.RoomSettings) -> Settings:
    """Read a room's settings from their message, unchecked."""
    values = {each.name: getattr(message, each.name) for each in fields(Settings)}
    values["mode"] = mode_name(message.mode)
    values["options"] = dict(message.options)
    return Settings(**values)


def settings_message(game: str, settings: Settings) -> wire.RoomSettings:
    """Write a room's settings as a message."""
    values: dict[str, Any] = vars(settings) | {"mode": mode_number(settings.mode)}
    return wire.RoomSettings(game=game, **values)


def member_message(member: Member) -> wire.Member:
    """Write a member as a message."""
    return wire.Member(**{name: getattr(member, name) for name in MEMBER_FIELDS})


def member_from(message: wire.Member, now: float) -> Member:
    """Read a member from a message. One who is offline has been so since `now`."""
    values = {name: getattr(message, name) for name in MEMBER_FIELDS if name != "online"}
    return Member(offline_since=None if message.online else now, **values)


MEMBER_FIELDS = [each.name for each in wire.Member.DESCRIPTOR.fields]
