"""Search: every exact match, and after them the lines that are related by words or by meaning."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from earmark.db import Store
from earmark.db.search.filters import Narrowed
from earmark.domain.embedding import Embedder
from earmark.domain.errors import InvalidRequest
from earmark.domain.reading import Reader
from earmark.domain.search import (
    MAX_HITS,
    MAX_QUERY_CHARACTERS,
    FoundCall,
    Hit,
    Line,
    Mode,
    Passage,
    SearchFilter,
    SearchPage,
)
from earmark.domain.serializing import storable
from earmark.search.cursors import Place, RelatedPlace, read_cursor, write_cursor
from earmark.search.exact import exact_matches
from earmark.search.hits import Match
from earmark.search.query import Query, parse_query, plain_query
from earmark.search.rating import Rater
from earmark.search.recall import Recalled, recall
from earmark.search.related import related_matches
from earmark.search.sentences import joined, sentences
from earmark.search.words import fold

EVERYTHING = SearchFilter()


@dataclass(frozen=True)
class Finder:
    store: Store
    embedder: Callable[[], Embedder | None]
    reader: Callable[[], Reader | None] = lambda: None

    def why_words_only(self) -> str | None:
        if not self.store.vectors.available():
            return "This PostgreSQL has no pgvector extension that earmark may use."
        return None if self.embedder() else "The embedding model has not been pulled."

    def search(
        self,
        tenant: str,
        query: str,
        only: SearchFilter = EVERYTHING,
        limit: int = 10,
        mode: Mode = "both",
    ) -> list[Hit]:
        """Return the hits of the first page."""
        return list(self.page(tenant, query, only, limit, mode).results)

    def page(
        self,
        tenant: str,
        query: str,
        only: SearchFilter = EVERYTHING,
        limit: int = 10,
        mode: Mode = "both",
        cursor: str | None = None,
    ) -> SearchPage:
        """Return a page of hits. Any mode uses only words while `why_words_only` says so."""
        if not 1 <= limit <= MAX_HITS:
            raise InvalidRequest(f"The limit lies between 1 and {MAX_HITS}.")
        parsed = parse_query(_checked(query))
        notice = None if mode == "words" else self.why_words_only()
        mode = "words" if notice else mode
        embedder = self._embedder_for(mode)
        search = tenant, query, mode == "meaning", _identity(only)
        start = read_cursor(cursor, *search) if cursor else None
        if not parsed.terms:
            return SearchPage(mode=mode, notice=notice)

        matches: list[Match] = []
        next_cursor = None
        for place, match in self._matches(parsed, self._narrow(tenant, only), mode, start):
            if match is None or len(matches) == limit:
                next_cursor = write_cursor(place, *search)
                break
            matches.append(match)
        calls = self.calls(tenant, {match.job for match in matches}, only)
        matches = [match for match in matches if match.job in calls]
        matches = _with_similarity(matches, parsed, embedder) if embedder else matches
        hits = [match.hit(calls[match.job], *self._around(tenant, match)) for match in matches]
        in_order = list({hit.job: calls[hit.job] for hit in hits}.values())
        return SearchPage(hits, in_order, next_cursor, mode, notice)

    def candidates(
        self, tenant: str, question: str, only: SearchFilter = EVERYTHING, limit: int = 20
    ) -> list[tuple[str, Passage]]:
        """Return the passages that are nearest to a question, as sentences, each with its job."""
        found = self.recalled(tenant, question, only).candidates
        return [(each.job, Passage(tuple(each.scan.lines))) for each in found[:limit]]

    def recalled(self, tenant: str, question: str, only: SearchFilter) -> Recalled:
        """Rank passages for a question. The result has no vector if it went by words alone."""
        query, embedder = plain_query(_checked(question)), self._embedder_for("both")
        if not query.terms:
            return Recalled([], {}, None)
        mode: Mode = "both" if embedder else "words"
        return recall(self.store, embedder, query, self._narrow(tenant, only), mode)

    def calls(
        self, tenant: str, jobs: Collection[str], only: SearchFilter = EVERYTHING
    ) -> dict[str, FoundCall]:
        """Return each job's call. A job that has just been erased is left out."""
        return self.store.search.calls(tenant, jobs, only)

    def lines(self, tenant: str, job: str) -> list[Line]:
        """Return the sentences of a whole call, in order."""
        return joined(self.store.passages.of_job(tenant, job).values())

    def _embedder_for(self, mode: Mode) -> Embedder | None:
        return None if mode == "words" or self.why_words_only() else self.embedder()

    def _narrow(self, tenant: str, only: SearchFilter) -> Narrowed:
        speaker = None if only.speaker is None else fold(only.speaker)
        return self.store.search.narrow(tenant, replace(only, speaker=speaker))

    def _matches(
        self, query: Query, only: Narrowed, mode: Mode, start: Place | None
    ) -> Iterator[tuple[Place, Match | None]]:
        """Yield the matches lazily, so that a page of exact ones costs no scan of the vectors."""
        if not isinstance(start, RelatedPlace):
            if mode != "meaning":
                yield from exact_matches(self.store, query, only, start)
            start = RelatedPlace(0, 0)
        embedder = self._embedder_for(mode)
        recalled = recall(self.store, embedder, query, only, mode)
        reader = self.reader() if embedder and query.is_question else None
        yield from related_matches(Rater(query, recalled, mode, embedder, reader), start)

    def _around(self, tenant: str, match: Match) -> tuple[list[Line], list[Line]]:
        """Read the lines beyond the match's passages, if it needs one of them as context."""
        if not match.is_at_an_edge:
            return [], []
        before, after = self.store.search.neighbours(tenant, match.job, match.first, match.last)
        return sentences(Passage(before.lines[:-1])), sentences(Passage(after.lines[1:]))


def _checked(query: str) -> str:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InvalidRequest(f"A query has at most {MAX_QUERY_CHARACTERS:,} characters.")
    return str(storable(query))


def _identity(only: SearchFilter) -> list[str]:
    """Spell a filter in one way, whichever order its parts came in."""
    given = {name: getattr(only, name) for name in only.given}
    given |= {"metadata": sorted(only.metadata.items()), "id": sorted(only.id or ())}
    if only.rules:
        given["rules"] = sorted(only.rules.items())
    return sorted(f"{name}={value}" for name, value in given.items())


def _with_similarity(matches: Sequence[Match], query: Query, embedder: Embedder) -> list[Match]:
    """Add the cosines of the exact matches, which were found without them."""
    texts = list({match.text for match in matches if match.similarity is None})
    if not texts:
        return list(matches)
    vectors = embedder.embed([query.text, *texts])
    cosines = dict(zip(texts, (vectors[1:] * vectors[0]).sum(axis=1).tolist(), strict=True))
    return [replace(m, similarity=cosines.get(m.text, m.similarity)) for m in matches]
