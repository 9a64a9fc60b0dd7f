import os
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from earmark import models
from earmark.domain.errors import ModelUnavailable
from tests.support import unavailable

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


@pytest.fixture(scope="session")
def models_dir():
    """The user's model cache, with whisper-tiny in it."""
    try:
        models.pull("tiny", MODELS_DIR)
    except ModelUnavailable as error:
        unavailable(error.message)
    return MODELS_DIR
