"""Takes a call to the worker that has its match, wherever that is by now."""

import asyncio
from typing import Any

from tickwright.cluster.bus import CALL_TIMEOUT_S, Bus
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import ROUTE_KEPT_S, TYPED_COMMAND, invalid
from tickwright.protocol.pb import control_pb2 as control
from tickwright.recent import RecentDict

_RETRY_FOR_S = 10.0
_RETRY_S = 0.1
_MAX_ROUTES = 10_000
_MAX_KEY_BYTES = 1024
_TRANSIENT = (wire.MATCH_MOVED, wire.UNAVAILABLE, wire.TIMED_OUT)


class Routes:
    """Calls the worker that has a match, and caches the lobby's word on which worker that is."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._loop = asyncio.get_running_loop()
        self._known: RecentDict[bytes, tuple[float, control.Located]] = RecentDict(_MAX_ROUTES)

    async def call(
        self,
        asked: control.Locate,
        call: control.ChannelCall,
        *,
        timeout_s: float = CALL_TIMEOUT_S,
        retry_for_s: float = _RETRY_FOR_S,
    ) -> tuple[control.Viewer, Any]:
        """Find the match's worker and call it, retrying for `retry_for_s` while the match moves.

        Returns the viewer that the lobby found, and the worker's answer.
        """
        key = asked.SerializeToString()
        give_up_at = self._loop.time() + retry_for_s
        if len(key) > _MAX_KEY_BYTES:
            raise invalid("player_name, match_id or game is too long")
        is_typed = call.command.msg_type == TYPED_COMMAND
        may_have_applied = False
        while True:
            located = None
            try:
                located = await self._locate(asked, key, reads_events=call.HasField("read"))
                call.viewer.CopyFrom(located.viewer)
                return located.viewer, await self._bus.call(located.worker_id, call, timeout_s)
            except TickwrightError as error:
                may_retry = error.code in _TRANSIENT and self._loop.time() < give_up_at
                if error.code in _TRANSIENT:
                    self._known.pop(key, None)
                    reached_worker = located is not None and call.HasField("command")
                    may_have_applied |= reached_worker and (
                        is_typed or error.code != wire.MATCH_MOVED
                    )
                # A typed command has a key, so it can be repeated. An input would apply twice.
                if may_have_applied and not (is_typed and may_retry):
                    why = f"the command may or may not have been taken: {error.message}"
                    raise TickwrightError(
                        wire.UNAVAILABLE if is_typed else error.code, why
                    ) from None
                if not may_retry:
                    raise
            await asyncio.sleep(_RETRY_S)

    def remember(self, asked: control.Locate, like: control.Locate) -> None:
        """Cache the route of `like` under `asked` too, to save a call to the lobby."""
        if known := self._known.get(like.SerializeToString()):
            self._known[asked.SerializeToString()] = known

    async def _locate(
        self, asked: control.Locate, key: bytes, reads_events: bool
    ) -> control.Located:
        found_at, located = self._known.get(key, (0.0, None))
        if located and self._loop.time() - found_at < ROUTE_KEPT_S:
            return located
        try:
            located = await self._bus.call(self._bus.lobby, asked)
        except TickwrightError as error:
            # Matches outlast a lobby, and a worker keeps a match's last events after its end.
            ended = reads_events and error.code == wire.MATCH_NOT_FOUND
            if not (located and (ended or error.code in (wire.UNAVAILABLE, wire.TIMED_OUT))):
                raise
        assert located
        self._known[key] = (self._loop.time(), located)
        return located
