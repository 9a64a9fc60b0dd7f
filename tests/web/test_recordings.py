"""The lists of recordings and batches, and a recording's details."""

from zipfile import ZipFile

from playwright.sync_api import expect

from earmark.domain.tenants import Role
from tests.support.browser import MARKUP, inspect, sign_in
from tests.support.service import refusal


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def download(page, button, format):
    page.get_by_role("button", name=button).click()
    page.get_by_label("Format").select_option(format)
    with page.expect_download() as started:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    return started.value


def test_recordings_are_followed_replayed_cancelled_downloaded_and_deleted(page, api):
    client = api.client()
    batch = client.post("/v1/batches", json={"items": []}).json()["id"]
    api.submit(client, "failing.wav", batch=batch)
    api.work(mishap="refuse")
    done = api.submit(client, "done.wav", batch=batch).json()["id"]
    api.work()
    api.submit(client, f"{MARKUP}.wav", batch=batch)
    api.submit(client, "مكالمة الدعم.wav", batch=batch)
    sign_in(page, api)
    expect(row(page, "failing.wav")).to_contain_text("Nothing in it decodes.")
    page.get_by_role("button", name=f"Cancel: {MARKUP}").click()
    expect(row(page, MARKUP)).to_contain_text("Cancelled")
    inspect(page, "jobs")

    page.get_by_role("button", name="Try again: failing.wav").click()
    expect(row(page, "failing.wav")).to_contain_text("Waiting")
    delete = page.get_by_role("button", name="Delete: failing.wav")
    delete.focus()
    api.work()
    expect(row(page, "failing.wav")).to_contain_text("Done")
    expect(delete).to_be_focused()
    text = download(page, "Download: done.wav", "srt")
    assert text.suggested_filename == "done.srt"
    assert text.path().read_text() == client.get(f"/v1/jobs/{done}/transcript?format=srt").text

    page.get_by_role("link", name="Batches").click()
    expect(row(page, "4 files")).to_contain_text("3 done · 1 cancelled")
    inspect(page, "batches")
    page.get_by_role("link", name="Batch of").click()
    page.get_by_label("Status").select_option(label="Cancelled")
    expect(page.locator("tbody tr")).to_have_count(1)
    inspect(page, "batch")
    assert "done.txt" in ZipFile(download(page, "Download all", "txt").path()).namelist()

    [replayed] = [j for j in client.get("/v1/jobs").json()["items"] if j["attempts"] == 2]
    page.goto(f"{api.url}/#/jobs/{replayed['id']}")
    expect(row(page, "Nothing in it decodes.")).to_contain_text("Failed")
    inspect(page, "job")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Deleted recording")).to_be_visible()
    expect(page.get_by_text("Ledger entry")).to_be_visible()
    assert client.get(f"/v1/jobs/{replayed['id']}").status_code == 404


def test_a_failed_task_is_shown_and_run_again(page, api, monkeypatch):
    job = api.submit(api.client(), "call.wav").json()["id"]
    api.work()
    with monkeypatch.context() as patched:
        patched.setattr("earmark.search.indexing.cut", lambda segments: 1 / 0)
        api.app.update_index()
    sign_in(page, api)
    failure = page.get_by_text("could not be added to search")
    expect(failure).to_be_visible()
    inspect(page, "failed-task")
    page.get_by_role("link", name="Details").click()
    expect(page).to_have_url(f"{api.url}/#/jobs/{job}")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.get_by_role("button", name="Run again").click()
    expect(failure).to_be_hidden()
    api.app.update_index()
    assert api.store.search.size("acme") > 0


def test_a_reader_pages_through_a_long_list_and_can_change_nothing(page, api):
    client = api.client()
    recording = api.upload(client)
    for number in range(1, 53):
        sent = {"recording": recording, "revision": number, "name": f"call {number}."}
        client.post("/v1/jobs", json=sent).raise_for_status()
    sign_in(page, api, role=Role.READ)
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.get_by_role("button")).to_have_count(0)

    page.get_by_role("button", name="Older").click()
    expect(rows.get_by_role("link")).to_have_text(["call 2.", "call 1."])
    page.reload()
    expect(rows).to_have_count(2)
    page.get_by_role("button", name="Newer").click()
    expect(rows).to_have_count(50)
    page.get_by_label("Added until").fill("2001-01-01")
    expect(page.get_by_text("Nothing fits these filters")).to_be_visible()


def test_jobs_are_listed_by_id_but_only_to_their_tenant(api):
    client = api.client()
    first, _, third = (api.submit(client, f"{name}.wav").json()["id"] for name in "abc")
    foreign = api.submit(api.client("other")).json()["id"]
    wanted = {"id": [first, foreign, third], "limit": 1}

    one = client.get("/v1/jobs", params=wanted).json()
    two = client.get("/v1/jobs", params=wanted | {"cursor": one["next_cursor"]}).json()

    assert [job["id"] for job in one["items"] + two["items"]] == [third, first]
    assert two["next_cursor"] is None
    mixed = client.get("/v1/jobs", params=wanted | {"status": "queued"})
    assert refusal(mixed) == (422, "invalid_request")
