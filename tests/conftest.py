import faulthandler
import os
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from earmark import models
from earmark.domain.errors import ModelUnavailable
from earmark.models import speakers
from tests import support
from tests.support import needs, unavailable

pytest_plugins = [
    "tests.support.commands",
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.s3",
    "tests.support.service",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Read before any test changes the environment.
MODELS_DIR = Path(
    os.environ.get("EARMARK_MODELS") or platformdirs.user_cache_path("earmark") / "models"
).expanduser()
_STDERR = pytest.StashKey[int]()


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="skip slow tests, and those that need a service or model",
    )


def pytest_configure(config):
    config.stash[_STDERR] = os.dup(2)  # Before pytest captures it for the tests.
    support.quick = config.getoption("quick")
    if support.quick:
        config.option.reportchars = "fE"  # Leave the hundreds of skips out of the summary.


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        needs("slow tests")


@pytest.hookimpl(wrapper=True)
def pytest_exception_interact(node):
    """Limit the teardown after a failure, at which pytest cancels both timeouts."""
    yield
    if isinstance(node, pytest.Item) and (limit := node.config.getini("faulthandler_timeout")):
        faulthandler.dump_traceback_later(float(limit), exit=True, file=node.config.stash[_STDERR])


@pytest.fixture(scope="session")
def models_dir():
    """The user's model cache, with whisper-tiny in it."""
    needs("models")
    try:
        models.pull("tiny", MODELS_DIR)
    except ModelUnavailable as error:
        unavailable(error.message)
    return MODELS_DIR


@pytest.fixture(scope="session")
def speaker_models():
    """The diarization models' folder in the user's model cache."""
    needs("models")
    try:
        return speakers.pull(MODELS_DIR)
    except ModelUnavailable as error:
        unavailable(error.message)
