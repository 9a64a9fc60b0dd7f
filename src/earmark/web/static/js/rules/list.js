// The tenant's rules, with the starters and the names of the figures.

import { get } from "../api.js";
import { useData } from "../view/data.js";

/** @import { RuleList } from "../types.js" */

/** @type {(signal: AbortSignal) => Promise<RuleList>} */
export const loadRules = (signal) => get("/v1/rules", {}, signal);

/** Loaded once, for the choices and titles that it gives. */
export const useRuleList = () => useData("rules", loadRules, { isFixed: true }).data;
