"""Documents, as players and a studio's code use them."""

import asyncio

import pytest

from tests.support.games import walkers
from tests.support.play import RawClient, lobby, refused, virtual
from tickwright.clients import wire
from tickwright.server import GLOBAL, Refusal, Server, Write
from tickwright.server.settings import SettingsError

KEYS = [
    "deck/*=owner/owner",
    "deck/locked=server/server",
    "card = Anyone / Owner",
    "rank=owner/server",
]


async def keys_of(storage, *arguments, **options):
    """Every key of a list, by pages of one."""
    keys, after = [], ""
    while True:
        page = await storage.list(*arguments, after=after, limit=1, **options)
        keys += [each.key for each in page.documents]
        if not page.next:
            return keys
        assert page.next == keys[-1]
        after = page.next


@virtual()
async def test_a_player_uses_only_what_the_rules_allow_and_finds_no_trace_of_the_rest():
    studio = Server()
    studio.storage.declare("motd", read="anyone")
    async with lobby(walkers, hooks=studio.hooks, storage_keys=KEYS) as server:
        ada, bo = await server.player("ada"), await server.player("bo")

        async def refusals():
            seen = []
            for attempt in (
                ada.storage.get("notes"),
                ada.storage.get("deck/locked"),
                ada.storage.put("rank", 1, version=0),
                ada.storage.delete("deck/locked", version=1),
                bo.storage.get("rank", owner=ada.user_id),
                ada.storage.get("rank", owner=GLOBAL),
            ):
                with refused(wire.NOT_ALLOWED, "key: ") as caught:
                    await attempt
                seen.append(caught.value.message)
            return seen

        before = await refusals()
        for key in ("notes", "deck/locked", "rank", "zz"):
            await studio.storage.put(ada.user_id, key, "secret")
        await studio.storage.write(GLOBAL, [Write("motd", "hello"), Write("rank", 0)])
        assert await refusals() == before
        for key in ("deck/a", "deck/z", "card"):
            assert (await ada.storage.put(key, {"of": key})).version == 1
        await bo.storage.put("card", "bo's")
        assert (await bo.storage.get("card", owner=ada.user_id)).value == {"of": "card"}
        assert await bo.storage.get("card", owner="no\0body") is None
        assert (await bo.storage.get("motd", owner=GLOBAL)).value == "hello"
        assert await keys_of(ada.storage) == ["card", "deck/a", "deck/z", "rank"]
        assert await keys_of(ada.storage, "deck/") == ["deck/a", "deck/z"]
        assert await keys_of(bo.storage, owner=ada.user_id) == ["card"]
        assert await keys_of(bo.storage, owner=GLOBAL) == ["motd"]
        assert len(await keys_of(server.storage, ada.user_id)) == 7
        with pytest.raises(RuntimeError, match="before the server starts"):
            studio.storage.declare("late", read="owner")
    with refused(wire.UNAVAILABLE, "not running"):
        await studio.storage.get(GLOBAL, "motd")


@virtual()
async def test_a_hook_vets_each_write_against_the_document_that_it_replaces():
    studio = Server()

    @studio.on_write("deck/*")
    async def only_own_cards(attempt):
        if attempt.is_delete:
            raise Refusal(f"keep {attempt.current.value}")
        if attempt.value == "slow":
            await studio.storage.put(attempt.user_id, attempt.key, "meanwhile")
        elif not set(attempt.value) <= set(
            (await studio.storage.get(attempt.user_id, "own")).value
        ):
            raise Refusal("you do not own that card")

    async with lobby(walkers, hooks=studio.hooks, storage_keys=KEYS) as server:
        ada = await server.player("ada")
        await server.storage.put(ada.user_id, "own", [1, 2])
        saved = await ada.storage.put("deck/a", (2, 1), version=0)
        for code, words, attempt in (
            (wire.REFUSED, "do not own", ada.storage.put("deck/a", [3])),
            (wire.REFUSED, "keep [2, 1]", ada.storage.delete("deck/a")),
            (wire.UNAVAILABLE, "could not be checked", ada.storage.put("deck/a", 7)),
            (wire.CONFLICT, "version: ", ada.storage.put("deck/a", [1], version=0)),
        ):
            with refused(code, words):
                await attempt
            assert await ada.storage.get("deck/a") == saved
        with refused(wire.CONFLICT):
            await ada.storage.put("deck/a", "slow")
        await ada.storage.put("card", 7)
        await ada.storage.delete("card", version=1)
        assert await ada.storage.get("card") is None


@virtual()
async def test_json_that_no_sdk_would_send_is_refused_by_field_and_the_connection_stays():
    async with lobby(walkers, storage_keys=KEYS) as server:
        raw = await RawClient.open(server.tcp)
        raw.send(wire.Login(request=1, name="eve"))
        limit = (await raw.next(wire.LoggedIn)).max_document_bytes
        for fields, words in (
            ({"value": '{"a": [1, NaN]}'}, "value.a[1]: a number"),
            ({"value": "1e999"}, "value: a number"),
            ({"value": f"[{'9' * 5000}]"}, "value[0]: a number"),
            ({"value": '{"a": "\\ud800"}'}, "value.a: text"),
            ({"value": '{"\\udc00": 1}'}, "value: text"),
            ({"value": "[" * 33 + "]" * 33}, "nested more than 32"),
            ({"value": "[" * limit}, "value: it is n"),
            ({"value": ""}, "value: it is not JSON"),
            ({"value": f'"{"é" * (limit // 2)}"'}, f"value: as JSON it is over {limit}"),
            ({"value": "1", "version": (1 << 64) - 1}, "version: "),
            ({"value": "1", "key": "deck/\0"}, "key: "),
            ({"value": "1", "key": "deck/" + "k" * 124}, "key: it has 129"),
        ):
            raw.send(wire.PutDocument(request=2, **{"key": "card"} | fields))
            error = await raw.next(wire.Error)
            assert words in error.message and not error.fatal, error
            assert error.code == (wire.TOO_LARGE if "over" in words else wire.INVALID_ARGUMENT)
        raw.connection.close()


@virtual()
async def test_a_player_is_held_to_a_size_and_a_rate():
    async with lobby(walkers, storage_keys=KEYS, storage_requests_per_second=1) as server:
        ada = await server.player("ada")
        with refused(wire.TOO_LARGE, "value: "):
            await ada.storage.put("card", "x" * 1_000_000)
        largest = await ada.storage.put("card", "x" * ((32 << 10) - 2))
        for _ in range(4):
            assert await ada.storage.get("card") == largest
        again = await server.player("", token=ada.token)
        with refused(wire.RATE_LIMITED, "storage: ") as caught:
            await again.storage.list()
        await asyncio.sleep(caught.value.retry_after_s)
        await again.storage.delete("card")


@pytest.mark.parametrize(
    "rule", ["a", "a=all/owner", "a=server/owner", "a*b=owner/owner", "a b=owner/owner"]
)
def test_a_rule_that_could_not_be_obeyed_is_refused(rule):
    with pytest.raises(SettingsError, match="storage-keys") as caught:
        Server(storage_keys=[rule])
    assert str(caught.value).count(", not ") == 1


def test_a_key_has_one_rule():
    with pytest.raises(SettingsError, match="only one rule for a"):
        Server(storage_keys=["a=owner/server", "a=owner/owner"])
