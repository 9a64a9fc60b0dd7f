"""One pass over one recording, window by window."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from earmark.domain.engine import Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.speech.decoding import Recognizer, encode
from earmark.speech.detection import likeliest_language
from earmark.speech.network import Encoded, Network
from earmark.speech.position import Position
from earmark.speech.segments import segments
from earmark.speech.tape import Tape
from earmark.speech.vad import FRAME_SECONDS, frames
from earmark.speech.windows import Piece, Window, next_window

_DETECTION_WINDOWS = 4
_DETECTION_REACH = frames(300)


class Transcription:
    def __init__(self, network: Network, tape: Tape, options: Options, start: Position) -> None:
        self._network = network
        self._tape = tape
        self._options = options
        self._encoded_ahead: dict[tuple[int, tuple[Piece, ...]], Encoded] = {}
        self.position = start

    def steps(self) -> Iterator[Progress]:
        self._tape.release(min(self.position.offsets))
        for track, window, offset in self._upcoming():
            found = () if window is None else self._transcribe(track, window)
            self.position = self.position.moved(track, offset)
            self._tape.release(min(self.position.offsets))
            done = sum(self.position.offsets) / len(self.position.offsets) * FRAME_SECONDS
            yield Progress(min(done, self._tape.seconds), found, self.position.to_json())

    def _upcoming(self) -> Iterator[tuple[int, Window | None, int]]:
        """The windows after the current position, each with its track and the offset after it."""
        position = self.position
        while self._tape.reach(min(position.offsets) + 1) > min(position.offsets):
            track = position.behind
            window, offset = next_window(self._tape, track, position.offsets[track])
            yield track, window, offset
            position = position.moved(track, offset)

    def _transcribe(self, track: int, window: Window) -> tuple[Segment, ...]:
        language = self.position.language or self._detect_language()
        prompt = self._network.prompt(language, self._options.glossary)
        encoded = self._encoded_ahead.pop((track, window.pieces), None)
        recognizer = Recognizer(self._network, prompt)
        spoken = recognizer.recognize(window, encoded or encode(self._network, window))
        if spoken:
            # Not sooner: a noise that only sounded like speech must not settle the language.
            self.position = replace(self.position, language=language)
        channel = self.position.tracks[track].channel
        duration, words = self._tape.seconds, self._options.words
        return tuple(segments(spoken, channel, duration=duration, words=words))

    def _detect_language(self) -> str:
        if not self._network.multilingual:
            return "en"
        return likeliest_language(islice(self._language_evidence(), _DETECTION_WINDOWS))

    def _language_evidence(self) -> Iterator[tuple[dict[str, float], float]]:
        """Listen ahead on all tracks. The encodings are kept for when their turn comes."""
        for track, window, offset in self._upcoming():
            if window is not None:
                key = (track, window.pieces)
                if key not in self._encoded_ahead:
                    self._encoded_ahead[key] = encode(self._network, window)
                yield self._network.languages(self._encoded_ahead[key]), window.speech_seconds
            if offset > min(self.position.offsets) + _DETECTION_REACH:
                return
