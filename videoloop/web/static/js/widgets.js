// Small parts that several views use.

import { h, icon } from "./dom.js";

export function toast(text, tone = "bad") {
  const close = iconButton("close", "Dismiss", () => shown.remove());
  const shown = h(`div.toast.card.${tone}`, icon(tone === "bad" ? "alert" : "check"), h("p", text), close);
  document.querySelector("#toasts").append(shown);
  if (tone !== "bad") setTimeout(() => shown.remove(), 5000);
}

/** Leaving a view cancels its requests, which is no failure. */
export function report(error) {
  if (error.name !== "AbortError") toast(error.message);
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
