import os
import subprocess
import sys

import pytest

GAME = """
import helper
from tickwright.sim import kernel

@kernel
def answer(n: int):
    return helper.scale(n)
"""


def run(folder, **env):
    command = [sys.executable, "-B", "-c", "import game; print(game.answer(2))"]
    env = {**os.environ, **env}
    return subprocess.check_output(command, cwd=folder, text=True, env=env).strip()


@pytest.mark.parametrize(
    "helper",
    [
        "BY = {}\ndef scale(n):\n    return n * BY",
        "import numpy\nBY = numpy.int64({})\ndef scale(n):\n    return n * BY",
        "def scale(n, by={}):\n    return n * by",
    ],
    ids=["constant", "numpy", "default"],
)
def test_editing_a_number_in_another_file_recompiles_a_cached_kernel(tmp_path, helper):
    (tmp_path / "game.py").write_text(GAME)
    for factor in (3, 5):
        (tmp_path / "helper.py").write_text(helper.format(factor))
        assert run(tmp_path) == str(2 * factor)
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2


def test_an_install_that_cannot_be_written_caches_in_the_users_folder(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "helper.py").write_text("def scale(n):\n    return n\n")
    (tmp_path / "__pycache__").write_text("a file in the way stops even root")
    assert run(tmp_path, XDG_CACHE_HOME=str(tmp_path / "home")) == "2"
    assert list((tmp_path / "home").rglob("*.nbi"))
