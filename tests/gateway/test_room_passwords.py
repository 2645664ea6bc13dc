from tests.support.games import walkers
from tests.support.play import lobby, refused, virtual
from tickwright.clients import wire


def test_a_password_is_never_saved_and_outlasts_a_change_of_secret(tmp_path):
    old, new, password = "o" * 32, "n" * 32, "caf\u00e9-hunter2"

    @virtual()
    async def scenario():
        async with lobby(walkers, data_dir=tmp_path, secret=old) as server:
            ada = await server.player("ada")
            with refused(wire.INVALID_ARGUMENT, "at most 128"):
                await ada.create_room("walkers", password="x" * 129)
            room = await ada.create_room("walkers", password=password, spectators=True)
            lock = server.gateway.lobby.rooms.find(room.code).lock
            ada._close()
        saved = b"".join(each.read_bytes() for each in tmp_path.iterdir() if each.is_file())
        assert lock.encode() in saved and b"hunter2" not in saved
        async with lobby(walkers, data_dir=tmp_path, secret=new, spare_secret=old) as server:
            bo = await server.player("bo")
            for guess in ("", "hunter2", lock):
                for enter in (bo.join_room, bo.spectate):
                    with refused(wire.WRONG_PASSWORD):
                        await enter(room.code, password=guess)
            await bo.join_room(room.code, password="cafe\u0301-hunter2")

    scenario()
