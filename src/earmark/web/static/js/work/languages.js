// A list for each expected language, and an empty one after them to add another.

import { fill, h } from "../dom.js";
import { languageChoices } from "../format.js";
import { select } from "../ui.js";

/** Its `value` is `auto`, or codes with commas. `first` is the list that a label names. */
export function languagePicker() {
  const first = select(null, [["auto", "Detect automatically"], ...languageChoices()]);
  const others = h("div", { class: "field" });
  /** @param {string} value */
  const another = (value) =>
    select({ value, "aria-label": "Also expect" }, [
      ["auto", value === "auto" ? "Also expect…" : "Remove"],
      ...languageChoices(),
    ]);
  const picker = {
    first,
    others,
    get value() {
      const codes = [first, ...others.children].map((list) => list.value);
      return first.value === "auto"
        ? "auto"
        : [...new Set(codes)].filter((code) => code !== "auto").join(",");
    },
    set value(text) {
      const [code, ...more] = text.split(",");
      const focused = [...others.children].indexOf(document.activeElement);
      first.value = code;
      fill(others, code !== "auto" && [...more, "auto"].map(another)).hidden = code === "auto";
      others.children[focused]?.focus();
    },
    /** @type {(type: string, listener: () => void) => void} */
    addEventListener: (type, listener) => {
      for (const part of [first, others]) part.addEventListener(type, listener);
    },
  };
  picker.addEventListener("input", () => {
    const { value } = picker;
    picker.value = value; // Adds or removes a list.
  });
  return picker;
}
