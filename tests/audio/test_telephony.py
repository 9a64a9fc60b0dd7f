import io
import json
import struct
from dataclasses import asdict

import av
import numpy as np
import pytest

from earmark.audio import track
from earmark.audio.bookmarks import Bookmark
from earmark.audio.channels import choose_tracks
from earmark.audio.formats import legs
from earmark.audio.formats.signatures import has_header
from earmark.audio.probe import probe
from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from earmark.domain.raw import AudioFile, RawFormat
from tests.audio.test_decode import BARE_MP3, beeps, check, decode
from tests.audio.test_resuming import bookmarks, read, sound
from tests.audio.test_resuming import check as check_resuming
from tests.support.media import RATE, babble, encode, noise, several_tracks, silence, tone

LIMITS = FileLimits()
# A frame of silence, as every GSM encoder writes it.
GSM_FRAME = bytes.fromhex("d820a2e15a" + "50004924924924" * 4)


def headerless(samples, muxer, codec, rate=8000, bit_rate=None):
    return encode(samples, muxer, codec, rate=rate, layout="mono", bit_rate=bit_rate)


def decode_raw(tmp_path, data, raw_format):
    (path := tmp_path / "recording").write_bytes(data)
    with AudioFile(path, raw_format) as file:
        decoder, samples = read(file)
        assert probe(file, LIMITS, raw_format).seconds == pytest.approx(decoder.seconds, abs=0.05)
    assert decoder.warnings == ()
    return samples[0]


def joined(*parts):
    table = legs.header([(raw and RawFormat.parse(raw), len(data)) for data, raw in parts])
    return table + b"".join(data for data, _ in parts)


def likeness(a, b):
    return max(np.corrcoef(a[late : late + 8000], b[:8000])[0, 1] for late in range(130))


@pytest.mark.parametrize(
    ("name", "muxer", "codec", "rate", "bit_rate"),
    [
        ("a.alaw", "alaw", "pcm_alaw", 8000, None),
        ("a.PCMU", "mulaw", "pcm_mulaw", 8000, None),
        ("a.sln", "s16le", "pcm_s16le", 8000, None),
        ("a.sln44", "s16le", "pcm_s16le", 44_100, None),
        ("a.r24", "s24le", "pcm_s24le", 24_000, None),
        ("a.r32", "s32le", "pcm_s32le", 32_000, None),
        ("a.G722", "g722", "g722", 16_000, None),
        ("a.g726-32", "g726le", "g726le", 8000, 32_000),
        ("a.g726-24", "g726le", "g726le", 8000, 24_000),
        ("a.AAL2-G726-40", "g726", "g726", 8000, 40_000),
        ("a.G723", "g723_1", "g723_1", 8000, 6300),
    ],
)
def test_an_extension_names_the_codec_and_rate(name, muxer, codec, rate, bit_rate, tmp_path):
    data = headerless(babble(1.5, rate=rate), muxer, codec, rate, bit_rate)
    samples = decode_raw(tmp_path, data, RawFormat.for_name(name))
    assert len(samples) == pytest.approx(1.5 * RATE, rel=0.03)
    assert likeness(samples, babble(1.5)) > 0.8


