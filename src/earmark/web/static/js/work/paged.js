// One page of a long list, kept fresh. Its cost does not grow with the list.

import { get, keepFresh } from "../api.js";
import { h } from "../dom.js";
import { notice, toast } from "../ui.js";
import { liveTable, pager, patch } from "./live.js";

const TICK_SECONDS = 2;
const IDLE_TICKS = 5;

// Cursors only lead onward, so the way back is noted here. Without a note it leads to the start.
const previous = new Map();

/**
 * `query()` gives the filters, `isBusy(item)` whether an item will change soon, and `nothing()` the
 * empty state. `onPage(cursor)` is told of each page that is turned to.
 */
export function pagedList({ label, path, columns, cursor, signal, query = () => ({}), isBusy, nothing, onPage }) {
  const table = liveTable(label, columns);
  const [trouble, blank] = [h("div"), h("div")];
  const pages = pager("Newer", "Older", turn);
  const element = h("div", { class: "card flush" }, trouble, table.element, blank, pages.element);
  let [page, requests, ticks] = [null, 0, 0];

  async function refresh() {
    const request = ++requests;
    const found = await get(path, { ...query(), cursor }, signal);
    if (request !== requests) return;
    page = found;
    if (cursor && !page.items.length) return open(previous.get(cursor));
    table.show(page.items);
    patch(blank, !page.items.length && nothing());
    patch(trouble);
    pages.show(Boolean(cursor), Boolean(page.next_cursor));
  }

  function open(wanted) {
    onPage((cursor = wanted));
    return refresh().catch((error) => signal.aborted || toast(error.message, "bad"));
  }

  async function turn(step) {
    if (step > 0 && page.next_cursor !== cursor) previous.set(page.next_cursor, cursor);
    await open(step > 0 ? page.next_cursor : previous.get(cursor));
    element.scrollIntoView();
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

  return { start, refresh, toFirstPage: () => open(undefined) };
}
