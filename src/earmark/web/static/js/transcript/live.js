// The latest revision of a transcript, and saving changes to it while others may be doing the same.

import { get, Problem, path, post } from "../api.js";
import { inSameOrder } from "../speakers/edits.js";
import { toast } from "../view/toast.js";
import { Watched } from "../view/watch.js";

/** @import { Plan } from "../speakers/edits.js" */
/** @import { Transcript } from "../speakers/turns.js" */
/** @typedef {(plan: (now: Transcript) => object) => Promise<void>} Redact */

/** @type {(one: unknown, other: unknown) => boolean} */
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @type {<T>(old: T, fresh: T) => T} */
const kept = (old, fresh) => (isSame(old, fresh) ? old : fresh);

export class LiveTranscript extends Watched {
  #requested = 0;
  #taken = 0;

  /** @param {string} id @param {Transcript} first */
  constructor(id, first) {
    super();
    this.id = id;
    /** It is replaced and never altered. A part that has not changed stays the same object. */
    this.current = first;
  }

  /** Load the transcript only if it has a newer revision. @param {AbortSignal} signal */
  async catchUp(signal) {
    const after = this.current.revision;
    const { items } = await get(path`/v1/jobs/${this.id}/revisions`, { after }, signal);
    if (items.at(-1)?.revision > this.current.revision) await this.refresh();
  }

  async refresh() {
    const turn = ++this.#requested;
    /** @type {Transcript} */
    const latest = await get(path`/v1/jobs/${this.id}/transcript`);
    const old = this.current;
    if (turn < this.#taken || latest.revision < old.revision) return;
    this.#taken = turn;
    this.current = {
      ...latest,
      segments: latest.segments.map((segment, index) => kept(old.segments[index], segment)),
      speakers: kept(old.speakers, inSameOrder(old, latest)),
      redactions: kept(old.redactions, latest.redactions),
    };
    this.changed();
  }

  /** @param {Plan} plan @param {Transcript} seen What the user based the change on. */
  save(plan, seen, said = "Saved.") {
    return this.#send(path`/v1/jobs/${this.id}/revisions`, () => plan(seen, this.current), said);
  }

  /** @type {Redact} */
  redact = async (plan) => {
    // Another redaction may have moved the words within the same revision.
    await this.refresh();
    await this.#send(path`/v1/jobs/${this.id}/redactions`, () => plan(this.current), "Redacted.");
  };

  /**
   * After a stale revision the plan is asked again, so that edits elsewhere are no obstacle.
   * @param {string} route @param {() => object | null} plan @param {string} said
   */
  async #send(route, plan, said) {
    for (let edit = plan(); edit; edit = plan()) {
      try {
        await post(route, { revision: this.current.revision, ...edit });
      } catch (error) {
        if (!(error instanceof Problem && error.code === "stale_revision")) throw error;
        await this.refresh();
        continue;
      }
      await this.refresh(); // The server may have redacted a part of it.
      return toast(said);
    }
  }
}
