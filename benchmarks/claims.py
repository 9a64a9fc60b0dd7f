"""The time of a claim on PostgreSQL, as the queue grows and as the tenants multiply."""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from queues import LEASE, OPTIONS, complete, empty_schema, sql

from earmark.db import Store
from earmark.domain.jobs import Details, Recording
from earmark.domain.leases import Scope

SCOPE = Scope(runners=frozenset({OPTIONS.runner}))


def fill(store: Store, url: str, jobs: int, tenants: int) -> None:
    """Accept one job, and copy its rows. Job number n belongs to tenant n % tenants."""
    store.tenants.create("t0")
    first = Recording("rec_0", "t0", "0" * 64, 16_044, 1.0, "t0/0")
    store.intake.accept(first, OPTIONS, Details("call.wav"))
    tenant, sha256 = f"'t' || n % {tenants}", "lpad(n::text, 64, '0')"
    job, recording, submission = (
        f"'{prefix}_z' || lpad(n::text, 22, '0')" for prefix in ("job", "rec", "sub")
    )
    tables = [
        ("jobs", jobs, {"id": job, "tenant": tenant, "sha256": sha256, "recording": recording}),
        ("submissions", jobs, {"id": submission, "tenant": tenant, "job": job}),
        ("recordings", jobs, {"id": recording, "tenant": tenant, "sha256": sha256}),
        ("revisions", tenants, {"tenant": tenant}),
        ("tenants", tenants, {"name": tenant}),
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda table: copy(url, *table), tables))
    each = jobs // tenants
    sql(url, f"UPDATE tenants SET queued = {each}, reserved_seconds = {each} * reserved_seconds")
    sql(url, "ANALYZE tenants, revisions, recordings, jobs, submissions")


def copy(url: str, table: str, total: int, changed: dict[str, str]) -> None:
    columns = sql(url, f"SELECT json_object_keys(to_json({table})) FROM {table}")
    sql(
        url,
        # The copies need no check of their foreign keys, which would be most of the time.
        f"SET session_replication_role = replica; INSERT INTO {table} "
        f"SELECT {', '.join(changed.get(column, column) for column in columns)} "
        f"FROM {table}, generate_series(1, {total - 1}) AS n",
    )


def claim_seconds(store: Store) -> float:
    started = time.perf_counter()
    lease = store.claims.claim_next("benchmark", LEASE, SCOPE)
    seconds = time.perf_counter() - started
    assert lease
    complete(store, lease)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=1_000_000, help="jobs in the longest queue")
    parser.add_argument("--claims", type=int, default=150)
    args = parser.parse_args()
    shapes = [(1000, 1), (args.most // 10, 1), (args.most, 1), (args.most // 10, 1000)]
    with ExitStack() as stack:
        stores = []
        for jobs, tenants in shapes:
            url = stack.enter_context(empty_schema())
            stores.append(stack.enter_context(closing(Store(url))))
            fill(stores[-1], url, jobs, tenants)
        # In turns, so that a slow moment of the machine falls on all alike.
        turns = [[claim_seconds(store) for store in stores] for _ in range(args.claims)]
    columns = list(zip(*turns, strict=True))
    print("| Queued | Tenants | Median (ms) | 95th percentile (ms) | Median ÷ the first |")
    print("|--:|--:|--:|--:|--:|")
    for (jobs, tenants), times in zip(shapes, columns, strict=True):
        median = statistics.median(times)
        slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
        figures = f"{1000 * median:.1f} | {1000 * slow:.1f}"
        ratio = median / statistics.median(columns[0])
        print(f"| {jobs:,} | {tenants:,} | {figures} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
