// The seek bar, with what a run looked at and read, the moments that it cites, and a search's results.

import { fill, h, redraw } from "./dom.js";
import { clock, span } from "./format.js";

const PIN_PIXELS = 24;

/** An answer's moments, as marks. */
export const numbered = (answer) =>
  answer?.moments.map((moment, place) => ({ ...moment, number: place + 1, isLead: !answer.found })) ?? [];

export function timeline({ seek, play }) {
  const oninput = () => seek(Number(slider.value));
  const slider = h("input", { type: "range", "aria-label": "Time", min: 0, max: 0, step: "any", oninput });
  const [pins, layers, played, hover] = ["div.pins", "div.layers", "div.played", "time.hover"].map((name) =>
    h(name),
  );
  const element = h("div.timeline", pins, h("div.track", { onpointermove }, layers, played, slider, hover));
  const legend = h("ul.legend");
  const marks = { moments: [], looked: [], read: [], occurrences: [], hits: [] };
  let video;

  const percent = (time) => `${Math.max(0, Math.min(100, (100 * time) / video.duration))}%`;
  const stretch = (kind) => (mark) =>
    h(`i.${kind}`, {
      style: { left: percent(mark.start), width: percent(Math.min(mark.end, video.duration) - mark.start) },
    });

  function onpointermove({ clientX }) {
    if (!video) return;
    const { left, width } = layers.getBoundingClientRect();
    const time = video.duration * Math.min(Math.max((clientX - left) / width, 0), 1);
    fill(hover, clock(time)).style.left = percent(time);
  }

  function draw() {
    if (!video) return;
    marks.missing = video.missing.map(([start, end]) => ({ video, start, end }));
    const here = (kind) => marks[kind].filter((mark) => mark.video.id === video.id);
    const moments = marks.moments[0]?.isLead ? "Leads" : "Evidence";
    const kinds = {
      missing: "Damaged",
      looked: "Looked at",
      read: "Read",
      occurrences: "Sighted",
      hits: "Found",
      moments,
    };
    const present = Object.keys(kinds).filter((kind) => here(kind).length);
    redraw(layers, [video.id, marks], () => present.map((kind) => here(kind).map(stretch(kind))));
    fill(
      legend,
      present.map((kind) => h(`li.${kind}`, kinds[kind])),
    );
    const cited = here("moments").sort((a, b) => a.start + a.end - b.start - b.end);
    const places = spread(
      cited.map(({ start, end }) => (start + end) / 2 / video.duration),
      pins.clientWidth,
    );
    redraw(pins, [cited, places], () => cited.map((moment, index) => pin(moment, places[index])));
  }

  function pin(moment, left) {
    const label = `Play moment ${moment.number}, ${span(moment.start, moment.end)}`;
    const attributes = { "aria-label": label, title: moment.note, style: { left: `${left}px` } };
    return h("button.pin", { ...attributes, onclick: () => play(moment) }, moment.number);
  }

  new ResizeObserver(draw).observe(layers);
  return {
    element,
    legend,
    show(opened) {
      video = opened;
      slider.max = video.duration;
      draw();
    },
    move(time) {
      slider.value = time;
      slider.ariaValueText = clock(time);
      played.style.width = video ? percent(time) : 0;
    },
    /** Replaces some kinds of mark. Each mark has a `video`, a `start` and an `end`. */
    mark(changes) {
      Object.assign(marks, changes);
      draw();
    },
  };
}

/** Pixels for shares of the width, in order, nudged apart so that every pin can be read. */
function spread(shares, width) {
  const gap = Math.min(PIN_PIXELS, width / shares.length);
  const places = shares.map((share) => share * width);
  places.forEach((place, index) => (places[index] = Math.max(place, (places[index - 1] ?? -gap / 2) + gap)));
  for (let index = places.length - 1; index >= 0; index--) {
    places[index] = Math.min(places[index], (places[index + 1] ?? width + gap / 2) - gap);
  }
  return places;
}
