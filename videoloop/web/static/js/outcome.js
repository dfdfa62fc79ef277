// How a run ended: an answer and its moments, a pause that wants a reply, or a failure.

import { retryButtons } from "./activity.js";
import { answer } from "./answer.js";
import { h, icon } from "./dom.js";
import { copyButton, downloadButton, exportButton } from "./downloads.js";
import { elapsed, span } from "./format.js";
import { describe } from "./jobs.js";
import { pathOf } from "./names.js";
import { modelName } from "./readiness.js";
import { button, notice } from "./widgets.js";

export function outcome({ run, job, problem, play, resume, edit }) {
  if (problem) return notice(".bad", problem);
  if (!run) {
    const buttons = job && [button(".small", "Edit", edit), retryButtons(job)];
    return job && notice(job.error ? ".bad" : ".warn", describe(job), buttons);
  }
  const shown = (given) => answer(given, { words: run.words, about: run.video, play });
  const files = run.files.map((name, place) =>
    downloadButton(".small", name, `runs/${run.id}/files/${place}`),
  );
  const known = [run.words.not_found, ...run.notes];
  return [
    job?.error && notice(".bad", job.error),
    run.answer ? shown(run.answer) : run.pause ? pause(run, resume, shown) : stopped(run, resume),
    files.length > 0 && h("p.files", h("span.label", "Made for you"), files),
    run.receipt && h("p.receipt", run.receipt),
    run.answer && run.videos.map((line) => h("p.tried", line)),
    run.notes.map((note) => notice(".warn", note)),
    h(
      "footer.tools",
      h("small", spending(run)),
      run.answer && copyButton(() => asText(run)),
      run.answer && exportButton(`runs/${run.id}/export`, { known }),
      downloadButton(".quiet.small", "Report", `runs/${run.id}/report`, { known }),
    ),
  ];
}

function pause(run, resume, shown) {
  const { prompt, thought, code } = run.pause;
  return h(
    "div.pause",
    h("h4", icon("pause"), prompt),
    h("p.muted", { dir: "auto" }, thought),
    code == null ? shown(run.pause.answer) : h("pre", code),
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
  const cutOff = run.model !== "local" && " A call that was cut off is not counted, and may be charged.";
  return notice(".warn", ["Stopped. Its work so far is kept.", cutOff], again);
}

function spending({ model, usage }) {
  const tokens = (usage.input_tokens + usage.output_tokens).toLocaleString("en");
  const cost = usage.cost && `$${usage.cost.toFixed(usage.cost < 0.1 ? 4 : 2)}`;
  return [model && modelName(model), `${tokens} tokens`, elapsed(usage.seconds), cost]
    .filter(Boolean)
    .join(" · ");
}

/** With its moments and caveats, which it should not travel without. */
function asText({ answer: { found, choice, text, moments }, words, receipt, notes }) {
  const lines = moments.map(
    ({ video, start, end, label, note }) => `- ${pathOf(video)}, ${span(start, end)} (${label}): ${note}`,
  );
  const doubted = [words.not_found, choice && words.guess, text, lines.length && words.leads];
  return [...(found ? [text] : doubted), lines.join("\n"), receipt, ...notes].filter(Boolean).join("\n\n");
}
