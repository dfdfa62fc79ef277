// The library: each folder's videos, under a search of them all.

import { watchLink } from "./address.js";
import { get } from "./api.js";
import { videoCards } from "./cards.js";
import { fill, h, icon } from "./dom.js";
import { plural } from "./format.js";
import { prepare } from "./jobs.js";
import { downloadNote, modelName, readiness } from "./readiness.js";
import { leftOut, searchPanel } from "./search.js";
import { filePicker } from "./uploads.js";
import { button, empty, labelled, report } from "./widgets.js";

export async function libraryView({ query }, signal) {
  document.title = "Library · VideoLoop";
  const picker = filePicker();
  const addButton = (kind) => button(kind, labelled("plus", "Add a video"), () => picker.click());
  const shelves = h("div.shelves");
  const open = (moment) => (location.hash = watchLink(moment.video.id, { t: moment.start, play: 1 }));
  const search = searchPanel({ query, hint: "Search all videos", play: open, namesVideos: true, signal });
  search.form.append(addButton(""));

  let showing; // Ends the loading and polling of cards that have been replaced.

  async function refresh() {
    showing?.abort();
    const until = AbortSignal.any([signal, (showing = new AbortController()).signal]);
    const { folders } = await get("library", {}, until);
    const hasVideos = folders.some((folder) => folder.videos.length);
    search.element.hidden = !hasVideos;
    const shown = folders.filter((folder) => folder.videos.length || !folder.is_uploads);
    fill(
      shelves,
      hasVideos ? shown.map((folder) => shelf(folder, until)) : welcome(shown, addButton(".primary")),
    );
  }

  await refresh();
  addEventListener("library-changed", () => refresh().catch(report), { signal });
  addEventListener("search-wanted", search.focus, { signal });
  return h("div.page.library", h("h1.unseen", "Library"), search.element, shelves, picker, colophon());
}

function shelf(folder, signal) {
  const count = folder.videos.length;
  async function indexAll() {
    const note = downloadNote(["picture", "speech", "transcribe"]);
    if (!note || confirm(`${note} Go on?`)) await prepare("index", [folder.id]);
  }
  return h(
    "section.shelf",
    h(
      "header",
      h(
        "h2",
        { title: folder.path },
        folder.is_uploads ? "Added here" : folder.name,
        h("small", plural(count, "video")),
      ),
      count > 0 && button(".quiet.small", labelled("search", "Index all"), indexAll),
      count > 1 && h("a.button.quiet.small", { href: watchLink(folder.id) }, icon("chat"), "Ask all videos"),
    ),
    leftOut(folder.warnings),
    count ? videoCards(folder, signal) : h("p.muted", `There is no video or sound file in ${folder.path}.`),
  );
}

function welcome(folders, addButton) {
  const searched = folders.map((folder) => folder.path).join(" or ");
  return h(
    "div.welcome",
    empty(
      "film",
      "Drop a video here to begin",
      h(
        "p",
        searched && `There is no video in ${searched}. `,
        "Any video or sound file will do, even one hours long.",
      ),
      leftOut(folders.flatMap((folder) => folder.warnings)),
      addButton,
      h("p", "To show a folder without copying it, run ", h("code", "videoloop serve ~/Videos")),
    ),
  );
}

function colophon() {
  const { model, problem } = readiness;
  const where = model === "local" ? "on this machine" : "which is sent the frames and words that it needs";
  const about =
    problem ?? `Questions are answered by ${modelName(model)}, ${where}. ${downloadNote(["question"])}`;
  return h("footer", about);
}
