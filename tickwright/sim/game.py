"""The contract between a game and the engine."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tickwright.sim.builds import (
    BuiltFromContent,
    ContentSource,
    with_other_content,
    without_revisions,
)
from tickwright.sim.commands import Command
from tickwright.sim.drop_in import LAST_TICK, DropIn
from tickwright.sim.errors import RulesError, SetupError
from tickwright.sim.event_driven import check_event_driven
from tickwright.sim.game_checks import (
    check_commands,
    check_drop_in,
    check_field_types,
    check_interest,
    check_limits,
    check_lineage,
    check_options,
    check_predictors,
    check_row_classes,
)
from tickwright.sim.options import TICKS, Option
from tickwright.sim.outcome import Outcome
from tickwright.sim.parts import Part
from tickwright.sim.preconditions import check_instance
from tickwright.sim.predictors import EntityPredictor, GlobalPredictor
from tickwright.sim.rng import Rng
from tickwright.sim.rows import INPUT_FIELDS_START, Event, Input
from tickwright.sim.rules_hash import hash_rules
from tickwright.sim.schema import Audience, Column
from tickwright.sim.view import View
from tickwright.sim.visibility import Interest, Vision

if TYPE_CHECKING:
    from tickwright.sim.old_world import OldWorld
    from tickwright.sim.world import World


@dataclass(frozen=True)
class PickCard:
    """How a lobby presents one of a game's picks: with a `title`, and a `description` under it."""

    title: str
    description: str = ""
    icon: str = ""
    """The name of an image in the game's `view` folder."""
    details: Sequence[str] = ()
    """Further lines, such as one for each skill."""


class NoInput(Input):
    """The input of a game that declares none, since its players only send commands."""


