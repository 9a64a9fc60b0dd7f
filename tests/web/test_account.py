"""Signing in, the settings and the operator's page."""

from playwright.sync_api import expect

from earmark.domain.tenants import Role
from tests.support.browser import MARKUP, inspect, sign_in
from tests.support.receivers import NOWHERE, cancel_jobs
from tests.support.service import client_for


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_link_signs_in_and_the_settings_work_until_the_key_is_revoked(api, page):
    client = api.client()
    link = api.store.sessions.link(api.store.keys.create("acme", label="Front desk")[0].id)
    page.goto(f"{api.url}/#link={link}")
    page.get_by_role("link", name="Settings").click()
    assert page.evaluate("document.cookie") == ""

    press(page, "New key")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Access").select_option("read")
    press(page, "Create key")
    with client_for(api.url, page.get_by_label("Key", exact=True).input_value()) as reader:
        assert reader.get("/v1/session").json()["role"] == "read"
    press(page, "Done")
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Read-only")
    inspect(page, "settings-keys")

    page.get_by_role("link", name="Profiles").click()
    press(page, "New profile")
    page.get_by_label("Name", exact=True).fill("sales")
    page.get_by_label("Language").select_option("de")
    page.get_by_label("Glossary").fill("Acme, Inc.\nWidget")
    page.get_by_label("Mask payment card").check()
    inspect(page, "settings-new-profile")
    press(page, "Save")
    expect(page.get_by_role("row").filter(has_text="sales")).to_contain_text("Cards masked")
    saved = client.get("/v1/profiles/sales").json()
    assert (saved["language"], set(saved["glossary"])) == ("de", {"Acme, Inc.", "Widget"})
    inspect(page, "settings-profiles")

    page.get_by_role("link", name="Webhooks").click()
    press(page, "Add webhook")
    expect(page.get_by_label("Matched by a rule")).not_to_be_checked()
    page.get_by_label("Address").fill(NOWHERE)  # This API has no dispatcher: nothing is sent.
    press(page, "Add")
    assert page.get_by_label("Signing secret").input_value().startswith("whsec_")
    press(page, "Done")
    cancel_jobs(api.store, count=21)
    page.get_by_role("link", name="Deliveries").wait_for()
    inspect(page, "settings-webhooks")
    page.get_by_role("link", name="Deliveries").click()
    press(page, "Next page")
    expect(page.get_by_role("button", name="Send again")).to_have_count(1)
    with page.expect_response("**/redeliver") as answer:
        page.get_by_role("button", name="Send again").click()
    assert answer.value.status == 202
    inspect(page, "settings-deliveries")

    page.get_by_role("link", name="Keys").click()
    press(page, "Revoke Front desk")
    press(page, "Revoke key")
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    inspect(page, "sign-in")

    sign_in(page, api, "/settings/keys", role=Role.READ)
    expect(page.get_by_role("table")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_the_operator_watches_and_suspends_but_reads_nothing_of_a_tenants(api, page):
    client = api.client()
    api.key("zenith")
    api.submit(client, "private-1.wav")
    api.work(mishap="refuse")
    api.submit(client, "private-2.wav")
    api.work()
    sign_in(page, api, "/operator", tenant=None)

    expect(page.get_by_role("region", name="Dead letters")).to_contain_text("Unreadable audio")
    suspend = page.get_by_role("button", name="Suspend acme")
    suspend.focus()
    api.submit(client, "private-3.wav")
    api.store.processes.report("worker-1", slots=2)
    expect(page.locator(".figure", has_text="Waiting").locator("strong")).to_have_text("1")
    expect(page.get_by_role("row").filter(has_text="worker-1")).to_contain_text("0 of 2")
    expect(suspend).to_be_focused()
    inspect(page, "operator")
    assert "private" not in page.content()
    assert "s0 s1" not in page.content()

    for quota in ("1.5", "2"):
        press(page, "Edit acme")
        page.get_by_label("Storage quota in GB").fill(quota)
        if quota == "1.5":  # The second time, the dialog must begin with these.
            page.get_by_label("Prices a minute, by model").fill("Tiny = 0.006")
        press(page, "Save")
        expect(page.get_by_role("region", name="Tenants")).to_contain_text(f"of {quota} GB")
    assert api.store.tenants.get("acme").model_prices == {"tiny": "0.006"}

    suspend.click()
    press(page, "Suspend")
    expect(page.get_by_role("button", name="Resume acme")).to_be_focused()
    assert api.store.tenants.get("acme").suspended
    press(page, "Resume acme")
    expect(suspend).to_be_visible()
    assert not api.store.tenants.get("acme").suspended

    press(page, "Sign out")
    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.context.cookies() == []
