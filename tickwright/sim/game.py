"""The contract between a game and the engine."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import xxhash

from tickwright.sim.commands import Command
from tickwright.sim.drop_in import LAST_TICK, DropIn
from tickwright.sim.errors import RulesError, SetupError
from tickwright.sim.event_driven import check_event_driven
from tickwright.sim.game_checks import (
    check_column_types,
    check_commands,
    check_drop_in,
    check_field_types,
    check_lineage,
)
from tickwright.sim.parts import Part, Revision
from tickwright.sim.preconditions import check_instance
from tickwright.sim.rng import Rng
from tickwright.sim.rows import INPUT_FIELDS_START, Event, Input, Row, extended_kinds
from tickwright.sim.schema import INT64_MAX, NOT_HASHED, Audience, Column, TableSpec
from tickwright.sim.seats import MAX_ROOM_SEATS, MAX_SEATS
from tickwright.sim.view import View
from tickwright.sim.visibility import Interest, Vision

if TYPE_CHECKING:
    from tickwright.sim.old_world import OldWorld
    from tickwright.sim.world import World

SIMULATION_VERSION = 1
"""Part of every rules hash, so raising it orphans every replay. Add a `Revision` instead."""

MODES = ("framesync", "statesync")
MAX_TICK_HZ = 120


@dataclass(frozen=True)
class Option:
    """A match setting: an integer from `low` to `high`, or one of `choices`."""

    name: str
    default: int | str
    low: int = 0
    high: int = 0
    choices: tuple[str, ...] = ()
    room_high: int | None = None
    """The most that players may ask a server for, unless its `option_limits` says otherwise."""
    lifted_by: str = ""
    """Another option. The rules ignore this one while that is not 0, and the page says so."""

    def parse(self, value: int | str) -> int | str:
        text = str(value).strip()
        if self.choices:
            if text in self.choices:
                return text
            raise SetupError(
                f"option {self.name} must be one of {', '.join(self.choices)}, not {value!r}"
            )
        try:
            if self.low <= int(text) <= self.high:
                return int(text)
        except ValueError:
            pass
        raise SetupError(
            f"option {self.name} must be an integer from {self.low} to {self.high}, not {value!r}"
        )


TICKS = Option("ticks", 0, high=10_000_000)
"""Every game has this option: the tick at which the match ends, or 0 to play it out."""


@dataclass(frozen=True)
class Outcome:
    winners: Sequence[int] = ()
    scores: Mapping[int, int] = field(default_factory=dict)
    draw: bool = field(default=False, compare=False)
    """Whether the winners tied rather than won together. With no winners, everyone tied."""
    stats: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """By seat, named figures for the result, the player's history and leaderboards."""
    grants: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """By seat, what to add to the player's wallet in each currency. A negative amount takes."""

    @classmethod
    def by_score(cls, scores: Mapping[int, int]) -> "Outcome":
        """The seats with the highest score win, or draw if they are on different sides."""
        check_instance(scores, Mapping, "scores")
        best = max(scores.values(), default=0)
        winners = sorted(seat for seat, score in scores.items() if score == best)
        return cls(winners, scores, draw=len(winners) > 1)


@dataclass(frozen=True)
class PickCard:
    """How a lobby presents one of a game's picks."""

    title: str
    description: str = ""
    icon: str = ""
    """A file in the game's `view` folder."""
    details: Sequence[str] = ()
    """Further lines, such as one for each skill."""


@dataclass(frozen=True)
class EntityPredictor:
    """Predicts each row a seat owns by itself: `step(view, row, input)`.

    In a shared table with no owner it predicts every row, and is given the seat's own input.
    """

    table: type[Row]
    step: Callable[[View, Any, Any], None]


@dataclass(frozen=True)
class GlobalPredictor:
    """Predicts all that a seat owns, and all that is shared: `step(view, seat, input)`."""

    step: Callable[[View, int, Any], None]


def _declared(spec: TableSpec | Column) -> dict[str, Any]:
    """What differs from the defaults, so that a new kind of declaration keeps old hashes."""
    hashed = [f for f in fields(spec) if f.metadata != NOT_HASHED]
    given = {f.name: value for f in hashed if (value := getattr(spec, f.name)) != f.default}
    if isinstance(spec, TableSpec):
        given["columns"] = [_declared(each) for each in spec.columns]
    elif spec.enum:
        given["enum"] = sorted((value, each.name) for value, each in spec.members.items())
    return dict(sorted(given.items()))


class ContentSource(Hashable, Protocol):
    """Where a game's content comes from. Each method makes the game anew."""

    @property
    def folder(self) -> Path | None: ...

    def reload(self) -> "Game": ...

    def rebuild(self, content: Mapping[str, Any]) -> "Game": ...


