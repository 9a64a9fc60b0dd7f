"""Finding a transcribed recording's speakers, in steps from which a job can resume."""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from earmark.audio.bookmarks import Bookmark
from earmark.audio.channels import Track
from earmark.audio.decode import Decoder
from earmark.audio.resample import SAMPLE_RATE, Samples
from earmark.domain.engine import TRACKS, Labelled, Progress, SpeakersRequest
from earmark.domain.errors import ModelUnavailable
from earmark.domain.leases import STEP_STATE
from earmark.models import speakers
from earmark.speech.speakers.diarizer import Diarizer

# Some codecs give slightly different samples after a seek. This much is quickly decoded again.
_EXACT_SAMPLES = 600 * SAMPLE_RATE
# Without a network, every job would otherwise wait for the download to time out.
_PULL_AGAIN_SECONDS = 60


class SpeakerStep:
    """Fetches its models when the first job needs them, and keeps them loaded."""

    def __init__(self, models_dir: Path, threads: int) -> None:
        self._models_dir, self._threads = models_dir, threads
        self._diarizer: Diarizer | None = None
        self._refusal: tuple[float, str] | None = None

    def run(self, request: SpeakersRequest) -> Iterator[Progress | Labelled]:
        diarizer, source, segments = self._load(), request.source, request.segments
        assert source.resume is not None
        [track] = map(Track.from_json, source.resume[TRACKS])
        saved = source.resume.get(STEP_STATE, {})
        voices = saved.get("voices")
        bookmark = Bookmark.from_json(saved["bookmark"]) if saved.get("bookmark") else None
        with source.open_audio() as file, Decoder(file, source.limits, bookmark) as decoder:
            first = voices["sample"] if voices else 0
            states = diarizer.listen(_audio(decoder, track, first), segments, voices)
            for voices in states:
                # A checkpoint resets the count of failures, so it has to be further than the last.
                if (sample := voices["sample"]) <= first:
                    continue
                bookmark = decoder.bookmark_before(sample)
                may_seek = decoder.is_repeatable or sample > _EXACT_SAMPLES
                place = asdict(bookmark) if bookmark and may_seek else None
                yield Progress(sample / SAMPLE_RATE, (), {"voices": voices, "bookmark": place})
        labelled = diarizer.label(segments, voices, source.options.num_speakers)
        # If only one channel is audible, it holds everybody, and no longer stands for a speaker.
        yield Labelled(tuple(replace(segment, channel=None) for segment in labelled))

    def _load(self) -> Diarizer:
        if self._diarizer is None:
            folder = speakers.locate(self._models_dir) or self._pull()
            try:
                self._diarizer = Diarizer(folder, self._threads)
            except Exception as error:  # ONNX Runtime's errors have no narrower base.
                raise ModelUnavailable(
                    f"The diarization models cannot be loaded ({error}). "
                    "Run `earmark models remove speakers`, and pull them again."
                ) from error
        return self._diarizer

    def _pull(self) -> Path:
        if self._refusal and time.monotonic() - self._refusal[0] < _PULL_AGAIN_SECONDS:
            raise ModelUnavailable(self._refusal[1])
        try:
            return speakers.pull(self._models_dir)
        except ModelUnavailable as error:
            self._refusal = time.monotonic(), error.message
            raise


def _audio(decoder: Decoder, track: Track, first_sample: int) -> Iterator[Samples]:
    to_skip = first_sample - decoder.first_sample
    for block in decoder:
        if to_skip < block.shape[1]:
            yield track.mix(block[:, to_skip:])
        to_skip = max(0, to_skip - block.shape[1])
