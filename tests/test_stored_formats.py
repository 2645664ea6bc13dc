"""Files that a release wrote stay readable. docs/testing.md says when a fixture may change."""

import pytest

from tests.support.commands import invoke
from tests.support.processes import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize(
    ("game", "ticks"), [("arena", 400), ("swarm", 400), ("td", 900), ("moba", 450)]
)
def test_a_replay_still_verifies(game, ticks):
    done = invoke("replay", "verify", FIXTURES / f"{game}.replay", "--json")
    assert (done.returncode, done.summary["ticks"], done.summary["truncated"]) == (0, ticks, False)
