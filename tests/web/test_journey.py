"""A new user's whole way through the client, with `earmark serve` and the real models."""

import csv
import re
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import media, voices
from tests.support.browser import MARKUP, inspect
from tests.support.commands import PATIENCE, Command
from tests.support.embedding import default_embedder, default_reader
from tests.support.service import client_for, serve, until

SECONDS = 14
TURNS = [
    (0, 0, "Thank you for calling. How can I help you today?"),
    (5, 1, "I was charged twice for my order last week."),
    (10, 0, "I am sorry about that. I will send you a refund."),
]
NAME = f"{MARKUP}.wav"
CALLER = "<b>Caller</b>"
CORRECTION = f"I was billed double {MARKUP} & <i>again</i>."


def telephone_call():
    sides = np.zeros((2, SECONDS * voices.RATE), np.float32)
    for second, side, text in TURNS:
        speech = voices.speak(text, side)
        sides[side, second * voices.RATE :][: len(speech)] = speech
    halved = np.fft.irfft(np.fft.rfft(sides), sides.shape[1] // 2) / 2
    return media.encode(halved, "wav", "pcm_mulaw", rate=voices.RATE // 2)


@pytest.fixture
def first_start(tmp_path, models_dir):
    """The one-time link that a new server prints, and a client with the key that it prints."""
    default_embedder(), default_reader()
    with closing(Command(tmp_path, real=True, models=models_dir)) as earmark:
        process, url = serve(earmark, "--workers", 1)
        printed = (line.strip() for line in process.stdout)
        key = next(line for line in printed if line.startswith("em_"))
        link = next(line for line in printed if line.startswith(f"{url}/#link="))
        with client_for(url, key) as client:
            yield link, client
        process.terminate()
        assert process.wait(PATIENCE) == 0


def test_from_the_first_link_to_the_revoked_key(first_start, page):
    link, client = first_start
    come_in(page, link)
    upload(page)
    listen(page)
    correct_and_export(page)
    until(lambda: client.get("/v1/search?q=double&mode=words").json()["results"])
    search_and_ask(page)
    check_the_bill(page)
    delete(page)
    check_the_bill(page)
    revoke(page)

    assert client.get("/v1/jobs").status_code == 401


def open_section(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link, exact=True).click()
    return download.value.path().read_text()


def come_in(page, link):
    page.goto(link.partition("#")[0])
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.evaluate("link => location.assign(link)", link)
    expect(page.get_by_role("heading", name="Upload", exact=True)).to_be_visible()
    assert "link=" not in page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.get_by_text("That link no longer works")).to_be_visible()


def upload(page):
    open_section(page, "Upload")
    page.get_by_label("Language").select_option("English")
    page.get_by_label("Speakers' names").fill(f"Agent, {CALLER}")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files({"name": NAME, "mimeType": "audio/wav", "buffer": telephone_call()})
    row = page.get_by_role("row").filter(has_text=NAME)
    expect(row).to_contain_text("Transcribed")
    row.get_by_role("link", name=NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)


def listen(page):
    spoken, audio = page.locator(".line[aria-current] .said"), page.locator("audio")
    expect(page.locator(".speaker")).to_have_text(["Agent", CALLER, "Agent"])
    expect(page.locator(".wave")).to_have_count(2)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(spoken).to_contain_text([re.compile("calling|help you")])
    expect(spoken).to_contain_text(["charged twice"])
    page.get_by_role("button", name="Pause").click()
    assert audio.evaluate("audio => audio.currentTime") > 4
    assert audio.evaluate("audio => audio.duration") == pytest.approx(SECONDS, abs=0.2)
    inspect(page, "journey-transcript")


def correct_and_export(page):
    line = page.locator(".line").filter(has_text="charged twice")
    line.get_by_role("button", name="Correct").click()
    page.get_by_label("What was said").fill(CORRECTION)
    page.keyboard.press("Enter")
    expect(page.locator(".said").filter(has_text="billed")).to_have_text(CORRECTION)
    page.get_by_role("button", name="Rename Agent").click()
    page.get_by_role("textbox", name="Name").fill("Ada")
    page.keyboard.press("Enter")
    expect(page.locator(".speaker")).to_have_text(["Ada", CALLER, "Ada"])

    text = downloaded(page, "Text")
    assert f"{CALLER}: {CORRECTION}" in text
    assert "Ada: Thank you for calling" in text
    subtitles = downloaded(page, "VTT")
    assert "&lt;img" in subtitles
    assert "<img" not in subtitles


def search_and_ask(page):
    open_section(page, "Search")
    page.get_by_label("Words to find").fill('"billed double"')
    page.keyboard.press("Enter")
    hit = page.locator(".hit").filter(has_text="billed double")
    expect(hit.locator("mark")).to_have_text("billed double")
    expect(hit).to_contain_text(CORRECTION)
    expect(page.get_by_text("Only your words")).to_be_hidden()
    inspect(page, "journey-search")

    hit.click()
    expect(page.locator(".line[aria-current] .said")).to_have_text(CORRECTION)
    expect(page.locator(".said mark")).to_have_text(["billed", "double"])
    second = float(re.search(r"/transcript\?call=sub_\w+&t=([\d.]+)&", page.url)[1])
    assert second == pytest.approx(TURNS[1][0], abs=1)
    audio = page.locator("audio")
    until(lambda: audio.evaluate("audio => audio.currentTime") == pytest.approx(second, abs=0.05))

    page.go_back()
    expect(hit.locator("mark")).to_have_text("billed double")
    page.get_by_label("Words to find").fill("What will the agent send?")
    page.get_by_role("link", name="Ask", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ask")
    expect(page.locator(".short-answer")).to_contain_text("refund")

    page.get_by_role("searchbox").first.fill("Was the caller billed double, and sent a refund?")
    page.keyboard.press("Enter")
    expect(page.locator(".short-answer")).to_be_hidden()
    expect(hit).to_contain_text(CORRECTION)


def check_the_bill(page):
    """The call's length once, although it has two channels."""
    open_section(page, "Usage")
    expect(page.get_by_role("group", name="Billable")).to_contain_text(f"{SECONDS} s")
    [line] = csv.DictReader(downloaded(page, "Download CSV").splitlines())
    assert float(line["billable_seconds"]) == SECONDS


def delete(page):
    open_section(page, "Calls")
    page.get_by_role("button", name=f"Delete: {NAME}").click()
    expect(page.get_by_role("dialog")).to_contain_text(NAME)
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No calls yet")).to_be_visible()
    open_section(page, "Search")
    page.get_by_label("Words to find").fill("billed double")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing found")).to_be_visible()


def revoke(page):
    open_section(page, "Settings")
    page.get_by_role("button", name="Revoke first start").click()
    page.get_by_role("button", name="Revoke key").click()
    expect(page.get_by_text("Your session has ended")).to_be_visible()
