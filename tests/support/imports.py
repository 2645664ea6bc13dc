"""Finds out what real processes import, workers and their children included."""

import json
import os
from pathlib import Path

from tests.support.processes import ROOT

_SITECUSTOMIZE = """
import atexit, json, os, sys

@atexit.register
def list_modules():
    kernels = sys.modules.get("tickwright.sim.kernels")
    loaded = [each.__name__ for each in kernels._declared if each.is_loaded] if kernels else []
    found = {"program": sys.argv[0], "modules": list(sys.modules), "kernels": loaded}
    with open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.json"), "w") as file:
        json.dump(found, file)
"""


class ImportWatch:
    """Each process that has `env` says what it has loaded as it exits."""

    def __init__(self, folder, *game_folders):
        self._folder = folder
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        paths = (folder, ROOT / "benchmarks", *game_folders)
        self.env = {"PYTHONPATH": os.pathsep.join(map(str, paths))}

    def take(self, program="__main__"):
        """What the one such process that has exited since the last call had loaded."""
        reports = {path: json.loads(path.read_text()) for path in self._folder.glob("*.json")}
        (path,) = (it for it in reports if Path(reports[it]["program"]).stem == program)
        path.unlink()
        return set(reports[path]["modules"]), set(reports[path]["kernels"])
