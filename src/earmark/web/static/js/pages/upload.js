import { h } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { canWrite, get } from "../api.js";
import { useData } from "../view/data.js";
import { html, mount } from "../view/html.js";
import { empty, icon, notice, pageHead } from "../view/parts.js";
import { askAboutLists } from "../work/calllist.js";
import { DropCard } from "../work/dropcard.js";
import { fromDrop, fromPicker } from "../work/gather.js";
import { askAboutLegs, pair } from "../work/legs.js";
import { useOptions } from "../work/options.js";
import { addDrop, changes, drops } from "../work/uploads.js";

/** @import { Drop, Find, Profile, RedactionSettings, Visit } from "../types.js" */
/** @typedef {{ files: Find[], lists: Find[], passedOver: number }} Gathered */
/** @typedef {[{ items: Profile[] }, RedactionSettings]} Settings */

/** @type {(signal: AbortSignal) => Promise<Settings>} */
const load = (signal) =>
  Promise.all([get("/v1/profiles", {}, signal), get("/v1/redaction", {}, signal)]);

/** @param {Visit} visit */
export default async function upload({ signal }) {
  if (canWrite()) return mount(h(UploadPage, { first: await load(signal) }), signal);
  const advice = "An administrator can give you a role or a key that can upload.";
  return mount(
    html`${pageHead("Upload")}<div class="card">${empty("upload", "You can only read", advice)}</div>`,
    signal,
  );
}

/** @param {{ first: Settings }} props */
function UploadPage({ first }) {
  // Kept current, since the page says what will be redacted.
  const { data: [profiles, redaction] = first } = useData("settings", load, { first });
  const options = useOptions(profiles.items, redaction.delete_originals);
  const [problem, setProblem] = useState("");

  /** @param {Gathered} gathered */
  async function take({ files, lists, passedOver }) {
    const { fields, legs: typed, list, unpicked } = options.read();
    if (!files.length && lists.length) {
      options.setList(lists[0].file);
      throw new Error("That is a call list. Now add the recordings that it describes.");
    }
    if (!files.length) {
      throw new Error(
        "There are no recordings in that folder. Notes, pictures and hidden files are passed over.",
      );
    }
    // A call list, also one in an archive, may give each call its own value.
    if (unpicked.length && !list && !lists.length && !files.some(({ isArchive }) => isArchive)) {
      throw new Error(`Choose a value for “${unpicked[0]}”, then add the recordings again.`);
    }
    const legs = typed.length ? typed : await askAboutLegs(files);
    if (!legs) return;
    const calls = pair(files, legs);
    const used = list ? [{ name: list.name, file: list }] : lists;
    const listed = used.length
      ? await askAboutLists(used, calls, legs)
      : { files: calls, absent: [], notes: [] };
    if (!listed) return;
    // A list that was chosen apart may describe more than this upload, and then nothing is missing.
    const all = list ? listed.files : [...listed.files, ...listed.absent];
    addDrop(
      { files: all, passedOver, notes: listed.notes },
      legs.length ? { ...fields, legs } : fields,
    );
  }

  /** @param {Gathered} gathered */
  const onFiles = (gathered) => {
    setProblem("");
    take(gathered).catch((error) => setProblem(error.message));
  };
  return html`
    ${pageHead("Upload", "Set the options, then add your recordings. They go on uploading while you look at other pages.")}
    ${options.form}
    ${options.summary}
    ${h(DropZone, { onFiles })}
    <div role="alert" hidden=${!problem}>${problem && notice("warn", problem)}</div>
    <${Drops} />`;
}

/** @param {{ onFiles: (gathered: Gathered) => void }} props */
function DropZone({ onFiles }) {
  const [isOver, setOver] = useState(false);
  // The whole window takes a drop: beside the zone, the browser would open the file instead.
  useLayoutEffect(() => {
    const control = new AbortController();
    /** @param {DragEvent} event */
    function onDrag(event) {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") fromDrop(event.dataTransfer).then(onFiles);
    }
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, onDrag, { signal: control.signal });
    }
    return () => control.abort();
  }, [onFiles]);

  return html`
    <div class="dropzone empty ${isOver ? "over" : ""}">
      ${icon("upload")}
      <h2>Drop files or folders here</h2>
      <p>Audio or video: WAV, MP3, MP4, telephone formats and most others, also in ZIP or tar files.</p>
      <div class="row">
        ${h(Picker, { text: "Choose files", isFolder: false, onFiles })}
        ${h(Picker, { text: "Choose a folder", isFolder: true, onFiles })}
      </div>
    </div>`;
}

/** @param {{ text: string, isFolder: boolean, onFiles: (gathered: Gathered) => void }} props */
function Picker({ text, isFolder, onFiles }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  /** @param {{ currentTarget: HTMLInputElement }} event */
  function onChange({ currentTarget }) {
    if (currentTarget.files?.length) onFiles(fromPicker(currentTarget.files));
    currentTarget.value = ""; // Or the same file could not be chosen again.
  }
  return html`
    <input type="file" hidden ref=${input} multiple=${!isFolder} webkitdirectory=${isFolder} onChange=${onChange} />
    <button class=${isFolder ? "" : "primary"} onClick=${() => input.current?.click()}>${text}</button>`;
}

function Drops() {
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const onChange = () => redraw({});
    changes.addEventListener("change", onChange);
    return () => changes.removeEventListener("change", onChange);
  }, []);
  const seen = useRef(drops.length);
  useLayoutEffect(() => {
    // On a small screen, nothing would seem to happen.
    if (drops.length > seen.current)
      document.querySelector(".drop .summary")?.scrollIntoView({ block: "nearest" });
    seen.current = drops.length;
  });
  return drops.map((/** @type {Drop} */ drop) => h(DropCard, { drop, key: drop.key }));
}
