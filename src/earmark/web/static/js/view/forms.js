// Buttons and fields.

import { h } from "preact";
import { useRef, useState } from "preact/hooks";
import { refreshAll } from "./data.js";
import { html } from "./html.js";
import { toast } from "./toast.js";

/** @import { Content } from "./parts.js" */
/** @typedef {Record<string, unknown>} Attributes */

/** The attributes of the field that names a new tenant or profile. */
export const NAME_FIELD = {
  name: "name",
  required: true,
  autocapitalize: "off",
  pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,62}",
};
export const NAME_HINT = "Letters, digits, dots and hyphens, with no spaces.";

let controls = 0;

/** A listener that gives `set` the control's value. @param {(value: string) => void} set */
export const typing = (set) => (/** @type {{ currentTarget: { value: string } }} */ event) =>
  set(event.currentTarget.value);

/**
 * The values of a form, with `bind(name)` for the attributes of each one's control.
 * @template {Record<string, string>} T
 * @param {T} initial
 */
export function useFields(initial) {
  const [values, setValues] = useState(initial);
  /** @param {keyof T} name */
  const bind = (name) => ({
    value: values[name],
    onInput: typing((value) => setValues((old) => ({ ...old, [name]: value }))),
  });
  return { values, bind };
}

/** @param {{ work: () => unknown, attributes: Attributes, content: Content }} props */
function Button({ work, attributes, content }) {
  const isBusy = useRef(false);
  /** @param {{ currentTarget: HTMLElement }} event */
  async function onClick({ currentTarget: element }) {
    if (isBusy.current) return;
    // Not `disabled`, which would drop the focus.
    [isBusy.current, element.ariaBusy] = [true, "true"];
    try {
      await work();
    } catch (error) {
      toast(/** @type {Error} */ (error).message, "bad");
    }
    [isBusy.current, element.ariaBusy] = [false, null];
    // Also after a refusal, which means that something had changed meanwhile.
    refreshAll();
  }
  return html`<button type="button" ...${attributes} onClick=${onClick}>${content}</button>`;
}

/**
 * A button whose `work` runs once at a time. A failure becomes a toast.
 * @type {(content: Content, work: () => unknown, attributes?: Attributes) => Content}
 */
export const button = (content, work, attributes = {}) =>
  // The key keeps a focused button from turning into another one.
  h(Button, { content, work, attributes, key: attributes.key });

/**
 * A button in a table's row. `of` names the row to a screen reader.
 * @type {(text: string, of: string, work: () => unknown, kind?: string) => Content}
 */
export const rowButton = (text, of, work, kind = "") =>
  button(text, work, { class: `small ${kind}`, "aria-label": `${text} ${of}` });

/** @type {(label: Content, attributes: Attributes) => Content} */
export const checkbox = (label, attributes) =>
  html`<label class="choice"><input type="checkbox" ...${attributes} />${label}</label>`;

/** The lines of a text area that are not blank. @param {string} text */
export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {{ label: string, tag: string, attributes: Attributes, hint?: Content, content?: Content }} props */
function Field({ label, tag, attributes, hint, content }) {
  // Not `useId`, whose ids repeat between a page and its dialogs.
  const [id] = useState(() => `control-${++controls}`);
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <${tag} id=${id} aria-describedby=${hint ? `${id}-hint` : null} ...${attributes}>${content}<//>
      ${hint && html`<span id="${id}-hint" class="muted small">${hint}</span>`}
    </div>`;
}

/** @type {(label: string, attributes: Attributes, hint?: Content) => Content} */
export const input = (label, attributes, hint) =>
  h(Field, { label, tag: "input", attributes, hint });

/** @type {(label: string, attributes: Attributes, hint?: Content) => Content} */
export const textArea = (label, attributes, hint) =>
  h(Field, { label, tag: "textarea", attributes, hint });

/** @param {string[][]} choices Each is a value and its text. */
export const options = (choices) =>
  choices.map(([value, text]) => html`<option value=${value}>${text}</option>`);

/**
 * A value from an address or the server must show, even if it is none of the choices.
 * @type {(choices: string[][], value: string) => string[][]}
 */
export const including = (choices, value) =>
  choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];

/** @type {(label: string, attributes: Attributes, choices: string[][], hint?: Content) => Content} */
export const select = (label, attributes, choices, hint) =>
  h(Field, { label, tag: "select", attributes, hint, content: options(choices) });

/**
 * Rows of a metadata key and its value. There is always an empty one to add another.
 * @param {string[][]} pairs
 * @param {(pairs: string[][]) => void} onChange
 * @param {{ hint?: string, keys?: string[] }} [help] `keys` are suggested.
 */
export function metadataFields(pairs, onChange, { hint, keys = [] } = {}) {
  const rows = pairs.at(-1)?.every((part) => !part) ? pairs : [...pairs, ["", ""]];
  const list = keys.length ? "metadata-keys" : null;
  const row = (/** @type {string[]} */ [key, value], /** @type {number} */ at) => html`
    <div class="pair">
      <input aria-label="Metadata key ${at + 1}" placeholder="Key" dir="auto"
        autocapitalize="off" list=${list} value=${key}
        onInput=${typing((text) => onChange(rows.with(at, [text, value])))} />
      <input aria-label="Metadata value ${at + 1}" placeholder="Value" dir="auto"
        autocapitalize="off" value=${value}
        onInput=${typing((text) => onChange(rows.with(at, [key, text])))} />
    </div>`;
  return html`
    <fieldset class="field pairs">
      <legend>Metadata</legend>
      ${rows.map(row)}
      ${list && html`<datalist id=${list}>${options(keys.map((key) => [key, key]))}</datalist>`}
      ${hint && html`<span class="muted small">${hint}</span>`}
    </fieldset>`;
}

/**
 * The rows of `metadataFields` as an object. A key with no value is left out.
 * @param {string[][]} pairs
 */
export function readMetadata(pairs) {
  const given = pairs.map((pair) => pair.map((part) => part.trim())).filter(([, value]) => value);
  for (const [at, [key, value]] of given.entries()) {
    if (!key) throw new Error(`The metadata value “${value}” needs a key.`);
    if (given.findIndex(([other]) => other === key) < at) {
      throw new Error(`The metadata key “${key}” is there twice.`);
    }
  }
  return Object.fromEntries(given);
}
