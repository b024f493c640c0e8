// Runs one tool, and shows its result or its errors.
import { actionForm, submitButton } from "./actions.js";
import { ApiError, integrations, submit } from "./api.js";
import { confirmed } from "./dialog.js";
import { element, problemBox } from "./dom.js";
import { rootField } from "./field.js";
import { resultNodes } from "./result.js";
import { recordEditor } from "./stored_record.js";

/** @typedef {import("./api.js").Tool} Tool */

/** @param {Tool} tool @returns {import("./schema.js").Schema} with its secrets marked, and a list for each choice of account */
function formSchema(tool) {
  const properties = { ...tool.schema.properties };
  /** @param {string} name @param {object} keywords */
  const add = (name, keywords) => name in properties && (properties[name] = { ...properties[name], ...keywords });
  /** @param {string} path @param {"provider" | "resource_type"} kind @param {string} name */
  const choices = (path, kind, name) => ({
    "x-load-choices": async () => {
      /** @type {Record<string, string>[]} */
      const all = (await integrations("GET", path)).data;
      return all.filter((item) => item[kind] === tool[kind]).map((item) => item[name]);
    },
  });
  tool.secret_arguments.forEach((name) => add(name, { writeOnly: true }));
  if (tool.provider) add("connection_id", choices("/connections", "provider", "label"));
  if (tool.resource_type) add("integration_resource_id", choices("/saved", "resource_type", "name"));
  return tool.schema.properties ? { ...tool.schema, properties } : tool.schema;
}

/** @param {Tool} tool @returns {{node: HTMLElement, refresh: () => void}} */
export function runForm(tool) {
  const root = rootField("Arguments", formSchema(tool));
  const editor = tool.shown_by ? recordEditor(root, tool.shown_by) : undefined;
  const [status, problem, outcome] = [element("span", { class: "hint", role: "status" }), problemBox(), element("div")];
  const clearOutcome = () => {
    root.clearErrors();
    problem.clear();
    outcome.replaceChildren();
    status.replaceChildren();
  };

  /** @param {string} body @returns {Promise<boolean>} */
  const mayRun = async (body) => {
    if (!tool.is_destructive) return true;
    // Nobody is asked about a call that would be refused.
    await submit("check", tool.name, body, false);
    return confirmed(`Run ${tool.name}?`, "It can delete or overwrite data.", "Run it");
  };
  const run = async () => {
    clearOutcome();
    const body = (editor ? await editor.read() : root.read()) ?? "{}";
    try {
      status.textContent = "Not sent";
      if (root.focusFirstError() || !(await mayRun(body))) return;
      status.textContent = "Running…";
      const result = await submit("call", tool.name, body, true);
      await editor?.restart();
      status.textContent = `Done in ${Math.round(result.seconds * 1000)} ms`;
      outcome.append(...resultNodes(result));
      outcome.scrollIntoView({ block: "nearest" });
    } catch (error) {
      status.textContent = "Failed";
      const errors = error instanceof ApiError ? error.errors : [];
      if (errors.some(({ path }) => path)) root.blame(errors);
      if (!root.focusFirstError()) problem.show(error);
    }
  };

  const buttons = element("p", { class: "row" }, submitButton("Run"), element("button", { type: "reset" }, "Clear"), status);
  const node = actionForm(run, root.node, buttons, problem.node, outcome);
  node.addEventListener("reset", (event) => {
    event.preventDefault();
    root.write(undefined);
    clearOutcome();
    editor?.restart();
  });
  const refresh = () => root.widget.children?.forEach((field) => field.widget.refresh?.().catch(problem.show));
  return { node, refresh };
}
