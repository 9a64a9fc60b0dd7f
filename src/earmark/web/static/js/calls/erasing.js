// Erasing many calls, and the receipt for it.

import { useState } from "preact/hooks";
import { idempotencyKey, Problem, path, post, request } from "../api.js";
import { count, moment, number } from "../format.js";
import { href } from "../router.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { html } from "../view/html.js";
import { badge, meter, words } from "../view/parts.js";
import { toast } from "../view/toast.js";

/** @import { Call, Receipt } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

/** @type {Record<string, string>} */
const SELECTED_BY = {
  id: "a selection of calls",
  external_id: "external id",
  recorded_from: "date",
  recorded_before: "date",
  min_seconds: "length",
  max_seconds: "length",
  rules: "rule",
  without: "a missing metadata key",
};

/** @type {(selection: object) => Promise<{ calls: number, examples: Call[], key: string }>} */
const preview = async (selection) => ({
  ...(await post("/v1/erasures/preview", selection)),
  key: idempotencyKey(),
});

/** The first few of a selection's calls. @type {(examples: Call[], calls: number) => Content} */
export const exampleCalls = (examples, calls) => html`
  <ul>
    ${examples.map((call) => html`<li>${words(call.name)} <span class="muted small">${moment(call.recorded_at)}</span></li>`)}
    ${calls > examples.length && html`<li>and ${number(calls - examples.length)} more</li>`}
  </ul>`;

/**
 * Say how many calls a selection has, erase just that many if the user agrees, and open the receipt.
 * @type {(selection: object, which: Content) => Promise<void>}
 */
export async function eraseCalls(selection, which) {
  const first = await preview(selection);
  if (!first.calls) return toast("No call matches, so there is nothing to erase.", "warn");

  /** @type {Receipt | undefined} */
  const receipt = await openDialog("Erase calls for good?", function Preview({ close }) {
    const [{ calls, examples, key }, setPreview] = useState(first);
    async function work() {
      const body = { ...selection, expected: calls };
      try {
        return await request("POST", "/v1/erasures", { body, headers: { "Idempotency-Key": key } });
      } catch (error) {
        if (!(error instanceof Problem && error.code === "count_changed")) throw error;
        setPreview(await preview(selection));
        throw new Error(
          "The number of calls has just changed, so nothing was erased. Check it again.",
        );
      }
    }
    const content = html`
      ${which}
      <div>
        <p><strong>${count(calls, "call")}</strong> will be erased, with audio, transcript and details:</p>
        ${exampleCalls(examples, calls)}
      </div>
      <p class="muted">
        ${"This cannot be undone. If the same files are sent again, they are skipped. "}
        What was billed stays on the bill.
      </p>`;
    return dialogForm(close, content, {
      confirm: `Erase ${count(calls, "call")}`,
      cancel: "Keep them",
      danger: true,
      work,
    });
  });
  if (receipt) location.assign(receiptHref(receipt));
}

/** @param {Receipt} receipt */
export const receiptHref = ({ id }) => href(path`/erasures/${id}`);

/** @param {Receipt} receipt */
export const selectedBy = ({ selected_by }) =>
  [...new Set(selected_by.map((name) => SELECTED_BY[name] ?? name))].join(", ");

/** @param {Receipt} receipt */
export const erasureStatus = ({ done, calls, calls_left }) =>
  done
    ? badge("Erased", "good")
    : [badge("Erasing", "busy"), meter("Erased", 1 - calls_left / (calls || 1))];
