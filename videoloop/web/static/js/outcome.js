// How a run ended: an answer and its moments, a pause that wants a reply, or a failure.

import { retryButtons } from "./activity.js";
import { frameUrl, request, url } from "./api.js";
import { thumbnail } from "./cards.js";
import { fill, h, icon } from "./dom.js";
import { elapsed, span } from "./format.js";
import { describe, order } from "./jobs.js";
import { modelName } from "./readiness.js";
import { button, notice, report, spinner } from "./widgets.js";

const BRIEF_CHARACTERS = 50;
const BASES = { picture: ["seen", "eye"], speech: ["heard", "wave"] };

export function outcome({ run, job, problem, play }) {
  if (problem) return notice(".bad", problem);
  if (!run) return job && notice(job.error ? ".bad" : ".warn", describe(job), retryButtons(job));
  const resume = (reply) => order(`runs/${run.id}/resume`, reply);
  return [
    job?.error && notice(".bad", job.error),
    run.answer ? answer(run, run.answer, play) : run.pause ? pause(run, resume, play) : stopped(run, resume),
    run.answer && run.videos.map((line) => h("p.tried", line)),
    run.notes.map((note) => notice(".warn", note)),
    h("footer", h("small", spending(run)), reportButton(run)),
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
      video.id !== run.video.id && h("span.name", { dir: "auto" }, video.name),
      h("span.note", { dir: "auto" }, moment.note),
    ),
  );
}

function pause(run, resume, play) {
  const { step, prompt, thought, code } = run.pause;
  const hint = h("input", {
    required: true,
    maxlength: 2000,
    placeholder: "Or give a hint",
    "aria-label": "Hint",
    dir: "auto",
  });
  function onsubmit(event) {
    event.preventDefault();
    resume({ step, hint: hint.value }).catch(report);
  }
  return h(
    "div.pause",
    h("h4", icon("pause"), prompt),
    h("p.muted", { dir: "auto" }, thought),
    code == null ? answer(run, run.pause.answer, play) : h("pre", code),
    h(
      "div.row",
      button(".primary", "Approve", () => resume({ step, approve: true })),
      button("", "Refuse", () => resume({ step, approve: false })),
    ),
    h("form.row", { onsubmit }, hint, h("button.button", "Send")),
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

/** Cutting its clips takes a while, which a plain link would not show. */
function reportButton(run) {
  const made = button(".quiet.small", [icon("download"), "Report"], async () => {
    fill(made, spinner(), "Report");
    try {
      const href = URL.createObjectURL(await (await request(`runs/${run.id}/report`)).blob());
      h("a", { href, download: `${run.id}.html` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } finally {
      fill(made, icon("download"), "Report");
    }
  });
  return made;
}
