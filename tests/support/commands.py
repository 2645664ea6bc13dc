"""Runs the command line inside the test's own process, which saves loading kernels each time."""

import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

from tickwright.server import cli


def invoke(*arguments, cwd="."):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        patch.object(sys, "argv", ["tickwright", *map(str, arguments)]),
        patch.object(sys, "path", list(sys.path)),
        patch.object(cli, "configure_logs"),
    ):
        try:
            cli.main()
        except SystemExit as stopped:
            code = stopped.code or 0
    done = SimpleNamespace(returncode=code, stdout=out.getvalue(), stderr=err.getvalue())
    if "--json" in arguments and done.stdout:
        done.summary = json.loads(done.stdout.splitlines()[-1])
    return done
