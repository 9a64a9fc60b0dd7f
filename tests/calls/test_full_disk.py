"""Erasing is how a full disk is cleared, so it must work on one."""

import secrets
from datetime import UTC, datetime, timedelta

import pytest

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.domain.errors import DiskFull
from earmark.domain.jobs import Details
from earmark.ops.backup import back_up
from earmark.settings import Settings
from tests.support.commands import Command
from tests.support.databases import only_postgresql
from tests.support.disks import fill, small_disk
from tests.support.engines import write_recording
from tests.support.queue import OPTIONS, claim, complete
from tests.support.service import client_for, refusal, serve


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as folder:
        yield folder


def open_home(disk, database_url=None):
    return App(Settings(home=disk / "home", database_url=database_url, model="tiny"))


def add_jobs(app, folder, count, *, linked=False, words=100):
    app.store.tenants.ensure("acme")
    take, jobs = app.recordings.link if linked else app.recordings.copy, []
    for number in range(count):
        recording = take("acme", write_recording(folder / f"{number}.wav"))
        jobs.append(app.store.intake.accept(recording, OPTIONS, Details("call.wav")).job.id)
        complete(app.store, claim(app.store), f"zanzibar {secrets.token_hex(4 * words)}")
    index_now(app.store, None)
    app.store.scrub()
    return jobs


def audio_files(disk):
    return len(list(disk.glob("home/recordings/acme*/*/*")))


def test_linked_jobs_are_erased_although_each_erasure_frees_nothing(disk, tmp_path):
    with open_home(disk) as app:
        first, *_ = add_jobs(app, tmp_path, 12, linked=True, words=15_000)
        reserve = (disk / "home/earmark.db.reserve").stat().st_size
        fill(disk)
        with pytest.raises(DiskFull):
            app.store.erasure.job("acme", first)

        app.eraser.job("acme", first)
        assert (disk / "home/earmark.db.reserve").stat().st_size > 0.9 * reserve
        fill(disk)
        app.eraser.tenant("acme")
        assert app.store.jobs.page("acme") == app.store.audit.breaches() == []
    assert b"zanzibar" not in (disk / "home/earmark.db").read_bytes()


def test_retention_can_be_set_and_applied(disk, tmp_path):
    with open_home(disk) as app:
        add_jobs(app, tmp_path, 3)
        fill(disk)
        app.tenants.update("acme", {"audio_days": 0, "text_days": 1})
        fill(disk)
        app.eraser.apply_retention()
        assert (audio_files(disk), len(app.store.jobs.page("acme"))) == (0, 3)
        fill(disk)
        app.store.database._clock = lambda: datetime.now(UTC) + timedelta(days=2)
        app.eraser.apply_retention()
        assert app.store.jobs.page("acme") == []


def test_a_browser_can_sign_in_and_out(disk):
    with open_home(disk) as app:
        app.store.tenants.ensure("acme")
        key = app.store.keys.create("acme")[0].id
        link = app.store.sessions.link(key)

        def on_a_full_disk(action, argument):
            app.store.scrub()
            fill(disk)
            return action(argument)

        with pytest.raises(DiskFull):
            on_a_full_disk(app.store.sessions.start, key)
        session = on_a_full_disk(app.access.sign_in, key)
        assert app.access.identify_session(session).key == key
        assert on_a_full_disk(app.access.redeem_link, link)[0].key == key
        on_a_full_disk(app.access.sign_out, session)
        assert app.store.sessions.identify(session) is None


def test_commands_and_the_service_start_on_a_full_disk_and_erase(disk, tmp_path):
    with open_home(disk) as app:
        jobs, key = add_jobs(app, tmp_path, 3), app.store.keys.create("acme")[1]
    earmark = Command(tmp_path, home=disk / "home")
    try:
        fill(disk)
        earmark("jobs", "delete", jobs[0], "--tenant", "acme")
        assert audio_files(disk) == 2

        fill(disk)
        process, url = serve(earmark, "--workers", 0)
        with client_for(url, key) as client:
            fill(disk)
            upload = client.post("/v1/jobs", files={"file": (tmp_path / "0.wav").read_bytes()})
            assert refusal(upload) == (507, "disk_full")
            assert client.delete(f"/v1/jobs/{jobs[1]}").status_code == 204
        assert audio_files(disk) == 1
        process.kill()
        process.communicate()

        fill(disk)
        earmark("tenant", "erase", "acme", "--yes")
        assert audio_files(disk) == 0
    finally:
        earmark.close()


@only_postgresql
def test_a_cluster_erases_from_a_full_folder(disk, tmp_path, database_url):
    with open_home(disk, database_url) as app:
        jobs = add_jobs(app, tmp_path, 2)
    fill(disk)
    with open_home(disk, database_url) as app:
        app.eraser.job("acme", jobs[0])
        assert audio_files(disk) == 1
        fill(disk)
        app.eraser.tenant("acme")
    assert audio_files(disk) == 0


def test_a_full_disk_can_be_backed_up_but_takes_no_backup(disk, tmp_path):
    with open_home(disk) as app:
        add_jobs(app, tmp_path, 2)
        (disk / "spare").write_bytes(bytes(100_000))
        fill(disk)
        assert back_up(app, tmp_path / "backup", print).manifest.recordings == 2
        (disk / "spare").unlink()
        with pytest.raises(DiskFull, match="no room for the backup"):
            back_up(app, disk / "backup", print)
    assert list((disk / "backup").iterdir()) == []
