// A key, a link or another secret that the server gives only once.

import { useState } from "preact/hooks";
import { openDialog } from "./dialog.js";
import { button, input } from "./forms.js";
import { html } from "./html.js";

/** @import { Content } from "./parts.js" */

/** The address that signs in with a link's secret. @param {string} secret */
export const linkAddress = (secret) => new URL(`#link=${secret}`, location.href).href;

/** @type {(title: string, label: string, secret: string, advice: Content) => Promise<unknown>} */
export const showSecret = (title, label, secret, advice) =>
  openDialog(title, ({ close }) => {
    const [isCopied, setCopied] = useState(false);
    const copy = () => navigator.clipboard.writeText(secret).then(() => setCopied(true));
    /** @param {{ currentTarget: HTMLInputElement }} event */
    const onFocus = ({ currentTarget }) => currentTarget.select();
    // Browsers keep the clipboard from pages that came over plain HTTP.
    return html`
      <p>${advice}</p>
      ${input(label, { class: "secret", readonly: true, value: secret, onFocus }, "It is shown only this once.")}
      <div class="row answers">
        ${isSecureContext && button(isCopied ? "Copied" : "Copy", copy, { "aria-live": "polite" })}
        <button class="primary" onClick=${() => close()}>Done</button>
      </div>`;
  });
