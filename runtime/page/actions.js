// Makes one press of a button one action, however quickly it is repeated.
import { button, element } from "./dom.js";

// An action can be over before the second half of a double press.
const REPEAT_MS = 600;

/**
 * A disabled button would lose the focus, so a repeat is ignored instead.
 * @param {() => unknown} action @returns {{run: () => Promise<void>, allowRepeat: () => void}}
 */
function guarded(action) {
  let [isRunning, started] = [false, -Infinity];
  const run = async () => {
    if (isRunning || performance.now() - started < REPEAT_MS) return;
    [isRunning, started] = [true, performance.now()];
    try {
      await action();
    } finally {
      isRunning = false;
    }
  };
  return { run, allowRepeat: () => (started = -Infinity) };
}

/** @param {HTMLButtonElement} node @returns {HTMLButtonElement} */
function ignoringSecondClicks(node) {
  // The first may have put this button under the pointer.
  node.addEventListener("click", (event) => {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });
  return node;
}

/** @param {string} text @param {() => unknown} action @param {string} [label] @returns {HTMLButtonElement} */
export function actionButton(text, action, label) {
  return ignoringSecondClicks(button(text, guarded(action).run, label));
}

/** @param {string} text @returns {HTMLButtonElement} */
export function submitButton(text) {
  return ignoringSecondClicks(element("button", { type: "submit" }, text));
}

/** @param {() => unknown} submit @param {(Node | string)[]} children @returns {HTMLFormElement} */
export function actionForm(submit, ...children) {
  const { run, allowRepeat } = guarded(submit);
  const form = element("form", { novalidate: "" }, ...children);
  form.addEventListener("input", allowRepeat);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  return form;
}
