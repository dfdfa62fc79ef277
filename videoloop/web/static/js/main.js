// Shows the view that the address names. A view's signal is aborted when it is left.

import { showActivity } from "./activity.js";
import { current } from "./address.js";
import { fill, h, isTyping } from "./dom.js";
import { pollJobs } from "./jobs.js";
import { libraryView } from "./library.js";
import { questionsView } from "./questions.js";
import { checkReadiness } from "./readiness.js";
import { acceptDrops } from "./uploads.js";
import { watchView } from "./watch.js";
import { button, empty } from "./widgets.js";

const VIEWS = { library: libraryView, questions: questionsView, watch: watchView };
const main = document.querySelector("main");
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
    scrollTo(0, 0);
  } catch (error) {
    if (signal.aborted) return;
    fill(
      main,
      empty("alert", "This page did not load", h("p", error.message), button("", "Try again", show)),
    );
  } finally {
    if (!signal.aborted) main.inert = false;
  }
}

addEventListener("hashchange", () => show().then(() => main.focus({ preventScroll: true })));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event)) return;
  event.preventDefault();
  dispatchEvent(new Event("search-wanted"));
});
acceptDrops();
showActivity();
await pollJobs();
show();
