// Adding files, by dropping them anywhere on the page or by choosing them.

import { get, Unreachable, url } from "./api.js";
import { h } from "./dom.js";
import { bar, iconButton, report, spinner, toast } from "./widgets.js";

export function acceptDrops() {
  const overlay = document.querySelector("#drop");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    overlay.hidden = false;
  });
  overlay.addEventListener("dragleave", () => (overlay.hidden = true));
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

async function addFiles(files) {
  const { max_upload } = await get("library");
  const leaving = (event) => event.preventDefault(); // The browser then asks before it cuts an upload short.
  addEventListener("beforeunload", leaving);
  // Subtitles, being small, then find their video already there.
  for (const file of files.toSorted((a, b) => b.size - a.size)) {
    // The server refuses too, but a browser that is still sending may never read why.
    if (file.size > max_upload) {
      toast(
        `${file.name} is past the limit of ${max_upload / 1e9} GB. Serve its folder, or raise --max-upload.`,
      );
    } else {
      await send(file).then(added, report);
    }
  }
  removeEventListener("beforeunload", leaving);
}

function added({ name, warning }) {
  if (warning) toast(warning);
  else toast(`Added ${name}`, "good");
  dispatchEvent(new Event("library-changed"));
}

/** `fetch` cannot report an upload's progress. */
function send(file) {
  const [request, progress] = [new XMLHttpRequest(), bar(0)];
  const cancel = iconButton("close", "Cancel", () => request.abort());
  const shown = h("div.toast.card", spinner(), h("div", h("p", `Adding ${file.name}`), progress), cancel);
  document.querySelector("#toasts").append(shown);
  return new Promise((resolve, reject) => {
    request.upload.onprogress = (event) => (progress.value = event.loaded / (event.total || 1));
    request.onload = () =>
      request.status === 201 ? resolve(request.response) : reject(new Error(request.response?.error));
    request.onerror = () => reject(new Unreachable());
    request.onabort = () => reject(new DOMException("Cancelled", "AbortError"));
    request.open("POST", url("uploads", { name: file.name }));
    request.responseType = "json";
    request.send(file);
  }).finally(() => shown.remove());
}
