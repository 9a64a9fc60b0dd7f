// The form that corrects one line: what was said, and who said it.

import { fill, h } from "../dom.js";
import { correcting, follow, tidy } from "../speakers/edits.js";
import { acting, notice } from "../ui.js";

/**
 * Open the form inside `line`, unless it is open, and focus one of its parts.
 * @param {import("../speakers/turns.js").Transcript} transcript
 * @param {import("../speakers/list.js").Save} save
 * @param {{ index: number, line: HTMLElement, part: "textarea" | "select" }} place
 */
export function editLine(transcript, save, { index, line, part }) {
  if (!line.querySelector(".editor")) line.append(editor(transcript, save, index, line));
  line.querySelector(part)?.focus();
  line.scrollIntoView({ block: "nearest" });
}

/** @type {(transcript: import("../speakers/turns.js").Transcript, save: import("../speakers/list.js").Save, index: number, line: HTMLElement) => HTMLElement} */
function editor(transcript, save, index, line) {
  let seen = { ...transcript };
  const opened = seen.segments[index];
  const text = h("textarea", {
    dir: "auto",
    maxlength: 2000,
    "aria-label": "What was said",
    value: opened.text,
  });
  const who = h("select", { "aria-label": "Who said it", onchange: showName, onfocus: catchUp });
  const name = h("input", {
    dir: "auto",
    maxlength: 64,
    placeholder: "Name",
    "aria-label": "The new speaker's name",
    required: true,
    autocomplete: "off",
  });
  const problem = h("div");
  const someoneNew = h("option", { value: "" }, "Someone new…");
  let unmoved = opened.speaker;

  /** Offer the speakers as they are now, and keep the user's choice. */
  function offer() {
    const isNew = someoneNew.selected;
    const moved = who.length > 0 && who.value !== (unmoved ?? "");
    const chosen = who.value && follow(who.value, seen, transcript);
    seen = { ...transcript };
    unmoved = seen.segments[index].speaker;
    const options = seen.speakers.map(({ label }) => h("option", { value: label }, label));
    fill(who, options, h("option", { value: "" }, "No speaker"), someoneNew);
    who.value = moved ? chosen : (unmoved ?? "");
    if (isNew) someoneNew.selected = true;
    showName();
  }

  /** Speakers may have been renamed while the form was open. A change of the text is still news. */
  function catchUp() {
    if (seen.speakers === transcript.speakers) return;
    const { text } = seen.segments[index];
    offer();
    seen.segments = seen.segments.with(index, { ...seen.segments[index], text });
  }

  function showName() {
    name.hidden = name.disabled = !someoneNew.selected;
  }

  function close() {
    form.remove();
    /** @type {HTMLElement} */ (line.querySelector(".correct")).focus();
  }

  async function submit() {
    const speaker = someoneNew.selected ? tidy(name.value) : who.value || null;
    const wanted = {
      text: text.value.trim() === opened.text ? undefined : text.value.trim(),
      speaker: speaker === unmoved ? undefined : speaker,
    };
    text.readOnly = true;
    try {
      await save(correcting(index, wanted), seen);
      close();
    } catch (error) {
      fill(problem, notice("bad", /** @type {Error} */ (error).message));
      offer();
      form.scrollIntoView({ block: "nearest" });
    } finally {
      text.readOnly = false;
    }
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") close();
    if (event.key !== "Enter" || (event.target !== text && event.target !== who)) return;
    event.preventDefault();
    form.requestSubmit();
  }

  const buttons = [
    h("button", { class: "primary small" }, "Save"),
    h("button", { type: "button", class: "small", onclick: close }, "Cancel"),
  ];
  const controls = [text, problem, h("div", { class: "row" }, who, name, buttons)];
  const form = h("form", { class: "editor", onsubmit: acting(submit), onkeydown }, controls);
  offer();
  return form;
}
