import hashlib
import itertools
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.background.sweeping import sweep
from earmark.cli import backup as command
from earmark.db import copying
from earmark.db.calls.holds import HOLD_TIME
from earmark.db.database import Database
from earmark.db.migrate import migrate, schema_version
from earmark.domain.calls import CallFilter
from earmark.domain.errors import Conflict, InvalidRequest, Unavailable
from earmark.domain.jobs import Details, Status
from earmark.domain.raw import RawFormat
from earmark.domain.rules import Condition
from earmark.insights.evaluating import Evaluator
from earmark.ops.backup import back_up
from earmark.ops.migrate import migrate_home
from earmark.ops.restore import check_backup, restore
from earmark.settings import Settings
from tests.ops.test_migrate import contents, files
from tests.support.commands import Command
from tests.support.engines import write_recording
from tests.support.queue import (
    LEASE,
    OPTIONS,
    PATIENCE_SECONDS,
    Death,
    before_statement,
    checkpoint,
    claim,
    complete,
    die,
)
from tests.support.receivers import subscribe

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    def start(home, database_url=None, storage_url=None):
        settings = Settings(
            home=tmp_path / home, database_url=database_url, storage_url=storage_url
        )
        return opened.enter_context(App(settings))

    with ExitStack() as opened:
        yield start


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


def add(app, name, *, linked=False):
    app.store.tenants.ensure("acme")
    path = write_recording(app.settings.home.parent / f"{name}.wav", seconds=1)
    recording = (app.recordings.link if linked else app.recordings.copy)("acme", path)
    return app.store.intake.accept(recording, OPTIONS, Details(path.name)).job.id


def finish_all(app):
    """Do every queued job, with its audio checked as a worker checks it."""
    done = []
    while lease := claim(app.store):
        with app.recordings.intact(lease.recording):
            complete(app.store, lease)
        done.append(lease.job)
    return done


def audio(folder):
    return sorted(files(folder / "recordings"))


def around_the_snapshot(monkeypatch, before=lambda: None, after=lambda: None):
    copy_tables = copying.copy_tables

    def staged(*arguments):
        monkeypatch.setattr(copying, "copy_tables", copy_tables)
        before()
        copied = copy_tables(*arguments)
        after()
        return copied

    monkeypatch.setattr(copying, "copy_tables", staged)


def test_everything_comes_back_on_either_database(start, new_database_url, folder, monkeypatch):
    monkeypatch.setattr(copying, "_ROWS_AT_ONCE", 2)
    app = start("old", new_database_url())
    subscribe(app.store)
    done, running, queued = add(app, "a"), add(app, "b"), add(app, "c", linked=True)
    complete(app.store, claim(app.store), "the red car and the car wash")
    index_now(app.store, None)
    app.rules.put("acme", "wash", Condition(("car wash",)))
    app.update_insights("acme")
    app.rules.put("acme", "red", Condition(("red car",)))
    checkpoint(app.store, claim(app.store), 1)
    before = contents(app.store)
    backed_up = back_up(app, folder, print)

    assert (backed_up.manifest.recordings, backed_up.missing, backed_up.breaches) == (3, 0, [])
    assert contents(app.store) == before
    assert {path.name for path in folder.iterdir()} == {"earmark.db", "manifest.json", "recordings"}
    assert not any(path.stat().st_mode & 0o077 for path in folder.iterdir())
    (folder.parent / "c.wav").unlink()
    written = files(folder)
    for new in (start("same", new_database_url()), start("embedded")):
        assert restore(new, folder, print).breaches == []
        after = contents(new.store)
        assert new.store.webhooks.count_secrets().in_clear == (0 if new.is_embedded else 1)
        changed = {name for name in after if after[name] != before[name]} - {"webhooks"}
        assert changed <= {"recordings", "jobs", "attempts", "submissions", "tenants", "tallies"}
        for phrase, found in (('"the car wash"', [done]), ('"red wash"', [])):
            assert [hit.job for hit in new.finder.search("acme", phrase, mode="words")] == found
        assert [some.evaluated for _, some in new.rules.all("acme")] == [0, 1]
        assert Evaluator(new.store, new.embedder).backfill_next(LEASE, by_meaning=False)
        assert new.store.calls.count("acme", CallFilter(rules={"red": True, "wash": True})) == 1
        [requeued] = [job for job in after["jobs"] if job["id"] == running]
        assert (requeued["failures"], requeued["seconds_saved"]) == (0, 1)
        assert finish_all(new) == [running, queued]
    assert files(folder) == written


