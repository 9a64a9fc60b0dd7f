"""A call's insights, the rules and the reports in the browser."""

import csv
import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from earmark.domain.engine import Finished
from earmark.domain.tenants import Role
from earmark.domain.transcript import Segment
from tests.support import queue
from tests.support.browser import MARKUP, inspect, sign_in
from tests.web.test_calls import press
from tests.web.test_speakers import revise

pytestmark = pytest.mark.slow

GREETING = "Thank you for calling Acme, my name is Jo. How can I help you?"
REASON = "I am calling because I want to cancel my subscription for Ada Byron."
LINES = [
    (8, 14, "Customer", REASON),
    (12, 18, "Agent", "I am sorry to hear that. Let me look at the account for you."),
    (60, 66, "Agent", "I have cancelled it, and I will send you an email tomorrow."),
    (67, 69, "Customer", "Thank you, goodbye."),
]


def transcribed(api, name, opening=GREETING, day="2024-03-04T12:00Z", mono=False, **metadata):
    details = {"name": name, "metadata": metadata, "recorded_at": datetime.fromisoformat(day)}
    job = queue.submit(api.store, seconds=70.0, **details)
    segments = [
        Segment(start, end, text, who, None if mono else int(who != "Agent")).with_speech([(0, 70)])
        for start, end, who, text in [(1, 7, "Agent", opening), *LINES]
    ]
    api.store.leases.complete(queue.claim(api.store), segments, Finished("en", 70, 70))
    return job


def put(client, name, **rule):
    return client.put(f"/v1/rules/{name}", json=rule).raise_for_status().json()


def test_a_calls_insights_lead_to_their_seconds_and_follow_its_changes(api, page):
    client = api.client()
    job, mono = transcribed(api, "call.wav"), transcribed(api, "mono.wav", mono=True)
    put(client, "byron", phrases=["Ada Byron"], role="customer")
    put(client, "long-hold", figure="hold_seconds", above=30)
    put(client, "talks-over", figure="agent_interruptions", above=0)
    sign_in(page, api, f"/jobs/{job}/transcript")
    panel, spoken = page.get_by_label("Insights"), page.locator(".line[aria-current] .time")
    byron = panel.get_by_role("group", name="byron")
    expect(panel.get_by_role("region", name="Summary")).to_contain_text("cancel my subscription")
    expect(byron).to_contain_text(re.compile("Matched.*Customer: Ada Byron"))
    expect(panel.get_by_role("group", name="long-hold")).to_contain_text("Time on hold: 42 s")
    expect(page.locator(".said").first).to_be_in_viewport()
    inspect(page, "insights")

    panel.get_by_role("region", name="Summary").get_by_role("button").last.press("Enter")
    expect(spoken).to_have_text("1:00")
    panel.get_by_label("Figures: Agent").get_by_label("Listen at 0:12").last.click()
    expect(spoken).to_have_text(["0:08", "0:12"])

    revise(client, job, speakers=[{"label": "Customer", "role": None}])
    expect(byron).to_contain_text("Unknown")
    stretch = {"revision": 1, "kind": "name", "times": [{"start": 8, "end": 11}]}
    client.post(f"/v1/jobs/{job}/redactions", json=stretch).raise_for_status()
    expect(page.locator(".said").nth(1)).to_contain_text("[NAME]")
    assert "Ada" not in page.content()
    expect(panel.get_by_role("region", name="Summary")).to_contain_text("email tomorrow")
    assert "Ada" not in page.content()

    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{api.url}/#/jobs/{mono}/transcript")
    expect(page.locator(".said").first).to_be_in_viewport()
    panel.get_by_role("button", name="Insights", expanded=False).click()
    expect(panel.get_by_label("The whole call")).to_contain_text("OverlapUnknownNeeds a channel")
    expect(panel.get_by_role("group", name="talks-over")).to_contain_text("Unknown")

    # As with a chat server that takes its time.
    insights, waiting = client.get(f"/v1/jobs/{job}/insights").json(), []
    quoted = insights["summary"] | {"writable": True}
    page.route("**/insights?*", lambda route: route.fulfill(json=insights | {"summary": quoted}))
    page.route("**/summary?*", lambda route: waiting.append(route))
    with page.expect_request("**/summary?*"):
        page.goto(f"{api.url}/#/jobs/{job}/transcript")
    panel.get_by_role("button", name="Insights", expanded=False).click()
    expect(panel).to_contain_text(re.compile("email tomorrow.*on its way"))
    promises = [quoted["promises"][0] | {"text": "An email follows."}]
    waiting[0].fulfill(json=insights["summary"] | {"source": "written", "promises": promises})
    expect(panel).to_contain_text("An email follows.Written by a language model")


