// Transcribe files on an earmark server, and print one JSON line for each. Node.js 18 or later.
//
// EARMARK_SERVER=http://127.0.0.1:8000 EARMARK_API_KEY=... node batch_client.mjs calls/*.wav

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const server = process.env.EARMARK_SERVER.replace(/\/$/, "");
const authorization = `Bearer ${process.env.EARMARK_API_KEY}`;

// The answer, after any short wait that the server asks for.
async function call(path, { headers, ...request } = {}) {
  for (;;) {
    const response = await fetch(server + path, {
      ...request,
      headers: { authorization, ...headers },
    });
    const body = await response.text();
    if (response.ok) return JSON.parse(body);
    const wait = Number(response.headers.get("Retry-After"));
    if (!(wait > 0 && wait <= 60)) throw new Error(`${response.status} ${body}`);
    await sleep(wait * 1000);
  }
}

function report(file, { text = null, error = null }) {
  console.log(JSON.stringify({ file, text, error }));
  if (error !== null) process.exitCode = 1;
}

const items = [];
for (const path of process.argv.slice(2)) {
  try {
    const recording = await call("/v1/recordings", { method: "POST", body: await readFile(path) });
    items.push({ recording: recording.id, name: path });
  } catch (error) {
    report(path, { error: error.message });
  }
}

const batch = await call("/v1/batches", {
  method: "POST",
  headers: { "Content-Type": "application/json", "Idempotency-Key": randomUUID() },
  body: JSON.stringify({ items }),
});

for (const item of batch.items) {
  let job = item.job && (await call(`/v1/jobs/${item.job}`));
  while (["queued", "running"].includes(job?.status)) {
    job = await call(`/v1/jobs/${job.id}?wait=30`);
  }
  if (job?.status === "succeeded") {
    report(item.name, { text: job.transcript.text });
  } else {
    report(item.name, { error: (job ?? item).error?.message ?? "cancelled" });
  }
}