def test_audio_that_expires_after_the_snapshot_is_copied_and_then_deleted(
    start, new_database_url, storage_url, folder, monkeypatch
):
    app, late = start("old", new_database_url(), storage_url), []
    erased, kept = add(app, "erased"), add(app, "kept")
    app.store.tenants.update("acme", audio_days=0)

    def before():
        app.eraser.job("acme", erased)
        late.extend([add(app, "late"), add(app, "erased late")])

    def after():
        app.eraser.job("acme", late[1])
        assert finish_all(app) == [kept, late[0]]
        app.eraser.apply_retention()
        sweep(app.store.objects, app.recordings.storage)

    around_the_snapshot(monkeypatch, before, after)
    assert back_up(app, folder, print).missing == 0

    keys = [path.relative_to(folder / "recordings").as_posix() for path in audio(folder)]
    assert len(keys) == 3
    for key in keys:
        with pytest.raises(FileNotFoundError):
            app.recordings.storage.size(key)
    new = start("new", new_database_url(), storage_url)
    restore(new, folder, print)
    assert finish_all(new) == [kept, *late]


def test_backups_under_load_with_retention_restore_whole(
    start, new_database_url, storage_url, tmp_path
):
    app, accepted, stop = start("old", new_database_url(), storage_url), [], threading.Event()
    app.store.tenants.create("acme", audio_days=0)
    turned = threading.Semaphore(0)

    def load():
        for number in itertools.count():
            accepted.extend(add(app, f"{number}{name}") for name in "abc")
            app.eraser.job("acme", add(app, f"{number} erased"))
            for _ in range(3 if number else 1):
                complete(app.store, claim(app.store))
                app.store.outbox.publish()
                app.eraser.apply_retention()
            sweep(app.store.objects, app.recordings.storage)
            turned.release()
            if stop.is_set():
                return

    with ThreadPoolExecutor() as aside:
        loading, promised = aside.submit(load), []
        try:
            for number in range(2):
                assert turned.acquire(timeout=3 * PATIENCE_SECONDS)
                promised.append(set(accepted))
                assert back_up(app, tmp_path / f"backup{number}", print).missing == 0
        finally:
            stop.set()
        loading.result()
    for number, jobs in enumerate(promised):
        new = start(f"new{number}")
        assert restore(new, tmp_path / f"backup{number}", print).breaches == []
        assert finish_all(new)
        assert {new.store.jobs.get("acme", job).status for job in jobs} == {Status.SUCCEEDED}


def test_a_backup_that_outlived_its_hold_fails_and_leaves_nothing(start, folder, monkeypatch):
    app, late = start("old"), []
    add(app, "early")

    def after():
        app.eraser.job("acme", late[0])
        app.store.database._clock = lambda: datetime.now(UTC) + HOLD_TIME
        sweep(app.store.objects, app.recordings.storage)

    around_the_snapshot(monkeypatch, lambda: late.append(add(app, "late")), after)
    with pytest.raises(Unavailable, match="Run it again"):
        back_up(app, folder, print)
    assert list(folder.iterdir()) == []


def test_linked_files_are_included_unless_they_are_gone_or_unwanted(start, tmp_path):
    app, told = start("old"), {}
    for name in ("done", "done and gone"):
        add(app, name, linked=True)
    finish_all(app)
    waiting, lost = add(app, "waiting", linked=True), add(app, "lost", linked=True)
    (tmp_path / "done and gone.wav").unlink()
    fewer = back_up(app, tmp_path / "fewer", print, linked=False)
    assert (fewer.manifest.recordings, fewer.linked_left_out, fewer.missing) == (2, 2, 0)

    (tmp_path / "lost.wav").write_bytes(b"another file")
    done = back_up(app, tmp_path / "backup", told.__setitem__)
    assert (done.manifest.recordings, done.linked_left_out, done.missing) == (2, 1, 1)
    assert {path.stem for path in told} == {"done and gone", "lost"}
    new = start("new")
    assert restore(new, tmp_path / "backup", print).breaches == []
    assert finish_all(new) == [waiting]
    assert new.store.jobs.get("acme", lost).error.code == "recording_changed"


