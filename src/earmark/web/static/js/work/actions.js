// What can be done with a job or a batch.

import { canWrite, path, post, request, url } from "../api.js";
import { h, words } from "../dom.js";
import { icon } from "../icons.js";
import { acting, dialog, field, select, toast } from "../ui.js";
import { isActive } from "./parts.js";

const FORMATS = [
  ["txt", "Plain text (.txt)"],
  ["srt", "Subtitles (.srt)"],
  ["vtt", "Subtitles for the web (.vtt)"],
  ["rttm", "Who spoke when (.rttm)"],
  ["json", "For programs (.json)"],
];
let lastFormat = "txt";

const download = (title, route, fileName, note) =>
  dialog(title, field("Format", select({ name: "format", value: lastFormat }, FORMATS), note), {
    confirm: "Download",
    work(form) {
      lastFormat = form.get("format");
      h("a", { href: url(route, { format: lastFormat }), download: fileName(lastFormat) }).click();
    },
  });

function downloadJob(job) {
  const stem = job.submission.name.split(/[/\\]/).pop().replace(/\.[^.]*$/, "") || job.id;
  return download("Download the transcript", path`/v1/jobs/${job.id}/transcript`, (format) => `${stem}.${format}`);
}

export function downloadAllButton(batch, kind) {
  const note = "One ZIP file, with every transcript that is ready.";
  const onclick = () => download("Download all transcripts", path`/v1/batches/${batch.id}/transcripts`, () => "", note);
  return batch.counts.succeeded > 0 && h("button", { class: kind, onclick }, icon("download"), "Download all");
}

async function cancel(job) {
  await post(path`/v1/jobs/${job.id}/cancel`);
  toast("Cancelled. Nothing is billed for it.");
}

async function replay(job) {
  await post(path`/v1/jobs/${job.id}/replay`);
  toast("It is waiting to be transcribed again.");
}

async function erase(job) {
  const warning = h("p", null,
    h("strong", null, words(job.submission.name)),
    " and its transcript will be deleted for everyone. This cannot be undone. What was billed stays on the bill.");
  const work = () => request("DELETE", path`/v1/jobs/${job.id}`);
  if (await dialog("Delete this recording?", warning, { confirm: "Delete", cancel: "Keep it", danger: true, work })) toast("Deleted.");
}

/** `refresh` runs after each action, also a refused one: the job had then changed meanwhile. */
export function jobButtons(job, refresh, { compact = false } = {}) {
  const button = (text, action, picture, kind = "") =>
    h("button", {
      class: `${kind} ${compact ? "small quiet" : ""}`,
      title: compact && picture && text,
      "aria-label": compact ? `${text}: ${job.submission.name}` : null,
      onclick: acting(() => action(job).finally(refresh)),
    }, picture && icon(picture), !(compact && picture) && text);
  return [
    job.status === "succeeded" && button("Download", downloadJob, "download"),
    canWrite() && isActive(job) && button("Cancel", cancel),
    canWrite() && job.status === "failed" && button("Try again", replay),
    canWrite() && button("Delete", erase, "trash", "danger"),
  ];
}

export const uploadLink = (text) => canWrite() && h("a", { class: "button primary", href: "#/upload" }, icon("upload"), text);
