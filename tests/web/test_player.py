"""Landing on a word, finding, and corrections that meet other people's."""

import re

import pytest
from playwright.sync_api import expect

from earmark.background.schedule import index_now
from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment, Word
from tests.support import media, queue
from tests.support.browser import MARKUP, inspect, sign_in
from tests.support.service import until
from tests.web.test_speakers import WAV, revise

TIMED = (Word(1, 2, "Hello", 1), Word(2, 3, "from", 1), Word(6, 8, "Zürich.", 1))
CALL = [
    Segment(0, 8, "Hello from Zürich.", "Speaker 1", words=TIMED),
    Segment(8, 18, "aaaa bbbb zurich ccc", "Speaker 2"),
    Segment(18, 20, "Goodbye.", "Speaker 1"),
]
SPOKEN_WORDS = "[...CSS.highlights.get('spoken-word') ?? []].map(String)"
MIDDLE_OF = """(said, word) => {
    const [range, from] = [new Range(), said.textContent.indexOf(word)];
    range.setStart(said.firstChild, from);
    range.setEnd(said.firstChild, from + word.length);
    const { x, y, width, height } = range.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}"""
NOTE_SEEKS = """audio => {
    window.seeks = [];
    const { set, get } = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "currentTime");
    const noting = (second) => [seeks.push(second), set.call(audio, second)];
    Object.defineProperty(audio, "currentTime", { get, set: noting });
}"""
IDLE = 1  # An audio element's NETWORK_IDLE.
FROM = "from=search%3Fq%3Drefund"
IS_HELD = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"


def stored(api, client, segments=CALL, audio=WAV):
    job = client.post("/v1/jobs", files={"file": ("mono.wav", audio)}).json()["id"]
    seconds = segments[-1].end
    api.store.leases.complete(queue.claim(api.store), segments, Finished("en", seconds, seconds))
    return job


def open_with_audio(page, api, job):
    api.client().get(f"/v1/jobs/{job}/waveform")
    api.app.playback_runner().run_all("acme")
    sign_in(page, api, f"/jobs/{job}/transcript")
    expect(button(page, "Play")).to_be_enabled()