Moves = Input | Command | Sequence[Input | Command] | None
"""What a bot does in one turn: its input, a command, a list of those, or nothing."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Game(Part):
    """A game's rules: everything that the engine needs to run a match.

    It holds no state, so all matches share it. Its `systems`, `tables`, `events`, `commands`,
    `handlers` and `content` are described under `Part`. Raises RulesError, which names the field,
    if the declaration cannot be used.
    """

    name: str
    """The name by which clients, rooms and replays know the game."""
    version: int
    """The number of these rules. Raise it whenever their behaviour changes."""
    input: type[Input] = NoInput
    """The class of a player's controls. Leave it out if players send only commands."""
    setup: "Callable[[World], Iterator[None] | None] | None" = None
    """Fills a new world, before its first tick.

    A long one can `yield` now and then, so that a worker's other matches tick meanwhile.
    """
    streams: Sequence[str] = ("rng",)
    """The names of the random streams."""
    options: Sequence[Option] = ()
    """The settings that are chosen for each match. Every game also has `ticks`, its length."""

    min_players: int = 1
    """The fewest players, bots included, with which a match may start."""
    max_players: int = 8
    """The most seats in a match: up to 64, or 256 with `drop_in`."""
    teams: int = 0
    """The number of teams. With 0, each seat is a team of its own."""
    team_names: Sequence[str] = ()
    """What players call each team. Left out, they are "Team 1" and so on."""
    picks: Sequence[str] = ()
    """The names of what each player chooses among before a match, such as heroes."""
    pick_cards: Sequence[PickCard] = ()
    """How the lobby presents each of `picks`, in the same order."""
    late_join: bool = False
    """Whether a room may let players join a match that has begun."""
    drop_grace_s: int = 0
    """Seconds that a player may be disconnected, as for a reload, before the rules hear of it."""
    pace_control: bool = False
    """Whether players may pause and speed up every match, as in a co-operative game."""
    tick_hz: int = 30
    """Ticks a second, from 1 to 120."""
    modes: Sequence[str] = ()
    """The sync modes a room may use; the first is the default.

    Left out, it is both, with statesync first if the game has anything to hide.
    """

    interest: Interest | None = None
    """Limits what the state feed sends each seat to an area."""
    vision: Vision | None = None
    """Limits what the state feed sends each team to what it can see."""
    predictors: Sequence[EntityPredictor | GlobalPredictor] = ()
    """What a client on the state feed runs, to show its own input at once. All are of one class."""
    result: "Callable[[World], Outcome] | None" = None
    """Gives the `Outcome` at the end. It is also asked for the scores when a player leaves."""
    counters: "Callable[[World], Mapping[str, int]] | None" = None
    """Gives named totals for `tickwright sim` to print."""
    bot: Callable[[View, int, Rng], Moves] | None = None
    """`bot(view, seat, rng)` plays a seat, from the view that a player there would have.

    It returns an input, a command, a list of those, or None to change nothing.
    """
    bot_interval: int = 1
    """Ticks between one bot's turns to think. Its held inputs stay as they are meanwhile.

    In an event-driven game, a bot thinks once, this many ticks after a step.
    """
    feed_check: Callable[[], Callable[[View], str]] | None = None
    """For load tests: makes a function that is shown each confirmed state, and names any fault."""
    view: Path | None = None
    """A folder with a `view.js` that draws the game in a browser. It is not hashed."""
    source: ContentSource | None = None
    """How to make the game again from other content. `from_content` and `game_from` set it."""
    drop_in: DropIn | None = None
    """Makes each match a world that players come and go from. It implies `late_join`."""
    event_driven: bool = False
    """Whether the world steps only when something happens. Its matches can then sleep."""
    whose_turn: "Callable[[World], Iterable[int]] | None" = None
    """For an event-driven game: the seats that it is waiting for, to show in players' lists."""

    earlier: "Sequence[Game]" = ()
    """Older builds of this game, for the replays and the matches that still have their rules."""
    upgrades_from: Sequence[int] = ()
    """The versions whose running matches move to this build. Its own may be among them."""
    upgrade: "Callable[[World, OldWorld], Iterator[None] | None] | None" = None
    """`upgrade(world, old)` finishes moving a match to this build. It may `yield`.

    It runs once the old tables and columns have been copied to their namesakes.
    """
    code_digest: str = ""
    """`--reload` sets this, to tell one edit of the source from the next. It is not hashed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_field_types(self)
        if self.view is not None:
            object.__setattr__(self, "view", Path(self.view))
        check_commands(self)
        check_lineage(self)
        if self.drop_in is not None:
            check_drop_in(self)
            object.__setattr__(self, "late_join", True)
        check_event_driven(self)
        if not self.modes:
            object.__setattr__(self, "modes", self._default_modes())
        check_interest(self)
        check_limits(self)
        check_row_classes(self)
        check_predictors(self)
        check_options(self)

    def _default_modes(self) -> tuple[str, ...]:
        """The frame feed gives a client the whole world, so a game with secrets prefers state."""
        if self.event_driven:
            return ("statesync",)
        has_secrets = self.vision or self.audiences & {Audience.TEAM, Audience.OWNER}
        return ("statesync", "framesync") if has_secrets else ("framesync", "statesync")

    @staticmethod
    def from_content(
        content: Mapping[str, Any], build: "Callable[[Mapping[str, Any]], Game]"
    ) -> "Game":
        """Make a game as `build(content)`, so that it can be made again from other content.

        A replay or a running match keeps the content that it began with. Use this for rules that
        work values out from their content, or close over it. Raises RulesError if the game that
        `build` returns has other content than it was given.
        """
        check_instance(content, Mapping, "content")

        def checked_build(given: Mapping[str, Any]) -> Game:
            game = build(given)
            check_instance(game, Game, "what build returns")
            return game

        return BuiltFromContent(content, checked_build).reload()

    @cached_property
    def audiences(self) -> frozenset[Audience]:
        """Every audience that a table, an event or one of their columns has."""
        specs = [kind.__table__ for kind in (*self.tables, *self.events)]
        of_columns = (each.audience for spec in specs for each in spec.columns)
        return frozenset((*of_columns, *(spec.audience for spec in specs)))

    @cached_property
    def input_fields(self) -> tuple[Column, ...]:
        """The columns of the input that a player sets, so without its id, seat and lag."""
        return self.input.__table__.columns[INPUT_FIELDS_START:]

    @cached_property
    def external_events(self) -> tuple[type[Event], ...]:
        """The events that the server's own code may raise, in the order of the manifest."""
        return tuple(kind for kind in self.events if kind.__table__.external)

    @cached_property
    def backend_events(self) -> tuple[type[Event], ...]:
        """The events for `Audience.BACKEND`, in the order of the manifest."""
        return tuple(kind for kind in self.events if kind.__table__.audience is Audience.BACKEND)

    @cached_property
    def takes_rows(self) -> bool:
        """Whether its frames may have commands or external events."""
        return bool(self.commands or self.external_events)

    @cached_property
    def all_options(self) -> tuple[Option, ...]:
        """The game's `options`, after the `ticks` option that every game has."""
        return (replace(TICKS, high=LAST_TICK) if self.drop_in else TICKS, *self.options)

    @cached_property
    def content_json(self) -> str:
        """The content in one canonical spelling. Raises RulesError if it is not JSON data."""
        try:
            return json.dumps(self.content, sort_keys=True, separators=(",", ":"))
        except TypeError as error:
            raise RulesError(f"game {self.name} has content that is not JSON: {error}") from None

    @cached_property
    def revision_numbers(self) -> dict[str, int]:
        """The revision of each part that has been revised, in order of name."""
        return dict(sorted((each.part, each.number) for each in self.revisions))

    @cached_property
    def rules_hash(self) -> str:
        """The 16 hex digits by which replays and clients tell whether they have the same rules.

        It covers the name, version, tick rate, streams, revisions, schema and content. It leaves
        out source text, so an ordinary deploy keeps it.
        """
        return hash_rules(self)

    def with_content(self, content_json: str) -> "Game":
        """This game's code with the content of a replay or a running match."""
        return self if content_json == self.content_json else with_other_content(self, content_json)

    @cached_property
    def builds(self) -> "tuple[Game, ...]":
        """This build, and then each earlier one with those that it names in turn."""
        return tuple(dict.fromkeys([self, *(it for each in self.earlier for it in each.builds)]))

    def with_revisions(self, numbers: Mapping[str, int]) -> "Game":
        """This game as it was before its parts' later revisions, given the number to keep for each.

        A part that is left out goes back to revision 1.
        """
        check_instance(numbers, Mapping, "the numbers of revisions")
        later = tuple(each for each in self.revisions if each.number > numbers.get(each.part, 1))
        return without_revisions(self, later) if later else self

    def is_bots_turn(self, tick: int, seat: int) -> bool:
        """Whether a seat's bot thinks when it is shown this tick. Seats take different ticks."""
        return self.event_driven or (tick + seat) % self.bot_interval == 0

    def resolve_options(self, given: Mapping[str, int | str]) -> dict[str, int | str]:
        """Every option's value: the given ones checked, and defaults for the rest."""
        known = {option.name: option for option in self.all_options}
        for name in given:
            if name not in known:
                raise SetupError(f"{self.name} has no option {name!r}; it has {', '.join(known)}")
        return {name: each.parse(given.get(name, each.default)) for name, each in known.items()}
