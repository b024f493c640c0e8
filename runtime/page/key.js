// The API key: asked for when the server wants one, and kept until the tab closes.
import { button, element, newId } from "./dom.js";

// Two servers may be mounted on one origin.
const STORAGE = `tooldef key ${new URL(".", import.meta.url).pathname}`;

/** @returns {string | null} */
export function savedKey() {
  return sessionStorage.getItem(STORAGE);
}

/** @returns {HTMLElement} */
export function forgetKeyButton() {
  return button("Forget key", () => {
    sessionStorage.removeItem(STORAGE);
    location.reload();
  });
}

/** @param {boolean} wasRefused @returns {Promise<void>} */
export function askForKey(wasRefused) {
  sessionStorage.removeItem(STORAGE);
  const id = newId();
  const input = element("input", { id, type: "password", required: "", pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const form = element("form", { method: "dialog" },
    element("h1", { id: `${id}-title` }, "This server needs a key"),
    element("p", { class: "hint" }, "It is kept in this tab until you close it."),
    element("div", { class: "field" }, element("label", { for: id }, "API key"), input),
    element("p", { class: "error", role: "alert" }, wasRefused ? "The server refused that key." : ""),
    element("button", { type: "submit" }, "Continue"));
  const dialog = element("dialog", { class: "card narrow", "aria-labelledby": `${id}-title` }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (sessionStorage.getItem(STORAGE)) resolve();
      else reject(new Error("This server needs an API key."));
    });
    form.addEventListener("submit", () => sessionStorage.setItem(STORAGE, input.value.trim()));
  });
}
