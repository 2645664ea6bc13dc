"""More players than bots could be on one core: they replay recorded inputs and decode nothing.

They log in through the SDK. Each then sends an input on every tick over TCP, at its own moment in
the tick, and throws away what it receives.
"""

import asyncio
import socket
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from itertools import count
from typing import Any

from tickwright.clients import connect
from tickwright.protocol import PROTOCOL_VERSION, encode, wire
from tickwright.sim import Game, Setup
from tickwright.sync.inputs import InputQueue
from tickwright.testing import Replay, simulate
from tickwright.transport.endpoint import Endpoint

SLICES = 16
RECORDED_TICKS = 1800
HELLO = encode(wire.Hello(min_version=PROTOCOL_VERSION, max_version=PROTOCOL_VERSION))
AGAIN = encode(wire.InputAgain())


def recorded_inputs(game: Game, players: int, options: Mapping[str, Any]) -> list[list[tuple]]:
    """What each seat's bot sent on each tick of a match."""
    journal, width = bytearray(), 2 + len(game.input_fields)
    setup = Setup.filled(game, players, 1, {**options, "ticks": RECORDED_TICKS})
    simulate(game, setup, journal=journal.extend)
    held = InputQueue(game.input_fields).held_part_of
    seats: list[list[tuple]] = [[(0,) * len(game.input_fields)] for _ in range(players)]
    for frame in Replay(bytes(journal)).frames.values():
        entries = [frame.inputs[at : at + width] for at in range(0, len(frame.inputs), width)]
        changed = {entry[0]: tuple(entry[2:]) for entry in entries}
        for seat, inputs in enumerate(seats):
            inputs.append(changed.get(seat, held(inputs[-1])))
    return seats


class Player:
    def __init__(self, address: tuple[str, int], join: wire.JoinMatch, inputs: list[tuple]) -> None:
        self.socket = socket.create_connection(address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(HELLO + encode(join))
        self.socket.setblocking(False)
        self._inputs, self._sent, self._last = inputs, 0, None

    def play(self, buffer: bytearray) -> int:
        """Returns the bytes received. Inputs count as late, so each applies on the next tick."""
        sent = self._sent = self._sent + 1
        values = self._inputs[sent % len(self._inputs)]
        same, self._last = values == self._last, values
        self.socket.send(AGAIN if same else encode(wire.Input(sequence=sent, values=values)))
        with suppress(BlockingIOError):
            if size := self.socket.recv_into(buffer):
                return size
            raise SystemExit("the server closed a player's connection")
        return 0


class Crowd:
    def __init__(
        self, ready: Mapping[str, Any], game: Game, players: int, options: Mapping[str, Any]
    ) -> None:
        self.codes: list[str] = []
        self.inputs_sent = self.bytes_in = 0
        self._url, self._game, self._options = ready["tcp"], game, {**options, "ticks": 100_000}
        self._worker = Endpoint.parse(ready["battle_urls"][0])[1:3]
        self._inputs = recorded_inputs(game, players, options)
        self._slices: list[list[Player]] = [[] for _ in range(SLICES)]
        self._turns = count()
        self._stack = AsyncExitStack()

    @property
    def rooms(self) -> int:
        return len(self.codes)

    async def __aenter__(self) -> "Crowd":
        self._playing = asyncio.create_task(self._play())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._playing.cancel()
        await self._stack.aclose()

    async def grow_to(self, rooms: int) -> None:
        while self.rooms < rooms:
            await self._open_room()

    async def _open_room(self) -> None:
        clients = [await self._stack.enter_async_context(connect(self._url)) for _ in self._inputs]
        await asyncio.gather(*(each.login("player") for each in clients))
        settings = {"seats": len(clients), "options": self._options, "auto_start": True}
        first = await clients[0].create_room(
            self._game.name, mode="statesync", spectators=True, **settings
        )
        self.codes.append(first.code)
        rooms = [first, *[await each.join_room(first.code) for each in clients[1:]]]
        for seat, room in enumerate(rooms):
            if self._game.picks:
                await room.set_pick(seat % len(self._game.picks))
            await room.ready()
        for room, inputs in zip(rooms, self._inputs, strict=True):
            join = wire.JoinMatch(ticket=await room.ticket(), feed=wire.FEED_STATE)
            player = Player(self._worker, join, inputs)
            self._stack.callback(player.socket.close)
            self._slices[next(self._turns) % SLICES].append(player)

    async def _play(self) -> None:
        buffer, slice_s = bytearray(256 << 10), 1 / self._game.tick_hz / SLICES
        due = time.monotonic()
        for turn in count():
            players = self._slices[turn % SLICES]
            self.bytes_in += sum([each.play(buffer) for each in players])
            self.inputs_sent += len(players)
            due = max(due + slice_s, time.monotonic() - 0.1)
            await asyncio.sleep(due - time.monotonic())
