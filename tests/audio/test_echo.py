import io
import weakref

import numpy as np
import pytest

from earmark.audio.channels import Track, choose_tracks
from earmark.audio.decode import Decoder
from earmark.audio.echo import cancel
from earmark.audio.echo.cancel import without_echo
from earmark.audio.echo.delays import find_echoes
from earmark.domain.options import FileLimits
from earmark.speech.audio_buffer import CHUNK, AudioBuffer, first_sample_needed
from earmark.speech.vad import FRAME
from tests.support.media import RATE, babble, encode, noise, tone

SIDES = (Track(0, (1.0, 0.0)), Track(1, (0.0, 1.0)))


def voice(seconds, seed):
    """A buzz with some breath, which fills the telephone band as speech does."""
    return babble(seconds, seed=seed) * (1 + noise(seconds, level=0.3, seed=seed))


def call(*turns, seconds=12):
    sides = np.zeros((2, seconds * RATE), np.float32)
    for seed, (side, start, end) in enumerate(turns):
        sides[side, round(start * RATE) : round(end * RATE)] = voice(end - start, seed)
    return sides


TURNS = call((0, 0, 2), (1, 3, 5), (0, 6, 8), (1, 9, 11))


def heard(sides, db, ms, room=0.0):
    """Each side as the other one hears it."""
    response = np.ones(1)
    if room:
        tail = noise(room) * np.geomspace(1, 1e-3, round(room * RATE))
        response = np.append(1, tail / np.linalg.norm(tail)) / np.sqrt(2)
    response = np.pad(response, (round(ms * RATE / 1000), 0)) * 10 ** (-db / 20)
    size = 2 * sides.shape[1]
    echo = np.fft.irfft(np.fft.rfft(sides[::-1], size) * np.fft.rfft(response, size))
    return echo[:, : sides.shape[1]].astype(np.float32)


def coded(sides, *kind, **options):
    def one(side):
        with Decoder(io.BytesIO(encode(side, *kind, **options)), FileLimits()) as decoder:
            return np.pad(np.concatenate(list(decoder), axis=1)[0], (0, RATE))[: len(side)]

    return np.stack([one(side) for side in sides])


def decibels(samples, beside):
    return 10 * np.log10((samples**2).sum() / (beside**2).sum() + 1e-20)


