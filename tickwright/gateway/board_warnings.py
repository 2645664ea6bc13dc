"""Warns of a leaderboard that results will not feed, as when a name in its rules is mistyped."""

from collections.abc import Collection, Iterable

import structlog

from tickwright.protocol import wire
from tickwright.store.board_rules import Leaderboard
from tickwright.store.rewards import stats_of

log = structlog.get_logger()


class BoardWarnings:
    """Logs one warning for each leaderboard that looks mistyped.

    A game does not declare its stats, so a board can be judged only by results.
    """

    def __init__(self) -> None:
        self._settled: set[str] = set()
        """The boards that a result has had a value for, or that have had their one warning."""

    def check(
        self,
        boards: Iterable[Leaderboard],
        game: str,
        result: wire.MatchResult,
        games: Collection[str],
    ) -> None:
        """Compare each board with a result of `game`, and with the workers' `games`."""
        if result.ending != wire.ENDING_FINISHED:
            return
        stats = {name for seat in result.seats for name in stats_of(seat)}
        for board in boards:
            if board.name in self._settled:
                continue
            wanted = board.ratings or board.game or game
            if wanted != game and wanted not in games:
                self._settled.add(board.name)
                log.warning(
                    "a leaderboard is for a game that no worker has",
                    leaderboard=board.name,
                    game=wanted,
                    games=sorted(games),
                )
            elif wanted == game and board.stat:
                self._settled.add(board.name)
                if board.stat not in stats:
                    log.warning(
                        "a result does not have the stat that feeds a leaderboard",
                        leaderboard=board.name,
                        stat=board.stat,
                        game=game,
                        stats=sorted(stats),
                    )
