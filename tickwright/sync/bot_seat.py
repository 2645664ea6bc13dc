"""A game's bot in a seat of a local world, shown only what a player in that seat would be sent."""

from collections.abc import Iterable

from tickwright.sim import Command, Input, Rng, RulesError, SetupError
from tickwright.sim.frame_checks import checked_commands
from tickwright.sim.seats import FrameRow
from tickwright.sim.typed_frames import frame_row
from tickwright.sync.input_limits import MAX_UNANSWERED_COMMANDS
from tickwright.sync.inputs import InputQueue, TimedInput, input_fault
from tickwright.sync.messages import input_values, listed_moves
from tickwright.sync.replica import Replica
from tickwright.sync.replicated_world import ReplicatedWorld
from tickwright.sync.viewpoint import Viewpoint


class BotSeat:
    """Runs a game's bot for one seat, and queues its moves.

    Seats that see the same rows share the replicated world's snapshot of them.

    Each has tables of its own to unpack that into, since a bot may write to its view.
    """

    def __init__(self, replicated: ReplicatedWorld, seat: int, queue: InputQueue) -> None:
        world = replicated.world
        if world.game.bot is None:
            raise RulesError(f"game {world.game.name} has no bot")
        self._bot = world.game.bot
        self._game = world.game
        self._world = world
        self._seat = seat
        self._queue = queue
        self._viewpoint = Viewpoint(replicated, seat=seat)
        self._view = Replica(replicated.schema, world.options)
        # A sleeping match's bots are made anew at each waking, and must not repeat themselves.
        woken = f"/{world.tick}" if world.game.event_driven and world.tick else ""
        self._rng = Rng.seeded(world.setup.seed, f"bot/{seat}{woken}")
        self._commands: list[FrameRow] = []

    def think(self) -> None:
        """Queue the bot's input and commands for the next tick, if it is its turn to think."""
        tick = self._world.tick
        if not self._game.is_bots_turn(tick, self._seat):
            return
        view = self._view.show(self._viewpoint.look())
        moves = self._bot(view, self._seat, self._rng)
        if isinstance(moves, Input) or not self._game.commands:
            self._queue_input(moves, tick)
            return
        for move in listed_moves(moves):
            if isinstance(move, Command):
                self._queue_command(move)
            else:
                self._queue_input(move, tick)

    def take_commands(self) -> tuple[FrameRow, ...]:
        """The commands of the bot's last turn, once."""
        commands = tuple(self._commands)
        self._commands.clear()
        return commands

    def _queue_command(self, command: Command) -> None:
        who = f"the bot in seat {self._seat}"
        if len(self._commands) >= MAX_UNANSWERED_COMMANDS:
            raise RulesError(f"{who} gave more than {MAX_UNANSWERED_COMMANDS} commands in a turn")
        try:
            place, _, *cells = frame_row(self._game.commands, command, "commands")
            row = (place, self._seat, *cells)
            self._commands += checked_commands(self._game, self._world.setup.seats, [row])
        except SetupError as error:
            raise RulesError(f"{who} gave a bad command: {error}") from None

    def _queue_input(self, controls: object, tick: int) -> None:
        if not isinstance(controls, Input):
            wanted = self._game.input.__name__ + (" or a command" if self._game.commands else "")
            raise RulesError(f"the bot in seat {self._seat} gave {controls!r}, not a {wanted}")
        values = input_values(controls)
        if fault := input_fault(self._game.input_fields, values):
            raise RulesError(f"the bot in seat {self._seat} went out of range: {fault}")
        self._queue.push(TimedInput(0, tick + 1, values))


def run_bots(bots: Iterable[BotSeat]) -> None:
    """Have each bot think. The watchdog looks for this function on the stack."""
    for bot in bots:
        bot.think()
