// The part of the address after "#". It holds all that a reload or a bookmark needs.

export function current() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, page, id] = path.split("/");
  return { page: page || "library", id, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function watchLink(id, query = {}) {
  return `#/watch/${id}${queryText(query)}`;
}

export const tableLink = (id) => `#/table/${id}`;

/** Changes the address without leaving the view. A null removes a field. */
export function remember(changes) {
  const path = location.hash.split("?")[0] || "#/";
  history.replaceState(null, "", path + queryText({ ...current().query, ...changes }));
}

function queryText(query) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text && `?${text}`;
}
