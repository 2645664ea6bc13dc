"""Plays a game, and compares each tick with what a seat would have predicted for it.

Fewer than four misses are not reported, and these are not counted:

- a row that jumps;
- a row whose table has a `radius`, when another row of that table is near enough to push it;
- a lone player's tick that has a typed command, or in which the rules changed an unpredicted cell
  that the predictor read, or added or removed rows of a table that it uses;
- shared rows, except for a lone player.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from tickwright.battle.seats import Seats, first_seating
from tickwright.portable.bytecode import ProgramError
from tickwright.server.authoring.disagreements import Disagreements
from tickwright.server.authoring.predicted_tick import PredictedTick, SeatPredictor
from tickwright.server.simulation import bot_members
from tickwright.sim import Frame, Game, Rng, Setup, World
from tickwright.sim.problems import Problem
from tickwright.sync.replicated_world import ReplicatedWorld

_TICKS_A_HOLD = 45
"""Random inputs last about this long, so that a player reaches the walls."""
_TICKS_A_PRESS = 20

_Frames = Callable[[int], Frame]


class _RulesFailed(Exception):
    """The game's own rules raised an exception."""


_WORLD_PLAYERS = 12


def players_to_try(game: Game) -> int:
    """How many seats `check` fills: all of them, but only a few of a world's hundreds."""
    return min(game.max_players, _WORLD_PLAYERS) if game.drop_in else game.max_players


def trial_problems(game: Game, program: bytes, ticks: int, doubts: list[Problem]) -> list[Problem]:
    """Play with a bot in every seat, and then with one player alone: a bot, and random inputs.

    Among others a player is rightly corrected now and then. Alone, far less can excuse it.
    """
    options = {"ticks": ticks}
    crowd = Setup.filled(game, players_to_try(game), options=options)
    alone = Setup(seats=crowd.seats, roster=crowd.roster[:1], options=options)
    among_others = Disagreements(is_alone=False)
    on_its_own = Disagreements(is_alone=True)
    runs = [(crowd, _bots, among_others), (alone, _bots, on_its_own)] if game.bot else []
    found: dict[Problem, None] = {}
    try:
        for setup, frames_for, disagreements in (*runs, (alone, _random_inputs, on_its_own)):
            # Rules need not work with too few players, and the rollback check has tried a crowd.
            with suppress(_RulesFailed):
                for tick in _play(game, program, setup, frames_for):
                    found.update(dict.fromkeys(tick.problems))
                    disagreements.add(tick)
    except ProgramError as error:
        found[Problem(error.place, f"the predictor would be stopped: {error.reason}")] = None
    # The problems found so far cause disagreements, and are the more useful to report.
    problems = list(found) or on_its_own.problems() or among_others.problems()
    if not problems:
        doubts.extend(on_its_own.doubts())
    return problems


def _play(
    game: Game, program: bytes, setup: Setup, frames_for: Callable[[World], _Frames]
) -> Iterator[PredictedTick]:
    try:
        world = World(game, setup)
    except Exception as error:
        raise _RulesFailed from error
    replicated = ReplicatedWorld(world)
    seats = [SeatPredictor(replicated, each.seat, program) for each in setup.roster]
    next_frame = frames_for(world)
    while not world.over:
        try:
            frame = next_frame(world.tick + 1)
        except Exception as error:
            raise _RulesFailed from error
        # The seats take turns to be predicted, to keep the check quick.
        seat = seats[world.tick % len(seats)]
        seat.predict(frame)
        try:
            world.step(frame)
        except Exception as error:
            raise _RulesFailed from error
        yield seat.compare()


def _bots(world: World) -> _Frames:
    return Seats(ReplicatedWorld(world), first_seating(bot_members(world.setup))).frame


def _random_inputs(world: World) -> _Frames:
    """A source of frames that move sticks and press buttons at random.

    The frames have no orders, since rules would rightly refuse or amend ones that are nonsense.
    """
    rng = Rng.seeded(0, "inputs")
    fields = world.game.input_fields
    values = [0] * len(fields)

    def next_frame(tick: int) -> Frame:
        for place, field in enumerate(fields):
            if field.once:
                values[place] = int(field.high == 1 and rng.below(_TICKS_A_PRESS) == 0)
            elif tick == 1 or rng.below(_TICKS_A_HOLD) == 0:
                span = min(field.high - field.low + 1, 1 << 32)
                values[place] = field.high - rng.below(span)
        return Frame(((0, 0, *values),))

    return next_frame
