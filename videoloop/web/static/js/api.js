// Requests to the server. Each carries the token of the page's own address.

const token = new URLSearchParams(location.search).get("token");

export class Unreachable extends Error {
  message = "The server cannot be reached. Check that videoloop serve is running.";
}

export function url(path, query = {}) {
  const given = Object.entries({ ...query, token }).filter(([, value]) => value != null && value !== "");
  return `api/${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(given)}`;
}

export async function request(path, query, options) {
  const response = await fetch(url(path, query), options).catch((error) => {
    throw error.name === "AbortError" ? error : new Unreachable();
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type") === "application/json";
  const error = new Error(isJson ? (await response.json()).error : await response.text());
  throw Object.assign(error, { status: response.status });
}

/** While the server is away it waits, so that no part of the page is left showing an error. */
export async function patiently(path, query, signal) {
  for (;;) {
    try {
      return await request(path, query, { signal });
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

export async function get(path, query, signal) {
  return (await patiently(path, query, signal)).json();
}

export async function post(path, body = {}) {
  return (await request(path, {}, { method: "POST", body: JSON.stringify(body) })).json();
}

export function remove(path, query) {
  return request(path, query, { method: "DELETE" });
}

/** The fingerprint lets the browser keep the frame until the file changes. */
export function frameUrl(video, time, side) {
  return url(`videos/${video.id}/frame`, { time, side, of: video.fingerprint });
}
