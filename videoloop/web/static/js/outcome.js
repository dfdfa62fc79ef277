// How a run ended: an answer and its moments, a pause that wants a reply, or a failure.

import { retryButtons } from "./activity.js";
import { frameUrl, url } from "./api.js";
import { thumbnail } from "./cards.js";
import { h, icon } from "./dom.js";
import { copyButton, downloadButton } from "./downloads.js";
import { elapsed, span } from "./format.js";
import { describe } from "./jobs.js";
import { fileName, pathOf } from "./names.js";
import { modelName } from "./readiness.js";
import { button, notice } from "./widgets.js";

const BRIEF_CHARACTERS = 50;
const BASES = { picture: ["seen", "eye"], speech: ["heard", "wave"] };

export function outcome({ run, job, problem, play, resume, edit }) {
  if (problem) return notice(".bad", problem);
  if (!run) {
    const buttons = job && [button(".small", "Edit", edit), retryButtons(job)];
    return job && notice(job.error ? ".bad" : ".warn", describe(job), buttons);
  }
  return [
    job?.error && notice(".bad", job.error),
    run.answer ? answer(run, run.answer, play) : run.pause ? pause(run, resume, play) : stopped(run, resume),
    run.answer && run.videos.map((line) => h("p.tried", line)),
    run.notes.map((note) => notice(".warn", note)),
    h(
      "footer.tools",
      h("small", spending(run)),
      run.answer && copyButton(() => asText(run)),
      downloadButton(".quiet.small", "Report", `runs/${run.id}/report`),
    ),
  ];
}

function answer(run, { html, choice, found, moments }, play) {
  const text = h("div.markdown");
  text.innerHTML = html; // The server rendered it from Markdown, with any HTML in it escaped.
  const isBrief = text.querySelector(":scope > p:only-child") && text.textContent.length < BRIEF_CHARACTERS;
  text.classList.toggle("brief", Boolean(found && isBrief));
  const items = moments.map((moment, place) => h("li", momentButton(run, moment, place + 1, play)));
  const list = items.length > 0 && h("ol.moments", items);
  if (found) return h("div.answer", text, list);
  return h(
    "div.answer.not-found",
    h("h4", icon("search"), run.words.not_found),
    choice && h("p.label", run.words.guess),
    text,
    list && [h("p.label", run.words.leads), list],
  );
}

function momentButton(run, moment, number, play) {
  const { video } = moment;
  const still = moment.picture ? url(moment.picture) : video.has_picture && frameUrl(video, moment.instant);
  const [tone, symbol] = BASES[moment.basis[0]] ?? ["warn", "alert"];
  const label = h(`span.toned.${tone}`, icon(symbol), moment.label);
  return h(
    "button.moment",
    { onclick: () => play(moment) },
    h("span.picture", thumbnail(video, still), h("span.pin", number)),
    h(
      "span",
      h("span.status", h("time", span(moment.start, moment.end)), label),
      video.id !== run.video.id && fileName(video),
      h("span.note", { dir: "auto" }, moment.note),
    ),
  );
}

function pause(run, resume, play) {
  const { prompt, thought, code } = run.pause;
  return h(
    "div.pause",
    h("h4", icon("pause"), prompt),
    h("p.muted", { dir: "auto" }, thought),
    code == null ? answer(run, run.pause.answer, play) : h("pre", code),
    h(
      "div.row",
      button(".primary", "Approve", () => resume({ approve: true })),
      button("", "Refuse", () => resume({ approve: false })),
    ),
  );
}

function stopped(run, resume) {
  const again = button(".small", [icon("play"), "Resume"], () => resume({}));
  if (run.error)
    return notice(".bad", [h("strong", "The run failed. "), run.error, " Its work so far is kept."], again);
  return notice(".warn", "Stopped. Its work so far is kept.", again);
}

function spending({ model, usage }) {
  const tokens = (usage.input_tokens + usage.output_tokens).toLocaleString("en");
  const cost = usage.cost && `$${usage.cost.toFixed(usage.cost < 0.1 ? 4 : 2)}`;
  return [model && modelName(model), `${tokens} tokens`, elapsed(usage.seconds), cost]
    .filter(Boolean)
    .join(" · ");
}

/** With its moments and caveats, which it should not travel without. */
function asText({ answer: { found, text, moments }, words, notes }) {
  const lines = moments.map(
    ({ video, start, end, label, note }) => `- ${pathOf(video)}, ${span(start, end)} (${label}): ${note}`,
  );
  const parts = [!found && words.not_found, text, !found && lines.length && words.leads, lines.join("\n")];
  return [...parts, ...notes].filter(Boolean).join("\n\n");
}
