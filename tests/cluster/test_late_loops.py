"""The bus between processes that are slow, on the virtual clock."""

import asyncio

from tests.support.play import refused, virtual
from tickwright.cluster.bus import Bus
from tickwright.cluster.directory import EVERYONE
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.testing.process import VirtualProcess
from tickwright.testing.shared_stores import MemoryDirectory, MemoryServer, StoreLink


async def lobby_and_worker(lobby_link=None):
    server, process = MemoryServer(), VirtualProcess()
    lobby = Bus("lobby", MemoryDirectory(server, lobby_link))
    worker = process.call(lambda: Bus("worker", MemoryDirectory(server)))
    await lobby.open()
    lobby.lead(1, {})
    await process.call(asyncio.create_task, worker.open())

    async def beat():
        while True:
            lobby.notify(EVERYONE, control.Leading())
            await asyncio.sleep(1)

    lobby.beating = asyncio.create_task(beat())
    await asyncio.sleep(0.1)
    return lobby, worker, process


@virtual()
async def test_long_work_is_waited_for_only_while_its_process_lives():
    lobby, worker, process = await lobby_and_worker()
    worker.handlers[control.Drain] = lambda *_: asyncio.sleep(30)
    with refused(wire.TIMED_OUT):
        await lobby.call("worker", control.Drain())
    assert await lobby.call("worker", control.Drain(), with_progress=True) is None
    loop = asyncio.get_running_loop()
    began = loop.time()
    loop.call_later(10, process.freeze)
    with refused(wire.TIMED_OUT):
        await lobby.call("worker", control.Drain(), with_progress=True)
    assert 13 < loop.time() - began < 16


@virtual()
async def test_a_slow_lobby_gets_a_report_on_every_beat_and_only_one_hello():
    lobby, worker, process = await lobby_and_worker()
    heard = []

    async def answer_slowly(message, _):
        heard.append(type(message))
        await asyncio.sleep(8)

    lobby.lead(1, {control.WorkerHello: answer_slowly, control.WorkerReport: answer_slowly})
    process.call(worker.keep_enrolled, control.WorkerHello, control.WorkerReport)
    await asyncio.sleep(20.5)
    assert (heard.count(control.WorkerHello), heard.count(control.WorkerReport) >= 20) == (1, True)


@virtual()
async def test_a_lobby_knows_while_its_messages_are_held_up():
    link = StoreLink()
    lobby, _, _ = await lobby_and_worker(link)
    seen = []
    for delay_s in (0, 4, 0):
        link.added_delay_s = lambda delay_s=delay_s: delay_s
        await asyncio.sleep(3 if delay_s else 12)
        seen.append(lobby.is_behind)
    assert seen == [False, True, False]
