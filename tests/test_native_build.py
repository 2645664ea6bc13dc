"""What the Cython sources must keep to, and what is said when they cannot be compiled."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ROOT

IMPORT = re.compile(r"^ *((?:from [\w.]+ )?c?import (?:\([^)]*\)|.*))", re.MULTILINE)


@pytest.fixture
def project(tmp_path):
    """A copy of the package's sources, with the contracts that import-linter checks."""

    def not_sources(folder, names):
        paths = (Path(folder, name) for name in names)
        return [
            it.name for it in paths if it.is_file() and it.suffix not in (".py", ".pyx", ".pxd")
        ]

    shutil.copytree(ROOT / "tickwright", tmp_path / "tickwright", ignore=not_sources)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def lint_imports(project):
    """import-linter reads only Python, so each native module gets a `.py` of its imports."""
    for source in (*project.rglob("*.pyx"), *project.rglob("*.pxd")):
        with source.with_suffix(".py").open("a") as stand_in:
            for statement in IMPORT.findall(source.read_text()):
                print(re.sub(r"\bcimport\b", "import", statement), file=stand_in)
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    env = {**os.environ, "PYTHONPATH": str(project), "COLUMNS": "200"}
    return subprocess.run(command, cwd=project, env=env, text=True, capture_output=True)


def test_native_modules_keep_to_the_import_contracts(project):
    done = lint_imports(project)
    assert done.returncode == 0, done.stdout + done.stderr


def test_native_modules_that_break_the_contracts_are_found(project):
    strays = {
        "sim/upwards.pyx": (
            "from tickwright.sync.delta cimport (\n put,\n)",
            "tickwright.sync.delta",
        ),
        "sync/clock.pyx": ("cdef now():\n    import time", "time"),
        "transport/arrays.pxd": ("cimport numpy as cnp", "numpy"),
    }
    for name, (source, _) in strays.items():
        (project / "tickwright" / name).write_text(source)
    done = lint_imports(project)
    assert done.returncode == 1
    for name, (_, imported) in strays.items():
        assert f"tickwright.{name[:-4].replace('/', '.')} -> {imported} " in done.stdout


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"], ids=["missing", "failing"])
def test_without_a_compiler_the_build_says_so_in_one_sentence(tmp_path, compiler):
    command = [sys.executable, ROOT / "hatch_build.py"]
    env = {**os.environ, "CC": compiler}
    done = subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(
        r"Tickwright needs a C compiler [^.\n]* python3-dev [^.\n]*\.\n", done.stderr
    )
