"""Users in the store: what depends on time, on locks or on the migration."""

from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest
from sqlalchemy import insert

from earmark.accounts import passwords
from earmark.accounts.passwords import PasswordAccess
from earmark.db import Store
from earmark.db.accounts.keys import digest
from earmark.db.accounts.passwords import MAX_ATTEMPTS
from earmark.db.copying import copy_tables, snapshot
from earmark.db.database import Database
from earmark.db.migrate import migrate
from earmark.db.schema import api_keys, sessions
from earmark.domain.errors import Conflict, Forbidden, LimitReached, Unauthorized
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import Caller, Role
from earmark.domain.users import UserRole, UserStatus, WrongPassword
from tests.support.queue import race

ANA, PASSWORD, DAY = "ana@example.com", "several unrelated words", 86_400


@pytest.fixture
def users(store):
    store.tenants.ensure("acme")
    return store.users


def test_guesses_are_throttled_alike_for_known_and_unknown_addresses(
    store, users, clock, monkeypatch
):
    monkeypatch.setattr(passwords, "COST", (16, 1, 1))
    access = PasswordAccess(store)
    access.change(store.sessions.redeem(users.invite("acme", ANA).link)[1], PASSWORD, None)
    access.sign_in(None, ANA, PASSWORD)  # A right one does not count.
    for email in (ANA, "nobody@example.com"):
        for _ in range(MAX_ATTEMPTS):
            with pytest.raises(WrongPassword):
                access.sign_in(None, email, "a guess")
        with pytest.raises(LimitReached) as refused:
            access.sign_in("acme", email.upper(), PASSWORD)
        assert (refused.value.code, refused.value.retry_after) == ("too_many_attempts", 900)

    clock.advance(900)
    caller, _ = access.sign_in(None, ANA, PASSWORD)
    _, by_link = store.sessions.redeem(users.link("acme", caller.user).link)
    clock.advance(3600)
    with pytest.raises(Forbidden, match="current password"):
        access.change(by_link, PASSWORD, None)
    unopened = users.link("acme", caller.user).link
    clock.advance(7 * DAY)
    with pytest.raises(Unauthorized):
        store.sessions.redeem(unopened)


def test_a_provider_identifies_its_users_by_issuer_and_subject_only(store, users):
    def sign_in(issuer="https://id.invalid", role=UserRole.VIEWER, limit=None):
        return users.sign_in_external("acme", issuer, "42", ANA, "Ana", role, limit)

    invited = users.invite("acme", ANA, role=UserRole.ADMINISTRATOR).user
    (ana, session), (namesake, _) = sign_in(), sign_in("https://other.invalid")
    assert len({invited.id, ana.user, namesake.user}) == 3

    billing = AccessLimit.from_json({"queue": "billing"})
    sign_in(role=UserRole.EDITOR, limit=billing)
    assert store.sessions.identify(session) == Caller(
        None, "acme", Role.EDIT, None, ana.user, billing
    )
    with pytest.raises(Conflict, match="single sign-on"):
        users.link("acme", ana.user)
    with pytest.raises(Conflict, match="identity provider"):
        users.update("acme", ana.user, {"limit": None})
    users.update("acme", ana.user, {"disabled": True})
    with pytest.raises(Unauthorized, match="disabled"):
        sign_in()


def test_two_administrators_who_disable_each_other_leave_one(users):
    both = [users.invite("acme", f"{n}@example.com", role=UserRole.ADMINISTRATOR) for n in "ab"]

    def disable_the_other(me):
        with suppress(Forbidden):
            users.update("acme", both[1 - me].user.id, {"disabled": True}, by=both[me].user.id)

    race(disable_the_other, range(2))
    assert {user.status for user in users.page("acme")} == {UserStatus.INVITED, UserStatus.DISABLED}


def test_a_backup_or_a_move_keeps_users_and_their_sessions(store, users, clock, tmp_path):
    billing = AccessLimit.from_json({"queue": "billing"})
    caller, session = store.sessions.redeem(users.invite("acme", ANA, limit=billing).link)
    with closing(Store(tmp_path / "copy.db", clock)) as copy, snapshot(store.database) as source:
        copy_tables(source, copy.database)
        assert copy.users.page("acme") == users.page("acme")
        assert copy.sessions.identify(session) == caller
    assert caller.limit == billing


def test_sessions_and_links_from_before_users_still_work(database_url, open_store):
    later = datetime(2999, 1, 1, tzinfo=UTC)
    with closing(Database(database_url)) as old:
        migrate(old, "0009")
        with old.write() as tx:
            key = {"id": "key_1", "role": "operator", "label": "", "hint": "", "created_at": later}
            tx.execute(insert(api_keys), key | {"digest": digest("key")})
            for secret in ("session", "link"):
                row = {"digest": digest(secret), "is_link": secret == "link", "expires_at": later}
                tx.execute(insert(sessions), row | {"key": "key_1"})

    store, caller = open_store(), Caller("key_1", None, Role.OPERATOR, None)
    assert store.keys.identify("key") == store.sessions.identify("session") == caller
    assert store.sessions.identify("link") is None
    assert store.sessions.redeem("link")[0] == caller
