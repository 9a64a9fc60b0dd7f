// Background tasks whose last attempt failed.

import { canWrite, post } from "../api.js";
import { h } from "../dom.js";
import { acting, notice, toast } from "../ui.js";

/** @typedef {{job: string, kind: string, error_message: string}} Task */

/** @type {Record<string, string>} */
const FAILURES = {
  index: "A recording could not be added to search.",
  embed: "A recording could not be added to search by meaning.",
  playback: "A recording could not be prepared for playback.",
};
const SHOWN = 3;

/**
 * Show the first few failures, with a button that queues all of them again.
 * @param {Task[]} tasks
 * @param {() => unknown} refresh
 * @param {string} [job] Limits the button to this job's tasks.
 */
export function failedTasks(tasks, refresh, job) {
  const retry = async () => {
    await post("/v1/tasks/retry", { job });
    toast("It will be run again.");
    await refresh();
  };
  const lines = tasks.slice(0, SHOWN).map((task) => {
    const link = !job && h("a", { href: `#/jobs/${task.job}` }, "Details");
    return h("p", null, h("strong", null, FAILURES[task.kind]), ` ${task.error_message} `, link);
  });
  const more = tasks.length > SHOWN && h("p", null, "More tasks have failed.");
  const button = canWrite() && h("button", { class: "small", onclick: acting(retry) }, "Run again");
  return tasks.length > 0 && notice("warn", lines, more, button);
}
