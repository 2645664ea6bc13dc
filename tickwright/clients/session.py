"""What a client and its room both need to open matches."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tickwright.clients.gateway_link import GatewayLink
from tickwright.clients.match import Match
from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Game
from tickwright.sim.kernels import kernels_called_by, unloaded_kernels
from tickwright.sync.match_client import Netcode


class ClientSession:
    """A client's link to its gateway, its copy of the game, and the matches that it has open."""

    def __init__(self, link: GatewayLink, game: Game | None, netcode: Netcode) -> None:
        self.link = link
        self._game = game
        self._netcode = netcode
        self._matches: list[Match] = []

    def rules_hash_to_report(self, game_name: str) -> str:
        """The hash for a room to check at its loading barrier, or "" if there is none to check.

        A game that has a source of content, or earlier builds, is checked on joining instead.
        """
        game = self._game_called(game_name)
        return game.rules_hash if game and not (game.source or game.earlier) else ""

    async def load_kernels(self, mode: int) -> bool:
        """Load what a match in this sync mode will run here, so that nothing compiles in play.

        Returns whether there was anything to load.
        """
        if self._game is None or not self._netcode.decode:
            return False
        if self._feed_for(self._game, mode) == "frame":
            needed = unloaded_kernels()
        else:
            needed = kernels_called_by(predictor.step for predictor in self._game.predictors)
        missing = [each for each in needed if not each.is_loaded]
        for each in missing:
            await asyncio.to_thread(each.load)
        return bool(missing)

    async def open_match(self, ticket: wire.Ticket, ticket_request: Callable[[], Any]) -> Match:
        """Join the ticket's match. `ticket_request` makes the request for another ticket."""
        game = self._game_called(ticket.game)
        feed = self._feed_for(game, ticket.mode)
        if feed == "frame" and game is None:
            message = f"the frame feed needs the rules: pass the {ticket.game} Game to connect()"
            raise TickwrightError(wire.FEED_UNAVAILABLE, message)
        match = Match(ticket, game, replace(self._netcode, feed=feed), self.link, ticket_request)
        self._matches = [each for each in self._matches if not each.closed] + [match]
        await match.open()
        return match

    def on_ticket(self, ticket: wire.Ticket) -> None:
        """Offer a pushed ticket to each open match, which follows it if it has moved."""
        for match in self._matches:
            match.link.on_ticket(ticket)

    def on_room_result(self, result: wire.MatchResult) -> None:
        """Give a room's stored result to the open match that it belongs to."""
        for match in self._matches:
            if match.id == result.match_id:
                match.link.on_room_result(result)

    def close_match(self, match_id: str) -> None:
        """Close the match with this id, if it is open."""
        for match in self._matches:
            if match.id == match_id:
                match.close()

    def close_matches(self) -> None:
        """Close every open match."""
        for match in self._matches:
            match.close()

    def _game_called(self, name: str) -> Game | None:
        return self._game if self._game and self._game.name == name else None

    def _feed_for(self, game: Game | None, mode: int) -> str:
        if self._netcode.feed != "auto":
            return self._netcode.feed
        return "frame" if game and mode == wire.MODE_FRAMESYNC else "state"
