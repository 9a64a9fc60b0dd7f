import json
import shutil

import pytest
from typer.testing import CliRunner

from earmark.cli import app
from earmark.client.sending import Sender
from earmark.domain.errors import EarmarkError
from earmark.domain.tenants import Role
from earmark.runs.remote.watch import RemoteWatch
from tests.support.archives import packed
from tests.support.commands import PATIENCE, Command
from tests.support.engines import counted, write_recording
from tests.support.queue import claim
from tests.support.service import serve

pytestmark = pytest.mark.slow


@pytest.fixture
def submit(api, tmp_path, monkeypatch):
    """The command, in this process. It gives the JSON lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "laptop"))
    monkeypatch.setenv("EARMARK_API_KEY", api.key())
    monkeypatch.setenv("EARMARK_SERVER", api.url)
    write_recording(tmp_path / "calls/a.wav", 2)
    write_recording(tmp_path / "calls/may/b.wav", 3)

    def submit(*arguments, status=0):
        done = CliRunner().invoke(app, ["submit", *arguments, "--json"], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return [json.loads(line) for line in done.stdout.splitlines()]

    return submit


def before_each_wait(monkeypatch, action):
    collect = RemoteWatch.collect

    def act_first(self, *, wait):
        if wait:
            action()
        collect(self, wait=False)

    monkeypatch.setattr(RemoteWatch, "collect", act_first)


def uploads(monkeypatch):
    """The names of the files that are uploaded from now on."""
    names, upload = [], Sender.upload
    monkeypatch.setattr(
        Sender, "upload", lambda *given: names.append(given[2]["name"]) or upload(*given)
    )
    return names


def submissions(api):
    jobs = api.store.jobs
    return [sent for job in jobs.page("acme") for sent in jobs.story("acme", job.id).submissions]


def test_a_folder_is_mirrored_and_a_bad_file_spoils_nothing(submit, working, tmp_path):
    (tmp_path / "calls/bad.wav").write_text("These are only notes.")
    (tmp_path / "calls/gone.wav").symlink_to("nowhere")

    lines = submit("calls", "--format", "txt,srt", "--speakers", "Caller", status=1)

    errors = {line["input"]: line["error"] and line["error"]["code"] for line in lines}
    assert errors == {
        "calls/a.wav": None,
        "calls/may/b.wav": None,
        "calls/bad.wav": "not_audio",
        "calls/gone.wav": "unreadable_file",
    }
    out = tmp_path / "transcripts"
    written = {file.relative_to(out).as_posix() for file in out.rglob("*.*")}
    assert written == {"a.txt", "a.srt", "may/b.txt", "may/b.srt"}
    assert "Caller" in (out / "may/b.srt").read_text()
    assert counted(3) in (out / "may/b.txt").read_text()


def test_a_rerun_uploads_and_submits_only_what_is_new(submit, working, tmp_path, monkeypatch):
    submit("calls")
    uploaded = uploads(monkeypatch)
    shutil.rmtree(tmp_path / "transcripts")
    write_recording(tmp_path / "calls/c.wav")

    assert sorted(line["duplicate"] for line in submit("calls")) == [False, True, True]
    assert (len(submissions(working)), (tmp_path / "transcripts/a.txt").exists()) == (3, True)

    submit("calls")
    assert (len(submissions(working)), len(working.store.batches.page("acme"))) == (3, 2)

    shutil.rmtree(tmp_path / "laptop")
    submit("calls")
    assert (uploaded, len(working.store.jobs.page("acme"))) == (["c.wav"], 3)


def test_a_rerun_follows_a_revised_profile_and_a_new_default(submit, working):
    [first] = submit("calls/a.wav")
    working.client().put("/v1/profiles/default", json={"words": True}).raise_for_status()

    [second] = submit("calls/a.wav")
    assert second["job"] != first["job"]

    working.client().put("/v1/profiles/masked", json={"mask_cards": True}).raise_for_status()
    working.client().put("/v1/default-profile", json={"name": "masked"}).raise_for_status()
    [third] = submit("calls/a.wav")
    assert working.store.jobs.get("acme", third["job"]).profile_name == "masked"


def test_a_rerun_queues_a_cancelled_job_and_reports_a_failed_one(submit, api, monkeypatch):
    with monkeypatch.context() as patch:
        cancel = api.store.control.cancel
        before_each_wait(patch, lambda: cancel("acme", api.store.jobs.page("acme")[0].id))
        assert submit("calls/a.wav", status=1)[0]["status"] == "cancelled"
    before_each_wait(monkeypatch, lambda: api.work(mishap="refuse"))

    for _ in range(2):
        assert submit("calls/a.wav", status=1)[0]["error"]["code"] == "unreadable_audio"
    assert len(submissions(api)) == 2


def test_a_list_gives_each_submission_its_details(submit, working, tmp_path):
    (tmp_path / "calls/list.csv").write_text(
        "File;Call ID;Date;Time;Agent\nmay\\b.wav;007;25/05/2025;09:30;Zoë\nlost.wav;8\n", "utf-8"
    )

    lines = submit("calls/list.csv", "--timezone", "Europe/Paris", status=1)

    assert [line["status"] for line in lines] == ["rejected", "succeeded"]
    [details] = [sent.details for sent in submissions(working)]
    assert (details.name, details.external_id) == ("may/b.wav", "007")
    assert details.recorded_at.isoformat() == "2025-05-25T07:30:00+00:00"
    assert details.metadata == {"agent": "Zoë"}


def test_a_full_queue_is_waited_out_and_a_spent_quota_is_not(submit, api, tmp_path, monkeypatch):
    api.store.tenants.update("acme", max_queued=1, monthly_minutes=1)
    write_recording(tmp_path / "calls/long.wav", 59)
    before_each_wait(monkeypatch, api.work)

    lines = submit("calls", status=1)

    codes = [line["error"] and line["error"]["code"] for line in lines]
    assert codes == ["quota_exceeded", None, None]


def test_a_suspension_ends_the_wait(submit, api, monkeypatch):
    monkeypatch.setattr("earmark.runs.remote.watch._SUSPENSION_CHECK_SECONDS", 0)
    before_each_wait(monkeypatch, lambda: api.store.tenants.update("acme", suspended=True))

    with pytest.raises(EarmarkError, match="acme is suspended"):
        submit("calls")


def test_a_wrong_call_is_named_and_submits_nothing(submit, api):
    for arguments, cause in [
        (["--key", "wrong"], "refuses the key"),
        (["--key", " "], "Give your API key"),
        (["--key", "clé"], "character"),
        (["--key", api.key(role=Role.READ)], "read-only"),
        (["--key", api.key(None)], "operator's key"),
        (["--server", f"{api.url}/elsewhere"], "not seem to be an earmark server"),
        (["--server", api.url.removeprefix("http://")], "takes an address"),
        (["--profile", "sales"], "no profile sales"),
        (["--model", "turbo"], "models allowed"),
    ]:
        with pytest.raises(EarmarkError, match=cause):
            submit("calls", *arguments)
    assert submissions(api) == []


def test_a_run_outlives_a_killed_server(earmark, tmp_path):
    server, url = serve(earmark, "--workers", 0)
    key = next(line.strip() for line in server.stdout if line.startswith("  "))
    write_recording(tmp_path / "calls/a.wav", 2)
    laptop = Command(tmp_path, home=tmp_path / "laptop", api_key=key)
    client = laptop.start("submit", "calls", "--server", f"{url}/v1/")
    earmark.started.append(client)
    assert any("Transcribing" in line for line in client.stderr)

    server.kill()
    assert any("Trying again" in line for line in client.stderr)
    server, _ = serve(earmark, "--workers", 1, "--port", url.rpartition(":")[2])
    printed, _ = client.communicate(timeout=PATIENCE)
    server.terminate()
    server.communicate(timeout=PATIENCE)

    assert (client.returncode, printed.splitlines()[0]) == (0, "1 file: 1 transcribed.")
    assert counted(2) in (tmp_path / "transcripts/a.txt").read_text()


def erase(api, name):
    for job in api.store.jobs.page("acme"):
        if job.name.endswith(name):
            api.app.eraser.job("acme", job.id)


def outcomes(lines):
    return {
        line["input"]: (line["status"], line["error"] and line["error"]["code"]) for line in lines
    }


@pytest.mark.parametrize("moment", ["queued", "running", "finished"])
def test_a_job_that_is_erased_costs_only_its_file(submit, api, monkeypatch, moment):
    def erase_the_first():
        if moment == "running":
            claim(api.store)
        elif moment == "finished":
            api.work()
        erase(api, "a.wav")
        api.work()

    before_each_wait(monkeypatch, erase_the_first)

    assert outcomes(submit("calls", status=1)) == {
        "calls/a.wav": ("cancelled", "erased"),
        "calls/may/b.wav": ("succeeded", None),
    }


def test_a_duplicate_that_is_erased_before_it_is_fetched_costs_only_its_file(
    submit, working, tmp_path, monkeypatch
):
    submit("calls")
    shutil.rmtree(tmp_path / "laptop")
    send = Sender.submit
    monkeypatch.setattr(Sender, "submit", lambda *given: (send(*given), erase(working, "a.wav"))[0])

    assert outcomes(submit("calls", status=1)) == {
        "calls/a.wav": ("cancelled", "erased"),
        "calls/may/b.wav": ("succeeded", None),
    }


@pytest.mark.parametrize("how", ["erased", "expired"])
def test_audio_that_goes_after_the_server_said_it_had_it_is_uploaded_again(
    submit, working, monkeypatch, how
):
    submit("calls/a.wav")
    find = Sender.holdings

    def find_and_lose(*given):
        found = find(*given)
        if how == "erased":
            erase(working, "a.wav")
        else:
            working.store.tenants.update("acme", audio_days=0)
            working.app.eraser.apply_retention()
            working.store.tenants.update("acme", audio_days=None)
        assert (len(found.stored), find(*given).stored) == (1, {})
        return found

    monkeypatch.setattr(Sender, "holdings", find_and_lose)

    assert outcomes(submit("calls/a.wav", "--words")) == {"calls/a.wav": ("succeeded", None)}


def test_legs_in_an_archive_are_one_call_that_is_sent_once(submit, working, tmp_path, monkeypatch):
    files = {
        "X-in.wav": (tmp_path / "calls/a.wav").read_bytes(),
        "lone-out.raw": bytes(range(250)) * 64,
        "X-out.wav": (tmp_path / "calls/may/b.wav").read_bytes(),
        "calls.csv": b"file,id,team\nX-in.wav,C-1,\nX-out.wav,C-1,Sales\n",
    }
    (tmp_path / "may.tgz").write_bytes(packed("tar.gz", files))
    arguments = ("may.tgz", "--legs", "in,out", "--raw-format", "alaw:8000", "--speakers", "A,B")

    lines = {line["input"]: line for line in submit(*arguments)}
    monkeypatch.setattr(Sender, "upload", None)
    again = submit(*arguments)

    assert lines["may.tgz/X"]["legs"] == ["may.tgz/X-in.wav", "may.tgz/X-out.wav"]
    assert lines["may.tgz/lone-out.raw"]["warnings"][0]["code"] == "missing_leg"
    durations = [json.loads(p.read_text())["duration"] for p in tmp_path.glob("transcripts/*.json")]
    assert (sorted(durations), [line["duplicate"] for line in again]) == ([2, 3], [True, True])
    sent = [one.details for one in submissions(working)]
    assert {one.name: (one.external_id, one.metadata, one.speakers) for one in sent} == {
        "X": ("C-1", {"team": "Sales"}, ("A", "B")),
        "lone-out.raw": (None, {}, ("B",)),
    }


def test_a_list_may_name_a_call_by_one_leg_or_by_its_name(submit, working, tmp_path):
    for call in ("1.1", "2.2", "3.3", "unlisted"):
        for leg in ("rx", "tx"):
            write_recording(tmp_path / f"calls/{call}_{leg}.wav", 1)
    (tmp_path / "list.csv").write_text("file,id\ncalls/1.1_tx.wav,a\ncalls/2.2,b\ncalls/3.3.wav,c")

    lines = submit("list.csv", "--legs", "rx,tx")

    assert [(len(line["legs"]), line["warnings"]) for line in lines] == [(2, [])] * 3
    sent = {one.details.name: one.details.external_id for one in submissions(working)}
    assert sent == {"calls/1.1": "a", "calls/2.2": "b", "calls/3.3": "c"}


def test_a_wrong_format_is_corrected_by_leaving_it_out(submit, working, tmp_path):
    (tmp_path / "call.ulaw").write_bytes(bytes(range(250)) * 64)

    submit("call.ulaw", "--raw-format", "s16le:8000")
    [corrected], [again] = submit("call.ulaw"), submit("call.ulaw")

    assert (corrected["duplicate"], again["duplicate"]) == (False, True)
    assert json.loads((tmp_path / "transcripts/call.json").read_text())["duration"] == 2


SKIPPED, DONE = ("skipped", "erased"), ("succeeded", None)


def calls(api):
    return {call["name"]: call for call in api.client().get("/v1/calls").json()["calls"]}


def expire_audio(api):
    api.store.tenants.update("acme", audio_days=0)
    api.app.eraser.apply_retention()
    api.store.tenants.update("acme", audio_days=None)


def test_an_erased_file_is_skipped_without_an_upload_until_it_is_readmitted(
    submit, working, monkeypatch
):
    submit("calls")
    working.client().post("/v1/erasures", json={"name": "a.wav"}).raise_for_status()
    uploaded = uploads(monkeypatch)

    assert outcomes(submit("calls")) == {"calls/a.wav": SKIPPED, "calls/may/b.wav": DONE}
    assert (uploaded, len(working.store.batches.page("acme"))) == ([], 1)

    assert outcomes(submit("calls", "--readmit"))["calls/a.wav"] == DONE
    assert outcomes(submit("calls"))["calls/a.wav"] == DONE
    assert (uploaded, sorted(calls(working))) == (["a.wav"], ["a.wav", "may/b.wav"])


@pytest.mark.parametrize("audio", ["kept", "expired"])
def test_a_receipt_does_not_hide_a_deleted_call_whose_job_lives_on(
    submit, working, tmp_path, monkeypatch, audio
):
    shutil.copy(tmp_path / "calls/a.wav", tmp_path / "calls/twin.wav")
    submit("calls")
    working.client().delete(f"/v1/calls/{calls(working)['twin.wav']['id']}").raise_for_status()
    if audio == "expired":
        expire_audio(working)
    uploaded = uploads(monkeypatch)

    found = outcomes(submit("calls"))

    assert (found["calls/a.wav"], found["calls/twin.wav"], uploaded) == (DONE, SKIPPED, [])
    assert [batch.rejected for batch in working.store.batches.page("acme") if batch.rejected] == []


def test_expired_audio_is_uploaded_again_only_when_it_is_readmitted(
    submit, working, tmp_path, monkeypatch
):
    listing = tmp_path / "calls/list.csv"
    listing.write_text("file,id,team\na.wav,C-1,Sales\n")
    submit("calls/list.csv")
    expire_audio(working)
    uploaded = uploads(monkeypatch)

    assert outcomes(submit("calls/list.csv")) == {"calls/a.wav": DONE}
    listing.write_text("file,id,team\na.wav,C-1,Support\n")
    submit("calls/list.csv")
    assert (uploaded, calls(working)["a.wav"]["metadata"]) == ([], {"team": "Support"})

    [line] = submit("calls/list.csv", "--readmit")
    assert (uploaded, line["duplicate"], len(calls(working))) == (["a.wav"], True, 1)


def test_a_lost_or_unreadable_receipt_makes_no_second_call(submit, working, tmp_path):
    submit("calls")
    before = calls(working)
    for receipt in (tmp_path / "laptop/receipts").glob("*/*"):
        receipt.write_text(before["a.wav"]["job"])  # As the first release wrote them.

    lines = submit("calls")

    assert {line["job"] for line in lines} == {call["job"] for call in before.values()}
    assert calls(working) == before


def test_two_tenants_share_a_home_without_losing_their_receipts(submit, working):
    other = working.key("other")
    for _ in range(2):
        submit("calls/a.wav")
        submit("calls/a.wav", "--key", other)

    assert len(submissions(working)) == 1


def test_the_batch_keeps_the_refused_files(submit, working, tmp_path):
    (tmp_path / "calls/bad.wav").write_text("These are only notes.")
    rows = f"file,id\nbad.wav,C-1\nlost.wav,C-2\na.wav,{'9' * 300}\nmay/b.wav,C-4\n"
    (tmp_path / "calls/list.csv").write_text(rows)

    submit("calls/list.csv", status=1)

    [batch] = working.store.batches.page("acme")
    refused = working.client().get(f"/v1/batches/{batch.id}/refusals").json()["items"]
    assert {each["name"]: (each["code"], each["external_id"]) for each in refused} == {
        "bad.wav": ("not_audio", "C-1"),
        "lost.wav": ("unreadable_file", "C-2"),
        "a.wav": ("invalid_request", None),
    }


def test_a_new_transcript_names_the_job_that_holds_the_corrections(submit, working):
    [first] = submit("calls/a.wav")
    working.service.transcripts.correct("acme", first["job"], 0, {0: "corrected"}, [], {})

    [warning] = submit("calls/a.wav", "--words")[0]["warnings"]

    assert (warning["code"], first["job"] in warning["message"]) == ("earlier_corrections", True)
