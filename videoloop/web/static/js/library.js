// The library: folders and their videos, under a search of their names and of what is in them.

import { watchLink } from "./address.js";
import { get } from "./api.js";
import { videoCards } from "./cards.js";
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { byName, hasWords } from "./names.js";
import { downloadNote, modelName, readiness } from "./readiness.js";
import { leftOut, searchPanel } from "./search.js";
import { shelf } from "./shelf.js";
import { filePicker, unusedSubtitles } from "./uploads.js";
import { button, empty, labelled, report } from "./widgets.js";

/** With an `id`, it shows that folder alone. */
export async function libraryView({ id, query }, signal) {
  document.title = "Library · VideoLoop";
  const picker = filePicker();
  const addButton = (kind) => button(kind, labelled("plus", "Add a video"), () => picker.click());
  const shelves = h("div.shelves");
  let library = await get("library", {}, signal);
  let showing, matching; // They end the loading and polling of cards that have been replaced.

  const search = searchPanel({
    within: id,
    query,
    hint: id ? "Search this folder" : "Search all videos",
    play: (moment) => (location.hash = watchLink(moment.video.id, { t: moment.start, play: 1 })),
    namesVideos: true,
    filesNamed,
    signal,
  });
  search.form.append(addButton(""));

  function filesNamed(words) {
    matching?.abort();
    const inside = library.folders.flatMap((one) => one.subfolders).find((one) => one.id === id);
    const videos = library.folders
      .filter((folder) => !id || inside || folder.id === id)
      .flatMap((folder) => folder.videos.map((video) => ({ ...video, isAdded: folder.is_uploads })))
      .filter((video) => words && video.path.startsWith(inside ? `${inside.path}/` : ""))
      .filter((video) => hasWords(video.path, words))
      .sort((one, other) => one.name.length - other.name.length || byName(one, other));
    if (!videos.length) return null;
    const until = AbortSignal.any([signal, (matching = new AbortController()).signal]);
    const heading = h("h2", "By name", h("small", plural(videos.length, "video")));
    return h("section.shelf.by-name", heading, videoCards(videos, { namesFolders: true, signal: until }));
  }

  function draw() {
    showing?.abort();
    const until = AbortSignal.any([signal, (showing = new AbortController()).signal]);
    const folders = library.folders.filter((folder) => folder.videos.length || !folder.is_uploads);
    const hasVideos = folders.some((folder) => folder.videos.length);
    const holder = folders.find((one) => [one, ...one.subfolders].some((folder) => folder.id === id));
    const shown = holder ? [holder] : folders.toSorted((one, other) => other.is_uploads - one.is_uploads);
    search.element.hidden = !hasVideos;
    fill(
      shelves,
      unusedSubtitles(library.unused_subtitles),
      hasVideos ? shown.map((one) => shelf(one, id, until)) : welcome(folders, addButton(".primary")),
    );
  }

  async function refresh() {
    library = await get("library", {}, signal);
    draw();
    search.showFiles();
  }

  draw();
  addEventListener("library-changed", () => refresh().catch(report), { signal });
  addEventListener("search-wanted", search.focus, { signal });
  return h("div.page.library", h("h1.unseen", "Library"), search.element, shelves, picker, colophon());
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
