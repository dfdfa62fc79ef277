// One question, from the queue to its answer. The job tells what is happening, and the run what has happened.

import { dismiss } from "./activity.js";
import { get } from "./api.js";
import { h, redraw } from "./dom.js";
import { clock, letter } from "./format.js";
import { isActive, jobNamed, order, watchJobs, workOf } from "./jobs.js";
import { outcome } from "./outcome.js";
import { stepList } from "./steps.js";
import { numbered } from "./timeline.js";

const OPEN_END = 1e9;

export function turn({ id, player, onChange, onPlay, onGone, onEdit, signal }) {
  const [question, ending] = [h("div.question"), h("div.outcome", { "aria-live": "polite" })];
  const steps = stepList({ play: (video, time) => player.open(video.id, time) });
  const element = h("article.turn", question, steps.element, ending);
  let run, problem, loadedFor;
  let job = jobNamed(id);
  let refreshing = null;
  const gone = new AbortController();

  const isBusy = () => isActive(job) || run?.state === "running";
  const answer = () => run?.answer ?? (isBusy() ? null : run?.pause?.answer);

  async function refresh() {
    const now = jobNamed(id);
    const progress = JSON.stringify([
      now?.state,
      now?.started,
      now?.steps,
      now?.opened?.length,
      workOf(now).some((work) => work.decided),
    ]);
    // No event tells of the briefing, nor of a terminal or another tab that takes the run up.
    const mayMove = run && (isActive(now) ? !run.steps.length : !run.answer);
    if (progress !== loadedFor || mayMove) {
      try {
        [run, problem] = [now?.asked && !now.started ? null : await get(`runs/${id}`, {}, signal), null];
      } catch (error) {
        if (signal.aborted) return;
        if (error.status === 404 && !now) {
          gone.abort(); // It was removed, or dismissed before it began.
          return onGone(self);
        }
        problem = error.message;
      }
      loadedFor = progress;
    }
    job = now;
    draw();
  }

  function draw() {
    const asked = run ?? job?.asked;
    const bounds = run?.bounds;
    const choice = answer()?.choice;
    redraw(
      question,
      [asked?.question, asked?.options, bounds, choice],
      () =>
        asked && [
          h("h3", { dir: "auto" }, asked.question),
          bounds && h("p.status", boundsText(...bounds)),
          h(
            "ol.options",
            asked.options.map((text, place) => option(text, letter(place), choice)),
          ),
        ],
    );
    steps.show(run, job, isBusy());
    redraw(
      ending,
      [run?.state, run?.pause, run?.error, run?.usage, isBusy(), job?.error, job?.state, problem],
      () => (isBusy() ? null : outcome({ run, job, problem, play, resume, edit })),
    );
    onChange(self);
  }

  function play(moment) {
    onPlay(self);
    player.open(moment.video.id, moment.start);
  }

  /** A reply is for the pause that was shown, and for no later one. */
  async function resume(reply) {
    await order(`runs/${id}/resume`, { ...reply, step: run.pause?.step });
    element.dispatchEvent(new Event("resumed", { bubbles: true }));
  }

  async function edit() {
    onEdit(job.asked);
    await dismiss([job]);
  }

  function markTimeline() {
    const stretches = (video, spans) => spans.map(([start, end]) => ({ video, start, end }));
    const done = (kind) => run?.marks.flatMap((part) => stretches(part.video, part[kind])) ?? [];
    const live = (spansOf) => workOf(job).flatMap((work) => stretches(work.video, spansOf(work)));
    player.mark({
      moments: numbered(answer()),
      looked: [
        ...done("looked"),
        ...live((work) => work.frames.map(({ time }) => [time, time])),
        ...live((work) => work.scanned.map(({ start, end }) => [start, end])),
      ],
      occurrences: [...done("occurrences"), ...live((work) => work.scanned.flatMap(({ hits }) => hits))],
      read: done("read"),
    });
  }

  // One at a time, so that an older reply can never replace a newer.
  function poll() {
    refreshing ??= refresh().finally(() => (refreshing = null));
  }

  const self = {
    id,
    element,
    isBusy,
    markTimeline,
    resume,
    isPaused: () => Boolean(run?.pause) && !isBusy(),
    isAnswered: () => Boolean(run?.answer),
    canBeFollowed: () => run?.can_follow_up,
  };
  watchJobs(poll, AbortSignal.any([signal, gone.signal]));
  poll();
  return self;
}

function boundsText(start, end) {
  return end < OPEN_END ? `Only from ${clock(start)} to ${clock(end)}` : `Only from ${clock(start)} on`;
}

function option(text, label, choice) {
  return h(label === choice ? "li.chosen" : "li", { dir: "auto" }, h("b", label), text);
}
