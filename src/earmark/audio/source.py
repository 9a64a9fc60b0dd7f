"""Open a file safely, and find the track that a player would play."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from earmark.audio import headers, refusals, tags
from earmark.audio.reader import Reader
from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits

# Only formats that hold their own audio: FFmpeg would follow a playlist to other files.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,gsm,loas,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,tta,voc,w64,wav,wtv,wv"
)
# Frames end to end, with no timestamps: time is counted as they are read.
BARE_STREAMS = frozenset({"aac", "ac3", "eac3", "mp3"})
_MAX_CHANNELS = 64  # The resampler's limit.
_SAMPLE_RATES = range(1000, 768_001)
# A file whose every track begins later than this was stamped by a running clock.
_MAX_LEAD_IN = 60


def open_container(reader: Reader, container: str | None = None) -> InputContainer:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    if headers.wav_outgrew_its_header(reader):
        options["ignore_length"] = "1"
        # FFmpeg would still look for chunks after the stated end, 8 bytes at a time in silence.
        reader.correction = headers.wav_size_correction(reader)
    try:
        return av.open(
            reader, "r", format=container, container_options=options, metadata_errors="replace"
        )
    finally:
        reader.raise_failure()


class Source:
    """An open recording. Closing it leaves the file open."""

    def __init__(self, file: BinaryIO, limits: FileLimits) -> None:
        whole = Reader(file, 0, file.seek(0, os.SEEK_END))
        refusals.check_size(whole.size, limits)
        head = whole.at(0, 4096)
        refusals.refuse_other_kinds(head)
        self.reader = whole.part(0, tags.end_of_audio(whole))
        try:
            self.container = open_container(self.reader)
        except av.FFmpegError as error:
            raise refusals.unopenable(head) from error
        try:
            self.format = self.container.format.name.partition(",")[0]
            self.stream = _played_track(self.container)
            self.cut_short = headers.is_cut_short(whole, self.format)
        except BaseException:
            self.close()
            raise
        self.origin = self._origin()

    def close(self) -> None:
        self.container.close()

    def _origin(self) -> float:
        """Return the timestamp that a player shows as 0:00."""
        start = (self.container.start_time or 0) / av.time_base
        counts_from_zero = self.format in ("matroska", "mov") and abs(start) <= _MAX_LEAD_IN
        return 0.0 if counts_from_zero else start


def _played_track(container: InputContainer) -> av.AudioStream:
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
    for stream in container.streams:
        if stream.index != played.index:
            stream.discard = Discard.all
    return played
