// A form that is not in a dialog.

import { useState } from "preact/hooks";
import { html } from "../view/html.js";
import { notice } from "../view/parts.js";

/** @import { Content } from "../view/parts.js" */

/**
 * Its `work` runs once at a time, and a failure is shown above the button.
 * @param {object} props
 * @param {string} props.action The text of its button.
 * @param {(values: Record<string, string>) => unknown} props.work
 * @param {boolean} [props.isMain]
 * @param {Content} props.fields
 * @param {Content} [props.other] Another button.
 */
export function SubmitForm({ action, work, isMain, fields, other }) {
  const [problem, setProblem] = useState("");
  const [isBusy, setBusy] = useState(false);
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    const values = Object.fromEntries(new FormData(event.currentTarget));
    setBusy(true);
    setProblem("");
    try {
      await work(/** @type {Record<string, string>} */ (values));
    } catch (error) {
      setProblem(/** @type {Error} */ (error).message);
    }
    setBusy(false);
  }
  return html`
    <form class="stack" onSubmit=${onSubmit}>
      ${fields}
      ${problem && notice("bad", problem)}
      <div class="row">
        <button class=${isMain ? "primary" : null} aria-busy=${isBusy}>${action}</button>
        ${other}
      </div>
    </form>`;
}
