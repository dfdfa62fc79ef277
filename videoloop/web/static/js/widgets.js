// Small parts that several views use.

import { current, remember } from "./address.js";
import { Unreachable } from "./api.js";
import { fill, h, icon } from "./dom.js";

const PAGE = 24;

/** Good news goes by itself, and more slowly if it offers something. */
export function toast(text, tone = "bad", ...actions) {
  const toasts = document.querySelector("#toasts");
  const close = iconButton("close", "Dismiss", () => shown.remove());
  const symbol = icon(tone === "good" ? "check" : "alert");
  const shown = h(`div.toast.${tone}`, symbol, h("p", text), actions, close);
  actions.forEach((action) => action.addEventListener("click", () => shown.remove()));
  [...toasts.children].find((other) => other.textContent === shown.textContent)?.remove();
  toasts.append(shown);
  shown.scrollIntoView({ block: "nearest" });
  if (tone === "good") setTimeout(() => shown.remove(), actions.length ? 30_000 : 3000);
  return shown;
}

/** Leaving a view cancels its requests, which is no failure. */
export function report(error) {
  if (error.name === "AbortError") return;
  const shown = toast(error.message);
  document.querySelector("dialog")?.close(); // It would hide the message.
  if (error instanceof Unreachable) addEventListener("reconnected", () => shown.remove(), { once: true });
}

/** A second click does nothing until `action` has ended, and its failure is shown. */
export function button(kind, content, action) {
  let busy = false;
  async function onclick() {
    if (busy) return;
    busy = true;
    try {
      await action();
    } catch (error) {
      report(error);
    }
    busy = false;
  }
  return h(`button.button${kind}`, { type: "button", onclick }, content);
}

export function iconButton(name, label, action) {
  const made = button(".quiet.square", icon(name), action);
  made.title = made.ariaLabel = label;
  return made;
}

/** A button's content. On a narrow screen only the icon shows. */
export const labelled = (name, label) => [icon(name), h("span.if-wide", label)];

export function empty(symbol, title, ...more) {
  return h("div.empty", icon(symbol), h("h2", title), more);
}

export function notice(tone, text, ...actions) {
  return h(`div.notice${tone}`, h("p", text), actions);
}

export const spinner = () => h("span.spinner", { "aria-hidden": "true" });

export const waiting = (text) => h("p.waiting", spinner(), text);

export function bar(fraction) {
  return h("progress", { max: 1, value: fraction });
}

/** A long list, a part at a time. Under `key`, the address keeps how much is shown. */
export function paged(list, items, build, key) {
  const more = button(".show-more", "", () => {
    const count = list.children.length;
    show(2 * count);
    if (key) remember({ [key]: 2 * count });
    list.children[count].querySelector("a, button").focus({ preventScroll: true });
  });
  function show(count) {
    list.append(...items.slice(list.children.length, count).map(build));
    more.hidden = count >= items.length;
    fill(more, `Show more (${(items.length - count).toLocaleString("en")} left)`);
  }
  show(Number(current().query[key]) || PAGE);
  return items.length > 0 && [list, more];
}
