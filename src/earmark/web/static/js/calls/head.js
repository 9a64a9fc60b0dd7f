// The top of a job's two pages: the call that it was opened for, with its details.

import { useLayoutEffect } from "preact/hooks";
import { canErase, canWrite, get, Problem, path } from "../api.js";
import { clock, language, moment } from "../format.js";
import { accessLogLink } from "../people/names.js";
import { moveOn, reload } from "../router.js";
import { useData } from "../view/data.js";
import { button } from "../view/forms.js";
import { html } from "../view/html.js";
import { facts, icon, notice, pageHead, tabs, words } from "../view/parts.js";
import { deleteCall } from "./actions.js";
import { correctDetails } from "./details.js";
import { asText, correctedElsewhere, historyHref, transcriptHref } from "./parts.js";

/** @import { Call, Job } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

/**
 * The call that the address names, or else the job's latest.
 * @type {(job: Job, query: Record<string, string>, signal: AbortSignal) => Promise<Call>}
 */
export const loadCall = (job, query, signal) =>
  get(path`/v1/calls/${query.call || job.submission.call}`, {}, signal).catch(
    (/** @type {Problem} */ error) => {
      throw error.status === 404
        ? new Problem(404, { detail: "This call has been deleted." })
        : error;
    },
  );

/**
 * @param {object} props
 * @param {Job} props.job
 * @param {Call} props.first
 * @param {"transcript" | "history"} props.tab
 * @param {(call: Call) => Content} props.tools What the page offers beside the tabs.
 */
export function CallHead({ job, first, tab, tools }) {
  const { data: call = first, error } = useData(
    first.id,
    (signal) => loadCall(job, { call: first.id }, signal),
    { first },
  );
  useLayoutEffect(() => {
    document.title = `${call.name} · earmark`;
  }, [call.name]);
  // Erased by someone else, and so its transcript must leave the screen too.
  useLayoutEffect(() => {
    if (error?.status === 404) reload();
  }, [error]);

  const remove = async () => (await deleteCall(call)) && moveOn("#/calls");
  const buttons = [
    accessLogLink(call.id),
    canWrite() && button([icon("edit"), "Edit details"], () => correctDetails(call)),
    canErase() && button([icon("trash"), "Delete the call"], remove, { class: "danger" }),
  ];
  const summary = [
    moment(call.recorded_at),
    call.seconds && clock(call.seconds),
    call.language && language(call.language),
  ];
  const details = [
    ...(call.external_id ? [["External id", call.external_id]] : []),
    ...Object.entries(call.metadata).map(([key, value]) => [key, asText(value)]),
  ];
  const elsewhere = correctedElsewhere(call, job.id);
  return html`
    ${pageHead(words(call.name), summary.filter(Boolean).join(" · "), buttons)}
    ${details.length > 0 && facts(details.map((pair) => pair.map(words)))}
    ${call.job !== job.id && notice("warn", html`This is another transcript of the call, made with other options. <a href=${transcriptHref(call.job, call.id)}>Open the current one</a>`)}
    ${elsewhere.length > 0 && notice("warn", elsewhere)}
    <div class="row tab-row">
      ${tabs("This call", [
        ["Transcript", transcriptHref(job.id, call.id), tab === "transcript"],
        ["History and bill", historyHref(job.id, call.id), tab === "history"],
      ])}
      ${tools(call)}
    </div>`;
}
