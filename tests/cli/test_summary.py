"""The hint at --diarize that ends `transcribe` and `submit`."""

from pathlib import Path

import pytest

from earmark.cli.summary import Summary
from earmark.domain.transcript import Notice, Segment, Transcript
from earmark.runs.results import Result

MONO = (Segment(0, 1, "Hello."),)
SPLIT = (Segment(0, 1, "Hello.", "Speaker 1", 0),)
DIARIZED = (Segment(0, 1, "Please hold."), Segment(1, 2, "Hello.", "Speaker 1"))
FAILED = (Notice("diarization_failed", "The speakers could not be found."),)


@pytest.mark.parametrize(
    ("calls", "warnings", "flag", "hints"),
    [
        ([MONO, MONO, SPLIT], (), None, 1),
        ([SPLIT, DIARIZED, ()], (), None, 0),
        ([MONO], (), False, 0),
        ([MONO], FAILED, None, 0),
    ],
)
def test_it_is_given_once_and_only_if_it_is_news(capsys, calls, warnings, flag, hints):
    summary = Summary(Path("out"), str, as_json=False, diarize=flag)
    summary.found(len(calls), 0)
    for segments in calls:
        transcript = Transcript("acme", "job", "rev", "evt", "en", 2, segments, warnings)
        summary.finished(Result(Path("call.wav"), "succeeded", "job", transcript=transcript))
    summary.close()

    printed = "".join(capsys.readouterr())
    assert f"{len(calls)} transcribed" in printed
    assert printed.count("--diarize or --num-speakers") == hints
