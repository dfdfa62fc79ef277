// The server's queue, polled. Polling needs no connection of its own, and outlives a restart.

import { post, request } from "./api.js";

const BUSY_MS = 500;
const IDLE_MS = 2500;
const changes = new EventTarget();
let jobs = [];
let byId = new Map();
let timer, wasAway, queue;
let turn = 0;

export const isActive = (job) => ["queued", "running", "stopping"].includes(job?.state);
export const allJobs = () => jobs;
/** What a running job is at, and then each video that it has open. */
export const workOf = (job) => (job?.state === "running" ? [job, ...job.opened] : []);
export const jobNamed = (id) => byId.get(id);

export function watchJobs(listener, signal) {
  changes.addEventListener("polled", listener, { signal });
}

export async function pollJobs() {
  const mine = ++turn;
  const offline = document.querySelector("#offline");
  clearTimeout(timer);
  const outcome = await request("jobs")
    .then((reply) => reply.json())
    .catch((error) => ({ error }));
  if (mine !== turn) return; // A later poll knows better.
  if (!outcome.error && wasAway) dispatchEvent(new Event("reconnected"));
  wasAway = Boolean(outcome.error);
  offline.hidden = !outcome.error;
  offline.textContent = outcome.error?.message ?? "";
  if (!outcome.error) {
    if (queue && queue !== outcome.queue) dispatchEvent(new Event("restarted"));
    ({ jobs, queue } = outcome);
    byId = new Map(jobs.map((job) => [job.id, job]));
    changes.dispatchEvent(new Event("polled"));
  }
  timer = setTimeout(pollJobs, jobs.some(isActive) && !document.hidden ? BUSY_MS : IDLE_MS);
}

/** A request that changes the queue, which is then shown at once. */
export async function order(path, body) {
  const reply = await post(path, body);
  await pollJobs();
  return reply;
}

export const prepare = (lane, ids) => order("jobs", { lane, ids });
export const stop = (ids) => order("jobs/stop", { ids });

export const progressOf = ({ activity, fraction }) => `${activity}, ${Math.floor(100 * fraction)}%`;

export function describe(job) {
  if (job.state === "queued") return job.ahead ? `Queued, ${job.ahead} ahead` : "Queued";
  if (job.state === "stopping") return "Stopping";
  if (job.state === "stopped") return "Stopped before it began";
  if (job.state === "failed") return job.error;
  if (job.activity) return progressOf(job);
  return job.started ? `Step ${job.steps + 1}` : "Starting";
}
