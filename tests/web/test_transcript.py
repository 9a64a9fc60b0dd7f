from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from earmark.db.calls.jobs import read_recording
from earmark.db.calls.objects import release
from earmark.domain.engine import Finished
from earmark.domain.tenants import Role
from earmark.domain.transcript import Notice, Segment, speaker_label
from tests.support import media, queue
from tests.support.browser import MARKUP, inspect, sign_in

RATE = 8000
CALL = [
    (1, 5, 0, "Good morning, you have reached the service desk. How can I help?"),
    (6, 10, 1, "Hello. My order was due on Tuesday, and it still has not arrived."),
    (10, 13, 1, "I need it before the weekend."),
    (14, 20, 0, "I am sorry about that. It left our warehouse late, but it is out for delivery."),
    (21, 24, 1, "شكرا جزيلا، هذا خبر جيد."),
    (25, 29, 0, "You are welcome. I have also refunded the postage."),
]


def transcribed(api, client, lines=CALL, warnings=()):
    """A mu-law call, which browsers cannot be trusted to play, with these lines for its text."""
    sides = np.zeros((2, 30 * RATE), dtype=np.float32)
    for start, end, channel, _ in CALL:
        sides[channel, start * RATE : end * RATE] = media.babble(end - start, start, rate=RATE)
    file = ("Late delivery.wav", media.encode(sides, "wav", "pcm_mulaw", rate=RATE))
    job = client.post("/v1/jobs", files={"file": file}).json()["id"]
    segments = [Segment(a, b, text, speaker_label(c), c) for a, b, c, text in lines]
    seconds = max([30, *(segment.end for segment in segments)])
    finished = Finished("en", seconds, seconds, warnings=warnings)
    api.store.leases.complete(queue.claim(api.store), segments, finished)
    return job


def test_a_call_is_heard_corrected_and_downloaded(api, page):
    client = api.client()
    job = transcribed(api, client)
    sign_in(page, api, f"/jobs/{job}/transcript?t=15")
    spoken, audio = page.locator(".line[aria-current] .said"), page.locator("audio")
    expect(page.get_by_text("Preparing the audio")).to_be_visible()
    expect(spoken).to_have_text(CALL[3][3])
    assert api.app.playback_runner().run_next()
    expect(page.locator(".wave")).to_have_count(2)
    expect(audio).to_have_js_property("currentTime", 15)
    inspect(page, "transcript")

    page.keyboard.press("ArrowLeft")
    expect(spoken).to_have_text(CALL[2][3])
    page.keyboard.press("+")
    expect(audio).to_have_js_property("playbackRate", 1.25)
    page.locator(".lines").get_by_text(CALL[2][3]).click()
    expect(spoken).to_have_text(CALL[3][3])  # It has played on into the next line.
    page.keyboard.press("Space")
    expect(audio).to_have_js_property("paused", True)

    def edit_elsewhere(revision, index, text):
        edit = {"revision": revision, "segments": [{"index": index, "text": text}]}
        client.post(f"/v1/jobs/{job}/revisions", json=edit).raise_for_status()

    box = page.get_by_label("What was said")
    page.get_by_label("Correct the line at 0:06").click()
    box.fill(MARKUP)
    edit_elsewhere(0, 1, "Theirs.")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Theirs.")
    expect(box).to_have_value(MARKUP)
    inspect(page, "transcript-conflict")
    edit_elsewhere(1, 0, "Another line.")
    box.press("Enter")
    expect(page.locator(".said").nth(1)).to_have_text(MARKUP)
    expect(page.locator(".said").first).to_have_text("Another line.")

    page.get_by_label("Rename Speaker 2").click()
    page.get_by_role("textbox", name="Name").fill("Ada")
    page.keyboard.press("Enter")
    expect(page.locator(".speaker").nth(1)).to_have_text("Ada")
    with page.expect_download() as download:
        page.get_by_role("link", name="Text").click()
    assert download.value.suggested_filename == "Late delivery.txt"
    assert f"Ada: {MARKUP}" in Path(download.value.path()).read_text()


def test_a_reader_opens_three_hours_at_a_second_and_meets_the_empty_states(api, page):
    client = api.client()
    lines = [(3 * n, 3 * n + 3, n // 3 % 2, f"{n} {CALL[n % 4][3]}") for n in range(3600)]
    job = transcribed(api, client, lines, (Notice("damaged", "Part of it is damaged."),))
    sign_in(page, api, f"/jobs/{job}/transcript?t=9000", role=Role.READ)
    spoken = page.locator(".line[aria-current] .said")
    expect(spoken).to_have_text(lines[3000][3])
    expect(spoken).to_be_in_viewport()
    expect(page.locator(".player")).to_be_in_viewport()
    expect(page.locator(".reading .notice")).to_have_text("Part of it is damaged.")
    expect(page.locator(".correct, .speakers button")).to_have_count(0)

    silent = api.submit(client, "silent.wav").json()
    page.goto(f"{api.url}/#/jobs/{silent['id']}/transcript")
    expect(page.get_by_text("Not transcribed yet")).to_be_visible()
    api.store.leases.complete(queue.claim(api.store), [], Finished(None, 3, 3))
    expect(page.get_by_text("No speech was found")).to_be_visible()
    with api.store.database.write() as tx:
        release(tx, read_recording(tx, "acme", silent["recording"]))
    expect(page.get_by_text("The audio is no longer kept")).to_be_visible()
    inspect(page, "transcript-empty")
