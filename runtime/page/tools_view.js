// The searchable list of tools, beside the chosen one.
import { element, markCurrent, toolLink } from "./dom.js";
import { runForm } from "./run_form.js";

/** @param {import("./api.js").Tool} tool @returns {HTMLElement[]} */
function details(tool) {
  const badges = [...(tool.route ? [tool.route] : []), ...tool.capabilities, `about ${tool.prompt_tokens} tokens`];
  return [
    element("h1", { tabindex: "-1" }, tool.name),
    element("p", { class: "prose" }, tool.description),
    element("p", { class: "row" }, ...badges.map((text) => element("span", { class: "badge" }, text))),
    runForm(tool),
    element("details", {}, element("summary", { class: "hint" }, "JSON Schema"),
      element("pre", {}, JSON.stringify(tool.schema, null, 2))),
  ];
}

/** @param {import("./api.js").Catalog} catalog @returns {import("./app.js").View} */
export function toolsView({ tools }) {
  const entries = tools.map((tool) => {
    const link = toolLink(tool.name);
    link.append(element("small", {}, tool.summary));
    const text = [tool.name, tool.description, tool.route, ...tool.capabilities].join(" ").toLowerCase();
    return { tool, link, text, item: element("li", {}, link) };
  });
  const search = element("input", { id: "search", type: "search" });
  const count = element("p", { class: "hint", role: "status" });
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const { item, text } of entries) item.hidden = !words.every((word) => text.includes(word));
    count.textContent = `${entries.filter(({ item }) => !item.hidden).length} of ${tools.length} tools`;
  };
  search.addEventListener("input", filter);
  filter();
  const list = element("section", { class: "card", "aria-label": "Tools" },
    element("label", { for: "search" }, "Search tools"), search, count,
    element("ul", { class: "tools" }, ...entries.map(({ item }) => item)));
  const panel = element("section", { class: "card" });

  /** What was typed into a form survives a look at another tool. @type {Map<string, HTMLElement[]>} */
  const opened = new Map();
  /** @param {string} name */
  const show = (name) => {
    for (const { tool, link } of entries) markCurrent(link, tool.name === name);
    const tool = tools.find((candidate) => candidate.name === name);
    if (!tool) {
      const text = name ? `You have no tool named ${name}.` : "Choose a tool to read about it and run it.";
      panel.replaceChildren(element("h1", {}, "Tools"), element("p", { class: "hint" }, text));
      return;
    }
    const nodes = opened.get(name) ?? details(tool);
    opened.set(name, nodes);
    panel.replaceChildren(...nodes);
    nodes[0].focus();
  };
  return { node: element("div", { class: "columns" }, list, panel), show };
}
