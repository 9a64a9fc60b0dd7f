// A job's story, or the tombstone of an erased one.

import { h } from "preact";
import { get, path } from "../api.js";
import { workButtons } from "../calls/actions.js";
import { downloadTranscript } from "../calls/downloads.js";
import { CallHead, loadCall } from "../calls/head.js";
import { isActive } from "../calls/parts.js";
import { attempts, bill, events, overview, providerCalls, submissions } from "../calls/story.js";
import { failedTasks } from "../calls/tasks.js";
import { moment } from "../format.js";
import { accessLogLink } from "../people/names.js";
import { useData } from "../view/data.js";
import { button } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { icon, notice, pageHead, trouble } from "../view/parts.js";

/** @import { Call, Job, Story, Visit } from "../types.js" */

/** @type {(id: string, signal: AbortSignal) => Promise<Story>} */
const loadStory = (id, signal) => get(path`/v1/jobs/${id}/story`, {}, signal);

/** The ledger's entry follows a success by a moment. @param {Story} story */
const isBusy = ({ job, events }) =>
  Boolean(job && isActive(job)) || events.some((event) => !event.published_at);

/** @param {Visit} visit */
export default async function job({ id, query, signal }) {
  const first = await loadStory(id, signal);
  const call = first.job && (await loadCall(first.job, query, signal));
  return mount(h(JobPage, { id, first, call }), signal);
}

/** @param {{ id: string, first: Story, call?: Call }} props */
function JobPage({ id, first, call }) {
  const { data: story = first, error } = useData(id, (signal) => loadStory(id, signal), {
    first,
    isBusy,
  });
  return [
    story.job && call ? living(story, story.job, call) : tombstone(id, story),
    trouble(error),
    attempts(story),
    providerCalls(story),
    bill(story),
    events(story),
  ];
}

/** @type {(story: Story, job: Job, call: Call) => import("../view/parts.js").Content} */
function living(story, job, call) {
  /** @param {Call} current */
  const tools = (current) => [
    workButtons(job.id, job),
    job.status === "succeeded" &&
      button(
        [icon("download"), "Download the transcript"],
        () => downloadTranscript({ ...current, job: job.id }),
        { class: "small" },
      ),
  ];
  const final =
    " Part of its text was streamed and billed, so it cannot be tried again. Delete the call, and upload the file again.";
  return [
    h(CallHead, { job, first: call, tab: "history", tools }),
    job.status === "failed" &&
      notice(
        "bad",
        html`<strong>This call could not be transcribed. </strong>`,
        job.error?.message,
        job.streamed && final,
      ),
    job.status === "cancelled" &&
      notice(
        "warn",
        "This call was not transcribed, because someone cancelled it. To have it transcribed after all, upload the file again.",
      ),
    failedTasks(story.tasks, job.id),
    overview(job),
    submissions(job, story.submissions, call.id),
  ];
}

/** @param {string} id @param {Story} story */
function tombstone(id, { created_at, erased_at, submitted_at: { length } }) {
  return [
    pageHead("Deleted call", null, accessLogLink(id)),
    notice(
      "",
      `This call was added on ${moment(created_at)} and deleted on ${moment(erased_at)}. `,
      "Its name and transcript are gone. What remains explains the bill: ",
      `it was sent ${length === 1 ? "once" : `${length} times`}.`,
    ),
  ];
}
