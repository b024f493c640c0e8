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

/** @param {string} text @param {() => void} action @returns {HTMLButtonElement} */
export function button(text, action) {
  const node = element("button", { type: "button" }, text);
  node.addEventListener("click", action);
  return node;
}

/** @param {string[]} headings @param {[Node, ...(Node | string)[]][]} rows @returns {HTMLTableElement} */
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
