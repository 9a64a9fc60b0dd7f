import io
import json
import random
from dataclasses import asdict, replace

import numpy as np
import pytest

from earmark.audio import seeking, track
from earmark.audio.bookmarks import Bookmark
from earmark.audio.decode import Decoder
from earmark.domain.options import FileLimits
from tests.support.media import RATE, CountingFile, encode, noise, tone

BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}


@pytest.fixture(autouse=True)
def frequent_bookmarks(monkeypatch):
    monkeypatch.setattr(track, "_BOOKMARK_SECONDS", 2)


def sound(seconds, rate=RATE, seed=0):
    """Noise, so that a shift by one sample shows."""
    return tone(seconds, rate=rate) + noise(seconds, 0.05, seed, rate)


def read(file, bookmark=None):
    with Decoder(file, FileLimits(), bookmark) as decoder:
        return decoder, np.concatenate(list(decoder), axis=1)


def bookmarks(decoder):
    """Each bookmark that a checkpoint could hold, as it comes back from the database."""
    found = [decoder.bookmark_before(second * RATE) for second in range(int(decoder.seconds))]
    stored = dict.fromkeys(json.dumps(asdict(each)) for each in found if each)
    return [Bookmark.from_json(json.loads(each)) for each in stored]


def check(data, warnings=()):
    first, whole = read(io.BytesIO(data))
    assert [notice.code for notice in first.warnings] == list(warnings)
    found = bookmarks(first)
    assert len(found) > 1
    for bookmark in found:
        resumed, rest = read(io.BytesIO(data), bookmark)
        assert resumed.first_sample == bookmark.first_sample > 0
        assert (resumed.seconds, resumed.warnings) == (first.seconds, first.warnings)
        expected = whole[:, resumed.first_sample :]
        if first.is_repeatable:
            assert np.array_equal(rest, expected)
        else:
            assert np.std(rest - expected) < np.std(np.diff(expected)) / 2


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("wav", "pcm_s24le", 44_101),
        ("wav", "pcm_mulaw", 8_000),
        ("wav", "adpcm_ima_wav", 8_000),
        ("wav", "adpcm_ms", 8_000),
        ("wav", "g722", 16_000),
        ("aiff", "pcm_s16be", 22_050),
        ("caf", "alac", 16_000),
        ("flac", "flac", 16_000),
        ("wv", "wavpack", 44_100),
        ("mp3", "mp3", 44_100),
        ("mp3", "mp3", 8_000),
        ("adts", "aac", 16_000),
        ("mp4", "aac", 16_000),
        ("ogg", "libopus", 16_000),
        ("webm", "libopus", 16_000),
        ("asf", "wmav2", 44_100),
        ("mpegts", "mp2", 48_000),
    ],
)
def test_a_seek_gives_the_rest_of_the_recording(container, codec, rate, monkeypatch):
    monkeypatch.setattr(seeking, "by_skipping", lambda *_: pytest.fail("The seek failed"))
    bit_rate = 64_000 if codec == "wmav2" else None
    check(encode(sound(9.3, rate), container, codec, rate=rate, bit_rate=bit_rate, layout="mono"))


@pytest.mark.parametrize("kind", ["wav pcm_s16le", "flac flac", "mp3 mp3", "mp4 aac"])
def test_packets_are_skipped_where_a_seek_fails(kind, monkeypatch):
    monkeypatch.setattr(seeking, "by_seeking", lambda *_: None)
    check(encode(sound(9), *kind.split()))


def test_a_late_start_and_gaps_stay_on_the_timeline():
    def retime(time):
        return time + 5 + 7.3 * (time > 4) + 0.4 * (time > 8)

    check(encode(sound(14), "matroska", "flac", retime=retime))


def test_an_absurd_gap_before_the_bookmark_is_still_reported():
    data = encode(sound(9), "matroska", "flac", retime=lambda time: time + 900_000 * (time > 1))
    check(data, ["damaged"])


@pytest.mark.parametrize("kind", ["mp3 mp3", "flac flac", "ogg flac", "mp4 aac"])
def test_damage_counts_on_either_side_of_the_bookmark(kind):
    data = bytearray(encode(sound(14), *kind.split()))
    middle, size = len(data) * 45 // 100, len(data) // 25
    data[middle : middle + size] = random.Random(1).randbytes(size)
    check(bytes(data), ["damaged"])


def test_a_sample_that_is_no_number_is_reported_wherever_the_bookmark_lies():
    samples = sound(9)
    samples[round(3.5 * RATE)] = np.nan
    check(encode(samples, "wav", "pcm_f32le"), ["damaged"])


@pytest.mark.parametrize("kind", ["wav pcm_s16le", "mp3 mp3", "flac flac"])
def test_a_truncated_file_still_says_so(kind):
    data = encode(sound(18), *kind.split())
    check(data[: len(data) // 2 + 1], ["truncated"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mp3 mp3", "adts aac", "ogg libopus"])
def test_joined_files_may_differ_in_rate_and_channels(kind):
    first = encode(sound(7.1, 48_000), *kind.split(), rate=48_000)
    check(first + encode([sound(7, 24_000)] * 2, *kind.split(), rate=24_000) + first)


def test_a_bookmark_that_cannot_be_found_again_costs_only_time():
    data = encode(sound(9), "mp3", "mp3")
    first, whole = read(io.BytesIO(data))
    bookmark = bookmarks(first)[-1]
    moved = replace(bookmark.after, position=bookmark.after.position + 1)
    for stale in (replace(bookmark, after=moved), replace(bookmark, fingerprint="other")):
        resumed, samples = read(io.BytesIO(data), stale)
        assert resumed.first_sample == 0
        assert np.array_equal(samples, whole)


def test_a_resumed_decoder_makes_bookmarks_of_its_own():
    data = encode(sound(16, 22_050), "mp3", "mp3", rate=22_050)
    first, whole = read(io.BytesIO(data))
    second, _ = read(io.BytesIO(data), bookmarks(first)[0])
    third, rest = read(io.BytesIO(data), bookmarks(second)[-1])
    assert third.first_sample > 12 * RATE
    assert np.array_equal(rest, whole[:, third.first_sample :])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wav pcm_s16le", "mp3 mp3"])
def test_the_finished_part_is_not_read(kind):
    minute = encode(sound(60), *kind.split(), streamed=True, bit_rate=128_000, options=BARE_MP3)
    data = minute + minute[minute.index(b"data") + 8 if "wav" in kind else 0 :] * 4
    first, _ = read(io.BytesIO(data))
    file = CountingFile(data)
    read(file, bookmarks(first)[-1])
    assert file.count < len(data) / 5
