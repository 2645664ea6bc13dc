"""A studio's own program, with its webhook and a PostgreSQL that goes away."""

import asyncio
import hmac
import json
import threading
from base64 import b64encode
from functools import partial

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer

from tests.support.commands import invoke
from tests.support.play import refused
from tests.support.processes import tickwright
from tests.support.services import Postgres, running
from tickwright.clients import connect, wire
from tickwright.server import Refusal, Server

KEY = b"k" * 32


async def test_matches_go_on_without_the_database_and_their_results_reach_the_webhook(tmp_path):
    deliveries, heard, unblock = asyncio.Queue(), [], threading.Event()
    is_refusing = False

    async def receive(request):
        heard.append(request)
        deliveries.put_nowait((request.headers, await request.read()))
        return web.Response(status=500 if len(heard) <= 2 or is_refusing else 204)

    studio = web.Application()
    studio.router.add_post("/results", receive)
    with running(Postgres) as postgres:
        async with LocalServer(studio) as receiver, aiohttp.ClientSession() as http:
            server = Server(
                port=0,
                workers=1,
                game=["tests.support.games:walkers", "tests.support.backend:shop"],
                data_dir=tmp_path,
                database=postgres.fresh(),
                webhook_url=str(receiver.make_url("/results")),
                webhook_secret="whsec_" + b64encode(KEY).decode(),
                webhook_events=["beat"],
                hook_timeout_s=1,
            )
            server.on_login(lambda attempt: attempt.name == "blocker" and unblock.wait(60))

            @server.routes.post("/me")
            async def me(request):
                return web.json_response({"id": await server.user_of(request)})

            @server.routes.post("/buy/{item}")
            async def buy(request):
                if request.match_info["item"] != "hat":
                    raise Refusal("we sell only hats")
                await server.wallet.change(await server.user_of(request), {"coins": -1}, key="hat")

            async with (
                server,
                connect(server.addresses["tcp"]) as ada,
                connect(server.addresses["tcp"]) as bo,
            ):
                url = server.addresses["http"]
                with refused(wire.UNAVAILABLE, "could not be checked"):
                    await bo.login("blocker")
                await ada.login("ada")
                unblock.set()
                mine = await http.post(
                    f"{url}/me", headers={"Authorization": f"Bearer {ada.token}"}
                )
                assert (await mine.json(), (await http.post(f"{url}/me")).status) == (
                    {"id": ada.user_id},
                    401,
                )
                for item, status, code in (
                    ("hat", 409, "INSUFFICIENT_FUNDS"),
                    ("x", 403, "REFUSED"),
                ):
                    answer = await http.post(
                        f"{url}/buy/{item}", headers={"Authorization": f"Bearer {ada.token}"}
                    )
                    assert (answer.status, (await answer.json())["code"]) == (status, code)
                room = await ada.create_room("walkers", options={"ticks": 30}, pace_control=True)
                await room.start()
                match = await room.match()
                match.set_pace(paused=True)

                await asyncio.to_thread(postgres.stop)
                match.set_pace()
                with refused(wire.UNAVAILABLE, "database is unavailable"):
                    await bo.login("bo")
                down = await http.post(
                    f"{url}/me", headers={"Authorization": f"Bearer {ada.token}"}
                )
                assert (down.status, down.headers["Retry-After"]) == (503, "1")
                result = await match.result()
                await room.say("the lobby still works")
                assert [(await http.get(url + p)).status for p in ("/healthz", "/readyz")] == [
                    200,
                    503,
                ]
                assert (result.ticks, room.state.phase) == (30, wire.PHASE_IN_BATTLE)

                await asyncio.to_thread(postgres.start)
                await asyncio.wait_for(room.until(lambda state: state.last_result == result), 60)
                await bo.login("bo")
                attempts = [await asyncio.wait_for(deliveries.get(), 60) for _ in range(3)]

                is_refusing = True
                await room.leave()
                await (await ada.create_room("shop", options={"ticks": 1})).start()
                await (await ada.room.match()).result()
                for _ in range(2):  # By the second attempt, the first failure is stored.
                    await asyncio.wait_for(deliveries.get(), 60)
                flags = ["admin", "--url", url, "--data-dir", tmp_path]
                admin = partial(invoke, *flags)
                # In this process, the server's log lines could come amid the command's output.
                listed = await asyncio.to_thread(tickwright, *flags, "deliveries", "--json")
                (stuck,) = json.loads(listed.stdout)["deliveries"]
                assert (stuck["error"], stuck["fields"]["tick"]) == ("status 500", 0)
                assert (await asyncio.to_thread(admin, "drop", stuck["id"])).returncode == 0
                is_refusing = False
                assert (await asyncio.to_thread(admin, "retry", "all")).returncode == 0
                posts = [await asyncio.wait_for(deliveries.get(), 60)]
                while b"match.ended" not in posts[-1][1]:
                    posts.append(await asyncio.wait_for(deliveries.get(), 60))
    event_headers, event = posts[-2][0], json.loads(posts[-2][1])
    assert (event["type"], event["fields"]) == ("match.event", {"tick": 1, "bought": 0})
    assert (event["key"], event["seats"][0]["name"]) == (event_headers["webhook-id"], "ada")
    for headers, body in [*posts, *attempts]:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert (
            headers["webhook-signature"]
            == "v1," + b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        )
        assert headers["Idempotency-Key"] == headers["webhook-id"]
    assert {(each["webhook-id"], sent) for each, sent in attempts} == {(match.id, body)}
    assert json.loads(body)["seats"][0]["user_id"] == ada.user_id
    assert sum(each.headers["webhook-id"] == match.id for each in heard) == 3
