// A folder's videos as cards. Opening a file for the first time is slow, so each waits until it is in view.

import { watchLink } from "./address.js";
import { frameUrl, get, remove } from "./api.js";
import { fill, h, icon, redraw } from "./dom.js";
import { clock } from "./format.js";
import { describe, isActive, jobNamed, watchJobs } from "./jobs.js";
import { iconButton, spinner, toast } from "./widgets.js";

// A browser has six connections to a server, and the rest of the page needs some.
const lanes = [Promise.resolve(), Promise.resolve()];

function inTurn(task) {
  lanes.push(lanes.shift().then(task));
}

export function videoCards(folder, signal) {
  const cards = new Map(
    folder.videos.map((video) => card(video, folder, signal)).map((one) => [one.element, one]),
  );
  const inView = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        inView.unobserve(target);
        inTurn(cards.get(target).load);
      }
    },
    { rootMargin: "300px" },
  );
  cards.forEach(({ element }) => inView.observe(element));
  signal.addEventListener("abort", () => inView.disconnect());
  watchJobs(() => cards.forEach((one) => one.update()), signal);
  return h("ul.tiles", [...cards.keys()]);
}

export function thumbnail(video, source) {
  const picture = h("img", {
    src: source,
    alt: "",
    loading: "lazy",
    onerror: () => picture.replaceWith(icon("film")),
  });
  return source ? picture : icon(video.has_picture === false ? "wave" : "film");
}

function card(video, folder, signal) {
  const [picture, status] = [h("span.picture.loading"), h("span.status")];
  const link = h(
    "a.tile",
    { href: watchLink(video.id) },
    picture,
    h("span.name", { dir: "auto" }, video.name),
    status,
  );
  let facts, error, wasBusy;

  async function load() {
    try {
      [facts, error] = [await get(`videos/${video.id}`, {}, signal), null];
      const still = thumbnail(facts, facts.has_picture && frameUrl(facts));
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
      if (error || job) return problem((error ?? job.error).replace(`${folder.path}/${video.name}`, "This"));
      return facts && indexState(facts);
    });
  }

  async function discard() {
    if (!confirm(`Delete ${video.name} from the library? Its answers stay, but will not play.`)) return;
    const { warnings } = await (await remove(`videos/${video.id}`)).json();
    for (const warning of warnings) toast(warning);
    dispatchEvent(new Event("library-changed"));
  }

  const element = h("li", link, folder.is_uploads && iconButton("trash", `Delete ${video.name}`, discard));
  return { element, load, update };
}

const problem = (text) => h("span.toned.bad", { title: text }, text);

function indexState({ seconds_to_index }) {
  const work = Object.values(seconds_to_index);
  if (!work.length) return "Nothing to index";
  if (!work.some(Boolean)) return h("span.toned.good", icon("check"), "Indexed");
  return work.every(Boolean) ? "Not indexed" : "Partly indexed";
}
