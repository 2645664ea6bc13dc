"""Converts between the simulation's values and their wire messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.modes import mode_number
from tickwright.sim import Frame, Game, Input, Presence, SeatChange, Setup, SetupError, World
from tickwright.sim.engine_tables import max_lag_ticks
from tickwright.sim.frame_checks import checked_changes, checked_commands, checked_events
from tickwright.sim.row_access import cells_of
from tickwright.sim.rows import INPUT_FIELDS_START
from tickwright.sim.seats import FrameRow
from tickwright.sync.inputs import input_fault
from tickwright.sync.schema import full_schema


def manifest(game: Game) -> wire.Manifest:
    drop_in = game.drop_in
    return wire.Manifest(
        name=game.name,
        version=game.version,
        rules_hash=game.rules_hash,
        min_players=game.min_players,
        max_players=game.max_players,
        teams=game.teams,
        team_names=team_names(game),
        picks=game.picks,
        pick_cards=[wire.PickCard(**vars(each)) for each in game.pick_cards],
        options=[
            wire.GameOption(
                name=each.name,
                default=str(each.default),
                low=each.low,
                high=each.high,
                choices=each.choices,
                lifted_by=each.lifted_by,
            )
            for each in game.all_options
        ],
        modes=[mode_number(mode) for mode in game.modes],
        tick_hz=game.tick_hz,
        late_join=game.late_join,
        drop_in=drop_in is not None,
        fill_with_bots=drop_in.bots if drop_in else 0,
        replay_ticks=drop_in.replay_s * game.tick_hz if drop_in else 0,
        pace_control=game.pace_control,
        has_bot=game.bot is not None,
        event_driven=game.event_driven,
        sleeps=bool(game.drop_in and game.drop_in.sleeps),
        external_events=[full_schema(kind) for kind in game.external_events],
        backend_events=[full_schema(kind) for kind in game.backend_events],
    )


def team_names(game: Game) -> Sequence[str]:
    return game.team_names or [f"Team {team + 1}" for team in range(game.teams)]


def setup_message(world: World, *, with_seed: bool) -> wire.MatchSetup:
    options = world.options.items()
    return wire.MatchSetup(
        seats=world.setup.seats,
        roster=[wire.SeatChange(**each._asdict()) for each in world.setup.roster],
        seed=world.setup.seed if with_seed else 0,
        numbers={name: value for name, value in options if isinstance(value, int)},
        choices={name: value for name, value in options if isinstance(value, str)},
    )


def options_from(message: wire.MatchSetup) -> Mapping[str, int | str]:
    options: dict[str, int | str] = {**message.numbers, **message.choices}
    return dict(sorted(options.items()))


def setup_from(message: wire.MatchSetup) -> Setup:
    roster = [_change_from(each, message.seats) for each in message.roster]
    check_changes(roster, set())
    return Setup(
        seats=message.seats, roster=roster, seed=message.seed, options=options_from(message)
    )


def frame_from(message: wire.Frame, world: World) -> Frame:
    """A frame from a file or a server, checked so that nothing out of range reaches `world`."""
    game = world.game
    seats = world.setup.seats
    flat = tuple(message.inputs)
    width = 2 + len(game.input_fields)
    entries = tuple(flat[start : start + width] for start in range(0, len(flat), width))
    for entry in entries:
        fault = input_fault(game.input_fields, entry[2:])
        if len(entry) < 2 or not 0 <= entry[0] < seats:
            fault = f"there is no seat {entry[0]}"
        elif not 0 <= entry[1] <= max_lag_ticks(game.tick_hz):
            fault = f"a lag of {entry[1]} ticks is out of range"
        if fault:
            raise TickwrightError(wire.MALFORMED, f"the frame of tick {message.tick}: {fault}")
    if not (message.changes or message.events or message.commands):
        return Frame(entries)
    try:
        changes = checked_changes(game, seats, [_change_from(it, seats) for it in message.changes])
        events = checked_events(game, rows_from(message.events))
        commands = checked_commands(game, seats, rows_from(message.commands))
    except SetupError as error:
        why = f"the frame of tick {message.tick}: {error}"
        raise TickwrightError(wire.MALFORMED, why) from None
    return Frame(entries, changes).with_rows(events, commands)


def skip_to_frame(world: World, tick: int) -> None:
    """Pass over the idle ticks before a recorded frame. Raises MALFORMED if some are not idle."""
    try:
        world.skip_to(tick - 1)
    except SetupError as error:
        raise TickwrightError(wire.MALFORMED, f"the frame of tick {tick}: {error}") from None


def row_messages(rows: Iterable[FrameRow]) -> list[wire.FrameRow]:
    return [wire.FrameRow(type=row[0], values=row[1:]) for row in rows]


def rows_from(messages: Iterable[wire.FrameRow]) -> tuple[FrameRow, ...]:
    """External events or commands as a frame has them. They are not checked."""
    return tuple((each.type, *each.values) for each in messages)


def check_changes(changes: Sequence[SeatChange], taken: set[int]) -> None:
    """Raise MALFORMED if a seat that is not `taken` drops, returns or leaves. Updates `taken`."""
    for seat, presence, *_ in changes:
        if presence == Presence.JOINED:
            taken.add(seat)
        elif seat not in taken:
            message = f"seat {seat} has {presence.name.lower()}, but nobody was in it"
            raise TickwrightError(wire.MALFORMED, message)
        elif presence == Presence.LEFT:
            taken.remove(seat)


def input_values(controls: Input) -> tuple[int, ...]:
    return tuple(cells_of(controls)[INPUT_FIELDS_START:])


def listed_moves(moves: Any) -> Sequence[Any]:
    """What a bot or a controller gave, whether that was one move, a list of them, or None."""
    if isinstance(moves, list | tuple):
        return moves
    return () if moves is None else (moves,)


def _change_from(message: wire.SeatChange, seats: int) -> SeatChange:
    if message.seat >= seats or not Presence.JOINED <= message.presence <= Presence.LEFT:
        what = f"presence {message.presence} for seat {message.seat} of {seats}"
        raise TickwrightError(wire.MALFORMED, f"there cannot be a {what}")
    return SeatChange(message.seat, Presence(message.presence), message.team, message.pick)
