// Builds elements. A string child is always a text node, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** @param {string} text @param {() => void} action @param {string} [label] for a screen reader @returns {HTMLButtonElement} */
export function button(text, action, label) {
  const node = element("button", { type: "button", ...(label && { "aria-label": label }) }, text);
  node.addEventListener("click", action);
  return node;
}

/** @param {string} label @param {HTMLElement} content @returns {HTMLElement} a box that scrolls, by keyboard too */
export function scrolling(label, content) {
  return element("div", { class: "scroll", tabindex: "0", role: "group", "aria-label": label }, content);
}

/** @param {string[]} headings @param {(Node | string)[][]} rows @returns {HTMLTableElement} */
export function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const body = rows.map(([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

/** @param {string} name @returns {HTMLAnchorElement} */
export function toolLink(name) {
  return element("a", { href: `#tools/${encodeURIComponent(name)}` }, element("code", {}, name));
}

/** @param {Element} link @param {boolean} isCurrent @returns {void} */
export function markCurrent(link, isCurrent) {
  if (isCurrent) link.setAttribute("aria-current", "page");
  else link.removeAttribute("aria-current");
}

let lastId = 0;

/** @returns {string} */
export function newId() {
  return `id-${++lastId}`;
}

/** @param {string} text @param {HTMLElement} control @returns {HTMLElement} */
export function labelled(text, control) {
  control.id = newId();
  return element("div", { class: "field" }, element("label", { for: control.id }, text), control);
}

/** @returns {{node: HTMLElement, show: (problem: unknown) => void, clear: () => void}} a place for an error, which scrolls to it */
export function problemBox() {
  const node = element("p", { class: "error", role: "alert" });
  /** @param {unknown} problem */
  const show = (problem) => {
    node.textContent = messageOf(problem);
    node.scrollIntoView({ block: "center" });
  };
  return { node, show, clear: () => node.replaceChildren() };
}

/** @param {unknown} error @returns {string} */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} text @param {string} search @returns {boolean} */
export function hasEveryWord(text, search) {
  const folded = text.toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => folded.includes(word));
}
