"""Clients. They try again until they have an answer, and keep all that they are told."""

import io
import itertools
import json
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from zipfile import ZipFile

import httpx2

PATIENCE_SECONDS = 180
_POLL_SECONDS = 0.7


class GaveUp(Exception):
    pass


@dataclass
class Told:
    """A job's key is (tenant, SHA-256, revision)."""

    jobs: dict = field(default_factory=lambda: defaultdict(set))  # By key.
    recordings: dict = field(default_factory=dict)  # By SHA-256.
    transcripts: dict = field(default_factory=lambda: defaultdict(list))  # Every reading, by job.
    batches: list = field(default_factory=list)  # (tenant, batch)
    singles: list = field(default_factory=list)  # (tenant, job)
    cancelled: set = field(default_factory=set)
    over_quota: set = field(default_factory=set)  # Failed jobs whose replay was refused.
    unreadable: set = field(default_factory=set)  # Recordings that S3 refused for a while.
    trespasses: list = field(default_factory=list)  # (path, status) for another tenant's key.
    surprises: list = field(default_factory=list)
    setbacks: Counter = field(default_factory=Counter)


class Api:
    """Spreads requests over the API processes."""

    def __init__(self, urls):
        self.told, self.keys, self.ending = Told(), {}, threading.Event()
        self._urls = itertools.cycle(urls)
        self._http = httpx2.Client(timeout=60, trust_env=False)

    def close(self):
        self.ending.set()
        self._http.close()

    def tries(self, what, interval):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self.ending.is_set():
            yield
            self.ending.wait(interval)
        raise GaveUp(f"gave up on {what}")

    def ask(self, tenant, method, path, expected=(200,), **request):
        headers = {"Authorization": f"Bearer {self.keys[tenant]}"}
        for _ in self.tries(f"{method} {path}", 0.25):
            try:
                url = next(self._urls) + path
                answer = self._http.request(method, url, headers=headers, **request)
            except httpx2.TransportError:
                self.told.setbacks["no answer"] += 1
                continue
            if answer.status_code in expected:
                return answer
            is_problem = answer.headers["Content-Type"] == "application/problem+json"
            code = answer.json()["code"] if is_problem else answer.text
            self.told.setbacks[code] += 1
            if answer.status_code != 503 and code != "queue_full":
                if code == "quota_exceeded":
                    return None
                surprise = f"{method} {path}: {answer.status_code} {code}"
                if answer.status_code < 500:
                    raise GaveUp(surprise)
                self.told.surprises.append(surprise)
        return None

    def put(self, url, content):
        for _ in self.tries("a direct upload", 0.25):
            with suppress(httpx2.TransportError):
                self._http.put(url, content=content).raise_for_status()
                return

    def get(self, tenant, path, **parameters):
        return self.ask(tenant, "GET", path, params=parameters).json()

    def pages(self, tenant, path, **parameters):
        while True:
            page = self.get(tenant, path, limit=1000, **parameters)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            parameters["cursor"] = page["next_cursor"]

    def read_batch(self, tenant, batch):
        content = self.ask(tenant, "GET", f"/v1/batches/{batch}/transcripts").content
        with ZipFile(io.BytesIO(content)) as archive:
            for item in map(json.loads, archive.read("manifest.jsonl").splitlines()):
                if item["transcript"]:
                    transcript = json.loads(archive.read(item["transcript"]))
                    self.told.transcripts[item["job"]].append(transcript)

    def read_job(self, tenant, job):
        found = self.get(tenant, f"/v1/jobs/{job}")
        if found["transcript"]:
            self.told.transcripts[job].append(found["transcript"])
        return found


