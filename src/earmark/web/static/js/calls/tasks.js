// Background tasks whose last attempt failed.

import { canWrite, post } from "../api.js";
import { button } from "../view/forms.js";
import { html } from "../view/html.js";
import { notice } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { historyHref } from "./parts.js";

/** @type {Record<string, string>} */
const FAILURES = {
  index: "A call could not be added to search.",
  embed: "A call could not be added to search by meaning.",
  playback: "A call could not be prepared for playback.",
  redact: "A call could not be redacted.",
};
const SHOWN = 3;

/**
 * Show the first few failures, with a button that queues all of them again.
 * @param {import("../types.js").Task[]} tasks
 * @param {string} [job] Limits the button to this job's tasks.
 */
export function failedTasks(tasks, job) {
  async function retry() {
    await post("/v1/tasks/retry", { job });
    toast("It will be run again.");
  }
  const lines = tasks.slice(0, SHOWN).map(
    (task) => html`
      <p>
        <strong>${FAILURES[task.kind]}</strong>${` ${task.error_message} `}
        ${!job && html`<a href=${historyHref(task.job)}>Open the call</a>`}
      </p>`,
  );
  const more = tasks.length > SHOWN && html`<p>More tasks have failed.</p>`;
  const again = canWrite() && button("Run again", retry, { class: "small" });
  return tasks.length > 0 && notice("warn", lines, more, again);
}
