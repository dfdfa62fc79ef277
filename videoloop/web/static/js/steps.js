// A run at work: each step with the frames that it looked at and its edits to memory, and memory itself.

import { url } from "./api.js";
import { fill, h, icon, redraw, roving } from "./dom.js";
import { clock, plural } from "./format.js";
import { describe } from "./jobs.js";
import { fileName } from "./names.js";
import { bar, notice, spinner } from "./widgets.js";

/** A tool's icon and colour, what it did, and what it is doing. */
const TOOLS = {
  analyze: ["eye", "seen", "Looked at", "Looking"],
  overview: ["eye", "seen", "Looked at", "Looking"],
  transcribe: ["wave", "heard", "Read", "Reading what is said"],
  search: ["search", "proof", "Searched", "Searching"],
  investigate: ["film", "proof", "Chose", "Choosing videos"],
  execute: ["code", "code", "Ran code", "Running code"],
  answer: ["chat", "plain", "Answer", "Answering"],
};
const VERDICTS = { true: ["check", "good", "Answer"], false: ["close", "warn", "Answer not accepted:"] };
/** Before a step's own summary, which may be that it failed. */
const NOUNS = { analyze: "Look", transcribe: "Transcript", search: "Search" };
const CHANGES = { added: ["good", "Noted"], changed: ["warn", "Revised"], removed: ["bad", "Forgot"] };
const CHANGES_SHOWN = 2;
const toolNamed = (name) => TOOLS[name] ?? ["list", "plain", name, name];

export function stepList({ play }) {
  const [title, done, memory] = [h("summary"), h("ol"), h("details.memory")];
  const [heading, looking] = [h("div"), h("div")];
  const live = h("div.step.live", h("span.marker", spinner()), heading, looking);
  const [memoryTitle, entries] = [h("summary"), h("div")];
  memory.append(memoryTitle, entries);
  const element = h("details.work", title, done, live, memory);
  let wasBusy;

  function frames(shown) {
    const buttons = shown.map(({ picture, time, video }) => {
      const image = h("img", { src: url(picture), loading: "lazy", alt: time == null ? "Made by code" : "" });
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

  function show(run, job, isBusy) {
    const steps = run?.steps ?? [];
    element.hidden = !isBusy && !steps.length;
    if (isBusy !== wasBusy) element.open = isBusy || !(run?.answer || run?.pause);
    wasBusy = isBusy;
    const looked = steps.flatMap((one) => one.frames).length;
    const counts = [plural(steps.length, "step"), looked && plural(looked, "frame")]
      .filter(Boolean)
      .join(", ");
    redraw(title, [isBusy, counts], () => (isBusy && !steps.length ? "Working" : counts));
    steps.forEach((one, place) => {
      redraw(done.children[place] ?? done.appendChild(h("li.step")), one, () => step(one));
    });

    live.hidden = !isBusy;
    redraw(heading, job && [describe(job), job.decided, job.notices], () => now(job));
    redraw(looking, job?.frames, () => frames(job?.frames ?? []));

    memory.hidden = !run?.memory.length;
    redraw(entries, run?.memory, () => {
      fill(memoryTitle, `Working memory, ${plural(run?.memory.length ?? 0, "note")}`);
      return sections(run?.memory ?? []);
    });
  }

  return { element, show };
}

function now(job) {
  if (!job) return h("b", "Running in another process");
  const isWorking = job.state === "running" && job.started;
  const doing = job.decided ? toolNamed(job.decided.tool)[3] : "Thinking";
  return [
    h("p", h("b", isWorking && !job.activity ? doing : describe(job))),
    job.state === "stopping" && h("p.thought", "A model call that is under way may still be charged."),
    isWorking && job.decided && h("p.thought", { dir: "auto" }, job.decided.thought),
    isWorking && job.activity && bar(job.fraction),
    job.notices.map((text) => notice(".warn", text)),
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
