import errno
import io
import random
import struct
import tracemalloc

import numpy as np
import pytest

from earmark.audio.decode import Decoder
from earmark.audio.resample import SAMPLE_RATE
from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from tests.support.media import encode, noise, several_tracks, silence, tone

BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}


def beeps(rate=16_000):
    """Eight seconds of faint noise, with beeps that begin at 1 s and at 6 s."""
    samples = noise(8, level=0.01, rate=rate)
    for second in (1, 6):
        samples[second * rate : (second + 1) * rate] += tone(1, rate=rate)
    return samples


def decode(data, **limits):
    with Decoder(io.BytesIO(data), FileLimits(**limits)) as decoder:
        samples = np.concatenate(list(decoder), axis=1)
    assert samples.shape == (decoder.channels, round(decoder.seconds * SAMPLE_RATE))
    assert samples.dtype == np.float32
    return samples, [notice.code for notice in decoder.warnings]


def check(data, *, at=(1, 6), seconds=8, warnings=()):
    samples, codes = decode(data)
    loud = np.flatnonzero(np.abs(samples[0]) > 0.15) / SAMPLE_RATE
    assert list(loud[np.diff(loud, prepend=-9) > 0.5]) == pytest.approx(at, abs=0.2)
    assert samples.shape[1] / SAMPLE_RATE == pytest.approx(seconds, abs=0.3)
    assert codes == list(warnings)


def id3(size):
    body = b"APIC" + struct.pack(">IH", size, 0) + random.Random(0).randbytes(size)
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("wav", "pcm_s24le", 96_000),
        ("wav", "pcm_f32le", 16_000),
        ("wav", "pcm_u8", 11_025),
        ("wav", "pcm_mulaw", 8_000),
        ("wav", "pcm_alaw", 8_000),
        ("wav", "adpcm_ima_wav", 8_000),
        ("wav", "g722", 16_000),
        ("wav", "g726", 8_000),
        ("w64", "pcm_s16le", 16_000),
        ("aiff", "pcm_s16be", 22_050),
        ("au", "pcm_mulaw", 8_000),
        ("caf", "pcm_s16le", 16_000),
        ("flac", "flac", 16_000),
        ("mp3", "mp3", 44_100),
        ("mp3", "mp3", 8_000),
        ("adts", "aac", 16_000),
        ("mp4", "aac", 16_000),
        ("ogg", "libopus", 48_000),
        ("webm", "libopus", 16_000),
        ("asf", "wmav2", 44_100),
        ("mpegts", "mp2", 48_000),
    ],
)
def test_a_healthy_file_decodes_without_a_warning(container, codec, rate):
    bit_rate = 64_000 if codec == "wmav2" else 32_000 if codec == "g726" else None
    check(encode(beeps(rate), container, codec, rate=rate, bit_rate=bit_rate))


def test_samples_at_16_khz_pass_unchanged():
    samples = np.stack([noise(2.5, seed=seed) for seed in range(10)])
    assert np.array_equal(decode(encode(samples, "wav", "pcm_f32le", layout="5.1.4"))[0], samples)


def test_decoding_again_gives_the_same_samples():
    data = encode(beeps(44_100), "mp4", "aac", rate=44_100)
    assert np.array_equal(decode(data)[0], decode(data)[0])


def test_the_default_track_is_the_one_decoded():
    check(several_tracks([tone(8), beeps()], default=1), warnings=["track_left_out"])


def test_tags_need_not_be_utf8():
    check(encode(beeps(), tags={"title": "R?union"}).replace(b"R?union", b"R\xe9union"))


@pytest.mark.parametrize("kind", ["webm libopus", "flac flac", "mp3 mp3", "au pcm_s16be"])
def test_a_streamed_file_is_whole(kind):
    check(encode(beeps(), *kind.split(), streamed=True))


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 32_000])
def test_a_wav_whose_size_was_never_finished_is_whole(size):
    head, _, tail = encode(beeps()).partition(b"data")
    check(head + b"data" + struct.pack("<I", size) + tail[4:])


def test_a_chunk_after_the_audio_of_a_wav_is_not_played():
    check(encode(beeps()) + b"iXML" + struct.pack("<I", 40_000) + b"x" * 40_000)


@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_audio_that_starts_after_the_picture_stays_late(container):
    data = encode(beeps(), container, "aac", retime=lambda time: time + 5, video_seconds=13)
    check(data, at=(6, 11), seconds=13)


@pytest.mark.parametrize("kind", ["mpegts aac", "webm libopus"])
def test_a_running_clock_is_not_a_late_start(kind):
    check(encode(beeps(), *kind.split(), retime=lambda time: time + 80_000))


def with_gap(seconds):
    return encode(beeps(), "webm", "libopus", retime=lambda time: time + seconds * (time > 4))


