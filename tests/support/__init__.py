"""What several test packages share."""

import os

import pytest


def unavailable(reason):
    """Skip for want of a service or a model. In CI, where all must run, fail instead."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)
