// A dialog that lists a provider's items, with search, folders and further pages.
import { integrations, messageOf } from "./api.js";
import { button, element, labelled } from "./dom.js";
import { display } from "./schema.js";

/**
 * @typedef {{provider: string | null, resource_type: string, filter: object, display_field: string,
 *   value_field: string, search_enabled: boolean, hierarchy: boolean}} Picker
 * @typedef {Record<string, any>} Item
 */

/** @param {Item} item @param {string} path @returns {unknown} */
function fieldOf(item, path) {
  return item?.[path] ?? path.split(".").reduce((value, key) => value?.[key], item);
}

/**
 * Writes what is chosen into `control`, and lists as the account that the rest of its form names.
 * @param {Picker} picker @param {string} name @param {HTMLInputElement | HTMLTextAreaElement} control @returns {HTMLElement}
 */
export function pickerButton(picker, name, control) {
  const chosen = element("span", { class: "hint" });
  control.addEventListener("input", () => (chosen.textContent = ""));
  const open = button("Choose…", () => {
    const account = ["connection_id", "integration_resource_id"].map((key) =>
      [key, /** @type {HTMLInputElement | null} */ (control.form?.querySelector(`[data-argument="${key}"]`))?.value ?? ""]);
    openDialog(picker, name, Object.fromEntries(account), (item) => {
      control.value = display(fieldOf(item, picker.value_field)) ?? "";
      chosen.textContent = display(fieldOf(item, picker.display_field));
    });
  });
  open.setAttribute("aria-label", `Choose ${name}`);
  return element("p", { class: "row" }, open, chosen);
}

/** @param {Picker} picker @param {string} name @param {Record<string, string>} account @param {(item: Item) => void} choose @returns {void} */
function openDialog(picker, name, account, choose) {
  const search = element("input", { type: "search" });
  const [trail, status] = [element("p", { class: "row" }), element("p", { class: "hint", role: "status" })];
  const list = element("ul", { class: "tools", tabindex: "-1", "aria-label": "Items" });
  const more = button("More", () => load(cursor));
  const dialog = element("dialog", { class: "card", "aria-label": `Choose ${name}` }, element("h2", {}, `Choose ${name}`),
    picker.search_enabled ? labelled("Search", search) : "", trail, list, status,
    element("p", { class: "row" }, more, button("Cancel", () => dialog.close())));
  /** @type {Item[]} */
  let folders = [];
  let [cursor, newest, timer] = ["", 0, 0];

  /** @param {Item} item */
  const title = (item) => display(fieldOf(item, picker.display_field) ?? fieldOf(item, picker.value_field)) ?? "";
  /** @param {Item[]} path */
  const enter = (path) => {
    [folders, search.value] = [path, ""];
    list.focus();
    load("");
  };
  /** @param {Item} item */
  const row = (item) => {
    const pick = () => {
      choose(item);
      dialog.close();
    };
    const isFolder = picker.hierarchy && item.is_folder;
    const buttons = isFolder ? [button(`${title(item)}/`, () => enter([...folders, item])), button("Choose", pick)] : [button(title(item), pick)];
    buttons[1]?.setAttribute("aria-label", `Choose ${title(item)}`);
    return element("li", { class: "row" }, ...buttons);
  };
  /** @param {string} from */
  const load = async (from) => {
    // An earlier request may answer later.
    const own = ++newest;
    [more.hidden, status.textContent] = [true, "Loading…"];
    if (!from) list.replaceChildren();
    trail.replaceChildren(...(folders.length ? ["Top", ...folders.map(title)] : []).map((text, depth) => button(text, () => enter(folders.slice(0, depth)))));
    const parent = folders.length ? display(folders.at(-1)?.id) : "";
    const query = new URLSearchParams({ ...account, search: search.value, parent, cursor: from, filter: JSON.stringify(picker.filter) });
    try {
      const { data, meta } = await integrations("GET", `/${picker.provider}/resources/${picker.resource_type}?${query}`);
      if (own !== newest) return;
      list.append(...data.map(row));
      cursor = meta.next_cursor === null ? "" : display(meta.next_cursor);
      [more.hidden, status.textContent] = [!cursor, list.children.length ? "" : "Nothing here."];
    } catch (error) {
      if (own === newest) status.textContent = messageOf(error);
    }
  };

  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => load(""), 250);
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  load("");
}
