"""Runs the command line inside the test's own process, which saves loading kernels each time."""

import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

from tests.support.processes import ROOT
from tickwright.server import cli


def _forget_modules_in(folders):
    """A user's game is imported afresh by each command, as it would be in a new process."""
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(tuple(folders)):
            del sys.modules[name]


def invoke(*arguments, cwd=ROOT):
    out, err, code = io.StringIO(), io.StringIO(), 0
    usual_path = [*sys.path, str(ROOT)]
    with (
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        patch.object(sys, "argv", ["tickwright", *map(str, arguments)]),
        patch.object(sys, "path", list(sys.path)),
        patch("tickwright.server.logs.configure_logs"),
    ):
        try:
            cli.main()
        except SystemExit as stopped:
            code = stopped.code or 0
        finally:
            _forget_modules_in([each for each in sys.path if each not in usual_path])
    done = SimpleNamespace(returncode=code, stdout=out.getvalue(), stderr=err.getvalue())
    if "--json" in arguments and done.stdout:
        done.summary = json.loads(done.stdout.splitlines()[-1])
    return done
