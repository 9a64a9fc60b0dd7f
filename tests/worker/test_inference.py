from contextlib import closing

import pytest

from earmark.domain.engine import EngineRequest, Finished
from earmark.domain.options import Options
from earmark.worker.inference import InferenceProcess
from earmark.worker.messages import EngineSpec, Failed
from tests.support.engines import spec, write_recording


def run(inference, path):
    inference.prepare(threads=1)
    inference.begin(EngineRequest("job", path, Options("tiny")))
    while not isinstance(step := inference.receive(lambda: None), Finished | Failed):
        inference.next_step()
    return step


@pytest.mark.parametrize(
    ("mishap", "error_class", "terminal"),
    [
        ("raise", "ZeroDivisionError", False),
        ("refuse", "Unusable", True),
        ("crash", "EngineCrashed", False),
        ("hang", "EngineStalled", False),
    ],
)
@pytest.mark.slow
def test_a_mishap_is_reported_and_the_next_task_runs(tmp_path, mishap, error_class, terminal):
    stall_seconds = 3 if mishap == "hang" else 60
    with closing(InferenceProcess(spec(mishap=mishap, at=2), stall_seconds)) as inference:
        raised = run(inference, write_recording(tmp_path / "long.wav", 3))
        finished = run(inference, write_recording(tmp_path / "short.wav", 2))

    assert (raised.failure.error_class, raised.terminal) == (error_class, terminal)
    assert finished == Finished("en", 2, 2)


def test_an_engine_that_cannot_start_says_why(tmp_path):
    with closing(InferenceProcess(EngineSpec("absent:Engine", warm_model="tiny"), 60)) as inference:
        raised = run(inference, write_recording(tmp_path / "call.wav"))

    assert raised.failure.error_class == "ModuleNotFoundError"
    assert "absent" in raised.trace
