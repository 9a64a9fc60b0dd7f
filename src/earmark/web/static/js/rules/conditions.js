// The fields of a rule's condition: groups, and the tests in them.

import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { canWriteRules } from "../api.js";
import { including, input, select, textArea, typing } from "../view/forms.js";
import { html } from "../view/html.js";
import { icon } from "../view/parts.js";
import { blank } from "./draft.js";
import { UNIT_NAMES } from "./wording.js";

/** @import { Figure } from "../types.js" */
/** @import { Content } from "../view/parts.js" */
/** @import { Details, Group, Part, Phrases, Threshold } from "./draft.js" */
/**
 * @template T
 * @typedef {(changes: Partial<T>) => void} Change
 */

/** @type {Record<Part["kind"], string>} */
const KINDS = { phrases: "Phrases", figure: "Figure", metadata: "Metadata", group: "Group" };
const MODES = [
  ["all", "all of these hold"],
  ["any", "any of these holds"],
  ["none", "none of these holds"],
  ["not all", "not all of these hold"],
];
const SAID = [
  ["true", "One of them is said"],
  ["false", "None of them is said"],
];
const SPEAKERS = [
  ["", "Anyone"],
  ["agent", "The agent"],
  ["customer", "The customer"],
];
const PLACES = [
  ["", "At any time"],
  ["start", "In the first…"],
  ["end", "In the last…"],
];
const NUMBER = { type: "number", min: 0, step: "any", inputmode: "decimal" };
const LINES = { dir: "auto", required: true, rows: 2 };

/** @type {<T>(part: T, change: Change<T>) => (name: keyof T) => Record<string, unknown>} */
const binder = (part, change) => (name) => ({
  value: part[name],
  onInput: typing((value) => change(/** @type {never} */ ({ [name]: value }))),
});

/** @type {(part: Phrases, change: Change<Phrases>) => Content} */
function phrasesFields(part, change) {
  const bind = binder(part, change);
  const onSaid = typing((value) => change({ said: value === "true" }));
  const hint = "Small recognition errors and the spelling of numbers do not matter.";
  return html`
    ${textArea("Phrases, one to a line", { ...LINES, ...bind("phrases") }, hint)}
    <div class="columns">
      ${select("Holds when", { value: `${part.said}`, onInput: onSaid }, SAID)}
      ${select("Said by", bind("role"), SPEAKERS)}
      ${select("When", bind("of"), PLACES)}
      ${part.of && input("Seconds", { ...NUMBER, required: true, ...bind("within") })}
    </div>
    <label class="choice">
      <input type="checkbox" checked=${part.meaning} onChange=${() => change({ meaning: !part.meaning })} />
      Also match other words that mean the same
    </label>`;
}

/** @type {(part: Threshold, change: Change<Threshold>, figures: Figure[]) => Content} */
function figureFields(part, change, figures) {
  const bind = binder(part, change);
  const unit = figures.find(({ name }) => name === part.figure)?.unit ?? "count";
  const suffix = UNIT_NAMES[unit] && ` (${UNIT_NAMES[unit]})`;
  const bounds = { ...NUMBER, max: unit === "share" ? 100 : "" };
  const choices = figures.map(({ name, title }) => [name, title]);
  return html`
    <div class="columns">
      ${select("Figure", bind("figure"), including(choices, part.figure))}
      ${input(`Above${suffix}`, { ...bounds, required: !part.below, ...bind("above") })}
      ${input(`Below${suffix}`, { ...bounds, ...bind("below") })}
    </div>`;
}

/** @type {(part: Details, change: Change<Details>) => Content} */
const metadataTests = ({ pairs }, change) =>
  pairs.map(([key, values], at) => {
    /** @param {string[]} pair */
    const set = (pair) => change({ pairs: pairs.with(at, pair) });
    const keyField = { dir: "auto", required: true, autocapitalize: "off", list: "known-keys" };
    const remove = () => change({ pairs: pairs.toSpliced(at, 1) });
    return html`
      <div class="columns">
        ${input("Key", { ...keyField, value: key, onInput: typing((text) => set([text, values])) })}
        ${textArea("Is one of these, one to a line", { ...LINES, value: values, onInput: typing((text) => set([key, text])) })}
      </div>
      ${canWriteRules() && pairs.length > 1 && html`<div><button type="button" class="small" onClick=${remove}>Remove the key ${key}</button></div>`}`;
  });

/**
 * @param {object} props
 * @param {Group} props.group
 * @param {(group: Group) => void} props.onChange
 * @param {Figure[]} props.figures
 * @param {string} [props.number] Such as "2.1". The top group has none.
 */
export function GroupFields({ group, onChange, figures, number = "" }) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const added = useRef(0);
  useLayoutEffect(() => {
    const field = element.current?.querySelector(
      `[data-part="${added.current}"] .field > :nth-child(2)`,
    );
    if (field instanceof HTMLElement) field.focus();
    added.current = 0;
  });
  /** @type {Change<Group>} */
  const change = (changes) => onChange({ ...group, ...changes, source: undefined });

  /** @type {(part: Part, at: number) => Content} */
  function member(part, at) {
    const own = `${number}${number && "."}${at + 1}`;
    /** @param {object} changes */
    const edit = (changes) =>
      change({ parts: group.parts.with(at, { ...part, source: undefined, ...changes }) });
    const remove = () => change({ parts: group.parts.toSpliced(at, 1) });
    const removeButton = html`
      <button type="button" class="quiet small" aria-label="Remove condition ${own}" onClick=${remove}>Remove</button>`;
    return html`
      <div class="condition stack" key=${part.id} data-part=${part.id} role="group" aria-label="Condition ${own}">
        <div class="row spread"><h3>${own}. ${KINDS[part.kind]}</h3>${canWriteRules() && removeButton}</div>
        ${part.kind === "phrases" && phrasesFields(part, edit)}
        ${part.kind === "figure" && figureFields(part, edit, figures)}
        ${part.kind === "metadata" && metadataTests(part, edit)}
        ${part.kind === "group" && h(GroupFields, { group: part, onChange: edit, figures, number: own })}
      </div>`;
  }

  /** @param {string[]} choice */
  function adder([kind, title]) {
    function add() {
      const part = blank(/** @type {Part["kind"]} */ (kind), figures);
      added.current = part.id;
      change({ parts: [...group.parts, part] });
    }
    const label = `Add ${title.toLowerCase()}${number && ` to group ${number}`}`;
    return html`<button type="button" class="small" aria-label=${label} onClick=${add}>${icon("plus")}${title}</button>`;
  }

  const mode = binder(group, change)("mode");
  return html`
    <div class="conditions stack" ref=${element}>
      ${select(number ? "This group holds when" : "A call matches when", mode, MODES)}
      ${group.parts.map(member)}
      ${canWriteRules() && html`<div class="row">${Object.entries(KINDS).map(adder)}</div>`}
    </div>`;
}
