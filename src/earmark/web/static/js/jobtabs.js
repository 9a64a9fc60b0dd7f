import { tabs } from "./ui.js";

/** The two pages of a recording. `current` is "transcript" or "details". */
export const jobTabs = (job, current) =>
  tabs("This recording", [
    ["Transcript", `#/jobs/${job.id}/transcript`, current === "transcript"],
    ["Details", `#/jobs/${job.id}`, current === "details"],
  ]);