@dataclass(frozen=True, eq=False)
class _BuiltFromContent:
    """The `ContentSource` of `Game.from_content`."""

    content: Mapping[str, Any]
    build: "Callable[[Mapping[str, Any]], Game]"
    folder: None = None

    def reload(self) -> "Game":
        return self.rebuild(self.content)

    def rebuild(self, content: Mapping[str, Any]) -> "Game":
        game = self.build(content)
        check_instance(game, Game, "what build returns")
        if not game.content:
            game = replace(game, content=content)
        if game.content != content:
            raise RulesError(f"game {game.name} must have only the content that build was given")
        return replace(game, source=replace(self, content=content))


class NoInput(Input):
    """The input of a game that declares none, since its players only send commands."""


Moves = Input | Command | Sequence[Input | Command] | None
"""What a bot does in one turn: its input, a command, a list of those, or nothing."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Game(Part):
    """Everything the engine needs to run a game. It holds no run state."""

    name: str
    version: int
    """Raise this whenever the rules' behaviour changes."""
    input: type[Input] = NoInput
    setup: "Callable[[World], Iterator[None] | None] | None" = None
    """A long one can `yield` now and then, so that a worker's other matches tick meanwhile."""
    streams: Sequence[str] = ("rng",)
    options: Sequence[Option] = ()

    min_players: int = 1
    max_players: int = 8
    teams: int = 0
    team_names: Sequence[str] = ()
    """What players call each team. Left out, they are "Team 1" and so on."""
    picks: Sequence[str] = ()
    pick_cards: Sequence[PickCard] = ()
    late_join: bool = False
    drop_grace_s: int = 0
    """How long a player may be disconnected, as for a reload, before the rules hear of a drop."""
    pace_control: bool = False
    """Whether players may pause and speed up every match, as in a co-operative game."""
    tick_hz: int = 30
    modes: Sequence[str] = ()
    """The sync modes a room may use; the first is the default.

    Left out, it is both, with statesync first if the game has anything to hide.
    """

    interest: Interest | None = None
    vision: Vision | None = None
    predictors: Sequence[EntityPredictor | GlobalPredictor] = ()
    result: "Callable[[World], Outcome] | None" = None
    counters: "Callable[[World], Mapping[str, int]] | None" = None
    bot: Callable[[View, int, Rng], Moves] | None = None
    bot_interval: int = 1
    """Ticks between one bot's turns to think. Its held inputs stay as they are meanwhile.

    In an event-driven game, a bot thinks once, this many ticks after a step.
    """
    feed_check: Callable[[], Callable[[View], str]] | None = None
    """For load tests: makes a function that is shown each confirmed state, and names any fault."""
    view: Path | None = None
    """A folder with a `view.js` that draws the game in a browser. It is not hashed."""
    source: ContentSource | None = None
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
    """Finishes such a move, once tables and columns have been matched by name. It may `yield`."""
    code_digest: str = ""
    """`--reload` sets this, to tell one edit of the source from the next. It is not hashed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_field_types(self)
        check_commands(self)
        check_lineage(self)
        if self.drop_in is not None:
            check_drop_in(self)
            object.__setattr__(self, "late_join", True)
        check_event_driven(self)
        if self.event_driven and not self.modes:
            object.__setattr__(self, "modes", ("statesync",))
        if not self.modes:
            secretive = self.vision or self.audiences & {Audience.TEAM, Audience.OWNER}
            object.__setattr__(self, "modes", MODES[::-1] if secretive else MODES)
        if self.interest and (followed := self.interest.follow):
            kinds = [kind for kind in self.tables if followed in (kind, *extended_kinds(kind))]
            spec = (kinds[0] if kinds else followed).__table__
            sound = kinds and spec.audience is not Audience.NOBODY
            self._need(
                sound and spec.owner and spec.position,
                f"an owner, a position and an audience on {spec.name}, to follow it",
            )
        self._need(1 <= self.tick_hz <= MAX_TICK_HZ, f"tick_hz from 1 to {MAX_TICK_HZ}")
        self._need(
            1
            <= self.min_players
            <= self.max_players
            <= (MAX_SEATS if self.drop_in else MAX_ROOM_SEATS),
            f"1 <= min_players <= max_players <= {MAX_ROOM_SEATS}, or {MAX_SEATS} with drop_in",
        )
        self._need(len(self.team_names) in (0, self.teams), "a team name for each team, or none")
        self._need(len(self.pick_cards) in (0, len(self.picks)), "a card for each pick, or none")
        self._need(
            isinstance(self.bot_interval, int) and self.bot_interval >= 1,
            "a bot_interval of a whole number of ticks, at least 1",
        )
        self._need(self.drop_grace_s >= 0, "a drop_grace_s of at least 0")
        self._need(set(self.modes) <= set(MODES), f"modes among {MODES}")
        self._need(all(issubclass(each, Event) for each in self.events), "only Events in events")
        self._need(
            not any(issubclass(each, Event | Input) for each in self.tables),
            "its Events in events and its Input in input, not in tables",
        )
        check_column_types(self)
        for each in self.input_fields:
            self._need(each.high < INT64_MAX, f"held(...) or once(...) on input field {each.name}")
        styles = {type(each) for each in self.predictors}
        self._need(len(styles) <= 1, "predictors of one style, per entity or global")
        for spec in (kind.__table__ for kind in self.tables):
            self._need(
                not (spec.shared and spec.owner and EntityPredictor in styles),
                f"a GlobalPredictor, to step the rows of {spec.name} that other seats own",
            )
        for option in self.options:
            try:
                option.parse(option.default)
            except SetupError as error:
                raise RulesError(f"game {self.name} has a bad default: {error}") from None
            self._need(
                option.room_high is None or int(option.default) <= option.room_high <= option.high,
                f"a room_high from the default to high, on option {option.name}",
            )
            self._need(
                option.lifted_by in ("", *(each.name for each in self.all_options)),
                f"an option {option.lifted_by}, to lift option {option.name}",
            )

    @staticmethod
    def from_content(
        content: Mapping[str, Any], build: "Callable[[Mapping[str, Any]], Game]"
    ) -> "Game":
        """`build(content)`, which is called again for a replay or a match that has other content.

        It is for rules that work values out from their content, or close over it.
        """
        check_instance(content, Mapping, "content")
        return _BuiltFromContent(content, build).reload()

    def _need(self, holds: object, what: str) -> None:
        if not holds:
            raise RulesError(f"game {self.name} needs {what}")

    @cached_property
    def audiences(self) -> frozenset[Audience]:
        """Every audience that a table, an event or one of their columns has."""
        specs = [kind.__table__ for kind in (*self.tables, *self.events)]
        of_columns = (each.audience for spec in specs for each in spec.columns)
        return frozenset((*of_columns, *(spec.audience for spec in specs)))

    @cached_property
    def input_fields(self) -> tuple[Column, ...]:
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
        return (replace(TICKS, high=LAST_TICK) if self.drop_in else TICKS, *self.options)

    @cached_property
    def content_json(self) -> str:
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
        """Covers versions, schema and content but not source text, so a deploy keeps it."""
        schema = [_declared(kind.__table__) for kind in (self.input, *self.tables, *self.events)]
        if self.commands:
            schema.append({"commands": [_declared(kind.__table__) for kind in self.commands]})
        declared = [self.name, self.version, SIMULATION_VERSION, self.tick_hz, list(self.streams)]
        declared.extend(self.revision_numbers.items())
        if self.event_driven:
            declared.append("event_driven")
        return xxhash.xxh3_64_hexdigest(json.dumps([declared, schema, self.content_json]).encode())

    def with_content(self, content_json: str) -> "Game":
        """This game's code with the content of a replay or a running match."""
        return self if content_json == self.content_json else _rebuilt(self, content_json)

    @cached_property
    def builds(self) -> "tuple[Game, ...]":
        """This build, and then each earlier one with those that it names in turn."""
        return tuple(dict.fromkeys([self, *(it for each in self.earlier for it in each.builds)]))

    def find_build(
        self, rules_hash: str, content_json: str, revisions: Mapping[str, int], version: int | None
    ) -> "Game | None":
        """The build with this hash: one of `builds`, given this content and revisions if need be.

        Only builds of `version` are made again, unless that is None. Raises RulesError if one
        cannot take the content, and no other has the hash.
        """
        if exact := next((each for each in self.builds if each.rules_hash == rules_hash), None):
            return exact
        failure = None
        for each in (each for each in self.builds if version in (None, each.version)):
            try:
                remade = each.with_content(content_json).with_revisions(revisions)
            except RulesError as error:
                failure = error
                continue
            if remade.rules_hash == rules_hash:
                return remade
        if failure:
            raise failure
        return None

    def with_revisions(self, numbers: Mapping[str, int]) -> "Game":
        """This game without its parts' revisions above these numbers. A part left out is at 1."""
        check_instance(numbers, Mapping, "the numbers of revisions")
        later = tuple(each for each in self.revisions if each.number > numbers.get(each.part, 1))
        return _without(self, later) if later else self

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


@lru_cache(maxsize=8)
def _without(game: Game, later: tuple[Revision, ...]) -> Game:
    revisions = [each for each in game.revisions if each not in later]
    tables = [kind for kind in game.tables if not any(kind in each.tables for each in later)]
    return replace(game, revisions=revisions, tables=tables)


@lru_cache(maxsize=8)
def _rebuilt(game: Game, content_json: str) -> Game:
    try:
        content = json.loads(content_json)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise RulesError("the content is not a JSON object")
    if game.source is None:
        return replace(game, content=content)
    try:
        remade = game.source.rebuild(content)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise RulesError(
            f"game {game.name} cannot be built from that content: {error!r}"
        ) from error
    lineage = ("earlier", "upgrades_from", "upgrade", "code_digest")
    return replace(remade, **{name: getattr(game, name) for name in lineage})
