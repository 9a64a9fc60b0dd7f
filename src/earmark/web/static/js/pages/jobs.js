import { canWrite, get } from "../api.js";
import { empty, pageHead } from "../ui.js";
import { uploadLink } from "../work/actions.js";
import { jobList } from "../work/joblist.js";
import { failedTasks } from "../work/tasks.js";

export default async function jobs({ query, signal }) {
  const advice = canWrite()
    ? "Upload a call, and its transcript will appear here."
    : "They will appear here when someone in your company uploads them.";
  const nothing = () => empty("wave", "No recordings yet", advice, uploadLink("Upload your first recording"));
  const { tasks } = await get("/v1/tasks", {}, signal);
  const failures = failedTasks(tasks, () => failures.remove());
  return [
    pageHead("Recordings", "Newest first. Open one to read and listen.", uploadLink("Upload")),
    failures,
    await jobList({ address: "/jobs", query, signal, nothing }),
  ];
}
