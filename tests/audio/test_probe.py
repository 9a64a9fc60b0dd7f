import errno
import io
import random
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import av
import numpy as np
import pytest

from earmark.audio.decode import Decoder
from earmark.audio.probe import probe
from earmark.audio.reader import Reader
from earmark.audio.source import open_container
from earmark.domain.errors import Unusable
from earmark.domain.options import AudioInfo, FileLimits
from tests.support.media import CountingFile, encode, noise, silence, tone, video_without_audio


def probed(data, **limits):
    return probe(io.BytesIO(data), FileLimits(**limits))


def refusal(data, **limits):
    with pytest.raises(Unusable) as caught:
        probed(data, **limits)
    return caught.value


def test_a_telephone_call_is_described():
    data = encode([tone(2, rate=8000)] * 2, "wav", "pcm_mulaw", rate=8000)
    assert probed(data) == AudioInfo("wav", "pcm_mulaw", 2, 8000, 2.0)


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (b"", "empty_file", "empty"),
        (b"Your link has expired.\n" * 20, "not_audio", "text"),
        (b'{"segments": []}', "not_audio", "text"),
        (b"1\n00:00:01,000 --> 00:00:02,000\nHello\n\n", "not_audio", "text"),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n", "not_audio", "text"),
        ("Notes on the call\n".encode("utf-16") * 9, "not_audio", "text"),
        ("会议记录\n".encode("utf-16") * 9, "not_audio", "text"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "not_audio", "image"),
        (b"%PDF-1.7\n" + bytes(99), "not_audio", "document"),
        (bytes(9000), "not_audio", "known format"),
        (b"#EXTM3U\n#EXTINF:1,\ncall.mp3\n", "playlist", "playlist"),
        (b"ffconcat version 1.0\nfile call.mp3\n", "playlist", "playlist"),
        (b"\xef\xbb\xbf[playlist]\nFile1=call.mp3\n", "playlist", "playlist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(data, code, cause):
    error = refusal(data)
    assert error.code == code
    assert cause in error.message


def test_random_bytes_are_never_audio():
    for seed in range(100):
        assert refusal(random.Random(seed).randbytes(50 + 97 * seed)).code == "not_audio"


def test_an_archive_of_recordings_is_not_a_recording():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("call.mp3", encode(tone(5), "mp3", "mp3"))
    assert "archive" in refusal(data.getvalue()).message


def test_ffmpeg_itself_may_not_follow_a_playlist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(encode(tone(1)))
    playlist = b"ffconcat version 1.0\nfile other.wav\n"
    with av.open(io.BytesIO(playlist)) as unguarded:
        assert unguarded.streams.audio
    with pytest.raises(av.FFmpegError):
        open_container(Reader(io.BytesIO(playlist), 0, len(playlist)))


def test_a_video_with_no_sound_is_refused():
    assert refusal(video_without_audio()).code == "no_audio_track"


def test_an_mp4_cut_off_before_its_index_is_refused():
    error = refusal(encode(noise(3), "mp4", "aac")[:5000])
    assert error.code == "unreadable_audio"
    assert "index" in error.message


def test_a_header_with_no_audio_is_refused():
    data = encode(tone(1))
    assert refusal(data[: data.index(b"data") + 8]).code == "unreadable_audio"


def test_an_unknown_codec_is_refused():
    data = encode(tone(1))
    assert refusal(data[:20] + b"\x77\x77" + data[22:]).code == "unsupported_audio"


def test_the_size_limit_is_exact():
    data = encode(tone(1))
    assert probed(data, max_bytes=len(data)).seconds == 1
    assert refusal(data, max_bytes=len(data) - 1).code == "too_large"


@pytest.mark.parametrize(
    "kind", ["wav pcm_s16le", "flac flac", "mp3 mp3", "mp4 aac", "webm libopus", "ogg libopus"]
)
def test_a_stated_length_over_the_limit_is_refused(kind):
    data = encode(tone(5), *kind.split())
    assert probed(data, max_seconds=6).seconds == pytest.approx(5, abs=0.2)
    assert refusal(data, max_seconds=4).code == "too_long"


def test_a_length_promised_by_a_truncated_file_is_no_reason_to_refuse_it():
    data = encode(noise(20), "mp3", "mp3")
    assert probed(data[: len(data) // 4], max_seconds=10).seconds == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("kind", ["webm libopus", "wav pcm_s16le", "adts aac", "flac flac"])
def test_a_streamed_file_gets_an_estimate(kind):
    data = encode(noise(30), *kind.split(), streamed=True)
    assert probed(data).seconds == pytest.approx(30, rel=0.1)


def test_the_first_bit_rate_of_an_mp3_is_not_taken_for_that_of_the_whole():
    bare = {"write_xing": "0", "id3v2_version": "0"}
    thin = encode(silence(10), "mp3", "mp3", bit_rate=8_000, options=bare)
    thick = encode(noise(10), "mp3", "mp3", bit_rate=128_000, options=bare)
    assert probed(thin + thick, max_seconds=40).seconds == pytest.approx(20, rel=0.25)


def test_a_long_file_is_not_read_through():
    file = CountingFile(encode(np.tile(tone(1), 600)))
    assert probe(file, FileLimits()).seconds == 600
    assert file.count < 2_000_000


@pytest.mark.parametrize("rf64", ["never", "always"])
def test_silence_after_the_stated_end_of_a_wav_is_not_searched_for_chunks(rf64):
    data = encode(tone(1), options={"rf64": rf64})
    if rf64 == "always":
        data = data[:28] + bytes(8) + data[36 : data.index(b"data") + 8] + bytes(32_000)
    file = CountingFile(data + bytes(299 * 32_000))
    assert probe(file, FileLimits()).seconds == pytest.approx(300, abs=0.1)
    assert file.count < 2_000_000


@pytest.fixture
def budget(monkeypatch):
    monkeypatch.setattr("earmark.audio.probe._BUDGET_BYTES", 600_000)
    return 600_000


@pytest.mark.parametrize(
    "kind",
    [
        "wav pcm_s16le",
        "caf pcm_s16le",
        "flac flac",
        "mp3 mp3",
        "adts aac",
        "ac3 ac3",
        "ogg libopus",
        "webm libopus",
        "mp4 aac",
        "mpegts mp2",
        "vob mp2",
        "avi mp3",
        "flv aac",
        "nut pcm_s16le",
    ],
)
def test_junk_is_read_only_up_to_the_budget(kind, budget):
    whole = encode(noise(1, rate=48_000), *kind.split(), rate=48_000, layout="mono")
    for junk in (bytes(2_000_000), random.Random(0).randbytes(2_000_000)):
        header_only, padded = CountingFile(whole[:40] + junk), CountingFile(whole + junk)
        with suppress(Unusable):
            probe(header_only, FileLimits())
        assert probe(padded, FileLimits()).seconds > 0
        assert max(header_only.count, padded.count) <= 2 * budget


def test_a_file_whose_audio_lies_beyond_the_budget_is_left_to_its_job(budget):
    head, mark, rest = encode(tone(5)).partition(b"data")
    file = CountingFile(head + b"JUNK\0\0\0\0" * 250_000 + mark + rest)
    assert 0 < probe(file, FileLimits()).seconds < 5
    assert file.count <= 2 * budget
    with Decoder(file, FileLimits()) as decoder:
        assert sum(block.shape[1] for block in decoder) == 5 * 16_000


def test_a_header_that_takes_too_much_cpu_time_is_not_read_to_its_end(monkeypatch):
    head, mark, rest = encode(tone(5)).partition(b"data")
    file = CountingFile(head + b"JUNK\0\0\0\0" * 250_000 + mark + rest)
    monkeypatch.setattr(time, "thread_time", lambda: file.count / 100_000)
    assert probe(file, FileLimits()).seconds > 0
    assert file.count < 300_000


def test_the_fragments_within_the_budget_are_not_taken_for_the_whole_mp4(budget):
    options = {"movflags": "empty_moov+skip_trailer", "frag_duration": "1000000"}
    data = encode(noise(60), "mp4", "alac", options=options, streamed=True, layout="mono")
    assert len(data) > 2 * budget
    assert probed(data).seconds == pytest.approx(60, rel=0.1)


def test_a_failing_disk_is_not_blamed_on_the_recording():
    class Failing(io.BytesIO):
        def read(self, size):
            if size > 4096:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="Input/output error"):
        probe(Failing(encode(tone(2))), FileLimits())


def test_probing_does_not_load_numpy():
    code = "import sys, earmark.audio.probe; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
