from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from earmark.domain.corrections import reworded
from earmark.domain.transcript import Segment, Word

WORDS = (Word(1, 2, "call", 0.5), Word(2, 4, "aider", 0.2), Word(5, 6, "now", 0.9))
HEARD = Segment(0, 7, "call aider now", words=WORDS)


def test_words_that_stay_keep_their_times_and_new_ones_share_the_rest():
    assert reworded(HEARD, "Call Ada Lee now!").words == (
        Word(1, 2, "Call", 0.5),
        Word(2, 3, "Ada", 1.0),
        Word(3, 4, "Lee", 1.0),
        Word(5, 6, "now!", 0.9),
    )


@given(st.lists(st.sampled_from(["call", "aider", "now", "x", "-", "你好。"]), max_size=8))
def test_words_spell_the_text_in_order_within_the_segment(pieces):
    words = reworded(HEARD, " ".join(pieces)).words
    assert "".join(word.text for word in words) == "".join(pieces)
    times = [0, *(time for word in words for time in (word.start, word.end)), 7]
    assert all(earlier <= later for earlier, later in pairwise(times))
