// Correcting a call's name, date, external id and metadata.

import { useState } from "preact/hooks";
import { path, request } from "../api.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { input, metadataFields, readMetadata, useFields } from "../view/forms.js";
import { remark } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { asText } from "./parts.js";

/** @import { Call } from "../types.js" */

/** A moment as a datetime-local field has it: in the user's time zone. @param {string} iso */
function localTime(iso) {
  const moment = new Date(iso);
  const shifted = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace(/:00$/, "");
}

/** @param {Call} call */
export function correctDetails(call) {
  const before = {
    name: call.name,
    recorded_at: localTime(call.recorded_at),
    external_id: call.external_id ?? "",
  };
  const pairsBefore = Object.entries(call.metadata).map(([key, value]) => [key, asText(value)]);

  /**
   * Only what was changed is sent. The rest keeps its type, and other people's changes stay.
   * @type {(values: typeof before, pairs: string[][]) => Promise<void>}
   */
  async function save({ name, recorded_at, external_id }, pairs) {
    const typed = readMetadata(pairs);
    /** @type {(rows: string[][], row: string[]) => boolean} */
    const has = (rows, [key, value]) => rows.some((row) => row[0] === key && row[1] === value);
    const removed = pairsBefore.filter((row) => !has(pairs, row)).map(([key]) => [key, null]);
    const added = pairs.filter((row) => !has(pairsBefore, row)).map(([key]) => key.trim());
    const body = {
      ...(name !== before.name && { name: name.trim() }),
      ...(recorded_at !== before.recorded_at && { recorded_at: new Date(recorded_at) }),
      ...(external_id !== before.external_id && { external_id: external_id.trim() || null }),
      metadata: Object.fromEntries([
        ...removed,
        ...Object.entries(typed).filter(([key]) => added.includes(key)),
      ]),
    };
    await request("PATCH", path`/v1/calls/${call.id}`, { body });
    toast("The details are saved.");
  }

  return openDialog("Edit the call's details", function Details({ close }) {
    const { values, bind } = useFields(before);
    const [pairs, setPairs] = useState(pairsBefore);
    const time = {
      type: "datetime-local",
      step: 1,
      min: "1901-01-01T00:00",
      max: "2998-12-31T00:00",
    };
    const fields = [
      input("Name", { ...bind("name"), required: true, maxlength: 1024, dir: "auto" }),
      input(
        "Date and time of the call",
        { ...bind("recorded_at"), ...time, required: true },
        "In your time zone.",
      ),
      input(
        "External id",
        { ...bind("external_id"), maxlength: 255, dir: "auto" },
        "Your own id for the call.",
      ),
      metadataFields(pairs, setPairs, { hint: "Empty a value to remove its key." }),
      remark("Nothing is transcribed or billed again."),
    ];
    return dialogForm(close, fields, { confirm: "Save", work: () => save(values, pairs) });
  });
}
