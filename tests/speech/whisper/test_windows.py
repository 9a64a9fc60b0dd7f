import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earmark.speech.vad import FRAME, frames
from earmark.speech.whisper.windows import SpeechRegion, Window, plan


def talk(*seconds):
    """Probabilities for a pause, speech, a pause and so on."""
    return np.concatenate([np.full(frames(s), i % 2, np.float32) for i, s in enumerate(seconds)])


def all_windows(probabilities, horizon=180):
    offset = 0
    while offset < len(probabilities):
        end = offset + frames(horizon)
        regions, cut = plan(probabilities[offset:end], offset, more=end <= len(probabilities))
        assert cut > offset
        offset = cut
        yield regions


@given(st.lists(st.floats(0.05, 100) | st.floats(0.05, 2), min_size=1, max_size=30))
def test_all_speech_lands_in_exactly_one_window_of_at_most_30_seconds(seconds):
    probabilities = talk(*seconds)
    taken = np.zeros(len(probabilities), int)
    for regions in all_windows(probabilities):
        assert sum(region.end - region.start for region in regions) <= frames(30)
        for region in regions:
            assert region.start <= region.speech_start < region.speech_end <= region.end
            taken[region.start : region.end] += 1
    assert taken.max() <= 1
    assert taken[probabilities == 1].all()


def test_scattered_turns_share_one_window():
    [regions] = all_windows(talk(10, 3, 40, 0.3, 60, 5, 20))
    assert [round(region.speech_seconds, 1) for region in regions] == [3, 0.3, 5]


def test_a_full_window_ends_in_the_longest_pause():
    first, second = all_windows(talk(0, 22, 0.3, 2, 1, 2, 0.3, 15))
    assert (len(first), len(second)) == (2, 2)


def test_a_last_word_is_not_left_alone_in_its_window():
    _, last = all_windows(talk(0, 20, 0.5, 8, 5, 0.5, 1))
    assert len(last) == 2


def test_unbroken_speech_is_halved_where_it_is_quietest():
    samples = np.ones(300 * FRAME, np.float32)
    samples[170 * FRAME : 171 * FRAME] = 0
    halves = Window((SpeechRegion(1000, 1010, 1290, 1300),), samples).halves()
    assert [half.regions for half in halves] == [
        (SpeechRegion(1000, 1010, 1170, 1170),),
        (SpeechRegion(1170, 1170, 1290, 1300),),
    ]
    assert [len(half.samples) for half in halves] == [170 * FRAME, 130 * FRAME]
