// An archive is sent whole. The calls that the server found in it then take its row.

/** @typedef {{ id: number | string, drop: object, only?: number[] }} Upload */
/**
 * @typedef {object} Item
 * @property {string} name
 * @property {string | null} job
 * @property {boolean} duplicate
 * @property {{ code: string, message: string } | null} error
 * @property {number | null} retry_after
 * @property {string[]} [files]
 * @property {string[]} [missing_legs]
 */

/**
 * Put the batch's answer among a drop's uploads. `archive.only` has the calls that were sent again.
 * @type {(uploads: Upload[], archive: Upload, answer: { items: Item[] }) => Upload[]}
 */
export function withMembers(uploads, archive, { items }) {
  const members = items.map((item, at) => memberOf(archive, item, archive.only?.[at] ?? at));
  if (!archive.only) return uploads.toSpliced(uploads.indexOf(archive) + 1, 0, ...members);
  const fresh = new Map(members.map((member) => [member.id, member]));
  return uploads.map((upload) => fresh.get(upload.id) ?? upload);
}

/** @type {(archive: Upload, item: Item, position: number) => Upload} */
const memberOf = (archive, item, position) => ({
  id: `${archive.id}/${position}`,
  archive,
  position,
  drop: archive.drop,
  name: item.name,
  size: 0,
  legs: item.files,
  missing: item.missing_legs,
  ...(item.job
    ? { state: "accepted", duplicate: item.duplicate, job: { ...item, id: item.job, progress: 0 } }
    : {
        state: item.retry_after ? "stopped" : "refused",
        reason: item.error?.message,
        code: item.error?.code,
      }),
});