def look_now(page):
    """As when the user comes back from another tab, which saves waiting for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_word_is_played_marked_and_linked_and_space_pauses_after_any_click(api, page):
    page.set_viewport_size({"width": 360, "height": 500})
    page.emulate_media(reduced_motion="reduce")
    open_with_audio(page, api, stored(api, api.client()))
    assert page.evaluate("scrollY") == 0
    page.set_viewport_size({"width": 1280, "height": 800})
    audio, said, press = page.locator("audio"), page.locator(".said"), page.keyboard.press
    page.get_by_label("Speed").select_option("0.5")
    audio.evaluate(NOTE_SEEKS)

    def listenings():
        return len(api.client().get("/v1/access-log?action=played").json()["items"])

    assert (audio.evaluate("audio => audio.networkState"), listenings()) == (IDLE, 0)

    # The second line has no word times, and this word begins in the middle of its text.
    for line, word, second in ((0, "Zürich.", 6), (1, "zurich", 13)):
        page.mouse.click(*said.nth(line).evaluate(MIDDLE_OF, word))
        expect(audio).to_have_js_property("paused", False)
        press("Space")
        expect(button(page, "Play")).to_be_visible()
        assert page.evaluate("seeks.pop()") == pytest.approx(second)
        assert page.evaluate(SPOKEN_WORDS) == [word]

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press("l")
    expect(page.get_by_text("is copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")

    said.nth(1).evaluate("said => getSelection().selectAllChildren(said)")
    press("ArrowLeft")
    assert page.evaluate(SPOKEN_WORDS) != ["zurich"]
    assert page.evaluate("String(getSelection())") == CALL[1].text
    page.goto(link)
    until(lambda: page.evaluate(SPOKEN_WORDS) == ["zurich"])

    for name in ("Back 5 seconds", "Follow", "Redact"):
        button(page, name).click()
        for paused in (False, True):
            press("Space")
            expect(audio).to_have_js_property("paused", paused)
    expect(button(page, "Redact")).to_have_attribute("aria-expanded", "true")
    press("Tab")
    press("Shift+Tab")
    press("Space")
    expect(button(page, "Redact")).to_have_attribute("aria-expanded", "false")
    expect(audio).to_have_js_property("paused", True)
    assert listenings() == 1


def test_hits_are_stepped_through_and_words_are_found(start_api, page):
    api = start_api(embedding_model="none")
    lines = [
        Segment(9 * n, 9 * n + 8, f"We spoke of the weather, part {n}.", f"Speaker {n % 2 + 1}")
        for n in range(90)
    ]
    for n, text in ((45, "A refund for the Café."), (85, "No refund at the CAFE or the cafe.")):
        lines[n] = Segment(9 * n, 9 * n + 8, text, "Speaker 2")
    job = stored(api, api.client(), lines, media.encode(media.babble(2, 1), "wav", "pcm_s16le"))
    index_now(api.store, None)
    first, _ = api.client().get("/v1/search?q=refund").json()["results"]
    sign_in(page, api, f"/jobs/{job}/transcript?call={first['call']}&t={first['start']}&{FROM}")
    spoken, press = page.locator(".line[aria-current]"), page.keyboard.press

    for line in (45, 85) if first["start"] < 500 else (85, 45):
        expect(spoken.locator(".said")).to_have_text(lines[line].text)
        expect(spoken.locator("mark")).to_have_text("refund")
        expect(spoken).to_be_in_viewport()
        page.get_by_role("link", name="Next hit").press("Enter")
    expect(page.get_by_text("Hit 2 of 2")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Next hit")).to_be_focused()

    page.get_by_label("Position").fill("0")
    press("/")
    page.keyboard.type("cafÈ")
    count, current = page.get_by_role("search").get_by_role("status"), page.locator("mark.current")
    for key, place, word in (("Enter", 1, "Café"), ("Enter", 2, "CAFE"), ("Enter", 3, "cafe")):
        expect(count).to_have_text(f"{place} of 3")
        expect(current).to_have_text(word)
        expect(current).to_be_in_viewport()
        press(key)
    press("Shift+Enter")
    expect(count).to_have_text("3 of 3")
    inspect(page, "player-find")
    press("Escape")
    expect(button(page, "Play from 12:45")).to_be_focused()
    press("f")
    page.keyboard.type(".*")
    expect(count).to_have_text("No matches")

    page.set_viewport_size({"width": 360, "height": 700})
    page.route(re.compile("/healthz|/v1/"), lambda route: route.abort())
    look_now(page)
    banner = page.locator("#connection")
    expect(banner).to_contain_text("cannot be reached")
    said, player = page.locator(".said"), page.locator(".player")
    said.nth(60).scroll_into_view_if_needed()
    height = banner.bounding_box()["height"]
    until(lambda: player.bounding_box()["y"] == pytest.approx(height, abs=1))
    page.unroute_all()

    page.get_by_role("link", name="Back to results").click()
    expect(page).to_have_url(re.compile(r"#/search\?q=refund"))


def test_a_typed_correction_is_not_lost_without_a_question(api, page):
    job = stored(api, api.client())
    sign_in(page, api, "/calls")
    page.get_by_role("link", name="mono.wav").click()
    page.get_by_label("Correct the line at 0:18").click()
    address, box, dialog = page.url, page.get_by_label("What was said"), page.get_by_role("dialog")
    assert not page.evaluate(IS_HELD)
    box.fill("Typed with care.")
    assert page.evaluate(IS_HELD)

    batches = page.get_by_role("link", name="Batches")
    for leave in (batches.click, page.go_back, button(page, "Sign out").click):
        leave()
        expect(dialog).to_contain_text("Typed with care.")
        button(page, "Keep editing").click()
        expect(dialog).to_have_count(0)
        expect(page).to_have_url(address)
        expect(box).to_have_value("Typed with care.")
    assert "Typed" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.go_back()
    button(page, "Discard it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Calls")

    page.goto(f"{api.url}/#/jobs/{job}/transcript")
    page.get_by_label("Correct the line at 0:18").click()
    box.fill("Typed again.")
    page.context.clear_cookies()
    look_now(page)
    expect(dialog).to_contain_text("Typed again.")
    expect(page.locator(".said")).to_have_count(0)
    button(page, "Continue").click()
    expect(page.get_by_label("Your key")).to_be_visible()


def test_other_peoples_changes_arrive_and_a_line_is_restored_from_the_history(api, page):
    client = api.client()
    job = stored(api, client)
    open_with_audio(page, api, job)
    said, audio, box = (
        page.locator(".said"),
        page.locator("audio"),
        page.get_by_label("What was said"),
    )
    alert, dialog = page.get_by_role("alert"), page.get_by_role("dialog")
    loads = []
    page.on("request", lambda sent: sent.url.endswith("/transcript") and loads.append(sent))
    audio.evaluate("audio => { audio.loop = true; return audio.play() }")
    page.get_by_label("Correct the line at 0:18").click()
    box.fill("Mine.")
    with page.expect_request_finished(lambda sent: "/revisions?after=0" in sent.url):
        look_now(page)

    rename = {"label": "Speaker 2", "name": "Bo"}
    revise(
        client, job, segments=[{"index": 0, "text": f"Hello {MARKUP} Zürich."}], speakers=[rename]
    )
    expect(said.first).to_have_text(f"Hello {MARKUP} Zürich.")
    expect(page.locator(".speaker").nth(1)).to_have_text("Bo")
    expect(box).to_be_focused()
    expect(audio).to_have_js_property("paused", False)
    assert (len(loads), alert.count()) == (1, 0)

    revise(client, job, segments=[{"index": 2, "text": "Theirs."}])
    look_now(page)
    expect(alert).to_contain_text("Theirs.")
    expect(box).to_have_value("Mine.")
    page.route("**/revisions", lambda route: route.abort(), times=1)
    button(page, "Save mine instead").click()
    expect(alert).to_contain_text("cannot be reached")
    box.press("Enter")
    expect(said.last).to_have_text("Mine.")
    expect(page.get_by_label("Correct the line at 0:18")).to_be_focused()

    page.get_by_label("Correct the line at 0:00").click()
    box.fill("Hi from Zürich.")
    button(page, "History").click()
    expect(dialog.locator("del")).to_have_text(["Theirs.", "Goodbye.", "from"])
    expect(dialog).to_contain_text("Renamed Speaker 2 to Bo.")
    inspect(page, "player-history")
    secret = {"revision": 3, "kind": "address", "times": [{"start": 6.5, "end": 7}]}
    client.post(f"/v1/jobs/{job}/redactions", json=secret).raise_for_status()
    look_now(page)
    expect(dialog).to_contain_text("Redacted.")
    expect(page.locator(".editor .notice")).to_contain_text("it was discarded")
    assert "Zürich" not in page.content() + box.input_value()
    dialog.get_by_label("Restore the line at 0:00").click()
    expect(said.first).to_have_text("Hello from [ADDRESS].")

    button(page, "Close").click()
    box.fill("Too late.")
    client.delete(f"/v1/jobs/{job}").raise_for_status()
    look_now(page)
    expect(page.get_by_text("can no longer be saved")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")
