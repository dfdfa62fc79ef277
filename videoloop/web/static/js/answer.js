// An answer: its text, whose frames and times play, and its moments with what the check said of each.

import { frameUrl, url } from "./api.js";
import { thumbnail } from "./cards.js";
import { h, icon } from "./dom.js";
import { span } from "./format.js";
import { fileName } from "./names.js";

const BRIEF_CHARACTERS = 50;
const BASES = { picture: ["seen", "eye"], speech: ["heard", "wave"] };
const SUPPORTS = { supports: ["good", "check"], contradicts: ["bad", "close"], unclear: ["warn", "alert"] };

/** `about` is the video or folder that was asked about. A moment names its video if that is another. */
export function answer({ html, choice, found, moments }, { words, about, play }) {
  const text = markdown(html, play);
  const isPlain = text.querySelector(":scope > p:only-child:not(:has(img))");
  text.classList.toggle("brief", Boolean(found && isPlain && text.textContent.length < BRIEF_CHARACTERS));
  const items = moments.map((moment, place) => h("li", momentButton(moment, place + 1, about, play)));
  const list = items.length > 0 && h("ol.moments", items);
  if (found) return h("div.answer", text, list);
  return h(
    "div.answer.not-found",
    h("h4", icon("search"), words.not_found),
    choice && h("p.label", words.guess),
    text,
    list && [h("p.label", words.leads), list],
  );
}

export function markdown(html, play) {
  const parsed = h("template"); // Nothing in one is fetched, so its frames can be given the token first.
  parsed.innerHTML = html; // The server rendered it from Markdown, with any HTML in it escaped.
  for (const link of parsed.content.querySelectorAll("a.time")) {
    const [, id, start] = link.getAttribute("href").match(/watch\/(\w+)\?t=(.+)/);
    link.onclick = (event) => (event.preventDefault(), play({ video: { id }, start: Number(start) }));
  }
  for (const image of parsed.content.querySelectorAll("img")) {
    image.src = url(image.getAttribute("src"));
    image.onclick = () => image.nextElementSibling?.click();
  }
  return h("div.markdown", parsed.content);
}

export const toneOf = (moment) => SUPPORTS[moment.support] ?? BASES[moment.basis[0]] ?? ["warn", "alert"];

function momentButton(moment, number, about, play) {
  const { video } = moment;
  const still = moment.picture ? url(moment.picture) : video.has_picture && frameUrl(video, moment.instant);
  const [tone, symbol] = toneOf(moment);
  const label = h(`span.toned.${tone}`, icon(symbol), moment.label);
  return h(
    "button.moment",
    { onclick: () => play(moment) },
    h("span.picture", thumbnail(video, still), h("span.pin", number)),
    h(
      "span",
      h("span.status", h("time", span(moment.start, moment.end)), label),
      video.id !== about.id && fileName(video),
      h("span.note", { dir: "auto" }, moment.note),
      moment.reason && h("span.reason", { dir: "auto" }, h("b", "Check: "), moment.reason),
    ),
  );
}
