import { get, keepFresh, path } from "../api.js";
import { h } from "../dom.js";
import { empty, pageHead } from "../ui.js";
import { downloadAllButton } from "../work/actions.js";
import { jobList } from "../work/joblist.js";
import { patch } from "../work/live.js";
import { batchName, batchProgress, batchSize } from "../work/parts.js";

export default async function batch({ id, query, signal }) {
  const [size, buttons, progress] = [h("span"), h("div"), h("div", { class: "card" })];

  async function refresh() {
    const found = await get(path`/v1/batches/${id}`, {}, signal);
    patch(size, batchSize(found));
    patch(buttons, downloadAllButton(found, "primary"));
    patch(progress, batchProgress(found));
    return found;
  }

  const nothing = () => empty("batch", "No recordings in this batch", "Its files are still on their way, were refused, or have been deleted.");
  const [found, list] = await Promise.all([
    refresh(),
    jobList({ address: `/batches/${id}`, query, signal, batch: id, nothing, onChange: refresh }),
  ]);
  keepFresh(refresh, 3, signal);
  return [pageHead(batchName(found), size, buttons), progress, list];
}
