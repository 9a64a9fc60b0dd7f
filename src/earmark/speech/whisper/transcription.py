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
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.position import Position
from earmark.speech.vad import frames
from earmark.speech.whisper.decoding import Recognizer, encode
from earmark.speech.whisper.detection import likeliest_language
from earmark.speech.whisper.network import Encoded, Network
from earmark.speech.whisper.segments import segments
from earmark.speech.whisper.windows import SpeechRegion, Window, next_window
from earmark.speech.whisper.words import AlignedWord

_DETECTION_WINDOWS = 4
_DETECTION_REACH = frames(300)


@dataclass(frozen=True)
class _WorkItem:
    """A track's next window, or None for silence, and the track's offset after it."""

    track: int
    window: Window | None
    offset: int


_Recognized = tuple[_WorkItem, list[AlignedWord]]


def _work_items(buffer: AudioBuffer, position: Position) -> Iterator[_WorkItem]:
    """Yield each track's windows. They copy their samples, so the buffer stays small."""
    while buffer.advance_to(min(position.offsets)):
        track = position.behind
        window, offset = next_window(buffer, track, position.offsets[track])
        yield _WorkItem(track, window, offset)
        position = position.moved(track, offset)


class Transcription:
    def __init__(
        self, network: Network, buffer: AudioBuffer, options: Options, start: Position
    ) -> None:
        self._network = network
        self._buffer = buffer
        self._options = options
        self._unread = _work_items(buffer, start)
        self._pending: deque[_WorkItem] = deque()
        self._encoded_ahead: dict[tuple[int, tuple[SpeechRegion, ...]], Encoded] = {}
        self.position = start

    def steps(self) -> Iterator[Progress]:
        """Yield progress after each batch of windows, so that stopping there wastes no work."""
        unsure = False
        while item := next(self._upcoming(), None):
            if item.window is None:
                yield self._advance([(item, [])])
                continue
            language = self.position.language or self._detect_language()
            batches = [[item]] if unsure else self._batches()
            with closing(self._recognize_all(language, batches)) as ahead:
                for results in ahead:
                    # A noise that only sounded like speech must not settle the language. Nor may
                    # the rest of its batch, as that would make the text depend on the batching.
                    _, first_words = results[0]
                    if unsure := not (self.position.language or first_words):
                        yield self._advance(results[:1])
                        break
                    self.position = replace(self.position, language=language)
                    yield self._advance(results)

    def _upcoming(self) -> Iterator[_WorkItem]:
        """Yield the work items after the position. Each call invalidates earlier iterators."""
        yield from list(self._pending)
        for item in self._unread:
            self._pending.append(item)
            yield item

    def _recognize_all(
        self, language: str, batches: Iterable[list[_WorkItem]]
    ) -> Generator[list[_Recognized], None, None]:
        """Yield each batch's words in order, while several batches are decoded in parallel."""
        network = self._network
        prompt = network.vocabulary.prompt(language, self._options.glossary)
        recognizer = Recognizer(network, prompt)
        # With one lane nothing is begun early, so a job that is handed back wastes no work.
        ahead = 2 * (network.lanes - 1)
        started: deque[Future[list[_Recognized]]] = deque()
        lanes = ThreadPoolExecutor(network.lanes)
        try:
            for items in batches:
                started.append(lanes.submit(self._recognize, recognizer, items))
                if len(started) > ahead:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            lanes.shutdown(cancel_futures=True)

    def _batches(self) -> Iterator[list[_WorkItem]]:
        """Group the work items into batches. The last are smaller, so all lanes end together."""
        network, upcoming = self._network, self._upcoming()
        while items := list(islice(upcoming, network.lanes * network.batch)):
            size = math.ceil(len(items) / network.lanes)
            yield from (items[start : start + size] for start in range(0, len(items), size))

    def _recognize(self, recognizer: Recognizer, items: list[_WorkItem]) -> list[_Recognized]:
        batch = [(t.window, self._encoded(t.track, t.window)) for t in items if t.window]
        words = iter(recognizer.recognize(batch) if batch else ())
        return [(item, next(words) if item.window else []) for item in items]

    def _encoded(self, track: int, window: Window) -> Encoded:
        kept = self._encoded_ahead.pop((track, window.regions), None)
        return kept or encode(self._network, window)

    def _advance(self, results: list[_Recognized]) -> Progress:
        found: list[Segment] = []
        seconds = self._buffer.seconds
        for item, aligned in results:
            self._pending.popleft()
            self.position = self.position.moved(item.track, item.offset)
            channel = self.position.tracks[item.track].channel
            found += segments(aligned, channel, duration=seconds, words=self._options.words)
        done = self.position.seconds
        return Progress(min(done, seconds), tuple(found), self.position.to_json())

    def _detect_language(self) -> str:
        if not self._network.vocabulary.multilingual:
            return "en"
        return likeliest_language(islice(self._language_evidence(), _DETECTION_WINDOWS))

    def _language_evidence(self) -> Iterator[tuple[dict[str, float], float]]:
        """Detect the language of upcoming windows, keeping their encodings for decoding."""
        for item in self._upcoming():
            if window := item.window:
                encoded = self._encoded(item.track, window)
                self._encoded_ahead[item.track, window.regions] = encoded
                yield self._network.languages(encoded), window.speech_seconds
            if item.offset > min(self.position.offsets) + _DETECTION_REACH:
                return
