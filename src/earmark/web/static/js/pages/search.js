import { get } from "../api.js";
import { h } from "../dom.js";
import { findingPage, wordsOnly } from "../finding.js";
import { count } from "../format.js";
import { passageList } from "../passages.js";
import { empty } from "../ui.js";

const MOST = 50;

export default (visit) => findingPage(visit, {
  at: "/search",
  title: "Search",
  subtitle: "Find what was said, and hear it.",
  label: "Words to find",
  placeholder: "refund “charged twice”",
  action: "Search",
  intro: empty("search", "Search every transcript", "Type a few words, or describe what was said. Put quotation marks around an exact phrase."),
  find,
});

async function find({ q }, filters, signal) {
  const { results, notice } = await get("/v1/search", { q, ...filters, limit: MOST }, signal);
  const advice = "Try other words or fewer filters. A new transcript can take a moment to show here.";
  return [
    results.length === MOST ? `The best ${MOST} passages. Filters narrow them down.` : count(results.length, "passage"),
    [
      notice && wordsOnly(notice),
      results.length ? passageList(results) : h("div", { class: "card" }, empty("search", "Nothing found", advice)),
    ],
  ];
}
