"""Single sign-on in a browser, with a real provider on another site and a proxy's sub-path."""

import json

from playwright.sync_api import expect

from tests.support.oidc import CLIENT, real_provider
from tests.support.proxy import PREFIX, proxy_to


def test_a_group_gives_its_role_and_limit_until_the_person_leaves_it(browser, start_api, tmp_path):
    api, accounts = start_api(webhook_allow=["127.0.0.1"]), tmp_path / "accounts.json"
    admin = api.client()
    for queue in ("billing", "sales"):
        api.submit(admin, f"{queue}.wav", metadata=json.dumps({"queue": queue}))
    proxy = api.exits.enter_context(proxy_to(api.url))
    # By a name, because SameSite takes two ports of one address for the same site.
    base = proxy.url.replace("127.0.0.1", "earmark.localhost")
    callback = f"{base}/v1/sso/callback/acme"
    issuer = api.exits.enter_context(real_provider(callback, accounts))
    leads = {"group": "leads", "role": "editor", "limit": {"queue": ["billing"]}}
    settings = {"issuer": issuer, "scopes": ["profile", "groups"], "redirect_uri": callback}
    assert admin.put("/v1/sso", json=CLIENT | settings | {"groups": [leads]}).is_success

    def sign_in(context, *groups):
        accounts.write_text(json.dumps({"ann": {"name": "Ann Lee", "groups": groups}}))
        page = context.new_page()
        page.goto(f"{base}/v1/sso/start?tenant=acme")
        page.get_by_label("Account").fill("ann")
        page.get_by_role("button", name="Continue").click()
        return page

    def session(page):
        return page.evaluate("fetch('v1/session').then((answer) => answer.json())")

    with browser.new_context() as office, browser.new_context() as home:
        page = sign_in(office, "staff", "leads")
        expect(page.get_by_text("billing.wav")).to_be_visible()
        expect(page.get_by_text("sales.wav")).to_have_count(0)
        ann = session(page)["user"]
        assert (ann["name"], ann["role"], ann["limit"]) == ("Ann Lee", "editor", leads["limit"])
        [cookie] = [each for each in office.cookies() if each["name"] == "earmark_session"]
        assert (cookie["path"], cookie["sameSite"]) == (f"{PREFIX}/v1", "Strict")

        refused = sign_in(home, "staff")
        expect(refused.get_by_text("None of your groups has access")).to_be_visible()
        assert session(refused)["status"] == session(page)["status"] == 401
