// Text that is typed and not yet saved. It may be speech, so it is never put in browser storage.

import { useLayoutEffect } from "preact/hooks";
import { ask, openDialog } from "./dialog.js";
import { html } from "./html.js";

/** @type {Set<{ text: string, kind: string }>} */
const drafts = new Set();
/** @type {Promise<boolean | undefined> | undefined} */
let question;

export const unsaved = () => [...drafts].map(({ text }) => text);
export const unsavedKind = () => [...drafts][0]?.kind;

/** Have the user asked before `text` is lost, unless it is null. @param {string | null} text */
export function useUnsaved(text, kind = "correction") {
  useLayoutEffect(() => {
    if (text === null) return;
    const draft = { text, kind };
    drafts.add(draft);
    return () => void drafts.delete(draft);
  }, [text]);
}

/** @param {string[]} texts */
const quotes = (texts) => html`
  <div class="going stack" role="group" aria-label="Not saved" tabindex="0">
    ${texts.map((text) => html`<p dir="auto">${text || "(removed)"}</p>`)}
  </div>`;

/** Resolves to whether nothing is unsaved, or the user gives it up. */
export async function mayLeave() {
  if (!drafts.size) return true;
  const content = [html`<p>This ${unsavedKind()} is not saved:</p>`, quotes(unsaved())];
  const answers = { confirm: "Discard it", cancel: "Keep editing", danger: true, work: () => true };
  question ??= ask("Leave without saving?", content, answers).finally(() => {
    question = undefined;
  });
  return Boolean(await question);
}

/** Let the user copy what can no longer be saved. @type {(title: string, texts: string[], kind?: string) => Promise<unknown>} */
export const handOver = (title, texts, kind) =>
  openDialog(
    title,
    ({ close }) => html`
      <p>This ${kind} is not saved. Copy it now if you want to keep it.</p>
      ${quotes(texts)}
      <div class="row answers"><button class="primary" onClick=${() => close()}>Continue</button></div>`,
  );

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