def in_pauses(samples, clean):
    """The samples that lie well away from their own side's speech."""
    speaks = (clean != 0).reshape(2, -1, RATE // 4).any(axis=2)
    near = speaks | np.roll(speaks, 1, axis=1) | np.roll(speaks, -1, axis=1)
    return samples[~near.repeat(RATE // 4, axis=1)]


def assert_cleaned(clean, echo, *, within_db=-15):
    cleaned = without_echo(clean + echo)
    assert decibels(in_pauses(cleaned, clean), beside=in_pauses(echo, clean)) < -35
    for side, wanted in zip(cleaned, clean, strict=True):
        assert decibels(side - wanted, beside=wanted) < within_db


def midway(before, after):
    return np.hstack([before[:, : 6 * RATE], after[:, 6 * RATE :]])


ECHOES = {
    "loud and early": lambda: heard(TURNS, 6, 5),
    "loud and late": lambda: heard(TURNS, 6, 500),
    "faint": lambda: heard(TURNS, 40, 120),
    "crosstalk": lambda: heard(TURNS, 12, 0),
    "inverted": lambda: -heard(TURNS, 12, 33.3),
    "reverberant": lambda: heard(TURNS, 12, 80, room=0.4),
    "two reflections": lambda: heard(TURNS, 12, 20) + heard(TURNS, 18, 400),
    "changing": lambda: midway(heard(TURNS, 12, 60), heard(TURNS, 18, 260)),
    "beginning late": lambda: midway(0 * TURNS, heard(TURNS, 12, 180)),
    "through Opus": lambda: coded(heard(TURNS, 12, 200), "ogg", "libopus", bit_rate=12_000),
    "through MP3": lambda: coded(heard(TURNS, 12, 200), "mp3", "mp3", bit_rate=16_000),
    "distorted": lambda: heard(np.tanh(10 * TURNS) / 10, 10, 150),
}


@pytest.mark.parametrize("name", ECHOES)
def test_echo_is_removed_and_both_parties_are_kept(name):
    assert_cleaned(TURNS, ECHOES[name]())


def test_an_echo_that_goes_round_again_is_removed():
    echo = np.zeros_like(TURNS)
    for _ in range(6):
        echo = heard(TURNS + echo, 6, 300)
    assert_cleaned(TURNS, echo)


def test_a_delay_that_drifts_is_followed():
    times = np.arange(TURNS.shape[1])
    slower = np.stack([np.interp(times * (1 - 50e-6), times, side) for side in TURNS])
    assert_cleaned(TURNS, heard(slower, 12, 100))


@pytest.mark.parametrize("far", [1, 0.1], ids=["as loud", "quieter than the echo"])
def test_what_both_say_at_once_is_kept(far):
    clean = call((0, 0, 5), (1, 2, 4), (1, 6, 11), (0, 8, 9)) * np.float32([[1], [far]])
    assert_cleaned(clean, heard(clean, 12, 150))


def test_a_side_with_nothing_but_echo_falls_silent_and_the_other_is_untouched():
    clean = call((0, 0, 4), (0, 6, 10))
    echo = heard(clean, 10, 250)
    cleaned = without_echo(clean + echo)
    assert np.array_equal(cleaned[0], (clean + echo)[0])
    assert decibels(cleaned[1], beside=echo[1]) < -60


def test_each_party_to_a_conference_is_cleaned_of_the_others():
    clean = np.vstack([call((0, 0, 3), (1, 4, 7)), [np.pad(voice(3, 9), (8 * RATE, RATE))]])
    first, second = heard(clean[:2], 12, 90)[::-1]
    cleaned = without_echo(clean + np.stack([0 * first, 0 * first, first + second]))
    assert decibels(cleaned[2] - clean[2], beside=clean[2]) < -30


NO_ECHO = {
    "turns": TURNS,
    "hiss": TURNS + [noise(12, 0.002, seed) for seed in (1, 2)],
    "both at once": np.stack([voice(12, 1), voice(12, 2)]),
    "a shared tone": TURNS + tone(12, level=0.05),
    "identical": TURNS[[0, 0]],
    "silence": 0 * TURNS,
    "one frame": TURNS[:, :FRAME],
    "mono": TURNS[:1],
}


@pytest.mark.parametrize("name", NO_ECHO)
def test_audio_with_no_echo_keeps_its_samples(name):
    assert np.array_equal(without_echo(NO_ECHO[name].copy()), NO_ECHO[name])


def test_the_direction_and_delay_are_found():
    (echo,) = find_echoes(TURNS + heard(TURNS * np.float32([[0], [1]]), 20, 480))
    assert (echo.source, echo.target, echo.delay) == (1, 0, 0.48 * RATE)


@pytest.mark.parametrize("ms", [5, 40, 500])
def test_a_call_with_loud_echo_has_two_sides(ms):
    file = io.BytesIO(encode(TURNS + heard(TURNS, 6, ms)))
    assert choose_tracks(file, "auto", FileLimits()) == SIDES


@pytest.mark.parametrize("ms", [5, 15, 30])
def test_a_delayed_copy_is_not_a_second_party(ms):
    both = TURNS.sum(axis=0, keepdims=True)
    file = io.BytesIO(encode(np.vstack([both, heard(both, 3, ms)])))
    (track,) = choose_tracks(file, "auto", FileLimits())
    assert track.channel is None


@pytest.mark.slow
def test_a_resumed_buffer_holds_the_same_cleaned_samples():
    clean = np.tile(TURNS, 3)
    recorded = clean + heard(clean, 10, 300)
    first = first_sample_needed(CHUNK)
    held = []
    for buffer in AudioBuffer([recorded], SIDES), AudioBuffer([recorded[:, first:]], SIDES, first):
        buffer.advance_to(CHUNK)
        end = buffer.read_to(2 * CHUNK)
        held.append(np.stack([buffer.samples(side, CHUNK, end) for side in (0, 1)]))
    assert np.array_equal(*held)
    wanted = clean[:, CHUNK * FRAME :]
    assert decibels(held[0] - wanted, beside=wanted) < -20


@pytest.mark.parametrize("length", [0, 1, 1024, 3000])
def test_no_echo_is_found_beyond_the_end_of_a_scrap(length):
    for delay in (33, 132, 205):
        for sound in (np.ones(length), np.sin(np.arange(length))):
            for gain in (1, 0.3, 1e-4):
                sides = np.float32([sound, gain * np.pad(sound, (delay, 0))[:length]])

                assert all(echo.delay < length for echo in find_echoes(sides))
                assert without_echo(sides).shape == sides.shape


def test_the_pairs_of_very_many_tracks_are_not_searched(monkeypatch):
    monkeypatch.setattr(cancel, "find_echoes", lambda _: pytest.fail("They were searched."))
    tracks = np.tile(voice(1, 0), (64, 1))

    assert without_echo(tracks) is tracks


def test_a_canceller_is_held_for_each_track_and_not_for_each_pair(monkeypatch):
    held, counts = weakref.WeakSet(), []

    class Counted(cancel._Canceller):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            held.add(self)
            counts.append(len(held))

    monkeypatch.setattr(cancel, "_Canceller", Counted)
    monkeypatch.setattr(cancel, "_ROUNDS", 1)
    without_echo(np.float32([np.pad(voice(1, 0), (400 * n, 400 * (6 - n))) for n in range(6)]))

    assert len(counts) >= 15
    assert max(counts) <= 8
