import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from earmark.domain.corrections import Edit, edited, reworded
from earmark.domain.figures import Span, Spans, Talk
from earmark.domain.transcript import Segment, Speaker, Transcript, Word
from earmark.insights.figures import figures_of
from tests.support.talk import call_of, said


def figures(*segments, **more):
    return figures_of(call_of(*segments, **more))


def test_talk_is_detected_speech_and_not_the_segments_length():
    slow = said("Agent", 0, 20, "one two three four five six", speech=((0, 1), (18, 20)))
    found = figures(slow, said("Customer", 21, 30))

    agent, customer = found.speakers["Agent"], found.speakers["Customer"]
    assert (agent.talk_seconds, agent.share, agent.words_per_minute) == (3, 0.25, 120)
    assert (customer.talk_seconds, customer.share) == (9, 0.75)
    assert found.roles == {"agent": agent, "customer": customer}
    assert found.silence == Spans(17, (Span(1, 18),))


def test_word_times_stand_in_for_detected_speech():
    times = [(0, 1), (1.1, 2), (9, 10)]
    words = tuple(Word(start, end, "so", 1) for start, end in times)
    found = figures(said("Agent", 0, 10, "so so so", words=words, speech=None))
    assert found.speakers["Agent"].talk_seconds == 3


def test_only_the_length_is_known_if_some_speech_was_never_measured():
    found = figures(said("Agent", 0, 10, speech=None), said("Customer", 11, 20))

    assert found.speakers == {"Agent": Talk("agent"), "Customer": Talk("customer")}
    assert {name for name, value in found.values().items() if value is not None} == {"seconds"}


def test_without_speakers_only_silence_and_holds_are_known():
    found = figures(said(None, 3, 5), said(None, 35, 40), duration=70)

    assert found.speakers == {}
    assert found.silence.spans == (Span(0, 3), Span(5, 35), Span(40, 70))
    assert found.holds == Spans(30, (Span(5, 35),))
    known = {name for name, value in found.values().items() if value is not None}
    assert known == {"seconds", "silence_seconds", "hold_seconds", "holds"}


def test_a_recording_without_speech_is_all_silence():
    found = figures(duration=60)
    assert (found.silence.seconds, found.holds.seconds, found.overlap) == (60, 0, None)


def test_an_announcement_does_not_end_a_hold_and_a_hold_is_no_slow_response():
    found = figures(said("Customer", 0, 5), said(None, 15, 20), said("Agent", 30, 35))

    assert found.holds.spans == (Span(5, 30),)
    assert found.silence.seconds == 20
    assert found.speakers["Agent"].share == 0.5
    assert found.speakers["Agent"].response_seconds is None


@pytest.mark.parametrize("channel", [None, 1])
def test_one_channel_tells_nothing_of_overlap(channel):
    found = figures(said("Agent", 0, 6, channel=channel), said("Customer", 3, 9, channel=channel))

    assert found.overlap is None
    customer = found.speakers["Customer"]
    assert (customer.interruptions, customer.interrupted_at, customer.share) == (None, None, 0.5)


@pytest.mark.parametrize(
    ("start", "end", "text", "interrupted_at"),
    [
        (3, 6, "No, that is not what I said.", (Span(3, 6),)),
        (8, 15, "No, that is not what I said.", (Span(8, 10),)),
        (3, 3.6, "Uh-huh.", ()),
        (3, 4.4, "Yeah, okay.", ()),
        (0.2, 4, "Hello, is anybody there?", ()),
        (9.7, 15, "Yes, that would be fine.", ()),
        (5.1, 9, "Yes, that would be fine.", ()),
    ],
)
def test_an_interruption_starts_over_speech_and_goes_on(start, end, text, interrupted_at):
    agent = said("Agent", 0, 10, speech=((0, 5), (5.8, 10)))
    found = figures(agent, said("Customer", start, end, text)).speakers

    assert found["Customer"].interrupted_at == interrupted_at
    assert found["Customer"].interruptions == len(interrupted_at)
    assert found["Agent"].interruptions == 0


def test_overlap_is_the_time_in_which_two_speak():
    found = figures(said("Agent", 0, 10), said("Customer", 2, 2.5), said("Customer", 8, 12))
    assert found.overlap == Spans(2.5, (Span(2, 2.5), Span(8, 10)))


