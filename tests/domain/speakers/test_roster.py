from dataclasses import replace

import pytest

from earmark import Segment, Speaker, Transcript

VOICES = (
    Segment(0, 1, "Hello?", "Speaker 1"),
    Segment(1, 2, "Thanks for calling. How can I help?", "Speaker 2"),
    Segment(2, 3, "Please hold."),
)
CALL = Transcript("t", "j", "p", "u", "en", 3, VOICES)


def test_stored_roles_are_kept_and_missing_ones_are_inferred():
    stored = CALL.to_json()
    unsure = [speaker | {"role": None} for speaker in stored.pop("speakers")]
    inferred = (Speaker("Speaker 1", "customer"), Speaker("Speaker 2", "agent"))
    assert Transcript.from_json(stored).speakers == inferred
    assert Transcript.from_json(stored | {"speakers": unsure}).to_json()["speakers"] == unsure


def test_the_list_follows_replaced_segments():
    assert replace(CALL, segments=VOICES[1:]).speakers == (Speaker("Speaker 2", "agent"),)


@pytest.mark.parametrize(
    "names", [("Agent", "Customer"), ("Agent",), ("Agent", "Sam"), ("Ann", "Bo", "Cy"), ("Bo",) * 2]
)
def test_a_client_that_applies_the_names_again_gets_the_servers_result(names):
    named = CALL.with_speakers(names)
    assert named.segments[2].speaker is None
    assert Transcript.from_json(named.to_json()).with_speakers(names) == named
