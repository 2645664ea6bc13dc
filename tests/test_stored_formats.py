"""Files that a release wrote stay readable. A released fixture is never recorded again."""

import json
import pickle
import sqlite3
from contextlib import closing

import pytest
from xxhash import xxh3_64_hexdigest

from tests.support.commands import invoke
from tests.support.games import walkers
from tests.support.play import lobby, virtual
from tests.support.processes import ROOT
from tickwright.clients import connect, wire
from tickwright.combat import Rules
from tickwright.gateway.stored_lists import StoredLists
from tickwright.server.settings import load_settings
from tickwright.sim import ONE
from tickwright.testing import Skirmish

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize(
    ("game", "ticks"), [("arena", 400), ("swarm", 400), ("td", 900), ("moba", 450)]
)
def test_a_replay_still_verifies(game, ticks):
    done = invoke("replay", "verify", FIXTURES / f"{game}.replay", "--json")
    assert (done.returncode, done.summary["ticks"], done.summary["truncated"]) == (0, ticks, False)


def test_pickled_spatial_indexes_and_a_decoder_still_open():
    indexes, decoder = pickle.loads((FIXTURES / "objects.pickle").read_bytes())
    assert [index.near(100, 0, 15) for index in indexes] == [[8, 14, 31]] * 4
    assert list(decoder.feed(b"llo")) == [(7, b"hello")]


def test_content_still_means_the_same():
    rules = Rules.load(FIXTURES / "content")
    (gate,) = rules.maps["yard"].of_kind("wall")
    assert (gate.x, gate.y, gate.width, gate.height) == (80 * ONE, 48 * ONE, 32 * ONE, 96 * ONE)
    scene = Skirmish(rules, check_rollback=False)
    mage, foe = scene.spawn("mage"), scene.spawn("mage", (300, 0), team=1)
    scene.cast(mage, "fireball", foe)
    scene.advance(2)
    assert [scene.read(foe, each) for each in ("hp", "speed", "radius")] == [415, 225, 12.5]
    assert scene.read(mage, "mana") == 60


def test_content_in_format_2_still_means_the_same():
    rules = Rules.load(FIXTURES / "content_2")
    units = [(each.title, each.radius / ONE, each.stats["max_hp"] / ONE) for each in rules.units]
    assert units == [("Łucznik", 12.5, 1200), ("1,000", 1.125, 90)]
    keep = rules.maps["keep"]
    solids = [[n / ONE for n in (it.x, it.y, it.width, it.height)] for it in keep.of_kind("solid")]
    assert solids == [[16, 16, 32, 32], [64, 24, 64, 16], [112, 40, 32, 16], [8, 44, 16, 8]]
    (chest,) = keep.of_kind("loot")
    assert (keep.number("gravity") / ONE, chest.number("gold") / ONE) == (9.5, 25)
    # A rules hash covers all of this, down to the order of objects and the corners of an oval.
    assert (
        xxh3_64_hexdigest(json.dumps(rules.content["maps"], sort_keys=True).encode())
        == "ce6bb261205228fb"
    )


def test_settings_still_load():
    settings = load_settings(FIXTURES / "settings.toml", {})
    assert (settings.gateway_http_port, settings.worker_ports(2)) == (40062, (40072, 40075))
    assert (settings.game, settings.login_methods) == (["arena", "td"], ["device", "password"])
    assert (settings.max_worker_load, settings.on_stop) == (0.75, "finish")


@virtual()
async def test_a_database_still_has_its_accounts_ratings_results_and_rooms(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tickwright.db")) as db:
        db.executescript((FIXTURES / "database.sql").read_text())
    async with (
        lobby(walkers, data_dir=tmp_path) as server,
        connect(server.tcp, trusted_network=True) as ada,
        connect(server.tcp, trusted_network=True) as bo,
    ):
        await ada.login(username="ada", password="correct horse")
        await bo.login(device_id="the device of the fixture")
        (rating,), (past,) = (await ada.profile()).ratings, (await bo.profile()).matches
        assert (rating.rating, rating.matches) == (1105, 1)
        assert [(each.name, each.won) for each in past.result.seats] == [("Ada", 1), ("Bo", 0)]
        assert {each.standing for each in past.result.seats} == {wire.STANDING_UNKNOWN}
        listed = await StoredLists(server.gateway.services).page("results", "ada (won)", 0)
        assert "(won), Bo" in listed["cells"][0][listed["headings"].index("Players")]
        assert (ada.room.state.settings.title, bo.name) == ("Kept", "Bo")
