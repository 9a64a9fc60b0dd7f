"""People in the browser: signing in, their access, several tabs, and the pages that manage them."""

import csv
import re

from playwright.sync_api import expect

from tests.support.browser import MARKUP, inspect, sign_in

PASSWORD = "correct horse battery"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, **texts):
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def limit_to(page, key, value):
    page.get_by_label("Sees").select_option("some")
    fill(page, Metadata_key_1=key, Metadata_value_1=value)


def invite(client, email, **fields):
    return client.post("/v1/users", json={"email": email, **fields}).json()


def test_a_limited_editor_is_invited_works_and_is_found_in_the_access_log(api, page):
    client = api.client()
    for queue in ("billing", "sales"):
        api.submit(client, f"{queue}.wav", metadata=f'{{"queue": "{queue}"}}')
    api.work()
    sign_in(page, api, "/settings/users")

    press(page, "Invite someone")
    fill(page, Email="ana@example.com", Name=MARKUP)
    page.get_by_label("Role").select_option("editor")
    limit_to(page, "queue", "")
    press(page, "Invite")
    expect(page.get_by_role("alert")).to_have_text("The metadata key “queue” needs a value.")
    fill(page, Metadata_value_1="sales")
    press(page, "Invite")
    link = page.get_by_label("Link", exact=True).input_value()
    press(page, "Done")

    press(page, "Edit ana@example.com")
    [ana] = client.get("/v1/users").json()["items"]
    client.patch(f"/v1/users/{ana['id']}", json={"limit": {"queue": "billing"}})
    press(page, "Save")
    expect(page.get_by_role("group", name="Changed meanwhile")).to_contain_text("queue = billing")
    press(page, "Add my changes to theirs")
    press(page, "Save")
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("queue = billing")
    expect(page.get_by_role("button", name="Edit ana@example.com")).to_be_focused()
    inspect(page, "people-users")

    page.goto(link)
    fill(page, New_password=PASSWORD, Type_it_again=PASSWORD)
    press(page, "Save the password")
    for text in (MARKUP, "acme", "only calls with queue = billing"):
        expect(page.get_by_role("banner")).to_contain_text(text)
    press(page, "Sign out")
    fill(page, Email="Ana@example.com ", Password="not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("password is wrong")
    fill(page, Password=PASSWORD)
    page.keyboard.press("Enter")

    expect(page.locator("a.name")).to_have_text(["billing.wav"])
    expect(page.get_by_role("button", name="Edit details")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Erase|Redact|Delete"))).to_have_count(0)
    inspect(page, "people-limited")
    page.get_by_role("link", name="billing.wav").click()
    page.get_by_label("Correct the line at 0:00").click()
    page.get_by_label("What was said").fill("As Ana heard it.")
    with page.expect_response("**/revisions"):
        press(page, "Save")
    press(page, "History")
    expect(page.get_by_role("dialog")).to_contain_text(f"by {MARKUP}")
    press(page, "Close")
    transcript = page.url
    page.get_by_role("link", name="Rules", exact=True).click()
    expect(page.get_by_text("when someone in your company writes them")).to_be_visible()
    page.goto(f"{api.url}/#/settings/users")
    expect(page.get_by_text("These settings are for administrators.")).to_be_visible()

    press(page, "Sign out")
    page.get_by_label("Your key").wait_for()
    sign_in(page, api, transcript.partition("#")[2])
    page.get_by_role("link", name="Access log").click()
    expect(page.get_by_role("row").filter(has_text="Corrected")).to_contain_text(MARKUP)
    inspect(page, "people-log")
    fill(page, Person="ana@example.com")
    page.get_by_label("Action").select_option("corrected")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert "action=corrected" in page.url
    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["action"] for row in rows] == ["corrected"]
    press(page, "Retention")
    fill(page, Days="400")
    press(page, "Save")
    expect(page.get_by_text("is kept for 400 days")).to_be_visible()

    page.get_by_role("link", name="Users", exact=True).click()
    press(page, "Disable ana@example.com")
    press(page, "Disable")
    expect(page.get_by_role("button", name="Enable ana@example.com")).to_be_focused()
    assert client.get(f"/v1/users/{ana['id']}").json()["status"] == "disabled"


def test_a_tab_follows_a_sign_in_elsewhere_and_can_always_sign_out(api, page):
    acme, zenith = api.client(), api.client("zenith")
    api.submit(acme, "acme.wav")
    api.submit(zenith, "zenith.wav")
    sign_in(page, api, "/new-rule")
    fill(page, Name="half-written")

    other = page.context.new_page()
    other.goto(f"{api.url}/#link={invite(zenith, 'zoe@example.com')['link']}")
    expect(page.get_by_role("dialog")).to_contain_text("half-written")
    other.close()
    press(page, "Continue")
    expect(page.locator("a.name")).to_have_text(["zenith.wav"])
    expect(page.get_by_role("banner")).to_contain_text("zoe@example.com")
    assert "acme" not in page.content()

    # No tab tells of this sign-in, so only the server's refusal can.
    page.request.post(f"{api.url}/v1/session", headers={"Authorization": f"Bearer {api.key()}"})
    with page.expect_response("**/v1/batches*") as refused:
        page.evaluate("location.hash = '#/batches'")
    assert refused.value.status == 403
    expect(page.locator("a.name")).to_have_text(["acme.wav"])
    assert "zenith" not in page.content()

    busy = {"code": "rate_limited", "detail": "Too many requests."}
    page.route(
        "**/v1/session",
        lambda route: (
            route.fulfill(status=429, json=busy)
            if route.request.method == "GET" and page.context.cookies()
            else route.continue_()
        ),
    )
    page.reload()
    expect(page.get_by_text("This has not signed you out.")).to_be_visible()
    press(page, "Sign out")
    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.context.cookies() == []


def test_single_sign_on_is_set_up_and_its_refusals_are_in_our_own_words(start_api, page):
    api = start_api(webhook_allow=["127.0.0.1"])
    client = api.client()
    page.goto(f"{api.url}/#error=constructor&message=Call+555+now")
    expect(page.get_by_text("Single sign-on did not work.")).to_be_visible()
    assert "555" not in page.content() + page.url.removeprefix(api.url)
    fill(page, Company="Acme")
    press(page, "Continue with single sign-on")
    expect(page.get_by_text("That company has no single sign-on here.")).to_be_visible()
    expect(page.get_by_label("Company")).to_have_value("Acme")
    inspect(page, "people-sign-in")

    sign_in(page, api, "/settings/sso")
    fill(page, Issuer=api.url, Client_id="earmark", Client_secret="hidden")  # Never asked.
    press(page, "Add a group")
    fill(page, Group="billing-leads")
    limit_to(page, "queue", "billing")
    press(page, "Done")
    press(page, "Save")
    expect(page.get_by_label("Sign-in link", exact=True)).to_have_value(f"{api.url}/#sso=acme")
    expect(page.get_by_label("Client secret")).to_have_value("")
    inspect(page, "people-sso")
    press(page, "Edit billing-leads")
    page.get_by_label("Role").select_option("editor")
    press(page, "Done")
    fill(page, Scopes="groups")
    press(page, "Save")
    expect(page.get_by_label("Scopes")).to_have_value("openid groups")

    saved = client.get("/v1/sso").json()
    group = {"group": "billing-leads", "role": "editor", "limit": {"queue": ["billing"]}}
    assert (saved["groups"], saved["has_secret"]) == ([group], True)
    assert saved["redirect_uri"] == f"{api.url}/v1/sso/callback/acme"
    page.goto(f"{api.url}/#sso=zenith")
    press(page, "Stay in acme")
    page.goto(f"{api.url}/#/settings/sso")
    press(page, "Turn off")
    press(page, "Turn it off")
    expect(page.get_by_label("Issuer")).to_have_value("")
    assert client.get("/v1/sso").status_code == 404
