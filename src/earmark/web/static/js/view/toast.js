// Short messages that show over any page, and outlast it.

const SECONDS = { bad: 9, other: 4 };

/** @param {string} message */
export function toast(message, tone = "good") {
  const shown = Object.assign(document.createElement("p"), {
    className: `notice ${tone}`,
    textContent: message,
  });
  const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));
  // A stack of the same message would cover the controls on a phone.
  [...toasts.children].find((earlier) => earlier.isEqualNode(shown))?.remove();
  toasts.append(shown);
  setTimeout(() => shown.remove(), 1000 * (tone === "bad" ? SECONDS.bad : SECONDS.other));
}