def test_a_linked_file_that_was_erased_and_sent_again_survives_the_next_restore(start, tmp_path):
    old, second, third = start("old"), start("second"), start("third")
    job = add(old, "call", linked=True)
    back_up(old, tmp_path / "one", print)
    restore(second, tmp_path / "one", print)
    second.eraser.job("acme", job)
    job = add(second, "call", linked=True)
    back_up(second, tmp_path / "two", print)
    restore(third, tmp_path / "two", print)
    third.store.database._clock = lambda: datetime.now(UTC) + 1000 * HOLD_TIME
    sweep(third.store.objects, third.recordings.storage)
    assert finish_all(third) == [job]


def rewrite_manifest(folder, **fields):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | fields))


def test_a_damaged_or_newer_backup_is_refused_before_anything_is_written(start, folder, tmp_path):
    app, new = start("old"), start("new")
    jobs = {add(app, "a"), add(app, "b")}
    back_up(app, tmp_path / "good", print)
    empty = contents(new.store)
    for harm, code in (
        (lambda: os.truncate(folder / "earmark.db", 8192), "backup_damaged"),
        (lambda: os.truncate(folder / "manifest.json", 20), "backup_damaged"),
        (lambda: rewrite_manifest(folder, schema_version="9999"), "schema_too_new"),
        (lambda: rewrite_manifest(folder, format=2), "schema_too_new"),
        (lambda: audio(folder)[1].unlink(), "backup_damaged"),
        (lambda: audio(folder)[1].write_bytes(b"rot"), "backup_damaged"),
    ):
        shutil.copytree(tmp_path / "good", folder, dirs_exist_ok=True)
        harm()
        with pytest.raises(Conflict) as refused:
            restore(new, folder, print)
        assert refused.value.code == code
        assert (contents(new.store), audio(tmp_path / "new")) == (empty, [])

    assert check_backup(folder, tmp_path, print).missing == 1
    assert restore(new, folder, print, skip_missing=True).breaches == []
    [failed] = jobs - set(finish_all(new))
    assert new.store.jobs.get("acme", failed).status is Status.FAILED


def test_nothing_is_overwritten(start, folder, tmp_path):
    app = start("old")
    add(app, "a")
    back_up(app, folder, print)
    before = files(folder), contents(app.store)
    for taken in (folder, tmp_path / "old"):
        with pytest.raises(Conflict, match="not empty"):
            back_up(app, taken, print)
    with pytest.raises(Conflict, match="not empty"):
        restore(app, folder, print)
    with pytest.raises(InvalidRequest, match="not an earmark backup"):
        restore(start("new"), tmp_path / "old", print)
    assert (files(folder), contents(app.store)) == before


def test_a_restore_that_was_killed_is_run_again(start, database_url, folder):
    app, new = start("old"), start("new", database_url)
    job = add(app, "a")
    back_up(app, folder, print)
    with before_statement(new.store, "INSERT INTO submissions", die), pytest.raises(Death):
        restore(new, folder, print)
    restore(new, folder, print)
    assert finish_all(new) == [job]


def test_a_restore_killed_after_its_commit_leaves_no_copy_once_run_again(start, folder, tmp_path):
    app, new = start("old"), start("new")
    add(app, "a")
    back_up(app, folder, print)
    restore(new, folder, print)
    shutil.copytree(folder, tmp_path / "new/restoring")
    with pytest.raises(Conflict, match="not empty"):
        restore(new, folder, print)
    assert not (tmp_path / "new/restoring").exists()


def test_storage_that_holds_later_audio_is_refused(start, storage_url, folder, tmp_path):
    storage_url = storage_url or str(tmp_path / "audio")
    app, new = start("old", None, storage_url), start("new", None, storage_url)
    job = add(app, "a")
    back_up(app, folder, print)
    late = add(app, "late")
    with pytest.raises(Conflict, match="holds audio that the backup does not"):
        restore(new, folder, print)
    app.eraser.job("acme", late)
    restore(new, folder, print)
    assert finish_all(new) == [job]


def test_a_restored_home_names_no_playback_file_and_can_be_moved(start, folder, tmp_path):
    app = start("old")
    add(app, "a")
    with app.recordings.storage.receive() as upload:
        app.recordings.keep_derived(claim(app.store).recording, "peaks", upload)
    back_up(app, folder, print)
    with App(Settings(home=tmp_path / "new", database_url=None)) as new:
        assert restore(new, folder, print).breaches == []
    assert migrate_home(start("cluster"), tmp_path / "new", print).recordings == 1


