// A run at work: each step with the frames that it looked at and its edits to memory, and memory itself.

import { url } from "./api.js";
import { fill, h, icon, redraw, roving } from "./dom.js";
import { clock, plural } from "./format.js";
import { describe, progressOf, workOf } from "./jobs.js";
import { fileName } from "./names.js";
import { bar, notice, spinner } from "./widgets.js";

/** A tool's icon and colour, what it did, and what it is doing. */
const TOOLS = {
  analyze: ["eye", "seen", "Looked at", "Looking"],
  briefing: ["list", "plain", "Briefing", "Getting ready"],
  scan: ["eye", "seen", "Scanned", "Scanning"],
  overview: ["eye", "seen", "Looked at", "Looking"],
  transcribe: ["wave", "heard", "Read", "Reading what is said"],
  search: ["search", "proof", "Searched", "Searching"],
  investigate: ["film", "proof", "Chose", "Choosing videos"],
  execute: ["code", "code", "Ran code", "Running code"],
  answer: ["chat", "plain", "Answer", "Answering"],
};
const VERDICTS = { true: ["check", "good", "Answer"], false: ["close", "warn", "Answer not accepted:"] };
/** Before a step's own summary, which may be that it failed. */
const NOUNS = { analyze: "Look", transcribe: "Transcript", search: "Search", scan: "Scan" };
const CHANGES = { added: ["good", "Noted"], changed: ["warn", "Revised"], removed: ["bad", "Forgot"] };
const CHANGES_SHOWN = 2;
const toolNamed = (name) => TOOLS[name] ?? ["list", "plain", name, name];

export function stepList({ play }) {
  const [title, done, memory] = [h("summary"), h("ol"), h("details.memory")];
  const live = h("div.live");
  const [memoryTitle, entries] = [h("summary"), h("div")];
  memory.append(memoryTitle, entries);
  const element = h("details.work", title, done, live, memory);
  let wasBusy;

  function frames(shown) {
    const buttons = shown.map(({ picture, time, video }) => {
      const image = h("img", {
        src: url(picture),
        loading: "lazy",
        alt: time == null ? "An image that this step made" : "",
      });
      if (time == null) return h("a", { href: image.src, target: "_blank" }, image);
      return h("button", { onclick: () => play(video, time) }, image, h("time.badge", clock(time)));
    });
    return buttons.length > 0 && roving(h("div.frames", buttons));
  }

  function step({
    tool,
    headline,
    summary,
    thought,
    code,
    observation,
    frames: shown,
    changes,
    opens,
    accepted,
  }) {
    const [symbol, tone, verb] = VERDICTS[accepted] ?? toolNamed(tool);
    return [
      opens && h("p.opens", "In ", fileName(opens)),
      h(`span.marker.${tone}`, icon(symbol)),
      h(
        "details",
        h("summary", h("b", headline ? verb : (NOUNS[tool] ?? verb)), " ", headline ?? summary),
        thought && h("p.thought", { dir: "auto" }, thought),
        code && h("pre", code),
        h("pre", { dir: "auto" }, observation),
      ),
      frames(shown),
      changes.length > 0 && changeList(changes),
    ];
  }

  /** A line for each video that a folder's run has open, or else one for the run itself. */
  function showLive(job, isBusy) {
    const [own = job, ...opened] = workOf(job);
    const shown = !isBusy ? [] : opened.length && !own.notices.length ? opened : [own, ...opened];
    const line = () => h("div.step", h("span.marker", spinner()), h("div"), h("div"));
    redraw(live, shown.length, () => shown.map(line));
    shown.forEach((work, place) => {
      const [, heading, looking] = live.children[place].children;
      redraw(heading, { ...work, frames: null, opened: null }, () => now(work, job));
      redraw(looking, work?.frames, () => frames(work?.frames ?? []));
    });
  }

  function show(run, job, isBusy) {
    const steps = run?.steps ?? [];
    element.hidden = !isBusy && !steps.length;
    if (isBusy !== wasBusy) element.open = isBusy || !(run?.answer || run?.pause);
    wasBusy = isBusy;
    const count = steps.filter((one) => one.is_counted).length;
    redraw(title, [isBusy, count], () => (isBusy && !count ? "Working" : plural(count, "step")));
    steps.forEach((one, place) => {
      redraw(done.children[place] ?? done.appendChild(h("li.step")), one, () => step(one));
    });

    showLive(job, isBusy);

    memory.hidden = !run?.memory.length;
    redraw(entries, run?.memory, () => {
      fill(memoryTitle, `Working memory, ${plural(run?.memory.length ?? 0, "note")}`);
      return sections(run?.memory ?? []);
    });
  }

  return { element, show };
}

function now(work, job) {
  if (!job) return h("b", "Running elsewhere, as in a terminal or a table. Stop it there.");
  if (job.state !== "running") return h("b", describe(job));
  const { activity, decided, fraction, notices, scanned } = work;
  const doing = decided ? toolNamed(decided.tool)[3] : job.started ? "Thinking" : describe(job);
  const isSighted = scanned.some(({ hits }) => hits.length);
  return [
    h("p", h("b", activity ? progressOf(work) : doing), work !== job && [" in ", fileName(work.video)]),
    decided && h("p.thought", { dir: "auto" }, decided.thought),
    activity && bar(fraction),
    isSighted && h("p.thought", "Sightings so far are marked on the timeline."),
    notices.map((text) => notice(".warn", text)),
  ];
}

function changeList(changes) {
  const listed = (some) => h("ul.changes", { "aria-label": "Changes to memory" }, some.map(change));
  const [first, rest] = [changes.slice(0, CHANGES_SHOWN), changes.slice(CHANGES_SHOWN)];
  if (rest.length < 2) return listed(changes);
  return [
    listed(first),
    h("details.rest", h("summary", `${rest.length} more changes to memory`), listed(rest)),
  ];
}

function change({ kind, section, parts: [head, went, came, tail] }) {
  const [tone, verb] = CHANGES[kind];
  const text = h("span", { dir: "auto" }, head, went && h("del", went), came && h("ins", came), tail);
  return h(`li.${tone}`, { title: `In working memory, under ${section}` }, h("b", verb), text);
}

function sections(entries) {
  return [...Map.groupBy(entries, (entry) => entry.section)].map(([name, own]) => [
    h("h4.label", name),
    h(
      "ul",
      own.map((entry) => h("li", { dir: "auto" }, entry.text)),
    ),
  ]);
}