def test_a_rule_is_written_previewed_saved_and_deleted(api, page):
    client = api.client()
    job = transcribed(api, MARKUP, team="billing")
    transcribed(api, "curt.wav", opening="Yes, what is it?", team="billing")
    sign_in(page, api, "/rules")
    expect(page.get_by_role("heading", name="No rules yet")).to_be_visible()
    page.get_by_label("Use this: greeting").click()
    page.get_by_label("Phrases, one to a line").fill(" thank you for calling \n\ngood morning")
    page.get_by_label("Said by").select_option(label="The agent")
    press(page, "Add group")
    expect(page.get_by_label("This group holds when")).to_be_focused()
    page.get_by_label("This group holds when").select_option(label="none of these holds")
    press(page, "Remove condition 2.1")
    press(page, "Preview on recent calls")
    expect(page.get_by_role("alert")).to_contain_text("Add a condition")
    press(page, "Add figure to group 2")
    page.get_by_role("combobox", name="Figure").select_option(label="Agent talk share")
    page.get_by_label("Above (%)").fill("90.1")
    press(page, "Add metadata to group 2")
    page.keyboard.type("team")
    page.keyboard.press("Tab")
    page.keyboard.type("sales\nsupport")
    press(page, "Preview on recent calls")
    expect(page.get_by_text("It matches 1 of the 2 most recent calls.")).to_be_visible()
    found = page.get_by_role("list", name="Recent calls").get_by_role("listitem").first
    expect(found).to_contain_text(MARKUP)
    link = found.get_by_role("link", name="Listen at 0:01")
    expect(link).to_have_attribute("href", re.compile(rf"#/jobs/{job}/transcript\?call=.*&t=1$"))
    inspect(page, "rule-editor")

    page.get_by_role("link", name="All rules").click()
    expect(page.get_by_role("dialog")).to_contain_text("This rule is not saved")
    press(page, "Keep editing")
    press(page, "Save the rule")
    expect(page.get_by_text("Checked on 0 of 2 calls")).to_be_visible()
    phrases = {"phrases": ["thank you for calling", "good morning"], "role": "agent", "within": 30}
    unless = [
        {"figure": "agent_share", "above": 0.901},
        {"metadata": {"team": ["sales", "support"]}},
    ]
    assert client.get("/v1/rules/greeting").json()["all"] == [phrases, {"not": {"any": unless}}]
    inspect(page, "rules")
    api.app.update_insights("acme")
    expect(page.get_by_text("Checked on 2 calls")).to_be_visible()
    page.get_by_label("Not matching: greeting").click()
    expect(page.locator("a.name")).to_have_text(["curt.wav"])
    page.get_by_label("Rule", exact=True).select_option(label="Matches greeting")
    expect(page.locator("a.name")).to_have_text([MARKUP])

    page.get_by_role("link", name="Rules").click()
    press(page, "Delete: greeting")
    press(page, "Delete the rule")
    expect(page.get_by_role("heading", name="No rules yet")).to_be_visible()


def test_editing_loses_neither_a_part_of_a_rule_nor_what_was_typed(api, page):
    client = api.client()
    condition = {
        "phrases": ["goodbye"],
        "said": False,
        "within": 12.5,
        "of": "end",
        "figure": "customer_share",
        "below": 1 / 3,
        "metadata": {"team": ["a, b", " padded"], "line": "7"},
        "any": [{"all": [{"figure": "holds", "above": 0}]}, {"not": {"phrases": ["sorry"]}}],
        "not": {"phrases": ["hello"], "role": "customer", "metadata": {"vip": "true"}},
    }
    put(client, "odd", **condition)
    sign_in(page, api, "/rules/odd")
    page.get_by_label("Seconds", exact=True).fill("20")
    page.get_by_label("Key", exact=True).nth(1).fill("queue")
    put(client, "odd", phrases=["theirs"])
    press(page, "Save the rule")
    expect(page.get_by_role("alert")).to_contain_text("It now matches when someone says “theirs”")
    assert client.get("/v1/rules/odd").json()["phrases"] == ["theirs"]
    press(page, "Save mine instead")
    expect(page.get_by_text("The rule is saved.")).to_be_visible()
    saved = client.get("/v1/rules/odd").json()
    edited = condition | {"within": 20, "metadata": {"team": ["a, b", " padded"], "queue": "7"}}
    assert {key: saved[key] for key in condition} == edited

    page.get_by_role("link", name="New rule").click()
    page.get_by_label("Name").fill("odd")
    page.get_by_label("Phrases, one to a line").fill("anything")
    press(page, "Save the rule")
    expect(page.get_by_role("alert")).to_contain_text("There is already a rule called odd")
    press(page, "Sign out")
    press(page, "Discard it")
    page.get_by_label("Your key").wait_for()
    sign_in(page, api, "/rules/odd", role=Role.READ)
    expect(page.get_by_label("Seconds", exact=True)).to_be_disabled()
    expect(page.locator("main").get_by_role("button")).to_have_text(["Preview on recent calls"])


