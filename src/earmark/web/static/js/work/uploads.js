// The queue of uploads. It belongs to the tab, so it goes on whichever page is shown.
//
// An upload is waiting, sending or pausing, and then accepted, refused, ignored, stopped, or
// skipped because it was erased. A stopped one can be sent again.
// An archive that has been unpacked is shown as its members.

import { idempotencyKey, Problem } from "../api.js";
import { count } from "../format.js";
import { toast } from "../view/toast.js";
import { isIncidental } from "./gather.js";
import { withMembers } from "./members.js";
import { detailsOf, isRecording, recordRefusal } from "./refusals.js";
import { isPassing, send } from "./send.js";

// Browsers open six connections to a server, and the pages need some of them.
const AT_ONCE = 3;
const MAX_NAME = 1024;
const REDRAW_MILLISECONDS = 150;

/** Newest first. */
export const drops = [];
export const changes = new EventTarget();

const waiting = new Set();
const sending = new Set();
let redraw = null;

export const isPending = (upload) => waiting.has(upload) || sending.has(upload);

const partsOf = (find) => find.legs ?? [find];

export function addDrop({ files, passedOver, notes }, options) {
  const drop = { options, passedOver, notes, key: idempotencyKey(), batch: null, opening: null };
  drop.uploads = files.map((find, id) => ({
    ...find, id, drop, key: idempotencyKey(), size: partsOf(find).reduce((sum, { file }) => sum + (file?.size ?? 0), 0),
  }));
  drops.unshift(drop);
  enqueue(drop.uploads.filter((upload) => !upload.error));
  for (const upload of drop.uploads) {
    const error = upload.error ?? (!upload.file && { code: "unreadable_file", message: "It cannot be read from your computer." });
    if (error) giveUp(upload, { state: "refused", code: error.code, reason: error.message, file: null });
  }
}

/** A call from an archive is sent by sending that archive again. */
export function enqueue(uploads, fields) {
  for (const upload of new Set(uploads.map((each) => each.archive ?? each))) {
    if (!upload.file || isPending(upload)) continue;
    const only = uploads.filter(({ archive }) => archive === upload).map(({ position }) => position);
    // What was chosen for other calls in it must not apply to these.
    if (only.length) Object.assign(upload, { only, fields: { ...upload.fields, raw_format: "", readmit: "" } });
    if (only.length || fields) upload.key = idempotencyKey();
    upload.drop.announced = false;
    if (!upload.drop.batch) upload.drop.opening = null;
    update(upload, { fields: { ...upload.fields, ...fields }, state: "waiting", reason: null, sent: 0 });
    waiting.add(upload);
  }
  advance();
}

export function stop(uploads) {
  for (const upload of uploads) {
    if (waiting.delete(upload)) giveUp(upload, { state: "stopped" });
    // Once all is sent the server may have accepted it, and only its answer can tell.
    if (upload.sent < 1) upload.control?.abort();
  }
}

function advance() {
  for (const upload of waiting) {
    if (sending.size === AT_ONCE) return;
    waiting.delete(upload);
    sending.add(upload);
    run(upload);
  }
}

async function run(upload) {
  const { signal } = (upload.control = new AbortController());
  const onProgress = (sent) => update(upload, { state: "sending", reason: null, sent });
  const onWait = (problem) => isPending(upload) && update(upload, { state: "pausing", reason: problem.message, sent: 0 });
  try {
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
    await Promise.race([openBatch(upload.drop, onWait), stopped]);
    const answer = await send(upload.isArchive ? "/v1/batches" : "/v1/jobs", form(upload), { key: upload.key, signal, onProgress, onWait });
    if (upload.isArchive) unpacked(upload, answer);
    else accepted(upload, answer);
  } catch (problem) {
    (problem.isRecorded ? update : giveUp)(upload, signal.aborted ? { state: "stopped", reason: null } : { state: verdict(upload, problem), reason: problem.message, code: problem.code });
  }
  sending.delete(upload);
  advance();
  if (!sending.size) announce();
}

function accepted(upload, { submission: { id, call }, duplicate, missing_legs }) {
  update(upload, { state: "accepted", call, duplicate, isRepeat: id !== call, missing: missing_legs, file: null });
}

/** The batch keeps a list of these, which outlasts the tab. */
function giveUp(upload, change) {
  update(upload, change);
  if (upload.state === "ignored") return;
  // If no batch can be opened, every row says why.
  openBatch(upload.drop).then((batch) => recordRefusal(batch, upload, change), () => {});
}

function unpacked(archive, answer) {
  const [{ error, retry_after }, ...others] = answer.items;
  if (error && !others.length && !archive.only) {
    archive.key = idempotencyKey(); // The old one would only bring this answer again.
    throw Object.assign(new Problem(retry_after ? 429 : 422, { ...error, detail: error.message }), { isRecorded: true });
  }
  archive.drop.uploads = withMembers(archive.drop.uploads, archive, answer);
  update(archive, { state: "unpacked", passedOver: answer.passed_over, notes: answer.notes });
}

function verdict(upload, problem) {
  if (isIncidental(upload) && ["not_audio", "empty_file"].includes(problem.code)) return "ignored";
  if (problem.code === "erased") return "skipped";
  return isPassing(problem) ? "stopped" : "refused";
}

/** The options go along, so that a wrong one is refused before any audio is sent. */
const openBatch = (drop, onWait) =>
  (drop.opening ??= send("/v1/batches", JSON.stringify({ ...drop.options, items: [] }), { key: drop.key, onWait })
    .then((batch) => (drop.batch = batch.id)));

function form(upload) {
  const { drop, name, isArchive, only } = upload;
  const body = new FormData();
  // In `name`, a browser leaves quotation marks as they are. An archive's calls have their own.
  const { column = [], ...fields } = {
    ...drop.options, ...detailsOf(upload), ...upload.fields,
    once: true, batch: drop.batch, name: isArchive ? "" : name.slice(-MAX_NAME), only: only ?? "",
  };
  for (const [field, value] of Object.entries(fields)) body.append(field, typeof value === "object" ? JSON.stringify(value) : value);
  for (const pair of column) body.append("column", pair);
  for (const part of partsOf(upload)) body.append("file", part.file, part.name);
  return body;
}

function update(upload, change) {
  Object.assign(upload, change);
  redraw ??= setTimeout(() => {
    redraw = null;
    const left = waiting.size + sending.size;
    document.querySelector('.side a[href="#/upload"]')?.setAttribute("data-left", left || "");
    changes.dispatchEvent(new Event("change"));
  }, REDRAW_MILLISECONDS);
}

export const hasProblem = (upload) => upload.state === "refused" || upload.state === "stopped";

function announce() {
  const fresh = drops.filter((drop) => !drop.announced);
  const missed = fresh.flatMap((drop) => drop.uploads).filter(hasProblem).length;
  fresh.forEach((drop) => (drop.announced = true));
  if (missed) toast(`${count(missed, "file was", "files were")} not accepted. See why under Upload.`, "warn");
  else if (fresh.length) toast("Upload finished. You can close this tab.");
}

addEventListener("beforeunload", (event) => (sending.size || isRecording()) && event.preventDefault());
