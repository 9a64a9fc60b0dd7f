// A transcript to read along with, hear and correct.

import { h } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { get, path, problemOf, sessionHeaders, unreachable, url } from "../api.js";
import { fileName } from "../calls/downloads.js";
import { CallHead, loadCall } from "../calls/head.js";
import { historyHref, isActive } from "../calls/parts.js";
import { reload } from "../router.js";
import { LiveTranscript } from "../transcript/live.js";
import { Playback } from "../transcript/playback.js";
import { Reading } from "../transcript/reading.js";
import { useData } from "../view/data.js";
import { button } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { empty, icon } from "../view/parts.js";

/** @import { Transcript } from "../speakers/turns.js" */
/** @import { Call, Job, Visit } from "../types.js" */

const SAVING_SECONDS = 60;
const EXPORTS = { txt: "Text", srt: "SRT", vtt: "VTT", rttm: "RTTM", json: "JSON" };
/** @type {Record<string, [picture: string, title: string, advice: string]>} */
const WITHOUT_TRANSCRIPT = {
  queued: [
    "wave",
    "Not transcribed yet",
    "This call is waiting its turn. The transcript will appear here by itself.",
  ],
  running: ["wave", "Being transcribed", "The transcript will appear here as soon as it is done."],
  failed: ["alert", "There is no transcript", "This call could not be transcribed."],
  cancelled: ["alert", "There is no transcript", "It was cancelled before it was done."],
};

/** @param {Visit} visit */
export default async function transcriptPage({ id, query, signal }) {
  /** @type {Job & { transcript: Transcript | null }} */
  const { transcript, ...job } = await get(path`/v1/jobs/${id}`, {}, signal);
  const call = await loadCall(job, query, signal);
  const live = transcript && new LiveTranscript(id, transcript);
  const tools = (/** @type {Call} */ current) => live && downloads(id, current);
  const body = live
    ? h(Reading, { live, playback: new Playback(live, signal), call: call.id, query })
    : h(Waiting, { first: job, call });
  return mount([h(CallHead, { job, first: call, tab: "transcript", tools }), body], signal);
}

/**
 * `download` makes it an export in the access log. The server then names the file by its job, so it
 * goes through memory to keep the call's name.
 * @type {(id: string, name: string) => Promise<void>}
 */
async function saveAudio(id, name) {
  const address = url(path`/v1/jobs/${id}/audio`, { download: true });
  const lost = () => Promise.reject(unreachable());
  const answer = await fetch(address, { headers: sessionHeaders() }).catch(lost);
  if (!answer.ok) throw await problemOf(answer);
  const href = URL.createObjectURL(await answer.blob().catch(lost));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_SECONDS * 1000);
}

/** @param {string} id @param {Call} call */
function downloads(id, call) {
  const audio = () => saveAudio(id, fileName(call, "mp3"));
  /** @param {string[]} format */
  const link = ([format, name]) => html`
    <a class="button small" href=${url(path`/v1/jobs/${id}/transcript`, { format })}
      download=${fileName(call, format)}>${icon("download")}${name}</a>`;
  return html`
    <div class="row downloads" role="group" aria-label="Download">
      ${Object.entries(EXPORTS).map(link)}
      ${button([icon("download"), "Audio"], audio, { class: "button small" })}
    </div>`;
}

/** @param {{ first: Job, call: Call }} props */
function Waiting({ first, call }) {
  /** @type {(signal: AbortSignal) => Promise<Job>} */
  const load = (signal) => get(path`/v1/jobs/${first.id}`, { transcript: false }, signal);
  const { data: job = first } = useData(first.id, load, { first, isBusy: isActive });
  useLayoutEffect(() => {
    if (job.status !== first.status) reload();
  }, [job.status]);
  const action =
    first.status === "running"
      ? html`<progress class="transcribing" max="1" value=${job.progress} aria-label="Progress" />`
      : html`<a class="button" href=${historyHref(job.id, call.id)}>See its history</a>`;
  return html`<div class="card">${empty(...WITHOUT_TRANSCRIPT[first.status], action)}</div>`;
}
