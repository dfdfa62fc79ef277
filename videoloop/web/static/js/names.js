// Files' names: telling them apart, putting them in order and finding them.

import { h } from "./dom.js";
import { readiness } from "./readiness.js";

/** From the served folder down. That one is named too, unless it is the only one. */
function folderOf(video) {
  const { folders } = readiness;
  const top = folders.find(({ path }) => `${video.folder}/`.startsWith(`${path}/`));
  if (!top) return "";
  const isOnly = top === folders[0] && folders.length <= 2; // The last holds what is added.
  const parts = [!isOnly && top.name, video.folder.slice(top.path.length + 1)].filter(Boolean);
  return parts.map((part) => `${part}/`).join("");
}

export const pathOf = (video) => folderOf(video) + video.name;

/** It wraps and is never cut, since any part may be the one that differs. */
export function fileName(video) {
  return h("span.name", h("bdi.muted", folderOf(video)), h("bdi", video.name));
}

const { compare } = new Intl.Collator([], { numeric: true });
export const byName = (one, other) => compare(one.name, other.name);

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Whether the text has each of the words, whatever their case and accents. */
export function hasWords(text, words) {
  return folded(words)
    .split(/\s+/)
    .every((word) => folded(text).includes(word));
}
