"""Renaming, exporting and deleting accounts, as players and a studio's code do."""

import asyncio
import json
from contextlib import AsyncExitStack
from random import Random

from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tickwright.clients import connect, wire
from tickwright.gateway.backend.webhook import WebhookReceiver
from tickwright.gateway.facade import Facade
from tickwright.server import Refusal, Server
from tickwright.server.settings import Settings
from tickwright.store.accounts import FOR_EVER_MS, Accounts
from tickwright.testing.cluster import Cluster
from tickwright.testing.scratch_database import ScratchDatabase

DEVICE, PASSWORD = "0123456789abcdef", "correct horse"


async def joined(pieces):
    return json.loads("".join([each async for each in pieces]))


def names(state):
    return sorted(each.name for each in state.members)


@virtual()
async def test_a_new_name_passes_the_login_hook_and_reaches_the_room_the_party_and_chat():
    studio = Server()

    @studio.on_login
    async def no_admins(attempt):
        if attempt.is_rename and attempt.name == "admin":
            raise Refusal("that name is reserved")

    async with lobby(walkers, hooks=studio.hooks) as server:
        ada, bo = await server.stranger(), await server.player("bo")
        await ada.register("ada", PASSWORD)
        await bo.join_party(await ada.create_party())
        room = await ada.create_room("walkers")
        seen = await bo.join_room(room.code)
        for name, code in (("admin", wire.REFUSED), ("\u200b", wire.INVALID_ARGUMENT)):
            with refused(code):
                await ada.rename(name)
        await ada.rename("  Ada   L ")
        assert (ada.name, names(room.state)) == ("Ada L", ["Ada L", "bo"])
        with refused(wire.INVALID_ARGUMENT, "name has 33"):
            await server.accounts.rename(ada.user_id, "x" * 33)
        await server.accounts.rename(ada.user_id, "admin")
        await seen.until(lambda state: names(state) == ["admin", "bo"])
        heard = []
        seen.on_chat = heard.append
        await room.say("hello")
        await asyncio.sleep(0.1)
        assert (ada.name, heard[-1].name) == ("admin", "admin")
        assert names(bo.party) == ["admin", "bo"]
        with refused(wire.RATE_LIMITED, "name: "):
            for number in range(5):
                await ada.rename(f"ada {number}")
        again = await server.stranger()
        await again.login(username="ada", password=PASSWORD)
        assert again.name == "ada 2"


@virtual()
async def test_a_player_exports_their_account_and_deletes_it_in_mid_match():
    studio, deletions, results = Server(), [], []

    @studio.on_account_deleted
    async def fails_once(news):
        deletions.append(news["user_id"])
        assert len(deletions) > 1

    @studio.on_result
    @studio.on_match_ended
    async def note(news):
        results.append([each["name"] for each in news["seats"]])

    async with lobby(walkers, hooks=studio.hooks, storage_keys=["mine/*=owner/owner"]) as server:
        ada, bo = await server.stranger(), await server.player("bo")
        await ada.register("lovelace", PASSWORD, "Countess")
        await ada.link(device_id=DEVICE)
        await ada.storage.put("mine/deck", [1])
        await server.storage.put(ada.user_id, "notes", "hidden")

        async def play():
            rooms = await asyncio.gather(
                *(each.find_match("walkers", seats=2) for each in (ada, bo))
            )
            matches = await asyncio.gather(*(each.match() for each in rooms))
            await asyncio.gather(*(each.started() for each in matches))
            return rooms[1], matches[1]

        async def finish(room, match):
            await server.admin("end", target=match.id, reason="")
            await room.until(lambda state: state.last_result.match_id == match.id)

        room, match = await play()
        await ada.rename("Lady King")
        await asyncio.sleep(2)
        await ada.rename("Countess")
        await finish(room, match)
        seats = room.state.last_result.seats
        assert len(seats) == 2 and wire.STANDING_LEFT not in [each.standing for each in seats]
        for each in (ada, bo):
            await each.room.leave()
        own, whole = (
            await joined(ada.export_account()),
            await joined(server.accounts.export(ada.user_id)),
        )
        assert own["logins"] == {"username": "lovelace", "provider_user": None, "devices": 1}
        assert [each["seat"]["name"] for each in own["matches"]] == ["Countess"]
        assert [(each["key"], each["value"]) for each in own["documents"]] == [("mine/deck", [1])]
        assert [each["key"] for each in whole["documents"]] == ["mine/deck", "notes"]
        assert "argon2" not in json.dumps(whole) and bo.user_id not in json.dumps(whole)

        room, match = await play()
        for guess in ("", "wrong horse"):
            with refused(wire.WRONG_CREDENTIALS, "password: "):
                await ada.delete_account(guess)
        await ada.delete_account(PASSWORD)
        await room.until(lambda state: names(state) == ["bo"])
        await finish(room, match)
        past = (await bo.profile()).matches
        assert len(past) == 2 and "Countess" not in str(past) and ada.user_id not in str(past)
        await asyncio.sleep(2)
        assert deletions == [ada.user_id] * 2
        assert [sorted(each) for each in results[2:]] == [["Deleted player", "bo"]] * 2
        assert "Countess" not in str(room.state)
        with refused(wire.BAD_TOKEN):
            await server.player("", token=ada.token)
        with refused(wire.NOT_FOUND):
            await server.storage.put(ada.user_id, "notes", "again")
        newcomer = await server.stranger()
        await newcomer.register("lovelace", "another password")
        await newcomer.link(device_id=DEVICE)


