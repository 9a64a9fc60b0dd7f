from functools import partial

import pytest

import earmark
from earmark.app import App
from tests.support.engines import spec


@pytest.fixture
def transcribe(tmp_path, monkeypatch):
    """The public function, on the counting engine."""
    monkeypatch.setattr("earmark.runs.local.run.App", partial(App, engine=spec()))
    settings = earmark.Settings(home=tmp_path / "home", model="tiny")
    return partial(earmark.transcribe, settings=settings, workers=1)
