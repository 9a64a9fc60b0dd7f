"""One pass over one recording, a batch of windows at a time."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from earmark.domain.engine import Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.speech.audio_buffer import Tape
from earmark.speech.position import Position
from earmark.speech.vad import frames
from earmark.speech.whisper.decoding import Recognizer, encode
from earmark.speech.whisper.detection import likeliest_language
from earmark.speech.whisper.network import Encoded, Network
from earmark.speech.whisper.segments import segments
from earmark.speech.whisper.windows import Piece, Window, next_window
from earmark.speech.whisper.words import Spoken

_DETECTION_WINDOWS = 4
_DETECTION_REACH = frames(300)


@dataclass(frozen=True)
class _Turn:
    """A track's next window, or None for silence, and the track's offset after it."""

    track: int
    window: Window | None
    offset: int


_Heard = tuple[_Turn, list[Spoken]]


def _turns(tape: Tape, position: Position) -> Iterator[_Turn]:
    """A window has its own samples, so the tape stays short however far ahead this is read."""
    while tape.advance_to(min(position.offsets)):
        track = position.behind
        window, offset = next_window(tape, track, position.offsets[track])
        yield _Turn(track, window, offset)
        position = position.moved(track, offset)


class Transcription:
    def __init__(self, network: Network, tape: Tape, options: Options, start: Position) -> None:
        self._network = network
        self._tape = tape
        self._options = options
        self._unread = _turns(tape, start)
        self._pending: deque[_Turn] = deque()
        self._encoded_ahead: dict[tuple[int, tuple[Piece, ...]], Encoded] = {}
        self.position = start

    def steps(self) -> Iterator[Progress]:
        """One for each batch of windows, so that whoever stops after a step wastes nothing."""
        doubting = False
        while turn := next(self._upcoming(), None):
            if turn.window is None:
                yield self._advance([(turn, [])])
                continue
            language = self.position.language or self._detect_language()
            with closing(self._heard(language, [[turn]] if doubting else self._batches())) as ahead:
                for heard in ahead:
                    # A noise that only sounded like speech must not settle the language. Nor may
                    # the rest of its batch, as that would make the text depend on the batching.
                    _, first_words = heard[0]
                    if doubting := not (self.position.language or first_words):
                        yield self._advance(heard[:1])
                        break
                    self.position = replace(self.position, language=language)
                    yield self._advance(heard)

    def _upcoming(self) -> Iterator[_Turn]:
        """The turns after the position. Each call makes earlier iterators useless."""
        yield from list(self._pending)
        for turn in self._unread:
            self._pending.append(turn)
            yield turn

    def _heard(
        self, language: str, batches: Iterable[list[_Turn]]
    ) -> Generator[list[_Heard], None, None]:
        """The words of each batch to come, in order, though several are worked on at once."""
        network = self._network
        recognizer = Recognizer(
            network, network.vocabulary.prompt(language, self._options.glossary)
        )
        # With one lane nothing is begun early, so a job that is handed back wastes no work.
        ahead = 2 * (network.lanes - 1)
        started: deque[Future[list[_Heard]]] = deque()
        lanes = ThreadPoolExecutor(network.lanes)
        try:
            for turns in batches:
                started.append(lanes.submit(self._recognize, recognizer, turns))
                if len(started) > ahead:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            lanes.shutdown(cancel_futures=True)

    def _batches(self) -> Iterator[list[_Turn]]:
        """The last ones are smaller, so that all lanes end together."""
        network, upcoming = self._network, self._upcoming()
        while turns := list(islice(upcoming, network.lanes * network.batch)):
            size = math.ceil(len(turns) / network.lanes)
            yield from (turns[start : start + size] for start in range(0, len(turns), size))

    def _recognize(self, recognizer: Recognizer, turns: list[_Turn]) -> list[_Heard]:
        batch = [(t.window, self._encoded(t.track, t.window)) for t in turns if t.window]
        words = iter(recognizer.recognize(batch) if batch else ())
        return [(turn, next(words) if turn.window else []) for turn in turns]

    def _encoded(self, track: int, window: Window) -> Encoded:
        kept = self._encoded_ahead.pop((track, window.pieces), None)
        return kept or encode(self._network, window)

    def _advance(self, heard: list[_Heard]) -> Progress:
        found: list[Segment] = []
        seconds = self._tape.seconds
        for turn, spoken in heard:
            self._pending.popleft()
            self.position = self.position.moved(turn.track, turn.offset)
            channel = self.position.tracks[turn.track].channel
            found += segments(spoken, channel, duration=seconds, words=self._options.words)
        done = self.position.seconds
        return Progress(min(done, seconds), tuple(found), self.position.to_json())

    def _detect_language(self) -> str:
        if not self._network.vocabulary.multilingual:
            return "en"
        return likeliest_language(islice(self._language_evidence(), _DETECTION_WINDOWS))

    def _language_evidence(self) -> Iterator[tuple[dict[str, float], float]]:
        """Listen ahead on all tracks. The encodings are kept for when their turn comes."""
        for turn in self._upcoming():
            if window := turn.window:
                encoded = self._encoded(turn.track, window)
                self._encoded_ahead[turn.track, window.pieces] = encoded
                yield self._network.languages(encoded), window.speech_seconds
            if turn.offset > min(self.position.offsets) + _DETECTION_REACH:
                return
