"""What a drop-in world costs: a crowd in it, each coming and going, and its age.

The crowd plays the `world` template on a real server, over WebSockets as browsers do.
"""

import argparse
import asyncio
import math
import os
import time
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random

import age
import age_game
from harness import LOAD_CPU, ON_SERVER_CPU, cpu_ms, report, rss_mb, server

import tickwright
from tickwright.clients import Client, Match, Netcode, connect
from tickwright.store import sql_archive

TEMPLATE = str(Path(tickwright.__file__).parent / "templates/world")
FLAGS = ["--workers", "1", "--game", TEMPLATE, "--signups-per-minute", "100000"]
FLAGS += ["--max-connections-per-address", "2000", "--on-stop", "end", "--log-level", "error"]
STEERS_A_SECOND = 10
WARM_UP_S = 3
JOINS = 40


async def arrive(stack: AsyncExitStack, url: str, number: int, seats: int) -> tuple[Client, Match]:
    """Only the first player decodes what it is sent. Inputs are spread over the tick."""
    netcode = Netcode(decode=number == 0, margin_ms=Netcode.margin_ms + number * 33 / seats)
    client = await stack.enter_async_context(connect(url, netcode=netcode))
    await client.login(f"Player {number}")
    return client, await client.play("my_game", seats=seats)


async def steer(matches: list[Match]) -> None:
    """Each player turns a little at full speed, as a hand on a mouse does."""
    random = Random(1)
    angles = [random.uniform(0, math.tau) for _ in matches]
    while True:
        for place, match in enumerate(matches):
            angles[place] += random.uniform(-0.5, 0.5)
            match.send(x=round(16 * math.cos(angles[place])), y=round(16 * math.sin(angles[place])))
        await asyncio.sleep(1 / STEERS_A_SECOND)


async def crowd(options: argparse.Namespace) -> None:
    with server(*FLAGS, prefix=ON_SERVER_CPU) as ready:
        async with AsyncExitStack() as stack:
            url, players = ready["ws"], options.players
            began = time.monotonic()
            arrivals = [arrive(stack, url, number, players) for number in range(players)]
            matches = [match for _, match in await asyncio.gather(*arrivals)]
            arrived_s = time.monotonic() - began
            steering = asyncio.create_task(steer(matches))
            await asyncio.sleep(WARM_UP_S)

            def totals() -> list[float]:
                stats = [each.stats for each in matches]
                return [
                    time.monotonic(),
                    cpu_ms(ready["battle_pids"]) / 1000,
                    time.process_time(),
                    max(each.confirmed_tick for each in matches),
                    sum(each.inputs_sent for each in stats) / players,
                    sum(each.bytes_in for each in stats) / players,
                ]

            before = totals()
            await asyncio.sleep(options.seconds)
            seconds, cpu_s, own_cpu_s, ticks, inputs, received = (
                now - then for now, then in zip(totals(), before, strict=True)
            )
            steering.cancel()
            last_ticks = [each.confirmed_tick for each in matches]
            assert len({each.id for each in matches}) == 1
            assert all(each.connected for each in matches)
            report(
                work=f"{players} players in one world",
                worker_core=round(cpu_s / seconds, 3),
                tick_hz=round(ticks / seconds, 1),
                worker_ms_a_tick=round(cpu_s * 1000 / ticks, 1),
                slowest_behind_ticks=max(last_ticks) - min(last_ticks),
                clients_core=round(own_cpu_s / seconds, 2),
                inputs_a_player_second=round(inputs / seconds, 1),
                kb_a_player_second=round(received / seconds / 1000, 2),
                rows_in_one_view=sum(len(matches[0].view[name]) for name in ("blob", "pellet")),
                worker_mb=rss_mb(ready["battle_pids"][0]),
                all_in_s=round(arrived_s, 1),
            )


async def cost_of_a_visit(seats: int) -> dict[str, float]:
    """The lobby's CPU time and the bytes to all members, for one more who comes and goes."""
    with server(*FLAGS, prefix=ON_SERVER_CPU) as ready:
        async with AsyncExitStack() as stack:
            url = ready["ws"]
            arrivals = [arrive(stack, url, number + 1, seats) for number in range(seats)]
            *members, (visitor, _) = await asyncio.gather(*arrivals)
            connections = [client.session.link._server.connection for client, _ in members]
            await asyncio.sleep(1)
            cpu_before_ms = cpu_ms([ready["gateway_pid"]])
            bytes_before = sum(each.bytes_in for each in connections)
            for _ in range(JOINS):
                await visitor.room.leave()
                await visitor.play("my_game", seats=seats)
            return {
                "lobby_ms": (cpu_ms([ready["gateway_pid"]]) - cpu_before_ms) / JOINS,
                "bytes": (sum(each.bytes_in for each in connections) - bytes_before) // JOINS,
            }


async def visits(options: argparse.Namespace) -> None:
    small, large = [await cost_of_a_visit(options.players // share) for share in (4, 1)]
    report(
        work=f"a leave and a join among {options.players} players, beside a quarter as many",
        small=small,
        large=large,
        cpu_ratio=round(large["lobby_ms"] / small["lobby_ms"], 1),
        bytes_ratio=round(large["bytes"] / small["bytes"], 1),
    )


async def ageing(options: argparse.Namespace) -> None:
    sql_archive.CARRY_EVERY_S = 0.01  # For the ageing, in this process. Servers keep their own.
    for back_end in [options.on] if options.on else ["files", "cluster"]:
        young = await age.recover(back_end, 1, 600, age_game.drop_in_game)
        old = await age.recover(back_end, 1, int(options.hours * 3600), age_game.drop_in_game)
        report(
            work=f"a world of {options.hours:g} hours, beside ten minutes",
            on=back_end,
            young=young,
            old=old,
            time_ratio=round(old["recovery_s"] / young["recovery_s"], 2),
        )


PARTS = {"crowd": crowd, "visits": visits, "age": ageing}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="By default, all.")
    parser.add_argument("--on", choices=["files", "cluster"], help="For age. By default, both.")
    parser.add_argument("--players", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--hours", type=float, default=24)
    given = parser.parse_args()
    age.silence_logs()
    os.sched_setaffinity(0, {LOAD_CPU})
    for part in [given.part] if given.part else PARTS:
        asyncio.run(PARTS[part](given))
    report(load_average=os.getloadavg()[0])
