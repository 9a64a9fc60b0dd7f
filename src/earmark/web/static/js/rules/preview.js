// What a rule would find in recent calls.

import { transcriptHref } from "../calls/parts.js";
import { clock, count, moment, number } from "../format.js";
import { evidenceList, verdict } from "../insights/evidence.js";
import { html } from "../view/html.js";
import { icon, quietly, section, words } from "../view/parts.js";

/** @import { Figure, RulePreview } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

/** Matches come first, and then the calls whose result is unknown. */
const ORDER = [true, null, false];

/** @param {RulePreview} preview */
export function previewInWords({ calls, matched, unknown }) {
  if (!calls.length) return "There is no transcribed call to try it on.";
  const share = `It matches ${number(matched)} of the ${count(calls.length, "most recent call")}.`;
  return unknown ? `${share} For ${number(unknown)} the result is unknown.` : share;
}

/** Links open another tab, so that the unsaved rule stays. @type {(preview: RulePreview, figures: Figure[]) => Content} */
export function previewCalls({ calls }, figures) {
  /** @param {RulePreview["calls"][number]} call */
  function row(call) {
    /** @param {number} second */
    const link = (second) => html`
      <a class="moment" href=${transcriptHref(call.job, call.id, second)} target="_blank"
        aria-label="Listen at ${clock(second)}">${icon("play")}${clock(second)}</a>`;
    return html`
      <li key=${call.id}>
        <div class="row">
          <a href=${transcriptHref(call.job, call.id)} target="_blank">${words(call.name)}</a>
          <span class="muted small">${moment(call.recorded_at)}</span>
          ${verdict(call)}
        </div>
        ${evidenceList(call.evidence, figures, link)}
      </li>`;
  }
  const sorted = ORDER.flatMap((result) => calls.filter(({ matched }) => matched === result));
  return section(
    "Preview",
    "Each link opens in a new tab.",
    null,
    calls.length
      ? html`<ul class="plain entries" aria-label="Recent calls">${sorted.map(row)}</ul>`
      : quietly("No call is transcribed yet."),
  );
}
