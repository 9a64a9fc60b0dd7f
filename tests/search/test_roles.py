from contextlib import closing

from sqlalchemy import update

from earmark.background.schedule import index_now
from earmark.db import Store
from earmark.db.schema import indexed_jobs, passage_terms
from earmark.domain.search import SearchFilter
from earmark.domain.speakers.roster import SpeakerChanges
from earmark.domain.tasks import TaskKind
from earmark.search import indexing
from earmark.search.finder import Finder
from tests.search.test_search import Synonyms, call, find, jobs, pgvector, store  # noqa: F401
from tests.support.queue import LEASE

# ruff: noqa: F811
GREETING = "Thanks for calling, how can I help?"


class Counting(Synonyms):
    asked = 0

    def embed(self, texts):
        self.asked += len(texts)
        return super().embed(texts)


def as_released(store):
    """Leave the index as a release without roles wrote it."""
    index_now(store, Synonyms())
    with store.database.write() as tx:
        tx.execute(update(passage_terms), {"role": None})
        tx.execute(update(indexed_jobs), {"version": 0})


def test_only_the_words_of_the_role_count_in_every_mode(store):
    by_customer = call(store, GREETING, "car")
    by_agent = call(store, GREETING, "hello", "car car car")
    call(store, "car", "car")
    for mode in ("words", "meaning", "both"):
        [hit] = find(store, "car", mode, role="customer")
        assert (hit.job, hit.role, hit.start) == (by_customer, "customer", 10)
        assert jobs(store, "car", mode, role="agent") == [by_agent]
    assert jobs(store, "automobile", "meaning", role="customer") == [by_customer]
    assert jobs(store, "car", role="agent", speaker="Speaker 2") == []


def test_a_new_role_keeps_the_vectors_and_a_reindex_makes_them_again(store):
    job, embedder = call(store, "hello", "car"), Counting()
    assert jobs(store, "car", role="agent") == []
    store.corrections.add("acme", job, 0, {}, {}, SpeakerChanges({1: "agent"}))
    index_now(store, embedder)
    assert (jobs(store, "automobile", "meaning", role="agent"), embedder.asked) == ([job], 0)
    store.passages.queue_all("acme")
    index_now(store, embedder)
    assert embedder.asked == 1


def test_an_old_index_gains_roles_newest_first_and_is_searchable_meanwhile(store):
    made = [call(store, GREETING, "car") for _ in range(3)]
    as_released(store)
    finder, indexer = Finder(store, Synonyms), indexing.WordIndexer(store)

    def found(query, **only):
        return {hit.job for hit in finder.search("acme", query, SearchFilter(**only))}

    for done in (1, 2, 3):
        store.passages.queue_outdated(limit=1)
        lease = store.tasks.claim(TaskKind.INDEX, LEASE)
        store.passages.queue_outdated(limit=1)  # This neither takes the lease nor queues more.
        assert store.tasks.claim(TaskKind.INDEX, LEASE) is None
        indexer.run(lease, lambda: None)
        assert found("car", role="customer") == set(made[-done:])
        assert found("car") == found("automobile") == set(made)


def test_an_old_job_that_fails_to_index_does_not_hold_up_the_rest(store, monkeypatch):
    good, _ = call(store, GREETING, "car"), call(store, GREETING, "bad car")
    as_released(store)
    cut = indexing.cut
    monkeypatch.setattr(indexing, "cut", lambda s, r: 1 / 0 if "bad" in s[1].text else cut(s, r))
    index_now(store, None)
    assert jobs(store, "car", role="customer") == [good]
    assert len(jobs(store, "car")) == 2


def test_search_and_ask_take_a_role_and_first_update_an_old_index(earmark, tmp_path):
    offline = {"env": {"EARMARK_MODELS": str(tmp_path / "no-models")}}
    earmark.home.mkdir(exist_ok=True)
    with closing(Store(earmark.home / "earmark.db")) as store:
        call(store, GREETING, "The boiler leaks.", tenant="local")
        as_released(store)
    for command in ("search", "ask"):
        shown = earmark(command, "boiler", "--role", "customer", **offline).stdout
        assert "Speaker 2 (customer)" in shown
        assert "leaks" not in earmark(command, "boiler", "--role", "agent", **offline).stdout


def test_the_ask_route_takes_a_role(start_api, tmp_path):
    api = start_api(models=tmp_path / "no-models")
    call(api.store, GREETING, "The boiler leaks.")
    index_now(api.store, None)
    for role, expected in (("customer", ["customer"]), ("agent", [])):
        answer = api.client().post("/v1/ask", json={"question": "boiler", "role": role}).json()
        assert [passage["role"] for passage in answer["passages"]] == expected
