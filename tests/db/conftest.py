import pytest


@pytest.fixture
def store(store):
    """Whatever a test has done, the audit must find nothing afterwards."""
    yield store
    assert store.audit.breaches() == []
