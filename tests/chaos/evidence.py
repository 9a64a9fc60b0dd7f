"""What the API says of everything, once the faults are over."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.chaos.clients import Told


@dataclass
class Evidence:
    told: Told
    limits: dict  # By tenant.
    listed: dict  # Job ids, by tenant.
    ledgers: dict  # By tenant.
    usage: dict  # By tenant.
    stories: dict  # By job. None if its tenant is told that there is no such job.
    audit: dict


def gather(api, limits, audit):
    told = api.told

    def story(tenant, job):
        answer = api.ask(tenant, "GET", f"/v1/jobs/{job}/story", (200, 404))
        return job, answer.json() if answer.status_code == 200 else None

    def by_tenant(read):
        return dict(zip(limits, readers.map(read, limits), strict=True))

    with ThreadPoolExecutor(4) as readers:
        owned = [(key[0], job) for key, jobs in told.jobs.items() for job in jobs]
        stories = dict(readers.map(lambda pair: story(*pair), owned))
        list(readers.map(lambda pair: api.read_batch(*pair), told.batches))
        list(readers.map(lambda pair: api.read_job(*pair), set(told.singles)))
        return Evidence(
            told=told,
            limits=limits,
            listed=by_tenant(lambda name: [job["id"] for job in api.pages(name, "/v1/jobs")]),
            ledgers=by_tenant(lambda name: list(api.pages(name, "/v1/usage/ledger"))),
            usage=by_tenant(lambda name: api.get(name, "/v1/usage")),
            stories=stories,
            audit=audit(),
        )
