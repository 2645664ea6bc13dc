"""What a studio declares of a leaderboard, and the periods and scores that follow from it."""

from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple, get_args

from tickwright.protocol import wire
from tickwright.store.economy_checks import MAX_AMOUNT, NAME, NAME_RULE

Keep = Literal["best", "sum", "latest"]
PeriodKind = Literal["all_time", "day", "week", "month"]
MatchFilter = Literal["all", "not_private", "rated"]

MAX_BOARDS = 64
MAX_PAST_PERIODS = 400
RATINGS_PREFIX = "rating:"
"""The start of the board name under which a game's ratings are stored, shown or not."""

_DAY_MS = 86_400_000
_FIRST_DAY = date(1970, 1, 1)


def admits(wanted: MatchFilter, origin: wire.Origin, *, rated: bool) -> bool:
    """Whether a match passes a filter such as `from_matches` or `grants_from`."""
    if wanted == "not_private":
        return rated or origin in (wire.ORIGIN_MATCHMADE, wire.ORIGIN_SERVER)
    return rated or wanted == "all"


class Period(NamedTuple):
    """A stretch of time, in milliseconds since 1970. Its entries are stored under its end."""

    starts_at_ms: int
    ends_at_ms: int


ALL_TIME = Period(0, 0)


@dataclass(frozen=True)
class Leaderboard:
    """A leaderboard's rules.

    Making one raises `ValueError`, which names the field that is wrong.
    """

    name: str
    """The board's name: up to 32 of `a-z`, `0-9` and `_`, beginning with a letter."""
    stat: str = ""
    """The stat of a result that feeds the board. Without one, only server code feeds it."""
    game: str = ""
    """The only game whose results feed the board. By default, every game's do."""
    from_matches: MatchFilter = "all"
    """Which matches count: `all`, `not_private` (matchmade or opened by the server), or `rated`."""
    keep: Keep = "best"
    """What a player's score is: the `best` of their values, their `sum`, or the `latest`."""
    lower_is_better: bool = False
    """Whether the lowest score ranks first."""
    period: PeriodKind = "all_time"
    """How often the board starts afresh, in UTC. Weeks begin on Monday."""
    past_periods: int = 4
    """How many earlier periods are kept, from 0 to 400."""
    ratings: str = ""
    """A game whose ratings the board shows. It then takes no other field but its name."""

    def __post_init__(self) -> None:
        self._need("name", isinstance(self.name, str) and NAME.fullmatch(self.name), NAME_RULE)
        for name in ("stat", "game", "ratings"):
            value = getattr(self, name)
            self._need(name, isinstance(value, str) and value.isprintable(), "a name")
        self._need("stat", not self.stat or NAME.fullmatch(self.stat), NAME_RULE)
        for name, kind in (("from_matches", MatchFilter), ("keep", Keep), ("period", PeriodKind)):
            choices = get_args(kind)
            self._need(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        self._need("lower_is_better", isinstance(self.lower_is_better, bool), "true or false")
        self._need(
            "past_periods",
            type(self.past_periods) is int and 0 <= self.past_periods <= MAX_PAST_PERIODS,
            f"an integer from 0 to {MAX_PAST_PERIODS}",
        )
        for each in fields(self):
            if self.ratings and each.name not in ("name", "ratings"):
                is_unset = getattr(self, each.name) == each.default
                self._need(each.name, is_unset, "left out of a board of ratings")

    def _need(self, field: str, holds: object, wanted: str) -> None:
        if not holds:
            given = f"{getattr(self, field)!r:.60}"
            raise ValueError(
                f"leaderboard {self.name!r:.60}: {field} should be {wanted}, not {given}"
            )


def parse_board(given: object) -> Leaderboard:
    """A board from the settings: a table of its fields, or text such as `wins stat=wins keep=sum`.

    Raises ValueError.
    """
    if isinstance(given, Leaderboard):
        return given
    values = _parse_words(given) if isinstance(given, str) else given
    if not (isinstance(values, dict) and "name" in values):
        raise ValueError("each should be a table with a name, or text such as 'wins stat=wins'")
    known = [each.name for each in fields(Leaderboard)]
    for name in values:
        if name not in known:
            raise ValueError(f"a leaderboard has no {name!r}, only {', '.join(known)}")
    return Leaderboard(**{name: _as_meant(name, value) for name, value in values.items()})


def _as_meant(field: str, value: Any) -> Any:
    """Convert a field's value as other settings are: choices in any case, and numbers from text."""
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if field == "lower_is_better":
        return {"true": True, "false": False}.get(word, value)
    if field == "past_periods" and word.isdecimal():
        return int(word)
    return word if field in ("from_matches", "keep", "period") else value


def _parse_words(text: str) -> dict[str, Any]:
    name, *words = text.split() or [""]
    values: dict[str, Any] = {"name": name}
    for word in words:
        field, _, value = word.partition("=")
        if not value and field != "lower_is_better":
            raise ValueError(f"after a leaderboard's name come words like keep=sum, not {word!r}")
        values[field] = value or True
    return values


def add_board(boards: dict[str, Leaderboard], board: Leaderboard) -> None:
    """Add a board to others, by name. Raises ValueError for a name in use, or one too many."""
    if boards.get(board.name, board) != board:
        raise ValueError(f"the leaderboard {board.name!r} is declared twice, with different rules")
    if board.name not in boards and len(boards) >= MAX_BOARDS:
        raise ValueError(f"there can be at most {MAX_BOARDS} leaderboards")
    boards[board.name] = board


def stored_name(board: Leaderboard) -> str:
    """The name that a board's entries are stored under."""
    return RATINGS_PREFIX + board.ratings if board.ratings else board.name


def readable_periods(board: Leaderboard) -> int:
    """How many periods before the present one can be read."""
    return 0 if board.period == "all_time" else board.past_periods


def period_at(board: Leaderboard, now_ms: int, periods_ago: int = 0) -> Period:
    """The period that has this moment, or an earlier one. Days are UTC's; weeks begin on Monday."""
    if board.period == "all_time":
        return ALL_TIME
    today = _FIRST_DAY + timedelta(days=now_ms // _DAY_MS)
    if board.period == "month":
        month = today.year * 12 + today.month - 1 - periods_ago
        first, following = (date(n // 12, n % 12 + 1, 1) for n in (month, month + 1))
    else:
        length = timedelta(days=7 if board.period == "week" else 1)
        into_period = timedelta(days=today.weekday() if board.period == "week" else 0)
        first = today - into_period - periods_ago * length
        following = first + length
    return Period((first - _FIRST_DAY).days * _DAY_MS, (following - _FIRST_DAY).days * _DAY_MS)


def _keep_of(board: Leaderboard) -> Keep:
    return "latest" if board.ratings else board.keep


def next_score(board: Leaderboard, score: int | None, value: int) -> int:
    """Return a player's score after a new value. It is clamped, so that no value is refused."""
    keep = _keep_of(board)
    if score is not None and keep == "sum":
        value += score
    elif score is not None and keep == "best":
        value = min(score, value) if board.lower_is_better else max(score, value)
    return max(-MAX_AMOUNT, min(value, MAX_AMOUNT))


def board_info(board: Leaderboard) -> wire.LeaderboardInfo:
    """What players are told of a board."""
    return wire.LeaderboardInfo(
        name=board.name,
        keep=_keep_of(board),
        lower_is_better=board.lower_is_better,
        period=board.period,
        past_periods=readable_periods(board),
    )