@pytest.mark.parametrize(
    ("between", "resumes", "longest"),
    [
        (said("Customer", 10.2, 10.8, "Mm-hmm."), 12, Span(0, 20)),
        (said("Customer", 10.2, 11.9, "Why is that so?"), 12, Span(0, 10)),
        (said("Customer", 10.2, 10.8, "Mm-hmm."), 13, Span(0, 10)),
    ],
)
def test_a_monologue_ends_at_a_real_turn_or_a_long_pause(between, resumes, longest):
    agent = figures(said("Agent", 0, 10), between, said("Agent", resumes, 20)).speakers["Agent"]
    assert (agent.longest_monologue, agent.longest_monologue_seconds) == (longest, longest.seconds)


def test_a_listeners_back_channels_are_no_monologue_and_no_responses():
    nods = [said("Customer", at, at + 0.5, "Yes.") for at in range(2, 20, 2)]
    customer = figures(said("Agent", 0, 30), *nods).speakers["Customer"]
    assert (customer.longest_monologue_seconds, customer.response_seconds) == (0.5, None)


def test_time_to_respond_is_the_mean_gap_at_changes_of_turn():
    found = figures(
        said("Agent", 0, 4),
        said("Customer", 5, 5.5, "Yes."),
        said("Agent", 9.5, 12),
        said("Agent", 14, 16),
        said("Customer", 15.8, 20),
        said("Agent", 22, 25),
    ).speakers

    assert (found["Agent"].response_seconds, found["Customer"].response_seconds) == (3, 0.5)
    assert found["Agent"].slowest_response == Span(5.5, 9.5)


def test_a_role_adds_up_all_who_hold_it():
    speakers = (Speaker("Ana", "agent"), Speaker("Bo", "agent"), Speaker("Cy", "customer"))
    turns = [("Cy", 0, 2), ("Ana", 3, 5), ("Cy", 6, 8), ("Bo", 11, 15)]
    agent = figures(*(said(*turn) for turn in turns), speakers=speakers).roles["agent"]

    assert (agent.talk_seconds, agent.share, agent.response_seconds) == (6, 0.6, 2)
    assert agent.longest_monologue == Span(11, 15)


def test_redacted_words_are_talk_and_do_not_slow_the_pace():
    lines = said("Customer", 0, 2, "Here is my card."), said("Customer", 3, 13, "[CARD].")
    customer = figures(*lines).speakers["Customer"]
    assert (customer.talk_seconds, customer.words_per_minute) == (12, 120)


def test_a_script_without_spaces_counts_characters():
    assert figures(said("Agent", 0, 2, "您好，请讲。")).speakers["Agent"].words_per_minute == 120


def test_a_correction_changes_the_pace_and_an_emptied_line_is_no_talk():
    call = call_of(said("Agent", 0, 3, speech=((0, 1), (2, 3))), said("Agent", 5, 9))
    changes = {0: reworded(call.segments[0], "Hello there."), 1: Segment(5, 9, "")}

    agent = figures_of(edited(call, [Edit(1, changes, {}, datetime.now(UTC))])).speakers["Agent"]

    assert (agent.talk_seconds, agent.words_per_minute) == (2, 60)


def test_speech_is_stored_and_a_transcript_without_it_still_opens():
    call = call_of(said("Agent", 0, 3, speech=((0, 1), (2, 3)), language="en"))
    stored = json.loads(json.dumps(call.to_json()))
    assert Transcript.from_json(stored) == call
    assert Transcript.from_json(stored).segments[0].speech == ((0, 1), (2, 3))

    del stored["segments"][0]["speech"]
    assert Transcript.from_json(stored).segments == (replace(call.segments[0], speech=None),)
    assert Transcript.from_json(stored).segments[0].speech is None


def test_measuring_a_segment_leaves_it_equal_to_the_copy_that_a_program_kept():
    kept = Segment(0, 5, "Hello.")
    measured = kept.with_speech([(1, 2)])
    assert {measured} == {kept}
    assert Segment.from_json(measured.to_json()).speech == ((1, 2),)
