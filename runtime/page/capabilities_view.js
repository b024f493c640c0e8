// The table of tools against capabilities.
import { element, scrolling, table, toolLink } from "./dom.js";
import { copyButton, rowFilter } from "./listing.js";

/** @param {import("./api.js").Catalog} catalog @returns {import("./app.js").View} */
export function capabilitiesView({ tools, capabilities }) {
  const used = capabilities.filter(({ name }) => tools.some((tool) => tool.capabilities.includes(name)));
  const mark = () => element("span", { class: "badge", role: "img", "aria-label": "needed" }, "✓");
  const grid = table(["Tool", ...used.map(({ name }) => name)], tools.map((tool) =>
    [toolLink(tool.name), ...used.map(({ name }) => (tool.capabilities.includes(name) ? mark() : ""))]));
  grid.className = "marks";
  const lines = tools.map((tool) => `\`${tool.name}\`: ${tool.capabilities.join(", ") || "none"}`);
  const shownLines = () => lines.filter((_line, index) => !grid.tBodies[0].rows[index].hidden).join("\n");
  const node = element("section", { class: "card" },
    element("h1", {}, "Capabilities"),
    element("p", { class: "hint" }, used.length ? "A caller needs every capability in a tool's row." : "None of your tools needs a capability."),
    rowFilter(grid, lines), copyButton("the list", shownLines), scrolling("Tools by capability", grid),
    ...used.map(({ name, description }) => element("p", { class: "hint" }, element("code", {}, name), ` ${description}`)));
  return { node };
}