def test_storage_is_asked_again_after_a_passing_fault(start, folder, monkeypatch):
    app, faults = start("old"), [Unavailable("S3 cannot be used.")] * 7
    add(app, "a")
    read = app.recordings.storage.read

    def unsteady(key):
        yield from read(key)
        if faults:
            raise faults.pop()

    monkeypatch.setattr(app.recordings.storage, "read", unsteady)
    monkeypatch.setattr("earmark.ops.backup._RETRY_SECONDS", (0, 0, 0))
    with pytest.raises(Unavailable):
        back_up(app, folder, print)
    assert back_up(app, folder, print).manifest.recordings == 1
    assert check_backup(folder, folder.parent, print).missing == 0


def test_the_command_creates_and_migrates_no_database(new_database_url, folder, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(home := folder.parent / "typo"))
    with pytest.raises(InvalidRequest, match=r"no earmark database at .*typo"):
        command.backup(folder)
    monkeypatch.setenv("EARMARK_DATABASE_URL", url := new_database_url())
    with closing(Database(url)) as database:
        with database.read() as tx:
            assert schema_version(tx) is None
        with pytest.raises(InvalidRequest, match="no earmark database"):
            command.backup(folder)
        migrate(database, to="0001")
        with pytest.raises(Conflict, match="older schema 0001"):
            command.backup(folder)
        with database.read() as tx:
            assert schema_version(tx) == "0001"
    assert (home.exists(), folder.exists()) == (False, False)


def test_the_source_is_named_without_its_password():
    database = Database("postgresql://ann:hunter2@db:5433/calls?password=hunter2")
    assert copying.location(database) == "postgresql://db:5433/calls"


def test_a_backup_with_an_older_schema_is_migrated(start, folder):
    back_up(start("old"), folder, print)
    (file := folder / "earmark.db").unlink()
    with closing(Database(file)) as database:
        migrate(database, to="0001")
        with database.write() as tx:
            tx.connection.exec_driver_sql("UPDATE installation SET default_model = 'base'")
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    rewrite_manifest(folder, schema_version="0001", database_sha256=digest)
    new = start("new")
    assert restore(new, folder, print).breaches == []
    assert new.store.installation.stored_default_model() == "base"


def test_the_commands_after_a_backup_that_was_killed(start, folder, tmp_path):
    app, earmark = start("home"), Command(tmp_path)
    subscribe(app.store)
    erased, _ = add(app, "a"), add(app, "b")
    earmark("backup", folder, kill="after DeletionHolds.take", status=-9)
    with pytest.raises(Conflict, match="never finished"):
        check_backup(folder, tmp_path, print)
    app.eraser.job("acme", erased)
    assert len(audio(tmp_path / "home")) == 2
    app.store.database._clock = lambda: datetime.now(UTC) + HOLD_TIME
    sweep(app.store.objects, app.recordings.storage)
    assert len(audio(tmp_path / "home")) == 1

    printed = earmark("backup", folder)
    assert "Backed up 1 tenant, 2 jobs and 1 recording" in printed.stdout
    assert str(tmp_path / "home/earmark.db") in printed.stdout
    assert "secret.key" in printed.stderr
    assert len(audio(folder)) == 1
    key = (tmp_path / "home/secret.key").read_bytes().strip()
    assert not any(key in held or b"whsec_" in held for held in files(folder).values())

    printed = Command(tmp_path, home=tmp_path / "new")("restore", folder, "--json")
    assert json.loads(printed.stdout)["ok"]
    assert "missing or wrong" in printed.stderr
    shutil.copy(tmp_path / "home/secret.key", tmp_path / "new")
    assert start("new").store.webhooks.count_secrets().unreadable == 0


def test_each_job_keeps_its_raw_format_in_a_backup(start, folder, tmp_path):
    app, formats = start("old"), [RawFormat.parse(codec) for codec in ("alaw", "ulaw")]
    app.store.tenants.ensure("acme")
    (path := tmp_path / "call.raw").write_bytes(bytes(range(250)) * 64)

    def send(app, raw):
        recording = app.recordings.link("acme", path, raw)
        return app.store.intake.accept(recording, OPTIONS, Details(path.name)).job.id

    sent = [send(app, raw) for raw in formats]
    back_up(app, folder, print)
    assert restore(new := start("new"), folder, print).breaches == []
    assert [new.store.jobs.recording_of("acme", job).raw_format for job in sent] == formats
    assert [send(new, raw) for raw in formats] == sent
