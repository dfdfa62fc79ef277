// Questions and their follow-ups. The address names a run of each chain, which is enough to find the rest.

import { remember } from "./address.js";
import { composer } from "./composer.js";
import { fill, h } from "./dom.js";
import { isActive, jobNamed, order, stop } from "./jobs.js";
import { questionList, turnsAsked } from "./questions.js";
import { downloadNote, modelName, purposesOfQuestion, readiness } from "./readiness.js";
import { turn } from "./turn.js";
import { empty, notice } from "./widgets.js";

export async function conversationPanel({ id, folder, runIds = [], player, signal }) {
  const thread = h("div.thread");
  const form = composer({
    draftKey: id,
    duration: !folder && (() => player.media.duration),
    onAsk: ask,
    onHint: (hint) => paused().resume({ hint }),
    onStop: () => stop(turns.map((one) => one.id)),
    onNew: () => begin(),
    signal,
  });
  const heading = h("header", h("h2", folder ? `Ask all videos in ${folder.name}` : "Ask"));
  const element = h("section.conversation.card", heading, h("div.scroller", thread), form.element);
  let turns = [];
  let marked; // The turn whose moments are on the timeline.
  let showing; // Ends the polling of what is in the thread.
  let isFollowing = true;

  function clear() {
    showing?.abort();
    showing = new AbortController();
    turns = [];
    fill(thread);
    player.mark({ moments: [], looked: [], occurrences: [], read: [] });
  }

  const until = () => AbortSignal.any([signal, showing.signal]);
  const paused = () => turns.findLast((one) => one.isPaused());
  const busy = () => turns.findLast((one) => one.isBusy());
  const keepInAddress = (ids) => remember({ run: (runIds = ids).join() });

  /** The latest turn that has something to build on. */
  const followed = () => (readiness.can_follow_up ? turns.findLast((one) => one.canBeFollowed()) : undefined);

  async function begin(remark) {
    clear();
    keepInAddress([]);
    changed();
    const earlier = await questionList({
      about: id,
      heading: h("h3.label", "Asked before"),
      signal: until(),
    });
    if (!turns.length) fill(thread, remark, introduction(folder), earlier);
  }

  function add(runId) {
    if (!turns.length) clear();
    const onPlay = (played) => (marked = played).markTimeline();
    marked = turn({
      id: runId,
      player,
      onChange: changed,
      onPlay,
      onGone: forget,
      onEdit: form.edit,
      signal: until(),
    });
    turns.push(marked);
    thread.append(marked.element);
    isFollowing = true;
    changed();
  }

  /** A turn that is dismissed or removed leaves the others. */
  function forget(gone) {
    turns = turns.filter((one) => one !== gone);
    if (!turns.length) return begin();
    gone.element.remove();
    keepInAddress(turns.map((one) => one.id));
    changed((marked = turns.at(-1)));
  }

  async function reopen() {
    const asked = await turnsAsked(runIds, signal);
    if (!asked.length) return begin(notice("", "That conversation has been deleted."));
    asked.forEach((one) => add(one.id));
  }

  async function ask(question) {
    const follow = followed()?.id;
    const asked = await order(`videos/${id}/questions`, { ...question, follow });
    if (!follow) keepInAddress([...runIds, asked.id]);
    add(asked.id);
  }

  function changed(which) {
    form.setMode({
      isEmpty: !turns.length,
      isBusy: Boolean(busy()),
      canStop: turns.some((one) => isActive(jobNamed(one.id))),
      isPaused: Boolean(paused()),
      isFollowUp: Boolean(followed()),
    });
    if (which && which === marked) which.markTimeline();
  }

  /** Keeps new work in view, unless the reader has scrolled up. A finished turn is shown from its start. */
  function keepInView() {
    const shown = busy() ?? turns.at(-1);
    if (isFollowing) shown?.element.scrollIntoView({ block: shown.isAnswered() ? "start" : "end" });
  }

  /** On a phone it is the page that scrolls. */
  function onScroll({ target }) {
    const isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 2;
    isFollowing ||= target.contains(thread) && isAtEnd && Boolean(busy());
  }

  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    thread.addEventListener(name, () => (isFollowing = false), { passive: true });
  }
  thread.addEventListener("resumed", () => (isFollowing = true));
  addEventListener("scroll", onScroll, { capture: true, signal });
  new ResizeObserver(keepInView).observe(thread);
  await (runIds.length ? reopen() : begin());
  return { element, focus: form.focus };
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
