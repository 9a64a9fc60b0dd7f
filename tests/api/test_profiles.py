from dataclasses import replace
from decimal import Decimal

from tests.support.service import refusal


def test_spellings_of_one_wish_are_one_job_and_each_option_makes_another(api):
    client = api.client()

    def job(**options):
        return api.submit(client, **options).json()["id"]

    assert job() == job(language="auto", words="false", model="openai/whisper-tiny", name="")
    assert job(language="de", glossary="Ada, Acme") == job(
        language="German", glossary=["Ada", " Acme"]
    )
    options = {"language": "en", "glossary": "Ada", "channels": "mix", "words": 1, "revision": 2}
    assert len({job(), *(job(**{name: value}) for name, value in options.items())}) == 6


def test_revising_a_profile_changes_only_later_jobs(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    first = client.put("/v1/profiles/sales", json={"language": "de", "glossary": ["A\0"]}).json()
    assert client.get("/v1/profiles/sales").json() == first
    old = api.submit(client, profile="sales").json()
    second = client.put("/v1/profiles/sales", json={"words": True}).json()
    new = api.submit(client, profile="sales").json()

    assert (second["language"], second["words"]) == ("de", True)
    assert client.get(f"/v1/jobs/{old['id']}").json()["profile"] == first["id"]
    assert (new["profile"], new["profile_name"], new["duplicate"]) == (second["id"], "sales", False)
    assert [p["name"] for p in client.get("/v1/profiles").json()["items"]] == ["default", "sales"]
    assert refusal(api.submit(client, profile="support")) == (404, "not_found")


def test_tenant_chooses_only_among_allowed_models(start_api, tmp_path):
    api = start_api(allowed_models="base")
    client = api.client()
    assert api.submit(client, model="Base").status_code == 202
    for model in ("small", "someone/whisper", str(tmp_path)):
        revised = client.put("/v1/profiles/x", json={"model": model})
        for answer in (revised, api.submit(client, model=model)):
            assert refusal(answer) == (422, "model_not_allowed")


def test_price_and_engine_stay_the_operators(api):
    client = api.client()
    price = Decimal("0.0060")
    api.app.profiles.change("acme", "default", lambda old: replace(old, price_per_minute=price))
    assert client.put("/v1/profiles/own", json={}).json()["price_per_minute"] == "0.0060"
    for field in ("price_per_minute", "engine"):
        assert refusal(client.put("/v1/profiles/own", json={field: "0"}))[0] == 422


def test_prices_by_model_hold_however_the_model_is_chosen(start_api):
    api = start_api(allowed_models="base,small")
    client, operator = api.client(), api.client(None)

    def set_prices(prices):
        return operator.patch("/v1/operator/tenants/acme", json={"model_prices": prices})

    def billed(answer):
        api.work()
        story = client.get(f"/v1/jobs/{answer.json()['id']}/story").json()
        return story["ledger_entry"]["price_per_minute"]

    api.app.profiles.change("acme", "default", lambda p: replace(p, price_per_minute=Decimal(9)))
    client.put("/v1/profiles/earlier", json={"model": "small"})
    prices = {"tiny": "0.01", "base": "0.02"}
    assert set_prices({"Tiny": ".01", "base": "0.02"}).json()["model_prices"] == prices
    for wrong in ({"tiny": "-1"}, {"tiny": "1,5"}, {"tny": "1"}, {"tiny": "1", "TINY": "2"}):
        assert refusal(set_prices(wrong)) == (422, "invalid_request")

    own = client.put("/v1/profiles/own", json={"model": "base"}).json()
    assert (own["price_per_minute"], own["models"]) == ("0.02", prices)
    assert billed(api.submit(client)) == "0.01"
    assert billed(api.submit(client, model="base")) == "0.02"
    assert billed(api.submit(client, "other.wav", profile="own")) == "0.02"
    for answer in (
        api.submit(client, model="small"),
        api.submit(client, profile="earlier"),
        client.put("/v1/profiles/default", json={"model": "small"}),
    ):
        assert refusal(answer) == (422, "model_not_allowed")
    sent = {"files": {"file": api.audio()}, "data": {"model": "small"}}
    asked = client.post("/v1/audio/transcriptions", **sent)
    assert (asked.status_code, asked.json()["error"]["code"]) == (400, "model_not_allowed")
    assert "small" not in [model["id"] for model in client.get("/v1/models").json()["data"]]

    set_prices(None)
    assert billed(api.submit(client, model="small")) == "9"


def test_the_chosen_default_applies_wherever_no_profile_is_named(working):
    api, client = working, working.client()
    before = api.submit(client).json()
    client.put("/v1/profiles/masked", json={"mask_cards": True}).raise_for_status()
    assert refusal(client.put("/v1/default-profile", json={"name": "nope"})) == (404, "not_found")
    client.put("/v1/default-profile", json={"name": "masked"}).raise_for_status()

    listed = client.get("/v1/profiles").json()["items"]
    assert {p["name"]: p["is_default"] for p in listed} == {"default": False, "masked": True}
    assert listed == [client.get(f"/v1/profiles/{p['name']}").json() for p in listed]
    after = api.submit(client).json()
    assert (after["profile_name"], after["duplicate"]) == ("masked", False)
    batch = client.post("/v1/batches", json={"items": [api.upload(client)]}).json()
    assert batch["items"][0]["job"] == after["id"]
    assert refusal(api.submit(client, mask_cards=False))[0] == 422
    assert api.submit(api.client("zenith")).json()["profile_name"] == "default"

    def by_openai(name, **fields):
        file = {"file": api.audio(name)}
        client.post("/v1/audio/transcriptions", files=file, data=fields).raise_for_status()
        return api.store.jobs.page("acme")[0].profile_name

    assert by_openai("a.wav") == by_openai("b.wav", model="whisper-1") == "masked"
    assert by_openai("c.wav", model="default") == "default"

    assert api.submit(client, profile="default").json()["id"] == before["id"]
    client.put("/v1/default-profile", json={"name": "default"}).raise_for_status()
    assert api.submit(client).json()["id"] == before["id"]


def test_erasing_a_tenant_takes_its_choice_of_default_with_its_profiles(api):
    client = api.client()
    client.put("/v1/profiles/private", json={}).raise_for_status()
    client.put("/v1/default-profile", json={"name": "private"}).raise_for_status()

    api.app.eraser.tenant("acme")

    assert api.app.profiles.default("acme").name == "default"
    assert api.app.tenants.get("acme").version == 2  # It was suspended.
