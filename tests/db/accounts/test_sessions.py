from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from earmark.db.accounts import sessions
from earmark.domain.errors import Unauthorized
from earmark.domain.tenants import Role

HOUR, WEEK = 3600, 7 * 86_400


@pytest.fixture
def key(store):
    return store.keys.create(None, Role.OPERATOR)[0].id


def test_a_link_lasts_an_hour_and_its_session_a_week(store, clock, key):
    taken, left = store.sessions.link(key), store.sessions.link(key)
    clock.advance(HOUR - 1)
    _, session = store.sessions.redeem(taken)
    clock.advance(1)
    with pytest.raises(Unauthorized):
        store.sessions.redeem(left)
    clock.advance(WEEK - 2)
    assert store.sessions.identify(session).key == key
    clock.advance(1)
    assert store.sessions.identify(session) is None


def test_neither_a_link_nor_a_session_passes_for_the_other_or_for_a_key(store, key):
    link, session = store.sessions.link(key), store.sessions.start(key)
    assert store.sessions.identify(link) is None
    assert store.keys.identify(link) is store.keys.identify(session) is None
    with pytest.raises(Unauthorized):
        store.sessions.redeem(session)


def test_of_two_who_open_a_link_at_once_one_gets_in(store, key, monkeypatch):
    link, both_found_it, find = store.sessions.link(key), Barrier(2), sessions._find

    def find_together(*arguments, **options):
        caller = find(*arguments, **options)
        both_found_it.wait(30)
        return caller

    monkeypatch.setattr(sessions, "_find", find_together)
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(store.sessions.redeem, link) for _ in range(2)]
    assert {type(tried.exception()) for tried in tries} == {type(None), Unauthorized}


def test_one_session_too_many_ends_the_oldest(store, clock, key, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_SESSIONS_A_KEY", 2)
    started = []
    for _ in range(3):
        started.append(store.sessions.start(key))
        clock.advance(1)
    assert [bool(store.sessions.identify(secret)) for secret in started] == [False, True, True]
