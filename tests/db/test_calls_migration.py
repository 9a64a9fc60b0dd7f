"""Migration 0007 must make the calls that this release would have made of the same submissions."""

from contextlib import closing
from datetime import UTC, datetime

from sqlalchemy import Table, insert, inspect, select

from earmark.db import Store
from earmark.db.database import Database
from earmark.db.migrate import migrate
from earmark.db.schema import calls, installation, metadata
from earmark.domain.calls import CallFilter
from earmark.domain.options import Options
from tests.support.queue import accept, claim, complete

ROW = {
    "name": "Mai/MÜLLER.wav",
    "external_id": "007",
    "metadata": {"customer": "ann", "wait": 1.5, "vip": True, "tags": ["a"]},
    "recorded_at": datetime(2026, 5, 1, 9, 30, tzinfo=UTC),
}


def copy_into_schema_0006(store, url):
    with closing(Database(url)) as old:
        migrate(old, "0006")
        with store.database.read() as source, old.write() as target:
            known = inspect(target.connection)
            for table in metadata.sorted_tables:
                if table is not installation and known.has_table(table.name):
                    own = [table.c[column["name"]] for column in known.get_columns(table.name)]
                    then = Table(table.name, type(metadata)(), *(c._copy() for c in own))
                    for row in source.execute(select(*own)):
                        target.execute(insert(then), row._asdict())


def test_repeated_submissions_become_one_call_that_the_next_feed_finds(
    store, clock, new_database_url
):
    def feed(store, **more):
        sent = [("a", ROW), ("a", {"name": "copy.wav"}), ("b", {"name": "bare.wav"})]
        return [accept(store, content=audio, once=True, **row | more) for audio, row in sent]

    accept(store, content="a", name=ROW["name"])
    for options in ("tiny", "tiny", "base"):
        clock.advance(86_400)
        feed(store, options=Options(options))
    store.erasure.job("acme", accept(store, content="erased").job.id)
    complete(store, claim(store))
    expected = store.calls.page("acme", CallFilter())
    copy_into_schema_0006(store, url := new_database_url())

    with closing(Store(url)) as upgraded:
        assert upgraded.calls.page("acme", CallFilter()) == expected
        assert upgraded.audit.breaches() == []
        only = CallFilter({"wait": "1.5", "vip": "true"}, name="müller")
        [found] = upgraded.calls.page("acme", only)
        upgraded.calls.change("acme", found.id, {"external_id": "corrected"})
        assert {sent.submission.call for sent in feed(upgraded)} == {c.id for c in expected}
        assert upgraded.calls.get("acme", found.id).external_id == "corrected"
    assert len(expected) == 3


def test_only_calls_that_are_transcribed_after_the_upgrade_may_report_matches(
    store, new_database_url
):
    accept(store, name="done.wav")
    complete(store, claim(store))
    store.control.cancel("acme", accept(store, name="cancelled.wav").job.id)
    accept(store, name="queued.wav")
    copy_into_schema_0006(store, url := new_database_url())

    with closing(Store(url)) as upgraded, upgraded.database.read() as tx:
        names = tx.execute(select(calls.c.name).where(calls.c.unreported_rules != 0)).scalars()
        assert sorted(names) == ["cancelled.wav", "queued.wav"]
