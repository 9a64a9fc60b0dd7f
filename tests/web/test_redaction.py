"""Redacting in the browser: by kind, by hand, and afterwards."""

from playwright.sync_api import expect

from earmark.domain.redaction import KINDS
from earmark.domain.tenants import Role
from tests.support.browser import MARKUP, inspect, sign_in
from tests.support.engines import write_recording
from tests.web.test_calls import press
from tests.web.test_transcript import CALL, transcribed

SELECT = """([first, from, last, to]) => {
    const [a, b] = [first, last].map((n) => document.querySelectorAll(".said")[n].lastChild);
    const [start, end] = [a.data.indexOf(from), b.data.indexOf(to) + to.length];
    getSelection().setBaseAndExtent(a, start, b, end);
}"""


def test_words_and_a_stretch_are_redacted_by_hand(api, page):
    client = api.client()
    lines = [
        (1, 5, 0, "😀😀😀 I am Ada Byron, of 12"),
        (6, 10, 1, f"Mill Lane {MARKUP}"),
        *CALL[2:],
    ]
    job = transcribed(api, client, lines)
    sign_in(page, api, f"/jobs/{job}/transcript?t=11")
    said, dialog = page.locator(".said"), page.get_by_role("dialog")
    audio = page.locator("audio")
    expect(page.locator(".line[aria-current] .said")).to_have_text(CALL[2][3])

    expect(page.get_by_text("Preparing the audio")).to_be_visible()
    api.app.playback_runner().run_all("acme")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_enabled()
    audio.evaluate("audio => audio.load()")  # As after listening.
    expect(audio).to_have_js_property("readyState", 4)
    expect(audio).to_have_js_property("currentTime", 11)

    page.keyboard.press("i")
    expect(page.get_by_label("Start of the stretch")).to_have_value("0:11.0")
    page.get_by_label("End of the stretch").fill("9")
    press(page, "Redact this stretch")
    expect(page.get_by_role("alert")).to_have_text("The end must come after the start.")
    box = page.locator(".drag-area").bounding_box()
    for seconds, act in ((28, page.mouse.down), (26, page.mouse.up)):
        page.mouse.move(round(box["x"] + box["width"] * seconds / 30), box["y"] + 10)
        act()
    expect(page.get_by_label("Start of the stretch")).to_have_value("0:26.0")
    inspect(page, "redaction-stretch")
    press(page, "Redact this stretch")
    expect(dialog.locator("del")).to_have_text(CALL[5][3])
    dialog.get_by_role("button", name="Redact").click()
    expect(said.last).to_have_text("[REDACTED].")
    redactions = client.get(f"/v1/jobs/{job}/transcript").json()["redactions"]
    assert {"kind": "other", "start": 26, "end": 28, "channel": None} in redactions
    expect(audio).to_have_js_property("readyState", 0)  # The original is no longer at hand.
    expect(dialog).to_have_count(0)

    page.evaluate(SELECT, [0, "2", 1, "La"])
    press(page, "Redact the selected words")
    expect(dialog.locator("del")).to_have_text(["12", "Mill Lane"])
    dialog.get_by_label("Kind").select_option("address")
    inspect(page, "redaction-words")
    dialog.get_by_role("button", name="Redact").click()
    expect(said.first).to_have_text("😀😀😀 I am Ada Byron, of [ADDRESS]")
    expect(said.nth(1)).to_have_text(f"[ADDRESS] {MARKUP}")
    expect(page.locator(".said .redacted")).to_have_count(3)
    expect(dialog).to_have_count(0)

    page.keyboard.press("r")
    expect(dialog.locator("del")).to_have_text(CALL[2][3])
    edit = {"revision": 2, "segments": [{"index": 2, "text": "Ask for Grace Hopper today."}]}
    client.post(f"/v1/jobs/{job}/revisions", json=edit).raise_for_status()
    dialog.get_by_role("button", name="Redact").press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("nothing was redacted")
    dialog.get_by_label("First word").select_option(label="Grace")
    dialog.get_by_label("Last word").select_option(label="Hopper")
    dialog.get_by_role("button", name="Redact").press("Enter")
    expect(said.nth(2)).to_have_text("Ask for [REDACTED] today.")
    expect(dialog).to_have_count(0)

    api.app.playback_runner().run_all("acme")
    expect(page.get_by_role("img", name="Postal address")).to_have_count(2)
    expect(audio).to_have_js_property("currentTime", 11)
    inspect(page, "redaction-tones")
    with page.expect_download() as download:
        press(page, "Audio")
    assert download.value.suggested_filename == "Late delivery.mp3"
    assert download.value.path().read_bytes() == client.get(f"/v1/jobs/{job}/audio").content

    page.context.clear_cookies()
    page.reload()
    sign_in(page, api, f"/jobs/{job}/transcript", role=Role.READ)
    expect(page.locator(".said .redacted")).to_have_count(4)
    expect(page.get_by_role("button", name="Redact")).to_have_count(0)


def test_kinds_are_chosen_for_stored_calls_a_profile_and_an_upload(api, page, tmp_path):
    client = api.client()
    job = transcribed(api, client)
    sign_in(page, api, "/settings/redaction")
    kinds = page.evaluate("import('./static/js/redaction/kinds.js').then((all) => all.KINDS)")
    assert list(kinds) == list(KINDS)
    page.get_by_label("Terms to redact").fill(" warehouse \n\nAcme, Inc.")
    page.get_by_label("original recording").check()
    inspect(page, "redaction-settings")
    press(page, "Save")
    press(page, "Delete originals")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    saved = client.get("/v1/redaction").json()
    assert (saved["terms"], saved["delete_originals"]) == (["warehouse", "Acme, Inc."], True)

    page.goto(f"{api.url}/#/calls")
    press(page, "Redact all")
    press(page, "Redact 1 call")
    expect(page.get_by_role("alert")).to_have_text("Choose at least one kind to redact.")
    page.get_by_label("Your own terms").check()
    inspect(page, "redaction-calls")
    press(page, "Redact 1 call")
    expect(page.get_by_text("Redacting: 1 transcript left")).to_be_visible()
    api.app.redaction_runner().run_all("acme")
    assert "our [TERM] late" in client.get(f"/v1/jobs/{job}/transcript").json()["text"]

    page.goto(f"{api.url}/#/settings/profiles")
    press(page, "Edit default")
    page.get_by_label("Card number", exact=True).check()
    press(page, "Save")
    expect(page.get_by_text("Redacts 1 kind")).to_be_visible()

    page.goto(f"{api.url}/#/upload")
    expect(page.get_by_label("Card number")).to_be_checked()
    expect(page.get_by_label("Card number")).to_be_disabled()
    page.get_by_label("Phone number").check()
    page.locator("input[multiple]").set_input_files(write_recording(tmp_path / "new.wav"))
    expect(page.get_by_role("heading", name="1 of 1 file")).to_be_visible()
    [call] = client.get("/v1/calls", params={"name": "new"}).json()["calls"]
    assert api.store.jobs.options("acme", call["job"]).redact == ("card", "phone")
