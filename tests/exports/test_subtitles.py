"""Subtitles are judged by what three independent parsers read from them."""

import html
import io
import random
import unicodedata
from itertools import pairwise

import av
import pysubs2
import pytest
import regex
import webvtt

from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment, Transcript, Word
from earmark.exports import render

MARKUP = [
    "<i>so</i>",
    "a < b > c",
    "AT&T &amp;",
    "-->",
    "x\n\n7\ny",
    r"{\an8}",
    r"C:\New",
    "00:00:01,000 --> 00:00:02,000",
    "00:01.000 00:02.000",
    "nul\0",
]
VOCABULARIES = {
    "en": ["I", "the", "account", "balance,", "today.", "Dr.", "why?", "42", "$1,200", "no" * 60],
    "fr": ["« oui »", "vraiment ?", "e\u0301te\u0301", "anticonstitutionnellement", "👨‍👩‍👧"],
    "ja": ["お電話", "ありがとう。", "「カード」", "ちょっと、", "番号", "ですか？", "ATMで"],
    "th": ["สวัสดี", "ครับ", "เรื่อง", "น้ำ", "ไม่ได้", "บัญชี", "ต่างๆ"],
    "markup": [*MARKUP, "plain", "words"],
}


def subtitles(format, *segments):
    duration = max((segment.end for segment in segments), default=0)
    return render(Transcript("t", "j", "p", "u", None, duration, segments), format)


def by_pysubs2(content):
    events = pysubs2.SSAFile.from_string(content)
    return [(event.start, event.end, event.plaintext) for event in events]


def by_webvtt(content):
    def milliseconds(stamp):
        hours, minutes, seconds, thousandths = stamp.to_tuple()
        return ((hours * 60 + minutes) * 60 + seconds) * 1000 + thousandths

    return [
        (milliseconds(cue.start_time), milliseconds(cue.end_time), html.unescape(cue.text))
        for cue in webvtt.from_string(content)
    ]


def by_ffmpeg(content):
    with av.open(io.BytesIO(content.encode())) as container:
        return [
            (packet.pts, packet.pts + packet.duration, subtitle.dialogue.decode())
            for packet in container.demux()
            if packet.size
            for subtitle in packet.decode()
        ]


def read(format, *segments):
    return {"srt": by_pysubs2, "vtt": by_webvtt}[format](subtitles(format, *segments))


def letters(text):
    return regex.sub(r"[\s\0\u2060]", "", unicodedata.normalize("NFKC", text))


def columns(line):
    line = line.removesuffix("\u2060")
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def random_speech(rng, vocabulary, speaker=None, channel=None):
    """Segments with every fault of a model's timing: none, stretched and overlapping."""
    segments, now = [], rng.uniform(0, 4000)
    for _ in range(rng.randint(1, 6)):
        words = []
        for text in rng.choices(vocabulary, k=rng.randint(1, 50)):
            start = now + rng.choice([0, 0, 0, 0, 0.1, 2])
            now = start + rng.choices([0, 0.0004, 0.3, 9], weights=[3, 1, 20, 1])[0]
            words.append(Word(start, now, text, 1.0))
        text = join_text(word.text for word in words)
        end = now + rng.choice([0, 0, 1])
        timed = rng.choice([tuple(words), None])
        segments.append(Segment(words[0].start, end, text, speaker, channel, timed))
    return segments


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize("language", VOCABULARIES)
@pytest.mark.slow
def test_any_speech_gives_readable_cues_and_loses_nothing(format, language):
    for seed in range(25):
        rng = random.Random(seed)
        speaker = rng.choice([None, "Speaker 1"])
        segments = random_speech(rng, VOCABULARIES[language], speaker)
        cues = read(format, *segments)

        assert all(0 < end - start <= 7000 for start, end, _ in cues), seed
        assert all(one[1] <= two[0] for one, two in pairwise(cues)), seed
        assert all(text.count("\n") <= 1 for *_, text in cues), seed
        lines = [line for *_, text in cues for line in text.split("\n")]
        assert all(0 < columns(line) <= 42 for line in lines), seed
        spoken = [line.removeprefix("Speaker 1:").strip() for line in lines]
        assert letters("".join(spoken)) == letters("".join(s.text for s in segments)), seed
        if language != "markup":
            assert not any(regex.match(r"[\p{M}\u200d。、？」?»,.ำๆょっー]", s) for s in spoken), (
                seed
            )
            assert not any(regex.search(r"[\u200d「«เไ]$", s) for s in spoken), seed
        if language in ("ja", "th"):
            assert not any(" " in line for line in spoken), seed

        content = subtitles(format, *segments)
        times = [cue[:2] for cue in cues]
        assert [cue[:2] for cue in by_ffmpeg(content)] == times, seed
        assert [cue[:2] for cue in by_pysubs2(content)] == times, seed


