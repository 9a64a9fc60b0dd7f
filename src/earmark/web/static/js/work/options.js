// The options of an upload. They begin as the profile's, and only what is changed is sent.

import { useRef, useState } from "preact/hooks";
import { session } from "../api.js";
import { expanded, kindFields } from "../redaction/kinds.js";
import { speakerFields, toChoice, toOptions } from "../speakers/picker.js";
import { input, metadataFields, readMetadata, select, textArea, typing } from "../view/forms.js";
import { html } from "../view/html.js";
import { words } from "../view/parts.js";
import { applies, unpicked, withinLimit } from "./applies.js";
import { languageChoice, languageFields } from "./languages.js";

/** @import { Profile } from "../types.js" */

/**
 * What the user has set. It is kept while other pages are shown.
 * @type {Record<string, string>}
 */
let chosen = {};

const NARROW_PIXELS = 600;

/** @param {string} text */
const listed = (text) =>
  text
    .split(/[,\n]/)
    .map((part) => part.trim())
    .filter(Boolean);

/** @param {Profile} profile */
const defaults = (profile) => ({
  language: languageChoice(profile),
  method: toChoice(profile),
  glossary: profile.glossary.join(", "),
  speakers: "",
  legs: "",
  redact: "",
});

/**
 * Gives the form, a summary of it, and `read`, which gives the fields to send and the call list.
 * @param {Profile[]} profiles
 * @param {boolean} deletesOriginals
 */
export function useOptions(profiles, deletesOriginals) {
  const [, redraw] = useState(chosen);
  const [pairs, setPairs] = useState(/** @type {string[][]} */ ([]));
  const [picks, onPick] = useState(/** @type {import("./applies.js").Picks} */ (new Map()));
  const [list, setList] = useState(/** @type {File | undefined} */ (undefined));
  // On a phone, the open options would push the buttons for files out of sight.
  const [isRoomy] = useState(() => innerWidth > NARROW_PIXELS);
  const profile =
    profiles.find(({ name }) => name === chosen.profile) ??
    profiles.find(({ is_default }) => is_default) ??
    profiles[0];
  const given = defaults(profile);
  const values = { ...given, ...chosen };

  /** @type {(name: string, value: string) => void} */
  function set(name, value) {
    const { speakers, legs, redact } = values;
    chosen = { ...(name === "profile" ? { speakers, legs, redact } : chosen), [name]: value };
    redraw(chosen);
  }
  /** @param {keyof typeof given} name */
  const bind = (name) => ({ value: values[name], onInput: typing((value) => set(name, value)) });

  function read() {
    const metadata = withinLimit(readMetadata(pairs), picks);
    const fields = {
      profile: profile.name,
      ...(values.language !== given.language && { language: values.language }),
      ...(values.method !== given.method && toOptions(values.method)),
      ...(values.glossary !== given.glossary && { glossary: listed(values.glossary) }),
      ...(values.speakers && { speakers: listed(values.speakers) }),
      ...(values.redact && { redact: values.redact }),
      ...(Object.keys(metadata).length > 0 && { metadata }),
    };
    return { fields, legs: listed(values.legs), list, unpicked: unpicked(picks) };
  }

  const locked = expanded(profile.redact);
  const hint = locked.length > 0 && "The kinds that the profile redacts cannot be turned off here.";
  const glossaryHint = [
    "Words that should be spelled right, with commas between.",
    session.limit && " The profile's own are not shown, and any that you type replace them.",
  ];
  const form = html`
    <details class="card options" open=${isRoomy}>
    <summary>Options, metadata, call list and redaction</summary>
    <div class="upload-options">
      ${select(
        "Profile",
        { value: profile.name, onInput: typing((name) => set("profile", name)) },
        profiles.map(({ name }) => [name, name]),
      )}
      ${languageFields(values.language, (value) => set("language", value))}
      ${speakerFields(profiles, values.method, (value) => set("method", value))}
      ${input("Speakers' names", { ...bind("speakers"), dir: "auto", placeholder: "Agent, Customer" }, "Left channel or first voice first, with commas between.")}
      ${input("One file for each side", { ...bind("legs"), placeholder: "in, out", autocapitalize: "off" }, "How their names end: in, out joins X-in.wav and X-out.wav into one call.")}
      ${textArea("Glossary", { ...bind("glossary"), dir: "auto", rows: 1, placeholder: "Product names, people, places" }, glossaryHint)}
      ${metadataFields(pairs, setPairs, { hint: "Added to every call that you upload next, to find or erase it by, such as customer and 1042." })}
      <${ListField} list=${list} onChange=${setList} />
      ${kindFields(listed(values.redact), (kinds) => set("redact", kinds.join(",")), { locked, hint })}
    </div>
    </details>`;
  const summary = applies({
    profile,
    added: listed(values.redact),
    deletesOriginals,
    picks,
    onPick,
  });
  return { form, summary, read, setList };
}

/** @param {{ list?: File, onChange: (list?: File) => void }} props */
function ListField({ list, onChange }) {
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null));
  /** @param {{ currentTarget: HTMLInputElement }} event */
  function take({ currentTarget }) {
    onChange(currentTarget.files?.[0]);
    currentTarget.value = "";
  }
  return html`
    <fieldset class="field">
      <legend>Call list</legend>
      <div class="row">
        ${list && words(list.name)}
        <button onClick=${() => (list ? onChange() : picker.current?.click())}>
          ${list ? "Remove the call list" : "Choose a call list"}
        </button>
      </div>
      <input type="file" accept=".csv,.tsv,.txt" hidden ref=${picker} onChange=${take} />
      <span class="muted small">A CSV with each file's date, id and metadata. One among your files is found by itself.</span>
    </fieldset>`;
}
