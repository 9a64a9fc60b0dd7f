// The parts of the operator's page that come from the overview.

import { h } from "../dom.js";
import { count, moment, number, span } from "../format.js";
import { badge, figure, notice, table } from "../ui.js";
import { quietly, twoLines } from "./parts.js";

const sum = (values) => values.reduce((total, value) => total + value, 0);

export const reason = (code) => code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export function warnings({ queue, processes, broker, events }) {
  const idle = queue.queued > 0 && queue.running === 0 && sum(processes.map(({ slots }) => slots)) === 0;
  return [
    idle && notice("warn", "Jobs are waiting, but no worker is running."),
    broker.configured && !broker.reachable && notice("warn", "The broker cannot be reached. No job is lost, but they may start later."),
    events.lag_seconds > 60 && notice("warn", `Billing and webhooks are ${span(events.lag_seconds)} behind.`),
  ];
}

export function figures({ queue, processes, dead_letters, totals }) {
  return [
    figure("Waiting", number(queue.queued), queue.held ? `and ${number(queue.held)} of suspended tenants` : "in the queue"),
    figure("Longest wait", queue.queued ? span(queue.oldest_age_seconds) : "–", "age of the oldest job"),
    figure("Transcribing", number(queue.running), `on ${count(sum(processes.map(({ slots }) => slots)), "worker")}`),
    figure("Dead letters", number(sum(Object.values(dead_letters))), `against ${number(totals.attempts.succeeded ?? 0)} done`),
  ];
}

export function workers({ at, processes, workers: busy }) {
  // A command, or a process that has died, holds jobs without being listed as alive.
  const alive = new Set(processes.map(({ name }) => name));
  const rows = [...processes, ...busy.filter(({ name }) => !alive.has(name))];
  if (!rows.length) return quietly("No worker is running.");
  const state = (row) => {
    if (new Date(row.lease_expires_at) < new Date(at)) return badge("Lost", "bad");
    if (row.broker_connected === false) return badge("No broker", "warn");
    if (row.slots === 0) return badge("API only");
    return row.running ? badge("Working", "busy") : badge("Ready", "good");
  };
  return table("Workers", [
    ["Process", (row) => twoLines(row.name, `Since ${moment(row.started_at ?? row.busy_since)}`), "wraps"],
    ["State", state],
    ["Busy", (row) => (row.slots ? `${row.running} of ${row.slots}` : number(row.running)), "number"],
  ], rows);
}

export function failures({ dead_letters, totals }) {
  const tried = (code) => totals.failures[code] ?? 0;
  const codes = Object.keys({ ...totals.failures, ...dead_letters }).sort((a, b) => tried(b) - tried(a));
  if (!codes.length) return quietly("Nothing has failed.");
  return table("Failures by reason", [
    ["Reason", reason, "wraps"],
    ["Attempts", (code) => number(tried(code)), "number"],
    ["Dead letters", (code) => number(dead_letters[code] ?? 0), "number"],
  ], codes);
}