@pytest.mark.parametrize(
    ("text", "frame", "seconds"),
    [
        ("gsm", GSM_FRAME, 0.02),
        ("g729", bytes.fromhex("7852 80a0 00fa c200 07d6"), 0.01),
        ("ilbc20", bytes(range(2, 78, 2)), 0.02),
        ("ilbc30", bytes(range(2, 102, 2)), 0.03),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_few_frames_of_a_codec_are_read(text, frame, seconds, tmp_path):
    samples = decode_raw(tmp_path, 20 * frame, RawFormat.parse(text))
    assert len(samples) == pytest.approx(20 * seconds * RATE, abs=2)


def test_vox_is_oki_adpcm_with_the_high_half_of_a_byte_first(tmp_path):
    data = bytes.fromhex("3333bbbb") * 750  # Four steps up and four down.
    samples = decode_raw(tmp_path, data, RawFormat.parse("vox:6k"))
    assert len(samples) == RATE
    assert np.argmax(np.abs(np.fft.rfft(samples - samples.mean()))) == 750


@pytest.mark.parametrize("kind", ["wav pcm_s16le", "mp3 mp3", "adts aac", "ac3 ac3", "mpegts mp2"])
def test_a_header_outranks_the_name(kind, tmp_path):
    options = BARE_MP3 if kind == "mp3 mp3" else None
    data = encode(babble(2, rate=32_000), *kind.split(), rate=32_000, options=options)
    assert has_header(data)
    (path := tmp_path / "call.alaw").write_bytes(data)
    with AudioFile(path, RawFormat.for_name(path.name)) as file:
        assert np.array_equal(read(file)[1], decode(data)[0])


@pytest.mark.parametrize("kind", ["alaw pcm_alaw", "mulaw pcm_mulaw", "s16le pcm_s16le"])
@pytest.mark.parametrize("level", [0, 0.0003, 0.003])
def test_samples_that_begin_quietly_are_never_taken_for_another_format(kind, level):
    samples = np.concatenate([noise(1, level, rate=8000), babble(2, rate=8000)])
    data = headerless(samples, *kind.split())
    assert not has_header(data)
    with pytest.raises(Unusable) as refusal:
        probe(io.BytesIO(data), LIMITS)
    assert refusal.value.code == "not_audio"


def test_gsm_is_still_known_by_its_content():
    assert has_header(50 * GSM_FRAME)
    assert decode(50 * GSM_FRAME)[0].shape == (1, RATE)


@pytest.mark.parametrize("start", [b"\xff\xd8\xff", b"\xfe\xff" + b"\1\0" * 9, b"caff", b"ID3U"])
def test_samples_may_begin_like_another_kind_of_file(start, tmp_path):
    data = start.ljust(8000, b"\xff")
    assert len(decode_raw(tmp_path, data, RawFormat.parse("ulaw"))) == RATE


@pytest.mark.parametrize(
    ("data", "raw", "cause"),
    [
        (b"<html>Not found</html>\n", "alaw", "text"),
        (b"%PDF-1.7\n" + bytes(999), "alaw", "a document"),
        (b"\x02#!SILK_V3\x0c\0" + bytes(999), None, "SILK"),
        (b"#!SILK_V3\x0c\0" + bytes(999), "alaw", "SILK"),
        (b"#!AMR\n\x02#!SILK_V3\x0c\0" + bytes(999), None, "SILK"),
        (9 * (b"\0\0\0\x1e\0\x18" + bytes(range(24))), "g723", "Asterisk's own framing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_what_the_file_is(data, raw, cause):
    with pytest.raises(Unusable, match=cause):
        probe(io.BytesIO(data), LIMITS, raw and RawFormat.parse(raw))


def wav(tag, rate, bytes_a_second, data):
    fmt = struct.pack("<IHHIIHH", 16, tag, 1, rate, bytes_a_second, 1, 4)
    body = b"WAVEfmt " + fmt + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize("tag", [0x0065, 0x028F, 0xA112])
@pytest.mark.parametrize("stated_rate", [8000, 16_000])
def test_g722_is_read_under_each_wav_tag(tag, stated_rate):
    check(wav(tag, stated_rate, 8000, headerless(beeps(), "g722", "g722", RATE)))


@pytest.mark.parametrize("tag", [0x0083, 0x0133, 0xA114])
def test_g729_is_read_in_wav(tag):
    samples, warnings = decode(wav(tag, 8000, 1000, 100 * bytes.fromhex("785280a000fac20007d6")))
    assert (samples.shape, warnings) == ((1, RATE), [])


def amr_frames(band):
    """Five seconds: speech, a pause from 1 s to 3 s, speech, and a last second of pause."""
    size, comfort_noise = {"nb": (13, 8), "wb": (18, 9)}[band]
    random = np.random.default_rng(0)
    speech = [b"\x04" + random.bytes(size - 1) for _ in range(50)]
    pause = [bytes([comfort_noise << 3 | 4, 1, 2, 3, 4, 5]), *[b"\x7c"] * 9] * 5
    return speech + 2 * pause + speech + pause


def bare_amr(band, frames):
    return {"nb": b"#!AMR\n", "wb": b"#!AMR-WB\n"}[band] + b"".join(frames)


def in_3gp(band, frames, per_packet):
    target = io.BytesIO()
    with av.open(io.BytesIO(bare_amr(band, frames))) as bare, av.open(target, "w", "3gp") as output:
        stream = output.add_stream_from_template(template := bare.streams.audio[0], opaque=True)
        ticks = template.sample_rate // 50
        for at in range(0, len(frames), per_packet):
            packet = av.Packet(b"".join(some := frames[at : at + per_packet]))
            packet.stream, packet.time_base = stream, template.time_base
            packet.pts, packet.dts, packet.duration = at * ticks, at * ticks, len(some) * ticks
            output.mux(packet)
    return target.getvalue()


@pytest.mark.parametrize(
    ("band", "per_packet"), [("nb", None), ("wb", None), ("nb", 1), ("wb", 1), ("wb", 7)]
)
def test_the_pauses_of_amr_are_healthy_and_keep_their_length(band, per_packet):
    frames = amr_frames(band)
    data = in_3gp(band, frames, per_packet) if per_packet else bare_amr(band, frames)
    samples, warnings = decode(data)
    assert (samples.shape, warnings) == ((1, 5 * RATE), [])
    heard = samples.reshape(5, RATE)[:, 200:-200].any(axis=1)
    assert list(heard) == [True, False, False, True, False]
    assert probe(io.BytesIO(data), LIMITS).seconds == pytest.approx(5, abs=0.1)


def test_amr_with_a_frame_of_no_known_type_is_damaged():
    frames = amr_frames("nb")
    frames[20] = bytes([12 << 3 | 4])
    assert decode(bare_amr("nb", frames))[1] == ["damaged"]


def test_mono_tracks_are_the_channels_of_a_call():
    data = several_tracks([tone(1), noise(2.5)], default=0)
    samples, warnings = decode(data)
    assert warnings == []
    assert np.allclose(samples, [np.concatenate([tone(1), silence(1.5)]), noise(2.5)], atol=1e-3)
    assert probe(io.BytesIO(data), LIMITS).channels == 2


@pytest.mark.parametrize(
    "second",
    [{"language": "fra"}, {"layout": "stereo"}, {"disposition": av.stream.Disposition.comment}],
    ids=lambda second: next(iter(second)),
)
def test_the_alternative_tracks_of_a_film_are_left_out_with_a_warning(second):
    data = several_tracks([beeps(), tone(8)], 0, traits=[{"language": "eng"}, second])
    assert len(decode(data)[0]) == 1
    check(data, warnings=["track_left_out"])


def test_legs_of_any_format_and_length_are_a_channel_each():
    stereo, raw = encode([tone(1), silence(1)]), headerless(noise(2.5), "s16le", "pcm_s16le", RATE)
    data = joined((stereo, None), (raw, "s16le:16000"))
    samples, warnings = decode(data)
    assert warnings == []
    expected = [np.concatenate([tone(1) / 2, silence(1.5)]), noise(2.5)]
    assert np.allclose(samples, expected, atol=1e-3)
    found = probe(io.BytesIO(data), LIMITS)
    assert (found.channels, found.seconds) == (2, 2.5)


def test_a_leg_that_is_cut_off_is_reported():
    assert decode(joined((encode(tone(2)), None), (encode(tone(2))[:-9000], None)))[1] == [
        "truncated"
    ]


@pytest.mark.parametrize("end", [16, 17, 40, 90, -1])
def test_joined_legs_that_are_cut_off_are_refused(end):
    with pytest.raises(Unusable, match="list of legs"):
        probe(io.BytesIO(joined((encode(tone(1)), None), (encode(tone(2)), None))[:end]), LIMITS)


@pytest.fixture
def frequent_bookmarks(monkeypatch):
    monkeypatch.setattr(track, "_BOOKMARK_SECONDS", 2)


@pytest.mark.usefixtures("frequent_bookmarks")
@pytest.mark.parametrize("lengths", [(9.3, 9.3), (1, 9.3), (11, 6.5)])
def test_tracks_and_legs_resume_on_one_timeline(lengths):
    first, second = sound(lengths[0]), sound(lengths[1], seed=1)
    check_resuming(several_tracks([first, second], default=0))
    raw = headerless(second, "alaw", "pcm_alaw", RATE)
    check_resuming(joined((encode(first, "mp3", "mp3"), None), (raw, "alaw:16000")))


@pytest.mark.usefixtures("frequent_bookmarks")
def test_a_bookmark_from_before_there_were_tracks_still_works():
    data = encode(sound(9))
    decoder, whole = read(io.BytesIO(data))
    stored = json.loads(json.dumps(asdict(bookmarks(decoder)[0])))
    del stored["track"], stored["others"]
    resumed, rest = read(io.BytesIO(data), Bookmark.from_json(stored))
    assert resumed.first_sample > 0
    assert np.array_equal(rest, whole[:, resumed.first_sample :])


def test_an_mp3_behind_padding_ignores_the_raw_format_of_its_folder():
    assert has_header(bytes(5000) + encode(babble(2), "mp3", "mp3", options=BARE_MP3))
    assert not has_header(bytes(5000) + headerless(babble(2), "s16le", "pcm_s16le"))


def test_tracks_stay_apart_if_both_talk_at_once_but_not_if_they_are_one_signal():
    def channels(*tracks):
        chosen = choose_tracks(io.BytesIO(several_tracks(tracks, default=0)), "auto", LIMITS)
        return [each.channel for each in chosen]

    first, second = (babble(3, seed) for seed in (1, 2))
    assert channels(first, second) == [0, 1]
    assert channels(first, 0.5 * first) == [None]
