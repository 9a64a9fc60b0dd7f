// The tenant's settings for redaction, and what each kind covers.

import { h } from "preact";
import { administers, get, request, session } from "../api.js";
import { language } from "../format.js";
import { KINDS, labelOf } from "../redaction/kinds.js";
import { ask } from "../view/dialog.js";
import { button, checkbox, lines, textArea } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { listing, remark, section, twoLines } from "../view/parts.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";

/** @import { RedactionKind, RedactionSettings } from "../types.js" */
/** @import { Column } from "../view/parts.js" */

/** @type {Column<RedactionKind>[]} */
const COLUMNS = [
  ["Kind", ({ name, description }) => twoLines(KINDS[name], description), "lead"],
  ["Shown as", ({ name }) => html`<span class="redacted">${labelOf(name)}</span>`],
  ["Languages", ({ languages }) => languages?.map(language).join(", ") ?? "Any language", "shared"],
];

/** @param {{ signal: AbortSignal }} visit */
export default async function redaction({ signal }) {
  /** @type {RedactionSettings} */
  const first = await get("/v1/redaction", {}, signal);
  const where = "Choose the kinds in a profile, on an upload, or for stored calls under Calls.";
  const limits =
    "Some personal data will be missed, most of all in a language that is not listed. Check what matters, and redact more on a call's page.";
  return mount(
    [
      section("Redaction", where, null, h(SettingsForm, { first })),
      section("What is found", limits, null, listing("Kinds", first.kinds, COLUMNS)),
    ],
    signal,
  );
}

const LABELS = {
  terms: "Terms to redact",
  keep: "Terms to keep",
  delete_originals: "Delete original recordings",
};

/** @param {RedactionSettings} settings */
const toFields = ({ terms, keep, delete_originals }) => ({
  terms: terms.join("\n"),
  keep: keep.join("\n"),
  delete_originals,
});

function mayDeleteOriginals() {
  const warning = html`<p>
    ${"Once a call's redacted audio is stored, its original recording will be deleted. "}
    This cannot be undone, and what is under a tone can never be heard again.
  </p>`;
  const answers = { confirm: "Delete originals", danger: true, work: () => true };
  return ask("Delete original recordings?", warning, answers);
}

/** @param {{ first: RedactionSettings }} props */
function SettingsForm({ first }) {
  const { base, values, bind, save, conflict } = useSetting(first, {
    load: () => get("/v1/redaction"),
    toFields,
    labels: LABELS,
  });

  async function put() {
    if (values.delete_originals && !base.delete_originals && !(await mayDeleteOriginals())) return;
    const settings = { ...values, terms: lines(values.terms), keep: lines(values.keep) };
    await save((version) => request("PUT", "/v1/redaction", { body: { ...settings, version } }));
    toast("The settings are saved.");
  }

  const placeholder = session.limit && "Not shown with limited access. They still apply.";
  const box = { rows: 5, dir: "auto", readonly: !administers(), placeholder };
  const deleting = "Delete a call's original recording once its redacted audio is stored";
  return html`
    <div class="stack redaction-settings">
      ${conflict}
      <div class="account-pair">
        ${textArea(LABELS.terms, { ...box, ...bind("terms") }, `One on each line. They are removed when “${KINDS.term}” is chosen.`)}
        ${textArea(LABELS.keep, { ...box, ...bind("keep") }, "One on each line, such as your company and product names.")}
      </div>
      <div>
        ${checkbox(deleting, { ...bind("delete_originals"), disabled: !administers() })}
        ${remark("A linked file is never changed or deleted.")}
      </div>
      ${administers() && html`<div>${button("Save", put, { class: "primary" })}</div>`}
    </div>`;
}
