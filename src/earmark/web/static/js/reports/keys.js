import { get } from "../api.js";
import { useData } from "../view/data.js";

/** @type {(signal: AbortSignal) => Promise<{ keys: string[] }>} */
const load = (signal) => get("/v1/reports/keys", {}, signal);

/** The metadata keys of recent calls. */
export const useMetadataKeys = () => useData("keys", load, { isFixed: true }).data?.keys ?? [];
