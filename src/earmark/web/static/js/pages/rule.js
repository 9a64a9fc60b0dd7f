// One rule: a stored one, or a new one that may begin as a starter.

import { h } from "preact";
import { canWriteRules, Problem } from "../api.js";
import { RuleEditor } from "../rules/editor.js";
import { loadRules } from "../rules/list.js";
import { html, mount } from "../view/html.js";
import { pageHead } from "../view/parts.js";

const BLANK = { name: "", description: "", phrases: [] };

/** @param {import("../types.js").Visit} visit */
export default async function rule({ id, query, signal }) {
  const { rules, starters, figures } = await loadRules(signal);
  const first = id
    ? rules.find(({ name }) => name === id)
    : (starters.find(({ name }) => name === query.starter) ?? BLANK);
  if (!first) throw new Problem(404, { detail: "There is no rule of this name." });
  const about = canWriteRules()
    ? "Once it is saved, it runs over all of your calls, at no charge."
    : "You can preview a rule, but not change it.";
  const back = html`<a class="button" href="#/rules">All rules</a>`;
  return mount(
    [pageHead(id ?? "New rule", about, back), h(RuleEditor, { first, figures })],
    signal,
  );
}
