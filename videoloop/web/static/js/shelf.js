// One folder in the library: how much of it is indexed, the folders in it, and its own videos.

import { tableLink, watchLink } from "./address.js";
import { get } from "./api.js";
import { videoCards } from "./cards.js";
import { fill, h, icon } from "./dom.js";
import { plural } from "./format.js";
import { allJobs, prepare, watchJobs } from "./jobs.js";
import { byName } from "./names.js";
import { downloadNote } from "./readiness.js";
import { leftOut } from "./search.js";
import { button, paged, report } from "./widgets.js";

const RECOUNT_MS = 5000;
const isInside = (folder) => (one) => one.path.startsWith(`${folder.path}/`);
const folderLink = ({ id }) => `#/library/${id}`;

/** `served` is one that the server was given. If `wanted` is the id of a folder in it, that is shown. */
export function shelf(served, wanted, signal) {
  const top = { id: served.id, name: served.name, path: served.name };
  const folder = served.subfolders.find(({ id }) => id === wanted) ?? top;
  const above = [top, ...served.subfolders].filter((one) => isInside(one)(folder));
  const own = (list) => list.filter((one) => one.path === `${folder.path}/${one.name}`).sort(byName);
  const videos = served.videos.filter(isInside(folder));

  async function indexAll() {
    const note = downloadNote(["picture", "speech", "transcribe"]);
    if (!note || confirm(`${note} Go on?`)) await prepare("index", [folder.id]);
  }

  function subfolder(one) {
    const count = h("small", plural(served.videos.filter(isInside(one)).length, "video"));
    return h("li", h("a.card", { href: folderLink(one) }, icon("folder"), h("bdi.name", one.name), count));
  }

  const trail = above
    .sort((one, other) => one.path.length - other.path.length)
    .map((one) => [h("a.muted", { href: folderLink(one) }, one.name), " / "]);
  const cards = own(videos).map((video) => ({ ...video, isAdded: served.is_uploads }));
  return h(
    "section.shelf",
    h(
      "header",
      h("h2", { title: served.path }, trail, folder.name, tally(folder, videos.length, signal)),
      videos.length > 0 && button(".quiet.small", [icon("search"), "Index all"], indexAll),
      videos.length > 1 &&
        h("a.button.quiet.small", { href: watchLink(folder.id) }, icon("chat"), "Ask all videos"),
      videos.length > 1 && h("a.button.quiet.small", { href: tableLink(folder.id) }, icon("table"), "Table"),
    ),
    leftOut(served.warnings),
    paged(h("ul.folders"), own(served.subfolders), subfolder, `folders-${folder.id}`),
    videoCards(cards, { key: `videos-${folder.id}`, signal }),
    !videos.length && h("p.muted", `There is no video or sound file in ${served.path}.`),
  );
}

/** It is counted again, though not often, as the indexing that is left changes. */
function tally(folder, total, signal) {
  const element = h("small", plural(total, "video"));
  let [countedAt, isStale, wasLeft] = [0, true, null];

  async function count() {
    const left = allJobs().filter((job) => job.lane === "index" && job.state !== "failed").length;
    [isStale, wasLeft] = [isStale || left !== wasLeft, left];
    if (!total || !isStale || Date.now() - countedAt < (left ? RECOUNT_MS : 0)) return;
    [countedAt, isStale] = [Infinity, false];
    const indexed = await get(`folders/${folder.id}/indexed`, {}, signal);
    fill(element, `${plural(total, "video")}, ${indexed.toLocaleString("en")} indexed`);
    countedAt = Date.now();
  }

  // A file that was moved or copied keeps its index, which is known only once it is opened.
  addEventListener("found-indexed", () => (isStale = true), { signal });
  watchJobs(() => count().catch(report), signal);
  count().catch(report);
  return element;
}