def test_a_gap_in_the_timestamps_is_filled():
    check(with_gap(10), at=(1, 16), seconds=18)


def test_an_absurd_gap_is_closed_and_reported():
    check(with_gap(900_000), warnings=["damaged"])


def test_a_long_gap_costs_no_memory():
    with Decoder(io.BytesIO(with_gap(1800)), FileLimits()) as decoder:
        tracemalloc.start()
        longest = max(block.shape[1] for block in decoder)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert decoder.seconds == pytest.approx(1808, abs=0.1)
    assert longest <= 2 * SAMPLE_RATE
    assert peak < 2_000_000


def test_decoding_stops_at_the_limit():
    with Decoder(io.BytesIO(with_gap(1800)), FileLimits(max_seconds=20)) as decoder:
        with pytest.raises(Unusable) as caught:
            list(decoder)
        assert caught.value.code == "too_long"
        assert decoder.seconds < 22


@pytest.mark.parametrize("kind", ["mp3 mp3", "adts aac", "ogg libopus"])
def test_joined_files_may_differ_in_rate_and_channels(kind):
    first = encode(beeps(48_000)[: 4 * 48_000], *kind.split(), rate=48_000)
    second = encode([beeps(24_000)[4 * 24_000 :]] * 2, *kind.split(), rate=24_000)
    check(first + second)


def test_pictures_and_tags_around_an_mp3_are_not_damage():
    first, second = (encode(half, "mp3", "mp3", options=BARE_MP3) for half in np.split(beeps(), 2))
    items = random.Random(0).randbytes(40_000)
    ape = items + b"APETAGEX" + struct.pack("<4IQ", 2000, len(items) + 32, 1, 0, 0)
    trailer = b"TAG" + bytes(125)
    check(id3(2_000_000) + first + trailer + id3(50_000) + second + ape + trailer)


@pytest.mark.parametrize("kind", ["mp3 mp3", "mp4 aac", "flac flac", "ogg libopus"])
def test_speech_after_damage_keeps_its_place(kind):
    data = bytearray(encode(beeps(), *kind.split()))
    middle = len(data) * 45 // 100
    data[middle : middle + 2000] = random.Random(1).randbytes(2000)
    check(bytes(data), warnings=["damaged"])


@pytest.mark.parametrize(
    "kind",
    [
        "wav pcm_s16le",
        "w64 pcm_s16le",
        "aiff pcm_s16be",
        "au pcm_s16be",
        "caf pcm_s16le",
        "mp3 mp3",
        "flac flac",
        "ogg libopus",
        "webm libopus",
    ],
)
def test_a_truncated_file_gives_what_it_has_and_says_so(kind):
    data = encode(noise(8), *kind.split())
    samples, warnings = decode(data[: len(data) // 2 + 1])
    assert 2.9 < samples.shape[1] / SAMPLE_RATE < 4.2
    assert warnings == ["truncated"]


def test_a_truncated_mp4_with_its_index_first_gives_what_it_has():
    options = {"movflags": "empty_moov", "frag_duration": "1000000"}
    data = encode(noise(8), "mp4", "aac", options=options)
    samples, warnings = decode(data[: len(data) * 55 // 100])
    assert 3.5 < samples.shape[1] / SAMPLE_RATE < 5
    assert warnings == ["truncated"]


def test_an_mp3_is_not_held_to_a_length_guessed_from_its_bit_rate():
    thin = encode(silence(4), "mp3", "mp3", bit_rate=8_000, options=BARE_MP3)
    thick = encode(beeps()[64_000:], "mp3", "mp3", bit_rate=128_000, options=BARE_MP3)
    check(thin + thick, at=(6,))


def test_samples_that_are_not_numbers_become_silence():
    samples = beeps()
    samples[[50_000, 50_001, 20_000]] = np.nan, np.inf, 1e30
    data = encode(samples, "wav", "pcm_f32le")
    check(data, warnings=["damaged"])
    assert np.abs(decode(data)[0]).max() <= 4


def test_a_file_in_which_nothing_decodes_is_refused():
    data = bytearray(encode(noise(2), "mp4", "aac"))
    start, end = data.index(b"mdat") + 4, data.rindex(b"moov") - 4
    data[start:end] = bytes(end - start)
    with pytest.raises(Unusable) as caught:
        decode(bytes(data))
    assert caught.value.code == "unreadable_audio"


def test_a_disk_that_fails_midway_is_not_the_end_of_the_recording():
    class Failing(io.BytesIO):
        def read(self, size):
            if 1_000_000 < self.tell() < 1_500_000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with (
        Decoder(Failing(encode(silence(60))), FileLimits()) as decoder,
        pytest.raises(OSError, match="Input/output error"),
    ):
        list(decoder)
