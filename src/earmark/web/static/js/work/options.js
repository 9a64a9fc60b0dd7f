// The options of an upload. They begin as the profile's, and only what is changed is sent.

import { h } from "../dom.js";
import { speakerPicker, toChoice, toOptions } from "../speakers/picker.js";
import { field, select } from "../ui.js";
import { languagePicker } from "./languages.js";

// Kept while other pages are shown.
let chosen = { profile: "default" };

const listed = (text) => text.split(/[,\n]/).map((part) => part.trim()).filter(Boolean);

export function optionsForm(profiles) {
  const controls = {
    profile: select(null, profiles.map(({ name }) => [name, name])),
    language: languagePicker(),
    method: speakerPicker(profiles),
    speakers: h("input", { dir: "auto", placeholder: "Agent, Customer", autocomplete: "off" }),
    legs: h("input", { placeholder: "in, out", autocomplete: "off", autocapitalize: "off" }),
    glossary: h("textarea", { dir: "auto", rows: 1, placeholder: "Product names, people, places" }),
  };

  function defaults() {
    const profile = profiles.find(({ name }) => name === chosen.profile) ?? profiles[0];
    const { name, glossary } = profile;
    const language = profile.language ?? (profile.languages.join(",") || "auto");
    return { profile: name, language, method: toChoice(profile), speakers: "", legs: "", glossary: glossary.join(", ") };
  }

  function show() {
    const values = { ...defaults(), ...chosen, profile: defaults().profile };
    for (const [name, control] of Object.entries(controls)) control.value = values[name];
  }

  for (const [name, control] of Object.entries(controls)) {
    control.addEventListener("input", () => {
      if (name !== "profile") return (chosen[name] = control.value);
      chosen = { profile: control.value, speakers: controls.speakers.value, legs: controls.legs.value };
      show();
    });
  }

  function read() {
    const given = defaults();
    const changed = Object.entries(controls).filter(([name, { value }]) => name === "profile" || value !== given[name]);
    const { method, ...options } = Object.fromEntries(changed.map(([name, { value }]) => [name, ["speakers", "legs", "glossary"].includes(name) ? listed(value) : value]));
    return { ...options, ...(method && toOptions(method)) };
  }

  show();
  const element = h("section", { class: "card upload-options", "aria-label": "Options" },
    field("Profile", controls.profile),
    h("div", { class: "field" }, field("Language", controls.language.first), controls.language.others),
    controls.method.element,
    field("Speakers' names", controls.speakers, "Left channel or first voice first, with commas between."),
    field("One file for each side", controls.legs, "How their names end: in, out joins X-in.wav and X-out.wav into one call."),
    field("Glossary", controls.glossary, "Words that should be spelled right, with commas between."));
  return { element, read };
}
