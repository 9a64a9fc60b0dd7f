"""Signing in, the settings and the operator's page."""

import httpx2
from playwright.sync_api import expect

from earmark.domain.tenants import Role
from tests.support.browser import MARKUP, inspect, sign_in
from tests.support.engines import write_recording
from tests.support.receivers import NOWHERE, cancel_jobs
from tests.support.service import client_for


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def hidden_on_a_phone(page):
    """The text of the tables' cells that are not shown, or not whole, at 360 px."""
    size = page.viewport_size
    page.set_viewport_size(size | {"width": 360})
    hidden = page.locator("td").evaluate_all(
        """cells => cells.filter((cell) => cell.textContent && (!cell.checkVisibility()
            || cell.closest(".scrolls").scrollWidth > cell.closest(".scrolls").clientWidth)
        ).map((cell) => cell.textContent)"""
    )
    page.set_viewport_size(size)
    return hidden


def test_a_link_signs_in_and_the_settings_work_until_the_key_is_revoked(api, page):
    client = api.client()
    link = api.store.sessions.link(api.store.keys.create("acme", label="Front desk")[0].id)
    page.goto(f"{api.url}/#link={link}")
    page.get_by_role("link", name="Settings").click()
    assert page.evaluate("document.cookie") == ""

    press(page, "New key")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Access").select_option("read")
    page.get_by_label("Sees").select_option("some")
    page.get_by_label("Metadata key 1").fill("queue")
    page.get_by_label("Metadata value 1").fill("billing")
    press(page, "Create key")
    with client_for(api.url, page.get_by_label("Key", exact=True).input_value()) as reader:
        session = reader.get("/v1/session").json()
    assert (session["role"], session["limit"]) == ("read", {"queue": ["billing"]})
    press(page, "Done")
    for text in ("Read-only", "queue = billing", "By Front desk"):
        expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text(text)
    expect(page.get_by_role("button", name="New key")).to_be_focused()
    inspect(page, "settings-keys")
    assert hidden_on_a_phone(page) == []
    press(page, f"Revoke {MARKUP}")
    press(page, "Revoke key")
    expect(page.get_by_role("region", name="Keys").locator("tbody")).to_be_focused()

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
    assert hidden_on_a_phone(page) == []

    page.get_by_role("link", name="Keys").click()
    press(page, "Revoke Front desk")
    press(page, "Revoke key")
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    inspect(page, "sign-in")

    sign_in(page, api, "/settings/keys", role=Role.READ)
    expect(page.get_by_role("table")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_a_stale_save_undoes_nothing_and_an_upload_says_what_will_apply(api, page, tmp_path):
    client = api.client()
    client.put("/v1/profiles/sales", json={})
    sign_in(page, api, "/settings/profiles")
    press(page, "Edit sales")
    page.get_by_label("Glossary").fill("Widget")
    theirs = client.put("/v1/profiles/sales", json={"mask_cards": True, "redact": ["phone"]}).json()

    for _ in range(2):
        with page.expect_response(lambda answer: answer.status == 409):
            press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    changes = page.get_by_role("group", name="Changed meanwhile").get_by_role("listitem")
    expect(changes).to_have_text(["Redact: Phone number", "Mask payment card numbers: on"])
    assert client.get("/v1/profiles/sales").json() == theirs
    inspect(page, "settings-stale")
    press(page, "Add my changes to theirs")
    press(page, "Save")
    expect(page.get_by_role("button", name="Edit sales")).to_be_focused()
    saved = client.get("/v1/profiles/sales").json()
    assert (saved["glossary"], saved["redact"], saved["mask_cards"]) == (
        ["Widget"],
        ["phone"],
        True,
    )

    press(page, "Make default sales")
    press(page, "Make default")
    expect(page.get_by_role("row").filter(has_text="sales Default")).to_be_focused()

    page.get_by_role("link", name="Redaction").click()
    page.get_by_label("Terms to keep").fill("Mine")
    client.put("/v1/redaction", json={"keep": ["Theirs"]})
    press(page, "Save")
    expect(changes).to_have_text(["Terms to keep: Theirs (your change would replace this)"])
    press(page, "Discard my changes")
    expect(page.get_by_label("Terms to keep")).to_have_value("Theirs")

    limit = {"queue": ["billing", "refunds"], "site": ["paris"]}
    key = client.post("/v1/keys", json={"role": "edit", "limit": limit}).json()["key"]
    page.goto(f"{api.url}/#link={api.store.sessions.link(key['id'])}")
    applies = page.get_by_role("region", name="What will apply")
    for text in ("sales (the default)", "audio: Phone number.", "are masked", "site = paris"):
        expect(applies).to_contain_text(text)
    recording = write_recording(tmp_path / "call.wav")
    page.locator("input[multiple]").set_input_files(recording)
    expect(page.get_by_role("alert")).to_contain_text("Choose a value for “queue”")
    page.get_by_label("queue").select_option("refunds")
    page.locator("input[multiple]").set_input_files(recording)
    expect(page.get_by_role("heading", name="1 of 1 file")).to_be_visible()
    inspect(page, "upload-limited")
    [call] = client.get("/v1/calls").json()["calls"]
    assert call["metadata"] == {"queue": "refunds", "site": "paris"}
    assert api.store.jobs.options("acme", call["job"]).redact == ("phone",)

    page.get_by_role("link", name="Settings").click()
    tabs = page.get_by_role("navigation", name="Settings")
    expect(tabs).to_contain_text("Profiles")
    expect(tabs).not_to_contain_text("Keys")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_the_operator_manages_tenants_and_jobs_but_reads_nothing_of_a_tenants(api, page):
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
    assert hidden_on_a_phone(page) == []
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

    press(page, "Edit acme")
    page.get_by_label("Days to keep calls").fill("30")
    inspect(page, "operator-tenant")
    press(page, "Save")
    expect(page.get_by_text("transcripts older than 30 days")).to_be_visible()
    with page.expect_request(lambda request: request.method == "PATCH") as sent:
        press(page, "Shorten retention")
    assert set(sent.value.post_data_json) == {"text_days", "version"}
    expect(page.get_by_role("button", name="Edit acme")).to_be_focused()
    assert api.store.tenants.get("acme").text_days == 30

    press(page, "Replay all")
    press(page, "Replay")
    expect(page.get_by_text("1 job is queued again.")).to_be_visible()
    expect(page.get_by_text("No job has failed for good.")).to_be_visible()

    suspend.click()
    press(page, "Suspend")
    expect(page.get_by_role("button", name="Resume acme")).to_be_focused()
    assert api.store.tenants.get("acme").suspended
    press(page, "Resume acme")
    expect(suspend).to_be_visible()
    assert not api.store.tenants.get("acme").suspended

    press(page, "New tenant")
    page.get_by_label("Name", exact=True).fill("nova")
    page.get_by_label("email").fill("ada@example.com")
    press(page, "Create tenant")
    address, link = page.get_by_label("Link", exact=True).input_value().split("/#link=")
    press(page, "Done")
    assert address == api.url
    admitted = httpx2.post(f"{api.url}/v1/session", json={"link": link}, trust_env=False).json()
    assert (admitted["tenant"], admitted["user"]["email"]) == ("nova", "ada@example.com")
    assert api.store.keys.all("nova") == []

    page.get_by_role("link", name="Usage of acme").click()
    expect(page.get_by_role("group", name="Accepted")).to_contain_text("3 files")
    assert "private" not in page.content()

    press(page, "Sign out")
    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.context.cookies() == []
