"""The lobby's part in the channel: finds who is playing where, and which worker to ask."""

from collections.abc import Callable, Iterable, Iterator

from tickwright.gateway.admin_lists import page_of
from tickwright.gateway.placement.runner import PlacementRunner
from tickwright.gateway.placement.state import Placement
from tickwright.gateway.presence import Presence
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import Json, answer, invalid
from tickwright.protocol.modes import mode_name
from tickwright.protocol.pb import control_pb2 as control
from tickwright.protocol.tickets import SPECTATOR

_NAMED_IN_AN_ERROR = 5


class ChannelLookup:
    """Answers gateways' `Locate` calls, and the queries that only list matches or players."""

    def __init__(
        self,
        presence: Presence,
        placements: PlacementRunner,
        ban_of: Callable[[str], TickwrightError | None],
    ) -> None:
        self._presence = presence
        self._live = placements.live
        self._fleet = placements.fleet
        self._ban_of = ban_of

    def on_locate(self, asked: control.Locate, _: str) -> control.Located:
        """Find the worker that a call should go to, and the seat that the caller looks from."""
        caller = asked.caller
        name = asked.player_name
        placements = self._within_reach(caller, asked.match_id)
        is_about_a_game = asked.HasField("game") and not asked.match_id
        if caller.operator and is_about_a_game and not _named(placements, name):
            return control.Located(worker_id=self._worker_with(asked.game), viewer=caller)
        if not caller.operator:
            placement = placements[0]
            if name and caller.user_id not in (m.user_id for _, m in _named(placements, name)):
                why = f"your ticket is not {name[:50]!r}'s, and a name grants nothing"
                raise TickwrightError(wire.NOT_ALLOWED, why)
            return control.Located(worker_id=placement.require_worker().id, viewer=caller)
        placement, seat = self._seat_of(placements, name) if name else self._only(placements)
        viewer = control.Viewer(operator=True, match_id=placement.id, seat=seat)
        return control.Located(worker_id=placement.require_worker().id, viewer=viewer)

    def on_list(self, call: control.ChannelCall, _: str) -> wire.GameStateResponse:
        """Answer `list_matches` or `list_players`, which need no worker."""
        caller = call.viewer
        query = call.query
        placements = self._within_reach(caller, query.match_id)
        placements = [each for each in placements if query.game in ("", each.settings.game)]
        if query.query_type == "list_matches":
            return answer(page_of("matches", map(_match_row, placements), offset=query.offset))
        everyone = caller.operator and not (query.match_id or query.game)
        return answer(page_of("players", self._players(placements, everyone), offset=query.offset))

    def _within_reach(self, caller: control.Viewer, match_id: str) -> list[Placement]:
        """The matches that the caller may ask about: any for an operator, or their ticket's."""
        if caller.operator:
            return [self._match(match_id)] if match_id else list(self._live.values())
        if match_id not in ("", caller.match_id):
            raise TickwrightError(wire.NOT_ALLOWED, "your ticket is for another match")
        if ban := self._ban_of(caller.user_id):
            raise ban
        placement = self._match(caller.match_id)
        seats = {(each.seat, each.user_id) for each in placement.members}
        if caller.seat != SPECTATOR and (caller.seat, caller.user_id) not in seats:
            raise TickwrightError(wire.BAD_TICKET, "that seat is no longer yours")
        return [placement]

    def _match(self, match_id: str) -> Placement:
        if match_id not in self._live:
            raise TickwrightError(wire.MATCH_NOT_FOUND, f"no match {match_id[:50]!r} is running")
        return self._live[match_id]

    def _worker_with(self, game: str) -> str:
        """The id of the worker that has the most of the builds which new matches get."""
        builds = [self._fleet.build(game).manifest] if game else self._fleet.games().values()
        workers = self._fleet.workers.values()
        if not workers:
            raise TickwrightError(wire.SERVER_FULL, "no battle worker is ready yet")
        return max(workers, key=lambda w: sum(w.runs(each.rules_hash) for each in builds)).id

    def _only(self, placements: list[Placement]) -> tuple[Placement, int]:
        if not placements:
            raise TickwrightError(wire.MATCH_NOT_FOUND, "no match is running")
        if len(placements) > 1:
            raise invalid(f"{len(placements)} matches are running; name a player or a match")
        return placements[0], SPECTATOR

    def _seat_of(self, placements: list[Placement], name: str) -> tuple[Placement, int]:
        found = _named(placements, name)
        found = [each for each in found if name in (each[1].name, each[1].user_id)] or found
        if not found:
            raise TickwrightError(wire.NOT_FOUND, f"no player {name[:50]!r} is in a running match")
        if len(found) > 1:
            some = ", ".join(f"{m.user_id} in {p.id}" for p, m in found[:_NAMED_IN_AN_ERROR])
            raise invalid(f"{len(found)} players are called {name!r}; give an id or match: {some}")
        return found[0][0], found[0][1].seat

    def _players(self, placements: Iterable[Placement], everyone: bool) -> Iterator[Json]:
        online = self._presence.online
        playing = set()
        for placement in placements:
            for each in placement.members:
                playing.add(each.user_id)
                yield {
                    "name": each.name,
                    "id": each.user_id,
                    "match": placement.id,
                    "game": placement.settings.game,
                    "seat": each.seat,
                    "team": each.team,
                    "bot": each.bot,
                }
        for user_id, visit in online.items() if everyone else ():
            if user_id not in playing:
                nowhere = dict.fromkeys(("match", "game", "seat", "team"))
                yield {"name": visit.name, "id": user_id, **nowhere, "bot": False}


def _named(placements: Iterable[Placement], name: str) -> list[tuple[Placement, wire.Member]]:
    folded = name.strip().casefold()
    return [
        (placement, member)
        for placement in placements
        for member in placement.members
        if name == member.user_id or folded == member.name.casefold()
    ]


def _match_row(placement: Placement) -> Json:
    return {
        "id": placement.id,
        "game": placement.settings.game,
        "mode": mode_name(placement.settings.mode),
        "tick": placement.report.tick,
        "paused": placement.report.paused,
        "players": [member.name for member in placement.members],
    }
