from pathlib import Path

from earmark.runs.evaluation.report import FileResult, Report
from earmark.runs.evaluation.scoring import Score
from earmark.runs.results import Problem

REPORT = Report(
    model="tiny",
    files=(
        FileResult(Path("right"), "en", "good morning", "Good morning!"),
        FileResult(Path("slip"), "zh", "你好吗", "你好嘛"),
        FileResult(
            Path("broken"), "en", "thanks for calling", "", Problem("empty", "It is empty.")
        ),
        FileResult(Path("timed"), "de", None, "Hallo"),
    ),
    audio_seconds=30,
    wall_seconds=4,
)


def test_a_failed_file_counts_as_missed_and_one_without_text_is_left_out():
    assert REPORT.overall == Score(length=8, substitutions=1, deletions=3)
    assert REPORT.by_language == {"en": Score(5, deletions=3), "zh": Score(3, substitutions=1)}


def test_the_worst_files_are_those_with_most_errors():
    assert [audio.name for audio, _ in REPORT.worst(5)] == ["broken", "slip"]


def test_json_holds_the_totals_and_each_file():
    found = REPORT.to_json()
    assert (found["speed"], found["failed"], found["overall"]["error_rate"]) == (7.5, 1, 0.5)
    assert found["languages"]["zh"]["unit"] == "characters"
    assert found["files"][2]["error"] == {"code": "empty", "message": "It is empty."}
    assert found["files"][3]["score"] is None
