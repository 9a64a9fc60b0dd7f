"""Speakers who were told apart by voice, in every format."""

import json

import pysubs2
import webvtt
from pyannote.database.util import load_rttm

from earmark.domain.transcript import Segment, Transcript
from earmark.exports import render


def transcript(*segments):
    return Transcript("t", "j", "p", "u", "en", 60.0, segments)


CALL = transcript(
    Segment(0, 1, "Is that right?", "Speaker 1"),
    Segment(1, 2, "Yes.", "Speaker 2"),
    Segment(3, 4, "Please hold."),
    Segment(5, 6, "Thank you.", "Speaker 1"),
).with_speakers(["Ann Lee"])


def test_txt_marks_a_line_that_is_nobodys():
    assert render(CALL, "txt").split("\n\n") == [
        "Ann Lee: Is that right?",
        "Speaker 2: Yes.",
        "[No speaker] Please hold.",
        "Ann Lee: Thank you.\n",
    ]


def test_subtitles_name_the_speaker_of_each_cue_that_has_one():
    assert [cue.text for cue in pysubs2.SSAFile.from_string(render(CALL, "srt"))] == [
        "Ann Lee: Is that right?",
        "Speaker 2: Yes.",
        "Please hold.",
        "Ann Lee: Thank you.",
    ]
    voices = [cue.voice for cue in webvtt.from_string(render(CALL, "vtt"))]
    assert voices == ["Ann Lee", "Speaker 2", None, "Ann Lee"]


def test_json_lists_the_speakers():
    found = json.loads(render(CALL, "json"))
    assert [speaker["label"] for speaker in found["speakers"]] == ["Ann Lee", "Speaker 2"]
    assert [s["speaker"] for s in found["segments"]] == ["Ann Lee", "Speaker 2", None, "Ann Lee"]


def test_pyannote_reads_the_rttm(tmp_path):
    (tmp_path / "call.rttm").write_text(render(CALL, "rttm", "May call"))
    found = load_rttm(tmp_path / "call.rttm")["May_call"]
    assert [(span.start, span.end, name) for span, _, name in found.itertracks(True)] == [
        (0, 1, "Ann_Lee"),
        (1, 2, "Speaker_2"),
        (5, 6, "Ann_Lee"),
    ]


def test_a_speaker_merged_from_two_channels_has_one_turn_and_no_overlapping_cues():
    merged = transcript(Segment(0, 3, "One.", "Ann", 0), Segment(2, 4, "Two.", "Ann", 1))
    assert render(merged, "txt") == "Ann: One. Two.\n"
    cues = pysubs2.SSAFile.from_string(render(merged, "srt"))
    assert [(cue.start, cue.end) for cue in cues] == [(0, 2000), (2000, 4000)]
