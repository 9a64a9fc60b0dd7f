import re

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from earmark.api.routes import operator as routes
from tests.support.service import client_for, refusal

TENANTS = "/v1/operator/tenants"


def test_every_operator_route_refuses_a_tenants_key_and_none(api):
    tenant = api.client()
    calls = [
        (method, re.sub(r"{\w+}", "acme", route.path))
        for route in routes.router.routes
        for method in route.methods
    ]
    assert ("GET", "/metrics") in calls
    for call in calls:
        assert tenant.request(*call).json()["code"] == "operator_key_required"
        assert tenant.request(*call, headers={"Authorization": ""}).status_code == 401


def test_operator_makes_a_tenant_changes_its_limits_and_rotates_its_key(api_on_each_database):
    api = api_on_each_database
    operator = api.client(None)
    new = {"name": "acme", "max_running": 2, "max_queued": 9, "weight": 2}
    first = operator.post(TENANTS, json=new).json()["api_key"]
    assert operator.post(TENANTS, json=new).json()["code"] == "tenant_exists"
    assert operator.patch(f"{TENANTS}/acme", json={"weight": 0}).status_code == 422

    changed = operator.patch(f"{TENANTS}/acme", json={"max_queued": None, "monthly_minutes": 5})

    [listed] = operator.get(TENANTS).json()["items"]
    assert listed == changed.json()
    assert (listed["max_running"], listed["max_queued"], listed["weight"]) == (2, None, 2)
    assert listed["quota"]["limit_seconds"] == 300

    second = operator.post(f"{TENANTS}/acme/keys", json={"role": "read"}).json()["api_key"]
    keys = operator.get(f"{TENANTS}/acme/keys")
    assert [key["role"] for key in keys.json()["items"]] == ["write", "read"]
    assert first not in keys.text
    old = keys.json()["items"][0]["id"]
    assert operator.delete(f"{TENANTS}/zenith/keys/{old}").status_code == 404
    assert operator.delete(f"{TENANTS}/acme/keys/{old}").json()["revoked_at"]
    with client_for(api.url, first) as revoked, client_for(api.url, second) as reader:
        assert revoked.get("/v1/jobs").status_code == 401
        assert reader.get("/v1/jobs").status_code == 200
        assert reader.post("/v1/jobs").json()["code"] == "read_only_key"


def test_overview_and_metrics_give_figures_and_nothing_that_a_tenant_sent(api):
    tenant, operator = api.client(), api.client(None)

    def send(name):
        return tenant.post("/v1/jobs", files={"file": api.audio(name)}).json()["id"]

    failed = [send("private-1.wav"), send("private-2.wav")]
    api.work(mishap="refuse")
    send("private-3.wav")
    api.work()
    send("private-4.wav")

    overview, metrics = operator.get("/v1/operator/overview"), operator.get("/metrics")
    first = operator.get("/v1/operator/dead-letters?limit=1")
    second = operator.get(f"/v1/operator/dead-letters?cursor={first.json()['next_cursor']}")

    assert overview.json()["queue"]["queued"] == 1
    assert overview.json()["dead_letters"] == {"unreadable_audio": 2}
    assert [i["job"] for page in (second, first) for i in page.json()["items"]] == failed
    for answer in (overview, metrics, first, second):
        assert "private" not in answer.text
        assert "s0 s1" not in answer.text
    assert "acme" not in metrics.text
    families = text_string_to_metric_families(metrics.text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples[("earmark_oldest_queued_job_age_seconds",)] > 0
    assert samples.items() >= {
        (("earmark_queued_jobs",), 1),
        (("earmark_attempts_total", "succeeded"), 1),
        (("earmark_failures_total", "unreadable_audio"), 2),
        (("earmark_dead_letters", "unreadable_audio"), 2),
        (("earmark_lease_expiries_total",), 0),
        (("earmark_transcript_latency_seconds_count",), 1),
        (("earmark_audio_seconds_total",), 3),
        (("earmark_usage_event_lag_seconds",), 0),
    }


def test_operator_replays_failed_jobs_a_page_at_a_time_and_reads_usage(api, monkeypatch):
    monkeypatch.setattr(routes, "MAX_REPLAYS", 2)
    acme, zenith, operator = api.client(), api.client("zenith"), api.client(None)
    for name in ("private-1.wav", "private-2.wav"):
        api.submit(zenith, name)
    first, *_ = [api.submit(acme, f"private-{n}.wav").json()["id"] for n in range(3)]
    api.work(mishap="refuse")
    operator.patch(f"{TENANTS}/zenith", json={"suspended": True})

    def replay(**only):
        return operator.post("/v1/operator/dead-letters/replay", json=only)

    assert replay(error_code="other").json() == {"replayed": 0, "refused": 0, "next_cursor": None}
    assert replay(job=first).json() == {"replayed": 1, "refused": 0, "next_cursor": None}
    for only in ({"job": first}, {"tenant": "nobody"}):
        assert replay(**only).status_code == 404
    held = replay().json()
    assert (held["replayed"], held["refused"]) == (0, 2)
    rest = replay(cursor=held["next_cursor"]).json()
    assert rest == {"replayed": 2, "refused": 0, "next_cursor": None}

    api.work()
    usage = operator.get(f"{TENANTS}/acme/usage")
    assert usage.json() == acme.get("/v1/usage").json()
    assert usage.json()["completed"]["jobs"] == 3
    assert "private" not in usage.text
    assert operator.get(f"{TENANTS}/acme/usage?period=2001").json()["days"] == []
    assert operator.get(f"{TENANTS}/nobody/usage").status_code == 404


def test_operator_gives_a_first_link_but_none_for_someone_who_has_signed_in(api):
    operator = api.client(None)
    operator.post(TENANTS, json={"name": "acme"})

    def link(tenant="acme", **sent):
        return operator.post(f"{TENANTS}/{tenant}/links", json=sent)

    def sign_in(given):
        with httpx2.Client(base_url=api.url, trust_env=False) as browser:
            return browser.post("/v1/session", json={"link": given.json()["link"]}).json()

    by_key = sign_in(link())
    assert (by_key["tenant"], by_key["administers"], by_key["user"]) == ("acme", True, None)

    lost, again = link(email="ana@example.com"), link(email=" Ana@Example.com")
    assert (again.status_code, again.json().keys()) == (201, {"link", "expires_at"})
    assert sign_in(lost)["code"] == "link_expired"
    assert sign_in(again)["user"]["role"] == "administrator"

    api.store.users.invite("acme", "viewer@example.com")
    for taken in ("ana@example.com", "viewer@example.com"):
        assert refusal(link(email=taken)) == (409, "user_exists")
    assert link(email="ana").status_code == link(email="").status_code == 422
    assert link("nobody").status_code == link("nobody", email="a@example.com").status_code == 404
