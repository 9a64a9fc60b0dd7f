"""Everything works behind a proxy that serves earmark under a path, with no setting."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from earmark import cli
from tests.support.engines import counted, write_recording
from tests.support.proxy import PREFIX, proxy_to
from tests.support.service import client_for


@pytest.fixture
def proxy(api):
    with proxy_to(api.url) as proxy:
        yield proxy


def run(*arguments, **environment):
    done = CliRunner().invoke(cli.app, [*map(str, arguments)], env=environment)
    assert done.exit_code == 0, done.output
    return done.stdout.strip()


def test_a_link_signs_in_and_a_call_is_uploaded_heard_and_downloaded(page, api, proxy, tmp_path):
    api.store.tenants.ensure("acme")
    home = str(api.app.settings.home)
    page.goto(run("key", "link", "acme", "--server", proxy.url, EARMARK_HOME=home))

    page.locator("input[multiple]").set_input_files(write_recording(tmp_path / "a.wav"))
    expect(page.get_by_role("heading", name="1 of 1 file")).to_be_visible()
    api.work()
    [job] = api.store.jobs.page("acme")
    page.goto(f"{proxy.url}/#/jobs/{job.id}/transcript")
    expect(page.get_by_text("Preparing the audio")).to_be_visible()
    assert api.app.playback_runner().run_next()
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("audio")).to_have_js_property("readyState", 4)
    with page.expect_download() as download:
        page.locator("a[download$='.txt']").click()

    assert counted(3) in download.value.path().read_text()
    assert [cookie["path"] for cookie in page.context.cookies()] == [f"{PREFIX}/v1"]
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()
    assert (page.url, page.context.cookies(), proxy.strays) == (f"{proxy.url}/", [], [])


def test_the_address_may_lack_its_last_slash(page, proxy):
    page.goto(f"{proxy.url}#/usage", wait_until="commit")

    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.url == f"{proxy.url}/#/usage"


def test_the_api_reference_loads_and_sends_its_requests_under_the_path(page, proxy):
    page.goto(f"{proxy.url}/docs/")
    # Not by role, which is slow on so large a page.
    page.locator("[data-path='/healthz']").dispatch_event("click")
    page.locator(".try-out__btn").dispatch_event("click")
    with page.expect_response(lambda answer: answer.url.endswith("/healthz")) as sent:
        page.locator("button.execute").dispatch_event("click")

    assert (sent.value.url, sent.value.status, proxy.strays) == (f"{proxy.url}/healthz", 200, [])


def test_locations_and_redirects_stay_under_the_path(api, proxy):
    with client_for(proxy.url, api.key()) as client:
        for collection in ("jobs", "recordings", "batches"):
            made = client.post(f"/v1/{collection}", files={"file": api.audio()})
            address = made.url.join(made.headers["location"])
            assert address == f"{proxy.url}/v1/{collection}/{made.json()['id']}"
        moved = client.get("/v1/jobs/?limit=1", follow_redirects=True)

    assert (moved.status_code, moved.url) == (200, f"{proxy.url}/v1/jobs?limit=1")


def test_submit_takes_the_path_as_part_of_the_server(working, proxy, tmp_path):
    file, out = write_recording(tmp_path / "a.wav"), tmp_path / "out"
    laptop = {"EARMARK_HOME": str(tmp_path / "laptop"), "EARMARK_API_KEY": working.key()}

    run("submit", file, "--server", f"{proxy.url}/", "--out", out, **laptop)

    assert counted(3) in (out / "a.txt").read_text()
    assert proxy.strays == []
