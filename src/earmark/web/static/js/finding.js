// What the search and ask pages share: the tabs, the form, and keeping it in the address.

import { get, Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { count, languageChoices, midnight, moment } from "./format.js";
import { href, remember } from "./router.js";
import { ROLES } from "./speakers/turns.js";
import { field, notice, pageHead, select, tabs } from "./ui.js";

const TABS = [["Search", "/search"], ["Ask", "/ask"]];

export const wordsOnly = (reason) =>
  notice("warn", `Only your words were looked for, not others that mean the same. ${reason}`);

/**
 * `find(values, filters, signal)` resolves to [a summary, the content]: `values` are the form's, and
 * `filters` are the API's. `intro` is shown while nothing has been typed.
 */
export async function findingPage({ query, signal }, { at, title, subtitle, label, placeholder, action, intro, find }) {
  const batches = await get("/v1/batches", { limit: 50 }, signal);
  const text = h("input", { type: "search", name: "q", value: query.q, "aria-label": label, placeholder, maxlength: 2000, dir: "auto", autofocus: true });
  const form = h("form", { class: "finding card stack", role: "search", onsubmit: submit, oninput: () => showTabs() },
    h("div", { class: "query" }, text, h("button", { class: "primary" }, action)),
    filterFields(query, batches.items));
  const [switcher, summary, results] = [h("div"), h("p", { class: "muted", role: "status" }), h("div", { class: "stack" })];
  const values = () => Object.fromEntries(new FormData(form));
  const showTabs = () => fill(switcher, tabs("Ways to find", TABS.map(([name, to]) => [name, href(to, values()), to === at])));
  let running = new AbortController();

  function submit(event) {
    event.preventDefault();
    remember(at, values());
    run();
  }

  async function run() {
    running.abort();
    const current = AbortSignal.any([signal, (running = new AbortController()).signal]);
    const show = (said, content) => {
      if (current.aborted) return;
      fill(summary, said);
      fill(results, content);
    };
    const asked = values();
    if (!asked.q.trim()) return show(null, h("div", { class: "card" }, intro));
    show("Looking…", null);
    try {
      show(...(await find(asked, toFilters(asked), current)));
    } catch (error) {
      if (!(error instanceof Problem || current.aborted)) throw error;
      show(null, notice("bad", error.message));
    }
  }

  showTabs();
  run();
  return [pageHead(title, subtitle), switcher, form, summary, results];
}

function filterFields(query, batches) {
  const input = (name, props) => h("input", { name, value: query[name], ...props });
  const day = { type: "date", max: "9998-12-31" };
  const sent = batches.map(({ id, created_at, counts }) => [id, `${moment(created_at)} (${count(counts.total, "file")})`]);
  if (query.batch && !batches.some(({ id }) => id === query.batch)) sent.push([query.batch, query.batch]);
  return h("details", { open: ["from", "to", "speaker", "role", "language", "batch", "metadata"].some((name) => query[name]) },
    h("summary", null, "Filters"),
    h("div", { class: "columns" },
      field("From", input("from", day)),
      field("To", input("to", day)),
      field("Speaker", input("speaker", { dir: "auto", placeholder: "Anyone" })),
      field("Role", select({ name: "role", value: query.role }, [["", "Any"], ...Object.entries(ROLES)])),
      field("Language", select({ name: "language", value: query.language }, [["", "Any"], ...languageChoices(query.language)])),
      field("Batch", select({ name: "batch", value: query.batch }, [["", "Any"], ...sent])),
      field("Metadata", input("metadata", { dir: "auto", placeholder: "team=west" }), "Sent with the recording.")));
}

const toFilters = ({ from, to, speaker, role, language, batch, metadata }) => ({
  recorded_from: midnight(from),
  recorded_before: midnight(to, 1),
  speaker: speaker.trim(),
  role: role || null,
  language,
  batch,
  metadata: metadata.trim() ? [metadata.trim()] : [],
});
