// A question and its follow-ups. The address names the last, whose run lists those before it.

import { remember } from "./address.js";
import { composer } from "./composer.js";
import { fill, h } from "./dom.js";
import { order, stop } from "./jobs.js";
import { questionList } from "./questions.js";
import { downloadNote, modelName, purposesOfQuestion, readiness } from "./readiness.js";
import { turn } from "./turn.js";
import { empty, notice } from "./widgets.js";

export async function conversationPanel({ id, folder, runId, player, signal }) {
  const thread = h("div.thread");
  const scroller = h("div.scroller", thread);
  const form = composer({
    draftKey: id,
    hasRange: !folder,
    onAsk: ask,
    onStop: () => stop([turns.at(-1).id]),
    onNew: begin,
  });
  const heading = h("header", h("h2", folder ? "Ask all videos" : "Ask"));
  const element = h("section.conversation.card", heading, scroller, form.element);
  let turns = [];
  let showing; // Ends the polling of what is in the thread.
  let isFollowing = true;
  let wasBusy;

  function clear() {
    showing?.abort();
    showing = new AbortController();
    turns = [];
    fill(thread);
    player.mark({ moments: [], looked: [], read: [] });
  }

  const until = () => AbortSignal.any([signal, showing.signal]);

  async function begin() {
    clear();
    remember({ run: null });
    changed();
    const earlier = await questionList({
      about: id,
      heading: h("h3.label", "Asked before"),
      signal: until(),
    });
    if (!turns.length) fill(thread, introduction(folder), earlier);
  }

  function add(runId) {
    const added = turn({ id: runId, player, onChange: changed, onGone: forget, signal: until() });
    turns.push(added);
    thread.append(added.element);
    return added;
  }

  /** A follow-up that is dismissed leaves the conversation before it. */
  function forget(gone) {
    turns = turns.filter((one) => one !== gone);
    if (!turns.length) return begin();
    gone.element.remove();
    remember({ run: turns.at(-1).id });
    changed(turns.at(-1));
  }

  async function reopen() {
    clear();
    const last = add(runId);
    const earlier = await last.earlier();
    turns = [];
    earlier.forEach(add);
    turns.push(last);
    thread.append(last.element);
    changed();
  }

  /** The latest turn that has something to build on. */
  const followed = () => turns.findLast((one) => one.canBeFollowed());

  async function ask(question) {
    const follow = readiness.can_follow_up ? followed()?.id : undefined;
    const asked = await order(`videos/${id}/questions`, { ...question, follow });
    if (!follow) clear();
    remember({ run: add(asked.id).id });
    changed();
  }

  function changed(which) {
    const isBusy = turns.at(-1)?.isBusy();
    form.setMode({
      isEmpty: !turns.length,
      isBusy,
      isFollowUp: readiness.can_follow_up && Boolean(followed()),
    });
    if (isBusy && !wasBusy) isFollowing = true;
    wasBusy = isBusy;
    if (which && which === turns.at(-1)) which.markTimeline();
  }

  /** Keeps new work in view, unless the reader has scrolled up. A finished turn is shown from its start. */
  function keepInView() {
    const last = turns.at(-1);
    if (last && isFollowing)
      scroller.scrollTop = last.isAnswered() ? last.element.offsetTop : scroller.scrollHeight;
  }

  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    scroller.addEventListener(name, () => (isFollowing = false), { passive: true });
  }
  scroller.addEventListener("scroll", () => {
    const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
    isFollowing ||= below < 2 && turns.at(-1)?.isBusy();
  });
  new ResizeObserver(keepInView).observe(thread);
  await (runId ? reopen() : begin());
  return { element };
}

function introduction(folder) {
  const { model, server, problem } = readiness;
  const title = folder ? `Ask about everything in ${folder.name}` : "Ask anything about this video";
  const about =
    model === "local"
      ? "The embedded model will answer, on this machine. It finds what is plainly said or written, and " +
        "otherwise gives moments to check. For more, serve again with GOOGLE_API_KEY or OPENAI_API_KEY set, " +
        "or with a local model as --model."
      : `${modelName(model)} will answer. Your question, and the frames and words that it looks at, are sent ` +
        `to ${server ? new URL(server).host : "its provider"}.`;
  const downloads = downloadNote(purposesOfQuestion());
  return [
    empty("chat", title, h("p", "The answer comes with the moments that prove it.")),
    problem ? notice(".bad", problem) : notice(".first-use", [about, " ", downloads]),
  ];
}
