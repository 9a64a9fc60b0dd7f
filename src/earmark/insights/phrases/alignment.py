"""Aligning one phrase with spoken words, within a budget of recognition errors."""

from collections.abc import Iterator, Sequence

from earmark.insights.phrases.likeness import DOUBTFUL, ERROR, SLIGHT, cost_of
from earmark.insights.phrases.words import MINOR, Kind, Word, read

_SHORTEST_TOLERANT = 3
_ADDED = {Kind.FILLER: 0, Kind.SOFTENER: SLIGHT, Kind.SMALL: ERROR}
_MOST_FILLERS = 6
_PERSONS = {
    **dict.fromkeys(("i", "me", "my", "we", "us", "our"), "speaker"),
    **dict.fromkeys(("you", "your"), "listener"),
}
_AUXILIARIES = {"am", "are", "can", "could", "did", "do", "does", "has", "have", "is", "should"}
_AUXILIARIES |= {"was", "were", "will", "would"}
_BEFORE_A_MONTH = {"by", "from", "in", "last", "next", "of", "since", "until"}


class Phrase:
    """`needed` are words that every match has in some spelling, the longest first."""

    def __init__(self, text: str) -> None:
        self.words = read(text.replace(" & ", " and "))
        for at, word in enumerate(self.words):
            if _only_looks_small(self.words, at):
                word.kind = Kind.CONTENT
        content = [word.text for word in self.words if word.kind is Kind.CONTENT]
        firm = sum(word.kind not in MINOR for word in self.words)
        length = len(self.words)
        # A phrase of small words alone has nothing else to be recognized by.
        self._budget = ERROR * min((length + 1) // 3, firm) if length >= _SHORTEST_TOLERANT else 0
        spelled = [word.text for word in self.words if word.kind is not Kind.NUMBER]
        needed = content if content or self._budget else spelled
        self.needed = sorted(set(needed), key=lambda word: (-len(word), word))
        # For each word that no match lacks, how many spoken words before it a match may start.
        self.anchors = [
            (word, at and at + self._budget + _MOST_FILLERS)
            for at, word in enumerate(self.words)
            if word.kind not in MINOR or not self._budget
        ]

    def end_from(self, said: Sequence[Word], start: int) -> int | None:
        """Return the index after the best match that starts at a word, if there is one."""
        costs: dict[tuple[int, int], int] = {}
        ends: list[tuple[int, int]] = []
        pending = [(0, start, 0)]
        limit = start + 2 * len(self.words) + _MOST_FILLERS
        while pending:
            asked, heard, cost = pending.pop()
            if cost >= costs.get((asked, heard), self._budget + 1) or heard > limit:
                continue
            costs[asked, heard] = cost
            if asked == len(self.words):
                ends.append((cost, heard))
                continue
            for over, past, more in self._steps(asked, said, heard, is_first=heard == start):
                pending.append((asked + over, heard + past, cost + more))
        if not ends:
            return None
        cost, end = min(ends)
        return None if end == start or self._says_otherwise(said, start, end, cost) else end

    def _steps(
        self, asked: int, said: Sequence[Word], heard: int, *, is_first: bool
    ) -> Iterator[tuple[int, int, int]]:
        """Yield each way on: the words it takes of the phrase and of the speech, and its cost."""
        word = self.words[asked]
        if word.kind in MINOR and self._budget:
            yield 1, 0, max(SLIGHT, _ADDED[word.kind])
        if heard == len(said):
            return
        other = said[heard]
        if word.text == other.text or _is_same_number(word, other):
            yield 1, 1, 0
        elif word.kind is other.kind is Kind.CONTENT:
            if (cost := cost_of(word.text, other.text)) is not None:
                yield 1, 1, cost
        elif word.kind in MINOR and other.kind in MINOR and not is_first and _may_swap(word, other):
            # "A manager" is not "my manager".
            yield 1, 1, DOUBTFUL if word.text in ("a", "an") and other.text == "my" else ERROR
        if word.text[:1] == other.text[:1] and (taken := _joined(self.words, asked, said, heard)):
            yield *taken, 0
        if is_first:
            return
        if other.text == said[heard - 1].text and other.kind in (Kind.CONTENT, Kind.SMALL):
            yield 0, 1, 0  # The speaker repeated a word.
        elif other.kind in MINOR:
            yield 0, 1, _ADDED[other.kind]

    def _says_otherwise(self, said: Sequence[Word], start: int, end: int, cost: int) -> bool:
        """Tell whether the words around a match show that the difference is no small error."""
        if end < len(said) and said[end].text == "not" and said[end - 1].text in _AUXILIARIES:
            return True  # "I can't" does not say "I can".
        if not cost:
            return False
        first = self.words[0]
        if said[start].is_negated and said[start].text != first.text and first.kind in MINOR:
            return True  # "I don't want to cancel" does not say "I want to cancel".
        # Nor does "Do you want to cancel".
        before = start - (start > 0 and said[start].text != first.text)
        after = end + (said[end - 1].text != self.words[-1].text)
        asked, heard = _persons(self.words), _persons(said[before:after])
        return bool(asked - _persons(said[start:end]) and heard - asked)


def _only_looks_small(words: Sequence[Word], at: int) -> bool:
    """Recognize the last word of "opt in", "at 9 am" and "due in May", which no match may lack."""
    text, before = words[at].text, words[at - 1] if at else None
    follows_number = before is not None and before.kind is Kind.NUMBER
    if text == "may":
        precedes_number = any(word.kind is Kind.NUMBER for word in words[at + 1 : at + 2])
        return follows_number or precedes_number or bool(before and before.text in _BEFORE_A_MONTH)
    return (text == "am" and follows_number) or (text in ("in", "on") and at == len(words) - 1)


def _may_swap(one: Word, other: Word) -> bool:
    return {one.text, other.text} != {"to", "from"}


def _is_same_number(one: Word, other: Word) -> bool:
    if one.kind is not Kind.NUMBER:
        return False
    return one.text == other.also or (one.also != "" and one.also == other.text)


def _joined(
    asked: Sequence[Word], first: int, said: Sequence[Word], start: int
) -> tuple[int, int] | None:
    """Count the words on each side that spell the same, as "Wi-Fi" and "wifi" do."""
    one, other = asked[first].text, said[start].text
    last, end = first, start
    while one != other:
        if other.startswith(one) and _may_join(asked, last):
            last += 1
            one += asked[last].text
        elif one.startswith(other) and _may_join(said, end):
            end += 1
            other += said[end].text
        else:
            return None
    return (last - first + 1, end - start + 1) if (last, end) != (first, start) else None


def _may_join(words: Sequence[Word], at: int) -> bool:
    kinds = [word.kind for word in words[at : at + 2]]
    is_barred = Kind.NEGATOR in kinds or Kind.REDACTED in kinds or kinds == [Kind.NUMBER] * 2
    return len(kinds) == 2 and not is_barred


def _persons(words: Sequence[Word]) -> set[str]:
    return {_PERSONS[word.text] for word in words if word.text in _PERSONS}
