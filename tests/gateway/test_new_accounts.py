"""What a new account starts with."""

import asyncio

from structlog.testing import capture_logs

from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tickwright.clients import wire
from tickwright.server import Server, StartingData

DEVICE = "0123456789abcdef"


@virtual()
async def test_an_account_gets_its_starting_data_once_or_is_not_made():
    studio, logins = Server(), []
    faults = {
        "a dict": ({"coins": 1}, "should return StartingData"),
        "a float": (StartingData(balances={"coins": 1.5}), "amounts.coins"),
        "a debt": (StartingData(balances={"gems": -1}), "not enough gems"),
        "a list": (StartingData(documents=["deck"]), "documents: "),
        "a set": (StartingData(documents={"deck": {1}}), "cannot hold a set"),
    }

    @studio.on_login
    async def note(attempt):
        logins.append(attempt.is_new)

    @studio.on_new_account
    async def starter_pack(attempt):
        await asyncio.sleep(0.5)
        return StartingData(balances={"coins": 100}, documents={"deck": [attempt.method]})

    @studio.on_new_account
    async def bonus(attempt):
        if attempt.name in faults:
            return faults[attempt.name][0]
        return StartingData(balances={"coins": 5}) if attempt.name == "ada" else None

    async with lobby(walkers, hooks=studio.hooks, storage_keys=["deck=owner/owner"]) as server:
        first, second = await server.stranger(), await server.stranger()
        for name, (_, words) in faults.items():
            with capture_logs() as logs, refused(wire.UNAVAILABLE):
                await first.login(name, device_id=DEVICE)
            assert words in str(logs[0]["exc_info"])
        logins.clear()
        racing = asyncio.create_task(first.login("ada", device_id=DEVICE))
        await asyncio.sleep(0.2)
        await second.login("ada", device_id=DEVICE)
        await racing
        assert (first.user_id, logins) == (second.user_id, [True, True, False])
        assert (await second.storage.get("deck")).value == ["device"]
        await server.wallet.change(second.user_id, {"coins": 105}, key="new_account")
        assert await second.wallet.balances() == {"coins": 105}
        assert await (await server.player("bo")).wallet.balances() == {"coins": 100}
