// Data from the server that stays current while it is shown.

import { useLayoutEffect, useState } from "preact/hooks";
import { Problem } from "../api.js";
import { onServerBack } from "../connection.js";

const BUSY_SECONDS = 2;
const IDLE_SECONDS = 10;

/** @type {Set<() => Promise<void>>} */
const shown = new Set();

/** Load again all that is shown. Buttons and dialogs call it after their work. */
export const refreshAll = () => Promise.all([...shown].map((refresh) => refresh()));

onServerBack(refreshAll);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());

/**
 * Load now, whenever `key` changes, and every few seconds: sooner while `isBusy`.
 * The old key's data stays until the new arrives, and a failed refresh keeps what there was.
 * @template T
 * @param {string} key Names what `load` loads.
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {object} [options]
 * @param {T} [options.first] Saves the first load.
 * @param {(data: T) => boolean} [options.isBusy]
 * @param {(data: T) => boolean} [options.isSettled] Then only `refreshAll` loads it again.
 * @param {boolean} [options.isFixed] It cannot change, so it is loaded only until the server answers.
 */
export function useData(key, load, { first, isBusy, isSettled, isFixed } = {}) {
  /** @type {{ key?: string, data?: T, error?: Problem }} */
  const initial = first === undefined ? {} : { key, data: first };
  const [state, setState] = useState(initial);

  useLayoutEffect(() => {
    const control = new AbortController();
    let [timer, latest] = [0, 0];

    /** @type {(data?: T, error?: Problem) => unknown} */
    function later(data, error) {
      if (isFixed && error?.status !== 0) return shown.delete(refresh);
      if (data !== undefined && isSettled?.(data)) return;
      const seconds = data !== undefined && isBusy?.(data) ? BUSY_SECONDS : IDLE_SECONDS;
      timer = window.setTimeout(() => document.hidden || refresh(), seconds * 1000);
    }

    async function refresh() {
      clearTimeout(timer);
      const turn = ++latest;
      const isWanted = () => turn === latest && !control.signal.aborted;
      try {
        const data = await load(control.signal);
        if (!isWanted()) return;
        setState({ key, data });
        later(data);
      } catch (error) {
        if (!isWanted()) return;
        if (!(error instanceof Problem)) throw error;
        setState((old) => ({ key, error, data: old.key === key ? old.data : undefined }));
        later(undefined, error);
      }
    }

    shown.add(refresh);
    if (state.key === key) later(state.data);
    else refresh();
    return () => {
      control.abort();
      clearTimeout(timer);
      shown.delete(refresh);
    };
  }, [key]);

  return { data: state.data, error: state.error, isCurrent: state.key === key };
}
