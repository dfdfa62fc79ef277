// The list of running and waiting work, behind the button at the top of every page.

import { tableLink, watchLink } from "./address.js";
import { remove } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { allJobs, describe, isActive, order, pollJobs, stop, watchJobs } from "./jobs.js";
import { pathOf } from "./names.js";
import { bar, button, iconButton, spinner } from "./widgets.js";

const MOST_SHOWN = 50;
const TITLES = { question: "Question", index: "Indexing", transcribe: "Transcribing", table: "Table" };

export function showActivity() {
  const [opener, panel] = ["#activity-button", "#activity"].map((id) => document.querySelector(id));
  panel.addEventListener("click", (event) => event.target.closest("a") && panel.hidePopover());
  watchJobs(() => {
    const jobs = allJobs();
    const shown = jobs
      .toSorted((a, b) => (a.state === "queued") - (b.state === "queued"))
      .slice(0, MOST_SHOWN);
    const counts = [jobs.filter(isActive).length, jobs.filter((job) => job.state === "failed").length];
    redraw(opener, counts, () => label(...counts));
    redraw(panel, [counts, shown.map((job) => [job.id, job.state])], () => list(shown, jobs));
    panel.querySelectorAll(".job-state").forEach((state, place) => {
      const job = shown[place];
      fill(state, h("p", describe(job)), job.activity && bar(job.fraction));
    });
  });
}

function label(active, failed) {
  if (active) return [spinner(), `${active} working`];
  return failed ? h("span.toned.bad", icon("alert"), `${failed} failed`) : [icon("list"), "Activity"];
}

function list(shown, jobs) {
  const active = jobs.filter(isActive).map((job) => job.id);
  const failed = jobs.filter((job) => job.state === "failed" && job.lane !== "question");
  return [
    h(
      "header",
      h("h2", "Activity"),
      active.length > 1 && button(".quiet.small", "Stop all", () => stop(active)),
      failed.length > 1 && button(".quiet.small", "Dismiss failed files", () => dismiss(failed)),
    ),
    h("ul", shown.map(row)),
    !jobs.length && h("p.muted", "Nothing is running. Questions, indexing and transcription appear here."),
    jobs.length > shown.length && h("p.muted", `And ${jobs.length - shown.length} more.`),
  ];
}

function row(job) {
  const href = (job.lane === "table" ? tableLink : watchLink)(job.video.id, {
    run: job.lane === "question" && job.id,
  });
  const title = job.asked?.question ?? `${TITLES[job.lane]}: ${pathOf(job.video)}`;
  return h(
    `li.job.${job.state}`,
    h("div", h("a", { href, dir: "auto" }, title), h("div.job-state")),
    isActive(job) ? iconButton("stop", "Stop", () => stop([job.id])) : retryButtons(job),
  );
}

export function retryButtons(job) {
  return [
    button(".small", "Try again", () => order(`jobs/${job.id}/retry`)),
    iconButton("close", "Dismiss", () => dismiss([job])),
  ];
}

export async function dismiss(jobs) {
  for (const job of jobs) await remove(`jobs/${job.id}`);
  await pollJobs();
}
