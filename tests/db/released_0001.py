"""Fill a home with the release that had schema 0001, and print what it holds.

test_upgrade.py runs this with that release's source and test helpers on the path.
"""

import json
import sys
from dataclasses import replace

import numpy as np
from earmark.jobs.correcting import correct
from earmark.jobs.listening import playback

from earmark.app import App
from earmark.domain.engine import Finished
from earmark.domain.jobs import Details
from earmark.domain.transcript import Segment
from earmark.exports import render
from earmark.search.indexing import catch_up
from earmark.settings import Settings
from tests.support import media, queue


class Lengths:
    name = "lengths"

    def embed(self, texts):
        return np.eye(64, dtype=np.float32)[[len(text) % 64 for text in texts]]


with App(Settings()) as app:
    store, jobs = app.store, {}
    store.tenants.ensure("acme")

    def submit(name, text=None):
        path = media.write(app.settings.home / f"{name}.wav", media.tone(1 + len(jobs)))
        recording = replace(app.recordings.copy("acme", path), name=path.name)
        jobs[name] = store.intake.accept(recording, queue.OPTIONS, Details(path.name)).job.id
        if text:
            queue.complete(store, queue.claim(store), text)

    submit("indexed", "the boiler leaks")
    submit("corrected", "a red car")
    submit("erased", "zanzibar")
    submit("split")
    greeting = Segment(0, 1, "Thanks for calling, how can I help?", "Speaker 2", 1)
    complaint = Segment(1, 2, "The tap drips.", "Speaker 1", 0)
    store.leases.complete(queue.claim(store), [greeting, complaint], Finished("en", 2, 2))
    correct(store, "acme", jobs["split"], 0, {}, {1: "Dana"})
    catch_up(store, Lengths())
    correct(store, "acme", jobs["corrected"], 0, {0: "a blue car"}, {})
    app.eraser.job("acme", jobs["erased"])
    playback(store, app.recordings.storage, "acme", jobs["indexed"])
    submit("finished", "not published yet")
    submit("queued")
    store.objects.reserve("acme", "upload", {"bytes": 5 << 30, "sha256": "0" * 64, "name": "a.wav"})
    readable = ("indexed", "corrected", "finished", "split")
    held = {
        "jobs": jobs,
        "secret": store.webhooks.create("acme", "https://hooks.invalid/")[1],
        "has_vectors": store.vectors.available(),
        "transcripts": {
            n: render(store.jobs.transcript("acme", jobs[n]), "json") for n in readable
        },
    }
    json.dump(held, sys.stdout)
