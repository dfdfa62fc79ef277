// Taking things away, as a file or on the clipboard.

import { request } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { readiness } from "./readiness.js";
import { button, iconButton, spinner, toast } from "./widgets.js";

/** Making a file can take a while or fail, and a plain link would show neither. */
export function downloadButton(kind, content, path, { query, signal, known = [] } = {}) {
  const symbol = h("span", icon("download"));
  return button(kind, [symbol, content], async () => {
    fill(symbol, spinner());
    try {
      const response = await request(path, query, { signal });
      const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
      const href = URL.createObjectURL(await response.blob());
      h("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      symbol.closest("dialog")?.close();
      const warnings = JSON.parse(response.headers.get("X-Warnings")) ?? [];
      warnings.filter((text) => !known.includes(text)).forEach((text) => toast(text, "warn"));
    } finally {
      fill(symbol, icon("download"));
    }
  });
}

/** Opens a list of the forms that a file can take. Closing it cancels the work. */
export function formsButton(label, forms, path, options, remark) {
  return button(".quiet.small", [icon("download"), label], () => {
    const closing = new AbortController();
    const choices = Object.entries(forms).map(([form, use]) => {
      const content = [h("span", use), h("small", form === "/" ? ".mp4" : form)];
      return downloadButton(".choice", content, path, {
        ...options,
        query: { ...options?.query, form },
        signal: closing.signal,
      });
    });
    const heading = h(
      "header",
      h("h2", label),
      iconButton("close", "Close", () => dialog.close()),
    );
    const dialog = h("dialog.card", { "aria-label": label }, heading, choices, remark);
    dialog.onclose = () => (closing.abort(), dialog.remove());
    document.body.appendChild(dialog).showModal();
  });
}

/** `known` warnings are on the page already. */
export function exportButton(path, options) {
  const lacking = h("p.muted", "For edit lists, run ", h("code", 'pip install ".[export]"'));
  return formsButton("Export", readiness.forms, path, options, !readiness.forms[".edl"] && lacking);
}

export function copyButton(text) {
  return button(".quiet.small", [icon("copy"), "Copy"], async () => {
    await navigator.clipboard.writeText(await text());
    toast("Copied", "good");
  });
}
