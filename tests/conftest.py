import gc
import logging
import os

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
