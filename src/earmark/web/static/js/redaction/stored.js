// Redacting calls that are already transcribed, and how far that has come.

import { h } from "preact";
import { useState } from "preact/hooks";
import { get, Problem, post } from "../api.js";
import { exampleCalls } from "../calls/erasing.js";
import { count } from "../format.js";
import { useData } from "../view/data.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { html } from "../view/html.js";
import { notice } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { KindPicker } from "./kinds.js";

/** @import { Call, RedactionSettings } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

/** @type {(selection: object) => Promise<{ calls: number, examples: Call[] }>} */
const preview = (selection) => post("/v1/redactions/preview", selection);

/**
 * Say how many calls a selection has, and redact just that many if the user agrees.
 * @type {(selection: object, which: Content) => Promise<void>}
 */
export async function redactCalls(selection, which) {
  const first = await preview(selection);
  if (!first.calls) return toast("No call matches, so there is nothing to redact.", "warn");

  await openDialog("Redact calls for good?", function Preview({ close }) {
    const [{ calls, examples }, setPreview] = useState(first);
    /** @param {FormData} form */
    async function work(form) {
      const redact = form.getAll("redact");
      if (!redact.length) throw new Error("Choose at least one kind to redact.");
      try {
        await post("/v1/redactions", { ...selection, redact, expected: calls });
      } catch (error) {
        if (!(error instanceof Problem && error.code === "count_changed")) throw error;
        setPreview(await preview(selection));
        throw new Error(
          "The number of calls has just changed, so nothing was redacted. Check it again.",
        );
      }
      toast(`${count(calls, "call")} will be redacted.`);
    }
    const content = html`
      ${which}
      ${h(KindPicker, { first: [] })}
      <div>
        <p><strong>${count(calls, "call")}</strong> will be redacted, in every transcript and revision:</p>
        ${exampleCalls(examples, calls)}
      </div>
      <p class="muted">This cannot be undone, and it is not billed.</p>`;
    return dialogForm(close, content, {
      confirm: `Redact ${count(calls, "call")}`,
      danger: true,
      work,
    });
  });
}

export function RedactionProgress() {
  const { data } = useData("redaction", (signal) => get("/v1/redaction", {}, signal), {
    isBusy: (/** @type {RedactionSettings} */ { pending }) => pending > 0,
  });
  const { pending = 0, failed = 0 } = data ?? {};
  const waiting = `Redacting: ${count(pending, "transcript")} left. Until its turn, a call's text is as it was and its audio is not played.`;
  const broken = `${count(failed, "transcript")} could not be redacted, so the text is as it was.`;
  return html`
    <div class="stack" role="status" hidden=${!pending && !failed}>
      ${pending > 0 && notice("busy", waiting)}
      ${failed > 0 && notice("warn", broken)}
    </div>`;
}
