// The system prompt, and what each tool adds to it.
import { request } from "./api.js";
import { element, labelled, messageOf, scrolling, table, toolLink } from "./dom.js";
import { copyButton, rowFilter } from "./listing.js";

/** @param {import("./api.js").Catalog} catalog @returns {import("./app.js").View} */
export function promptView({ tools }) {
  const style = element("select", {},
    new Option("As defined", ""), new Option("Compact", "compact"), new Option("JSON", "json"),
    new Option("List", "list"));
  const total = element("p", { class: "hint", role: "status" });
  const text = element("pre");
  const load = async () => {
    const chosen = style.value;
    const [prompt, status] = await request(chosen ? `prompt?style=${chosen}` : "prompt").then(
      (reply) => [reply.text, `About ${reply.tokens} tokens`], (error) => ["", messageOf(error)]);
    if (chosen !== style.value) return;
    text.textContent = prompt;
    total.textContent = status;
  };
  style.addEventListener("change", load);

  const byCost = tools.toSorted((a, b) => b.prompt_tokens - a.prompt_tokens);
  const costs = table(["Tool", "Tokens"], byCost.map(({ name, prompt_tokens: tokens }) => {
    const bar = element("meter", { max: `${byCost[0].prompt_tokens}`, value: `${tokens}`, "aria-hidden": "true" });
    return [toolLink(name), element("span", {}, `${tokens}`, bar)];
  }));
  const node = element("div", { class: "columns wide-first" },
    element("section", { class: "card" }, element("h1", {}, "Prompt"),
      labelled("Style", style), total, copyButton("the prompt", () => text.textContent ?? ""), scrolling("Prompt text", text)),
    element("section", { class: "card" }, element("h2", {}, "Token cost"),
      element("p", { class: "hint" }, "Estimates for the defined style, with the types that each tool uses."),
      rowFilter(costs, byCost.map(({ name }) => name)), scrolling("Tokens by tool", costs)));
  return { node, show: load };
}