class Client:
    """One errand of one tenant."""

    def __init__(self, api, errand):
        self._api, self._told, self._errand, self._tenant = api, api.told, errand, errand.tenant
        self._natures, self._ids = {}, {}

    def run(self):
        try:
            getattr(self, self._errand.kind)()
        except GaveUp as reason:
            self._told.surprises.append(str(reason))

    def batch(self):
        """Upload the files, and then submit them by reference under the later revisions."""
        recordings = self._errand.recordings
        batch = self._submit_all(recordings, 1, None, self._as_files)
        hashes = [recording.sha256 for recording in recordings]
        stored = self._api.get(self._tenant, "/v1/recordings", sha256=hashes)["items"]
        self._ids = {found["sha256"]: found["id"] for found in stored}
        recordings = [recording for recording in recordings if recording.sha256 in self._ids]
        for revision in range(2, self._errand.revisions + 1) if recordings else ():
            self._submit_all(recordings, revision, batch, self._as_references)
        self._told.batches.append((self._tenant, batch))
        for _ in self._api.tries(batch, _POLL_SECONDS):
            state = self._api.get(self._tenant, f"/v1/batches/{batch}")
            if state["done"]:
                failed = self._api.pages(self._tenant, "/v1/jobs", batch=batch, status="failed")
                if not (state["counts"]["failed"] and [j for j in failed if self._replay(j["id"])]):
                    break
        self._api.read_batch(self._tenant, batch)
        self._trespass(f"/v1/batches/{batch}/transcripts")

    def twins(self):
        """Send one file twice at the same moment."""
        with ThreadPoolExecutor(2) as both:
            jobs = {sent.result() for sent in [both.submit(self.submit) for _ in range(2)]}
        for job in jobs - {None}:
            self.follow(job)

    def direct(self):
        """Send the file straight to S3, and submit it by reference."""
        [recording], ask = self._errand.recordings, partial(self._api.ask, self._tenant, "POST")
        declared = {"bytes": len(recording.content), "sha256": recording.sha256}
        upload = ask("/v1/uploads", (201,), json=declared).json()
        self._api.put(upload["url"], recording.content)
        self._trespass(completion := f"/v1/uploads/{upload['id']}/complete", "POST")
        reference = {"recording": ask(completion).json()["id"], "language": "en"}
        if job := self._submit_one({"json": reference}):
            self.follow(job)

    def cancel(self):
        if job := self.submit():
            self._api.ending.wait(_POLL_SECONDS)
            self._trespass(f"/v1/jobs/{job}/cancel", "POST")
            answer = self._api.ask(self._tenant, "POST", f"/v1/jobs/{job}/cancel", (200, 409))
            if answer.status_code == 200:
                self._told.cancelled.add(job)
            self.follow(job)

    def cancel_and_resubmit(self):
        self.cancel()
        if job := self.submit():
            self._told.cancelled.discard(job)
            self.follow(job)

    def submit(self, priority=0):
        fields = {"language": "en", "priority": priority}
        return self._submit_one(self._as_files(self._errand.recordings, fields))

    def follow(self, job):
        for _ in self._api.tries(job, _POLL_SECONDS):
            status = self._api.read_job(self._tenant, job)["status"]
            if status in ("succeeded", "cancelled") or (
                status == "failed" and not self._replay(job)
            ):
                return self._trespass(f"/v1/jobs/{job}")
        return None

    def _submit_one(self, request):
        if answer := self._api.ask(self._tenant, "POST", "/v1/jobs", (200, 202), **request):
            job = answer.json()["id"]
            self._note(self._errand.recordings[0], 1, job)
            self._told.singles.append((self._tenant, job))
            return job
        return None

    def _submit_all(self, waiting, revision, batch, as_request):
        for _ in self._api.tries("a full queue", 1):
            fields = {"language": "en", "revision": revision} | ({"batch": batch} if batch else {})
            request = as_request(waiting, fields)
            answer = self._api.ask(self._tenant, "POST", "/v1/batches", (202,), **request).json()
            batch, sent, waiting = answer["id"], waiting, []
            for recording, item in zip(sent, answer["items"], strict=True):
                if item["job"]:
                    self._note(recording, revision, item["job"])
                    continue
                self._told.setbacks[code := item["error"]["code"]] += 1
                if code in ("queue_full", "unavailable"):
                    waiting.append(recording)
                elif code != "quota_exceeded":
                    self._told.surprises.append(f"{batch} rejected a file: {code}")
            if not waiting:
                return batch
        return None

    def _as_files(self, recordings, fields):
        files = [("file", (f"{found.sha256[:8]}.wav", found.content)) for found in recordings]
        return {"files": files, "data": fields}

    def _as_references(self, recordings, fields):
        return {"json": fields | {"items": [self._ids[found.sha256] for found in recordings]}}

    def _note(self, recording, revision, job):
        self._told.jobs[self._tenant, recording.sha256, revision].add(job)
        self._told.recordings[recording.sha256] = recording
        self._natures[job] = recording.nature

    def _replay(self, job):
        """A job that three faults have hit is asked for again."""
        if self._natures[job].is_hopeless or job in self._told.over_quota:
            return False
        if not self._api.ask(self._tenant, "POST", f"/v1/jobs/{job}/replay", (202, 409)):
            self._told.over_quota.add(job)
        return True

    def _trespass(self, path, method="GET"):
        tenants = [name for name in self._api.keys if name != "operator"]
        neighbour = tenants[tenants.index(self._tenant) - 1]
        answer = self._api.ask(neighbour, method, path, range(200, 500))
        self._told.trespasses.append((path, answer.status_code))
