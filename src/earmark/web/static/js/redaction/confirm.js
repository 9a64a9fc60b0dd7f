// The dialogs that show what a redaction by hand will remove, and then send it.

import { useState } from "preact/hooks";
import { clock } from "../format.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { select, typing } from "../view/forms.js";
import { html } from "../view/html.js";
import { notice } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { KINDS, labelOf } from "./kinds.js";
import { exactly } from "./stretch.js";
import { byLine, isWithin, slice, spokenIn, wordsOf } from "./words.js";

/** @import { Segment, Transcript } from "../speakers/turns.js" */
/** @import { Redact } from "../transcript/live.js" */
/** @import { Content } from "../view/parts.js" */
/** @import { Piece, Selected, Stretch } from "./words.js" */

const TITLE = "Redact for good?";
const MAX_LINES = 100;
// The lists of words reach this far beyond the selection, so that the keyboard can widen it.
const LINES_AROUND = 3;
const CHOICES = [["other", "Something else"], ...Object.entries(KINDS)].map(([kind, name]) => [
  kind,
  `${name}: ${labelOf(kind)}`,
]);
const CHANGED =
  "Someone else has just changed this text, so nothing was redacted. Check what will go, and redact again.";

/** @type {(segments: Segment[], pieces: Piece[]) => Content} */
function preview(segments, pieces) {
  const line = (/** @type {Piece} */ { segment, start, end, text: going }) => {
    const { text, start: seconds } = segments[segment];
    return html`
      <li>
        <span class="muted small">${clock(seconds)}</span>
        <p dir="auto">${slice(text, 0, start)}<del>${going}</del>${slice(text, end)}</p>
      </li>`;
  };
  return html`
    <div class="going" role="group" aria-label="What will be removed" tabindex="0">
      <ul class="plain">${pieces.map(line)}</ul>
    </div>`;
}

/** @type {(close: (done?: boolean) => void, content: Content, send: (kind: string) => Promise<void>) => Content} */
function form(close, content, send) {
  const all = html`
    ${content}
    ${select("Kind", { name: "kind" }, CHOICES)}
    <p class="muted">
      ${"The marked words go from every revision and from search, and a tone replaces them in the audio. "}
      <strong>This cannot be undone.</strong>
    </p>`;
  const work = (/** @type {FormData} */ fields) => send(`${fields.get("kind")}`).then(() => true);
  return dialogForm(close, all, { confirm: "Redact", danger: true, work });
}

/**
 * The words around a selection, and the places among them of its first and its last.
 * @param {Segment[]} segments @param {Selected} selected
 */
function offer(segments, selected) {
  const [from, to] = [selected.from.segment - LINES_AROUND, selected.to.segment + LINES_AROUND];
  const words = wordsOf(segments, Math.max(0, from), to);
  const isIn = (/** @type {Piece} */ word) => isWithin(word, selected);
  return { segments, words, first: words.findIndex(isIn), last: words.findLastIndex(isIn) };
}

/** @type {(first: number, last: number) => Selected} */
export const wholeLines = (first, last) => ({
  from: { segment: first, offset: 0 },
  to: { segment: last, offset: Number.POSITIVE_INFINITY },
});

/** Resolves to true once they are redacted. @type {(transcript: Transcript, redact: Redact, selected: Selected) => Promise<unknown>} */
export async function redactWords(transcript, redact, selected) {
  if (selected.to.segment - selected.from.segment >= MAX_LINES) {
    return toast(`Select at most ${MAX_LINES} lines, or redact a stretch of time.`, "warn");
  }
  const offered = offer(transcript.segments, selected);
  if (offered.first < 0) return toast("There are no words there to redact.", "warn");

  return openDialog(TITLE, function Words({ close }) {
    const [state, setState] = useState(offered);
    const { segments, words, first, last } = state;
    const pieces = byLine(segments, words.slice(first, last + 1));

    /** @param {string} kind */
    async function send(kind) {
      if (!pieces.length) throw new Error("Those words are gone already.");
      await redact((now) => {
        const isSame = (/** @type {Piece} */ { segment }) =>
          now.segments[segment].text === segments[segment].text;
        if (pieces.every(isSame)) {
          return {
            kind,
            words: pieces.map(({ segment, start, end }) => ({ segment, start, end })),
          };
        }
        const lines = wholeLines(pieces[0].segment, pieces[pieces.length - 1].segment);
        setState(offer(now.segments, lines));
        throw new Error(CHANGED);
      });
    }

    const groups = [...Map.groupBy(words.entries(), ([, word]) => word.segment)];
    /** @type {(label: string, value: number, change: (at: number) => object) => Content} */
    const list = (label, value, change) => html`
      <label class="field">
        <span>${label}</span>
        <select aria-label=${label} value=${value}
          onInput=${typing((at) => setState({ ...state, ...change(Number(at)) }))}>
          ${groups.map(
            ([segment, own]) => html`
              <optgroup label=${clock(segments[segment].start)}>
                ${own.map(([at, word]) => html`<option value=${at}>${word.text}</option>`)}
              </optgroup>`,
          )}
        </select>
      </label>`;
    const isUntimed = pieces.some(({ segment }) => !segments[segment].words?.length);
    const content = html`
      <div class="pair">
        ${list("First word", first, (at) => ({ first: at, last: Math.max(at, last) }))}
        ${list("Last word", last, (at) => ({ first: Math.min(at, first), last: at }))}
      </div>
      ${preview(segments, pieces)}
      ${isUntimed && notice("warn", "Where a line has no word times, the tone covers all of it.")}`;
    return form(close, content, send);
  });
}

/** Resolves to true once it is redacted. @type {(transcript: Transcript, redact: Redact, stretch: Stretch) => Promise<unknown>} */
export const redactStretch = (transcript, redact, stretch) =>
  openDialog(TITLE, function Times({ close }) {
    const [segments, setSegments] = useState(transcript.segments);
    const pieces = spokenIn(segments, stretch);
    /** @param {string} kind */
    const send = (kind) =>
      redact((now) => {
        const isSame = JSON.stringify(spokenIn(now.segments, stretch)) === JSON.stringify(pieces);
        if (isSame) return { kind, times: [stretch] };
        setSegments(now.segments);
        throw new Error(CHANGED);
      });
    const isUntimed = pieces.some(({ segment }) => !segments[segment].words?.length);
    const content = html`
      <p>
        ${"A tone will cover "}<strong>${exactly(stretch.start)} to ${exactly(stretch.end)}</strong>
        ${pieces.length ? ", and this text will go:" : ". The transcript has no words there."}
      </p>
      ${pieces.length > 0 && preview(segments, pieces)}
      ${isUntimed && notice("warn", "A line without word times is removed whole.")}`;
    return form(close, content, send);
  });
