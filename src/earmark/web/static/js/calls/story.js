// The sections of a job's page.

import { clock, language, moment, span } from "../format.js";
import { html } from "../view/html.js";
import { badge, facts, remark, table, words } from "../view/parts.js";
import { historyHref, isActive, workStatus } from "./parts.js";

/** @import { Job, Story, Submission } from "../types.js" */
/** @import { Column, Content } from "../view/parts.js" */

/** @type {Record<string, [string, string]>} */
const OUTCOMES = {
  succeeded: ["Transcribed", "good"],
  transcribed: ["Transcribed", "good"],
  failed: ["Failed", "bad"],
  expired: ["Worker stopped answering", "bad"],
  handed_back: ["Paused", ""],
  interrupted: ["Interrupted", "warn"],
  cancelled: ["Cancelled", "warn"],
  uncertain: ["No clear answer", "warn"],
  discarded: ["Not used", "warn"],
};
/** @type {Record<string, string>} */
const EVENTS = {
  "job.succeeded": "Transcribed",
  "job.failed": "Failed",
  "job.cancelled": "Cancelled",
  "job.replayed": "Tried again",
  "rule.matched": "Matched by a rule",
};

/** @param {string} text */
const code = (text) => html`<code>${text}</code>`;
/** @param {{ outcome: string | null }} ended */
const outcome = ({ outcome }) =>
  outcome ? badge(...(OUTCOMES[outcome] ?? [outcome, ""])) : badge("Transcribing", "busy");
/** @type {(title: string, content: Content) => Content} */
const section = (title, content) =>
  html`<section class="card flush story"><h2>${title}</h2>${content}</section>`;
/** @type {<T extends object>(title: string, rows: T[], columns: Column<T>[]) => Content} */
const listed = (title, rows, columns) =>
  rows.length > 0 && section(title, table(title, rows, columns));

/** @param {Job} job */
export const overview = (job) =>
  section(
    "Overview",
    facts([
      ["Status", workStatus(job)],
      [
        "Length",
        job.duration == null ? `About ${clock(job.estimated_seconds)}` : clock(job.duration),
      ],
      ["Language", job.language && language(job.language)],
      ["Profile", job.profile_name ?? "Own options"],
      ["Added", moment(job.created_at)],
      ["Finished", job.finished_at && moment(job.finished_at)],
      ["Job id", code(job.id)],
    ]),
  );

/** @type {(job: Job, sent: Submission[], call: string) => Content} */
export const submissions = (job, sent, call) =>
  listed("Uploads of this audio", sent, [
    [
      "Sent as",
      (each) => [
        words(each.name),
        each.call !== call &&
          remark(html`<a href=${historyHref(job.id, each.call)}>Another call</a>`),
        each.speakers.length > 0 && remark(["Speakers: ", words(each.speakers.join(", "))]),
      ],
      "long",
    ],
    ["Sent", (each) => moment(each.created_at), "when"],
    ["Kind", (each) => badge(each.duplicate ? "Sent again, free" : "First upload")],
    [
      "Batch",
      ({ batch }) => (batch ? html`<a href="#/batches/${batch}">Open the batch</a>` : "–"),
      "when",
    ],
  ]);

/** @param {Story} story */
export const attempts = (story) =>
  listed("Attempts", story.attempts, [
    ["No.", (tried) => tried.number],
    ["Outcome", outcome],
    [
      "Notes",
      ({ error, resumed_at_second, runtime }) => [
        error && html`<p>${error.message} ${code(error.code)}</p>`,
        resumed_at_second > 0 && remark(`Went on from ${clock(resumed_at_second)}.`),
        remark(
          Object.entries(runtime)
            .map((pair) => pair.join(": "))
            .join(" · "),
        ),
      ],
      "long",
    ],
    ["Started", (tried) => moment(tried.started_at), "when"],
    [
      "Took",
      ({ started_at, ended_at }) =>
        span(ended_at && (Date.parse(ended_at) - Date.parse(started_at)) / 1000),
      "when",
    ],
  ]);

/** @param {Story} story */
export const providerCalls = (story) =>
  listed("Requests to a provider", story.provider_calls, [
    ["Attempt", (sent) => sent.attempt],
    ["Provider", (sent) => sent.provider],
    ["Started", (sent) => moment(sent.started_at), "when"],
    ["Outcome", outcome],
    ["Sent", (sent) => clock(sent.sent_seconds), "number"],
    ["Reported", (sent) => clock(sent.reported_seconds), "number"],
  ]);

/** @param {Story} story */
function unbilled({ job, events }) {
  if (events.some((event) => event.type === "job.succeeded"))
    return "The entry is on its way to the ledger.";
  return job && isActive(job)
    ? "Nothing yet. A recording is billed once, when its transcript is ready."
    : "Nothing was billed.";
}

/** @param {Story} story */
export function bill(story) {
  const entry = story.ledger_entry;
  if (!entry) return section("Billing", html`<p class="muted">${unbilled(story)}</p>`);
  const ending = entry.outcome === "failed" ? "failed" : "was deleted";
  return section(
    "Billing",
    facts([
      [
        "Billed for",
        entry.outcome !== "succeeded" &&
          `Text streamed up to ${clock(entry.duration)}, before the job ${ending}`,
      ],
      [
        "Billable time",
        entry.billable_seconds == null
          ? "Not reported by the provider"
          : `${entry.billable_seconds} s`,
      ],
      ["Price for a minute", entry.price_per_minute],
      ["Amount", entry.amount],
      ["Entered", moment(entry.occurred_at)],
      ["For attempt", entry.attempt],
      ["Ledger entry", code(entry.usage_event)],
    ]),
  );
}

/** @param {Story} story */
export const events = (story) =>
  listed("Events", story.events, [
    ["Event", (event) => EVENTS[event.type]],
    ["When", (event) => moment(event.created_at), "when"],
    ["Id", (event) => code(event.id), "long"],
  ]);
