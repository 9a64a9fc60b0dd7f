"""Finding the line behind a written sentence, under ask's checks and two more."""

from collections.abc import Sequence

import regex

from earmark.redaction.words.vocabulary import GIVEN_NAMES, is_ordinary
from earmark.search.answering.english import is_english
from earmark.search.ask_citations import Unsupported, cited_passages, with_citations
from earmark.search.negation import Negation
from earmark.search.spoken import read
from earmark.search.words import fold, stems

_MOST_CHARACTERS = 240
# What a summary answers. As in ask, a sentence needs no support for the question's own words.
_QUESTION = "Why did they call, what did they want, what was the outcome and what was promised?"
_CITATION = regex.compile(r"\[\d")
_CAPITALIZED = regex.compile(r"\b\p{Lu}\p{L}+")
_PARTIES = stems("agent caller customer")


def source_of(sentence: str, lines: Sequence[str]) -> int:
    """Return the place of the line that supports the sentence, or raise `Unsupported`."""
    if len(sentence) > _MOST_CHARACTERS:
        raise Unsupported("is too long")
    if _CITATION.search(sentence):  # The lines are sent without numbers.
        raise Unsupported("cites a passage that it was not given")
    number, *others = cited_passages(with_citations(sentence, lines, _QUESTION), lines, _QUESTION)
    line = lines[number - 1]
    if others:
        raise Unsupported("is not taken from one line")
    if not _names(sentence, line) <= stems(line) | _PARTIES:
        raise Unsupported("gives a name that is not in the line that it cites")
    if _reverses(sentence, line) or _reverses(line, sentence):
        raise Unsupported("says the opposite of the line that it cites")
    return number - 1


def _names(sentence: str, line: str) -> set[str]:
    """Return the stems of the words whose capital is not just that of a sentence's first word."""
    return {
        stem
        for word in _CAPITALIZED.finditer(sentence)
        if word.start() or _may_be_a_name(fold(word[0]), line)
        for stem in stems(word[0])
    }


def _may_be_a_name(word: str, line: str) -> bool:
    # Only in English is there a list of the words that are no names.
    return not is_ordinary(word) and (word in GIVEN_NAMES or is_english(line))


def _reverses(one: str, other: str) -> bool:
    """Tell whether one text only denies a word, and the other says it with no negation at all."""
    words, others = read(one), read(other)
    denied = {word.form for word in words if word.negation is Negation.DENIED}
    denied -= {word.form for word in words if word.negation is Negation.NONE}
    said = {word.form for word in others if not word.is_common}
    return bool(denied & said) and all(word.negation is Negation.NONE for word in others)
