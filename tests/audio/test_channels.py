import io
import json

import numpy as np
import pytest

from earmark.audio import decode, resample
from earmark.audio.channels import Track, choose_tracks, open_tracks
from earmark.domain.options import FileLimits
from tests.support.media import RATE, babble, encode, noise, silence, tone

LEFT, RIGHT = Track(0, (1.0, 0.0)), Track(1, (0.0, 1.0))


def tracks(samples, *kind, mode="auto", **options):
    return choose_tracks(io.BytesIO(encode(samples, *kind, **options)), mode, FileLimits())


def conversation(parties=2):
    """Each party speaks twice for two seconds, in turn, with short pauses."""
    sides = np.zeros((parties, 2 * parties, 5 * RATE // 2), dtype=np.float32)
    for turn in range(2 * parties):
        sides[turn % parties, turn, : 2 * RATE] = babble(2, seed=turn)
    return sides.reshape(parties, -1)


def delayed(samples, count):
    return np.roll(samples, count, axis=-1)


def in_a_room(samples, seed):
    response = noise(0.4, seed=seed) * np.geomspace(0.2, 0.0002, 6400)
    response[seed] += 0.5
    size = 2 * len(samples)
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]


CALL = conversation()
VOICE = CALL.sum(axis=0)
HISS = np.stack([noise(10, level=0.002, seed=seed) for seed in (1, 2)])
MUSIC = np.stack([tone(10, 330, 0.02), tone(10, 495, 0.02)])

CALLS = {
    "clean": CALL,
    "noisy": CALL + HISS,
    "crosstalk": CALL + 0.25 * CALL[::-1] + HISS,
    "echo": CALL + 0.2 * delayed(CALL[::-1], 3000),
    "one side faint": CALL * [[1], [0.02]],
    "long jingle first": np.hstack([[tone(30)] * 2, CALL]),
    "both talk throughout": np.stack([babble(10, seed=1), babble(10, seed=2)]),
    "second party late": np.hstack([np.tile([VOICE, 0.1 * VOICE], 15), CALL + 0.1 * CALL[::-1]]),
    "long": np.tile(CALL, 14),
}
ONE_SIGNAL = {
    "identical": [VOICE, VOICE],
    "panned": [VOICE, 0.3 * VOICE] + HISS / 2,
    "inverted": [VOICE, -VOICE],
    "delayed": [VOICE, delayed(VOICE, 40)],
    "room": [in_a_room(VOICE, 1), in_a_room(VOICE, 9)],
    "over music": VOICE + MUSIC,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_split(name):
    assert tracks(CALLS[name]) == (LEFT, RIGHT)


@pytest.mark.parametrize("name", ONE_SIGNAL)
def test_one_signal_is_one_track_that_does_not_cancel(name):
    samples = np.array(ONE_SIGNAL[name], dtype=np.float32)
    (track,) = tracks(samples)
    assert track.channel is None
    assert track.mix(samples).std() > 0.6 * samples[0].std()


@pytest.mark.parametrize("kind", ["mp3 mp3", "adts aac", "ogg libopus"])
def test_lossy_coding_changes_no_choice(kind):
    assert tracks(CALL, *kind.split(), bit_rate=32_000) == (LEFT, RIGHT)
    (track,) = tracks([VOICE, -0.4 * VOICE], *kind.split(), bit_rate=32_000)
    assert track.channel is None


@pytest.mark.parametrize("other", [silence(10), HISS[0]], ids=["silence", "hiss"])
def test_the_only_channel_with_sound_is_taken_alone(other):
    assert tracks([other, VOICE]) == (RIGHT,)


@pytest.mark.parametrize("seconds", [0.01, 3])
def test_silence_is_one_track(seconds):
    assert tracks([silence(seconds)] * 2) == (Track(None, (0.5, 0.5)),)


def test_surround_is_mixed_with_the_dialogue_in_front():
    beds = [noise(10, level=0.03, seed=seed) for seed in range(4)]
    samples = [*beds[:2], VOICE, tone(10, 50), *beds[2:]]
    (track,) = tracks(samples, "flac", "flac", layout="5.1")
    assert track.channel is None
    assert track.weights[2] >= 0.5


@pytest.mark.parametrize(("parties", "layout"), [(3, "3.0"), (4, "quad"), (6, "5.1")])
def test_a_conference_is_split_whatever_its_layout_is_called(parties, layout):
    chosen = tracks(conversation(parties), layout=layout)
    assert [track.channel for track in chosen] == list(range(parties))


def test_a_party_recorded_twice_is_transcribed_once():
    chosen = tracks(CALL[[0, 0, 1, 1]], layout="quad")
    assert chosen == (Track(0, (0.5, 0.5, 0, 0)), Track(2, (0, 0, 0.5, 0.5)))


def test_split_can_be_forced():
    assert tracks([VOICE, VOICE], mode="split") == (LEFT, RIGHT)


def test_a_forced_mix_keeps_both_parties_and_does_not_cancel():
    assert tracks(CALL, mode="mix") == (Track(None, (0.5, 0.5)),)
    (track,) = tracks([VOICE, -VOICE], mode="mix")
    assert np.allclose(np.abs(track.mix(np.stack([VOICE, -VOICE]))), np.abs(VOICE))


@pytest.mark.parametrize("mode", ["auto", "mix", "split"])
def test_mono_is_not_decoded(mode):
    too_short_for_decoding = FileLimits(max_seconds=1)
    chosen = choose_tracks(io.BytesIO(encode(VOICE)), mode, too_short_for_decoding)
    assert chosen == (Track(None, (1.0,)),)


def test_a_track_survives_a_checkpoint():
    (track,) = tracks([VOICE, -VOICE])
    assert Track.from_json(json.loads(json.dumps(track.to_json()))) == track


@pytest.mark.parametrize(
    ("calls", "room", "passes"), [(1, 2**25, 1), (13, 2**25, 1), (1, 2**19, 2)]
)
def test_what_the_choice_decoded_is_reused_if_it_fits(monkeypatch, calls, room, passes):
    file = io.BytesIO(encode(np.tile(CALL, calls)))
    with decode.Decoder(file, FileLimits()) as plain:
        expected = np.concatenate(list(plain), axis=1)
    starts, convert = [], resample.Blocks.convert
    monkeypatch.setattr(resample.Blocks, "convert", lambda *a: starts.append(1) or convert(*a))
    monkeypatch.setattr(decode, "_MOST_PREVIEWED_BYTES", room)

    with open_tracks(file, "auto", FileLimits()) as (chosen, decoder):
        samples = np.concatenate(list(decoder), axis=1)

    assert chosen == (LEFT, RIGHT)
    assert np.array_equal(samples, expected)
    assert decoder.seconds == plain.seconds
    assert len(starts) == passes
