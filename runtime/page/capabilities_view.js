// The table of tools against capabilities.
import { element, table, toolLink } from "./dom.js";

/** @param {import("./api.js").Catalog} catalog @returns {import("./app.js").View} */
export function capabilitiesView({ tools, capabilities }) {
  const used = capabilities.filter(({ name }) => tools.some((tool) => tool.capabilities.includes(name)));
  const mark = () => element("span", { class: "badge", role: "img", "aria-label": "needed" }, "✓");
  const grid = table(["Tool", ...used.map(({ name }) => name)], tools.map((tool) =>
    [toolLink(tool.name), ...used.map(({ name }) => (tool.capabilities.includes(name) ? mark() : ""))]));
  const node = element("section", { class: "card" },
    element("h1", {}, "Capabilities"),
    element("p", { class: "hint" }, used.length ? "A caller needs every capability in a tool's row." : "None of your tools needs a capability."),
    element("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Tools by capability" }, grid),
    ...used.map(({ name, description }) => element("p", { class: "hint" }, element("code", {}, name), ` ${description}`)));
  return { node };
}
