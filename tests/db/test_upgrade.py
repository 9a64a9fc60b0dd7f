"""A home that a released version wrote opens whole. That version is taken from git's history."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.calls.playback import Playable, playback
from earmark.db import Store
from earmark.domain.calls import CallFilter
from earmark.domain.jobs import Details, Tombstone
from earmark.domain.rules import Condition, Progress
from earmark.domain.search import SearchFilter
from earmark.domain.usage import StorageQuota
from earmark.exports import render
from earmark.search.finder import Finder
from earmark.settings import Settings
from tests.db.test_migrations import describe
from tests.support import queue
from tests.support.pgvector import postgres_with_pgvector

pytestmark = pytest.mark.slow

SCHEMA_0001 = "c9bf77dafc3a8846aa1a8a1b416fc80eb3947178"
ROOT = Path(__file__).parents[2]


class Lengths:
    """The embedder that released_0001.py uses. It notes what it is asked to embed."""

    name = "lengths"

    def __init__(self):
        self.asked = []

    def embed(self, texts):
        self.asked += texts
        return np.eye(64, dtype=np.float32)[[len(text) % 64 for text in texts]]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    wanted = ["git", "archive", SCHEMA_0001, "src", "tests/support"]
    archive = subprocess.run(wanted, cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this checkout has no history that goes back to the release")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@pytest.fixture
def pgvector():
    with postgres_with_pgvector() as url:
        yield url


def with_added_keys(released):
    """Return a released transcript with the keys that the format has gained since."""
    added = {"language": released["language"], "speech": None}
    segments = [segment | added for segment in released["segments"]]
    roles = {"Dana": "agent", "Speaker 1": "customer"}
    labels = [segment["speaker"] for segment in segments if segment["speaker"]]
    speakers = [{"label": label, "role": roles[label]} for label in labels]
    return released | {"segments": segments, "speakers": speakers, "redactions": []}


def upgrade_and_check(released, home, url):
    paths = os.pathsep.join(map(str, (released / "src", released)))
    given = {"PYTHONPATH": paths, "EARMARK_HOME": str(home), "EARMARK_DATABASE_URL": url}
    writer = [sys.executable, "-P", Path(__file__).with_name("released_0001.py")]
    held = json.loads(subprocess.check_output(writer, env=os.environ | given))
    jobs, embedder = SimpleNamespace(**held["jobs"]), Lengths()

    with App(Settings(home=home, database_url=url)) as app:
        store = app.store
        for name, transcript in held["transcripts"].items():
            read = render(store.jobs.transcript("acme", held["jobs"][name]), "json")
            assert json.loads(read) == with_added_keys(json.loads(transcript))
        assert store.jobs.transcript("acme", jobs.corrected, 0).text == "a red car"
        assert isinstance(app.jobs.story("acme", jobs.erased), Tombstone)
        kept = [home / f"{name}.wav" for name in held["jobs"] if name != "erased"]
        storage = store.tenants.storage("acme")
        assert storage == StorageQuota(None, sum(path.stat().st_size for path in kept), 5 << 30)

        def find(query, mode="words", role=None):
            hits = Finder(store, Lengths).search("acme", query, SearchFilter(role=role), mode=mode)
            return [hit.job for hit in hits]

        assert find("boiler") == [jobs.indexed]
        assert (find("tap"), find("tap", role="customer")) == ([jobs.split], [])
        index_now(store, embedder)
        assert (find("tap", role="customer"), find("tap", role="agent")) == ([jobs.split], [])
        assert (find("blue"), find("published")) == ([jobs.corrected], [jobs.finished])
        assert find("red") == find("zanzibar") == []
        assert store.vectors.available() == held["has_vectors"]
        if held["has_vectors"]:
            assert sorted(embedder.asked) == ["a blue car", "not published yet"]
            assert find("x" * len("the boiler leaks"), "meaning") == [jobs.indexed]

        app.rules.put("acme", "blue", Condition(("blue car",)))
        app.update_insights("acme")
        blue = store.calls.page("acme", CallFilter(rules={"blue": True}))
        assert [call.job.id for call in blue] == [jobs.corrected]
        assert app.rules.get("acme", "blue")[1] == Progress(*[len(held["transcripts"])] * 2)

        assert app.playback_runner().run_next()
        assert isinstance(playback(store, app.recordings.storage, "acme", jobs.indexed), Playable)

        again = app.recordings.copy("acme", home / "indexed.wav")
        assert (
            store.intake.accept(again, queue.OPTIONS, Details("again.wav")).job.id == jobs.indexed
        )
        queue.complete(store, queue.claim(store))
        assert sorted(entry.job for entry in queue.bill(store)) == sorted(held["jobs"].values())
        assert store.audit.breaches() == []

        message = store.deliveries.claim_next(store.webhooks.all("acme")[0].id, queue.LEASE)
        assert store.webhooks.keyring.decrypt(message.secret) == held["secret"]
        assert not any(b"whsec_" in file.read_bytes() for file in home.glob("*.db*"))
        return held, describe(store.database)


def test_a_home_with_schema_0001_opens_whole(released, tmp_path, new_database_url):
    _, schema = upgrade_and_check(released, tmp_path, new_database_url())
    with closing(Store(new_database_url())) as fresh:
        assert schema == describe(fresh.database)


def test_vectors_in_pgvector_are_kept(released, tmp_path, pgvector):
    held, _ = upgrade_and_check(released, tmp_path, pgvector)
    assert held["has_vectors"]
