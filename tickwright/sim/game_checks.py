"""Checks on a `Game` as it is declared: the type of each field, and its commands."""

from typing import TYPE_CHECKING

from tickwright.sim.commands import Command
from tickwright.sim.drop_in import DropIn
from tickwright.sim.errors import RulesError
from tickwright.sim.preconditions import check_declared_list, check_declared_number, is_subclass
from tickwright.sim.rows import Input, Row
from tickwright.sim.systems import handled_event

if TYPE_CHECKING:
    from tickwright.sim.game import Game

_NUMBERS = ("version", "min_players", "max_players", "teams", "drop_grace_s", "tick_hz")
_LISTS = ("options", "team_names", "picks", "pick_cards", "modes", "predictors")
_OPTIONAL_FUNCTIONS = ("setup", "result", "counters", "bot", "feed_check")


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
    interest, vision = game.interest, game.vision
    need(not interest or hasattr(interest, "follow"), "interest", "an Interest", interest)
    need(not vision or hasattr(vision, "obstacles"), "vision", "a Vision", vision)
    for option in game.options:
        need(hasattr(option, "parse"), "each of options", "an Option", option)
        check_declared_number(option.low, f"option {option.name}'s low")
        check_declared_number(option.high, f"option {option.name}'s high")
    for predictor in game.predictors:
        need(hasattr(predictor, "step"), "each of predictors", "a predictor", predictor)
        need(callable(predictor.step), "a predictor's step", "a function", predictor.step)
        table = getattr(predictor, "table", Row)
        need(is_subclass(table, Row), "a predictor's table", "a Row class", table)


def check_column_types(game: "Game") -> None:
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
    needs = [
        (game.min_players == 1, "min_players=1, since a world starts with its first player"),
        (not game.pace_control, "no pace_control, since strangers share a world"),
        (game.bot or not drop_in.bots, "a bot, for drop_in's bots"),
        (drop_in.bots <= game.max_players, "drop_in's bots to be at most max_players"),
    ]
    for holds, what in needs:
        if not holds:
            raise RulesError(f"game {game.name} needs {what}")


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
    """Clients know an enum only by its name."""
    members_by_name: dict[str, dict[int, str]] = {}
    for kind in (game.input, *game.tables, *game.events, *game.commands):
        for each in kind.__table__.columns:
            members = {value: member.name for value, member in each.members.items()}
            if each.enum and members_by_name.setdefault(each.enum.__name__, members) != members:
                raise RulesError(f"game {game.name} has two enums called {each.enum.__name__}")
