"""What holds for every test: shared fixtures, seeded properties, and no skips in CI."""

import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.inputs.data import MissingDataError, folder

pytest_plugins = [
    f"tests.support.{module.stem}"
    for module in sorted((Path(__file__).parent / "support").glob("[a-z]*.py"))
]
pytest.register_assert_rewrite(*pytest_plugins)

# A run in the background inherits an ignored Ctrl-C, and would pass that on to the commands.
signal.signal(signal.SIGINT, signal.default_int_handler)

SERVER_FIXTURES = {"kafka", "browser", "image", "apicurio"}
SERVER_FUNCTIONS = {"local_kafka", "program"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    try:
        return folder()
    except MissingDataError as error:
        pytest.skip(str(error))


@pytest.fixture(autouse=True, scope="module")
def _collected():
    """Pipelines hold large arrays in cycles, which the collector would leave for a long time."""
    yield
    gc.collect()


def pytest_collection_finish():
    gc.freeze()  # Else each collection would go through all that was imported.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start a server, which ``make check`` leaves out.

    A file's tests share their fixtures, so one process runs them all. So too those of the image.
    """
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = {*getattr(item, "fixturenames", ()), *(x for x in given if isinstance(x, str))}
        imported = set(dir(getattr(item, "module", None)))
        if names & SERVER_FIXTURES or imported & SERVER_FUNCTIONS:
            item.add_marker("server")
        group = "deployment" if item.path.parent.name == "deployment" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report
