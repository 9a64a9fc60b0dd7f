"""earmark's libraries report nothing to their makers."""

import os
import subprocess
import sys

SCRIPT = """
import os, earmark
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"  # Checked first, so that a failure sends nothing.
import earmark.speech.silero, onnxruntime
"""


def test_onnx_runtime_keeps_no_device_id_and_no_events(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    # ONNX Runtime is also silent wherever it sees that it runs in CI.
    for name in ("ORT_DISABLE_TELEMETRY", "CI", "GITHUB_ACTIONS"):
        environment.pop(name, None)

    subprocess.run([sys.executable, "-c", SCRIPT], check=True, env=environment)

    assert not list(tmp_path.iterdir())
