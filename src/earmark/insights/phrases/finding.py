"""Finding phrases. A check of the vocabulary rules out most phrases and turns unread."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import merge
from itertools import accumulate, pairwise

from earmark.domain.rules import Evidence
from earmark.insights.phrases.alignment import Phrase
from earmark.insights.phrases.likeness import cost_of, first_sound
from earmark.insights.phrases.turns import LONGEST_PAUSE, Turn
from earmark.insights.phrases.words import Word

_MOST_JOINED = 6
_compiled = lru_cache(maxsize=4096)(Phrase)


class PhraseFinder:
    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases = [phrase for phrase in map(_compiled, phrases) if phrase.words]
        self._by_sound: dict[str, set[str]] = {}
        self._joined: dict[str, set[str]] = {}
        for phrase in self._phrases:
            for word in phrase.needed:
                self._by_sound.setdefault(first_sound(word), set()).add(word)
            texts = [word.text for word in phrase.words]
            for at in range(len(texts)):
                run = texts[at : at + _MOST_JOINED]
                for length, whole in enumerate(accumulate(run), 1):
                    self._joined.setdefault(whole, set()).update(run[:length])
        self._stands_for = lru_cache(maxsize=1 << 12)(self._needed_words_like)

    def find(self, turns: Sequence[Turn]) -> Iterator[Evidence]:
        """Yield each turn's matches in order. Of overlapping ones, the first and longest wins."""
        spellings: dict[str, list[str]] = {}
        for heard in set[str]().union(*(turn.vocabulary[0] for turn in turns)):
            for asked in self._stands_for(heard):
                spellings.setdefault(asked, []).append(heard)
        unspaced = " ".join(turn.vocabulary[1] for turn in turns)
        possible = [
            phrase
            for phrase in self._phrases
            if all(word in spellings or word in unspaced for word in phrase.needed)
        ]
        for turn in turns:
            if phrases := [phrase for phrase in possible if _may_say(turn, phrase, spellings)]:
                yield from _found(phrases, turn, spellings)

    def _needed_words_like(self, heard: str) -> tuple[str, ...]:
        candidates = self._by_sound.get(first_sound(heard), ())
        alike = {asked for asked in candidates if cost_of(asked, heard) is not None}
        return tuple(alike.union(self._joined.get(heard, ())))


def _may_say(turn: Turn, phrase: Phrase, spellings: dict[str, list[str]]) -> bool:
    distinct, unspaced = turn.vocabulary
    for word in phrase.needed:
        if word not in unspaced and distinct.isdisjoint(spellings.get(word, ())):
            return False
    return True


def _found(
    phrases: Sequence[Phrase], turn: Turn, spellings: dict[str, list[str]]
) -> Iterator[Evidence]:
    searches = (_matches(phrase, turn, _starts(phrase, turn, spellings)) for phrase in phrases)
    done = 0
    for start, end in merge(*searches, key=lambda span: (span[0], -span[1])):
        if start >= done and not _has_long_pause(turn, start, end):
            done = end
            # The word for a $ follows the number that it is written before.
            first = min(word.start for word in turn.words[start:end])
            yield turn.evidence(first, turn.words[end - 1].end)


def _starts(phrase: Phrase, turn: Turn, spellings: dict[str, list[str]]) -> Iterator[int]:
    """Yield the words at which a match may start: those shortly before its rarest word."""
    found = ((_places(word, turn, spellings), reach) for word, reach in phrase.anchors)
    places, reach = min(found, key=lambda each: len(each[0]) * (each[1] + 1))
    for previous, at in pairwise([-1, *sorted(places)]):
        yield from range(max(previous + 1, at - reach), at + 1)


def _places(word: Word, turn: Turn, spellings: dict[str, list[str]]) -> set[int]:
    """Return where the word is said in some spelling, or may start as a split word."""
    heard = {word.text, word.also or word.text, *spellings.get(word.text, ())}
    heard.update(f"{word.text[:cut]} {word.text[cut]}" for cut in range(1, len(word.text)))
    return set().union(*(turn.places.get(each, ()) for each in heard))


def _matches(phrase: Phrase, turn: Turn, starts: Iterable[int]) -> Iterator[tuple[int, int]]:
    for start in starts:
        if (end := phrase.end_from(turn.words, start)) is not None:
            yield start, end


def _has_long_pause(turn: Turn, start: int, end: int) -> bool:
    return any(
        turn.seconds(second.start)[0] - turn.seconds(first.end - 1)[1] > LONGEST_PAUSE
        for first, second in pairwise(turn.words[start:end])
    )
