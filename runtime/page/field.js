// One value in a form: a widget with its label, help, errors, and switches for null and empty.
import { element, newId } from "./dom.js";
import { pickerButton } from "./picker.js";
import { simplify, summary } from "./schema.js";
import { widgetFor } from "./widgets.js";

/**
 * @typedef {import("./schema.js").Schema} Schema
 * @typedef {{name: string, schema: Schema, root: Schema, required: boolean, depth: number}} Spec
 *
 * @typedef {object} Widget
 * @property {HTMLElement} control An input, or a fieldset of further fields.
 * @property {() => string | undefined} read JSON text, so that no digit is lost; nothing if untouched.
 *   It throws if what was typed is not JSON.
 * @property {string} [empty] The value that looks the same as an untouched widget.
 * @property {Map<string, Field>} [children] By their step in a JSON Pointer.
 */

export class Field {
  /** @param {Spec} spec */
  constructor(spec) {
    const { schema, nullable } = simplify(spec.schema, spec.root);
    const id = newId();
    this.required = spec.required;
    /** @type {Widget} */
    this.widget = widgetFor({ ...spec, schema });
    const { control, empty } = this.widget;
    control.id = id;
    control.setAttribute("aria-describedby", `${id}-error ${id}-note ${id}-help`);
    this.error = element("p", { id: `${id}-error`, class: "error", hidden: "" });
    const note = element("small", { id: `${id}-note` }, spec.depth ? summary(schema, spec.required) : "");
    const help = element("p", { id: `${id}-help`, class: "hint prose" }, spec.depth ? schema.description ?? "" : "");
    this.label = element("span", {}, spec.name);
    this.node = element("div", { class: "field" });
    if (control instanceof HTMLFieldSetElement) {
      control.tabIndex = -1;
      control.prepend(element("legend", {}, this.label, " ", note), help, this.error);
      this.node.append(control);
    } else {
      control.setAttribute("aria-required", `${spec.required}`);
      this.node.append(element("label", { for: id }, this.label), note, control, this.error, help);
    }
    if (spec.depth === 1) control.dataset.argument = spec.name;
    const picker = schema["x-resource-picker"];
    if (picker && (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement)) {
      control.after(pickerButton(picker, spec.name, control));
    }
    /** JSON text that is sent in place of the widget's. @type {string | undefined} */
    this.override = undefined;
    if (nullable) this.addSwitch("null", "null", spec.name);
    const mayBeEmpty = !(schema.minLength || schema.minItems || schema.format || schema.required?.length);
    if (empty && mayBeEmpty && !spec.required) this.addSwitch("empty", empty, spec.name);
  }

  /** @param {string} word @param {string} value @param {string} name @returns {void} */
  addSwitch(word, value, name) {
    const box = element("input", { type: "checkbox", "aria-label": `Send ${word} for ${name}` });
    box.addEventListener("change", () => {
      this.override = box.checked ? value : undefined;
      this.widget.control.toggleAttribute("disabled", box.checked);
      for (const other of this.node.querySelectorAll(":scope > label > input")) {
        if (other !== box && other instanceof HTMLInputElement) other.checked = false;
      }
    });
    this.node.append(element("label", { class: "hint" }, box, `Send ${word}`));
  }

  /** @returns {string | undefined} JSON text, or nothing if the field is not to be sent */
  read() {
    try {
      return this.override ?? this.widget.read() ?? (this.required ? this.widget.empty : undefined);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.fail(error.message);
      return undefined;
    }
  }

  /** @param {string[]} steps @returns {Field} the deepest field on that path */
  find([step, ...rest]) {
    return this.widget.children?.get(step)?.find(rest) ?? this;
  }

  /** @param {string} message @returns {void} */
  fail(message) {
    this.error.append(this.error.hidden ? message : `\n${message}`);
    this.error.hidden = false;
    this.widget.control.setAttribute("aria-invalid", "true");
  }

  /** @returns {void} */
  clearErrors() {
    this.error.replaceChildren();
    this.error.hidden = true;
    this.widget.control.removeAttribute("aria-invalid");
    this.widget.children?.forEach((child) => child.clearErrors());
  }

  /** @returns {void} */
  focus() {
    const first = this.node.querySelector("input, select, textarea, button");
    if (first instanceof HTMLElement) first.focus();
  }
}
