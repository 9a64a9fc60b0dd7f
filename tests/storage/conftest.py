import pytest

from earmark.storage import open_storage


@pytest.fixture
def storage(storage_url, tmp_path):
    return open_storage(storage_url, tmp_path / "home")
