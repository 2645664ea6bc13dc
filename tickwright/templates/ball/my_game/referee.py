"""Who plays, goals, the clock and the result. None of it is predicted: the server decides."""

from tickwright.sim import Batch, Outcome, Presence, SeatChanged, World

from . import pitch
from .tables import BLUE, NOBODY, RED, TICK_HZ, Ball, Disc, FinalWhistle, Goal, Match, Team

BREAK_TICKS = 2 * TICK_HZ
"""From a goal to the line-up. Clients hear of it well before, so they predict it on time."""
COUNTDOWN_TICKS = 3 * TICK_HZ // 2


def set_up(world: World) -> None:
    ticks = int(world.option("seconds")) * TICK_HZ
    world.spawn(Match(ticks_left=ticks, whistle_at=COUNTDOWN_TICKS))
    world.spawn(Team())
    world.spawn(Team())
    world.spawn(Ball())


def seat_players(world: World, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        if change.presence == Presence.JOINED:
            bring_on(world, change.seat)
        elif change.presence == Presence.LEFT and (disc := world.owned(Disc, change.seat)):
            send_off(world, disc)


def bring_on(world: World, seat: int) -> None:
    team = world.seats[seat].team
    disc = Disc(seat=seat, team=team, is_back=bool(players_of(world, team)))
    disc.x, disc.y = pitch.kick_off_spot(disc, world[Match][0].kick_off_team)
    world.spawn(disc)


def send_off(world: World, disc: Disc) -> None:
    """Remove a player who has left. A team with nobody else forfeits the match."""
    world.despawn(disc)
    if teammates := players_of(world, disc.team):
        teammates[0].is_back = False
    else:
        world[Team][disc.team].has_forfeited = True
        world.finish()


def watch_play(world: World) -> None:
    """While the ball is in play, run the clock and look for a goal."""
    match = world[Match][0]
    ball = world[Ball][0]
    if world.tick < match.whistle_at:
        return
    match.ticks_left -= 1
    has_scored = abs(ball.x) > pitch.HALF_LENGTH + pitch.BALL_RADIUS
    if has_scored:
        award_goal(world, RED if ball.x > 0 else BLUE)
    if match.ticks_left == 0 or (has_scored and match.is_overtime):
        end_period(world)


def award_goal(world: World, team: int) -> None:
    """The scorer is whoever of the team last touched the ball since the kick-off, if anyone did."""
    world[Team][team].goals += 1
    scorer = max(players_of(world, team), key=lambda disc: disc.touched_at, default=None)
    if scorer and scorer.touched_at >= world[Match][0].whistle_at:
        scorer.goals += 1
        world.emit(Goal(team=team, scorer=scorer.seat))
    else:
        world.emit(Goal(team=team, scorer=NOBODY))
    call_kick_off(world, BLUE if team == RED else RED)


def end_period(world: World) -> None:
    """Level scores go to overtime, once. Otherwise the match ends after a last break."""
    match = world[Match][0]
    overtime_ticks = int(world.option("overtime_seconds")) * TICK_HZ
    is_level = world[Team][RED].goals == world[Team][BLUE].goals
    call_kick_off(world, BLUE)
    if is_level and overtime_ticks and not match.is_overtime:
        match.is_overtime = True
        match.ticks_left = overtime_ticks
    else:
        world.after(BREAK_TICKS - 1, FinalWhistle())


def call_kick_off(world: World, team: int) -> None:
    """Stop the clock, and say when play restarts. `physics.step` does the lining up."""
    match = world[Match][0]
    match.kick_off_team = team
    match.line_up_at = world.tick + BREAK_TICKS
    match.whistle_at = match.line_up_at + COUNTDOWN_TICKS


def end_match(world: World, whistles: Batch[FinalWhistle]) -> None:
    world.finish()


def result(world: World) -> Outcome:
    """The team with more goals wins, unless it has forfeited. A player's score is their goals."""
    red, blue = (-1 if team.has_forfeited else team.goals for team in world[Team])
    scores = {disc.seat: disc.goals for disc in world[Disc]}
    if red == blue:
        return Outcome(scores=scores, draw=True)
    winners = players_of(world, RED if red > blue else BLUE)
    return Outcome([disc.seat for disc in winners], scores)


def players_of(world: World, team: int) -> list[Disc]:
    return [disc for disc in world[Disc] if disc.team == team]
