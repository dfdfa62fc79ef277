// Which model answers, and what has still to be downloaded.

import { get } from "./api.js";
import { megabytes } from "./format.js";

export const readiness = { downloads: [] };

export async function checkReadiness() {
  Object.assign(readiness, await get("readiness"));
}

export const modelName = (model) => (model === "local" ? "the embedded model" : model.replace(/^.*?:/, ""));

/** What indexing a video's missing sources may have to fetch. */
export function purposesOfIndex({ sources, needs_whisper }) {
  return needs_whisper ? [...sources, "transcribe"] : sources;
}

/** The embedded model waits for the index to be built, where a hosted one goes on without. */
export function purposesOfQuestion() {
  return ["question", "transcribe", ...(readiness.model === "local" ? ["picture", "speech"] : [])];
}

/** A sentence about the downloads that these purposes need, or "" if they need none. */
export function downloadNote(purposes) {
  const needed = readiness.downloads.filter((download) => purposes.includes(download.needed_for));
  const named = needed.map((download) => `${download.name.split("/")[1]} (${megabytes(download.megabytes)})`);
  return named.length ? `As needed, first use downloads ${new Intl.ListFormat("en").format(named)}.` : "";
}
