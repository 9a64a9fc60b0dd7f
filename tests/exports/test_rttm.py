from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.domain.transcript import Segment, Transcript, Word
from earmark.exports import render


def rows(*segments, name="call"):
    text = render(Transcript("t", "job_1", "p", "u", "en", 60.0, segments), "rttm", name)
    return [line.split() for line in text.splitlines()]


def spans(*segments):
    return [(row[7], float(row[3]), float(row[4])) for row in rows(*segments)]


def test_a_line_has_nists_ten_fields_and_one_channel():
    found = rows(Segment(0.5, 2.25, "Hello.", "Speaker 2", 1), name="May 3 call")
    expected = "SPEAKER May_3_call 1 0.500 1.750 <NA> <NA> Speaker_2 <NA> <NA>"
    assert [" ".join(row) for row in found] == [expected]


def test_without_a_name_the_file_is_the_job():
    assert rows(Segment(0, 1, "Hello."), name="")[0][1] == "job_1"


def test_turns_end_at_pauses_and_one_speakers_never_overlap():
    words = Word(10, 11, "Well,", 1), Word(11.1, 12, "so", 1), Word(14, 15, "yes.", 1)
    assert spans(
        Segment(0, 3, "Merged", "Ann", 0),
        Segment(1, 2, "Hm.", "Bob", 2),
        Segment(2, 4, "channels.", "Ann", 1),
        Segment(5, 6, "", "Bob", 2),
        Segment(10, 15, "Well, so yes.", "Ann", 0, words),
    ) == [("Ann", 0, 4), ("Bob", 1, 1), ("Ann", 10, 2), ("Ann", 14, 1)]


def test_speech_without_speakers_is_one_unknown_speaker_but_an_announcement_is_nobody():
    announcement = Segment(0, 1, "Please hold.")
    assert spans(announcement, Segment(2, 3, "Hi.")) == [("unknown", 0, 1), ("unknown", 2, 1)]
    assert spans(announcement, Segment(2, 3, "Hi.", "Ann")) == [("Ann", 2, 1)]
    assert spans() == []


def test_names_that_would_collide_or_read_as_missing_are_told_apart():
    names = ["Ann Lee", "Ann_Lee", "Ann\u00a0Lee", "NA", "<NA>", "Zoë"]
    found = spans(*(Segment(i, i + 1, "Hi.", name) for i, name in enumerate(names)))
    expected = ["Ann_Lee_2", "Ann_Lee", "Ann_Lee_3", "NA_", "_NA_", "Zoë"]
    assert [name for name, _, _ in found] == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("a_2 \n\u2028\x85;", min_size=1, max_size=3), unique=True), st.text())
def test_any_names_stay_one_field_each_and_distinct(names, file):
    found = rows(*(Segment(i, i + 1, "Hi.", name) for i, name in enumerate(names)), name=file)
    assert [len(row) for row in found] == [10] * len(names)
    assert len({row[7] for row in found}) == len(names)
