"""Open a file safely, and find the tracks to transcribe."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from earmark.audio import refusals
from earmark.audio.formats import headerless, headers, signatures, tags
from earmark.audio.reader import Reader
from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from earmark.domain.raw import RawFormat

# Only formats that hold their own audio: FFmpeg would follow a playlist to other files.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,gsm,ilbc,loas,matroska,mov,mp3,mpc,"
    "mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,tta,voc,w64,wav,wtv,wv"
)
# Frames end to end, with no timestamps: time is counted as they are read.
BARE_STREAMS = frozenset({"aac", "ac3", "eac3", "mp3"})
_MAX_CHANNELS = 64  # The resampler's limit.
_SAMPLE_RATES = range(1000, 768_001)
# A file whose every track begins later than this was stamped by a running clock.
_MAX_LEAD_IN = 60
_MAX_PARTIES = 16  # Each is read by a demuxer of its own.
_NOT_A_PARTY = (
    Disposition.dub
    | Disposition.comment
    | Disposition.descriptions
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
)
_GUESSED_WITHIN = 2**20  # How far FFmpeg looks for frames.


def whole_file(file: BinaryIO, limits: FileLimits) -> Reader:
    whole = Reader(file, 0, file.seek(0, os.SEEK_END))
    refusals.check_size(whole.size, limits)
    return whole


def open_container(reader: Reader, container: str | None = None) -> InputContainer:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    reader.corrections = headers.wav_format_corrections(reader)
    if headers.wav_outgrew_its_header(reader):
        options["ignore_length"] = "1"
        # FFmpeg would still look for chunks after the stated end, 8 bytes at a time in silence.
        reader.corrections |= headers.wav_size_correction(reader)
    return _open(reader, container, options)


def _open(reader: Reader, container: str | None, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(
            reader, "r", format=container, container_options=options, metadata_errors="replace"
        )
    finally:
        reader.raise_failure()


class Source:
    """One track of an open recording. Closing it leaves the file open.

    `tracks` counts the streams to transcribe, of which `stream` is the one numbered `track`.
    `raw_format` is ignored, and becomes None, if the file has a header.
    """

    def __init__(self, whole: Reader, raw_format: RawFormat | None = None, track: int = 0) -> None:
        head = whole.at(0, signatures.HEAD_BYTES)
        self.raw_format = raw_format if raw_format and not signatures.has_header(head) else None
        try:
            self.reader, self.container = self._open(whole, head[:4096])
        except av.FFmpegError as error:
            raise refusals.unopenable(head[:4096]) from error
        try:
            self.format = self.container.format.name.partition(",")[0]
            if not self.raw_format and _is_wild_guess(self.format, whole, head):
                raise refusals.unknown()
            streams = _tracks_to_transcribe(self.container)
            self.tracks, self.stream = len(streams), streams[track]
            self.tracks_left_out = len(self.container.streams.audio) - len(streams)
            for stream in self.container.streams:
                if stream.index != self.stream.index:
                    stream.discard = Discard.all
            self.cut_short = not self.raw_format and headers.is_cut_short(whole, self.format)
        except BaseException:
            self.close()
            raise
        self.origin = self._origin()

    def _open(self, whole: Reader, head: bytes) -> tuple[Reader, InputContainer]:
        if not self.raw_format:
            refusals.refuse_other_kinds(head)
            reader = whole.part(0, tags.end_of_audio(whole))
            return reader, open_container(reader)
        refusals.refuse_as_samples(head, self.raw_format.codec)
        demuxer = headerless.demuxer_for(self.raw_format)
        reader = whole.behind(demuxer.header)
        options = {"format_whitelist": demuxer.name, "protocol_whitelist": "none"}
        return reader, _open(reader, demuxer.name, options | demuxer.options)

    def close(self) -> None:
        self.container.close()

    def _origin(self) -> float:
        """Return the timestamp that a player shows as 0:00."""
        start = (self.container.start_time or 0) / av.time_base
        counts_from_zero = self.format in ("matroska", "mov") and abs(start) <= _MAX_LEAD_IN
        return 0.0 if counts_from_zero else start


def _is_wild_guess(container: str, whole: Reader, head: bytes) -> bool:
    """Detect a format that FFmpeg saw in headerless samples."""
    if container == "gsm":
        return not signatures.is_gsm(head)
    if container not in ("aac", "mp3") or signatures.has_header(head):
        return False
    return not signatures.has_frames(whole.at(0, _GUESSED_WITHIN), _GUESSED_WITHIN)


def _tracks_to_transcribe(container: InputContainer) -> list[av.AudioStream]:
    """Return a track for each party of a call, or else the one that a player would play."""
    if not container.streams.audio:
        raise Unusable("The file has no audio track.", code="no_audio_track")
    decodable = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not decodable:
        raise Unusable(
            "The audio is in an unsupported codec. Convert it to WAV or FLAC.",
            code="unsupported_audio",
        )
    usable = [s for s in decodable if s.codec_context.channels and s.sample_rate in _SAMPLE_RATES]
    if not usable:
        raise refusals.unreadable("it is damaged or cut off at its start")
    played = max(usable, key=lambda stream: bool(stream.disposition & Disposition.default))
    if played.codec_context.channels > _MAX_CHANNELS:
        raise Unusable(
            f"The audio has more than {_MAX_CHANNELS} channels.", code="unsupported_audio"
        )
    # Muxers flag the first track unasked, so only a flag on a later one marks a choice.
    return usable if played is usable[0] and _are_parties(usable) else [played]


def _are_parties(streams: list[av.AudioStream]) -> bool:
    languages = {stream.language for stream in streams} - {None, "und"}
    return (
        len(streams) <= _MAX_PARTIES
        and len(languages) <= 1
        and all(s.codec_context.channels == 1 and not s.disposition & _NOT_A_PARTY for s in streams)
    )
