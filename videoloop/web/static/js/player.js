// The picture and its controls. `media.currentTime` is always the time that VideoLoop cites.

import { frameUrl, get, url } from "./api.js";
import { fill, h, icon, isTyping } from "./dom.js";
import { clock } from "./format.js";
import { fileName } from "./names.js";
import { playInPieces } from "./pieces.js";
import { timeline } from "./timeline.js";
import { empty, iconButton, notice, waiting } from "./widgets.js";

const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 2];
// After a seek in these, Firefox shows a frame from a few tenths of a second before the time that it states.
const MISTIMED = navigator.userAgent.includes("Firefox") ? ["video/x-matroska"] : [];
const PLAYS = ".cue, .tile, .moment, .pin, .frames button, .times button, a.time, [role=tab]"; // Enter still presses these.
const JUMPS = { ArrowLeft: -5, ArrowRight: 5, j: -10, l: 10 };

/** `onVideo` is given the facts of each video that is opened. */
export function videoPlayer({ onVideo, signal }) {
  const media = h("video", { playsinline: true, preload: "auto", onclick: toggle, ondblclick: fullScreen });
  const [cover, time] = [h("div.cover"), h("time.now")];
  const line = timeline({ seek, play: (moment) => open(moment.video.id, moment.start) });
  const [playButton, muteButton] = [iconButton("play", "Play", toggle), iconButton("sound", "Mute", mute)];
  const speeds = SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`));
  const onchange = () => (media.playbackRate = media.defaultPlaybackRate = Number(speed.value));
  const speed = h("select", { "aria-label": "Speed", onchange }, speeds);
  const expand = iconButton("expand", "Full screen", fullScreen);
  const controls = h("div.controls", playButton, time, line.legend, muteButton, speed, expand);
  const caption = h("div.caption");
  const element = h("div.player", h("div.screen", media, cover), line.element, controls, caption);
  let tabbedTo; // Space presses a control only if the keyboard led there.
  let video, opening, sought; // A browser forgets a seek when it gives up on a file.

  async function open(id, start = 0, plays = true) {
    if (video?.id !== id && !(await load(id))) return;
    if (start || plays) seek(start);
    else if (video.has_picture) fill(cover, poster(video));
    if (plays) play();
  }

  async function load(id) {
    opening?.abort();
    const until = AbortSignal.any([signal, (opening = new AbortController()).signal]);
    [video, sought] = [null, 0];
    unload();
    fill(cover, waiting("Opening the video"));
    try {
      video = await get(`videos/${id}`, {}, until);
    } catch (error) {
      return fail(error);
    }
    fill(cover, !video.has_picture && icon("wave"));
    element.classList.toggle("sound-only", !video.has_picture);
    fill(caption, fileName(video), video.damage && notice(".warn", video.damage));
    line.show(video);
    draw();
    onVideo?.(video);
    if (video.direct && !MISTIMED.includes(video.direct)) playDirectly(until);
    else convert(until);
    return true;
  }

  /** A browser may refuse the file, drop its picture or misjudge its length. */
  function playDirectly(until) {
    media.src = url(`videos/${video.id}/file`);
    media.onerror = () => {
      const [reached, wasPlaying] = [media.currentTime || sought, !media.paused];
      convert(until);
      if (reached) seek(reached);
      if (wasPlaying) play();
    };
    media.onloadedmetadata = () => {
      const isWhole =
        Math.abs(media.duration - video.duration) < 1 && (media.videoWidth || !video.has_picture);
      if (!isWhole) media.onerror();
    };
  }

  function convert(until) {
    media.onloadedmetadata = null;
    media.onerror = () => fail(new Error(`The browser could not decode it. ${media.error.message}`));
    playInPieces(media, video, until).catch(fail);
  }

  function fail(error) {
    if (error.name !== "AbortError")
      fill(cover, empty("alert", "This video cannot be played", h("p", error.message)));
  }

  function unload() {
    media.onerror = null;
    media.removeAttribute("src");
    media.load();
  }

  function seek(to) {
    if (!video) return;
    media.currentTime = sought = Math.max(0, Math.min(to, video.duration));
    draw();
  }

  function play() {
    media.play().catch(() => {}); // It was interrupted, or the browser wants a click first.
  }

  function toggle() {
    if (media.paused) play();
    else media.pause();
  }

  function mute() {
    media.muted = !media.muted;
    relabel(muteButton, media.muted ? "muted" : "sound", media.muted ? "Unmute" : "Mute");
  }

  function fullScreen() {
    return document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen?.();
  }

  function draw() {
    element.classList.toggle(
      "stalled",
      Boolean(video) && (media.seeking || (!media.paused && media.readyState < 3)),
    );
    relabel(playButton, media.paused ? "play" : "pause", media.paused ? "Play" : "Pause");
    fill(time, clock(media.currentTime), h("span.muted", ` / ${clock(video?.duration ?? 0)}`));
    line.move(media.currentTime);
  }

  function onKey(event) {
    if (event.defaultPrevented || isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const isFree =
      event.target !== tabbedTo || !event.target.matches(`:is(button, a, summary):not(${PLAYS})`);
    if (event.key in JUMPS) seek(media.currentTime + JUMPS[event.key]);
    else if (event.key === "k" || (event.key === " " && isFree)) toggle();
    else if (event.key === "m") mute();
    else if (event.key === "f") fullScreen();
    else return;
    event.preventDefault();
  }

  for (const name of ["timeupdate", "play", "pause", "playing", "waiting", "seeking", "seeked"]) {
    media.addEventListener(name, draw);
  }
  for (const name of ["play", "seeking"]) {
    media.addEventListener(name, () => cover.querySelector("img") && fill(cover));
  }
  // On a phone it scrolls away, to leave room for an answer. Playing brings it back.
  media.addEventListener("play", () => element.classList.add("pinned"));
  const release = ({ target }) =>
    media.paused && !element.contains(target) && element.classList.remove("pinned");
  for (const name of ["wheel", "touchmove"]) addEventListener(name, release, { passive: true, signal });
  addEventListener("keydown", onKey, { signal });
  addEventListener("focusin", ({ target }) => (tabbedTo = target.matches(":focus-visible") && target), {
    signal,
  });
  addEventListener("pointerdown", () => (tabbedTo = null), { signal });
  signal.addEventListener("abort", unload);
  draw();
  return { element, media, open, mark: line.mark };
}

/** Many videos begin with a black frame. */
function poster(video) {
  return [h("img", { src: frameUrl(video, null, 1280), alt: "" }), h("span.start", icon("play"))];
}

function relabel(button, symbol, label) {
  if (button.title === label) return;
  button.title = button.ariaLabel = label;
  fill(button, icon(symbol));
}
