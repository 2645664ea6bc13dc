"""Puts a client's connection on one of a match's feeds."""

from tickwright.battle.attendance import Recency
from tickwright.battle.match import Match
from tickwright.battle.phase import Phase
from tickwright.portable.programs import compiled_predictors
from tickwright.protocol import TickwrightError, encode, wire
from tickwright.protocol.recorded_rules import rules_id
from tickwright.protocol.tickets import Admission
from tickwright.sync.messages import setup_message, team_names
from tickwright.sync.outlet import Outlet
from tickwright.sync.subscriber import Subscriber


def join_feed(
    match: Match,
    admission: Admission,
    join: wire.JoinMatch,
    outlet: Outlet,
    *,
    recency: Recency,
    resume_ticket: str,
    now: float,
) -> Subscriber:
    """Greet a client and bring it up to date, in place of its user's earlier connection.

    After an upgrade, this may change the feed in `join`. Raises TickwrightError, with nothing
    changed, if the ticket or the feed is refused.
    """
    if match.phase is Phase.ASLEEP:
        raise TickwrightError(wire.MATCH_MOVED, "the match is going to sleep")
    _follow_upgrade(match, join)
    _check_feed(match, join)
    if match.drop_in:
        match.drop_in.refuse_if_freed(admission)
    match.pass_time(now)
    attendance = match.attendance
    player = attendance.admit(admission, now)
    attendance.make_way(admission.user_id, recency)
    inbox = player.inbox if player else None
    subscriber = Subscriber(outlet, admission.user_id, admission.seat, inbox)
    attendance.attend(subscriber, player)
    if player and match.drop_in:
        match.drop_in.on_connected(player, now)
    joined = _greeting(match, subscriber, join, resume_ticket)
    if inbox:
        inbox.reconnect(rewinds=join.feed != wire.FEED_FRAME)
    refusals = inbox.refusals if inbox else ()
    replies = []
    if player and (commands := match.seats.commands):
        joined.last_command = commands.last_sequence(player)
        if join.oldest_unanswered:
            replies = commands.missed_replies(player, join.oldest_unanswered)
    outlet.send(b"".join(map(encode, [joined, *refusals, *replies, match.schedule.message(now)])))
    broadcast = attendance.broadcast_for(subscriber)
    broadcast.subscribe(
        subscriber,
        join,
        resuming=join.epoch == match.epoch,
        in_world=player is None or match.seats.in_world(player),
        inherited=match.inherits(join.epoch, join.last_tick),
    )
    broadcast.catch_up()
    if broadcast.result:
        outlet.send(encode(broadcast.result))
    return subscriber


def _follow_upgrade(match: Match, join: wire.JoinMatch) -> None:
    """Put a client that was following other rules on the state feed, which needs none."""
    upgrade = match.journal.recorder.upgrade
    if join.rules_id and join.rules_id != rules_id_of(match):
        join.feed = wire.FEED_STATE
        join.rules_hash = ""
    elif not join.rules_id and upgrade and 0 < join.epoch < upgrade.epoch:
        why = "the match has been upgraded to new rules; join it afresh"
        raise TickwrightError(wire.RULES_MISMATCH, why)


def rules_id_of(match: Match) -> str:
    """Return the id of a match's rules, which under `--reload` changes with each edit."""
    return rules_id(match.game.rules_hash, match.game.code_digest)


def _check_feed(match: Match, join: wire.JoinMatch) -> None:
    wants_frames = join.feed == wire.FEED_FRAME
    if wants_frames and match.settings.mode != wire.MODE_FRAMESYNC:
        raise TickwrightError(wire.FEED_UNAVAILABLE, "a statesync room has no frame feed")
    if (wants_frames or join.rules_hash) and join.rules_hash != match.game.rules_hash:
        raise TickwrightError(
            wire.RULES_MISMATCH,
            f"your rules hash is {join.rules_hash or 'missing'}, "
            f"but the match's is {match.game.rules_hash}",
        )


def _greeting(
    match: Match, subscriber: Subscriber, join: wire.JoinMatch, resume_ticket: str
) -> wire.MatchJoined:
    game = match.game
    schema = match.live.replicated.schema.to_message()
    if subscriber.inbox and join.feed != wire.FEED_FRAME:
        schema.predictor = compiled_predictors(game).program
    delayed = match.delayed if game.event_driven and not subscriber.inbox else None
    return wire.MatchJoined(
        match_id=match.id,
        epoch=match.epoch,
        seat=subscriber.seat,
        tick_hz=game.tick_hz,
        setup=setup_message(match.world, with_seed=join.feed == wire.FEED_FRAME),
        schema=schema,
        content_json=game.content_json,
        last_input=subscriber.inbox.received if subscriber.inbox else 0,
        resume_ticket=resume_ticket,
        game=game.name,
        members=match.seats.last_members.values(),
        mode=match.settings.mode,
        occupants=match.seats.known_occupants(),
        team_names=team_names(game),
        event_driven=game.event_driven,
        delay_ticks=delayed.delay_ticks if delayed else 0,
        rules_id=rules_id_of(match),
        rules_hash=game.rules_hash,
        game_version=game.version,
    )
