// Filters that are kept in the address, so that a list can be bookmarked, shared and reloaded.

import { useEffect, useRef, useState } from "preact/hooks";
import { remember } from "../router.js";
import { including, input, metadataFields, select, typing } from "./forms.js";
import { html } from "./html.js";

/** @import { Content } from "./parts.js" */
/**
 * @typedef {object} Filter
 * @property {string} name Its name in the address.
 * @property {string} label
 * @property {string[][]} [choices] Makes it a list to choose from.
 * @property {Record<string, unknown>} [attributes]
 * @property {boolean} [isRare] Puts it under "More filters".
 * @property {boolean} [isRepeated] It takes several values, which its field holds one to a line.
 * @property {boolean} [isFromLinks] It is shown only if the address has it.
 */
/** @typedef {{ fields: Record<string, string>, metadata: string[][] }} Values */

const TYPING_MILLISECONDS = 250;

/** @param {Values} values */
export const tidied = ({ fields, metadata }) => ({
  fields: Object.fromEntries(
    Object.entries(fields)
      .map(([name, text]) => [name, text.trim()])
      .filter(([, text]) => text),
  ),
  metadata: metadata
    .map((pair) => pair.map((part) => part.trim()))
    .filter((pair) => pair.every(Boolean)),
});

/** The values of a field that holds one to a line. @param {string} [text] */
export const linesOf = (text = "") =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** Typed text is trimmed, so a value that is empty or has outer spaces needs quotes. @param {string} text */
export const quoted = (text) => (text && text === text.trim() ? text : `"${text}"`);
/** @param {string} text */
export const unquoted = (text) => text.replace(/^"(|\s.*|.*\s)"$/s, "$1");

/** @param {string[][]} metadata */
export const asParameters = (metadata) => metadata.map((pair) => pair.join("="));

/** The query string of a page's address. @param {string} address */
export const parametersOf = (address) => new URLSearchParams(address.replace(/^[^?]*/, ""));

/** @type {(parameters: URLSearchParams, names: string[]) => Values} */
export const valuesIn = (parameters, names) => ({
  fields: Object.fromEntries(names.map((name) => [name, parameters.getAll(name).join("\n")])),
  metadata: parameters.getAll("metadata").map((text) => {
    const [key, value = ""] = text.split(/=(.*)/s);
    return [key, value];
  }),
});

/** @param {Values} values */
export const toAddress = ({ fields, metadata }) => ({
  ...Object.fromEntries(Object.entries(fields).map(([name, text]) => [name, text.split("\n")])),
  metadata: asParameters(metadata),
});

/**
 * `change` applies what is typed after a pause, `apply` does so now, and `setTyped` not at all.
 * `place` is the list's cursor, for `usePage`.
 * @param {string} address The page's path.
 * @param {string[]} names
 * @param {Record<string, string>} query The address's values when the page was opened.
 */
export function useFilters(address, names, query) {
  const [typed, setTyped] = useState(() => valuesIn(parametersOf(location.hash), names));
  const [{ applied, cursor }, setShown] = useState({
    applied: tidied(typed),
    cursor: query.cursor ?? "",
  });
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);

  /** @type {(applied: Values, cursor: string) => void} */
  function show(applied, cursor) {
    setShown({ applied, cursor });
    remember(address, { ...toAddress(applied), cursor });
  }

  /** @param {Values} values */
  function change(values) {
    setTyped(values);
    clearTimeout(timer.current);
    if (JSON.stringify(tidied(values)) === JSON.stringify(applied)) return;
    timer.current = window.setTimeout(() => show(tidied(values), ""), TYPING_MILLISECONDS);
  }

  function apply() {
    clearTimeout(timer.current);
    show(tidied(typed), "");
  }

  /** @type {[string, (cursor: string) => void]} */
  const place = [cursor, (wanted) => show(applied, wanted)];
  return { typed, applied, latest: tidied(typed), setTyped, change, apply, place };
}

/**
 * @param {object} props
 * @param {Filter[]} props.filters
 * @param {ReturnType<typeof useFilters>} props.state
 * @param {string[]} props.keys Metadata keys to suggest.
 * @param {Content} [props.lead] Fields of the page's own, which come first.
 */
export function FilterBar({ filters, state: { typed, latest, change }, keys, lead }) {
  const { fields, metadata } = typed;
  const [first] = useState(fields);
  const rare = filters.filter(
    ({ name, isRare, isFromLinks }) => isRare && (!isFromLinks || first[name]),
  );
  const inUse = rare.filter(({ name }) => latest.fields[name]).length + latest.metadata.length;
  const [isOpen, setOpen] = useState(inUse > 0);
  const isBlank = !filters.some(({ name }) => fields[name]) && !metadata.flat().some(Boolean);
  // A field that is not in the bar, such as a search's words, stays.
  const cleared = { ...fields, ...Object.fromEntries(filters.map(({ name }) => [name, ""])) };

  /** @type {(filter: Filter) => Content} */
  function control({ name, label, choices, attributes, isRepeated }) {
    const text = fields[name] ?? "";
    const values = isRepeated ? [...text.split("\n").filter(Boolean), ""] : [text];
    return values.map((value, at) => {
      const onInput = typing((given) => {
        const all = values.with(at, given).filter(Boolean).join("\n");
        change({ metadata, fields: { ...fields, [name]: all } });
      });
      const title = at ? `${label} ${at + 1}` : label;
      return choices
        ? select(title, { value, onInput }, including(choices, value))
        : input(title, { ...attributes, value, onInput });
    });
  }

  return html`
    <div class="filters" role="search" aria-label="Filters">
      <div class="fields">${lead}${filters.filter(({ isRare }) => !isRare).map(control)}</div>
      <div class="row">
        <button class="small" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
          ${isOpen ? "Fewer filters" : `More filters${inUse ? ` (${inUse} in use)` : ""}`}
        </button>
        <button class="small quiet" aria-disabled=${isBlank}
          onClick=${() => change({ fields: cleared, metadata: [] })}>Clear the filters</button>
      </div>
      <div class="fields" hidden=${!isOpen}>
        ${metadataFields(metadata, (pairs) => change({ fields, metadata: pairs }), { keys })}
        ${rare.map(control)}
      </div>
    </div>`;
}
