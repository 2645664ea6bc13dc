"""Checks on a `Game` as it is declared. Each raises a RulesError that says what the game needs."""

from os import PathLike
from typing import TYPE_CHECKING

from tickwright.sim.commands import Command
from tickwright.sim.drop_in import DropIn
from tickwright.sim.errors import RulesError, SetupError
from tickwright.sim.preconditions import check_declared_list, check_declared_number, is_subclass
from tickwright.sim.predictors import EntityPredictor
from tickwright.sim.rows import Event, Input, Row, extended_kinds
from tickwright.sim.schema import INT64_MAX, Audience
from tickwright.sim.seats import MAX_ROOM_SEATS, MAX_SEATS
from tickwright.sim.systems import handled_event

if TYPE_CHECKING:
    from tickwright.sim.game import Game

MODES = ("framesync", "statesync")
MAX_TICK_HZ = 120
_NUMBERS = ("version", "min_players", "max_players", "teams", "drop_grace_s", "tick_hz")
_LISTS = ("options", "team_names", "picks", "pick_cards", "modes", "predictors")
_OPTIONAL_FUNCTIONS = ("setup", "result", "counters", "bot", "feed_check")


def require(game: "Game", holds: object, what: str) -> None:
    """Unless `holds` is true, raise a RulesError which says that the game needs `what`."""
    if not holds:
        raise RulesError(f"game {game.name} needs {what}")


def check_field_types(game: "Game") -> None:
    """Raise a RulesError that names the first field that cannot be used."""

    def need(holds: bool, field: str, wanted: str, given: object) -> None:
        if not holds:
            raise RulesError(f"game {game.name}: {field} must be {wanted}, not {given!r:.60}")

    need(isinstance(game.name, str), "name", "text", game.name)
    need(is_subclass(game.input, Input), "input", "an Input class", game.input)
    for field in _NUMBERS:
        check_declared_number(getattr(game, field), f"game {game.name}: {field}")
    need(game.teams >= 0, "teams", "at least 0", game.teams)
    for field in _LISTS:
        check_declared_list(getattr(game, field) or (), f"game {game.name}: {field}")
    for field in _OPTIONAL_FUNCTIONS:
        function = getattr(game, field)
        need(not function or callable(function), field, "a function", function)
    need(isinstance(game.view, str | PathLike | None), "view", "a folder's path", game.view)
    interest = game.interest
    vision = game.vision
    need(not interest or hasattr(interest, "follow"), "interest", "an Interest", interest)
    need(not vision or hasattr(vision, "obstacles"), "vision", "a Vision", vision)
    for option in game.options:
        need(hasattr(option, "parse"), "each of options", "an Option", option)
        check_declared_number(option.low, f"option {option.name}'s low")
        check_declared_number(option.high, f"option {option.name}'s high")
    for predictor in game.predictors:
        wanted = "an EntityPredictor(table, step) or a GlobalPredictor(step)"
        need(hasattr(predictor, "step"), "each of predictors", wanted, predictor)
        need(callable(predictor.step), "a predictor's step", "a function", predictor.step)
        table = getattr(predictor, "table", Row)
        need(is_subclass(table, Row), "a predictor's table", "a Row class", table)


def check_limits(game: "Game") -> None:
    """Raise a RulesError for a number or a list that is out of range, or disagrees with another."""
    require(game, 1 <= game.tick_hz <= MAX_TICK_HZ, f"tick_hz from 1 to {MAX_TICK_HZ}")
    most_seats = MAX_SEATS if game.drop_in else MAX_ROOM_SEATS
    wanted = f"1 <= min_players <= max_players <= {MAX_ROOM_SEATS}, or {MAX_SEATS} with drop_in"
    require(game, 1 <= game.min_players <= game.max_players, wanted)
    require(game, game.max_players <= most_seats, wanted)
    require(game, len(game.team_names) in (0, game.teams), "a team name for each team, or none")
    require(game, len(game.pick_cards) in (0, len(game.picks)), "a card for each pick, or none")
    is_whole_ticks = isinstance(game.bot_interval, int) and game.bot_interval >= 1
    require(game, is_whole_ticks, "a bot_interval of a whole number of ticks, at least 1")
    require(game, game.drop_grace_s >= 0, "a drop_grace_s of at least 0")
    require(game, set(game.modes) <= set(MODES), f"modes among {MODES}")


def check_interest(game: "Game") -> None:
    """Raise a RulesError unless players are sent the table that the game's interest follows."""
    followed = game.interest.follow if game.interest else None
    if followed is None:
        return
    kinds = [kind for kind in game.tables if followed in (kind, *extended_kinds(kind))]
    spec = (kinds[0] if kinds else followed).__table__
    wanted = f"an owner, a position and an audience on {spec.name}, to follow it"
    require(game, kinds and spec.audience is not Audience.NOBODY, wanted)
    require(game, spec.owner and spec.position, wanted)


def check_row_classes(game: "Game") -> None:
    """Raise a RulesError for a class in the wrong list, or a column that cannot be where it is."""
    for kind in game.events:
        require(game, issubclass(kind, Event), "only Events in events")
    for table in game.tables:
        is_misplaced = issubclass(table, Event | Input)
        require(
            game, not is_misplaced, "its Events in events and its Input in input, not in tables"
        )
    _check_column_types(game)
    for each in game.input_fields:
        require(game, each.high < INT64_MAX, f"held(...) or once(...) on input field {each.name}")


