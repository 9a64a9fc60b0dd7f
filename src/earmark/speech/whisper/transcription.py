"""One pass over one recording, a batch of windows at a time."""

import math
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from earmark.domain.engine import Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.position import Position
from earmark.speech.vad import frames
from earmark.speech.whisper.decoding import Recognizer
from earmark.speech.whisper.detection import by_language, likeliest_language
from earmark.speech.whisper.network import Network
from earmark.speech.whisper.segments import segments
from earmark.speech.whisper.stretches import Encodings, Stretch, stretches
from earmark.speech.whisper.windows import SpeechRegion, Window, next_window
from earmark.speech.whisper.words import AlignedWord

_DETECTION_WINDOWS = 4
_DETECTION_REACH = frames(300)

_Piece = tuple[str, tuple[SpeechRegion, ...]]
_Rated = tuple[list[Stretch], Encodings]


@dataclass(frozen=True)
class _WorkItem:
    """A track's next window, or None for silence, and the track's offset after it."""

    track: int
    window: Window | None
    offset: int


@dataclass(frozen=True)
class _Recognized:
    """A work item's stretches, and the words of each piece that was decoded in one language."""

    item: _WorkItem
    stretches: list[Stretch]
    words: dict[_Piece, list[AlignedWord]]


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
        self._rated_ahead: dict[tuple[int, int], Future[_Rated]] = {}
        self._lanes = ThreadPoolExecutor(network.lanes)
        # With one lane nothing is begun early, so a job that is handed back wastes no work.
        self._ahead = 2 * (network.lanes - 1)
        self._recognizer = cache(
            lambda code: Recognizer(network, network.vocabulary.prompt(code, options.glossary))
        )
        for language in options.languages:
            self._recognizer(language)  # Refuses one that the model lacks.
        choices = options.languages if network.vocabulary.multilingual else ("en",)
        self._only_language = options.language or (choices[0] if len(choices) == 1 else None)
        self.position = start

    def steps(self) -> Iterator[Progress]:
        """Yield progress after each batch of windows, so that stopping there wastes no work."""
        try:
            yield from self._steps()
        finally:
            self._lanes.shutdown(cancel_futures=True)

    def _steps(self) -> Iterator[Progress]:
        unsure = False
        while item := next(self._upcoming(), None):
            if item.window is None:
                yield self._advance([_Recognized(item, [], {})])
                continue
            language = self.position.language or self._detect_language()
            batches = [[item]] if unsure else self._batches()
            with closing(self._recognize_all(language, batches)) as ahead:
                for results in ahead:
                    # A noise that only sounded like speech must not settle the language. Nor may
                    # the rest of its batch, as that would make the text depend on the batching.
                    if unsure := not (self.position.language or any(results[0].words.values())):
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
        started: deque[Future[list[_Recognized]]] = deque()
        try:
            for items in batches:
                so_far = replace(self.position, language=language)
                started.append(self._lanes.submit(self._recognize, items, so_far))
                if len(started) > self._ahead:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            wait([batch for batch in started if not batch.cancel()])

    def _batches(self) -> Iterator[list[_WorkItem]]:
        """Group the work items into batches. The last ones shrink, so all lanes end together."""
        network, upcoming = self._network, self._upcoming()
        items: list[_WorkItem] = []
        while items := items + list(islice(upcoming, network.lanes * network.batch - len(items))):
            size = math.ceil(len(items) / network.lanes)
            yield items[:size]
            items = items[size:]

    def _recognize(self, items: list[_WorkItem], so_far: Position) -> list[_Recognized]:
        """Decode a batch, with one pass for each language in it."""
        results, batches = [], defaultdict(list)
        for item in items:
            found, encodings = self._rated(item)
            results.append(result := _Recognized(item, found, {}))
            for language, window in self._pieces(result, so_far):
                result.words[language, window.regions] = []
                batches[language].append((result, window, encodings.of(window)))
        for language, batch in batches.items():
            recognized = self._recognizer(language).recognize([each[1:] for each in batch])
            for (result, window, _), words in zip(batch, recognized, strict=True):
                result.words[language, window.regions] = words
        return results

    def _rated(self, item: _WorkItem) -> _Rated:
        # A rating was queued before any batch that needs it, so a lane never waits for long.
        begun = self._rated_ahead.pop((item.track, item.offset), None)
        return begun.result() if begun else self._rate(item)

    def _rate(self, item: _WorkItem) -> _Rated:
        encodings = Encodings(self._network)
        if item.window is None or self._only_language:
            return [], encodings
        return stretches(item.window, encodings, self._options.languages), encodings

    def _pieces(self, result: _Recognized, so_far: Position) -> list[tuple[str, Window]]:
        if result.item.window is None:
            return []
        if self._only_language:
            return [(self._only_language, result.item.window)]
        return by_language(result.stretches, so_far, result.item.track, self._options.languages)

    def _advance(self, results: list[_Recognized]) -> Progress:
        found: list[Segment] = []
        seconds, timed = self._buffer.seconds, self._options.words
        for result in results:
            track = self._pending.popleft().track
            channel = self.position.tracks[track].channel
            for (code, regions), aligned in self._confirmed(result).words.items():
                speech = [region.speech_times for region in regions]
                lines = segments(aligned, channel, duration=seconds, words=timed, language=code)
                said = [line.with_speech(speech) for line in lines]
                self.position = self.position.having_heard(track, code, said)
                found += said
            self.position = self.position.moved(track, result.item.offset)
        done = self.position.seconds
        return Progress(min(done, seconds), tuple(found), self.position.to_json())

    def _confirmed(self, result: _Recognized) -> _Recognized:
        """Decode a window again if those before it have changed its language since it was begun.

        Only doubtful speech depends on them, so this is rare. It makes the batching irrelevant.
        """
        if self.position.language is None:
            return result
        pieces = [(code, window.regions) for code, window in self._pieces(result, self.position)]
        if pieces == list(result.words):
            return result
        return self._recognize([result.item], self.position)[0]

    def _detect_language(self) -> str:
        return self._only_language or likeliest_language(
            (stretch.probabilities, stretch.window.speech_seconds)
            for rating in self._opening_ratings()
            for stretch in rating.result()[0]
        )

    def _opening_ratings(self) -> Iterator[Future[_Rated]]:
        """Rate the first windows in all lanes. Decoding needs each rating, so none is wasted."""
        started: deque[Future[_Rated]] = deque()
        for item in islice(self._windows_in_reach(), _DETECTION_WINDOWS):
            if (key := (item.track, item.offset)) not in self._rated_ahead:
                self._rated_ahead[key] = self._lanes.submit(self._rate, item)
            started.append(self._rated_ahead[key])
            if len(started) > self._ahead:
                yield started.popleft()
        yield from started

    def _windows_in_reach(self) -> Iterator[_WorkItem]:
        for item in self._upcoming():
            if item.window:
                yield item
            if item.offset > min(self.position.offsets) + _DETECTION_REACH:
                return
