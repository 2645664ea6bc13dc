"""When the lobby stops trying to recover a match, and the result that the match then gets."""

from tickwright.gateway.placement.state import Placement
from tickwright.protocol import wire

MAX_STRIKES = 3
MAX_QUICK_LOSSES = 10
RAN_AWAY = "its rules ran on in compiled code; see max_tick_s"


def reason_to_give_up(placement: Placement) -> str:
    """Return why a match cannot go on, or an empty string if it can."""
    crashes = placement.crashes
    search = placement.search
    if crashes.ran_away:
        return RAN_AWAY
    if crashes.strikes >= MAX_STRIKES or crashes.quick_losses >= MAX_QUICK_LOSSES:
        return "it kept stopping the workers that ran it"
    if search.journal_error:
        return f"its worker stopped, and {search.journal_error}"
    if search.is_exhausted and placement.upgrade.error:
        return f"no worker has its rules, and its upgrade failed: {placement.upgrade.error}"
    if search.is_exhausted:
        return "its worker stopped, and no other could carry on"
    return ""


def given_up_result(placement: Placement) -> wire.MatchResult:
    """Make the result of a match that cannot go on. It names the players, with no scores."""
    seats = [
        wire.SeatResult(seat=m.seat, user_id=m.user_id, name=m.name, team=m.team, bot=m.bot)
        for m in placement.members
    ]
    return wire.MatchResult(
        match_id=placement.id,
        epoch=placement.claimed_epoch,
        ending=wire.ENDING_GAME_ERROR if placement.crashes.ran_away else wire.ENDING_WORKER_LOST,
        ticks=placement.report.tick,
        seats=seats,
        detail=reason_to_give_up(placement),
    )
