import gc
import logging
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
import structlog
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# With Numba and every game loaded, collecting as often as usual takes much of the tests' time.
gc.set_threshold(50_000, 20, 100)
structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))

# xdist hands out files in order, and up to three short ones to a process at once. Those that take
# longest go first, so that no process is left working alone at the end.
SLOWEST_FIRST = (
    "test_docs",
    "browser",
    "csharp",
    "test_cluster",
    "server",
    "channel",
    "test_",
    "battle",
    "games",
)


def pytest_collection_modifyitems(items):
    def rank(item):
        path = item.nodeid.removeprefix("tests/")
        places = (at for at, start in enumerate(SLOWEST_FIRST) if path.startswith(start))
        return next(places, len(SLOWEST_FIRST))

    items.sort(key=rank)


@pytest.fixture(autouse=True)
def forget_local_kernels():
    """Until it was collected, a test's kernel that cannot compile would fail each later load."""
    yield
    if kernels := sys.modules.get("tickwright.sim.kernels"):
        for each in kernels.unloaded_kernels():
            if each.function.__qualname__.startswith("test_"):
                del kernels._declared[each]


@pytest.fixture(scope="session")
def postgres():
    from tests.support.services import Postgres, running

    with running(Postgres) as service:
        yield service


@pytest.fixture(scope="session")
def redis():
    from tests.support.services import Redis, running

    with running(Redis) as service:
        yield service


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may skip in CI: {report.longrepr[-1]}"
    return report


def modules_older_than_their_source(package):
    """Python goes on using a compiled module after an edit or a pull has changed its source."""
    suffix = EXTENSION_SUFFIXES[0]
    for module in sorted(package.rglob(f"*{suffix}")):
        name = module.name.removesuffix(suffix)
        sources = [module.with_name(name + each) for each in (".pyx", ".pxd", ".py")]
        compiled_at = module.stat().st_mtime
        if any(each.exists() and each.stat().st_mtime > compiled_at for each in sources):
            yield name


def pytest_terminal_summary(terminalreporter, exitstatus):
    if exitstatus != pytest.ExitCode.TESTS_FAILED:
        return
    if stale := list(modules_older_than_their_source(Path(__file__).parents[1] / "tickwright")):
        advice = f"These modules have changed since they were compiled: {', '.join(stale)}."
        terminalreporter.write_line(f"{advice} Run hatch_build.py, and try again.", red=True)
