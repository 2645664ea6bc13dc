"""A gateway: its listeners for players, its listener for workers, and the lobby between them."""

import asyncio

from tickwright.gateway.fleet import Fleet
from tickwright.gateway.lobby import Lobby, LobbyLimits
from tickwright.gateway.session import GatewaySession
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.tickets import Signer
from tickwright.store.directory import Directory
from tickwright.store.results import Results
from tickwright.transport.listeners import Listeners
from tickwright.transport.session import Limits
from tickwright.transport.web import Web

CHANNEL_HOST = "127.0.0.1"


class Gateway:
    def __init__(
        self,
        limits: Limits,
        lobby_limits: LobbyLimits,
        directory: Directory,
        results: Results,
        signer: Signer,
    ) -> None:
        self.fleet = Fleet(directory, results, signer)
        self.urls: list[str] = []
        self.channel_port = 0
        self._lobby = Lobby(lobby_limits, directory, self.fleet, signer)
        self._listeners = Listeners(limits, lambda each: GatewaySession(each, limits, self._lobby))
        self._channel_server: asyncio.Server | None = None
        self._channels: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

    async def start(
        self, host: str, port: int, advertise: str = "", web: Web | None = None
    ) -> None:
        self.urls = await self._listeners.listen(host, port, advertise, web)
        self._channel_server = await asyncio.start_server(self._accept_worker, CHANNEL_HOST, 0)
        self.channel_port = self._channel_server.sockets[0].getsockname()[1]

    async def close(self) -> None:
        if self._channel_server:
            self._channel_server.close()
        for writer in self._channels.values():
            writer.close()
        await asyncio.gather(*self._channels)
        self._lobby.close()
        self._listeners.close(TickwrightError(wire.SHUTTING_DOWN, "the server is shutting down"))

    def _accept_worker(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self.fleet.serve_worker(reader, writer))
        self._channels[task] = writer
        task.add_done_callback(self._channels.pop)