@virtual()
async def test_the_webhook_hears_of_a_deleted_account_and_of_an_expired_guest(monkeypatch):
    posts = {}

    async def post(_receiver, delivery, _timeout_s):
        posts[delivery.key] = json.loads(delivery.body)

    monkeypatch.setattr(WebhookReceiver, "deliver", post)
    webhook = {"webhook_url": "http://localhost/news", "webhook_secret": "s" * 32}
    async with lobby(walkers, webhook_events=["account_deleted"], **webhook) as server:
        services = server.gateway.services
        ada, bo = await server.player("ada"), await server.player("bo")
        await ada.delete_account()
        await services.account_deletion.forget_guests(services.database.now_ms() + 1)
        await asyncio.sleep(1)
    told = {key: (each["type"], each["user_id"], each["reason"]) for key, each in posts.items()}
    assert told == {
        f"account-{ada.user_id}": ("account.deleted", ada.user_id, "requested"),
        f"account-{bo.user_id}": ("account.deleted", bo.user_id, "expired"),
    }


@virtual()
async def test_a_ban_outlasts_its_account():
    async with lobby(walkers) as server:
        eve, bo = await server.stranger(), await server.player("bo")
        await eve.login("eve", device_id=DEVICE)
        await server.admin("ban", target=eve.user_id, reason="cheating", hours=None)
        for _ in range(2):
            await server.accounts.delete(eve.user_id)
        again = await server.stranger()
        for attempt in (again.login("eve", device_id=DEVICE), bo.link(device_id=DEVICE)):
            with refused(wire.BANNED):
                await attempt
        await server.admin("unban", target=eve.user_id)
        await again.login("eve", device_id=DEVICE)
        assert again.user_id != eve.user_id


@virtual()
async def test_changes_reach_another_gateway_even_if_it_or_theirs_is_cut_off():
    studio = Server()
    database = ScratchDatabase(asyncio.get_running_loop().time)
    cluster = Cluster(walkers, Settings(), database, Random(1), studio.hooks)
    for host in (*cluster.gateways, cluster.workers[0]):
        cluster.boot(host)
        await asyncio.sleep(2)
    leader, other = cluster.gateways
    accounts = Facade(studio.hooks).accounts

    def at(host, call):
        return host.process.call(asyncio.create_task, call)

    async with AsyncExitStack() as stack:
        ada, bo = [
            await stack.enter_async_context(connect(f"tcp://{each.address}:{Settings().port}"))
            for each in (other, leader)
        ]
        await ada.login("ada")
        await bo.login("bo")
        room = await bo.join_room((await ada.create_room("walkers")).code)
        await at(leader, accounts.rename(ada.user_id, "Ada"))
        await asyncio.sleep(0.1)
        assert (ada.name, names(room.state)) == ("Ada", ["Ada", "bo"])

        other.cut_from.add("directory")
        await at(other, accounts.rename(ada.user_id, "Lovelace"))
        await at(other, accounts.delete(bo.user_id))
        other.cut_from.clear()
        with refused(wire.ACCOUNT_DELETED):
            await room.until(lambda state: False)
        await asyncio.sleep(5)
        assert (ada.name, names(ada.room.state)) == ("Lovelace", ["Lovelace"])

        url = f"tcp://{other.address}:{Settings().port}"
        cy = await stack.enter_async_context(connect(url))
        await cy.login("cy")
        room = await cy.join_room(ada.room.code)
        eve = await stack.enter_async_context(connect(url))
        await eve.login("eve")
        eves_room = await eve.join_room(ada.room.code)
        await asyncio.sleep(0.5)  # Until the room is saved.
        other.cut_from.add("directory")
        await Accounts(database).ban(eve.user_id, FOR_EVER_MS, "cheating")
        await at(leader, accounts.rename(ada.user_id, "Countess"))
        await at(leader, accounts.delete(cy.user_id))
        cluster.crash(leader, silently=True)  # So the next lobby has heard of none of these.
        other.cut_from.clear()
        with refused(wire.ACCOUNT_DELETED):
            await asyncio.wait_for(room.until(lambda state: False), 30)
        with refused(wire.BANNED, "cheating"):
            await asyncio.wait_for(eves_room.until(lambda state: False), 30)
        await asyncio.sleep(1)
        assert (ada.name, names(ada.room.state)) == ("Countess", ["Countess"])
    for host in cluster.hosts:
        host.stop()
    await database.close()


@virtual()
async def test_a_guests_token_lasts_a_week_and_any_other_a_day(monkeypatch):
    async with lobby(walkers) as server:
        guest, linked = await server.player("ada"), await server.player("bo")
        await linked.link(device_id=DEVICE)
        await linked.renew_token()
        tokens = server.gateway.services.tokens
        clock = tokens._clock

        async def come_back(token, day):
            monkeypatch.setattr(tokens, "_clock", lambda: clock() + day * 86_400)
            return await server.player("", token=token)

        with refused(wire.BAD_TOKEN, "expired"):
            await come_back(linked.token, 1.1)
        again = await come_back(guest.token, 6.9)
        with refused(wire.BAD_TOKEN, "expired"):
            await come_back(guest.token, 7.1)
        assert (await come_back(again.token, 13.8)).user_id == guest.user_id
