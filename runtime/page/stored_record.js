// Makes the form of an update start from the stored record, and send only what was changed.
import { ApiError, parse, submit } from "./api.js";
import { element, messageOf } from "./dom.js";

const TYPING_PAUSE_MS = 300;

/**
 * @typedef {object} Editor
 * @property {() => Promise<string>} read The arguments, as JSON text.
 * @property {() => Promise<void>} restart After a change was stored, or the form was cleared.
 *
 * @param {import("./field.js").Field} root @param {string} showTool @returns {Editor}
 */
export function recordEditor(root, showTool) {
  const [id, others] = [root.find(["id"]), [...(root.widget.children ?? [])].filter(([name]) => name !== "id")];
  const status = element("p", { class: "hint", role: "status" });
  const rest = element("fieldset", { class: "plain" }, ...others.map(([, field]) => field.node));
  id.node.after(status, rest);
  /** What each field read when the record was loaded. @type {Map<string, string | undefined>} */
  let stored = new Map();
  let [loading, newest] = [Promise.resolve(), 0];

  /** @param {Record<string, unknown> | undefined} record @param {string} message */
  const show = (record, message) => {
    others.forEach(([name, field]) => field.write(record?.[name] ?? undefined));
    // A stored empty value shows as a blank, so that a switch is always a change.
    others.forEach(([, field]) => ["[]", '""'].includes(field.read() ?? "") && field.write(undefined));
    stored = new Map(others.map(([name, field]) => [name, field.read()]));
    // Until it is known, an added item would replace a whole stored list.
    [rest.disabled, status.textContent] = [!record, message];
  };
  /** @param {number} pause */
  const load = async (pause) => {
    const [own, given] = [++newest, id.read()];
    show(undefined, given ? "Loading the record…" : "Enter the id, and the form starts from the stored record.");
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!given || own !== newest) return;
    try {
      const record = parse((await submit("call", showTool, `{"id":${given}}`, false)).text);
      if (own === newest) show(record?.data ?? record ?? {}, "This is the stored record. Only what you change is sent.");
    } catch (error) {
      const isAbsent = error instanceof ApiError && error.status === 404;
      if (own !== newest) return;
      if (isAbsent) show(undefined, "No record has this id.");
      else show({}, `The record cannot be read, so a list that you enter replaces the stored one. ${messageOf(error)}`);
    }
  };
  const restart = () => (loading = load(0));
  id.node.addEventListener("input", () => (loading = load(TYPING_PAUSE_MS)));
  restart();

  const read = async () => {
    await loading;
    const changes = others.map(([name, field]) => ({ name, field, text: field.read() })).filter(({ name, text }) => text !== stored.get(name));
    const members = [{ name: "id", text: id.read() }, ...changes.map(({ name, field, text }) => ({ name, text: text ?? field.erasure ?? "null" }))];
    return `{${members.filter(({ text }) => text).map(({ name, text }) => `${JSON.stringify(name)}:${text}`).join(",")}}`;
  };
  return { read, restart };
}
