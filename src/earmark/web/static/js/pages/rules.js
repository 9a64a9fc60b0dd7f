// The rules, how far each has come through the archive, and some to start from.

import { h } from "preact";
import { canWriteRules, path, request } from "../api.js";
import { callsHref } from "../calls/filters.js";
import { count, number } from "../format.js";
import { authorName } from "../people/names.js";
import { href } from "../router.js";
import { toDraft } from "../rules/draft.js";
import { loadRules } from "../rules/list.js";
import { inWords } from "../rules/wording.js";
import { useData } from "../view/data.js";
import { ask } from "../view/dialog.js";
import { button } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import {
  empty,
  icon,
  meter,
  notice,
  pageHead,
  remark,
  section,
  trouble,
  words,
} from "../view/parts.js";
import { toast } from "../view/toast.js";

/** @import { Figure, Rule, RuleList, Starter, Visit } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

const PHRASES_NAMED = 3;

/** @param {Rule} rule */
const isRunning = ({ progress }) => progress.evaluated < progress.total;

/** @param {Visit} visit */
export default async function rules({ signal }) {
  return mount(h(Rules, { first: await loadRules(signal) }), signal);
}

/** @param {{ first: RuleList }} props */
function Rules({ first }) {
  const { data = first, error } = useData("rules", loadRules, {
    first,
    isBusy: ({ rules }) => rules.some(isRunning),
    isSettled: ({ rules }) => !rules.some(isRunning),
  });
  const { rules, figures, limits } = data;
  const isFull = rules.length >= limits.rules;
  const mayAdd = canWriteRules() && !isFull;
  const starters = data.starters.filter((each) => !rules.some(({ name }) => name === each.name));
  const add =
    mayAdd && html`<a class="button primary" href="#/new-rule">${icon("plus")}New rule</a>`;
  const advice = canWriteRules()
    ? "A rule finds the calls in which something is said or left out. Write one, or start from one below."
    : "They will appear here when someone in your company writes them.";
  return html`
    ${pageHead("Rules", "Each rule is checked on every call, past and future, at no charge.", add)}
    ${trouble(error)}
    ${canWriteRules() && isFull && notice("warn", `You can have ${count(limits.rules, "rule")}. Delete one to add another.`)}
    <div class="card flush">
      ${
        rules.length
          ? html`<ul class="plain entries" aria-label="Rules">${rules.map((rule) => ruleRow(rule, figures))}</ul>`
          : empty("rules", "No rules yet", advice)
      }
    </div>
    ${
      mayAdd &&
      starters.length > 0 &&
      section(
        "Start from one of these",
        "You can change it and preview it before it is saved.",
        null,
        html`<ul class="plain entries" aria-label="Starters">${starters.map(starterRow)}</ul>`,
      )
    }`;
}

/** @type {(rule: Rule, figures: Figure[]) => Content} */
function ruleRow(rule, figures) {
  const { name, description, progress, author } = rule;
  const { evaluated, total } = progress;
  /** @type {(text: string, filter: string) => Content} */
  const calls = (text, filter) =>
    html`<a class="button small" href=${callsHref("", filter)} aria-label="${text}: ${name}">${text}</a>`;
  const bin = { class: "small quiet danger", title: "Delete", "aria-label": `Delete: ${name}` };
  return html`
    <li key=${name} class="entry">
      <div>
        <h2><a href=${href(path`/rules/${name}`)}>${name}</a></h2>
        ${description && html`<p>${words(description)}</p>`}
        ${remark(`Matches when ${inWords(toDraft(rule, figures), figures, PHRASES_NAMED)}.`)}
        ${author && remark(["Last saved by ", authorName(author)])}
      </div>
      <div>
        <div class="row">
          ${calls("Matching calls", name)}${calls("Not matching", `${name}=false`)}
          ${canWriteRules() && button(icon("trash"), () => remove(name), bin)}
        </div>
        ${isRunning(rule) && meter(`Calls checked for ${name}`, evaluated / total)}
        ${remark(`Checked on ${isRunning(rule) ? `${number(evaluated)} of ` : ""}${count(total, "call")}`)}
      </div>
    </li>`;
}

/** @param {Starter} starter */
const starterRow = ({ name, description }) => html`
  <li key=${name} class="entry">
    <div><h3>${name}</h3>${remark(description)}</div>
    <a class="button small" href=${href("/new-rule", { starter: name })} aria-label="Use this: ${name}">Use this</a>
  </li>`;

/** @param {string} name */
function remove(name) {
  const warning = html`
    <p>
      <strong>${name}</strong>
      ${" and its results will be gone from every call, filter and report. The calls stay."}
    </p>`;
  async function work() {
    await request("DELETE", path`/v1/rules/${name}`);
    toast("The rule is deleted.");
  }
  return ask("Delete this rule?", warning, {
    confirm: "Delete the rule",
    cancel: "Keep it",
    danger: true,
    work,
  });
}
