// A rule's result for one call, and the evidence for it.

import { amount } from "../view/amounts.js";
import { html } from "../view/html.js";
import { badge, words } from "../view/parts.js";

/** @import { Evidence, Figure, Outcome } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

/** @param {Outcome} outcome */
export function verdict({ matched }) {
  if (matched === null) return badge("Unknown", "warn");
  return matched ? badge("Matched", "busy") : badge("Not matched");
}

/**
 * `moment` gives the control that leads to a second of the audio.
 * @type {(evidence: Evidence[], figures: Figure[], moment: (second: number) => Content) => Content}
 */
export function evidenceList(evidence, figures, moment) {
  /** One quotation, or all the stretches behind one figure. @param {Evidence[]} group */
  function item(group) {
    const [{ speaker, text, figure, value }] = group;
    const moments = group.map(({ start }) => start !== null && moment(start));
    if (!figure) {
      const who = speaker && html`<span class="muted">${words(speaker)}: </span>`;
      return html`<li>${moments}<span>${who}${words(text)}</span></li>`;
    }
    const { title = figure, unit = "count" } = figures.find(({ name }) => name === figure) ?? {};
    const measured = `${title}: ${value === null ? "unknown" : amount(value, unit)}`;
    return html`<li class="row"><span>${measured}</span>${moments}</li>`;
  }
  const groups = [...Map.groupBy(evidence, (each) => each.figure ?? each).values()];
  return groups.length > 0 && html`<ul class="plain evidence">${groups.map(item)}</ul>`;
}
