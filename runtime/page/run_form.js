// Runs one tool, and shows its result or its errors.
import { ApiError, messageOf, request } from "./api.js";
import { element } from "./dom.js";
import { Field } from "./field.js";

/** @param {import("./api.js").Tool} tool @returns {HTMLElement} */
export function runForm(tool) {
  const root = new Field({ name: "Arguments", schema: tool.schema, root: tool.schema, required: true, depth: 0 });
  const status = element("span", { class: "hint", role: "status" });
  const outcome = element("div");
  const form = element("form", { novalidate: "" }, root.node,
    element("p", { class: "row" }, element("button", { type: "submit" }, "Run"), status), outcome);

  /** @param {import("./api.js").Violation[]} errors */
  const showErrors = (errors) => {
    for (const { path, message } of errors) {
      root.find(path.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))).fail(message);
    }
  };
  const focusFirstError = () => {
    const first = form.querySelector('[aria-invalid="true"]');
    if (first instanceof HTMLElement) first.focus();
    return first !== null;
  };
  const run = async () => {
    root.clearErrors();
    outcome.replaceChildren();
    const body = root.read() ?? "{}";
    status.textContent = "Not sent";
    if (focusFirstError()) return;
    status.textContent = "Running…";
    try {
      const result = await request(`call?tool=${encodeURIComponent(tool.name)}`, body);
      status.textContent = `Done in ${Math.round(result.seconds * 1000)} ms`;
      outcome.append(element("h2", {}, "Result"), element("pre", { class: "result" }, result.text));
      outcome.scrollIntoView({ block: "nearest" });
    } catch (error) {
      status.textContent = "Failed";
      if (error instanceof ApiError) showErrors(error.errors);
      if (!focusFirstError()) outcome.append(element("p", { class: "error", role: "alert" }, messageOf(error)));
    }
  };

  // A disabled button would lose the focus, so a second press is ignored instead.
  let isRunning = false;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    run().finally(() => (isRunning = false));
  });
  return form;
}
