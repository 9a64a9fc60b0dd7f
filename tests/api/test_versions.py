"""A save that is based on an old reading of a setting must not undo what came between."""

import threading
from concurrent.futures import ThreadPoolExecutor

from earmark.accounts.profiles import Choices
from tests.support.service import refusal

TENANT = "/v1/operator/tenants/acme"


def test_every_setting_refuses_a_stale_save_and_takes_one_with_no_version(api_on_each_database):
    api = api_on_each_database
    tenant, operator = api.client(), api.client(None)
    for name in ("sales", "support"):
        tenant.put(f"/v1/profiles/{name}", json={"version": 0}).raise_for_status()
    masking = {"mask_cards": True}, {"mask_cards": False}
    for client, method, path, (first, second) in [
        (tenant, "PUT", "/v1/profiles/default", masking),  # It is not stored yet.
        (tenant, "PUT", "/v1/profiles/sales", masking),
        (tenant, "PUT", "/v1/redaction", ({"terms": ["Zebra"]}, {"terms": []})),
        (tenant, "PUT", "/v1/default-profile", ({"name": "sales"}, {"name": "support"})),
        (operator, "PATCH", TENANT, ({"text_days": 30}, {"text_days": None})),
    ]:
        # Each is still at its first version, so no setting's change makes another's stale.
        assert client.get(path).json()["version"] == 1, path
        saved = client.request(method, path, json=first | {"version": 1}).json()
        assert saved.items() >= (first | {"version": 2}).items()

        for stale in (0, 1, 3):
            answer = client.request(method, path, json=second | {"version": stale})
            assert refusal(answer) == (409, "stale_version"), path
        assert client.get(path).json() == saved
        assert client.request(method, path, json=first | {"version": 2}).json() == saved

        unchecked = client.request(method, path, json=second).json()
        assert unchecked.items() >= (second | {"version": 3}).items()


def test_a_client_can_send_back_the_new_fields_that_it_read_and_copy_a_profile(api):
    client = api.client()
    read = client.put("/v1/profiles/default", json={"words": True}).json()
    unwritable = {"name", "id", "engine", "languages", "price_per_minute", "models"}
    sent = {name: value for name, value in read.items() if name not in unwritable}

    assert client.put("/v1/profiles/default", json=sent).json() == read
    copy = client.put("/v1/profiles/copy", json=sent).json()
    assert (copy["id"], copy["version"], copy["is_default"]) == (read["id"], 1, False)


def test_partial_saves_at_once_keep_each_others_fields_and_one_version_wins_once(
    api_on_each_database,
):
    app = api_on_each_database.app
    app.tenants.create("acme", {})
    saves = [
        lambda: app.profiles.revise("acme", "default", Choices(mask_cards=True)),
        lambda: app.profiles.revise("acme", "default", Choices(language="de")),
        lambda: app.redactor.change_settings("acme", terms=["Zebra"]),
        lambda: app.redactor.change_settings("acme", keep=["Acme"]),
        lambda: app.tenants.update("acme", {"max_running": 2}),
        lambda: app.tenants.update("acme", {"text_days": 30}),
        lambda: app.profiles.revise("acme", "new", Choices(language="fr"), version=0),
        lambda: app.profiles.revise("acme", "new", Choices(language="it"), version=0),
    ]
    start = threading.Barrier(len(saves))
    with ThreadPoolExecutor(len(saves)) as pool:
        done = [pool.submit(lambda save: (start.wait(), save()), save) for save in saves]

    assert [each.exception().code for each in done if each.exception()] == ["stale_version"]
    profile, redaction = app.profiles.get("acme", "default"), app.redactor.settings("acme")
    limits = app.tenants.get("acme")
    assert (profile.options.mask_cards, profile.options.language) == (True, "de")
    assert (redaction.terms, redaction.keep) == (("Zebra",), ("Acme",))
    assert (limits.max_running, limits.text_days) == (2, 30)
    assert (profile.version, redaction.version, limits.version) == (3, 3, 3)
