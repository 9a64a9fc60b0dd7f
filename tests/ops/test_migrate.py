import hashlib
import sqlite3
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import Column, Integer, Table, Text, insert, inspect, select, text

from earmark.app import App
from earmark.db import Store
from earmark.db.schema import metadata
from earmark.domain.errors import Conflict, InvalidRequest
from earmark.domain.jobs import Details, Status
from earmark.ops.migrate import migrate_home
from earmark.settings import Settings
from tests.support import media
from tests.support.commands import Command
from tests.support.databases import only_postgresql
from tests.support.queue import (
    OPTIONS,
    Death,
    before_statement,
    checkpoint,
    claim,
    complete,
    die,
)

pytestmark = only_postgresql


def contents(store):
    with store.database.read() as tx:
        return {
            table.name: sorted(
                (dict(row) for row in tx.execute(select(table)).mappings()),
                key=lambda row: [row[column.name] for column in table.primary_key],
            )
            for table in metadata.sorted_tables
        }


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Old:
    """A stopped installation, with a job done, one running and two queued."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.home = folder, folder / "home"
        self.calls = [folder / f"{number}.wav" for number in range(4)]
        with self.open() as app:
            store = app.store
            store.installation.default_model(lambda: "base")
            store.tenants.ensure("acme")
            store.keys.create("acme", label="old")
            for number, path in enumerate(self.calls):
                media.write(path, media.tone(2, hertz=300 + 50 * number))
                take = app.recordings.link if number % 2 else app.recordings.copy
                store.intake.accept(take("acme", path), OPTIONS, Details(name=path.name))
            complete(store, claim(store), "héllo 世界")
            store.outbox.publish()
            self.running = claim(store)
            checkpoint(store, self.running, 1)
            self.contents = contents(store)

    def open(self):
        return App(Settings(home=self.home, database_url=None, storage_url=None))


@pytest.fixture
def old(tmp_path):
    return Old(tmp_path / "old")


@pytest.fixture
def settings(tmp_path, database_url):
    return {"database_url": database_url, "storage_url": str(tmp_path / "shared")}


@pytest.fixture
def cluster(tmp_path, settings):
    with App(Settings(home=tmp_path / "new", **settings)) as app:
        yield app


def move(old, cluster, **options):
    return migrate_home(cluster, old.home, lambda *_: None, **options)


def test_everything_arrives_and_the_source_is_unchanged(old, cluster):
    before = files(old.folder)
    moved = move(old, cluster)

    assert files(old.folder) == before
    assert (moved.recordings, moved.missing, moved.requeued) == (4, 0, 1)
    arrived = contents(cluster.store)
    assert {name: len(rows) for name, rows in old.contents.items()} == moved.rows
    changed = {name for name in arrived if arrived[name] != old.contents[name]}
    assert changed <= {"recordings", "jobs", "attempts", "submissions", "tenants", "tallies"}
    assert len(arrived["ledger"]) == len(arrived["transcripts"]) == len(arrived["api_keys"]) == 1
    assert sum(job not in old.contents["jobs"] for job in arrived["jobs"]) == 1
    assert cluster.store.audit.breaches() == []


def test_the_cluster_finishes_the_jobs_without_the_old_machine(old, cluster):
    move(old, cluster)
    old.folder.rename(old.folder.with_name("gone"))
    store = cluster.store

    [requeued] = [job for job in contents(store)["jobs"] if job["id"] == old.running.job]
    assert (requeued["status"], requeued["failures"]) == (Status.QUEUED, 0)
    assert requeued["seconds_saved"] == 1
    while lease := claim(store):
        with cluster.recordings.verified(lease.recording) as path:
            assert hashlib.sha256(path.read_bytes()).hexdigest() == lease.recording.sha256
        complete(store, lease)
    store.outbox.publish()
    assert len(store.ledger.entries("acme")) == 4
    assert store.audit.breaches() == []


@pytest.mark.parametrize("statement", ["LOCK TABLE", "INSERT INTO ledger", "ANALYZE"])
def test_a_move_that_was_killed_is_run_again(old, cluster, statement, tmp_path):
    empty = contents(cluster.store)
    with before_statement(cluster.store, statement, die), pytest.raises(Death):
        move(old, cluster)
    assert contents(cluster.store) == empty

    assert move(old, cluster).rows["jobs"] == len(files(tmp_path / "shared")) == 4
    assert cluster.store.audit.breaches() == []


def test_a_table_added_to_the_schema_comes_along(old, cluster):
    notes = Table("notes", metadata, Column("id", Integer, primary_key=True), Column("note", Text))
    with ExitStack() as cleanup:
        cleanup.callback(metadata.remove, notes)
        with old.open() as app, app.store.database.write() as tx:
            notes.create(tx.connection)
            tx.execute(insert(notes), [{"note": str(number)} for number in range(450)])
        with cluster.store.database.write() as tx:
            notes.create(tx.connection)

        assert move(old, cluster).rows["notes"] == 450
        with cluster.store.database.write() as tx:
            assert tx.execute(insert(notes).returning(notes.c.id), {"note": "new"}).scalar() == 451


def test_a_target_that_holds_anything_is_refused(old, cluster, tmp_path):
    cluster.store.tenants.ensure("early")
    before = contents(cluster.store)
    with pytest.raises(Conflict, match="not empty: it has tenants"):
        move(old, cluster)
    assert contents(cluster.store) == before
    assert files(tmp_path / "shared") == {}


def test_a_target_that_is_first_used_during_the_move_is_refused(old, cluster):
    with (
        before_statement(cluster.store, "LOCK TABLE", lambda _: cluster.store.tenants.ensure("x")),
        pytest.raises(Conflict, match="not empty"),
    ):
        move(old, cluster)
    assert contents(cluster.store)["jobs"] == []


def test_a_source_that_is_open_is_refused_even_when_idle(old, cluster):
    with old.open(), pytest.raises(Conflict, match="is in use"):
        move(old, cluster)
    assert move(old, cluster).rows["jobs"] == 4


def test_the_source_cannot_be_used_during_the_move(old, cluster):
    def start_the_old_service(_):
        with (
            closing(sqlite3.connect(old.home / "earmark.db", timeout=0)) as connection,
            pytest.raises(sqlite3.OperationalError, match="locked"),
        ):
            connection.execute("SELECT * FROM jobs")

    with before_statement(cluster.store, "ANALYZE", start_the_old_service):
        move(old, cluster)


def test_a_folder_that_is_no_home_is_refused_and_left_empty(cluster, tmp_path):
    (tmp_path / "typo").mkdir()
    with pytest.raises(InvalidRequest, match="not an earmark home"):
        migrate_home(cluster, tmp_path / "typo", print)
    assert list((tmp_path / "typo").iterdir()) == []


@pytest.mark.parametrize(("version", "advice"), [("9999", "Upgrade"), ("0000", "older schema")])
def test_a_source_with_another_schema_is_refused(old, cluster, version, advice):
    with closing(Store(old.home / "earmark.db")) as store, store.database.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = :to"), {"to": version})
    with pytest.raises(Conflict, match=advice):
        move(old, cluster)


def test_files_that_are_gone_or_changed_stop_the_move_unless_skipped(old, cluster):
    old.calls[1].unlink()
    old.calls[3].write_bytes(b"another file")
    told = {}
    with pytest.raises(Conflict, match="2 of 4 recordings"):
        migrate_home(cluster, old.home, told.__setitem__)
    assert told == {
        old.calls[1]: "The file is no longer there.",
        old.calls[3]: "The file has changed since it was submitted.",
    }

    moved = move(old, cluster, skip_missing=True)
    assert (moved.recordings, moved.missing, moved.rows["jobs"]) == (2, 2, 4)


def test_recordings_move_into_s3(old, database_url, s3_server, s3_url, tmp_path):
    settings = Settings(home=tmp_path / "new", database_url=database_url, storage_url=s3_url)
    with App(settings) as cluster:
        move(old, cluster)
        keys = sorted(row["storage_key"] for row in contents(cluster.store)["recordings"])
        assert s3_server.keys(s3_url) == keys
        assert len(keys) == 4
        calls = [call.read_bytes() for call in old.calls]
        while lease := claim(cluster.store):
            with cluster.recordings.verified(lease.recording) as path:
                calls.remove(path.read_bytes())
        assert len(calls) == 1


def test_what_was_made_from_a_recording_comes_along(old, cluster):
    with old.open() as app, app.recordings.storage.receive() as upload:
        upload.write(b"waveform")
        key = app.recordings.keep_derived(old.running.recording, "peaks", upload)
    move(old, cluster)
    assert cluster.store.objects.derived("acme", old.running.recording.id, "peaks") == key
    assert b"".join(cluster.recordings.storage.read(key)) == b"waveform"


def test_transcripts_are_jsonb(cluster):
    with cluster.store.database.read() as tx:
        columns = inspect(tx.connection).get_columns("transcripts")
    assert {column["name"]: str(column["type"]) for column in columns}["document"] == "JSONB"


def test_the_command_moves_and_audits(old, settings, tmp_path):
    elsewhere = (old.home / "recordings").rename(tmp_path / "elsewhere")
    unset = Command(tmp_path, home=old.home)("migrate", "--from", old.home, status=2)
    assert "EARMARK_DATABASE_URL" in unset.stderr

    earmark = Command(tmp_path, **settings)
    assert "has schema" in earmark("migrate").stdout
    printed = earmark("migrate", "--from", old.home, "--from-storage", elsewhere).stdout
    assert "Moved 1 tenant, 4 jobs and 4 recordings; queued 1 running job again." in printed
    assert "no breach" in printed
