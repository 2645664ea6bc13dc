"""A room's settings, checked against what its game allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tickwright.room.errors import RefusalCode, require
from tickwright.room.text import MAX_TITLE_CHARS, clean_text

MAX_SPECTATOR_DELAY_S = 300


@dataclass(frozen=True, kw_only=True)
class OptionLimits:
    """One option of a game: one of its `choices` or, with none, an integer in a range."""

    default: str
    low: int = 0
    high: int = 0
    choices: Sequence[str] = ()

    def check(self, name: str, text: str) -> str:
        """Return an option's value in its usual spelling. Raises RoomError if it is not allowed."""
        text = text.strip()
        if self.choices:
            allowed = text in self.choices
            wanted = f"one of {', '.join(self.choices)}"
        else:
            whole = len(text) <= 20 and text.removeprefix("-").isdecimal()
            allowed = whole and self.low <= int(text) <= self.high
            wanted = f"an integer from {self.low} to {self.high}"
        require(
            allowed, RefusalCode.INVALID_ARGUMENT, f"option {name} must be {wanted}, not {text!r}"
        )
        return text if self.choices else str(int(text))


@dataclass(frozen=True, kw_only=True)
class GameLimits:
    """What a room needs to know of its game. Workers publish it, so no game is loaded here."""

    name: str
    rules_hash: str
    modes: Sequence[str]
    min_players: int
    max_players: int
    teams: int = 0
    picks: int = 0
    late_join: bool = False
    has_bot: bool = False
    pace_control: bool = False
    options: Mapping[str, OptionLimits] = field(default_factory=dict)
    drop_in: bool = False
    fill_with_bots: int = 0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a room's creator chooses. An empty `mode`, or no `seats`, means the game's default."""

    mode: str = ""
    title: str = field(default="", compare=False)
    seats: int = 0
    options: Mapping[str, str] = field(default_factory=dict)
    unlisted: bool = False
    auto_start: bool = False
    late_join: bool = False
    spectators: bool = False
    spectator_delay_s: int = 0
    pace_control: bool = False

    def __hash__(self) -> int:
        plain = [value for name, value in vars(self).items() if name not in ("title", "options")]
        return hash((*plain, frozenset(self.options.items())))

    def checked(self, game: GameLimits) -> "Settings":
        """These settings with the game's defaults filled in, so that equal rooms compare equal."""
        mode = self.mode or game.modes[0]
        seats = self.seats or game.max_players
        rules = [
            (mode in game.modes, f"{game.name} is played in {' or '.join(game.modes)}, not {mode}"),
            (
                game.min_players <= seats <= game.max_players,
                f"{game.name} takes {game.min_players} to {game.max_players} players, not {seats}",
            ),
            (not (game.drop_in and self.pace_control), "a world cannot have pace_control"),
            (game.late_join or not self.late_join, f"{game.name} cannot be joined late"),
            (
                self.spectator_delay_s <= MAX_SPECTATOR_DELAY_S,
                f"the spectator delay is at most {MAX_SPECTATOR_DELAY_S} s",
            ),
        ]
        known = ", ".join(game.options)
        for name in sorted(self.options):
            rules.append(
                (name in game.options, f"{game.name} has no option {name!r}, only {known}")
            )
        for holds, message in rules:
            require(holds, RefusalCode.INVALID_ARGUMENT, message)
        options = {
            name: limits.check(name, self.options.get(name, limits.default))
            for name, limits in game.options.items()
        }
        title = clean_text(self.title, "title", MAX_TITLE_CHARS, optional=True)
        paced = self.pace_control or game.pace_control
        filled = replace(
            self, mode=mode, seats=seats, options=options, title=title, pace_control=paced
        )
        return replace(filled, late_join=True, auto_start=False) if game.drop_in else filled
