import { h } from "../dom.js";
import { remember } from "../router.js";
import { empty, pageHead } from "../ui.js";
import { downloadAllButton, uploadLink } from "../work/actions.js";
import { pagedList } from "../work/paged.js";
import { batchName, batchProgress, batchSize } from "../work/parts.js";

export default async function batches({ query, signal }) {
  const list = pagedList({
    label: "Batches",
    path: "/v1/batches",
    cursor: query.cursor,
    signal,
    isBusy: (batch) => !batch.done,
    onPage: (cursor) => signal.aborted || remember("/batches", { cursor }),
    nothing: () => empty("batch", "No batches yet", "Files that are uploaded together make a batch.", uploadLink("Upload recordings")),
    columns: [
      ["Batch", (batch) => h("a", { class: "name", href: `#/batches/${batch.id}` }, batchName(batch)), "lead"],
      ["Progress", batchProgress, "shared"],
      ["Size", batchSize, "number"],
      ["Actions", (batch) => downloadAllButton(batch, "small quiet"), "actions"],
    ],
  });
  return [pageHead("Batches", "Follow files that were uploaded together, and download their transcripts at once."), await list.start()];
}