@pytest.mark.parametrize("page", ["America/New_York"], indirect=True)
def test_each_part_of_a_report_leads_to_exactly_its_calls(api, page):
    sign_in(page, api, "/reports")
    expect(page.get_by_role("heading", name="Nothing to report yet")).to_be_visible()
    transcribed(api, "late.wav", day="2024-03-05T03:00Z", team=MARKUP)
    transcribed(api, "curt.wav", "Yes?", day="2024-03-04T15:00Z", team=MARKUP)
    transcribed(api, "padded.wav", day="2024-03-05T15:00Z", team=" sales")
    transcribed(api, "none.wav", "Yes?", day="2024-03-11T15:00Z")
    put(api.client(), "greeting", phrases=["thank you for calling"])
    page.reload()
    expect(page.get_by_text("4 calls · 4 not yet evaluated")).to_be_visible()
    api.app.update_insights("acme")
    page.reload()
    groups = page.get_by_role("rowheader")
    expect(groups).to_have_text(["Mar 11, 2024", "Mar 5, 2024", "Mar 4, 2024", "Total"])

    def lists(link, *names):
        link.click()
        expect(page.locator("a.name")).to_have_text(list(names))
        page.go_back()

    lists(page.get_by_role("link", name="Mar 4, 2024: Calls 2"), "late.wav", "curt.wav")
    page.get_by_label("Chart").select_option(label="Rule: greeting")
    expect(page).to_have_url(re.compile("measure=rule.greeting"))
    expect(page.locator(".time-chart circle")).to_have_count(3)
    expect(page.locator(".time-chart line.series-0")).to_have_count(1)  # None crosses the gap.
    inspect(page, "report-days")
    lists(page.get_by_role("link", name="Mar 4, 2024: Rule: greeting 50%"), "late.wav")
    page.get_by_label("Group by").select_option("week")
    expect(groups).to_have_text(["Week of Mar 11, 2024", "Week of Mar 4, 2024", "Total"])

    page.get_by_label("Group by").select_option(label="Metadata: team")
    expect(groups).to_have_text(['" sales"', MARKUP, "(no team)", "Total"])
    inspect(page, "report-teams")
    lists(page.get_by_role("link", name='" sales" 100%'), "padded.wav")
    lists(groups.get_by_role("link", name="(no team)"), "none.wav")
    lists(page.get_by_role("cell").get_by_role("link", name="50%").first, "late.wav")
    press(page, "Rule: greeting")
    expect(groups).to_have_text(["(no team)", MARKUP, '" sales"', "Total"])
    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert sorted(row["calls"] for row in rows) == ["1", "1", "2", "4"]  # The last is the total.

    page.goto(f"{api.url}/#/calls?recorded_from=2024-03-04T16:00:00Z&to=2024-03-04")
    expect(page.locator("a.name")).to_have_text(["late.wav"])
    expect(page.get_by_label("Recorded at or after")).to_have_value("2024-03-04T16:00:00Z")


def test_a_filter_that_applies_late_does_not_undo_a_move_to_another_page(api, page):
    sign_in(page, api, "/reports")
    expect(page.get_by_role("heading", name="Reports")).to_be_visible()

    address = page.evaluate("""async () => {
        const script = document.querySelector("script[src$='main.js']").src;
        const { remember } = await import(new URL("router.js", script));
        location.hash = "#/rules";
        remember("/reports", { by: "week" });
        return location.hash;
    }""")

    assert address == "#/rules"
    expect(page.get_by_role("heading", name="Rules", exact=True)).to_be_visible()
