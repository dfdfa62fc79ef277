// Shows the view that the address names. A view's signal is aborted when it is left.

import { showActivity } from "./activity.js";
import { current } from "./address.js";
import { fill, h, isTyping } from "./dom.js";
import { pollJobs } from "./jobs.js";
import { libraryView } from "./library.js";
import { questionsView } from "./questions.js";
import { checkReadiness, readiness } from "./readiness.js";
import { tableView } from "./table.js";
import { acceptDrops } from "./uploads.js";
import { watchView } from "./watch.js";
import { button, empty, report } from "./widgets.js";

const VIEWS = { library: libraryView, questions: questionsView, table: tableView, watch: watchView };
const main = document.querySelector("main");
const places = new Map(); // How far each address was scrolled when it was left.
let visit;

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const address = current();
  const page = Object.hasOwn(VIEWS, address.page) ? address.page : "library";
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.dataset.page === page ? "page" : null;
  }
  main.inert = true; // The view that is being left stays on screen until the next is ready.
  try {
    await checkReadiness();
    const view = await VIEWS[page](address, signal);
    if (signal.aborted) return;
    fill(main, view);
    if (places.get(location.href) && page !== "watch") returnTo(places.get(location.href), view, signal);
    else main.scrollTop = 0;
  } catch (error) {
    if (signal.aborted) return;
    fill(
      main,
      empty("alert", "This page did not load", h("p", error.message), button("", "Try again", show)),
    );
  } finally {
    if (!signal.aborted) {
      main.inert = false;
      main.focus({ preventScroll: true });
    }
  }
}

/** A view may have to grow first, as it does when a search's results arrive. */
function returnTo(top, view, signal) {
  const growth = new ResizeObserver(() => {
    main.scrollTop = top;
    if (main.scrollTop > top - 1) growth.disconnect();
  });
  growth.observe(view);
  signal.addEventListener("abort", () => growth.disconnect());
}

addEventListener("hashchange", ({ oldURL }) => {
  if (!main.inert) places.set(oldURL, main.scrollTop);
  show();
});
// The page says who is sent the video and who is paid, and a new server may have another model.
addEventListener("restarted", async () => {
  const { model, server } = readiness;
  await checkReadiness();
  if (model !== readiness.model || server !== readiness.server) show();
});
addEventListener("keydown", (event) => {
  const wanted = { "/": "search-wanted", q: "question-wanted" }[event.key];
  if (!wanted || isTyping(event) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  dispatchEvent(new Event(wanted));
});
acceptDrops();
await checkReadiness().catch(report); // Activity names videos by their folders.
showActivity();
await pollJobs();
show();
