"""`earmark serve` as a new user and a service manager meet it."""

import http.client
import json
import re
import shlex
import shutil
import signal
import subprocess

from earmark.cli.logs import _without_secrets
from earmark.worker.messages import Failed
from tests.support import unavailable
from tests.support.commands import PATIENCE
from tests.support.engines import InlineInference, counted, read_journal, write_recording
from tests.support.service import client_for, serve


def test_first_start_gives_curl_lines_that_work_and_sigterm_loses_nothing(earmark, barrier):
    if not shutil.which("curl"):
        unavailable("curl is not installed")
    write_recording(earmark.folder / "call.wav", seconds=6)
    engine = {"journal": earmark.folder / "journal"}
    hang = {"mishap": "hang", "at": 4, "barrier": barrier.path}
    process, url = serve(earmark, "--workers", 1, engine=engine | hang)
    assert url.startswith("http://127.0.0.1:")
    printed = (line for line in process.stdout if line.lstrip().startswith("curl"))
    listing, submitting = next(printed), next(printed)
    key = re.search(r"em_\w+", listing)[0]

    def curl(line):
        command = [*shlex.split(line), "--noproxy", "*"]
        return json.loads(subprocess.run(command, cwd=earmark.folder, capture_output=True).stdout)

    assert curl(listing)["items"] == []
    job = curl(submitting)["id"]
    barrier.wait()
    # The server asks for the body only once the request is in hand.
    audio = write_recording(earmark.folder / "late.wav").read_bytes()
    upload = http.client.HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/octet-stream"}
    headers |= {"Content-Length": len(audio), "Expect": "100-continue"}
    upload.request("POST", "/v1/recordings", headers=headers)
    assert b"100 Continue" in upload.sock.recv(100)

    process.send_signal(signal.SIGTERM)

    while earmark.json("jobs", "list")[0]["status"] == "running":
        assert process.poll() is None
    upload.send(audio)
    assert json.load(upload.getresponse())["bytes"] == len(audio)
    upload.close()
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 0

    process, url = serve(earmark, "--workers", 1, engine=engine)
    with client_for(url, key) as client:
        while not (polled := client.get(f"/v1/jobs/{job}?wait=30").json())["finished_at"]:
            pass
    process.send_signal(signal.SIGTERM)
    assert "em_" not in process.stdout.read()
    assert process.wait(PATIENCE) == 0
    assert polled["transcript"]["text"] == counted(6)
    assert read_journal(engine["journal"]) == [0, 1, 2, 3, 4, 5]

    logged = (earmark.folder / "serve.log").read_text()
    records = [json.loads(line) for line in logged.splitlines()]
    assert {"uvicorn.error", "earmark.api.server"} <= {record["logger"] for record in records}
    assert [
        (r["event"], r["tenant"], r["job"], r["attempt"]) for r in records if "attempt" in r
    ] == [
        ("attempt started", "local", job, 1),
        ("job handed back", "local", job, 1),
        ("attempt started", "local", job, 2),
        ("job succeeded", "local", job, 2),
    ]
    for private in (key, "s0 s1", "call.wav"):
        assert private not in logged


def test_logs_keep_a_traces_frames_but_neither_its_messages_nor_a_key():
    try:
        try:
            InlineInference(mishap="raise").engine._misbehave()
        except ZeroDivisionError as error:
            raise ValueError("more words\nSpoken") from error
    except ValueError as error:
        fields = {"trace": Failed.of(error).trace, "event": "bad key em_" + "ab" * 24}

    logged = _without_secrets(None, "error", fields)

    assert logged["event"] == "bad key em_..."
    assert [line for line in logged["trace"] if not line.startswith("File ")] == [
        "ZeroDivisionError",
        "ValueError",
    ]
    assert any(line.endswith("in _misbehave") for line in logged["trace"])
