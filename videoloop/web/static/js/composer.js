// The box where a question is typed, with its choices, range and pauses.

import { h, icon } from "./dom.js";
import { parseClock } from "./format.js";
import { modelName, readiness } from "./readiness.js";
import { button, labelled, report } from "./widgets.js";

const CLOCK = String.raw`\s*(\d+:){0,2}\d+(\.\d+)?\s*`;

export function composer({ draftKey, hasRange, onAsk, onStop, onNew }) {
  const question = h("textarea", {
    name: "question",
    rows: 1,
    required: true,
    dir: "auto",
    "aria-label": "Question",
    onkeydown,
  });
  const choices = h("textarea", { name: "choices", rows: 3, dir: "auto", placeholder: "One on each line" });
  const [start, end] = ["start", "end"].map((name) =>
    h("input", { name, pattern: CLOCK, placeholder: name, title: "A time, such as 7:13", size: 7 }),
  );
  const [beforeAnswer, beforeCode] = ["pause_before_answer", "pause_before_execute"].map((name) =>
    h("input", { type: "checkbox", name, checked: readiness[name] }),
  );
  const more = h(
    "div.more",
    { hidden: true },
    h("label.stacked", "Answers to choose from", choices),
    hasRange && h("div.range", h("label", "Only from", start), h("label", "to", end)),
    h("label", beforeAnswer, "Let me approve the answer"),
    h("label", beforeCode, "Let me approve any code before it runs"),
  );
  const toggle = button(".quiet.small", labelled("sliders", "Options"), () => showMore(more.hidden));
  const restart = button(".quiet.small", labelled("plus", "New question"), () =>
    onNew().then(() => question.focus()),
  );
  const send = h("button.button.primary.square", { "aria-label": "Ask", title: "Ask" }, icon("send"));
  const halt = button(".small", labelled("stop", "Stop"), onStop);
  const model = h("small", { title: readiness.model }, modelName(readiness.model));
  const element = h(
    "form.composer",
    { onsubmit, oninput: saveDraft },
    question,
    more,
    h("div.row", toggle, restart, model, halt, send),
  );
  const drafted = [question, choices, start, end];
  let isSending = false;

  function showMore(wanted) {
    more.hidden = !wanted;
    toggle.ariaExpanded = String(wanted);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (isSending || send.hidden) return;
    isSending = true;
    try {
      await onAsk({
        question: question.value.trim(),
        options: choices.value
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean),
        start: parseClock(start.value),
        end: parseClock(end.value),
        pause_before_answer: beforeAnswer.checked,
        pause_before_execute: beforeCode.checked,
      });
      drafted.forEach((field) => (field.value = ""));
      saveDraft();
      showMore(false);
    } catch (error) {
      report(error);
    }
    isSending = false;
  }

  function saveDraft() {
    sessionStorage.setItem(`draft-${draftKey}`, JSON.stringify(drafted.map((field) => field.value)));
  }

  JSON.parse(sessionStorage.getItem(`draft-${draftKey}`))?.forEach(
    (text, place) => (drafted[place].value = text),
  );
  showMore([choices, start, end].some((field) => field.value));
  element.addEventListener("invalid", (event) => event.target !== question && showMore(true), true);
  return {
    element,
    setMode({ isEmpty, isBusy, isFollowUp }) {
      restart.hidden = isEmpty;
      [send.hidden, halt.hidden] = [Boolean(isBusy), !isBusy];
      question.placeholder = isFollowUp ? "Ask a follow-up" : "Ask a question";
    },
  };
}
