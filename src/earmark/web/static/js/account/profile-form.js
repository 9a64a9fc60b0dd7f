// The dialog that creates or edits a profile.

import { h } from "preact";
import { get, path, request } from "../api.js";
import { language } from "../format.js";
import { expanded, kindFields, kindsInWords } from "../redaction/kinds.js";
import { describe, speakerFields, toChoice, toOptions } from "../speakers/picker.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { checkbox, input, lines, NAME_FIELD, NAME_HINT, select, textArea } from "../view/forms.js";
import { html } from "../view/html.js";
import { remark } from "../view/parts.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";
import { languageChoice, languageFields } from "../work/languages.js";

/** @import { Profile } from "../types.js" */

/** @type {(model: string, price: string | null) => string} */
export const priced = (model, price) => (price ? `${model} · ${price} a minute` : model);

/** @param {Profile} profile */
const toFields = (profile) => ({
  model: profile.model,
  language: languageChoice(profile),
  speakers: toChoice(profile),
  glossary: profile.glossary.join("\n"),
  redact: expanded(profile.redact),
  mask_cards: profile.mask_cards,
  words: profile.words,
});

const LABELS = {
  model: "Model",
  language: "Language",
  speakers: "Speakers",
  glossary: "Glossary",
  redact: "Redact",
  mask_cards: "Mask payment card numbers",
  words: "Time every word",
};
const WORDING = {
  language: (/** @type {string} */ codes) =>
    codes === "auto" ? "detected" : codes.split(",").map(language).join(", "),
  speakers: (/** @type {string} */ choice) => describe(toOptions(choice)),
  redact: (/** @type {string[]} */ kinds) => kindsInWords(kinds) || "nothing",
};

/** @param {Profile} profile The new one begins as a copy of it. */
export const createProfile = (profile) =>
  openDialog("New profile", ({ close }) => h(ProfileForm, { profile, isNew: true, close }));

/** @param {Profile} profile */
export const editProfile = (profile) =>
  openDialog(`Edit ${profile.name}`, ({ close }) =>
    h(ProfileForm, { profile, isNew: false, close }),
  );

/** @param {{ profile: Profile, isNew: boolean, close: () => void }} props */
function ProfileForm({ profile, isNew, close }) {
  const { base, values, set, bind, save, conflict } = useSetting(profile, {
    load: () => get(path`/v1/profiles/${profile.name}`),
    toFields,
    labels: LABELS,
    wording: WORDING,
  });

  /** @param {FormData} form */
  async function work(form) {
    const { speakers, glossary, ...others } = values;
    const options = { ...others, ...toOptions(speakers), glossary: lines(glossary) };
    /** @type {(name: unknown, version: number) => Promise<Profile>} */
    const put = (name, version) =>
      request("PUT", path`/v1/profiles/${name}`, { body: { ...options, version } });
    await (isNew ? put(form.get("name"), 0) : save((version) => put(profile.name, version)));
    toast("The profile is saved.");
  }

  const models = Object.entries({ [base.model]: base.price_per_minute, ...base.models });
  const effect =
    "Changes apply to new uploads. A file that is uploaded again is then transcribed, and billed, again.";
  const fields = html`
    ${conflict}
    ${isNew && input("Name", NAME_FIELD, NAME_HINT)}
    ${select(
      LABELS.model,
      bind("model"),
      models.map(([model, price]) => [model, priced(model, price)]),
    )}
    ${languageFields(values.language, (codes) => set("language", codes))}
    ${speakerFields([profile, base], values.speakers, (choice) => set("speakers", choice))}
    ${textArea(LABELS.glossary, { ...bind("glossary"), rows: 3, dir: "auto" }, "Names and terms to expect, one on each line.")}
    ${kindFields(values.redact, (kinds) => set("redact", kinds), { hint: "An upload can add kinds, but cannot turn these off." })}
    <div class="choices">
      ${checkbox(`${LABELS.mask_cards} (in text, not audio)`, bind("mask_cards"))}
      ${checkbox(LABELS.words, bind("words"))}
    </div>
    ${!isNew && remark(effect)}`;
  return dialogForm(close, fields, { confirm: "Save", work });
}
