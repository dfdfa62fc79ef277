// One video, or one folder: the player, with its transcript and search, beside a conversation.

import { remember } from "./address.js";
import { get } from "./api.js";
import { conversationPanel } from "./conversation.js";
import { fill, h, icon, roving } from "./dom.js";
import { fileName } from "./names.js";
import { videoPlayer } from "./player.js";
import { searchPanel } from "./search.js";
import { transcriptPanel } from "./transcript.js";
import { button, empty } from "./widgets.js";

const TABS = { ask: ["chat", "Ask"], transcript: ["wave", "Transcript"], search: ["search", "Search"] };
const SIDE_BY_SIDE = matchMedia("(min-width: 60rem)");

export async function watchView({ id, query }, signal) {
  const folder = await get(`folders/${id}`, {}, signal);
  const title = h("h1", folder?.name);
  const player = videoPlayer({ onVideo, signal });
  const play = (moment) => player.open(moment.video.id, moment.start);
  const transcript = transcriptPanel({ player, signal });
  const search = searchPanel({
    within: id,
    query,
    hint: folder ? "Search these videos" : "Search this video",
    play,
    namesVideos: Boolean(folder),
    idle: empty(
      "search",
      "Find a moment",
      h("p", "Describe a scene, or type words that are said or written on screen."),
    ),
    onResults: (hits) => player.mark({ hits }),
    signal,
  });
  const conversation = await conversationPanel({ id, folder, runIds: query.run?.split(","), player, signal });
  const panels = { transcript: transcript.element, search: search.element, ask: conversation.element };
  const tabs = tabList(panels, query.q && (SIDE_BY_SIDE.matches || !query.run) ? "search" : "ask", signal);

  function onVideo(video) {
    fill(title, fileName(video));
    document.title = `${folder?.name ?? video.name} · VideoLoop`;
    if (folder) remember({ video: video.id });
    transcript.show(video);
  }

  function toQuestion() {
    if (!SIDE_BY_SIDE.matches) tabs.select("ask");
    conversation.focus();
  }

  keepTimeInAddress(player.media, signal);
  addEventListener("search-wanted", () => (tabs.select("search"), search.focus()), { signal });
  addEventListener("question-wanted", toQuestion, { signal });
  remember({ play: null });
  player.open(folder ? (query.video ?? folder.first) : id, Number(query.t) || 0, Boolean(query.play));
  const skip = button(".skip", "Skip to the question box", toQuestion);
  return h("div.watch", skip, player.element, h("header.below", title, tabs.element), Object.values(panels));
}

/** On a wide screen the conversation is always there, and the tabs choose what is under the player. */
function tabList(panels, first, signal) {
  let chosen;
  const buttons = Object.entries(TABS).map(([name, [symbol, label]]) => {
    Object.assign(panels[name], { id: `${name}-panel`, role: "tabpanel", ariaLabel: label });
    const attributes = { role: "tab", name, "aria-controls": `${name}-panel`, onclick: () => select(name) };
    return h("button", attributes, icon(symbol), label);
  });
  const element = roving(h("div.tabs", { role: "tablist" }, buttons));

  function select(name) {
    chosen = name;
    const shown = SIDE_BY_SIDE.matches && name === "ask" ? "transcript" : name;
    for (const button of buttons) {
      const isShown = button.name === shown;
      Object.assign(button, { ariaSelected: String(isShown), tabIndex: isShown ? 0 : -1 });
      panels[button.name].hidden = !isShown && !(SIDE_BY_SIDE.matches && button.name === "ask");
    }
  }

  SIDE_BY_SIDE.addEventListener("change", () => select(chosen), { signal });
  select(first);
  return { element, select };
}

/** Browsers limit how often the address may change, so it is written once a second at most. */
function keepTimeInAddress(media, signal) {
  let written;
  const timer = setInterval(() => {
    const t = Math.round(10 * media.currentTime) / 10;
    if (media.readyState && t !== written) remember({ t: (written = t) });
  }, 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}
