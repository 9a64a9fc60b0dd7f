// The sections of a job's page.

import { h, words } from "../dom.js";
import { clock, language, moment, span } from "../format.js";
import { badge, table } from "../ui.js";
import { isActive, jobStatus, remark } from "./parts.js";

const OUTCOMES = {
  succeeded: ["Done", "good"],
  failed: ["Failed", "bad"],
  expired: ["Worker stopped answering", "bad"],
  handed_back: ["Paused", ""],
  interrupted: ["Interrupted", "warn"],
  cancelled: ["Cancelled", "warn"],
};
const CALLS = {
  transcribed: ["Transcribed", "good"],
  failed: ["Failed", "bad"],
  uncertain: ["No clear answer", "warn"],
  discarded: ["Not used", "warn"],
};
const EVENTS = { "job.succeeded": "Transcribed", "job.failed": "Failed", "job.cancelled": "Cancelled", "job.replayed": "Tried again" };

const code = (text) => h("code", null, text);
const section = (title, content) => h("section", { class: "card flush story" }, h("h2", null, title), content);
const listed = (title, columns, rows) => rows.length > 0 && section(title, table(title, columns, rows));

/** `pairs` are [term, content]. Those without content are left out. */
const facts = (pairs) =>
  h("dl", { class: "job-facts" }, pairs.filter(([, content]) => content).map(([term, content]) =>
    h("div", null, h("dt", null, term), h("dd", null, content))));

export const overview = (job) => section("Overview", facts([
  ["Status", jobStatus(job)],
  ["Length", job.duration == null ? `About ${clock(job.estimated_seconds)}` : clock(job.duration)],
  ["Language", job.language && language(job.language)],
  ["Profile", job.profile_name ?? "Own options"],
  ["Added", moment(job.created_at)],
  ["Finished", job.finished_at && moment(job.finished_at)],
  ["Id", code(job.id)],
]));

const sentWith = ({ external_id, speakers, metadata }) => [
  external_id && remark(["Reference: ", words(external_id)]),
  speakers.length > 0 && remark(["Speakers: ", words(speakers.join(", "))]),
  Object.keys(metadata).length > 0 && remark(code(JSON.stringify(metadata))),
];

export const submissions = (story) => listed("Uploads", [
  ["Name", (sent) => [words(sent.name), sentWith(sent)], "long"],
  ["Sent", (sent) => moment(sent.created_at), "when"],
  ["Recorded", (sent) => moment(sent.recorded_at), "when"],
  ["Kind", (sent) => badge(sent.duplicate ? "Duplicate, free" : "First upload")],
  ["Batch", (sent) => (sent.batch ? h("a", { href: `#/batches/${sent.batch}` }, "Open") : "–")],
], story.submissions);

export const attempts = (story) => listed("Attempts", [
  ["No.", (tried) => tried.number],
  ["Outcome", (tried) => badge(...(OUTCOMES[tried.outcome] ?? ["Transcribing", "busy"]))],
  ["Notes", (tried) => [
    tried.error && h("p", null, tried.error.message, " ", code(tried.error.code)),
    tried.resumed_at_second > 0 && remark(`Went on from ${clock(tried.resumed_at_second)}.`),
    remark(Object.entries(tried.runtime).map((pair) => pair.join(": ")).join(" · ")),
  ], "long"],
  ["Started", (tried) => moment(tried.started_at), "when"],
  ["Took", (tried) => span(tried.ended_at && (new Date(tried.ended_at) - new Date(tried.started_at)) / 1000), "when"],
], story.attempts);

export const providerCalls = (story) => listed("Calls to a provider", [
  ["Attempt", (call) => call.attempt],
  ["Provider", (call) => call.provider],
  ["Started", (call) => moment(call.started_at), "when"],
  ["Outcome", (call) => badge(...(CALLS[call.outcome] ?? [call.outcome]))],
  ["Sent", (call) => clock(call.sent_seconds), "number"],
  ["Reported", (call) => clock(call.reported_seconds), "number"],
], story.provider_calls);

function unbilled({ job, events }) {
  if (events.some((event) => event.type === "job.succeeded")) return "The entry is on its way to the ledger.";
  return job && isActive(job) ? "Nothing yet. A recording is billed once, when its transcript is ready." : "Nothing was billed.";
}

export function bill(story) {
  const entry = story.ledger_entry;
  return section("Billing", !entry ? h("p", { class: "muted" }, unbilled(story)) : facts([
    ["Billed for", entry.outcome !== "succeeded" && `Text streamed up to ${clock(entry.duration)}, before the job ${entry.outcome === "failed" ? "failed" : "was deleted"}`],
    ["Billable time", entry.billable_seconds == null ? "Not reported by the provider" : `${entry.billable_seconds} s`],
    ["Price for a minute", entry.price_per_minute],
    ["Amount", entry.amount],
    ["Entered", moment(entry.occurred_at)],
    ["For attempt", entry.attempt],
    ["Ledger entry", code(entry.usage_event)],
  ]));
}

export const events = (story) => listed("Events", [
  ["Event", (event) => EVENTS[event.type]],
  ["When", (event) => moment(event.created_at), "when"],
  ["Id", (event) => code(event.id), "long"],
], story.events);