@pytest.mark.parametrize("text", MARKUP)
def test_markup_in_speech_or_a_name_is_shown_as_text(text):
    segment = Segment(0, 2, f"say {text}", speaker=text[:12], channel=0)
    for parse in (by_pysubs2, by_ffmpeg):
        [(_, _, shown)] = parse(subtitles("srt", segment))
        assert letters(shown) == letters(f"{text[:12]}: say {text}")
    [cue] = webvtt.from_string(subtitles("vtt", segment))
    assert letters(html.unescape(cue.text)) == letters(segment.text)
    assert letters(html.unescape(cue.voice)) == letters(segment.speaker)


def test_cues_end_at_punctuation_and_lines_are_balanced():
    text = (
        "We have sent a new card to the address on your account. "
        "It should reach you by the end of next week."
    )
    assert [text for *_, text in read("vtt", Segment(0, 6, text))] == [
        "We have sent a new card to\nthe address on your account.",
        "It should reach you by\nthe end of next week.",
    ]


def test_cues_follow_word_times_and_leave_a_pause_empty():
    words = (Word(1, 1.4, "One", 1), Word(1.4, 2, "moment.", 1), Word(5, 6, "Done.", 1))
    assert read("srt", Segment(0.5, 6.5, "One moment. Done.", words=words)) == [
        (1000, 2000, "One moment."),
        (5000, 6000, "Done."),
    ]


def test_without_word_times_cues_share_the_segment_by_length():
    assert read("srt", Segment(10, 20, "Not yet, no. Maybe by the 3rd!!!")) == [
        (10000, 13846, "Not yet, no."),
        (13846, 20000, "Maybe by the 3rd!!!"),
    ]


def test_speakers_who_talk_at_once_keep_their_own_times():
    both = Segment(0, 5, "Let me look.", "Agent", 0), Segment(2, 3, "Sure.", "Caller", 1)
    assert read("srt", *both) == [(0, 5000, "Agent: Let me look."), (2000, 3000, "Caller: Sure.")]
    assert [cue.voice for cue in webvtt.from_string(subtitles("vtt", *both))] == ["Agent", "Caller"]


def test_a_long_name_is_shortened_to_leave_room_for_speech():
    assert read("srt", Segment(0, 1, "Hi.", "N" * 100, 0)) == [(0, 1000, "N" * 23 + "…: Hi.")]


def test_a_short_cue_lingers_but_not_into_the_next():
    cues = read("srt", Segment(0, 0.1, "A"), Segment(0.3, 0.3, "B"), Segment(5, 6, "C"))
    assert [cue[:2] for cue in cues] == [(0, 300), (300, 1000), (5000, 6000)]


def test_a_number_on_the_last_line_is_not_taken_for_an_index():
    [(_, _, text)] = read("srt", Segment(0, 5, "The number on the card is " + "4" * 20))
    assert letters(text).endswith("4" * 20)


def test_rounding_carries_into_the_hour():
    segment = Segment(59.9996, 61, "A"), Segment(3598, 3599.9999, "B")
    assert "00:01:00,000 --> 00:01:01,000" in subtitles("srt", *segment)
    assert "00:59:58.000 --> 01:00:00.000" in subtitles("vtt", *segment)


@pytest.mark.parametrize("segments", [(), (Segment(0, 1, " \n"),)])
def test_a_transcript_without_speech_parses_and_shows_nothing(segments):
    srt, vtt = subtitles("srt", *segments), subtitles("vtt", *segments)
    assert by_pysubs2(srt) == [(0, 1, "")]
    assert by_ffmpeg(srt) == by_ffmpeg(vtt) == by_webvtt(vtt) == by_pysubs2(vtt) == []
    assert subtitles("txt", *segments) == ""
