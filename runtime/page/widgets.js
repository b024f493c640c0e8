// Chooses the widget for a schema, and holds those for single values.
import { element } from "./dom.js";
import { listWidget, objectWidget } from "./groups.js";
import { display, isComposed } from "./schema.js";

/** @typedef {import("./field.js").Spec} Spec @typedef {import("./field.js").Widget} Widget */

/** @param {Spec} spec @returns {Widget} */
export function widgetFor(spec) {
  const { schema } = spec;
  if (Array.isArray(schema.enum)) return choiceWidget(schema.enum);
  if ("const" in schema) return choiceWidget([schema.const]);
  if (schema.type === "boolean") return choiceWidget([true, false]);
  if (schema.type === "string") return textWidget(spec);
  if (schema.type === "integer" || schema.type === "number") return numberWidget();
  if (isComposed(schema)) return jsonWidget();
  if (schema.type === "array") return listWidget(spec);
  if (schema.type === "object" && (schema.properties || schema.additionalProperties === false)) return objectWidget(spec);
  return jsonWidget();
}

/** @param {unknown[]} values @returns {Widget} */
function choiceWidget(values) {
  const options = values.map((value) => new Option(display(value), JSON.stringify(value)));
  const control = element("select", {}, new Option("(not set)", ""), ...options);
  return { control, read: () => control.value || undefined };
}

/** @param {Spec} spec @returns {Widget} */
function textWidget({ schema }) {
  // An input drops the line breaks of pasted text, so only short kinds of text get one.
  const isLine = schema.format || schema.maxLength <= 256;
  const control = isLine ? element("input", { type: "text" }) : element("textarea", { rows: "1" });
  return { control, empty: '""', read: () => (control.value ? JSON.stringify(control.value) : undefined) };
}

/** @returns {Widget} */
function numberWidget() {
  const control = element("input", { type: "text", autocomplete: "off" });
  const read = () => {
    const text = control.value.trim();
    if (!text) return undefined;
    const parts = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(text);
    if (!parts) throw new SyntaxError("Enter a number, such as 12 or -0.5.");
    const [, sign = "", whole, fraction, exponent = ""] = parts;
    return `${sign}${whole || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
  };
  return { control, read };
}

/** @returns {Widget} */
function jsonWidget() {
  const control = element("textarea", { class: "json", rows: "2", spellcheck: "false", placeholder: "JSON" });
  const read = () => {
    const text = control.value.trim();
    if (!text) return undefined;
    JSON.parse(text);
    return text;
  };
  return { control, read };
}
