// Content that is redrawn while people read it, without taking their focus or their selection.

import { fill, h } from "../dom.js";

const CONTROLS = "a, button, summary";

/** Like `fill`, but changes only what differs, so that focus, selection and scrolling stay. */
export const patch = (element, ...content) => keepingFocus(element, () => update(element, fill(h("div"), content)));

function update(element, wanted) {
  const [had, wants] = [[...element.childNodes], [...wanted.childNodes]];
  had.slice(wants.length).forEach((node) => node.remove());
  wants.forEach((node, at) => {
    const old = had[at];
    if (!old) element.append(node);
    else if (old.isEqualNode(node)) return;
    // A button that changes is replaced whole, since its listener changes too.
    else if (old.nodeName !== "BUTTON" && old.cloneNode().isEqualNode(node.cloneNode())) update(old, node);
    else old.replaceWith(node);
  });
}

/** If `change` replaces the focused control, focus its equal, or the control with its `data-id`. */
function keepingFocus(element, change) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  change();
  if (!focused || focused.isConnected) return;
  // Never another control: the next Enter would do something else than was meant.
  const { id } = focused.dataset;
  const twin = [...element.querySelectorAll(CONTROLS)].find((control) => (id ? control.dataset.id === id : control.isEqualNode(focused)));
  if (!twin && !element.hasAttribute("tabindex")) element.tabIndex = -1;
  (twin ?? element).focus({ preventScroll: true });
}

/** `columns` are [heading, item => content, class]. Items have an `id`, and keep their order. */
export function liveTable(label, columns) {
  const body = h("tbody");
  const head = h("tr", null, columns.map(([name, , kind]) => h("th", { scope: "col", class: kind }, name)));
  const element = h("table", { class: "listing", "aria-label": label }, h("thead", null, head), body);
  let rows = new Map();

  const show = (items) => keepingFocus(element, () => {
    const blank = () => h("tr", null, columns.map(([, , kind]) => h("td", { class: kind })));
    const wanted = new Map(items.map((item) => [item.id, rows.get(item.id) ?? blank()]));
    rows.forEach((row, id) => wanted.has(id) || row.remove());
    rows = wanted;
    items.forEach((item, i) => {
      const row = rows.get(item.id);
      columns.forEach(([, cell], column) => patch(row.cells[column], cell(item)));
      if (body.rows[i] !== row) body.insertBefore(row, body.rows[i] ?? null);
    });
    element.hidden = !items.length;
  });
  return { element, show };
}

/** Two buttons. `turn` gets -1 or 1. */
export function pager(back, forward, turn) {
  // Not `disabled`, which would drop the focus on the last page.
  const [earlier, later] = [[back, -1], [forward, 1]].map(([text, step]) =>
    h("button", { class: "small", onclick: (event) => event.target.ariaDisabled === "true" || turn(step, event) }, text));
  const place = h("span", { class: "muted small" });
  const element = h("div", { class: "pager row" }, place, earlier, later);
  const show = (hasEarlier, hasLater, text) => {
    [earlier.ariaDisabled, later.ariaDisabled] = [String(!hasEarlier), String(!hasLater)];
    element.hidden = !hasEarlier && !hasLater;
    patch(place, text);
  };
  return { element, show };
}
