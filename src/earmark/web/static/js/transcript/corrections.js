// Saving a correction as a revision, while others may be doing the same.

import { get, path, post } from "../api.js";
import { inSameOrder } from "../speakers/edits.js";
import { toast } from "../ui.js";

/**
 * `transcript` is kept up to date in place. After a stale revision the plan is asked again, so
 * that edits elsewhere in the transcript are no obstacle.
 * @param {string} id
 * @param {import("../speakers/turns.js").Transcript & { revision: number }} transcript
 * @param {() => void} onChange
 * @returns {import("../speakers/list.js").Save}
 */
export function saver(id, transcript, onChange) {
  async function refresh() {
    const latest = await get(path`/v1/jobs/${id}/transcript`);
    if (latest.revision < transcript.revision) return;
    Object.assign(transcript, latest, { speakers: inSameOrder(transcript, latest) });
    onChange();
  }

  return async (plan, seen) => {
    for (let edit = plan(seen, transcript); edit; edit = plan(seen, transcript)) {
      try {
        await post(path`/v1/jobs/${id}/revisions`, { revision: transcript.revision, ...edit });
      } catch (error) {
        if (/** @type {{ code?: string }} */ (error).code !== "stale_revision") throw error;
        await refresh();
        continue;
      }
      await refresh(); // The server may have masked a part of it.
      return toast("Saved.");
    }
  };
}
