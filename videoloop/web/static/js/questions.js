// Earlier questions, and those that wait for their turn.

import { watchLink } from "./address.js";
import { get } from "./api.js";
import { h, redraw } from "./dom.js";
import { when } from "./format.js";
import { allJobs, isActive, jobNamed, watchJobs } from "./jobs.js";
import { empty } from "./widgets.js";

const STATES = {
  answered: ["good", "Answered"],
  forced: ["warn", "Answered at a limit"],
  "not-found": ["plain", "Not found"],
  paused: ["warn", "Waiting for you"],
  running: ["seen", "Working"],
  stopping: ["seen", "Stopping"],
  queued: ["plain", "Queued"],
  interrupted: ["warn", "Stopped"],
  stopped: ["warn", "Stopped"],
  failed: ["bad", "Failed"],
};

export async function questionsView(address, signal) {
  document.title = "Questions · VideoLoop";
  const none = empty(
    "chat",
    "No questions yet",
    h("p", "Open a video and ask about it. Every question and its evidence will be kept here."),
    h("a.button", { href: "#/" }, "Go to the library"),
  );
  return h("div.page.narrow", h("h1", "Questions"), await questionList({ none, signal }));
}

/** Keeps itself up to date. With `about`, it lists only that video's. */
export async function questionList({ about, none, heading, signal }) {
  const element = h("div.questions");
  let known;

  async function refresh() {
    const jobs = allJobs().filter((job) => job.lane === "question");
    const latest = JSON.stringify(jobs.map((job) => [job.id, job.state, job.started]));
    if (latest === known) return;
    known = latest;
    const { runs } = await get("runs", {}, signal);
    const unborn = jobs.filter((job) => job.asked && !runs.some((run) => run.id === job.id)).reverse();
    const rows = [...unborn.map((job) => ({ ...job, question: job.asked.question })), ...runs]
      .filter((run) => !about || run.video.id === about)
      .map((run) => (isActive(jobNamed(run.id)) ? { ...run, state: jobNamed(run.id).state } : run));
    redraw(element, rows, () =>
      rows.length
        ? [
            heading,
            h(
              "ul.card",
              rows.map((run) => row(run, about)),
            ),
          ]
        : none,
    );
  }

  await refresh();
  watchJobs(() => refresh().catch(() => (known = null)), signal);
  return element;
}

function row(run, about) {
  const [tone, state] = STATES[run.state] ?? ["plain", run.state];
  const details = [
    !about && run.video.name,
    run.earlier?.length && "follow-up",
    run.created && when(run.created),
  ];
  return h(
    "li",
    h(
      "a",
      { href: watchLink(run.video.id, { run: run.id }) },
      h("strong", { dir: "auto" }, run.question),
      h(`span.pill.${tone}`, state),
      run.gist && h("span.gist", { dir: "auto" }, run.gist),
      h("small", details.filter(Boolean).join(" · ")),
    ),
  );
}
