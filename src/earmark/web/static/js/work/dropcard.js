// The files of one drop, a page at a time.

import { get } from "../api.js";
import { h, words } from "../dom.js";
import { count, number, size } from "../format.js";
import { badge } from "../ui.js";
import { liveTable, pager, patch } from "./live.js";
import { isActive, jobLink, jobStatus, meter, remark } from "./parts.js";
import { isHeaderless, questionFor } from "./questions.js";
import { enqueue, hasProblem, isPending, stop } from "./uploads.js";

const PAGE = 25;
const STATES = {
  waiting: ["In line"],
  sending: ["Uploading", "busy"],
  pausing: ["Will try again", "warn"],
  stopped: ["Not uploaded", "warn"],
  refused: ["Refused", "bad"],
  deleted: ["Deleted"],
};
const DUPLICATE = "Already uploaded with these options. It is transcribed and billed only once.";

/** Leave out the advice that is for the command line and for programs. */
const plain = (message) => message?.replace(/\. [^.]* --[a-z].*/, ".");
const isStopped = (upload) => upload.state === "stopped";
const button = (text, onclick, name) =>
  h("button", { class: name ? "small quiet" : "small", "aria-label": name && `${text}: ${name}`, onclick }, text);

/** A file of an unknown kind may be no audio at all, so the answer for others never applies to it. */
async function sendAgain(upload, ask) {
  const alike = isHeaderless(upload) ? upload.drop.uploads.filter(isHeaderless) : [upload];
  const fields = await ask(alike.length);
  if (fields) enqueue(alike, fields);
}

const COLUMNS = [
  ["Name", ({ job, name, reason, duplicate, state, code, legs, mixes, missing }) => [
    job ? jobLink(job, name) : h("span", { class: "name" }, words(name)),
    duplicate && remark(DUPLICATE),
    legs?.length > 1 && remark(`One call, from ${count(legs.length, "file")}.`),
    mixes?.map((mix) => remark(["Passed over, as the same call with its sides mixed: ", words(mix.name)])),
    missing?.length > 0 && remark(`Only part of a call: no file for “${missing.join("”, “")}” came with it.`, "wrong"),
    remark(isHeaderless({ state, code }) ? "This file does not say how it was recorded." : plain(reason) ?? job?.error?.message, state === "pausing" ? "muted" : "wrong"),
  ], "lead"],
  ["Status", ({ job, state, sent }) =>
    (job ? jobStatus(job) : [badge(...STATES[state]), state === "sending" && meter("Uploaded", sent)]), "state"],
  ["Size", (upload) => upload.archive ? "" : size(upload.size), "number"],
  ["Actions", (upload, question = questionFor(upload)) => [
    isPending(upload) && button("Stop", () => stop([upload]), upload.name),
    question && button(question[0], () => sendAgain(upload, question[1]), upload.name),
    isStopped(upload) && button("Try again", () => enqueue([upload]), upload.name),
  ], "actions"],
];

function fractionSent(uploads) {
  const bytes = (share) => uploads.reduce((sum, upload) => sum + share(upload) * upload.size, 0);
  return bytes((upload) => (isPending(upload) ? upload.sent : 1)) / (bytes(() => 1) || 1);
}

export function dropCard(drop) {
  const table = liveTable("Uploads", COLUMNS);
  const pages = pager("Previous", "Next", (step) => draw((start += step * PAGE)));
  const onlyProblems = h("input", { type: "checkbox", onchange: () => draw((start = 0)) });
  const filter = h("label", { class: "row small" }, onlyProblems, "Only problems");
  const [summary, buttons] = [h("div", { class: "summary" }), h("div", { class: "row" })];
  const element = h("section", { class: "card flush drop" }, h("div", { class: "row" }, summary, filter, buttons), table.element, pages.element);
  let [start, shown] = [0, []];

  function draw() {
    const uploads = drop.uploads.filter((upload) => !["ignored", "unpacked"].includes(upload.state));
    const [pending, problems] = [uploads.some(isPending), uploads.filter(hasProblem)];
    const accepted = uploads.filter((upload) => !isPending(upload)).length - problems.length;
    const passedOver = drop.uploads.reduce((sum, upload) => sum + (upload.passedOver ?? upload.state === "ignored"), drop.passedOver);
    patch(summary,
      h("h2", null, `${number(accepted)} of ${count(uploads.length, "file")} uploaded`),
      passedOver > 0 && remark(`Passed over: ${count(passedOver, "file that is not a recording", "files that are not recordings")}.`),
      drop.uploads.flatMap((upload) => upload.notes ?? []).map((note) => remark(plain(note))),
      pending && meter("All files", fractionSent(uploads)));
    patch(buttons,
      drop.batch && accepted > 0 && h("a", { class: "button small", href: `#/batches/${drop.batch}` }, "Open the batch"),
      pending && button("Stop all", () => stop(drop.uploads)),
      problems.some(isStopped) && button("Try all again", () => enqueue(drop.uploads.filter(isStopped))));

    filter.hidden = !onlyProblems.checked && (!problems.length || uploads.length <= PAGE);
    const listed = onlyProblems.checked ? problems : uploads;
    if (start >= listed.length) start = 0;
    table.show((shown = listed.slice(start, start + PAGE)));
    pages.show(start > 0, start + PAGE < listed.length, `${number(start + 1)}–${number(start + shown.length)} of ${number(listed.length)}`);
  }

  /** Ask how the jobs that are shown are doing: all of them, or those still at work. */
  async function refresh(signal, all = false) {
    const asked = shown.filter(({ job }) => job && (all || isActive(job)));
    if (!asked.length) return;
    const { items } = await get(`/v1/jobs?${new URLSearchParams(asked.map(({ job }) => ["id", job.id]))}`, {}, signal);
    for (const upload of asked.filter(({ job }) => job)) {
      upload.job = items.find((job) => job.id === upload.job.id);
      if (!upload.job) upload.state = "deleted";
    }
    draw();
  }

  return { element, draw, refresh };
}
