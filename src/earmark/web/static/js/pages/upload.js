import { canWrite, get, keepFresh } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { empty, notice, pageHead } from "../ui.js";
import { dropCard } from "../work/dropcard.js";
import { fromDrop, fromPicker } from "../work/gather.js";
import { askAboutLegs, pair } from "../work/legs.js";
import { optionsForm } from "../work/options.js";
import { addDrop, changes, drops } from "../work/uploads.js";

export default async function upload({ signal }) {
  if (!canWrite()) {
    const advice = "Ask whoever runs earmark for your company for a key that can also write.";
    return [pageHead("Upload"), h("div", { class: "card" }, empty("upload", "Your key can only read", advice))];
  }
  const options = optionsForm((await get("/v1/profiles", {}, signal)).items);
  const problem = h("div", { hidden: true, role: "alert" });

  async function take({ files, passedOver }) {
    problem.hidden = files.length > 0;
    if (!files.length) return fill(problem, notice("warn", "There are no recordings in that folder. Notes, pictures and hidden files are passed over."));
    const { legs: typed, ...chosen } = options.read();
    const legs = typed?.length ? typed : await askAboutLegs(files);
    addDrop({ files: pair(files, legs), passedOver }, legs.length ? { ...chosen, legs } : chosen);
  }

  return [
    pageHead("Upload", "Set the options, then add your recordings. They go on uploading while you look at other pages."),
    options.element,
    dropZone(take, signal),
    problem,
    progress(signal),
  ];
}

function dropZone(take, signal) {
  function picker(text, kind, props) {
    const input = h("input", { type: "file", hidden: true, ...props });
    input.addEventListener("change", () => {
      if (input.files.length) take(fromPicker(input.files));
      input.value = ""; // Or the same file could not be chosen again.
    });
    return [input, h("button", { class: kind, onclick: () => input.click() }, text)];
  }

  const zone = h("div", { class: "dropzone empty" },
    icon("upload"),
    h("h2", null, "Drop files or folders here"),
    h("p", null, "Audio or video: WAV, MP3, MP4, telephone formats and most others, also in ZIP or tar files."),
    h("div", { class: "row" },
      picker("Choose files", "primary", { multiple: true }),
      picker("Choose a folder", "", { webkitdirectory: true })));

  // The whole window takes a drop: beside the zone, the browser would open the file instead.
  const onDrag = (type, listener) => addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    listener?.(event);
  }, { signal });
  onDrag("dragover");
  onDrag("dragleave");
  onDrag("drop", (event) => fromDrop(event.dataTransfer).then(take));
  return zone;
}

function progress(signal) {
  const element = h("div", { class: "stack" });
  const cards = new Map();
  let isFirstRefresh = true;

  function draw() {
    const added = drops.filter((drop) => !cards.has(drop));
    added.forEach((drop) => cards.set(drop, dropCard(drop)));
    element.prepend(...added.map((drop) => cards.get(drop).element));
    cards.forEach((card) => card.draw());
    // On a small screen, nothing would seem to happen.
    if (added.length) element.querySelector(".summary").scrollIntoView({ block: "nearest" });
  }

  draw();
  changes.addEventListener("change", draw, { signal });
  keepFresh(async () => {
    // On another page, even a finished job may have been replayed or deleted.
    for (const card of cards.values()) await card.refresh(signal, isFirstRefresh);
    isFirstRefresh = false;
  }, 1.5, signal);
  return element;
}
