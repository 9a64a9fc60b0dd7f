// How calls and batches are shown on every page.

import { canWrite, path } from "../api.js";
import { count, moment, number } from "../format.js";
import { href } from "../router.js";
import { html } from "../view/html.js";
import { badge, icon, meter, remark, tabs, words } from "../view/parts.js";

/** @import { Batch, Call, Status, Work } from "../types.js" */

/** @type {[Status, text: string, tone: string][]} */
export const STATUSES = [
  ["succeeded", "Transcribed", "good"],
  ["running", "Transcribing", "busy"],
  ["queued", "To be transcribed", ""],
  ["failed", "Failed", "bad"],
  ["cancelled", "Cancelled", "warn"],
];

/** @param {Work} work */
export const isActive = ({ status }) => status === "queued" || status === "running";

/** @param {Work} work */
export function workStatus({ status, progress }) {
  const [, text, tone] = STATUSES.find(([each]) => each === status) ?? [];
  return [badge(text, tone), status === "running" && meter("Transcribed", progress)];
}

/** Calls can share a job, so its pages are told which one is meant. @type {(job: string, call?: string, second?: number | null) => string} */
export const transcriptHref = (job, call, t) => href(path`/jobs/${job}/transcript`, { call, t });
/** @type {(job: string, call?: string) => string} */
export const historyHref = (job, call) => href(path`/jobs/${job}`, { call });

/** @param {Call} call */
export function callLink({ id, job, name, status }) {
  const address = (status === "succeeded" ? transcriptHref : historyHref)(job, id);
  // A PBX's folders repeat from row to row, so the file's own name stands out.
  const [folder, file] = name.split(/(?<=\/)(?=[^/]+$)/);
  const text = file ? html`<span class="folder">${folder}</span><wbr />${file}` : name;
  return html`<a class="name" href=${address}>${words(text)}</a>`;
}

/** Links to the other transcripts of a call's audio that hold corrections. @param {Call} call */
export const correctedElsewhere = (call, except = call.job) =>
  call.corrected_jobs
    .filter(({ id }) => id !== except)
    .map(
      ({ id, revision, profile_name }) => html`
        <p>
          <a href=${transcriptHref(id, call.id)}>Another transcript of this call</a>
          ${` has ${count(revision, "correction")}, which this one lacks.`}
          ${profile_name && ` It was made with the profile ${profile_name}.`}
        </p>`,
    );

/** What a row says under a call's name. @param {Call} call */
export const callRemarks = (call) => [
  remark(call.error?.message, "wrong"),
  call.revision > 0 && remark(count(call.revision, "correction")),
  call.corrected_jobs.length > 0 && html`<div class="small">${correctedElsewhere(call)}</div>`,
];

/** A metadata value, which may be any JSON. @param {unknown} value */
export const asText = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "");

/** @param {"calls" | "erasures"} current */
export const callsTabs = (current) =>
  tabs("Calls and erasures", [
    ["All calls", "#/calls", current === "calls"],
    ["Erasure receipts", "#/erasures", current === "erasures"],
  ]);

/** @param {string} text */
export const uploadLink = (text) =>
  canWrite() && html`<a class="button primary" href="#/upload">${icon("upload")}${text}</a>`;

/** @param {Batch} batch */
export const batchName = (batch) => `Batch of ${moment(batch.created_at)}`;

/** @param {Batch} batch */
export const batchSize = (batch) => count(batch.counts.total, "file");

/** The bar only repeats the words beneath it. @param {Batch} batch */
export function batchProgress({ counts }) {
  /** @type {[keyof Batch["counts"], ...string[]][]} */
  const kinds = [...STATUSES, ["rejected", "Not accepted"]];
  const present = kinds.filter(([kind]) => counts[kind]);
  const said = present.map(([kind, text]) => `${number(counts[kind])} ${text.toLowerCase()}`);
  return html`
    <div class="shares" aria-hidden="true">
      ${present.map(([kind]) => html`<span class=${kind} style=${{ flexGrow: counts[kind] }} />`)}
    </div>
    ${remark(said.join(" · ") || "No calls")}`;
}
