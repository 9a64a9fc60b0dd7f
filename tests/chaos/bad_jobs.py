"""Faults of single jobs. Each checks that a healthy job gets past the bad one."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from struct import pack

from earmark.db import Store
from earmark.domain.errors import LimitReached, Unavailable
from earmark.domain.options import Options
from tests.chaos.clients import Client
from tests.chaos.engine import Nature
from tests.chaos.plan import SPARE_TENANT, Errand
from tests.chaos.waiting import until
from tests.support.queue import accept

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class NewerOptions(Options):
    of_a_newer_version: bool = False


class BadJobs:
    """The jobs are `SPARE_TENANT`'s, and come before all its others."""

    def __init__(self, processes, api, record, database_url):
        self._processes, self._api, self._record = processes, api, record
        self._marks, self._database_url = processes.folder / "marks", database_url

    def deny_an_object(self, random):
        def was_denied(attempts):
            return any(a["error"] and a["error"]["code"] == "unreadable_file" for a in attempts)

        recording = self._record(random, Nature.QUICK)
        self._api.told.unreadable.add(recording.sha256)
        with self._marked("denied", recording, random) as attempts:
            return until(lambda: was_denied(attempts()), _PATIENCE_SECONDS, 0.5)

    def hand_back_repeatedly(self, random):
        def handed_back():
            return [found for found in attempts() if found["outcome"] == "handed_back"]

        with self._marked("too large", self._record(random, Nature.QUICK), random) as attempts:
            if not until(lambda: len(handed_back()) >= 2, _PATIENCE_SECONDS, 0.5):
                return False
        first, second, *_ = handed_back()
        if second["number"] == first["number"] + 1:
            began = datetime.fromisoformat(attempts()[second["number"]]["started_at"])
            if (began - datetime.fromisoformat(second["ended_at"])).total_seconds() < 9:
                self._api.told.surprises.append("A job that was handed back twice did not wait.")
        return True

    def understate_a_length(self, random):
        client = self._client(self._record(random, Nature.UNDERSTATED))
        client.follow(client.submit(priority=1))
        return True

    def pad_a_header(self, random):
        """Send a WAV whose audio lies behind a quarter of a million empty chunks."""
        recording = self._record(random, Nature.QUICK)
        head, mark, rest = recording.content[8:].partition(b"data")
        body = head + b"JUNK\0\0\0\0" * 250_000 + mark + rest
        client = self._client(replace(recording, content=b"RIFF" + pack("<I", len(body)) + body))
        job = client.submit(priority=1)
        self._finish_a_healthy_job(random)
        client.follow(job)
        return True

    def submit_newer_options(self, random):
        """A process of a newer version accepts a job, which its tenant later deletes."""
        options, content = NewerOptions("tiny", of_a_newer_version=True), str(random.random())
        for _ in self._api.tries("a newer job", 0.5):
            with suppress(Unavailable, LimitReached), closing(Store(self._database_url)) as store:
                job = accept(store, SPARE_TENANT, content, 1.0, options, priority=2).job.id
                break
        self._finish_a_healthy_job(random)
        found = self._api.get(SPARE_TENANT, f"/v1/jobs/{job}")
        if (found["status"], found["attempts"]) != ("queued", 0):
            self._api.told.surprises.append(f"{job} was claimed, though its options are unknown.")
        self._api.ask(SPARE_TENANT, "DELETE", f"/v1/jobs/{job}", (204, 404))
        return True

    def pause_with_the_claim_lock(self, random):
        """On PostgreSQL a job finishes meanwhile. On SQLite all wait, and go on afterwards."""
        (self._marks / "pause").touch()
        with ThreadPoolExecutor(1) as aside:
            healthy = aside.submit(self._finish_a_healthy_job, random)
            paused = until(lambda: next(self._marks.glob("paused *"), None), _PATIENCE_SECONDS)
            wait([healthy], 3 if isinstance(self._database_url, Path) else None)
            (self._marks / "pause").unlink(missing_ok=True)
            if paused:
                self._processes.signal(int(paused.name.split()[1]), signal.SIGCONT)
                paused.unlink()
            healthy.result()
        return bool(paused)

    @contextmanager
    def _marked(self, how, recording, random):
        """Yield a reader of the marked job's attempts. Afterwards the job is cured, and ends."""
        mark, client = self._marks / f"{how} {recording.sha256}", self._client(recording)
        mark.touch()
        job = client.submit(priority=1)
        self._finish_a_healthy_job(random)
        yield lambda: self._api.get(SPARE_TENANT, f"/v1/jobs/{job}/story")["attempts"]
        mark.unlink()
        client.follow(job)

    def _finish_a_healthy_job(self, random):
        client = self._client(self._record(random, Nature.QUICK))
        client.follow(client.submit())

    def _client(self, recording):
        return Client(self._api, Errand("submit", SPARE_TENANT, (recording,)))
