// Search of one video, a folder or everything. Results come from what is indexed, and grow as more is.

import { remember } from "./address.js";
import { frameUrl, get } from "./api.js";
import { thumbnail } from "./cards.js";
import { fill, h, icon, redraw } from "./dom.js";
import { exportButton } from "./downloads.js";
import { plural, span } from "./format.js";
import { describe, isActive, jobNamed, prepare, stop, watchJobs } from "./jobs.js";
import { fileName } from "./names.js";
import { checkReadiness, downloadNote, purposesOfIndex, readiness } from "./readiness.js";
import { button, empty, notice, paged, report, spinner, waiting } from "./widgets.js";

const SOURCES = { picture: ["eye", "Shown"], speech: ["wave", "Said"], text: ["text", "On screen"] };
const REFRESH_MS = 8000;
const TYPING_MS = 150;
const INDEXED_UNASKED = 5; // More videos than this are hours of work, and wait for a click.

export function searchPanel({ within, query, hint, play, namesVideos, filesNamed, idle, onResults, signal }) {
  const box = h("input", {
    type: "search",
    placeholder: hint,
    "aria-label": hint,
    value: query.q,
    dir: "auto",
  });
  const choices = Object.entries(SOURCES).map(([value, [, name]]) => h("option", { value }, name));
  const source = h(
    "select",
    { "aria-label": "Where to look", onchange: submit },
    h("option", { value: "" }, "Anywhere"),
    choices,
  );
  source.value = Object.hasOwn(SOURCES, query.in ?? "") ? query.in : "";
  const form = h(
    "form.search-form",
    { role: "search", onsubmit: submit },
    h("div.field", icon("search"), box, source),
  );
  const every = h("input", { type: "checkbox", checked: Boolean(query.all), onchange: submit });
  const [files, summary, status, results] = [h("div"), h("div.tools"), h("div"), h("div.results")];
  const switcher = h(
    "label.row",
    { title: "Each time that the words are said or written" },
    every,
    "Every occurrence",
  );
  const element = h("div.search", form, files, h("div.row.about", switcher, summary), status, results);
  const showFiles = () => fill(files, filesNamed?.(box.value.trim()));
  let asked, found, asking, askedAt, wasIndexing, typing;

  async function submit(event) {
    event?.preventDefault();
    asked = { words: box.value.trim(), source: source.value, all: every.checked || null };
    if (event) remember({ q: asked.words, in: asked.words && asked.source, all: asked.words && asked.all });
    element.classList.toggle("has-query", Boolean(asked.words));
    asking?.abort();
    found = null;
    clearTimeout(typing);
    showFiles();
    draw();
    if (!asked.words) return;
    await search();
    // Downloads wait for a click. A reload starts nothing, and nor does a file's name.
    const isLight = found?.unindexed.length > 0 && found.unindexed.length <= INDEXED_UNASKED && !downloads();
    if (event && isLight && !files.firstChild) await index().catch(report);
  }

  async function search() {
    const mine = (asking = new AbortController());
    try {
      found = await get("search", { ...asked, within }, AbortSignal.any([signal, mine.signal]));
      const isSearched = (one) => (asked.source ? one === asked.source : !asked.all || one !== "picture");
      found.unindexed = found.unindexed.filter(({ sources }) => sources.some(isSearched));
    } catch (error) {
      if (error.name === "AbortError") return;
      found = { moments: [], unindexed: [], warnings: [error.message], hasFailed: true };
    }
    [asking, askedAt] = [null, Date.now()];
    draw();
  }

  const indexJobs = () => found.unindexed.map(({ id }) => jobNamed(`index-${id}`)).filter(Boolean);
  async function index() {
    const ids = found.unindexed.map(({ id }) => id);
    await prepare("index", ids);
    wasIndexing = ids.length; // Short work may have ended before any poll saw it.
  }

  const downloads = () => downloadNote(found.unindexed.flatMap(purposesOfIndex));

  function draw() {
    const active = found ? indexJobs().filter(isActive) : [];
    redraw(results, [asked, found?.moments, found?.unindexed.length > 0], () => {
      onResults?.(found?.moments ?? []);
      if (!asked.words) return idle;
      if (!found) return waiting("Searching");
      const build = (moment) => tile(moment, play, namesVideos);
      if (found.moments.length) return paged(h("ul.tiles"), found.moments, build, "hits");
      if (files.firstChild || found.hasFailed) return null;
      const title = found.unindexed.length ? "Nothing found so far" : "Nothing found";
      return empty("search", title, h("p", "Describe what is shown, or try words that are said or written."));
    });
    redraw(summary, [asked, found], () => found?.moments.length > 0 && summarise());
    redraw(
      status,
      [found?.warnings, found?.unindexed.length, active.length],
      () =>
        found && [
          leftOut(found.warnings),
          readiness.search_problem && notice(".warn", readiness.search_problem),
          found.unindexed.length > 0 && indexNotice(active),
        ],
    );
    const progress = status.querySelector(".progress");
    if (progress) fill(progress, describe(active.find((job) => job.state !== "queued") ?? active[0]));
  }

  function summarise() {
    const count = plural(found.moments.length, asked.all ? "occurrence" : "moment");
    return [
      h("small", count, found.unindexed.length > 0 && " so far"),
      exportButton("search/export", { query: { ...asked, within }, known: found.warnings }),
    ];
  }

  function indexNotice(active) {
    if (active.length) {
      const text = [spinner(), " Results will grow as the index is built. ", h("span.progress.muted")];
      return notice(
        "",
        text,
        button(".small", "Stop", () => stop(active.map((job) => job.id))),
      );
    }
    const subject = namesVideos
      ? `${plural(found.unindexed.length, "video")} ${found.unindexed[1] ? "are" : "is"} not`
      : "This video is not";
    const failure = indexJobs()[0]?.error;
    return notice(
      ".warn",
      `${subject} fully indexed. ${failure ?? downloads()}`,
      button(".small", "Index now", index),
    );
  }

  watchJobs(() => {
    if (!found || asking) return;
    const indexing = indexJobs().filter(isActive).length;
    const hasEnded = wasIndexing > indexing;
    wasIndexing = indexing;
    if (hasEnded) checkReadiness().catch(report);
    if (hasEnded || (indexing && Date.now() - askedAt > REFRESH_MS)) search();
    else draw();
  }, signal);
  box.addEventListener("input", (event) => {
    clearTimeout(typing);
    if (box.value) typing = setTimeout(showFiles, TYPING_MS);
    else submit(event);
  });
  submit();
  return { element, form, showFiles, focus: () => box.focus() };
}

export function leftOut(texts) {
  if (!texts.length) return null;
  if (texts.length === 1) return notice(".warn", texts[0]);
  const listed = texts.map((text) => h("p", text));
  return h("details.notice.warn", h("summary", `${texts.length} warnings about what is left out`), listed);
}

function tile(moment, play, namesVideos) {
  const { video } = moment;
  const [symbol, name] = SOURCES[moment.source];
  const still = thumbnail(video, video.has_picture && frameUrl(video, moment.instant));
  return h(
    "li",
    h(
      "button.tile",
      { onclick: () => play(moment) },
      h("span.picture", still, h("time.badge", span(moment.start, moment.end))),
      namesVideos && fileName(video),
      h("span.status", h(`span.toned.${moment.source === "speech" ? "heard" : "seen"}`, icon(symbol), name)),
      moment.text && h("span.quote", { dir: "auto" }, moment.text),
    ),
  );
}
