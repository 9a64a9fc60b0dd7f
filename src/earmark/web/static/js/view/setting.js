// The form of a setting that has a version. A save that someone else's came before is refused, and
// stays refused until the user has seen their change and chosen what to do.

import { h } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { typing } from "./forms.js";
import { html } from "./html.js";
import { words } from "./parts.js";

/** @import { Content } from "./parts.js" */

/** @type {(one: unknown, other: unknown) => boolean} */
const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);

/** @param {unknown} value */
function inWords(value) {
  if (typeof value === "boolean") return value ? "on" : "off";
  const isObject = value && typeof value === "object" && !Array.isArray(value);
  const text = isObject ? JSON.stringify(value) : [value ?? ""].flat().join("\n");
  return text.trim().replaceAll("\n", ", ") || "empty";
}

/**
 * Put `conflict` into the form, and make the request inside `save`.
 * @template {{ version: number }} S
 * @template {Record<string, unknown>} F
 * @param {S} first The setting as the form begins with it.
 * @param {object} form
 * @param {() => Promise<S>} form.load Gives the setting as it is now.
 * @param {(setting: S) => F} form.toFields Gives the values of the form's controls.
 * @param {Record<keyof F, string>} form.labels
 * @param {{ [N in keyof F]?: (value: F[N]) => string }} [form.wording] For values that are codes.
 */
export function useSetting(first, { load, toFields, labels, wording }) {
  const [base, setBase] = useState(first);
  const [values, setValues] = useState(() => toFields(first));
  const [newer, setNewer] = useState(/** @type {S | null} */ (null));
  const before = toFields(base);
  /** @type {(fields: F) => (keyof F)[]} */
  const changesOf = (fields) =>
    Object.keys(labels).filter((name) => differ(fields[name], before[name]));
  const changed = changesOf(values);

  /** @type {<N extends keyof F>(name: N, value: F[N]) => void} */
  const set = (name, value) => setValues((old) => ({ ...old, [name]: value }));

  /** The attributes of a field's control, or of its checkbox. @param {keyof F} name */
  function bind(name) {
    const [value, put] = [values[name], /** @type {(name: keyof F, to: unknown) => void} */ (set)];
    return typeof value === "boolean"
      ? { checked: value, onChange: () => put(name, !value) }
      : { value, onInput: typing((text) => put(name, text)) };
  }

  /** @type {(setting: S, kept?: (keyof F)[]) => void} */
  function startFrom(setting, kept = []) {
    const typed = Object.fromEntries(kept.map((name) => [name, values[name]]));
    setBase(setting);
    setValues({ ...toFields(setting), ...typed });
    setNewer(null);
  }

  /** @param {(version: number) => Promise<S>} send Resolves to the setting as it was saved. */
  async function save(send) {
    try {
      const saved = await send(base.version);
      startFrom(saved);
      return saved;
    } catch (error) {
      if (/** @type {{ code?: string }} */ (error).code !== "stale_version") throw error;
      setNewer(await load());
      throw new Error("Nothing was saved, because someone else changed this first.");
    }
  }

  /** @param {S} setting */
  function conflict(setting) {
    const now = toFields(setting);
    const lines = changesOf(now).map((name) => {
      const isContested = changed.includes(name) && differ(values[name], now[name]);
      const value = wording?.[name]?.(now[name]) ?? inWords(now[name]);
      return html`<li>${labels[name]}: ${words(value)}${isContested && " (your change would replace this)"}</li>`;
    });
    const [onKeep, onDrop] = [() => startFrom(setting, changed), () => startFrom(setting)];
    return h(Conflict, { setting, lines, onKeep, onDrop });
  }

  return { base, values, changed, set, bind, save, conflict: newer && conflict(newer) };
}

/** @param {{ setting: object, lines: Content[], onKeep: () => void, onDrop: () => void }} props */
function Conflict({ setting, lines, onKeep, onDrop }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  // At each refusal, since a long form hides it. Not a button, which a second Enter would press.
  useLayoutEffect(() => box.current?.focus(), [setting]);
  /** The focus goes to the form before its button disappears. @param {() => void} choose */
  const choosing = (choose) => () => {
    const form = box.current?.parentElement;
    form?.setAttribute("tabindex", "-1");
    form?.focus({ preventScroll: true });
    choose();
  };
  return html`
    <div class="notice warn stack conflict" role="group" aria-label="Changed meanwhile"
      tabindex="-1" ref=${box}>
      <div>
        <strong>Someone else changed this while you were editing.</strong>
        ${lines.length ? html`<p>It now has:</p><ul>${lines}</ul>` : html`<p>None of these fields changed.</p>`}
      </div>
      <p>What you typed is still here. Choose how to go on, then check the form and save.</p>
      <div class="row">
        <button type="button" onClick=${choosing(onKeep)}>Add my changes to theirs</button>
        <button type="button" onClick=${choosing(onDrop)}>Discard my changes</button>
      </div>
    </div>`;
}
