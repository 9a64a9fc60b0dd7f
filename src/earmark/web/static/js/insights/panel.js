// What stands beside a transcript: its summary, its rules' results and its figures.

import { h } from "preact";
import { useMemo, useState } from "preact/hooks";
import { get, path } from "../api.js";
import { clock } from "../format.js";
import { href } from "../router.js";
import { useRuleList } from "../rules/list.js";
import { voice } from "../speakers/turns.js";
import { amount } from "../view/amounts.js";
import { useData } from "../view/data.js";
import { html } from "../view/html.js";
import { icon, remark, trouble, words } from "../view/parts.js";
import { evidenceList, verdict } from "./evidence.js";

/** @import { Transcript } from "../speakers/turns.js" */
/** @import { Playback } from "../transcript/playback.js" */
/** @import { CallInsights, Point, Span, Summary, Talk, Unit } from "../types.js" */
/** @import { Content } from "../view/parts.js" */
/** @typedef {(second: number) => Content} Moment */
/** @typedef {[title: string, value: number | null | undefined, unit: Unit, spans?: (Span | null)[] | null, whyUnknown?: string]} Row */

// The width from which the style sheet puts the panel beside the lines.
const WIDE = "(min-width: 70rem)";
const FIRST_MOMENTS = 6;

let transcripts = 0;

/**
 * A call's insights, loaded again whenever its transcript changes. `figures` stay meanwhile.
 * `current` has words that may just have been redacted, and so it does not.
 * @type {(job: string, call: string, transcript: Transcript) => { figures?: CallInsights, current?: CallInsights, written?: Summary | null, isWriting: boolean, error?: import("../api.js").Problem }}
 */
export function useInsights(job, call, transcript) {
  // Not the revision, which a redaction can leave as it is.
  const key = useMemo(() => `${++transcripts}`, [transcript]);
  /** @type {(signal: AbortSignal) => Promise<CallInsights>} */
  const load = (signal) => get(path`/v1/jobs/${job}/insights`, { call }, signal);
  const { data, error, isCurrent } = useData(key, load, { isSettled: () => true });
  const current = isCurrent ? data : undefined;
  const isWritable = Boolean(current?.summary.writable);
  /** @type {(signal: AbortSignal) => Promise<Summary | null>} */
  const write = async (signal) =>
    isWritable ? get(path`/v1/jobs/${job}/summary`, { call }, signal) : null;
  const written = useData(`${key} ${isWritable}`, write, { isFixed: true });
  return {
    figures: data,
    current,
    written: written.isCurrent ? written.data : null,
    isWriting: isWritable && !written.isCurrent,
    error,
  };
}

/** @param {{ insights: ReturnType<typeof useInsights>, transcript: Transcript, playback: Playback }} props */
export function Insights({ insights, transcript, playback }) {
  const { figures, current, written, isWriting, error } = insights;
  const [isOpen, setOpen] = useState(() => matchMedia(WIDE).matches);
  /** @type {Moment} */
  const moment = (second) => html`
    <button class="moment" aria-label="Listen at ${clock(second)}"
      onClick=${() => playback.seek(second, { play: true })}>${icon("play")}${clock(second)}</button>`;
  const content = () => html`
    <div class="insights-body" role="group" aria-label="Summary, rules and figures" tabindex="0">
      ${trouble(error)}
      ${!current && !error && remark("Loading…")}
      ${current && summaryPart(written ?? current.summary, isWriting, moment)}
      ${current && h(RuleResults, { rules: current.rules, moment })}
      ${figures && figuresPart(figures, transcript, moment)}
    </div>`;
  return html`
    <aside class="insights card flush" aria-label="Insights">
      <h2>
        <button class="quiet" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
          Insights${icon(isOpen ? "up" : "down")}
        </button>
      </h2>
      ${isOpen && content()}
    </aside>`;
}

/** @type {(summary: Summary, isWriting: boolean, moment: Moment) => Content} */
function summaryPart({ source, reason, outcome, promises }, isWriting, moment) {
  /** @type {(title: string, points: (Point | null)[]) => Content} */
  const part = (title, points) => html`
    <dt>${title}</dt>
    ${points.map(
      (point) =>
        point &&
        html`<dd title=${source === "written" ? point.quote : null}>${moment(point.start)}${words(point.text)}</dd>`,
    )}
    ${!points.some(Boolean) && html`<dd class="muted">None found</dd>`}`;
  const origin =
    source === "written"
      ? "Written by a language model. Check it by listening."
      : "Quoted from the call.";
  return html`
    <section aria-label="Summary">
      <h3>Summary</h3>
      <dl class="points">
        ${part("Reason", [reason])}${part("Outcome", [outcome])}${part("Promised", promises)}
      </dl>
      ${remark(isWriting ? `${origin} A written summary is on its way.` : origin)}
    </section>`;
}

