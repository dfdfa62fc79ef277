// A folder's videos as cards. Opening a file for the first time is slow, so each waits until it is in view.

import { watchLink } from "./address.js";
import { frameUrl, get, remove } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { clock } from "./format.js";
import { describe, isActive, jobNamed, watchJobs } from "./jobs.js";
import { fileName } from "./names.js";
import { iconButton, paged, spinner, toast } from "./widgets.js";

// A browser has six connections to a server, and the rest of the page needs some.
const lanes = [Promise.resolve(), Promise.resolve()];

function inTurn(task) {
  lanes.push(lanes.shift().then(task));
}

export function videoCards(videos, { key, namesFolders, signal }) {
  const cards = new Map();
  const inView = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        inView.unobserve(target);
        inTurn(cards.get(target).load);
      }
    },
    { rootMargin: "300px" },
  );
  function build(video) {
    const one = card(video, namesFolders, signal);
    cards.set(one.element, one);
    inView.observe(one.element);
    return one.element;
  }
  signal.addEventListener("abort", () => inView.disconnect());
  watchJobs(() => cards.forEach((one) => one.update()), signal);
  return paged(h("ul.tiles"), videos, build, key);
}

export function thumbnail(video, source) {
  function onerror() {
    picture.replaceWith((picture = icon("film")));
    addEventListener("reconnected", () => picture.replaceWith(thumbnail(video, source)), { once: true });
  }
  let picture = h("img", { src: source, alt: "", loading: "lazy", onerror });
  return source ? picture : icon(video.has_picture === false ? "wave" : "film");
}

function card(video, namesFolder, signal) {
  const [picture, status] = [h("span.picture.loading"), h("span.status")];
  const link = h(
    "a.tile",
    { href: watchLink(video.id) },
    picture,
    namesFolder ? fileName(video) : h("bdi.name", video.name),
    status,
  );
  let facts, error, wasBusy;

  async function load() {
    try {
      [facts, error] = [await get(`videos/${video.id}`, {}, signal), null];
      const still = thumbnail(facts, facts.has_picture && frameUrl(facts));
      if (isIndexed(facts)) dispatchEvent(new Event("found-indexed"));
      fill(picture, still, h("time.badge", clock(facts.duration)));
    } catch (failure) {
      error = failure.message;
      fill(picture, icon("alert"));
    }
    picture.classList.remove("loading");
    update();
  }

  function update() {
    const job = jobNamed(`index-${video.id}`);
    if (wasBusy && !isActive(job)) inTurn(load);
    wasBusy = isActive(job);
    redraw(status, [job && describe(job), facts?.seconds_to_index, error], () => {
      if (isActive(job)) return [job.state !== "queued" && spinner(), describe(job)];
      if (error || job) return problem((error ?? job.error).replace(`${video.folder}/${video.name}`, "This"));
      return facts && [indexState(facts), facts.damage && h("span.toned.warn", "Damaged")];
    });
  }

  async function discard() {
    if (!confirm(`Delete ${video.name} from the library? Its answers stay, but will not play.`)) return;
    const { warnings } = await (await remove(`videos/${video.id}`)).json();
    for (const warning of warnings) toast(warning);
    dispatchEvent(new Event("library-changed"));
  }

  const element = h("li", link, video.isAdded && iconButton("trash", `Delete ${video.name}`, discard));
  return { element, load, update };
}

const problem = (text) => h("span.toned.bad", { title: text }, text);

const isIndexed = (facts) => !Object.values(facts.seconds_to_index).some(Boolean);

function indexState(facts) {
  const work = Object.values(facts.seconds_to_index);
  if (!work.length) return "Nothing to index";
  if (isIndexed(facts)) return h("span.toned.good", icon("check"), "Indexed");
  return work.every(Boolean) ? "Not indexed" : "Partly indexed";
}
