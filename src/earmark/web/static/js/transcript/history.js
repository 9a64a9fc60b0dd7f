// What each revision of a transcript changed, with a way to restore a line.

import { h } from "preact";
import { useState } from "preact/hooks";
import { canWrite, get, path } from "../api.js";
import { clock, moment } from "../format.js";
import { authorName } from "../people/names.js";
import { WORD } from "../redaction/words.js";
import { restoring } from "../speakers/edits.js";
import { ROLES } from "../speakers/turns.js";
import { useData } from "../view/data.js";
import { openDialog } from "../view/dialog.js";
import { html } from "../view/html.js";
import { notice, remark, words } from "../view/parts.js";
import { useWatched } from "../view/watch.js";

/** @import { Speaker, Transcript } from "../speakers/turns.js" */
/** @import { Author } from "../types.js" */
/** @import { Content } from "../view/parts.js" */
/** @import { LiveTranscript } from "./live.js" */
/** @import { Playback } from "./playback.js" */
/** @typedef {{ text: string, speaker: string | null }} Wording */
/** @typedef {{ index: number, start: number, before: Wording, after: Wording }} LineChange */
/** @typedef {{ before: Speaker, after: Speaker, merged: boolean }} SpeakerChange */
/**
 * @typedef {{ revision: number, created_at: string, redaction: boolean, lines: LineChange[],
 *   speakers: SpeakerChange[], author: Author | null }} Revision
 */

const REVISIONS_AT_A_TIME = 30;
const TOKEN = new RegExp(`${WORD.source}|\\s+`, "gu");

/** The words between the first and the last that differ. @type {(before: string, after: string) => Content} */
function difference(before, after) {
  const [old, fresh] = [before.match(TOKEN) ?? [], after.match(TOKEN) ?? []];
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const [gone, added] = [old, fresh].map((all) => all.slice(head, all.length - tail).join(""));
  return [
    old.slice(0, head).join(""),
    gone && html`<del>${gone}</del>`,
    added && html`<ins>${added}</ins>`,
    old.slice(old.length - tail).join(""),
  ];
}

/** @param {string | null} label */
const named = (label) => html`<strong>${words(label ?? "No speaker")}</strong>`;

/** @param {SpeakerChange} change */
function speakerChange({ before, after, merged }) {
  const [old, fresh] = [named(before.label), () => named(after.label)];
  if (merged) return html`<p>Merged ${old} into ${fresh()}.</p>`;
  return [
    before.label !== after.label && html`<p>Renamed ${old} to ${fresh()}.</p>`,
    before.role !== after.role &&
      html`<p>Changed the role of ${fresh()} to ${after.role ? ROLES[after.role] : "none"}.</p>`,
  ];
}

/** @param {{ live: LiveTranscript, now: Transcript, onPlay: (seconds: number) => void }} props */
function Revisions({ live, now, onPlay }) {
  /** @type {(signal: AbortSignal) => Promise<{ items: Revision[] }>} */
  const load = (signal) => get(path`/v1/jobs/${live.id}/history`, {}, signal);
  const { data, error } = useData(`${now.revision}`, load, { isFixed: true });
  const [shown, setShown] = useState(REVISIONS_AT_A_TIME);
  const [problem, setProblem] = useState("");
  const [isBusy, setBusy] = useState(false);

  /** @type {(index: number, revision: number) => Promise<void>} */
  async function restore(index, revision) {
    setBusy(true);
    setProblem("");
    await live
      .save(restoring(index, revision), now, "The line is restored.")
      .catch((failure) => setProblem(failure.message));
    setBusy(false);
  }

  /** @type {(change: LineChange, revision: number) => Content} */
  function lineChange({ index, start, before, after }, revision) {
    const [line, time] = [now.segments[index], clock(start)];
    const isMove = before.speaker !== after.speaker;
    const isSo = line.text === before.text && (!isMove || line.speaker === before.speaker);
    // Not `disabled`, which would drop the focus.
    const button = html`
      <button class="small" aria-disabled=${isSo} title="Put the line back as it was before this change"
        aria-label="Restore the line at ${time} as it was before revision ${revision}"
        onClick=${() => isSo || isBusy || restore(index, revision - 1)}>Restore</button>`;
    return html`
      <div class="change">
        <button class="quiet small" aria-label="Play from ${time}" onClick=${() => onPlay(start)}>${time}</button>
        <div>
          <p dir="auto">${difference(before.text, after.text)}</p>
          ${isMove && remark(html`Moved from ${named(before.speaker)} to ${named(after.speaker)}.`)}
        </div>
        ${canWrite() && button}
      </div>`;
  }

  /** @param {Revision} item */
  const entry = ({ revision, created_at, redaction, lines, speakers, author }) => html`
    <li key=${revision}>
      <h3>Revision ${revision} <span class="muted small">${moment(created_at)}${author && [", by ", authorName(author)]}</span></h3>
      ${redaction && html`<p>Redacted. The words are gone from every revision.</p>`}
      ${lines.map((line) => lineChange(line, revision))}
      ${speakers.map(speakerChange)}
      ${!redaction && !lines.length && !speakers.length && remark("There is no difference to show.")}
    </li>`;

  if (!data) return error ? notice("bad", error.message) : remark("Loading…");
  if (!data.items.length)
    return html`<p>Nobody has changed this transcript. It is as the model wrote it.</p>`;
  const more = html`<button class="small" onClick=${() => setShown(shown + REVISIONS_AT_A_TIME)}>Show older revisions</button>`;
  return html`
    <div class="history stack" role="group" aria-label="Revisions, newest first" tabindex="0">
      <ul class="plain stack">${data.items.slice(-shown).reverse().map(entry)}</ul>
      ${data.items.length > shown && more}
    </div>
    ${problem && notice("bad", problem)}`;
}

/** @type {(live: LiveTranscript, playback: Playback) => Promise<unknown>} */
export const showHistory = (live, playback) =>
  openDialog("History of the transcript", function History({ close }) {
    const now = useWatched(live, () => live.current);
    /** @param {number} seconds */
    function onPlay(seconds) {
      close();
      playback.seek(seconds, { play: true });
    }
    // The key drops what was loaded before a redaction, even if the new cannot be loaded.
    return html`
      <div class="stack">${h(Revisions, { live, now, onPlay, key: JSON.stringify(now.redactions) })}</div>
      <div class="row answers"><button onClick=${() => close()}>Close</button></div>`;
  });
