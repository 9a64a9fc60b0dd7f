from playwright.sync_api import expect

from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support import media, queue
from tests.support.browser import inspect, sign_in


def test_lines_in_another_language_are_marked(api, page):
    file = ("call.wav", media.encode(media.noise(9, rate=8000), "wav", "pcm_s16le", rate=8000))
    job = api.client().post("/v1/jobs", files={"file": file}).json()["id"]
    said = [("en", "Good morning."), ("es", "Buenos días."), ("es", "¿Me oye?"), ("en", "I do.")]
    segments = [Segment(n, n + 1, text, language=code) for n, (code, text) in enumerate(said)]
    api.store.leases.complete(queue.claim(api.store), segments, Finished("en", 9, 9))

    sign_in(page, api, f"/jobs/{job}/transcript")

    expect(page.locator(".said:lang(es)")).to_have_text(["Buenos días.", "¿Me oye?"])
    expect(page.locator(".line .language")).to_have_text(["Spanish"])
    inspect(page, "transcript-languages")


def test_a_profile_is_given_languages_to_expect(api, page):
    client = api.client()
    sign_in(page, api, "/settings/profiles")

    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Language").select_option("es")
    page.get_by_label("Also expect").select_option("en")
    inspect(page, "settings-languages")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("row").filter(has_text="default")).to_contain_text("English, Spanish")
    saved = client.get("/v1/profiles/default").json()
    assert (saved["language"], saved["languages"]) == (None, ["en", "es"])
