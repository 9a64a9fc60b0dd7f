// What can be done with one call.

import { canErase, canWrite, path, post, request } from "../api.js";
import { ask } from "../view/dialog.js";
import { button } from "../view/forms.js";
import { html } from "../view/html.js";
import { icon, words } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { correctDetails } from "./details.js";
import { downloadTranscript } from "./downloads.js";
import { isActive } from "./parts.js";

/** @import { Call, Work } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

// Streamed text is billed, so its job can be neither stopped nor run again.
/** @param {Work} work */
export const canCancel = (work) => canWrite() && isActive(work) && !work.streamed;
/** @param {Work} work */
export const canReplay = (work) => canWrite() && work.status === "failed" && !work.streamed;

/** @param {string} job */
export const cancelJob = (job) => post(path`/v1/jobs/${job}/cancel`);
/** @param {string} job */
export const replayJob = (job) => post(path`/v1/jobs/${job}/replay`);

/** Resolves to whether it was deleted. @param {Call} call */
export function deleteCall(call) {
  const warning = html`
    <p><strong>${words(call.name)}</strong> will be deleted for everyone. This cannot be undone.</p>
    <p class="muted">
      ${"Its audio and transcript go too, unless another call has the same audio. "}
      What was billed stays on the bill.
    </p>`;
  async function work() {
    await request("DELETE", path`/v1/calls/${call.id}`);
    toast("The call is deleted.");
    return true;
  }
  return ask("Delete this call?", warning, {
    confirm: "Delete the call",
    cancel: "Keep it",
    danger: true,
    work,
  });
}

/** The buttons that stop a job or run it again. @type {(job: string, work: Work, name?: string) => Content} */
export function workButtons(job, work, name) {
  /** @type {(text: string, act: (job: string) => Promise<unknown>, said: string) => Content} */
  const one = (text, act, said) =>
    button(text, () => act(job).then(() => toast(said)), {
      class: name && "small quiet",
      "aria-label": name && `${text}: ${name}`,
    });
  return [
    canCancel(work) && one("Do not transcribe", cancelJob, "It will not be transcribed or billed."),
    canReplay(work) && one("Try again", replayJob, "It will be transcribed again."),
  ];
}

/** @param {Call} call */
export function rowButtons(call) {
  /** @type {(text: string, picture: string, act: (call: Call) => unknown, kind?: string) => Content} */
  const one = (text, picture, act, kind = "") =>
    button(icon(picture), () => act(call), {
      class: `small quiet ${kind}`,
      title: text,
      "aria-label": `${text}: ${call.name}`,
    });
  return [
    workButtons(call.job, call, call.name),
    call.status === "succeeded" && one("Download the transcript", "download", downloadTranscript),
    canWrite() && one("Edit details", "edit", correctDetails),
    canErase() && one("Delete", "trash", deleteCall, "danger"),
  ];
}
