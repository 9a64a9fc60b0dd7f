"""What the image promises, without Docker: no root, no network, and a health check."""

import json
import subprocess
import sys

import pytest

from earmark.app import App
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Details
from earmark.domain.options import Options
from earmark.ops.health import require_health
from earmark.settings import Settings
from earmark.worker.presence import Presence
from tests.support import unavailable
from tests.support.commands import PATIENCE, Command
from tests.support.voices import speak, write_wav

# A new network namespace has only loopback.
ISOLATED = ["unshare", "--net", "--map-user=10001", "--map-group=10001"]


def test_a_worker_without_root_or_network_transcribes_and_is_healthy(tmp_path, models_dir):
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        unavailable("This system allows no user namespaces")
    earmark = Command(tmp_path, real=True, models=models_dir, device="cpu")
    write_wav(tmp_path / "call.wav", speak("Thank you for calling. How can I help you today?"))
    with App(Settings(home=earmark.home)) as app:
        app.store.tenants.ensure("acme")
        recording = app.recordings.copy("acme", tmp_path / "call.wav")
        job = app.store.intake.accept(recording, Options("tiny"), Details(name="call.wav")).job

        command = [*ISOLATED, sys.executable, "-m", "earmark", "worker", "--workers=1"]
        limited = ["timeout", "--signal=KILL", str(PATIENCE), *command]
        with subprocess.Popen(limited, env=earmark.environment, stderr=subprocess.PIPE) as worker:
            try:
                events = (json.loads(line)["event"] for line in worker.stderr if line[:1] == b"{")
                assert "job succeeded" in events
                assert earmark("health").stdout == "Healthy.\n"
            finally:
                worker.terminate()
                worker.communicate()
        assert "help you" in app.store.jobs.transcript("acme", job.id).text.lower()
    assert "Neither" in earmark("health", status=1).stderr


def test_a_worker_that_lives_but_has_stopped_reporting_is_unhealthy(tmp_path):
    with App(Settings(home=tmp_path)) as app:
        worker = Presence(tmp_path / "processes", "worker")
        worker.arrive()
        app.store.processes.report("worker.elsewhere", slots=1)
        with pytest.raises(Unavailable, match="stopped reporting"):
            require_health(app)
        app.store.processes.report(worker.name, slots=1)
        require_health(app)
        worker.leave(holding_jobs=True)
        with pytest.raises(Unavailable, match="Neither"):
            require_health(app)
