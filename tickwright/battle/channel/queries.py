"""Answers the queries that need a worker."""

import asyncio
from collections.abc import Callable

from tickwright.battle.channel.abilities import ability_detail, list_abilities
from tickwright.battle.channel.access import Access
from tickwright.battle.channel.commands import describe_input
from tickwright.battle.channel.damage import DamageExplainer
from tickwright.battle.channel.views import JsonView
from tickwright.cluster.bus import Bus
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import QUERIES, Json, Needs, invalid
from tickwright.protocol.pb.control_pb2 import Viewer
from tickwright.protocol.rate import KeyedBuckets, TokenBucket
from tickwright.protocol.tickets import SPECTATOR
from tickwright.sim import Game

_VIEWS_A_SECOND = 5
_VIEW_BURST = 20
_ALL_VIEWS_A_SECOND = 40
_MAX_USERS_TRACKED = 10_000


class Queries:
    """Answers the channel's `QUERIES` that need a worker, each by the method of the same name."""

    def __init__(self, access: Access, games: Callable[[], list[Game]], bus: Bus) -> None:
        """`games` gives every build, the newest last."""
        self._access = access
        self._games = games
        self._explainer = DamageExplainer(bus)
        self._loop = asyncio.get_running_loop()
        self._views = KeyedBuckets(_VIEWS_A_SECOND, _VIEW_BURST, _MAX_USERS_TRACKED)
        self._all_views = TokenBucket(_ALL_VIEWS_A_SECOND, _ALL_VIEWS_A_SECOND)

    async def answer(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Run the method that a query names. Raises TickwrightError."""
        if QUERIES.get(query.query_type) not in (Needs.CONTENT, Needs.MATCH):
            raise invalid(f"this worker does not know the query {query.query_type!r}")
        answer: Json = await getattr(self, query.query_type)(viewer, query)
        return answer

    async def list_abilities(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """List the skills of the viewer's game, or of any game."""
        return list_abilities(self._games_for(viewer, query.game))

    async def get_ability_detail(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Describe one skill, with the buffs, projectiles and areas that it uses."""
        return ability_detail(self._games_for(viewer, query.game), query.ability)

    async def describe_input(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Describe the input fields and commands of the viewer's match."""
        return describe_input(self._access.admit(viewer).match.game)

    async def explain_damage(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Trace a recent damage to its causes, for an operator."""
        if not viewer.operator:
            why = "a trace shows what is hidden, so it needs the admin token"
            raise TickwrightError(wire.NOT_ALLOWED, why)
        match = self._access.admit(viewer).match
        return await self._explainer.explain(match, query.entity, query.tick)

    async def inspect_entity(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Show one entity as the viewer sees it."""
        return (await self._view_for(viewer)).entity(query.entity)

    async def inspect_player_view(self, viewer: Viewer, query: wire.GameStateRequest) -> Json:
        """Show a page of the rows that the viewer can see."""
        return (await self._view_for(viewer)).page(query.table, query.offset)

    def _games_for(self, viewer: Viewer, name: str) -> list[Game]:
        if viewer.match_id:
            return [self._access.admit(viewer).match.game]
        newest = {each.name: each for each in self._games()}
        return [each for each in newest.values() if name in ("", each.name)]

    async def _view_for(self, viewer: Viewer) -> JsonView:
        admitted = await self._access.admit_to_look(viewer)
        if not admitted.has_view:
            why = "you have not entered the match yet; subscribe or send a command first"
            raise TickwrightError(wire.NOT_READY, why)
        if not viewer.operator:
            self._spend_view(viewer)
            if viewer.seat == SPECTATOR:
                # A spectator who only queries still counts against max_spectators.
                self._access.attend(admitted)
        return JsonView(admitted.match, viewer)

    def _spend_view(self, viewer: Viewer) -> None:
        now = self._loop.time()
        if not self._views[viewer.user_id].take(now):
            raise TickwrightError(wire.RATE_LIMITED, f"more than {_VIEWS_A_SECOND} views a second")
        if not self._all_views.take(now):
            raise TickwrightError(wire.RATE_LIMITED, "the worker is giving too many views")
