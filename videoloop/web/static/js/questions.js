// Earlier conversations, and questions that wait for their turn.

import { remember, tableLink, watchLink } from "./address.js";
import { get, remove } from "./api.js";
import { h, icon, redraw } from "./dom.js";
import { plural, when } from "./format.js";
import { allJobs, isActive, jobNamed, pollJobs, watchJobs } from "./jobs.js";
import { hasWords, pathOf } from "./names.js";
import { empty, iconButton, paged } from "./widgets.js";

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

export async function questionsView({ query }, signal) {
  document.title = "Questions · VideoLoop";
  const hint = "Search questions and answers";
  const box = h("input", { type: "search", placeholder: hint, "aria-label": hint, value: query.q });
  box.addEventListener("input", () => remember({ q: box.value }));
  addEventListener("search-wanted", () => box.focus(), { signal });
  const none = empty(
    "chat",
    "No questions yet",
    h("p", "Open a video and ask about it. Every question and its evidence will be kept here."),
    h("a.button", { href: "#/" }, "Go to the library"),
  );
  const tables = (await get("tables", {}, signal)).map((folder) => {
    const parts = [
      h("strong", icon("table"), ` Table of ${pathOf(folder)}`),
      h("span.gist", folder.questions.join(" ")),
    ];
    return h("li", h("a", { href: tableLink(folder.id) }, parts));
  });
  function filter() {
    tables.forEach((one) => (one.hidden = !hasWords(one.textContent, box.value)));
  }
  box.addEventListener("input", filter);
  filter();
  const list = [
    tables.length > 0 && h("div.questions.tables", h("ul.card", tables)),
    await questionList({ box, none: !tables.length && none, signal }),
  ];
  return h("div.page.narrow", h("h1", "Questions"), h("div.field", icon("search"), box), list);
}

/** Oldest first, with those that have no run yet. With `beside`, only the conversations of those ids. */
export async function turnsAsked(beside, signal) {
  const jobs = allJobs().filter((job) => job.asked);
  const follows = beside?.map((id) => jobNamed(id)?.asked?.follow).filter(Boolean);
  const { runs } = await get("runs", { beside: beside?.concat(follows).join() }, signal);
  const byId = new Map(runs.map((run) => [run.id, run]));
  const unborn = jobs
    .filter(({ id, asked }) => !byId.has(id) && (!beside || beside.includes(id) || byId.has(asked.follow)))
    .map(({ id, asked, video, state }) => {
      const conversation = byId.get(asked.follow)?.conversation ?? id;
      return { id, question: asked.question, video, state, conversation };
    });
  const asNow = (turn) => (isActive(jobNamed(turn.id)) ? { ...turn, state: jobNamed(turn.id).state } : turn);
  return [...runs.reverse(), ...unborn].map(asNow);
}

/** Keeps itself up to date. With `about`, it lists only that video's, and with `box`, what matches it. */
export async function questionList({ about, box, none, heading, signal }) {
  const element = h("div.questions");
  let known, conversations;

  async function refresh() {
    const jobs = allJobs().filter((job) => job.lane === "question");
    const latest = JSON.stringify(jobs.map((job) => [job.id, job.state, job.started]));
    if (latest === known) return;
    known = latest;
    // A table has a run for each of its videos, and those are listed with the videos.
    const isListed = (turn) => (about ? turn.video.id === about : !turn.id.includes("-table-"));
    const turns = (await turnsAsked(null, signal)).filter(isListed);
    conversations = [...Map.groupBy(turns.reverse(), (turn) => turn.conversation).values()];
    conversations.forEach((newestFirst) => newestFirst.reverse());
    draw();
  }

  function draw() {
    const textOf = (turns) => turns.flatMap((turn) => [turn.question, turn.gist, pathOf(turn.video)]).join();
    const shown = conversations.filter((turns) => !box?.value || hasWords(textOf(turns), box.value));
    redraw(element, shown, () => {
      if (!conversations.length) return none;
      if (!shown.length) return empty("search", "No question or answer has those words");
      return [heading, paged(h("ul.card"), shown, (turns) => row(turns, about, discard), "questions")];
    });
  }

  async function discard(turns) {
    const follows = turns.length > 1 ? ` and ${plural(turns.length - 1, "follow-up")}` : "";
    if (!confirm(`Delete “${turns[0].question}”${follows}? This cannot be undone.`)) return;
    try {
      for (const { id, created } of turns.toReversed()) {
        if (jobNamed(id)) await remove(`jobs/${id}`);
        if (created) await remove(`runs/${id}`);
      }
    } finally {
      known = null;
      await pollJobs();
    }
  }

  await refresh();
  box?.addEventListener("input", draw);
  watchJobs(() => refresh().catch(() => (known = null)), signal);
  return element;
}

function row(turns, about, discard) {
  const [first, last] = [turns[0], turns.at(-1)];
  const [tone, state] = STATES[last.state] ?? ["plain", last.state];
  const details = [!about && pathOf(first.video), last.created && when(last.created)];
  return h(
    "li",
    h(
      "a",
      { href: watchLink(first.video.id, { run: first.id }) },
      h("strong", { dir: "auto" }, first.question),
      h(`span.pill.${tone}`, state),
      turns.slice(1).map((turn) => h("span.follow-up", { dir: "auto" }, turn.question)),
      last.gist && h("span.gist", { dir: "auto" }, last.gist),
      h("small", details.filter(Boolean).join(" · ")),
    ),
    iconButton("trash", "Delete this conversation", () => discard(turns)),
  );
}
