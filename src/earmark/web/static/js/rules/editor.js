// The form of a rule, which previews it and saves it.

import { h } from "preact";
import { useRef, useState } from "preact/hooks";
import { canWriteRules, get, Problem, path, request } from "../api.js";
import { useMetadataKeys } from "../reports/keys.js";
import { moveOn } from "../router.js";
import { input, options, useFields } from "../view/forms.js";
import { html } from "../view/html.js";
import { notice, words } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { useUnsaved } from "../view/unsaved.js";
import { GroupFields } from "./conditions.js";
import { hasEmptyGroup, toCondition, toDraft } from "./draft.js";
import { previewCalls, previewInWords } from "./preview.js";
import { inWords } from "./wording.js";

/** @import { Figure, Rule, RulePreview, Starter } from "../types.js" */

const NEW = 0;
const NAME = {
  required: true,
  maxlength: 63,
  pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*",
  autocapitalize: "off",
  autocomplete: "off",
};

/** @param {{ first: Starter & { version?: number }, figures: Figure[] }} props */
export function RuleEditor({ first, figures }) {
  const isNew = !first.version;
  const { values, bind } = useFields({ name: first.name, description: first.description });
  const [opened] = useState(() => toDraft(first, figures));
  const [draft, setDraft] = useState(opened);
  const [problem, setProblem] = useState("");
  /** What the server has in place of the version that was opened. Null if it was deleted. */
  const [theirs, setTheirs] = useState(/** @type {Rule | null | undefined} */ (undefined));
  const [preview, setPreview] = useState(
    /** @type {{ of: string, found: RulePreview } | null} */ (null),
  );
  const [running, setRunning] = useState("");
  const isBusy = useRef(false);
  const keys = useMetadataKeys();

  const sentence = inWords(draft, figures);
  const isTouched =
    sentence !== inWords(opened, figures) ||
    values.name !== first.name ||
    values.description !== first.description;
  const typed = [values.name, values.description, sentence].filter(Boolean).join(": ");
  useUnsaved(isTouched ? typed : null, "rule");

  /** @param {number} version */
  async function save(version) {
    const route = path`/v1/rules/${values.name}`;
    const body = { ...toCondition(draft, figures), description: values.description, version };
    try {
      await request("PUT", route, { body });
    } catch (error) {
      if (!(error instanceof Problem && error.code === "stale_version")) throw error;
      if (isNew)
        throw new Error(`There is already a rule called ${values.name}. Choose another name.`);
      const gone = (/** @type {Problem} */ failure) =>
        failure.status === 404 ? null : Promise.reject(failure);
      return setTheirs(await get(route).catch(gone));
    }
    toast("The rule is saved.");
    moveOn("#/rules");
  }

  /** @type {Record<string, () => Promise<unknown>>} */
  const actions = {
    save: () => save(first.version ?? NEW),
    replace: () => save(theirs?.version ?? NEW),
    async preview() {
      setPreview(null);
      const body = toCondition(draft, figures);
      setPreview({ of: sentence, found: await request("POST", "/v1/rule-previews", { body }) });
    },
  };

  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  async function onSubmit(event) {
    event.preventDefault();
    const action = event.submitter?.getAttribute("value") ?? "preview";
    // A preview needs no name.
    const checked = action === "preview" ? ".conditions :invalid" : ":invalid:not(fieldset)";
    const wrong = /** @type {HTMLInputElement | null} */ (
      event.currentTarget.querySelector(checked)
    );
    if (isBusy.current || wrong?.reportValidity() === false) return;
    if (hasEmptyGroup(draft))
      return setProblem("Add a condition to the rule, and to each of its groups.");
    isBusy.current = true;
    setRunning(action);
    setProblem("");
    await actions[action]().catch((error) => setProblem(error.message));
    isBusy.current = false;
    setRunning("");
  }

  /** @type {(action: string, text: string, kind?: string) => unknown} */
  const submit = (action, text, kind) =>
    html`<button class=${kind} value=${action} aria-busy=${running === action}>${text}</button>`;
  const conflict = () =>
    notice(
      "bad",
      html`
        <p>Someone has ${theirs ? "changed" : "deleted"} this rule meanwhile, so yours is not saved.</p>
        ${theirs && html`<p>It now matches when ${words(inWords(toDraft(theirs, figures), figures))}. ${words(theirs.description)}</p>`}
        <div class="row">
          ${submit("replace", "Save mine instead", "small")}
          <button type="button" class="small" onClick=${() => moveOn("#/rules")}>${theirs ? "Keep theirs" : "Leave it deleted"}</button>
        </div>`,
    );
  const nameHint = "Letters, digits, dots, hyphens and underscores. It cannot be changed later.";
  const isOutdated = preview && preview.of !== sentence;
  return html`
    <form class="rule-form card stack" novalidate onSubmit=${onSubmit}>
      <fieldset class="stack" disabled=${!canWriteRules()}>
        <div class="columns">
          ${isNew && input("Name", { ...NAME, ...bind("name") }, nameHint)}
          ${input("Description", { dir: "auto", maxlength: 500, autocomplete: "off", ...bind("description") })}
        </div>
        ${h(GroupFields, { group: draft, onChange: setDraft, figures })}
        <datalist id="known-keys">${options(keys.map((key) => [key, key]))}</datalist>
      </fieldset>
      <div class="row">
        ${submit("preview", "Preview on recent calls")}
        ${canWriteRules() && submit("save", "Save the rule", "primary")}
        <span class="muted" role="status">
          ${preview && (isOutdated ? "The rule has changed since this preview." : previewInWords(preview.found))}
        </span>
      </div>
      ${problem && notice("bad", problem)}
      ${theirs !== undefined && conflict()}
    </form>
    ${preview && previewCalls(preview.found, figures)}`;
}
