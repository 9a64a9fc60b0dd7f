// A link to a moment of a call.

import { path } from "../api.js";
import { clock } from "../format.js";
import { href } from "../router.js";
import { openDialog } from "../view/dialog.js";
import { input } from "../view/forms.js";
import { html } from "../view/html.js";
import { toast } from "../view/toast.js";

/** @type {(job: string, call: string, seconds: number) => Promise<unknown>} */
export async function copyLink(job, call, seconds) {
  const t = Math.round(seconds * 100) / 100;
  const link = new URL(href(path`/jobs/${job}/transcript`, { call, t }), location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    return toast(`The link to ${clock(seconds)} is copied.`);
  } catch {
    // A page that came over plain HTTP has no clipboard.
    const onFocus = (/** @type {{ target: HTMLInputElement }} */ { target }) => target.select();
    return openDialog(
      `Link to ${clock(seconds)}`,
      ({ close }) => html`
        ${input("Copy this link", { value: link, readOnly: true, onFocus })}
        <div class="row answers"><button onClick=${() => close()}>Close</button></div>`,
    );
  }
}
