// A folder's table: a row for each video and a column for each question, beside a player for its cells.

import { watchLink } from "./address.js";
import { answer, markdown, toneOf } from "./answer.js";
import { get, remove } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { formsButton } from "./downloads.js";
import { clock, plural } from "./format.js";
import { describe, isActive, jobNamed, order, stop, watchJobs } from "./jobs.js";
import { byName, fileName, pathOf } from "./names.js";
import { videoPlayer } from "./player.js";
import { modelName, readiness } from "./readiness.js";
import { leftOut } from "./search.js";
import { numbered } from "./timeline.js";
import { bar, button, empty, iconButton, notice, report, spinner } from "./widgets.js";

const FORMS = { ".csv": "A spreadsheet", ".html": "A web page, with each cell's evidence" };
const NO_ANSWERS =
  "There are no answers from this model with these settings. Any others are kept with their videos.";
const FILLED_UNASKED = 10;
const TIMES_SHOWN = 6;

export async function tableView({ id }, signal) {
  const [path, jobId] = [`tables/${id}`, `table-${id}`];
  let table = await get(path, {}, signal);
  const folder = (await get(`folders/${id}`, {}, signal)) ?? { name: "an empty folder" };
  const player = videoPlayer({ signal });
  const box = h("textarea", { rows: 2, dir: "auto", placeholder: "What is it about?\nWho speaks?" });
  const cap = h("input", { type: "number", min: 0, step: "any", placeholder: "none" });
  const limit = h("label.cap", { hidden: readiness.model === "local" }, "Spending cap in $ ", cap);
  const [actions, status, rows] = [h("div.tools"), h("div"), h("tbody")];
  const [columns, detail] = [h("thead"), h("div.detail", empty("play", "Click a cell to see its evidence"))];
  let loadedFor, loading;

  async function fillIn() {
    const questions = box.value.split("\n").filter((line) => line.trim());
    const lacks = (row) =>
      questions.some((text) => !row.cells.some((one) => one.question === text && one.html));
    const count = table.rows.filter(lacks).length;
    const warning = `This asks ${modelName(readiness.model)} about ${plural(count, "video")}. Go on?`;
    if (!cap.reportValidity() || (count > FILLED_UNASKED && !confirm(warning))) return;
    await order(path, { questions, spending_cap: cap.value ? cap.valueAsNumber : null });
    saveDraft(null);
    await refresh(true);
  }

  /** `questions` is null once they are the table's own. */
  function saveDraft(questions) {
    sessionStorage.setItem(path, JSON.stringify([questions, cap.value]));
  }

  async function discard() {
    if (!confirm("Delete this table? Its answers stay with their videos.")) return;
    await remove(path);
    box.value = "";
    saveDraft(null);
    await refresh(true);
  }

  /** Shows a cell's evidence, and plays one of its moments if given. */
  function choose({ video }, cell, moment) {
    const pictured = { ...video, has_picture: true, fingerprint: cell.run_id };
    const moments = cell.moments.map((one) => ({
      ...one,
      video: pictured,
      instant: (one.start + one.end) / 2,
    }));
    const play = ({ start }) => player.open(video.id, start);
    fill(
      detail,
      h("div.question", h("h3", { dir: "auto" }, cell.question)),
      answer({ ...cell, moments }, { words: cell.words, about: video, play }),
      h("p.receipt", cell.receipt),
      cell.warnings.map((text) => notice(".warn", text)),
      h("a.button.small", { href: watchLink(video.id, { run: cell.run_id }) }, "See the steps"),
    );
    player.mark({ moments: numbered({ ...cell, moments }) });
    if (!moment) detail.scrollIntoView({ block: "nearest" });
    player.open(video.id, (moment ?? moments[0])?.start, Boolean(moment));
  }

  function cellOf(row, cell) {
    if (!cell.run_id) return h("td.muted", "–");
    const play = (moment) => choose(row, cell, moment);
    const times = cell.moments.slice(0, TIMES_SHOWN).map((moment) => {
      const [tone, symbol] = cell.found ? toneOf(moment) : ["plain", "search"];
      const attributes = { title: `${moment.label}: ${moment.note}`, onclick: () => play(moment) };
      return h(`button.pill.${tone}`, attributes, icon(symbol), clock(moment.start));
    });
    const more = cell.warnings.length ? [icon("alert"), plural(cell.warnings.length, "caveat")] : "Details";
    return h(
      "td",
      { onclick: ({ target }) => target.closest("a, button") || choose(row, cell) },
      cell.found ? markdown(cell.html, play) : h("p.muted", cell.words.not_found),
      h(
        "p.times",
        times,
        h(`button.pill${cell.warnings.length ? ".warn" : ""}`, { onclick: () => play() }, more),
      ),
    );
  }

  function draw() {
    const job = jobNamed(jobId);
    const cost = table.rows.reduce((sum, row) => sum + row.cost, 0);
    redraw(actions, [isActive(job), table.questions, cost], () => [
      h("small", [modelName(readiness.model), cost && `$${cost.toFixed(2)}`].filter(Boolean).join(" · ")),
      table.questions.length > 0 && formsButton("Export", FORMS, `${path}/export`),
      table.questions.length > 0 && !isActive(job) && iconButton("trash", "Delete this table", discard),
      isActive(job)
        ? button("", [icon("stop"), "Stop"], () => stop([jobId]))
        : button(".primary", "Fill in", fillIn),
    ]);
    const isBlank = table.questions[0] && !table.rows.some((row) => row.cells.some((one) => one.html));
    redraw(status, [job, table.warnings, isBlank], () => [
      isBlank && !job && !table.warnings.length && notice("", NO_ANSWERS),
      isActive(job) && notice("", [spinner(), " ", describe(job), bar(job.fraction), job.notices.join(" ")]),
      job?.error && notice(".bad", job.error),
      leftOut(table.warnings),
    ]);
    redraw(columns, table.questions, () =>
      h(
        "tr",
        ["Video", ...table.questions].map((text) => h("th", { dir: "auto" }, text)),
      ),
    );
    const named = table.rows.map((row) => ({ ...row, name: pathOf(row.video) })).sort(byName);
    named.forEach((row, place) =>
      redraw(rows.children[place] ?? rows.appendChild(h("tr")), row, () => [
        h("th", h("a", { href: watchLink(row.video.id) }, fileName(row.video)), h("p.toned.bad", row.error)),
        row.cells.map((cell) => cellOf(row, cell)),
      ]),
    );
    [...rows.children].slice(named.length).forEach((gone) => gone.remove());
  }

  async function refresh(anyway) {
    const progress = JSON.stringify([jobNamed(jobId)?.state, jobNamed(jobId)?.steps]);
    if (anyway) await loading;
    if (!loading && (anyway || progress !== (loadedFor ??= progress))) {
      loadedFor = progress;
      table = await (loading = get(path, {}, signal).finally(() => (loading = null)));
    }
    draw();
  }

  document.title = `Table of ${folder.name} · VideoLoop`;
  const [draft, dollars = ""] = JSON.parse(sessionStorage.getItem(path)) ?? [];
  [box.value, cap.value] = [draft ?? table.questions.join("\n"), dollars];
  watchJobs(() => refresh().catch(report), signal);
  await refresh();
  if (folder.first) player.open(folder.first, 0, false);
  const asking = h("label", "Questions for every video, one on each line", box);
  const form = h("div.card.asking", { oninput: () => saveDraft(box.value) }, asking, limit, actions);
  const grid = h("div.card.scroll", h("table", columns, rows));
  return h(
    "div.tabulation",
    h("div.sheet", h("h1", `Table of ${folder.name}`), form, status, grid),
    h("aside", player.element, detail),
  );
}
