// A job's story, or the tombstone of an erased one.

import { get, keepFresh, path } from "../api.js";
import { h, words } from "../dom.js";
import { moment } from "../format.js";
import { jobTabs } from "../jobtabs.js";
import { notice, pageHead } from "../ui.js";
import { jobButtons } from "../work/actions.js";
import { patch } from "../work/live.js";
import { isActive } from "../work/parts.js";
import { attempts, bill, events, overview, providerCalls, submissions } from "../work/story.js";
import { failedTasks } from "../work/tasks.js";

export default async function job({ id, signal }) {
  const [title, buttons, body] = [h("span"), h("div", { class: "row" }), h("div", { class: "stack" })];
  let story;

  async function refresh() {
    story = await get(path`/v1/jobs/${id}/story`, {}, signal);
    patch(title, story.job ? words(story.job.submission.name) : "Deleted recording");
    patch(buttons, story.job && jobButtons(story.job, refresh));
    patch(body, story.job ? living(story, refresh) : tombstone(story), attempts(story), providerCalls(story), bill(story), events(story));
  }

  // The ledger's entry follows a success by a moment.
  const isSettled = () => !story.job || (!isActive(story.job) && story.events.every((event) => event.published_at));
  await refresh();
  keepFresh(() => isSettled() || refresh(), 2, signal);
  return [pageHead(title, null, buttons), body];
}

const living = (story, refresh) =>
  [jobTabs(story.job, "details"), standing(story.job), failedTasks(story.tasks, refresh, story.job.id), overview(story.job), submissions(story)];

const standing = (job) => ({
  failed: () => notice("bad", h("strong", null, "This recording could not be transcribed. "), job.error?.message),
  cancelled: () => notice("warn", "This recording was cancelled. To have it transcribed after all, upload the file again."),
})[job.status]?.();

const tombstone = (story) =>
  notice("", `This recording was added on ${moment(story.created_at)} and deleted on ${moment(story.erased_at)}. `,
    `Its name and transcript are gone. What remains explains the bill: it was sent ${times(story.submitted_at.length)}.`);

const times = (sent) => (sent === 1 ? "once" : `${sent} times`);
