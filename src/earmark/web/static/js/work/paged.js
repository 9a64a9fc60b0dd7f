// One page of a long list, kept fresh. Its cost does not grow with the list.

import { get, keepFresh } from "../api.js";
import { h } from "../dom.js";
import { notice, table, toast } from "../ui.js";
import { liveTable, pager, patch } from "./live.js";

const TICK_SECONDS = 2;
const IDLE_TICKS = 5;

// Cursors only lead onward, so the way back is noted here. Without a note it leads to the start.
const previous = new Map();

/**
 * `query()` gives the filters, `isBusy(item)` whether an item will change soon, and `nothing()` the
 * empty state. `onPage(cursor)` is told of each page that is turned to. A list that is `inSection`
 * has no card of its own, and is a table that scrolls sideways on a narrow screen.
 */
export function pagedList({ label, path, columns, cursor, signal, query = () => ({}), isBusy, nothing, onPage, inSection }) {
  const listing = inSection ? null : liveTable(label, columns);
  const [trouble, body] = [h("div"), h("div")];
  const pages = pager("Newer", "Older", turn);
  const element = h("div", { class: listing && "card flush" }, trouble, listing?.element, body, pages.element);
  let [page, requests, ticks] = [null, 0, 0];

  async function refresh() {
    const request = ++requests;
    const found = await get(path, { ...query(), cursor }, signal);
    if (request !== requests) return;
    page = found;
    if (cursor && !page.items.length) return open(previous.get(cursor));
    listing?.show(page.items);
    patch(body, page.items.length ? inSection && table(label, columns, page.items) : nothing());
    patch(trouble);
    pages.show(Boolean(cursor), Boolean(page.next_cursor));
  }

  function open(wanted) {
    cursor = wanted;
    onPage?.(cursor);
    return refresh().catch((error) => signal.aborted || toast(error.message, "bad"));
  }

  async function turn(step) {
    if (step > 0 && page.next_cursor !== cursor) previous.set(page.next_cursor, cursor);
    await open(step > 0 ? page.next_cursor : previous.get(cursor));
    if (!inSection) element.scrollIntoView();
  }

  async function tick() {
    if (!page.items.some(isBusy) && ++ticks % IDLE_TICKS) return;
    await refresh().catch((error) => {
      patch(trouble, notice("warn", `This list may be out of date. ${error.message}`));
      throw error;
    });
  }

  async function start() {
    await refresh();
    keepFresh(tick, TICK_SECONDS, signal);
    return element;
  }

  return { element, start, refresh, toFirstPage: () => open(undefined) };
}
