// Downloading transcripts, and the export of calls.

import { path, url } from "../api.js";
import { ask, dialogForm, openDialog } from "../view/dialog.js";
import { download } from "../view/download.js";
import { button, select, useFields } from "../view/forms.js";
import { icon } from "../view/parts.js";
import { chosenKeys } from "./columns.js";

/** @import { Batch, Call } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

const FORMATS = [
  ["txt", "Plain text (.txt)"],
  ["srt", "Subtitles (.srt)"],
  ["vtt", "Subtitles for the web (.vtt)"],
  ["rttm", "Who spoke when (.rttm)"],
  ["json", "For programs (.json)"],
];
const TABLES = [
  ["calls", "Call, with its details"],
  ["segments", "Line of a transcript"],
  ["words", "Word, where words were timed"],
  ["rules", "Call and rule, with the result"],
];
const EXPORT_FORMATS = [
  ["csv", "CSV, for a spreadsheet"],
  ["jsonl", "JSON lines"],
  ["parquet", "Parquet"],
];
let lastFormat = "txt";

/** @type {(call: { name: string }, format: string) => string} */
export const fileName = ({ name }, format) =>
  `${name.replace(/^.*[/\\]/s, "").replace(/(?<=.)\.\w{1,5}$/, "") || "call"}.${format}`;

/** @type {(title: string, route: string, call?: Call, hint?: string) => Promise<void>} */
const downloadAs = (title, route, call, hint) =>
  openDialog(title, function Choice({ close }) {
    const { values, bind } = useFields({ format: lastFormat });
    function work() {
      lastFormat = values.format;
      return download(url(route, values), call && fileName(call, values.format));
    }
    return dialogForm(close, select("Format", bind("format"), FORMATS, hint), {
      confirm: "Download",
      work,
    });
  });

/** @param {Call} call */
export const downloadTranscript = (call) =>
  downloadAs("Download the transcript", path`/v1/jobs/${call.job}/transcript`, call);

/** @type {(batch: Batch, kind: string) => Content} */
export function downloadAllButton(batch, kind) {
  const hint = "One ZIP file, with every transcript that is ready.";
  const route = path`/v1/batches/${batch.id}/transcripts`;
  const work = () => downloadAs("Download all transcripts", route, undefined, hint);
  return (
    batch.counts.succeeded > 0 &&
    button([icon("download"), "Download transcripts"], work, { class: kind })
  );
}

/** @type {(query: object, which: Content) => Promise<void>} */
export const exportCalls = (query, which) =>
  ask(
    "Export as a table",
    [
      which,
      select("One row for each", { name: "table" }, TABLES),
      select("Format", { name: "format" }, EXPORT_FORMATS),
    ],
    {
      confirm: "Download",
      work: (form) =>
        download(
          url("/v1/calls/export", {
            ...query,
            metadata_column: chosenKeys(),
            ...Object.fromEntries(form),
          }),
        ),
    },
  );
