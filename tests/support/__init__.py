"""What several test packages share."""

import os

import pytest

quick = False  # Set by `pytest --quick`.


def needs(what):
    """Skip the test in the quick tier. Whatever provides a service or a model calls this first."""
    if quick:
        pytest.skip(f"The quick tier runs without {what}.")


def unavailable(reason):
    """Skip for want of a service or a model. In CI, where all must run, fail instead."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)
