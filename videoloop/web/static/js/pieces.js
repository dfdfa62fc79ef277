// Plays what the browser cannot, from pieces that the server converts just ahead of the playhead.

import { patiently } from "./api.js";

const AHEAD_SECONDS = 20;
const KEPT_SECONDS = 40;
const EDGE_SECONDS = 0.1;
const WAKING = ["timeupdate", "seeking", "waiting"];

/** Feeds `element` until the signal is aborted, which rejects the promise. */
export async function playInPieces(element, video, signal) {
  const { type, unit } = video.pieces;
  let [most, ahead] = [video.pieces.most, AHEAD_SECONDS];
  const Source = window.MediaSource ?? window.ManagedMediaSource;
  if (!Source?.isTypeSupported(type)) throw new Error("This browser cannot play H.264 and AAC. Try another.");
  const source = new Source();
  element.disableRemotePlayback = true;
  element.src = URL.createObjectURL(source);
  await next(source, ["sourceopen"], signal);
  URL.revokeObjectURL(element.src);
  source.duration = video.duration;
  const buffer = source.addSourceBuffer(type);
  const units = Math.ceil(video.duration / unit - 0.01);
  const pieces = new Set(); // Those in the buffer, each with its first unit and the one after its last.

  const holds = (piece, at) => piece.first <= at && at < piece.end;
  const isBuffered = (at) => [...pieces].some((piece) => holds(piece, at));
  const playhead = () => Math.min(Math.floor(element.currentTime / unit), units - 1);

  /** A browser that is short of memory drops what it likes, and says nothing. */
  function forgetEvicted() {
    const { buffered } = element;
    const ranges = Array.from(buffered, (_, place) => [buffered.start(place), buffered.end(place)]);
    for (const piece of pieces) {
      const [first, last] = [piece.first * unit, Math.min(piece.end * unit, video.duration)];
      if (!ranges.some(([start, end]) => start < first + EDGE_SECONDS && end > last - EDGE_SECONDS))
        pieces.delete(piece);
    }
  }

  /** The first gap. Just after a seek it is short, so that the picture comes soon. */
  function wanted() {
    let first = playhead();
    while (isBuffered(first)) first++;
    const lead = first - playhead();
    if (first >= units || lead * unit > ahead) return null;
    let end = first + 1;
    while (end < Math.min(first + lead + 1, first + most, units) && !isBuffered(end)) end++;
    return { first, end };
  }

  async function fetched(piece) {
    const stale = new AbortController();
    const until = { signal: AbortSignal.any([signal, stale.signal]) };
    element.addEventListener("seeking", () => holds(piece, wanted()?.first) || stale.abort(), until);
    try {
      const query = { first: piece.first, count: piece.end - piece.first };
      return await (await patiently(`videos/${video.id}/piece`, query, until.signal)).arrayBuffer();
    } catch (error) {
      if (!stale.signal.aborted) throw error;
      return null;
    } finally {
      stale.abort();
    }
  }

  async function dropDistant() {
    for (const piece of pieces) {
      if (Math.abs(piece.first - playhead()) * unit < KEPT_SECONDS) continue;
      // A little early, so that rounding cannot take the next piece's keyframe too.
      buffer.remove(Math.max(0, piece.first * unit - 0.001), piece.end * unit - 0.01);
      pieces.delete(piece);
      await next(buffer, ["updateend"], signal);
    }
  }

  /** A browser that has no room is given shorter pieces from then on, and fewer ahead. */
  async function append(piece, content) {
    buffer.timestampOffset = piece.first * unit;
    try {
      buffer.appendBuffer(content);
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
      [most, ahead] = [1, Math.max(unit, (piece.first - playhead() - 1) * unit)];
      return new Promise((resolve) => setTimeout(resolve, 250));
    }
    await next(buffer, ["updateend"], signal);
    pieces.add(piece);
  }

  for (const name of WAKING) element.addEventListener(name, forgetEvicted, { signal });
  for (;;) {
    const piece = wanted();
    if (!piece) {
      if (isBuffered(units - 1) && source.readyState === "open") source.endOfStream();
      await next(element, WAKING, signal);
      continue;
    }
    const content = await fetched(piece);
    if (!content) continue;
    await dropDistant();
    await append(piece, content);
  }
}

function next(target, names, signal) {
  signal.throwIfAborted();
  const done = new AbortController();
  return new Promise((resolve, reject) => {
    for (const name of names) target.addEventListener(name, resolve, { signal: done.signal });
    signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
  }).finally(() => done.abort());
}