def check_predictors(game: "Game") -> None:
    """Raise a RulesError if the predictors are of two styles, or cannot reach a shared table."""
    styles = {type(each) for each in game.predictors}
    require(game, len(styles) <= 1, "predictors of one style, per entity or global")
    if EntityPredictor not in styles:
        return
    for kind in game.tables:
        spec = kind.__table__
        wanted = f"a GlobalPredictor, to step the rows of {spec.name} that other seats own"
        require(game, not (spec.shared and spec.owner), wanted)


def check_options(game: "Game") -> None:
    """Raise a RulesError for an option whose default, `room_high` or `lifted_by` cannot be used."""
    names = [each.name for each in game.all_options]
    for option in game.options:
        try:
            option.parse(option.default)
        except SetupError as error:
            raise RulesError(f"game {game.name} has a bad default: {error}") from None
        if option.room_high is not None:
            is_in_range = int(option.default) <= option.room_high <= option.high
            wanted = f"a room_high from the default to high, on option {option.name}"
            require(game, is_in_range, wanted)
        wanted = f"an option {option.lifted_by}, to lift option {option.name}"
        require(game, option.lifted_by in ("", *names), wanted)


def _check_column_types(game: "Game") -> None:
    """Raise a RulesError for a column whose type or range would mean nothing where it is."""
    for kind in game.tables:
        for each in kind.__table__.columns:
            if each.has_range:
                why = "low and high are for a command or an external event, as it enters a match"
                raise RulesError(f"{kind.__name__}.{each.name}: {why}")
    _check_enum_names(game)
    for each in game.input_fields:
        label = f"{game.input.__name__}.{each.name}"
        if each.is_text:
            raise RulesError(f"{label}: text cannot be an input; send a command")
        if not each.low <= 0 <= each.high:
            raise RulesError(f"{label}: an input's range must include 0, its rest value")
        # An input is checked only against its range.
        in_range = sum(each.low <= value <= each.high for value in each.members)
        if each.enum and in_range != each.high - each.low + 1:
            wanted = f"a range in which each value is a {each.enum.__name__}"
            raise RulesError(f"{label} needs held(...) or once(...), with {wanted}")


def check_commands(game: "Game") -> None:
    """Raise a RulesError for a command that is in the wrong list, shares a name or is unhandled."""
    for kind in (*game.tables, *game.events):
        if issubclass(kind, Command):
            raise RulesError(f"game {game.name} needs {kind.__name__} in commands")
    names = [kind.__table__.name for kind in game.commands]
    for kind in game.commands:
        if names.count(kind.__table__.name) > 1:
            raise RulesError(f"game {game.name} has two commands called {kind.__table__.name}")
        if not any(handled_event(handler) is kind for handler in game.handlers):
            raise RulesError(f"game {game.name} needs a handler that takes Batch[{kind.__name__}]")


def check_drop_in(game: "Game") -> None:
    """Raise a RulesError if the game declares something that a world cannot have."""
    if not isinstance(drop_in := game.drop_in, DropIn):
        raise RulesError(f"game {game.name}: drop_in must be a DropIn, not {drop_in!r:.60}")
    require(
        game, game.min_players == 1, "min_players=1, since a world starts with its first player"
    )
    require(game, not game.pace_control, "no pace_control, since strangers share a world")
    require(game, game.bot or not drop_in.bots, "a bot, for drop_in's bots")
    require(game, drop_in.bots <= game.max_players, "drop_in's bots to be at most max_players")


def check_lineage(game: "Game") -> None:
    """Raise a RulesError if `earlier`, `upgrades_from` or `upgrade` cannot be used."""
    for field in ("earlier", "upgrades_from"):
        check_declared_list(getattr(game, field), f"game {game.name}: {field}")
        object.__setattr__(game, field, tuple(getattr(game, field)))
    for each in game.earlier:
        if not (isinstance(each, type(game)) and each.name == game.name):
            found = f"the game {each.name}" if isinstance(each, type(game)) else f"{each!r:.60}"
            raise RulesError(f"game {game.name}: earlier is for its own builds, not {found}")
    for version in game.upgrades_from:
        if not (isinstance(version, int) and 0 <= version < 1 << 32):
            raise RulesError(f"game {game.name}: upgrades_from lists versions, not {version!r:.60}")
    if game.upgrade is not None and not callable(game.upgrade):
        raise RulesError(f"game {game.name}: upgrade must be a function, not {game.upgrade!r:.60}")
    if game.upgrade and not game.upgrades_from:
        raise RulesError(f"game {game.name} needs upgrades_from, or its upgrade would never run")


def _check_enum_names(game: "Game") -> None:
    """Raise a RulesError for two enums of one name, since clients know an enum only by that."""
    members_by_name: dict[str, dict[int, str]] = {}
    for kind in (game.input, *game.tables, *game.events, *game.commands):
        for each in kind.__table__.columns:
            members = {value: member.name for value, member in each.members.items()}
            if each.enum and members_by_name.setdefault(each.enum.__name__, members) != members:
                raise RulesError(f"game {game.name} has two enums called {each.enum.__name__}")
