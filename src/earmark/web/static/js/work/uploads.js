// The queue of uploads. It belongs to the tab, so it goes on whichever page is shown.
//
// An upload is waiting, sending or pausing, and then accepted, refused, ignored or stopped.
// A stopped one can be sent again.

import { count } from "../format.js";
import { toast } from "../ui.js";
import { isIncidental } from "./gather.js";
import { idempotencyKey, isPassing, send } from "./send.js";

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

export function addDrop({ files, passedOver }, options) {
  const drop = { options, passedOver, key: idempotencyKey(), batch: null, opening: null };
  drop.uploads = files.map((find, id) => ({ ...find, id, drop, key: idempotencyKey(), size: find.file?.size ?? 0 }));
  drops.unshift(drop);
  for (const upload of drop.uploads) {
    if (!upload.file) update(upload, { state: "refused", reason: "It cannot be read from your computer." });
  }
  enqueue(drop.uploads);
}

export function enqueue(uploads) {
  for (const upload of uploads.filter((each) => each.file && !isPending(each))) {
    upload.drop.announced = false;
    if (!upload.drop.batch) upload.drop.opening = null;
    update(upload, { state: "waiting", reason: null, sent: 0 });
    waiting.add(upload);
  }
  advance();
}

export function stop(uploads) {
  for (const upload of uploads) {
    if (waiting.delete(upload)) update(upload, { state: "stopped" });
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
    const job = await send("/v1/jobs", form(upload), { key: upload.key, signal, onProgress, onWait });
    update(upload, { state: "accepted", job, duplicate: job.duplicate, file: null });
  } catch (problem) {
    update(upload, signal.aborted ? { state: "stopped", reason: null } : { state: verdict(upload, problem), reason: problem.message });
  }
  sending.delete(upload);
  advance();
  if (!sending.size) announce();
}

function verdict(upload, problem) {
  if (isIncidental(upload) && ["not_audio", "empty_file"].includes(problem.code)) return "ignored";
  return isPassing(problem) ? "stopped" : "refused";
}

/** The options go along, so that a wrong one is refused before any audio is sent. */
const openBatch = (drop, onWait) =>
  (drop.opening ??= send("/v1/batches", JSON.stringify({ ...drop.options, items: [] }), { key: drop.key, onWait })
    .then((batch) => (drop.batch = batch.id)));

function form({ drop, name, file }) {
  const body = new FormData();
  const fields = { ...drop.options, batch: drop.batch, name: name.slice(-MAX_NAME), file };
  for (const [field, value] of Object.entries(fields)) body.append(field, Array.isArray(value) ? JSON.stringify(value) : value);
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
  if (missed) toast(`${count(missed, "file was", "files were")} not uploaded. See why under Upload.`, "warn");
  else if (fresh.length) toast("Upload finished. You can close this tab.");
}

addEventListener("beforeunload", (event) => sending.size && event.preventDefault());
