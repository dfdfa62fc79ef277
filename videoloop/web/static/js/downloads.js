// Taking things away, as a file or on the clipboard.

import { request } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { button, iconButton, spinner, toast } from "./widgets.js";

/** Making a file can take a while or fail, and a plain link would show neither. */
export function downloadButton(kind, content, path, query) {
  const symbol = h("span", icon("download"));
  return button(kind, [symbol, content], async () => {
    fill(symbol, spinner());
    try {
      const response = await request(path, query);
      const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
      const href = URL.createObjectURL(await response.blob());
      h("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      symbol.closest("dialog")?.close();
    } finally {
      fill(symbol, icon("download"));
    }
  });
}

/** Opens a list of the forms that a file can take. `forms` gives each one's title and use, by its name. */
export function formsButton(label, forms, path, query) {
  return button(".quiet.small", [icon("download"), label], () => {
    const choices = Object.entries(forms).map(([form, [title, use]]) =>
      downloadButton(".choice", h("span", title, h("small", use)), path, { ...query, form }),
    );
    const close = iconButton("close", "Close", () => dialog.close());
    const dialog = h("dialog.card", { "aria-label": label }, h("header", h("h2", label), close), choices);
    dialog.onclose = () => dialog.remove();
    document.body.appendChild(dialog).showModal();
  });
}

export function copyButton(text) {
  return button(".quiet.small", [icon("copy"), "Copy"], async () => {
    await navigator.clipboard.writeText(await text());
    toast("Copied", "good");
  });
}
