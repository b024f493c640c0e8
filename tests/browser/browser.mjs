// Starts the browser that TOOLDEF_BROWSER names, and checks a screen as every test does.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { chromium, firefox } = require(process.env.TOOLDEF_PLAYWRIGHT);
const AXE = readFileSync(process.env.TOOLDEF_AXE, "utf8");

export function launch() {
  // That channel drives an ordinary Firefox, over WebDriver BiDi.
  return process.env.TOOLDEF_BROWSER === "firefox"
    ? firefox.launch({ channel: "moz-firefox", executablePath: process.env.TOOLDEF_FIREFOX })
    : chromium.launch({ executablePath: process.env.TOOLDEF_CHROMIUM, args: ["--disable-quic"] });
}

export async function checkScreen(page) {
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${AXE}; 0`);
  const faults = await page.evaluate(async () => {
    const { violations } = await window.axe.run({ preload: false });
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  });
  assert.deepEqual(faults, []);
}
