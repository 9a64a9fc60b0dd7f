// The kinds of personal data: their names, their labels in a text, and the boxes that choose them.

import { useState } from "preact/hooks";
import { html } from "../view/html.js";
import { remark } from "../view/parts.js";

/** @import { Content } from "../view/parts.js" */

/**
 * The same kinds as the server's. A test keeps them equal.
 * @type {Record<string, string>}
 */
export const KINDS = {
  card: "Card number",
  account: "Account or IBAN",
  national_id: "National id",
  phone: "Phone number",
  email: "Email",
  address: "Postal address",
  date_of_birth: "Date of birth",
  name: "Person's name",
  pin: "PIN or password",
  term: "Your own terms",
};
const ALL = Object.keys(KINDS);
const LABEL = new RegExp(`(\\[(?:${ALL.join("|").toUpperCase()}|REDACTED)\\])`);

/** @param {string[]} kinds */
export const expanded = (kinds) => (kinds.includes("all") ? ALL : kinds);

/** Their names, in the order of the boxes. @param {string[]} kinds */
export function kindsInWords(kinds) {
  const chosen = ALL.filter((kind) => expanded(kinds).includes(kind));
  return chosen.length === ALL.length ? "All kinds" : chosen.map((kind) => KINDS[kind]).join(", ");
}

/** @param {string} kind */
export const labelOf = (kind) => (kind in KINDS ? `[${kind.toUpperCase()}]` : "[REDACTED]");

/**
 * A text in parts, with `chip` around each label. The characters stay the same, so an offset in a
 * selection is one in the text.
 * @type {<T>(text: string, chip: (label: string) => T) => (string | T)[]}
 */
export const withChips = (text, chip) =>
  text.split(LABEL).flatMap((part, at) => (part ? [at % 2 ? chip(part) : part] : []));

/** How many labels a text has. @param {string} text */
export const labelsIn = (text) => (text.split(LABEL).length - 1) / 2;

/**
 * A box for each kind, named `redact` in its form. Those that are `locked` stay ticked.
 * @param {string[]} chosen
 * @param {(kinds: string[]) => void} onChange
 * @param {{ locked?: string[], hint?: Content }} [extra]
 */
export function kindFields(chosen, onChange, { locked = [], hint } = {}) {
  /** @param {string} kind */
  const isOn = (kind) => chosen.includes(kind) || locked.includes(kind);
  const isAll = ALL.every(isOn);
  /** @param {string} kind */
  const box = (kind) => html`
    <label class="choice">
      <input type="checkbox" name="redact" value=${kind} checked=${isOn(kind)}
        disabled=${locked.includes(kind)}
        onChange=${() => onChange(ALL.filter((each) => chosen.includes(each) !== (each === kind)))} />
      ${KINDS[kind]}
    </label>`;
  return html`
    <fieldset class="field kinds">
      <legend>Redact from the text and the audio</legend>
      <div class="boxes">
        <label class="choice">
          <input type="checkbox" checked=${isAll} indeterminate=${!isAll && ALL.some(isOn)}
            disabled=${locked.length === ALL.length} onChange=${() => onChange(isAll ? [] : ALL)} />
          <strong>All kinds</strong>
        </label>
        ${ALL.map(box)}
      </div>
      ${remark(hint)}
    </fieldset>`;
}

/** For a form that reads the boxes itself. @param {{ first: string[], hint?: Content }} props */
export function KindPicker({ first, hint }) {
  const [chosen, setChosen] = useState(expanded(first));
  return kindFields(chosen, setChosen, { hint });
}
