// A video's words, which follow the player.

import { get, request } from "./api.js";
import { h, moveTabStop, redraw, roving } from "./dom.js";
import { copyButton, formsButton } from "./downloads.js";
import { clock } from "./format.js";
import { allJobs, describe, isActive, jobNamed, prepare, stop, watchJobs } from "./jobs.js";
import { downloadNote } from "./readiness.js";
import { deleteButton } from "./uploads.js";
import { button, empty, notice, spinner } from "./widgets.js";

const SPEAKER_TONES = ["seen", "heard", "code", "proof", "good", "warn"];
const LINES_A_GROUP = 100; // The browser lays out only the groups in view, which keeps hours of lines quick.
const READING_MS = 4000;
const REFRESH_MS = 4000;
const FORMS = {
  ".txt": "Text, with a time on each line",
  ".srt": "SRT subtitles, for players and editors",
  ".vtt": "WebVTT subtitles, for the web",
};

export function transcriptPanel({ player, signal }) {
  const [tools, status, lines] = [h("div.tools"), h("div"), h("div.cues")];
  const element = h("div.transcript", tools, status, lines);
  let video, words, error, loadedAt, wasBusy;
  let rows = [];
  let current = [];
  let touchedAt = 0;

  const jobs = () => ["transcribe", "index"].map((lane) => jobNamed(`${lane}-${video.id}`)).filter(Boolean);

  async function load() {
    const asked = video;
    loadedAt = Infinity;
    const outcome = await get(`videos/${asked.id}/words`, {}, signal).catch((failure) => ({ failure }));
    const facts = await get(`videos/${asked.id}`, {}, signal).catch(() => null);
    if (asked !== video) return;
    [words, error, loadedAt] = [outcome.failure ? null : outcome, outcome.failure?.message, Date.now()];
    drawLines(words?.cues ?? []);
    drawTools(facts?.added_subtitles ?? []);
    drawStatus();
    follow();
  }

  function drawTools(added) {
    const [path, hasLines] = [`videos/${video.id}/transcript`, words?.cues.length > 0];
    redraw(tools, [path, hasLines, words?.source, added], () => [
      hasLines && h("small", `From ${words.source}`),
      added.map(deleteButton),
      hasLines && copyButton(async () => (await request(path, { form: ".txt" })).text()),
      hasLines && formsButton("Download", FORMS, path),
    ]);
  }

  /** Rows are kept as the transcript grows, so that a reader keeps their place and focus. */
  function drawLines(cues) {
    const speakers = [...new Set(cues.map((cue) => cue.speaker).filter(Boolean))];
    rows.splice(cues.length).forEach((row) => row.remove());
    lines.querySelectorAll(":scope > :empty").forEach((group) => group.remove());
    cues.forEach((cue, place) => {
      const tone = SPEAKER_TONES[speakers.indexOf(cue.speaker) % SPEAKER_TONES.length];
      const isNewVoice = cue.speaker && cue.speaker !== cues[place - 1]?.speaker;
      redraw((rows[place] ??= addRow(place)), [cue, tone, isNewVoice], () => [
        h("time", clock(cue.start)),
        h("span", { dir: "auto" }, isNewVoice && h(`b.toned.${tone}`, cue.speaker), cue.text),
      ]);
    });
    roving(lines);
  }

  function addRow(place) {
    if (place % LINES_A_GROUP === 0) lines.append(h("div"));
    const onclick = () => player.open(video.id, words.cues[place].start);
    return lines.lastChild.appendChild(h("button.cue", { onclick }));
  }

  function drawStatus() {
    const job = jobs().find(isActive) ?? jobs()[0];
    redraw(
      status,
      [video.id, error, words?.warnings, words?.pending > 0, words?.cues.length > 0, job?.state],
      () => {
        if (!words) return error && notice(".bad", error);
        const warnings = words.warnings.map((warning) => notice(".warn", warning));
        if (words.pending) return [warnings, unheard(job)];
        if (words.cues.length) return warnings;
        const why = words.source ? "No speech was heard in it." : "It has neither subtitles nor sound.";
        return [warnings, empty("wave", "This video has no words", h("p", why))];
      },
    );
    status.querySelector(".progress")?.replaceChildren(describe(job));
  }

  function unheard(job) {
    if (isActive(job)) {
      return notice(
        "",
        [spinner(), " ", h("span.progress")],
        button(".small", "Stop", () => stop([job.id])),
      );
    }
    const start = (kind) => button(kind, "Transcribe", () => prepare("transcribe", [video.id]));
    if (job) return notice(".bad", job.error, start(".small"));
    if (words.cues.length)
      return notice(
        "",
        `The transcript is not complete yet. ${downloadNote(["transcribe"])}`,
        start(".small"),
      );
    const about = `There are no subtitles, but the speech can be recognised on this machine. ${downloadNote(["transcribe"])}`;
    return empty("wave", "No transcript yet", h("p", about), start(".primary"));
  }

  /** Marks every line that is being said. In a silence, that is the one which ended last. */
  function follow() {
    const time = player.media.currentTime + 0.01;
    const begun = words?.cues.filter((cue) => cue.start <= time) ?? [];
    const latest = begun.reduce((end, cue) => Math.max(end, cue.end), 0);
    const said = rows.filter((_, place) => begun[place]?.end >= Math.min(time, latest));
    if (said.length === current.length && said.every((row) => current.includes(row))) return;
    current.forEach((row) => row.removeAttribute("aria-current"));
    current = said;
    said.forEach((row) => row.setAttribute("aria-current", "true"));
    if (said.length && !lines.contains(document.activeElement)) moveTabStop(lines, said[0]);
    if (Date.now() - touchedAt > READING_MS) reveal();
  }

  /** Scrolls only the list, where scrollIntoView would move the page too. */
  function reveal() {
    if (!current.length) return;
    const offset = current.at(-1).getBoundingClientRect().top - lines.getBoundingClientRect().top;
    const distance = offset - lines.clientHeight / 3;
    const isFar = Math.abs(distance) > lines.clientHeight;
    lines.scrollBy({ top: distance, behavior: isFar ? "instant" : "auto" });
    // Groups that come into view take their real height, which moves the line.
    if (isFar && lines.clientHeight) requestAnimationFrame(() => requestAnimationFrame(reveal));
  }

  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    lines.addEventListener(name, () => (touchedAt = Date.now()), { passive: true });
  }
  for (const name of ["timeupdate", "seeking"]) player.media.addEventListener(name, follow);
  new ResizeObserver(reveal).observe(lines);
  addEventListener("library-changed", () => video && load(), { signal });
  watchJobs(() => {
    if (!words?.pending) return;
    const isBusy = allJobs().some((job) => job.video.id === video.id && isActive(job));
    if (isBusy ? Date.now() - loadedAt > REFRESH_MS : wasBusy) load();
    else drawStatus();
    wasBusy = isBusy;
  }, signal);

  return {
    element,
    show(opened) {
      [video, words] = [opened, null];
      drawLines([]);
      load();
    },
  };
}