/** @param {{ rules: CallInsights["rules"], moment: Moment }} props */
function RuleResults({ rules, moment }) {
  const results = Object.entries(rules).sort(
    ([, one], [, other]) => Number(other.matched === true) - Number(one.matched === true),
  );
  const figures = useRuleList()?.figures ?? [];
  return html`
    <section aria-label="Rules">
      <h3>Rules</h3>
      ${results.map(
        ([name, outcome]) => html`
          <div key=${name} role="group" aria-label=${name}>
            <div class="row spread">
              <a href=${href(path`/rules/${name}`)} title=${outcome.description}>${name}</a>
              ${verdict(outcome)}
            </div>
            ${outcome.matched === null && remark("It needs a role or a figure that this call lacks.")}
            ${evidenceList(outcome.evidence, figures, moment)}
          </div>`,
      )}
      ${!results.length && html`<p class="muted">There are no <a href="#/rules">rules</a> yet.</p>`}
    </section>`;
}

/** @param {{ spans: Span[], moment: Moment }} props */
function Moments({ spans, moment }) {
  const [isAll, setAll] = useState(false);
  const more = spans.length - FIRST_MOMENTS;
  return html`
    <dd class="moments">
      ${(isAll ? spans : spans.slice(0, FIRST_MOMENTS)).map(({ start }) => moment(start))}
      ${more > 0 && html`<button class="moment" onClick=${() => setAll(!isAll)}>${isAll ? "Fewer" : `${more} more`}</button>`}
    </dd>`;
}

/** @type {(figures: CallInsights, transcript: Transcript, moment: Moment) => Content} */
function figuresPart({ speakers, silence, holds, overlap }, transcript, moment) {
  const channels = new Set(transcript.segments.map(({ channel }) => channel));
  channels.delete(null);
  const mono = channels.size < 2 ? "Needs a channel for each side." : "";
  if (!silence) {
    const why = "The figures are unknown, because this transcript has no times of words or speech.";
    return html`<section aria-label="Figures"><h3>Figures</h3>${remark(why)}</section>`;
  }

  /** @param {Row} row */
  function shown([title, value, unit, given, whyUnknown]) {
    const spans = (given ?? []).filter((span) => span !== null);
    return html`
      <div>
        <dt>${title}</dt>
        <dd class="number">${value == null ? "Unknown" : amount(value, unit)}</dd>
        ${value == null && whyUnknown && html`<dd class="moments muted">${whyUnknown}</dd>`}
        ${spans.length > 0 && h(Moments, { spans, moment })}
      </div>`;
  }
  /** @type {(title: string, colour: string, rows: Row[]) => Content} */
  const part = (title, colour, rows) => html`
    <section class=${colour} aria-label="Figures: ${title}">
      <h3>${words(title)}</h3>
      <dl class="measures">${rows.map(shown)}</dl>
    </section>`;
  /** @type {(label: string, talk: Talk) => Content} */
  const ofSpeaker = (label, talk) =>
    part(label, voice(transcript.speakers, label), [
      ["Talk time", talk.talk_seconds, "seconds"],
      ["Talk share", talk.share, "share"],
      ["Pace", talk.words_per_minute, "per_minute"],
      ["Longest monologue", talk.longest_monologue_seconds, "seconds", [talk.longest_monologue]],
      ["Interruptions", talk.interruptions, "count", talk.interrupted_at, mono],
      ["Time to respond", talk.response_seconds, "seconds", [talk.slowest_response]],
    ]);
  return [
    transcript.speakers.map(
      ({ label }) => Object.hasOwn(speakers, label) && ofSpeaker(label, speakers[label]),
    ),
    part("The whole call", "", [
      ["Silence", silence.seconds, "seconds", silence.spans],
      ["Time on hold", holds?.seconds, "seconds", holds?.spans],
      ["Overlap", overlap?.seconds, "seconds", overlap?.spans, mono],
    ]),
  ];
}
