"""Who belongs to which audience."""

from tickwright.sim import Audience

NONE = -1
"""No seat, no team, no row."""

_PUBLIC, _TEAM, _OWNER = int(Audience.EVERYONE), int(Audience.TEAM), int(Audience.OWNER)


def clearance(owner, team, seat, seat_team, all_seeing):
    """The narrowest audience of a row that a viewer belongs to."""
    if all_seeing or (owner == seat and seat != NONE):
        return _OWNER
    return _TEAM if team == seat_team and team != NONE else _PUBLIC


def event_clearance(world, event, seat, team, all_seeing):
    spec = event.__table__
    owner = getattr(event, spec.owner) if spec.owner else NONE
    owners_team = world.seats[owner].team if 0 <= owner < len(world.seats) else NONE
    its_team = getattr(event, spec.team) if spec.team else owners_team
    return clearance(owner, its_team, seat, team, all_seeing)
