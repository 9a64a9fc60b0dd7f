// Correcting lines and renaming speakers, while others may be doing the same.

import { get, path, post } from "../api.js";
import { fill, h, words } from "../dom.js";
import { acting, dialog, field, notice, toast } from "../ui.js";

export class Corrections {
  #id; #transcript; #onChange;

  /** `transcript` is kept up to date in place. */
  constructor(id, transcript, onChange) {
    [this.#id, this.#transcript, this.#onChange] = [id, transcript, onChange];
  }

  correct(index, line) {
    if (line.matches(".correcting")) return line.querySelector("textarea").focus();
    const current = () => this.#transcript.segments[index].text;
    let seen = current();
    const problem = h("div");
    const close = () => {
      form.remove();
      line.classList.remove("correcting");
      line.querySelector(".correct").focus();
    };
    const onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      if (event.key !== "Enter") return;
      event.preventDefault();
      form.requestSubmit();
    };
    const box = h("textarea", { dir: "auto", maxlength: 2000, "aria-label": "What was said", value: seen, onkeydown });
    const onsubmit = acting(async () => {
      const text = box.value.trim();
      box.readOnly = true;
      try {
        if (await this.#save({ segments: [{ index, text }] }, current, seen, text)) return close();
        seen = current();
        fill(problem, notice("bad", "Someone else has just changed this line to “", words(seen), "”. Save again to replace it with yours."));
      } catch (error) {
        fill(problem, notice("bad", error.message));
      } finally {
        box.readOnly = false;
      }
    });
    const form = h("form", { class: "editor", onsubmit }, box, problem,
      h("div", { class: "row" },
        h("button", { class: "primary small" }, "Save"),
        h("button", { type: "button", class: "small", onclick: close }, "Cancel")));
    line.classList.add("correcting");
    line.append(form);
    box.focus();
  }

  rename(channel) {
    const current = () => this.#transcript.segments.find((each) => each.channel === channel && each.speaker).speaker;
    let seen = current();
    const name = h("input", { dir: "auto", required: true, maxlength: 64, value: seen, autocomplete: "off" });
    const work = async () => {
      const wanted = name.value.trim();
      if (await this.#save({ speakers: [{ channel, name: wanted }] }, current, seen, wanted)) return;
      seen = current();
      throw new Error(`Someone else has just named this speaker “${seen}”. Rename again to replace it.`);
    };
    dialog("Rename the speaker", field("Name", name, "It is used in this transcript and its downloads."), { confirm: "Rename", work });
    name.select();
  }

  /** Resolves to false if another edit changed the same thing. Edits elsewhere are no obstacle. */
  async #save(edit, current, seen, wanted) {
    while (current() !== wanted) {
      if (current() !== seen) return false;
      try {
        await post(path`/v1/jobs/${this.#id}/revisions`, { revision: this.#transcript.revision, ...edit });
      } catch (error) {
        if (error.code !== "stale_revision") throw error;
        await this.#refresh();
        continue;
      }
      await this.#refresh(); // The server may have masked a part of it.
      toast("Saved.");
      break;
    }
    return true;
  }

  async #refresh() {
    const latest = await get(path`/v1/jobs/${this.#id}/transcript`);
    if (latest.revision < this.#transcript.revision) return;
    Object.assign(this.#transcript, latest);
    this.#onChange();
  }
}
