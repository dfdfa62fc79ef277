// Building elements. Strings always become text, and never markup.

/** h("a.button.quiet", { href, onclick }, "Open"). Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const drawn = new WeakMap();

/** Rebuilds an element only if `state` has changed, so that polling never takes away focus or a selection. */
export function redraw(element, state, build) {
  const key = JSON.stringify([state]);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  const hadFocus = element.contains(document.activeElement);
  fill(element, build());
  if (hadFocus && !element.contains(document.activeElement)) {
    element.tabIndex = -1; // The Tab key then goes on from here, and not from the top of the page.
    element.focus({ preventScroll: true });
  }
}

export function icon(name) {
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [drawing, use] = [svg("svg"), svg("use")];
  drawing.classList.add("icon");
  drawing.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `static/icons.svg#${name}`);
  drawing.append(use);
  return drawing;
}

/** Makes many buttons one stop for the Tab key, with the arrow keys moving among them. */
export function roving(container) {
  const buttons = () => [...container.querySelectorAll("button")];
  const stop = container.querySelector("[tabindex='0']") ?? buttons()[0];
  buttons().forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  container.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const inOrder = step > 0 ? buttons() : buttons().reverse();
    // Asking every button whether it is shown would lay out hours of transcript.
    const next = inOrder.slice(inOrder.indexOf(event.target) + 1).find((button) => button.offsetParent);
    if (!next) return;
    moveTabStop(container, next);
    next.focus();
  };
  return container;
}

export function moveTabStop(container, button) {
  container.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  button.tabIndex = 0;
}

export function isTyping({ target }) {
  return Boolean(target.closest("dialog, textarea, select, input:not([type=range])"));
}
