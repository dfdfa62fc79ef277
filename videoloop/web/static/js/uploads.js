// Adding files, by dropping them anywhere on the page or by choosing them.

import { watchLink } from "./address.js";
import { get, remove, Unreachable, url } from "./api.js";
import { h } from "./dom.js";
import { bar, button, iconButton, notice, report, spinner, toast } from "./widgets.js";

export function acceptDrops() {
  const overlay = document.querySelector("#drop");
  let fading; // A drag can end with no event at all. While it lasts, "dragover" keeps coming.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    overlay.hidden = false;
    clearTimeout(fading);
    fading = setTimeout(() => (overlay.hidden = true), 700);
  });
  addEventListener("drop", (event) => {
    overlay.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const files = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
    if (files.length < items.length)
      toast("A folder cannot be dropped. Drop the files in it, or give it to videoloop serve.");
    addFiles(files.map((item) => item.getAsFile())).catch(report);
  });
  // A browser offers a dragged thumbnail as a file.
  addEventListener("dragstart", (event) => event.dataTransfer.files.length && event.preventDefault());
}

export function filePicker() {
  function onchange({ target }) {
    addFiles([...target.files]).catch(report);
    target.value = "";
  }
  return h("input", { type: "file", multiple: true, hidden: true, onchange });
}

let videosSent;

async function addFiles(files) {
  const { max_upload } = await get("library");
  const leaving = (event) => event.preventDefault(); // The browser then asks before it cuts an upload short.
  addEventListener("beforeunload", leaving);
  const refused = [];
  // Subtitles go to the video that came last under their name, so videos go first.
  for (const file of files.toSorted((a, b) => isSubtitles(a) - isSubtitles(b))) {
    const video = isSubtitles(file) && refused.find((name) => file.name.startsWith(stem(name)));
    try {
      if (video) throw new Error(`${file.name} was not added, since ${video} was not.`);
      // The server refuses too, but a browser that is still sending may never read why.
      if (file.size > max_upload) {
        const limit = `${max_upload / 1e9} GB`;
        throw new Error(
          `${file.name} is past the limit of ${limit}. Serve its folder, or raise --max-upload.`,
        );
      }
      if (isSubtitles(file)) await videosSent; // Their video may be on its way from an earlier drop.
      const adding = add(file);
      if (!isSubtitles(file)) videosSent = Promise.allSettled([videosSent, adding]);
      await adding;
    } catch (error) {
      if (!isSubtitles(file)) refused.push(file.name);
      report(error);
    }
  }
  removeEventListener("beforeunload", leaving);
}

const isSubtitles = (file) => /\.(srt|vtt|ass|ssa|ttml|sbv)$/i.test(file.name);
const stem = (name) => name.replace(/\.[^.]*$/, "");

async function add(file, replace) {
  try {
    const added = await send(file, replace);
    if (added.warning) toast(added.warning, "warn");
    else if (added.video) toast(`Added ${file.name} to ${added.video.name}`, "good", opener(added.video));
    else await announce(added);
    dispatchEvent(new Event("library-changed"));
  } catch (error) {
    if (error.status !== 409) throw error;
    if (confirm(error.message)) await add(file, 1);
  }
}

const opener = (video) => h("a.button.small", { href: watchLink(video.id) }, "Open");

/** With what its owner would not expect of it. */
async function announce(video) {
  const facts = await get(`videos/${video.id}`).catch((error) => ({ damage: error.message }));
  const { damage, added_subtitles = [] } = facts;
  toast(
    damage ? `Added ${video.name}. ${damage}` : `Added ${video.name}`,
    damage ? "warn" : "good",
    opener(video),
  );
  for (const name of added_subtitles) {
    toast(`${video.name} takes its words from ${name}, which was added earlier.`, "warn", deleteButton(name));
  }
}

export function deleteButton(subtitles) {
  return button(".quiet.small", `Delete ${subtitles}`, async () => {
    if (!confirm(`Delete the subtitles ${subtitles}?`)) return;
    await remove("subtitles", { name: subtitles });
    dispatchEvent(new Event("library-changed"));
  });
}

export function unusedSubtitles(names) {
  const text = "These subtitles belong to no video. One that is added under their name will use them.";
  return names.length > 0 && notice(".warn", text, names.map(deleteButton));
}

/** `fetch` cannot report an upload's progress. */
function send(file, replace) {
  const [request, progress] = [new XMLHttpRequest(), bar(0)];
  const cancel = iconButton("close", "Cancel", () => request.abort());
  const shown = h("div.toast", spinner(), h("div", h("p", `Adding ${file.name}`), progress), cancel);
  document.querySelector("#toasts").append(shown);
  return new Promise((resolve, reject) => {
    request.upload.onprogress = (event) => (progress.value = event.loaded / (event.total || 1));
    request.onload = () => {
      const { status, response } = request;
      if (status === 201) resolve(response);
      else reject(Object.assign(new Error(response?.error), { status }));
    };
    request.onerror = () => reject(new Unreachable());
    request.onabort = () => reject(new DOMException("Cancelled", "AbortError"));
    request.open("POST", url("uploads", { name: file.name, replace }));
    request.responseType = "json";
    request.send(file);
  }).finally(() => shown.remove());
}
