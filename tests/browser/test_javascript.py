"""Runs js/*.test.js under Node.js, with vectors from today's server."""

import json
import os
import shutil
import subprocess

import pytest

from tests.browser import game_vectors, motion_vectors, vectors
from tests.support.processes import ROOT
from tickwright import __version__
from tickwright.games import arena, swarm

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (ROOT / "node_modules").exists()),
    reason="needs Node.js, and `make node_modules`",
)


@pytest.fixture(scope="module")
def vectors_file(tmp_path_factory):
    feeds = {
        "arena": vectors.played_feed(arena.game, 300),
        "swarm": vectors.played_feed(swarm.game, 60),
        "wandering": vectors.wandering_feed(120),
    }
    made = {"feeds": feeds, "movement": vectors.arena_movement(), "fixed": vectors.fixed_point()}
    made["skills"] = game_vectors.moba_skills()
    made["modifiers"] = game_vectors.stacked_modifiers()
    made["orders"] = game_vectors.td_orders()
    made["room_changes"] = vectors.room_changes(2, 150)
    made["death"] = game_vectors.moba_death()
    made["motion"] = {
        "seldom updated": motion_vectors.script(2, 150, period=4),
        "fixed delay and own predictor": motion_vectors.script(
            3, 100, delay_ms=15, is_served=False
        ),
    }
    path = tmp_path_factory.mktemp("vectors") / "vectors.json"
    path.write_text(json.dumps(made))
    return path


@pytest.mark.parametrize(
    "name",
    [
        "codec",
        "state_feed",
        "netcode",
        "motion",
        "words",
        "numbers",
        "rooms",
        "backoff",
        "waiting",
        "columns",
        "golden_client",
    ],
)
def test_under_node(name, vectors_file):
    done = subprocess.run(
        ["node", "--test-reporter=tap", f"tests/browser/js/{name}.test.js"],
        cwd=ROOT,
        env={**os.environ, "VECTORS": str(vectors_file)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0 and "\nok 1 " in done.stdout, done.stdout + done.stderr


def test_the_sdk_installs_as_a_package_of_this_version(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    (tmp_path / "package.json").write_text("{}")
    run("npm", "install", "--offline", "--install-links", ROOT / "tickwright/clients/web")
    names = run(
        "node", "-e", "import('tickwright').then(sdk => console.log(`${Object.keys(sdk)}`))"
    )
    assert names.stdout.strip() == (
        "GLOBAL,TickwrightError,byId,collision,connect,dom,fixed,hasTag,modifiers,openReplay,shapes"
    )
    installed = json.loads((tmp_path / "node_modules/tickwright/package.json").read_text())
    assert installed["version"] == __version__
