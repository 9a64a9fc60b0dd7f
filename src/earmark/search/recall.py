"""Choosing the passages that are nearest to a query, by its words and by its meaning."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from earmark.db import Store
from earmark.db.search.filters import Narrowed
from earmark.domain.embedding import Embedder
from earmark.domain.search import Mode
from earmark.search.matching import Scan
from earmark.search.query import Query, Term
from earmark.search.sentences import sentences

if TYPE_CHECKING:
    from earmark.db.search.vectors import Matrix

_COMMON_FROM = 2000  # No more of a word's passages are read, which bounds the time of a search.
_MOST_QUOTED = 20_000  # The same for a phrase that related hits must have.
_JOBS_COUNTED = 10_000  # Beyond these, the size of an archive hardly changes a word's weight.
_WANTED = 50  # By words, and as many by meaning.
_CALLS_READ_FURTHER = 5
_UNRELATED_BELOW = 0.1
_WORDS_WEIGHT = {"words": 1.0, "both": 0.3, "meaning": 0.0}


@dataclass(frozen=True)
class Candidate:
    """A passage. The shares are those of the query's weight that it and its call have."""

    id: int
    job: str
    scan: Scan
    share: float
    call_share: float
    cosine: float
    score: float


@dataclass(frozen=True)
class Recalled:
    """The best candidates first. The `weights` of the query's terms add up to 1."""

    candidates: list[Candidate]
    weights: Mapping[Term, float]
    vector: "Matrix | None"


def recall(
    store: Store, embedder: Embedder | None, query: Query, only: Narrowed, mode: Mode
) -> Recalled:
    near: dict[int, float] = {}
    vector = None
    with ThreadPoolExecutor(1) as pool:
        by_words = pool.submit(copy_context().run, _by_words, store, query, only)
        among = by_words.result()[2] if query.quoted else None
        if embedder and among != set():
            [vector] = embedder.embed([query.text])
            near = store.vectors.nearest(only.tenant, embedder.name, vector, only, among, _WANTED)
        weights, sums, _ = by_words.result()
    floor = min(near.values()) if len(near) == _WANTED else 0.0
    ids = [] if mode == "meaning" else heapq.nlargest(_WANTED, sums, lambda id: (sums[id], id))
    passages = store.search.passages(only.tenant, ids)
    if embedder and vector is not None and query.is_question and passages:
        # A question names a call by words in one passage, and its answer is in another.
        jobs = list(dict.fromkeys(passages[id][0] for id in ids if id in passages))
        theirs = replace(only, jobs=jobs[:_CALLS_READ_FURTHER])
        near |= store.vectors.nearest(only.tenant, embedder.name, vector, theirs, among, _WANTED)
    others = {id for id, cosine in near.items() if cosine >= _UNRELATED_BELOW} - passages.keys()
    passages |= store.search.passages(only.tenant, others)
    scans = {
        id: (job, Scan(sentences(passage), query, only.only))
        for id, (job, passage) in passages.items()
    }
    ranked = _scored(scans, query, weights, defaultdict(lambda: floor, near), _WORDS_WEIGHT[mode])
    return Recalled(sorted(ranked, key=lambda each: (-each.score, -each.id)), weights, vector)


def _scored(
    scans: Mapping[int, tuple[str, Scan]],
    query: Query,
    weights: Mapping[Term, float],
    cosines: Mapping[int, float],
    by_words: float,
) -> Iterable[Candidate]:
    """Combine scores rather than ranks, and square the shares, so a stray word counts little."""
    has = {
        id: {each.term for found in scan.found.values() for each in found}
        for id, (_, scan) in scans.items()
    }
    in_call: dict[str, set[Term]] = defaultdict(set)
    for id, (job, _) in scans.items():
        in_call[job] |= has[id]
    for id, (job, scan) in scans.items():
        if has[id].issuperset(query.quoted):
            share = sum(weight for term, weight in weights.items() if term in has[id])
            of_call = sum(weight for term, weight in weights.items() if term in in_call[job])
            score = by_words * (share**2 + of_call**2) / 2 + (1 - by_words) * cosines[id]
            yield Candidate(id, job, scan, share, of_call, cosines[id], score)


def _by_words(
    store: Store, query: Query, only: Narrowed
) -> tuple[dict[Term, float], dict[int, float], set[int] | None]:
    """Return each term's weight, each passage's sum, and the passages with all quoted phrases."""
    size = store.search.size(only.tenant, _JOBS_COUNTED)
    weights: dict[Term, float] = {}
    among: set[int] | None = None
    for term in query.quoted:
        having = set(store.search.matching(term.lookups, only, _MOST_QUOTED))
        weights[term] = _rarity(len(having), size)
        among = having if among is None else among & having
        if not among:
            return weights, {}, among
    sums: dict[int, float] = defaultdict(float, dict.fromkeys(among or (), 0.0))
    has_common = False
    for term in query.loose:
        found = store.search.matching(term.lookups, only, _COMMON_FROM)
        is_common = len(found) == _COMMON_FROM
        has_common |= is_common
        weights[term] = _rarity(max(len(found), size // 10) if is_common else len(set(found)), size)
        for passage in set(found):
            sums[passage] += weights[term]
    total = sum(weights.values())
    if has_common and len(weights) > 1:
        # Their lists were cut short, so ask apart for the passages that have everything.
        everything = [choice for term in weights for choice in term.lookups]
        sums.update(dict.fromkeys(store.search.matching(everything, only, _WANTED), total))
    kept = {id: weight for id, weight in sums.items() if among is None or id in among}
    return {term: weight / total for term, weight in weights.items()}, kept, among


def _rarity(having: int, size: int) -> float:
    """Compute BM25's IDF from the tenant's own passages, so no score reveals another's."""
    return math.log(1 + (max(size - having, 0) + 0.5) / (having + 0.5))
