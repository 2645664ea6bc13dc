"""The virtual clock's model of CPU time, and the timeouts that allow for a late loop."""

import asyncio

import pytest

from tests.support.games import walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.testing import run_virtual, virtual_server, with_cpu_cost
from tickwright.testing.cpu import spend_cpu
from tickwright.testing.machine import Machine
from tickwright.testing.process import Cpu, VirtualProcess
from tickwright.timeouts import AwakeTimeout


@virtual()
async def test_a_busy_process_is_late_while_the_others_are_on_time():
    loop, ran = asyncio.get_running_loop(), {}
    began, busy, other = loop.time(), VirtualProcess(cpu=Cpu(share=0.5)), VirtualProcess(cpu=Cpu())

    def note(name):
        ran[name] = round(loop.time() - began, 2)

    busy.call(loop.call_soon, lambda: (spend_cpu(1), note("work")))
    busy.call(loop.call_later, 0.5, note, "late")
    cancelled = busy.call(loop.call_later, 0.5, note, "cancelled")
    other.call(loop.call_later, 0.5, note, "other")
    await asyncio.sleep(1)
    cancelled.cancel()
    await asyncio.sleep(2)
    assert ran == {"work": 2, "other": 0.5, "late": 2}
    assert busy.cpu.time() == pytest.approx(1, abs=0.001)


def test_a_starved_worker_ticks_slowly_and_a_run_repeats_exactly():
    async def ticks_in_two_seconds():
        async with lobby(with_cpu_cost(walkers, tick_s=0.02), cpu_share=1) as server:
            game, counts = await start_match(server, walkers, 1), []
            for share in (1, 0.3):
                server.processes[0].cpu.share = share
                before = game.world.tick
                await asyncio.sleep(2)
                counts.append(game.world.tick - before)
            return counts, server.processes[0].cpu.time()

    first = run_virtual(ticks_in_two_seconds())
    assert first[0] == pytest.approx([60, 30], abs=4)
    assert run_virtual(ticks_in_two_seconds()) == first


@virtual()
async def test_a_share_is_at_most_one_core():
    with pytest.raises(ValueError, match="cpu_share"):
        await virtual_server(walkers, cpu_share=2).__aenter__()


@pytest.mark.parametrize("stall_at_s", [0, 1.9])
@virtual()
async def test_an_answer_that_came_during_a_stall_is_not_timed_out(stall_at_s):
    loop, process = asyncio.get_running_loop(), VirtualProcess(cpu=Cpu())

    async def ask():
        answer = loop.create_future()
        loop.call_later(stall_at_s, spend_cpu, 5)
        loop.call_later(stall_at_s + 0.05, loop.call_soon, answer.set_result, "yes")
        async with AwakeTimeout(2):
            return await answer

    assert await process.call(asyncio.create_task, ask()) == "yes"


@pytest.mark.parametrize(("turn_s", "least_s", "most_s"), [(0, 2, 2.01), (0.5, 2.5, 30)])
@virtual()
async def test_silence_times_out_even_on_a_loop_that_is_always_late(turn_s, least_s, most_s):
    loop, process = asyncio.get_running_loop(), VirtualProcess(cpu=Cpu())

    async def wait():
        async with AwakeTimeout(2):
            while True:
                spend_cpu(turn_s)
                await asyncio.sleep(0.01)

    began = loop.time()
    with pytest.raises(TimeoutError):
        await process.call(asyncio.create_task, wait())
    assert least_s <= loop.time() - began < most_s


def test_a_worker_that_cannot_start_fails_the_run_at_once_and_names_the_cause(monkeypatch):
    def break_down(*_):
        raise AttributeError("no such method")

    monkeypatch.setattr("tickwright.server.assembly.worker.Worker", break_down)
    waited_s = []

    async def start():
        loop = asyncio.get_running_loop()
        began = loop.time()
        with pytest.raises(AttributeError):
            async with virtual_server(walkers):
                pass
        waited_s.append(loop.time() - began)

    with pytest.raises(RuntimeError, match=r"AttributeError: no such method \(in break_down, "):
        run_virtual(start(), limit_s=20)
    assert waited_s[0] < 10


@virtual()
async def test_the_first_releases_names_for_a_workers_process_still_work():
    async with lobby(walkers) as server:
        (machine,) = server.machines
        assert isinstance(machine, Machine)
        assert machine is server.processes[0]
