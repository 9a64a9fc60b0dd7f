from sqlalchemy import text

from earmark.db.audit import INVARIANTS
from tests.support.queue import (
    CRASH,
    claim,
    complete,
    submit,
)

# Words from an invariant, and ways to break it.
TAMPERING = [
    ("one transcript", "DELETE FROM transcripts"),
    ("keeps only figures", "UPDATE jobs SET erased_at = created_at"),
    ("keeps only figures", "UPDATE jobs SET sha256 = NULL"),
    ("one usage event", "UPDATE events SET type = 'job.succeeded'"),
    ("one successful attempt", "UPDATE attempts SET outcome = 'failed'"),
    ("one usage event", "UPDATE jobs SET streamed_seconds = 1"),
    ("one usage event", "UPDATE jobs SET streamed_seconds = 0"),
    ("ledger entry agrees", "UPDATE jobs SET streamed_seconds = streamed_seconds / 2"),
    ("ledger entry agrees", "UPDATE ledger SET outcome = 'succeeded'"),
    ("stored bytes", "UPDATE tenants SET stored_bytes = stored_bytes + 1"),
    ("stored bytes", "UPDATE recordings SET storage_key = NULL"),
    ("one ledger entry", "DELETE FROM ledger WHERE outcome = 'cancelled'"),
    ("one ledger entry", "DELETE FROM ledger"),
    ("ledger entry agrees", "UPDATE ledger SET billable_seconds = billable_seconds + 1"),
    ("ledger entry agrees", "UPDATE ledger SET billable_seconds = NULL"),
    ("ledger entry agrees", "UPDATE ledger SET duration = 1"),
    ("ledger entry agrees", "UPDATE ledger SET attempt = 2"),
    ("names its own job", """UPDATE transcripts SET document = '{"job": "other"}'"""),
    ("names its own job", "UPDATE transcripts SET document = '{}'"),
    ("one open attempt", "UPDATE attempts SET ended_at = NULL"),
    ("one open attempt", "UPDATE jobs SET lease_token = 'forged'"),
    ("one open attempt", "UPDATE jobs SET lease_expires_at = NULL"),
    ("on record", "DELETE FROM attempts WHERE outcome = 'failed'"),
    ("run out of tries", "UPDATE jobs SET failures = 3"),
    ("says why", "UPDATE jobs SET error_code = NULL"),
    ("keeps no checkpoint", "INSERT INTO checkpoints SELECT id, 1, 0, '[]', '{}' FROM jobs"),
    ("not erased has a call", "UPDATE submissions SET call = NULL"),
    ("An erased call keeps", "UPDATE calls SET erased_at = created_at"),
    ("A call agrees", "UPDATE calls SET name = 'another'"),
    ("A call agrees", "UPDATE calls SET outcome = 'pending'"),
    (
        "results are those",
        "INSERT INTO call_insights (call, tenant, job, recorded_at, version, rules_seen, matched, "
        "unknown, deferred) SELECT id, tenant, 'another', recorded_at, 1, 0, 0, 0, 0 FROM calls "
        "WHERE outcome = 'succeeded'",
    ),
    ("keeps only figures", """UPDATE events SET payload = '{"rule": "complaint"}'"""),
    ("not a duplicate", "UPDATE submissions SET duplicate = true"),
    ("belongs to its tenant", "UPDATE ledger SET tenant = 'zenith'"),
    ("belongs to its tenant", "UPDATE recordings SET tenant = 'zenith'"),
    ("queues of its batches", "UPDATE submissions SET queued_priority = NULL"),
    ("counts match", "UPDATE tenants SET running = 0"),
    ("at the price", "UPDATE ledger SET price_per_minute = '0.01'"),
    ("at the price", "UPDATE ledger SET profile_name = 'other'"),
    ("at the price", "UPDATE jobs SET price_per_minute = '0.01'"),
    ("at the price", """UPDATE events SET payload = '{"price_per_minute": "0.01"}'"""),
    ("quota reserves", "UPDATE tenants SET reserved_seconds = reserved_seconds + 1"),
    ("quota has used", "UPDATE tenants SET used_seconds = used_seconds + 1"),
    ("quota has used", "UPDATE tenants SET used_seconds = 0, used_month = NULL"),
    ("quota has used", "UPDATE tenants SET used_seconds = 0, used_month = '2031-01-01 00:00:00'"),
]


def test_every_invariant_notices_tampering(store):
    store.tenants.ensure("zenith")
    for _ in range(4):
        submit(store)
    complete(store, claim(store))
    store.leases.fail(claim(store), CRASH, terminal=True)
    claim(store)
    streamed = submit(store)
    store.charges.record_streamed("acme", streamed, 20)
    store.erasure.job("acme", streamed)
    store.outbox.publish()
    assert store.audit.breaches() == []

    tried = set()
    for words, tampering in TAMPERING:
        (invariant,) = (name for name in INVARIANTS if words in name)
        with store.database.write() as tx:
            tx.execute(text(tampering))
            assert tx.execute(INVARIANTS[invariant]).all(), tampering
            tx.connection.rollback()
        tried.add(invariant)
    assert tried == INVARIANTS.keys()


def test_breach_counts_all_offenders_and_names_a_few(open_store):
    store = open_store()
    jobs = {submit(store) for _ in range(7)}
    with store.database.write() as tx:
        tx.execute(text("UPDATE jobs SET attempts = 1"))

    (breach,) = store.audit.breaches()

    assert (breach.invariant, breach.count) == ("Every attempt is on record", 7)
    assert len(jobs & set(breach.examples)) == 5
