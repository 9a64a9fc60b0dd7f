// How jobs and batches are shown on every page.

import { h, words } from "../dom.js";
import { count, moment, number } from "../format.js";
import { statusBadge, statusName } from "../ui.js";

export const STATUSES = ["succeeded", "running", "queued", "failed", "cancelled"];

export const isActive = (job) => job.status === "queued" || job.status === "running";

export const jobLink = (job, name = job.submission.name) =>
  h("a", { class: "name", href: `#/jobs/${job.id}${job.status === "succeeded" ? "/transcript" : ""}` }, words(name));

export const remark = (text, tone = "muted") => (text ? h("p", { class: `small ${tone}` }, text) : null);

export const meter = (label, value) =>
  h("div", { class: "meter" },
    h("progress", { max: 1, value, "aria-label": label }),
    h("span", { class: "muted small number", "aria-hidden": true }, `${Math.floor(100 * value)}%`));

export const jobStatus = (job) => [statusBadge(job.status), job.status === "running" && meter("Transcribed", job.progress)];

export const batchName = (batch) => `Batch of ${moment(batch.created_at)}`;

const tallies = ({ counts }) =>
  [...STATUSES.map((status) => [status, statusName(status).toLowerCase()]), ["rejected", "refused"]]
    .filter(([status]) => counts[status])
    .map(([status, name]) => [status, counts[status], name]);

export const batchSize = (batch) => count(batch.counts.total, "file");

/** The bar only repeats the words beneath it. */
export const batchProgress = (batch) => [
  h("div", { class: "shares", "aria-hidden": true },
    tallies(batch).map(([status, files]) => h("span", { class: status, style: { "flex-grow": files } }))),
  remark(tallies(batch).map(([, files, name]) => `${number(files)} ${name}`).join(" · ") || "No recordings"),
];
