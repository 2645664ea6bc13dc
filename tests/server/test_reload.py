import asyncio
import os
import signal

from tests.support.processes import http, serving, wait_for
from tickwright.clients import connect
from tickwright.server.authoring.scaffold import find_template, scaffold
from tickwright.sim import find_game


async def test_new_matches_take_changed_content_and_a_running_one_keeps_its_own(tmp_path):
    project = tmp_path / "reloaded"
    name = scaffold(project, find_template("starter"))
    game, units = find_game(str(project)), project / name / "content" / "units.csv"
    written = units.read_text()

    async def play(client):
        await client.login("ada")
        room = await client.create_room(name, mode="framesync")
        await room.add_bot()
        await room.start()
        return await room.match()

    def until(condition):
        return asyncio.to_thread(wait_for, condition)

    with serving(
        tmp_path, "--workers", 1, "--game", project, "--reload", "--hash-every", 1
    ) as server:
        async with connect(server.tcp, game) as ada, connect(server.tcp, game) as bo:
            old = await play(ada)
            units.write_text(written.replace(",220,", ",fast,"))
            await until(lambda: "units.csv" in server.log.read_text())
            units.write_text(written.replace(",220,", ",330,"))
            await until(
                lambda: http(server, "/api/admin/status")[1]["games"][name] != game.rules_hash
            )
            new = await play(bo)
            assert old.content == game.content != new.content
            os.kill(server.battle_pids[0], signal.SIGKILL)  # Its successor has only the new files.
            for match in (old, new):
                await until(lambda match=match: match.epoch > 1)
                checks = match.stats.hash_checks
                await until(lambda match=match, checks=checks: match.stats.hash_checks > checks + 5)
                assert (match.stats.desyncs, match.stats.confirmed_ticks_lost) == (0, 0)
