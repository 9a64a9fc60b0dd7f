// What the settings and the operator's page share.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { acting, dialog, field, toast } from "../ui.js";

export const section = (title, about, action, ...content) =>
  h("section", { class: "card flush account" },
    h("header", { class: "row spread" },
      h("div", null, h("h2", null, title), about && h("p", { class: "muted small" }, about)), action),
    content);

export const quietly = (text) => h("p", { class: "muted nothing" }, text);
export const twoLines = (first, second) => [h("div", null, first), second && h("div", { class: "muted small" }, second)];

/** A row's button. `of` names the row to a screen reader, and `id` to `redraw`. */
export const rowButton = (text, of, id, work, kind = "") =>
  h("button", { class: `small ${kind}`, "aria-label": `${text} ${of}`, "data-id": id, onclick: acting(work) }, text);

export const actions = (cell) => [h("span", { class: "unseen" }, "Actions"), cell, "number"];

export const checkbox = (name, value, checked, text) =>
  h("label", { class: "choice" }, h("input", { type: "checkbox", name, value, checked }), text);

export function showSecret(title, label, secret, advice) {
  const shown = h("input", { class: "secret", readonly: true, value: secret, onfocus: () => shown.select() });
  const copy = acting(() => navigator.clipboard.writeText(secret).then(() => (button.textContent = "Copied")));
  // Browsers keep the clipboard from pages that came over plain HTTP.
  const button = isSecureContext && h("button", { type: "button", "aria-live": "polite", onclick: copy }, "Copy");
  return dialog(title, [h("p", null, advice), field(label, shown, "It is shown only this once."), button], { confirm: "Done", cancel: null });
}

/** Change only what differs, so that focus, selection and scrolling stay where they are. */
export function redraw(element, ...content) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.id;
  patch(element, fill(h("div"), content));
  if (focused) element.querySelector(`[data-id="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function patch(element, wanted) {
  const [had, wants] = [[...element.childNodes], [...wanted.childNodes]];
  had.slice(wants.length).forEach((node) => node.remove());
  wants.forEach((node, at) => {
    const old = had[at];
    if (!old) element.append(node);
    else if (old.isEqualNode(node)) return;
    // A button that changes is replaced whole, since its listener changes too.
    else if (old.nodeName !== "BUTTON" && old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  });
}

/** A list of which one page is shown at a time. `draw` takes its items. */
export function pagedList(path, signal, draw, query = () => ({})) {
  const element = h("div");
  let cursors = [null];
  let older = null;
  let asked = 0;
  async function refresh() {
    const turn = ++asked;
    const page = await get(path, { ...query(), limit: 20, cursor: cursors.at(-1) }, signal);
    if (turn !== asked) return;
    const step = (text, change) => h("button", { class: "small", "data-id": text, onclick: acting(() => (change(), refresh())) }, text);
    const steps = [
      cursors.length > 1 && step("Newer", () => cursors.pop()),
      page.next_cursor && step("Older", () => cursors.push(older)),
    ].filter(Boolean);
    older = page.next_cursor;
    redraw(element, draw(page.items), steps.length > 0 && h("footer", { class: "row" }, steps));
  }
  const restart = () => {
    cursors = [null];
    refresh().catch((error) => signal.aborted || toast(error.message, "bad"));
  };
  return { element, refresh, restart };
}
