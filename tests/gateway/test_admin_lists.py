"""The console's lists are searched by what they show."""

import asyncio

from tests.support.games import walkers
from tests.support.play import lobby, start_match, virtual
from tickwright.gateway.stored_lists import StoredLists

LIVE = ("matches", "workers", "rooms", "players")
STORED = ("accounts", "bans", "results", "replays")


@virtual()
async def test_every_cell_finds_its_row_and_no_hidden_field_does():
    async with lobby(walkers) as server:
        stored = StoredLists(server.gateway.services)

        async def listed(kind, search=""):
            if kind in LIVE:
                return await server.admin(kind, search=search)
            return await stored.page(kind, search, 0)

        ended = await start_match(server, walkers)
        ended.matches[0].send(cast=1)
        await asyncio.sleep(0.5)
        await ended.rooms[1].leave()
        await server.admin("end", target=ended.matches[0].id, reason="Maintenance")
        running = await start_match(server, walkers, title="Friday")
        await server.admin("pause", target=running.matches[0].id)
        offline = await server.stranger()
        await offline.register("Mallory", "correct horse", name="Ünal")
        offline._close()
        await asyncio.sleep(2)

        (account,) = (await listed("accounts", "ünal"))["accounts"]
        await server.admin("ban", target=account["id"], reason="Rude", hours=None)
        for kind in (*LIVE, *STORED):
            whole = await listed(kind)
            assert whole["cells"], kind
            for row in whole["cells"]:
                for text in (*row, " ".join(row)):
                    assert row in (await listed(kind, text.upper()))["cells"], (kind, text)
            for hidden in ("true", "false", "tcp://", "'", "user_id", "none"):
                assert (await listed(kind, hidden))["cells"] == [], (kind, hidden)

        (result,) = (await listed("results", ended.clients[1].user_id))["results"]
        (cells,) = (await listed("replays", "p1 (left)"))["cells"]
        assert cells[1:3] == ["walkers", "p0: 1, p1: 0 (left)"]
        assert result["has_replay"]
        await server.gateway.services.archive.delete([cells[0]])
        assert not (await listed("results"))["results"][0]["has_replay"]
        assert len((await listed("rooms", running.rooms[0].state.id))["rooms"]) == 1
