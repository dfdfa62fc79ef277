// The box where a question is typed, with its choices, range and pauses. During a pause it takes a hint.

import { fill, h, icon } from "./dom.js";
import { clock, parseClock } from "./format.js";
import { modelName, readiness } from "./readiness.js";
import { button, labelled } from "./widgets.js";

const CLOCK = String.raw`\s*(\d+:){0,2}\d+(\.\d+)?\s*`;

/** `duration` gives the video's. A folder has none, and so takes no range. */
export function composer({ draftKey, duration, onAsk, onHint, onStop, onNew, signal }) {
  const question = h("textarea", {
    name: "question",
    rows: 1,
    dir: "auto",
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
    duration && h("div.range", h("label", "Only from", start), h("label", "to", end)),
    h("label", beforeAnswer, "Let me approve the answer"),
    h("label", beforeCode, "Let me approve any code before it runs"),
  );
  const toggle = button(".quiet.small", labelled("sliders", "Options"), () => showMore(more.hidden));
  const restart = button(".quiet.small", labelled("plus", "New question"), () =>
    onNew().then(() => question.focus()),
  );
  const send = h("button.button.primary.square", icon("send"));
  const halt = button(".small", [icon("stop"), "Stop"], onStop);
  const remark = h("p.remark", "What you type is sent as a hint, in place of your approval.");
  const refusal = h("p.refusal", { role: "alert" });
  const model = h("small", { title: readiness.model }, modelName(readiness.model));
  const element = h(
    "form.composer",
    { onsubmit, oninput: saveDraft },
    remark,
    question,
    more,
    refusal,
    h("div.row", toggle, restart, model, halt, send),
  );
  const [typed, ticked] = [
    [question, choices, start, end],
    [beforeAnswer, beforeCode],
  ];
  let isSending, isHint;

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
    if (isSending || send.hidden || !question.value.trim()) return;
    isSending = true;
    try {
      await (isHint ? onHint(question.value) : onAsk(asked()));
      (isHint ? [question] : typed).forEach((field) => (field.value = ""));
      saveDraft();
      showMore(false);
    } catch (error) {
      fill(refusal, error.message);
    }
    isSending = false;
  }

  function asked() {
    const from = parseClock(start.value);
    if (from && from >= duration())
      throw new Error(`The range starts at ${clock(from)}, but the video ends at ${clock(duration())}.`);
    return {
      question: question.value.trim(),
      options: choices.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
      start: from,
      end: parseClock(end.value),
      pause_before_answer: beforeAnswer.checked,
      pause_before_execute: beforeCode.checked,
    };
  }

  function saveDraft() {
    const draft = [...typed.map((field) => field.value), ...ticked.map((box) => box.checked)];
    sessionStorage.setItem(`draft-${draftKey}`, JSON.stringify(draft));
    fill(refusal);
  }

  function restore(draft) {
    typed.forEach((field, place) => (field.value = draft[place] ?? ""));
    ticked.forEach((box, place) => (box.checked = draft[typed.length + place] ?? box.defaultChecked));
    const isChanged = ticked.some((box) => box.checked !== box.defaultChecked);
    showMore([choices, start, end].some((field) => field.value) || Boolean(question.value && isChanged));
  }

  restore(JSON.parse(sessionStorage.getItem(`draft-${draftKey}`)) ?? []);
  element.addEventListener("invalid", () => showMore(true), true);
  addEventListener("reconnected", () => fill(refusal), { signal });
  return {
    element,
    focus: () => question.focus(),
    /** Puts back a question that never began. */
    edit(given) {
      const times = [given.start, given.end].map((time) => time && clock(time));
      restore([given.question, given.options.join("\n"), ...times, ...ticked.map((box) => given[box.name])]);
      saveDraft();
      question.focus();
    },
    setMode({ isEmpty, isBusy, canStop, isPaused, isFollowUp }) {
      const pressed = [send, halt].find((one) => one === document.activeElement);
      isHint = isPaused && !isBusy;
      [restart.hidden, remark.hidden, toggle.hidden] = [isEmpty, !isHint, isHint];
      [send.hidden, halt.hidden] = [isBusy, !canStop];
      question.ariaLabel = isHint ? "Hint" : "Question";
      question.placeholder = isHint ? "Or give a hint" : isFollowUp ? "Ask a follow-up" : "Ask a question";
      send.title = send.ariaLabel = isHint ? "Send the hint" : "Ask";
      if (pressed?.hidden) question.focus();
    },
  };
}
